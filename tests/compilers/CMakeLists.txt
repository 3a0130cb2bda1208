set(compilers "${CMAKE_CXX_COMPILER}")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    find_program(MEMLET_OTHER_COMPILER clang++-19)
else()
    find_program(MEMLET_OTHER_COMPILER g++)
endif()
if(MEMLET_OTHER_COMPILER)
    list(APPEND compilers "${MEMLET_OTHER_COMPILER}")
endif()
if(MEMLET_HAS_CUDA)
    list(APPEND compilers "${MEMLET_NVCC}")
endif()

# Not built by default; it gives clang-tidy the file's flags.
add_library(graph_hash OBJECT EXCLUDE_FROM_ALL graph_hash.cpp)
target_link_libraries(graph_hash PRIVATE memlet_development)

list(LENGTH compilers count)
if(count EQUAL 1)
    add_test(NAME same_graph COMMAND "${CMAKE_COMMAND}" -E echo "no second compiler was found")
    set_tests_properties(same_graph PROPERTIES SKIP_REGULAR_EXPRESSION "no second")
    return()
endif()

get_target_property(includes Eigen3::Eigen INTERFACE_INCLUDE_DIRECTORIES)
list(APPEND includes "${PROJECT_SOURCE_DIR}/include" "${MEMLET_HANA_INCLUDE_DIR}")
add_test(NAME same_graph COMMAND "${CMAKE_COMMAND}" "-DCOMPILERS=${compilers}" "-DINCLUDES=${includes}"
                                 -P "${CMAKE_CURRENT_SOURCE_DIR}/same_graph.cmake")
