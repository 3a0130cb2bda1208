file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
memlet_add_test(inspect ${sources} subjects.cpp)
target_link_libraries(inspect_test PRIVATE memlet_test_stages)
