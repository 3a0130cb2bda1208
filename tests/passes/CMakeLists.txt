file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
list(REMOVE_ITEM sources ${tests})

# The compiler's stages, the interpreter and the random programs, for all tests of graphs that are built at run time.
add_library(memlet_test_stages STATIC ${sources})
target_link_libraries(memlet_test_stages PUBLIC memlet_test_main)
target_precompile_headers(memlet_test_stages REUSE_FROM memlet_test_pch)

memlet_add_test(passes ${tests})
target_link_libraries(passes_test PRIVATE memlet_test_stages)
memlet_compile_as_one_file(memlet_test_stages passes_test)
# The longest test starts first.
set_tests_properties(passes PROPERTIES COST 60)
