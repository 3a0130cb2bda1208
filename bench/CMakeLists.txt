find_package(benchmark REQUIRED)
if(NOT (MEMLET_HAS_OPENBLAS AND MEMLET_HAS_OPENMP))
    message(FATAL_ERROR "The benchmarks need OpenBLAS and OpenMP, for their peers.")
endif()

memlet_add_program(bench main.cpp control.cpp element_wise.cpp functions.cpp gemm.cpp irregular.cpp one_sweep.cpp
    row_kernels.cpp stencils.cpp sums.cpp)
target_include_directories(bench PRIVATE "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(bench PRIVATE benchmark::benchmark)
target_compile_definitions(bench PRIVATE "MEMLET_BENCH_DIR=\"${CMAKE_CURRENT_SOURCE_DIR}\"")
# Where a loop happens to start can change its speed by a third, on either side.
memlet_cxx_options(bench PRIVATE -falign-functions=64 -falign-loops=64)
