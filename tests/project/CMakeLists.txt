# Tests of the repository's shape, rather than of a header.

memlet_add_test(include_direction include_direction_test.cpp)

add_test(NAME add_subdirectory
    COMMAND "${CMAKE_CTEST_COMMAND}"
        --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/consumer" "${CMAKE_CURRENT_BINARY_DIR}/consumer"
        --build-generator "${CMAKE_GENERATOR}"
        --build-options
            "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
            "-DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}"
            "-DEigen3_DIR=${Eigen3_DIR}"
            "-DMEMLET_HANA_INCLUDE_DIR=${MEMLET_HANA_INCLUDE_DIR}"
            "-DMEMLET_USE_OPENBLAS=${MEMLET_USE_OPENBLAS}"
            "-DMEMLET_USE_OPENMP=${MEMLET_USE_OPENMP}"
            "-DMEMLET_ROOT=${PROJECT_SOURCE_DIR}"
        --test-command ${CMAKE_CROSSCOMPILING_EMULATOR} "${CMAKE_CURRENT_BINARY_DIR}/consumer/consumer")
