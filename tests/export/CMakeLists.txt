add_library(memlet_test_exports STATIC exports.cpp operations.cpp ../inspect/subjects.cpp)
target_link_libraries(memlet_test_exports PUBLIC memlet_test_stages)
target_include_directories(memlet_test_exports PUBLIC "${PROJECT_SOURCE_DIR}/examples")
target_precompile_headers(memlet_test_exports REUSE_FROM memlet_test_pch)

memlet_add_test(export verilog_test.cpp simulation.cpp)
target_link_libraries(export_test PRIVATE memlet_test_exports)
find_package(nlohmann_json 3.7 QUIET)
if(nlohmann_json_FOUND)
    target_sources(export_test PRIVATE sdfg_test.cpp)
    target_link_libraries(export_test PRIVATE nlohmann_json::nlohmann_json)
else()
    message(STATUS "nlohmann-json was not found, so the export of SDFGs is not tested")
endif()

# Only run-dace builds it.
add_executable(write_dace_cases EXCLUDE_FROM_ALL dace/cases.cpp dace/gallery.cpp dace/semantics.cpp)
target_link_libraries(write_dace_cases PRIVATE memlet_test_exports)
target_precompile_headers(write_dace_cases REUSE_FROM memlet_test_pch)
