memlet_add_test(profile formats_test.cpp host_test.cpp ../inspect/subjects.cpp)
target_link_libraries(profile_test PRIVATE memlet_test_stages)

if(NOT MEMLET_HAS_PAPI)
    add_test(NAME papi COMMAND "${CMAKE_COMMAND}" -E echo "Skipped: PAPI (libpapi-dev) was not found")
    set_tests_properties(papi PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped")
    return()
endif()

# The kernels are compiled once, for the real library and for its stand-in.
add_library(counted_kernels OBJECT counted_kernels.cpp)
target_link_libraries(counted_kernels PUBLIC memlet_test_options)
target_include_directories(counted_kernels SYSTEM PUBLIC "${MEMLET_PAPI_INCLUDE_DIR}")
target_precompile_headers(counted_kernels REUSE_FROM memlet_test_pch)

memlet_add_test(papi_stand_in papi_stand_in_test.cpp papi_stand_in.cpp)
target_link_libraries(papi_stand_in_test PRIVATE counted_kernels)

memlet_add_test(papi papi_test.cpp)
target_link_libraries(papi_test PRIVATE counted_kernels memlet::papi)
# In a process of its own, since PAPI starts only once.
add_test(NAME papi_without_counters COMMAND papi_test --no-skip --test-case=without*)
