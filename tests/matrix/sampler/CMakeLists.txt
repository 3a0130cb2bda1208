# The quick form of tests/matrix/run.
cmake_minimum_required(VERSION 3.22)
project(sampler LANGUAGES CXX)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_subdirectory(../../.. memlet)

add_executable(sampler main.cpp)
target_link_libraries(sampler PRIVATE memlet::memlet)
target_compile_options(sampler PRIVATE -O2 -Wall -Wextra -Werror)

enable_testing()
add_test(NAME sampler COMMAND sampler)
# A dependency that was not found would leave another configuration under this one's name.
set(built "Eigen ${EXPECTED_EIGEN}, OpenBLAS ${MEMLET_USE_OPENBLAS}, OpenMP ${MEMLET_USE_OPENMP}")
set_tests_properties(sampler PROPERTIES PASS_REGULAR_EXPRESSION "${built}: 0 wrong\n$" TIMEOUT 300)
