cmake_minimum_required(VERSION 3.22)
project(memlet VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Array kernels, traced and optimised while C++ compiles")

option(MEMLET_USE_OPENBLAS "Send large matrix products to OpenBLAS, where it is found" ON)
option(MEMLET_USE_OPENMP "Run large loops on OpenMP threads, where the compiler has them" ON)
set(MEMLET_VECTOR_BYTES "" CACHE STRING "SIMD width: 0 (scalar), 16, 32 or 64; empty follows the compiler's target")

add_library(memlet INTERFACE)
add_library(memlet::memlet ALIAS memlet)
target_include_directories(memlet INTERFACE "${PROJECT_SOURCE_DIR}/include")
target_compile_features(memlet INTERFACE cxx_std_20)

if(MEMLET_VECTOR_BYTES MATCHES "^(0|16|32|64)$")
    target_compile_definitions(memlet INTERFACE MEMLET_VECTOR_BYTES=${MEMLET_VECTOR_BYTES})
elseif(NOT MEMLET_VECTOR_BYTES STREQUAL "")
    message(FATAL_ERROR "MEMLET_VECTOR_BYTES is '${MEMLET_VECTOR_BYTES}'; it must be 0, 16, 32, 64 or empty")
endif()

include(cmake/dependencies.cmake)

# A project that adds this one as a subdirectory gets the library and nothing else.
if(NOT PROJECT_IS_TOP_LEVEL)
    return()
endif()

option(MEMLET_BUILD_TESTS "Build the tests (needs doctest)" ON)
option(MEMLET_BUILD_EXAMPLES "Build the examples" ON)
option(MEMLET_BUILD_BENCH "Build the benchmarks (needs Google Benchmark)" OFF)

include(cmake/development.cmake)

if(MEMLET_BUILD_TESTS)
    include(cmake/cuda.cmake)
    include(cmake/header_check.cmake)
    enable_testing()
    add_subdirectory(tests)
endif()
if(MEMLET_BUILD_EXAMPLES)
    add_subdirectory(examples)
endif()
if(MEMLET_BUILD_BENCH AND EXISTS "${PROJECT_SOURCE_DIR}/bench/CMakeLists.txt")
    add_subdirectory(bench)
endif()
