# Tests of the repository's shape, rather than of a header.

memlet_add_test(include_direction include_direction_test.cpp)

# memlet_add_consumer_test(<name> <folder> [<cmake option>...]): builds the folder's project, and runs its program.
function(memlet_add_consumer_test name folder)
    add_test(NAME ${name}
        COMMAND "${CMAKE_CTEST_COMMAND}"
            --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/${folder}" "${CMAKE_CURRENT_BINARY_DIR}/${folder}"
            --build-generator "${CMAKE_GENERATOR}"
            --build-options
                "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
                "-DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}"
                "-DEigen3_DIR=${Eigen3_DIR}"
                "-DMEMLET_EIGEN_INCLUDE_DIR=${MEMLET_EIGEN_INCLUDE_DIR}"
                "-DMEMLET_HANA_INCLUDE_DIR=${MEMLET_HANA_INCLUDE_DIR}"
                "-DMEMLET_USE_OPENBLAS=${MEMLET_USE_OPENBLAS}"
                "-DMEMLET_USE_OPENMP=${MEMLET_USE_OPENMP}"
                "-DMEMLET_ROOT=${PROJECT_SOURCE_DIR}"
                ${ARGN}
            --test-command ${CMAKE_CROSSCOMPILING_EMULATOR} "${CMAKE_CURRENT_BINARY_DIR}/${folder}/${folder}")
endfunction()

memlet_add_consumer_test(add_subdirectory consumer)
if(MEMLET_HAS_CUDA)
    memlet_add_consumer_test(add_subdirectory_cuda cuda_consumer "-DCMAKE_CUDA_COMPILER=${CMAKE_CUDA_COMPILER}")
else()
    add_test(NAME add_subdirectory_cuda COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: the CUDA toolkit was not found")
    set_tests_properties(add_subdirectory_cuda PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
endif()
