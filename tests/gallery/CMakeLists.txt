file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
memlet_add_test(gallery ${sources})
target_include_directories(gallery_test PRIVATE "${PROJECT_SOURCE_DIR}/examples")
