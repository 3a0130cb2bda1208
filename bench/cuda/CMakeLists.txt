# Only the files with kernels go to nvcc.
add_executable(cuda_bench main.cpp timing.cpp blas_peers.cpp jacobi_peers.cu
    attention.cu convolutions.cu element_wise.cu irregular.cu jacobi.cu products.cu reductions.cu row_kernels.cu
    stencils.cu first_try/data.cu first_try/images.cu first_try/learning.cu first_try/simulation.cu)
target_link_libraries(cuda_bench PRIVATE memlet::cuda $<TARGET_NAME_IF_EXISTS:memlet::cudnn>)
target_include_directories(cuda_bench PRIVATE "${PROJECT_SOURCE_DIR}/bench")
target_include_directories(cuda_bench SYSTEM PRIVATE ${MEMLET_CUDA_INCLUDE_DIRS})
target_compile_definitions(cuda_bench PRIVATE "MEMLET_BENCH_DIR=\"${PROJECT_SOURCE_DIR}/bench\""
    "MEMLET_BENCH_CACHE_DIR=\"${CMAKE_CURRENT_BINARY_DIR}/cache\"")
memlet_cxx_options(cuda_bench PRIVATE -Wall -Wextra)
target_compile_options(cuda_bench PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
if(NOT CMAKE_BUILD_TYPE)
    target_compile_options(cuda_bench PRIVATE -O2 -DNDEBUG)
endif()
