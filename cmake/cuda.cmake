# Enables CUDA for the tests where nvcc and cuBLAS are found. Sets MEMLET_HAS_CUDA and MEMLET_CUDA_INCLUDE_DIRS.

option(MEMLET_USE_CUDA "Build the CUDA tests, where nvcc is found" ON)

set(MEMLET_HAS_CUDA OFF)
if(MEMLET_USE_CUDA)
    find_program(MEMLET_NVCC nvcc HINTS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(MEMLET_USE_CUDA AND MEMLET_NVCC)
    # An nvcc that is too old for C++20, or for its host compiler, must not stop the other tests from building.
    if(NOT DEFINED MEMLET_NVCC_STATUS)
        file(WRITE "${PROJECT_BINARY_DIR}/nvcc_probe.cu" "#include <concepts>\nstatic_assert(std::integral<int>);\n")
        execute_process(COMMAND "${MEMLET_NVCC}" -std=c++20 -c nvcc_probe.cu WORKING_DIRECTORY "${PROJECT_BINARY_DIR}"
                        RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
        set(MEMLET_NVCC_STATUS "${status}" CACHE INTERNAL "The exit status of nvcc on a C++20 file")
    endif()
    if(MEMLET_NVCC_STATUS EQUAL 0)
        set(CMAKE_CUDA_COMPILER "${MEMLET_NVCC}" CACHE FILEPATH "The CUDA compiler")
        # The oldest that nvcc 13 knows; newer devices compile its PTX when they load it.
        set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "CUDA architectures")
        enable_language(CUDA)
        # By hand, because CMake learnt that flag only in 3.25.2.
        target_compile_options(memlet_development INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")

        # For files that nvcc does not compile. CUDA 13 moved CUB and libcu++ into a folder of their own.
        list(TRANSFORM CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES APPEND /cccl OUTPUT_VARIABLE cccl)
        set(MEMLET_CUDA_INCLUDE_DIRS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${cccl})
        # Not the stubs beside them, which link but do not run.
        set(folders ${CMAKE_CUDA_HOST_IMPLICIT_LINK_DIRECTORIES} ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES})
        list(FILTER folders EXCLUDE REGEX "/stubs$")
        find_library(MEMLET_CUBLAS_LIBRARY cublas HINTS ${folders})
        find_library(MEMLET_CUBLASLT_LIBRARY cublasLt HINTS ${folders})
        if(MEMLET_CUBLAS_LIBRARY AND MEMLET_CUBLASLT_LIBRARY)
            set(MEMLET_HAS_CUDA ON)
        endif()
    endif()
endif()

message(STATUS "memlet: CUDA tests ${MEMLET_HAS_CUDA}")
