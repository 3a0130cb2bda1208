# A project that uses memlet::cuda. It names no standard or library of its own.
cmake_minimum_required(VERSION 3.22)
project(cuda_consumer LANGUAGES CXX CUDA)

include(../get_memlet.cmake)

add_executable(cuda_consumer main.cu)
target_link_libraries(cuda_consumer PRIVATE memlet::cuda)
