# The files <folder>/*_test.cpp make the program <folder>_test and the CTest test <folder>.
# Those beside this file make top_level_test. A folder with its own CMakeLists.txt calls memlet_add_test itself.

if(MEMLET_DOCTEST_INCLUDE_DIR)
    add_library(doctest::doctest INTERFACE IMPORTED)
    target_include_directories(doctest::doctest INTERFACE "${MEMLET_DOCTEST_INCLUDE_DIR}")
else()
    find_package(doctest REQUIRED)
endif()
find_package(Threads REQUIRED)

add_library(memlet_test_options INTERFACE)
target_link_libraries(memlet_test_options INTERFACE memlet_development doctest::doctest Threads::Threads)
target_include_directories(memlet_test_options INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(memlet_test_options INTERFACE
    DOCTEST_CONFIG_SUPER_FAST_ASSERTS "MEMLET_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
option(MEMLET_TEST_WITHOUT_PASSES "Also compile the kernels of the gallery and of the language without passes" OFF)
if(MEMLET_TEST_WITHOUT_PASSES)
    target_compile_definitions(memlet_test_options INTERFACE MEMLET_TEST_WITHOUT_PASSES)
endif()
if(NOT CMAKE_BUILD_TYPE)
    # The quickest level to compile at which the templates collapse.
    target_compile_options(memlet_test_options INTERFACE -O1)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
        # These take longer than they save on the tests' arrays.
        memlet_cxx_options(memlet_test_options INTERFACE -fno-tree-pta -fno-ipa-modref -fno-ipa-pure-const
            -fno-tree-dominator-opts -fno-thread-jumps -fno-tree-dse -fno-tree-loop-optimize)
    endif()
endif()

# What ccache needs to see through a precompiled header.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    memlet_cxx_options(memlet_test_options INTERFACE -fpch-preprocess)
elseif(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    memlet_cxx_options(memlet_test_options INTERFACE "SHELL:-Xclang -fno-pch-timestamp")
endif()

add_library(memlet_test_main STATIC main.cpp)
target_link_libraries(memlet_test_main PUBLIC memlet_test_options PRIVATE memlet::compiled)

# Owns the precompiled header. main.cpp cannot: it has to configure doctest before including it.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(memlet_test_pch OBJECT "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
target_link_libraries(memlet_test_pch PRIVATE memlet_test_options)
target_precompile_headers(memlet_test_pch PRIVATE precompiled.hpp)

# Builds every test program.
add_custom_target(memlet_tests)

# memlet_add_test(<name> <source>... [NO_PCH] [DEFINITIONS <macro>...] [OPTIONS <flag>...])
# Makes the doctest program <name>_test and the CTest test <name>. Flags of its own rule out the precompiled header.
function(memlet_add_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "NO_PCH" "" "DEFINITIONS;OPTIONS")
    set(sources ${arg_UNPARSED_ARGUMENTS})
    add_executable(${name}_test ${sources})
    target_link_libraries(${name}_test PRIVATE memlet_test_main)
    target_compile_definitions(${name}_test PRIVATE ${arg_DEFINITIONS})
    if(DEFINED arg_OPTIONS)
        # Through a library, so that they come after the shared flags and override them.
        add_library(${name}_test_options INTERFACE)
        target_compile_options(${name}_test_options INTERFACE ${arg_OPTIONS})
        target_link_libraries(${name}_test PRIVATE memlet_test_options memlet_development ${name}_test_options)
    endif()
    if(NOT (arg_NO_PCH OR DEFINED arg_DEFINITIONS OR DEFINED arg_OPTIONS))
        target_precompile_headers(${name}_test REUSE_FROM memlet_test_pch)
    endif()
    add_dependencies(memlet_tests ${name}_test)

    add_test(NAME ${name} COMMAND ${name}_test)
    # A program that skipped all its cases has not passed.
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "test cases: +0 \\|" TIMEOUT 600)
endfunction()

# Compiles each target's sources as one file, where much of their time would go to the same library code. Their
# anonymous namespaces then share their names. clang-tidy, which has no precompiled header, needs a command for each.
function(memlet_compile_as_one_file)
    if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
        set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    endif()
endfunction()

function(memlet_add_test_folder name folder)
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*_test.cpp")
    if(sources)
        memlet_add_test(${name} ${sources})
    endif()
endfunction()

memlet_add_test_folder(top_level "${CMAKE_CURRENT_SOURCE_DIR}")

file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt */*_test.cpp)
list(TRANSFORM files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
    if("${folder}/CMakeLists.txt" IN_LIST files)
        add_subdirectory(${folder})
    else()
        memlet_add_test_folder(${folder} "${CMAKE_CURRENT_SOURCE_DIR}/${folder}")
    endif()
endforeach()

memlet_compile_as_one_file(data_test gemm_test npy_test ops_test simd_test symbolic_test)
