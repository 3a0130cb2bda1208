find_package(benchmark REQUIRED)
# Not by its package file, which asks for OpenCL.
find_library(MEMLET_ONEDNN dnnl REQUIRED)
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

# Subscripts are template arguments, so the list of contractions is read while configuring.
set(cases "$ENV{MEMLET_CASES}")
if(NOT cases)
    set(cases ../shared/cases)
endif()
get_filename_component(contractions "${cases}/contractions.tsv" ABSOLUTE BASE_DIR "${PROJECT_SOURCE_DIR}")
set(listed "")
if(EXISTS "${contractions}")
    file(STRINGS "${contractions}" lines REGEX "->")
    foreach(line IN LISTS lines)
        string(REGEX REPLACE "^[^\t]*\t([a-z,>-]+)\t([a-z=0-9,]+).*" "    listed<\"\\1\">(\"\\2\"),\n" entry "${line}")
        string(APPEND listed "${entry}")
    endforeach()
endif()
configure_file(contractions/list.cpp.in contractions/list.cpp @ONLY)
set(contraction_sources contractions/table.cpp "${CMAKE_CURRENT_BINARY_DIR}/contractions/list.cpp")

memlet_add_program(bench main.cpp batches.cpp control.cpp element_wise.cpp engine_avx2.cpp functions.cpp gemm.cpp
    irregular.cpp layers.cpp resnet.cpp row_kernels.cpp stencils.cpp streaming.cpp sums.cpp convolutions/peers.cpp
    convolutions/table.cpp ${contraction_sources} ${npbench_sources} ${gallery_sources})
set_source_files_properties(engine_avx2.cpp "${CMAKE_CURRENT_BINARY_DIR}/contractions/list.cpp" PROPERTIES
    SKIP_PRECOMPILE_HEADERS ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set_source_files_properties(engine_avx2.cpp PROPERTIES COMPILE_OPTIONS -mno-avx512f)
endif()
target_include_directories(bench PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(bench PRIVATE benchmark::benchmark "${MEMLET_ONEDNN}")
target_compile_definitions(bench PRIVATE "MEMLET_BENCH_DIR=\"${CMAKE_CURRENT_SOURCE_DIR}\""
    "MEMLET_BENCH_CACHE_DIR=\"${CMAKE_CURRENT_BINARY_DIR}/cache\"")
target_precompile_headers(bench PRIVATE <Eigen/Core> <boost/hana.hpp> <complex> <functional> <map> <random> <ranges>)
# Where a loop happens to start can change its speed by a third, on either side.
memlet_cxx_options(bench PRIVATE -falign-functions=64 -falign-loops=64)

find_package(nlohmann_json 3.7 QUIET)
if(nlohmann_json_FOUND)
    memlet_add_program(language_model_side language_model/side.cpp)
    target_include_directories(language_model_side PRIVATE "${PROJECT_SOURCE_DIR}/examples")
    target_link_libraries(language_model_side PRIVATE nlohmann_json::nlohmann_json)
endif()

# Never built, as bench/gradient compiles them: clang-tidy needs a command for each file.
file(GLOB gradient_sources CONFIGURE_DEPENDS gradients/*.cpp)
add_library(gradients_lint OBJECT EXCLUDE_FROM_ALL ${gradient_sources})
target_link_libraries(gradients_lint PRIVATE memlet::memlet)
target_include_directories(gradients_lint PRIVATE "${PROJECT_SOURCE_DIR}/examples")

# Likewise for bench/numerical.
add_library(numerics_lint OBJECT EXCLUDE_FROM_ALL numerics/sides.cpp)
target_link_libraries(numerics_lint PRIVATE memlet::memlet)
