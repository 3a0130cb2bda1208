# A project that uses memlet::cuda from a subdirectory. It names no standard, flag or library of its own.
cmake_minimum_required(VERSION 3.22)
project(cuda_consumer LANGUAGES CXX CUDA)

add_subdirectory("${MEMLET_ROOT}" memlet)

add_executable(cuda_consumer main.cu)
target_link_libraries(cuda_consumer PRIVATE memlet::cuda)
