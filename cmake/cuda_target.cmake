# The target memlet::cuda, where nvcc and cuBLAS are found. Sets MEMLET_NVCC.
#
# It enables no language and runs no program, so it costs nothing to a project that has no use for it. That rules out
# FindCUDAToolkit, which would also settle the choice of toolkit for the whole project.

option(MEMLET_USE_CUDA "Define memlet::cuda, where nvcc and cuBLAS are found" ON)
if(NOT MEMLET_USE_CUDA)
    return()
endif()

if(IS_ABSOLUTE "${CMAKE_CUDA_COMPILER}")
    set(MEMLET_NVCC "${CMAKE_CUDA_COMPILER}")
elseif(IS_ABSOLUTE "$ENV{CUDACXX}" AND EXISTS "$ENV{CUDACXX}")
    set(MEMLET_NVCC "$ENV{CUDACXX}")
else()
    find_program(MEMLET_NVCC nvcc HINTS ${CUDAToolkit_ROOT} ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(NOT MEMLET_NVCC)
    return()
endif()

file(REAL_PATH "${MEMLET_NVCC}" nvcc)
cmake_path(GET nvcc PARENT_PATH nvcc_folder)
# The last is where the HPC SDK keeps them. The stubs link but do not run.
set(folders "${nvcc_folder}/../lib64" "${nvcc_folder}/../lib" ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES}
    "${nvcc_folder}/../../../math_libs/lib64")
list(FILTER folders EXCLUDE REGEX "/stubs$")
find_library(MEMLET_CUBLAS_LIBRARY cublas HINTS ${folders})
find_library(MEMLET_CUBLASLT_LIBRARY cublasLt HINTS ${folders})
if(NOT (MEMLET_CUBLAS_LIBRARY AND MEMLET_CUBLASLT_LIBRARY))
    return()
endif()

add_library(memlet_cuda INTERFACE)
add_library(memlet::cuda ALIAS memlet_cuda)
# CMake links cudart to whatever has a .cu file, in the form that CUDA_RUNTIME_LIBRARY names.
target_link_libraries(memlet_cuda INTERFACE memlet "${MEMLET_CUBLAS_LIBRARY}" "${MEMLET_CUBLASLT_LIBRARY}")
if(CMAKE_VERSION VERSION_LESS 3.25.2)
    # Only then did CMake learn this flag.
    target_compile_options(memlet_cuda INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")
else()
    target_compile_features(memlet_cuda INTERFACE cuda_std_20)
endif()
