file(GLOB sources CONFIGURE_DEPENDS *.cpp)
memlet_add_test(passes ${sources})
