find_package(benchmark REQUIRED)
if(NOT (MEMLET_HAS_OPENBLAS AND MEMLET_HAS_OPENMP))
    message(FATAL_ERROR "The benchmarks need OpenBLAS and OpenMP, for their peers.")
endif()

set(npbench_kernels
    adi arc_distance atax azimint_hist bicg cavity_flow cholesky covariance doitgen fdtd_2d floyd_warshall gemm gemver
    gesummv go_fast hdiff heat_3d jacobi_2d k2mm k3mm mandelbrot1 mlp mvt nbody softmax spmv stockham_fft syrk trisolv
    vadv)
set(gallery_sources "")
foreach(kernel IN LISTS npbench_kernels)
    configure_file(npbench/gallery_kernel.cpp.in npbench/${kernel}.cpp @ONLY)
    list(APPEND gallery_sources "${CMAKE_CURRENT_BINARY_DIR}/npbench/${kernel}.cpp")
endforeach()
set(npbench_sources npbench/measure.cpp npbench/preset_m.cpp npbench/table.cpp)

memlet_add_program(bench main.cpp control.cpp element_wise.cpp functions.cpp gemm.cpp irregular.cpp
    row_kernels.cpp stencils.cpp streaming.cpp sums.cpp ${npbench_sources} ${gallery_sources})
target_include_directories(bench PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(bench PRIVATE benchmark::benchmark)
target_compile_definitions(bench PRIVATE "MEMLET_BENCH_DIR=\"${CMAKE_CURRENT_SOURCE_DIR}\""
    "MEMLET_BENCH_CACHE_DIR=\"${CMAKE_CURRENT_BINARY_DIR}/cache\"")
target_precompile_headers(bench PRIVATE <Eigen/Core> <boost/hana.hpp> <complex> <functional> <map> <random> <ranges>)
# Where a loop happens to start can change its speed by a third, on either side.
memlet_cxx_options(bench PRIVATE -falign-functions=64 -falign-loops=64)
