# Enables CUDA for this project's own programs, where it can. Sets MEMLET_HAS_CUDA and MEMLET_CUDA_INCLUDE_DIRS.

set(MEMLET_HAS_CUDA OFF)
if(TARGET memlet::cuda)
    # An nvcc that is too old for C++20, or for its host compiler, must not stop the other tests from building.
    if(NOT DEFINED MEMLET_NVCC_STATUS)
        file(WRITE "${PROJECT_BINARY_DIR}/nvcc_probe.cu" "#include <concepts>\nstatic_assert(std::integral<int>);\n")
        execute_process(COMMAND "${MEMLET_NVCC}" -std=c++20 -c nvcc_probe.cu WORKING_DIRECTORY "${PROJECT_BINARY_DIR}"
                        RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
        set(MEMLET_NVCC_STATUS "${status}" CACHE INTERNAL "The exit status of nvcc on a C++20 file")
    endif()
    if(MEMLET_NVCC_STATUS EQUAL 0)
        set(MEMLET_HAS_CUDA ON)
        set(CMAKE_CUDA_COMPILER "${MEMLET_NVCC}" CACHE FILEPATH "The CUDA compiler")
        # The oldest that nvcc 13 knows; newer devices compile its PTX when they load it.
        set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "CUDA architectures")
        enable_language(CUDA)

        # For files that nvcc does not compile. CUDA 13 moved CUB and libcu++ into a folder of their own.
        list(TRANSFORM CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES APPEND /cccl OUTPUT_VARIABLE cccl)
        set(MEMLET_CUDA_INCLUDE_DIRS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} ${cccl})
    endif()
endif()

message(STATUS "memlet: CUDA ${MEMLET_HAS_CUDA}")
