file(GLOB sources CONFIGURE_DEPENDS *.cpp)
memlet_add_test(autodiff ${sources})
target_link_libraries(autodiff_test PRIVATE memlet_test_stages)
