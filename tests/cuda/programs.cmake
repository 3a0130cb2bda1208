# How a test of the CUDA back end is built.

function(memlet_add_skipped_test name reason)
    add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: ${reason}")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endfunction()

# Not memlet_test_options, whose flags are for the host's compiler.
function(memlet_use_cuda_test_options target)
    target_link_libraries(${target} PRIVATE memlet::memlet doctest::doctest Threads::Threads)
    target_include_directories(${target} PRIVATE
        "${PROJECT_SOURCE_DIR}/tests" "${PROJECT_SOURCE_DIR}/examples"
        "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/emulation/include")
    target_include_directories(${target} SYSTEM PRIVATE ${MEMLET_CUDA_INCLUDE_DIRS}
        "${PROJECT_BINARY_DIR}/blocks") # see ../docs
    target_compile_definitions(${target} PRIVATE
        DOCTEST_CONFIG_SUPER_FAST_ASSERTS "MEMLET_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
endfunction()

function(memlet_add_cuda_test name)
    add_executable(${name}_test ${ARGN})
    memlet_use_cuda_test_options(${name}_test)
    add_dependencies(memlet_tests ${name}_test)
    add_test(NAME ${name} COMMAND ${name}_test)
    # A program that skipped all its cases has not passed.
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "test cases: +0 \\|" TIMEOUT 600)
endfunction()

# Compiles .cu files so that the interpreter finds their PTX, which must not be compressed.
function(memlet_add_cuda_objects target architecture)
    add_library(${target} OBJECT EXCLUDE_FROM_ALL ${ARGN})
    memlet_use_cuda_test_options(${target})
    target_link_libraries(${target} PRIVATE memlet::cuda $<TARGET_NAME_IF_EXISTS:memlet::cudnn>)
    # The PTX of 8.0 runs on later devices too.
    string(REPLACE 80 90 machine ${architecture})
    target_compile_options(${target} PRIVATE
        "--generate-code=arch=compute_${architecture},code=[compute_${architecture},sm_${machine}]"
        --Werror=all-warnings -Xptxas=--warn-on-spills,--warning-as-error -Xfatbin=-compress=false)
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES OFF)
endfunction()

function(memlet_use_stand_ins target)
    target_link_libraries(${target} PRIVATE cuda_stand_ins)
    set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY None LINKER_LANGUAGE CXX)
endfunction()

# memlet_add_kernel_tests(<name> <architecture> [ONE_FILE] <source>...): nvcc compiles them once, for the tests <name>_emulated,
# <name>_device and <name>_device_code.
function(memlet_add_kernel_tests name architecture)
    cmake_parse_arguments(PARSE_ARGV 2 arg ONE_FILE "" "")
    # Through .cu files: a source's language is the same for all the targets of a folder.
    set(sources "")
    set(includes "")
    foreach(source IN LISTS arg_UNPARSED_ARGUMENTS)
        cmake_path(GET source STEM stem)
        set(file "${CMAKE_CURRENT_BINARY_DIR}/${name}/${stem}.cu")
        file(CONFIGURE OUTPUT "${file}" CONTENT "#include \"${source}\"\n")
        list(APPEND sources "${file}")
        string(APPEND includes "#include \"${source}\"\n")
    endforeach()
    if(arg_ONE_FILE)
        set(sources "${CMAKE_CURRENT_BINARY_DIR}/${name}/all.cu")
        file(CONFIGURE OUTPUT "${sources}" CONTENT "${includes}")
    endif()
    memlet_add_cuda_objects(${name}_objects ${architecture} ${sources})

    memlet_add_cuda_test(${name}_emulated $<TARGET_OBJECTS:${name}_objects> $<TARGET_OBJECTS:cuda_emulated_main>)
    memlet_use_stand_ins(${name}_emulated_test)

    memlet_add_cuda_test(${name}_device $<TARGET_OBJECTS:${name}_objects>
        "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/device_main.cpp")
    target_link_libraries(${name}_device_test PRIVATE memlet::cuda $<TARGET_NAME_IF_EXISTS:memlet::cudnn>)
    set_target_properties(${name}_device_test PROPERTIES LINKER_LANGUAGE CUDA)
    set_tests_properties(${name}_device PROPERTIES SKIP_RETURN_CODE 77)

    add_test(NAME ${name}_device_code
             COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:${name}_device_test>" "-DNM=${CMAKE_NM}"
                     -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/device_code.cmake")
endfunction()
