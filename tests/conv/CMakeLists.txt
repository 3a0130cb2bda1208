file(GLOB sources CONFIGURE_DEPENDS *.cpp)
memlet_add_test(conv ${sources})
target_include_directories(conv_test PRIVATE "${PROJECT_SOURCE_DIR}/examples")
