# The three ways to build a test of the CUDA back end.

function(memlet_add_skipped_test name reason)
    add_test(NAME ${name} COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: ${reason}")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endfunction()

# What all three share. Not memlet_test_options: its sanitizers and its optimisation level would clash with theirs.
function(memlet_add_cuda_program name)
    add_executable(${name}_test ${ARGN})
    target_link_libraries(${name}_test PRIVATE memlet::memlet doctest::doctest Threads::Threads)
    target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
    target_include_directories(${name}_test SYSTEM PRIVATE "${PROJECT_BINARY_DIR}/blocks") # see ../docs
    target_compile_definitions(${name}_test PRIVATE
        DOCTEST_CONFIG_SUPER_FAST_ASSERTS "MEMLET_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
    add_dependencies(memlet_tests ${name}_test)
    add_test(NAME ${name} COMMAND ${name}_test)
    # A program that skipped all its cases has not passed.
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "test cases: +0 \\|" TIMEOUT 600)
endfunction()

# memlet_add_emulated_test(<name> <sanitizers> <source>...): a program that runs kernels on the stand-ins.
function(memlet_add_emulated_test name sanitizers)
    memlet_add_cuda_program(${name} ${ARGN})
    target_link_libraries(${name}_test PRIVATE cuda_stand_ins cuda_emulated_main)
    # Ahead of the library, whose thread.hpp it replaces.
    target_include_directories(${name}_test BEFORE PRIVATE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/emulation/include")
    target_compile_options(${name}_test PRIVATE -O0 -g1 -Wall -Wextra -fsanitize=${sanitizers}
        -fno-sanitize-recover=all "$<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess;--param=ggc-min-heapsize=1000000>"
        "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
    target_link_options(${name}_test PRIVATE -fsanitize=${sanitizers})
    if(sanitizers STREQUAL "thread")
        # ThreadSanitizer cannot see the barriers inside OpenMP and OpenBLAS.
        set_tests_properties(${name} PROPERTIES ENVIRONMENT "OMP_NUM_THREADS=1;OPENBLAS_NUM_THREADS=1")
        # Else clang-tidy would read its files twice.
        set_target_properties(${name}_test PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
endfunction()

# memlet_add_device_test(<name> [ONE_FILE] <source>...): a program by nvcc, and the check <name>_code.
function(memlet_add_device_test name)
    cmake_parse_arguments(PARSE_ARGV 1 arg ONE_FILE "" "")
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
    memlet_add_cuda_program(${name} ${sources} "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/emulation/programs/device_main.cpp")
    target_include_directories(${name}_test SYSTEM PRIVATE ${MEMLET_CUDA_INCLUDE_DIRS})
    target_link_libraries(${name}_test PRIVATE memlet::cuda)
    # One PTX, assembled twice. Uncompressed, so that the names in the device code can be read.
    set(options "--generate-code=arch=compute_80,code=[compute_80,sm_80,sm_90]" --Werror=all-warnings
                -Xptxas=--warn-on-spills,--warning-as-error -Xfatbin=-compress=false)
    target_compile_options(${name}_test PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${options}>")
    set_target_properties(${name}_test PROPERTIES CUDA_ARCHITECTURES OFF)
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)

    add_test(NAME ${name}_code
             COMMAND "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:${name}_test>" "-DNM=${CMAKE_NM}"
                     -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/device_code.cmake")
endfunction()
