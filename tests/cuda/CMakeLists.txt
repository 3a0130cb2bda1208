include(programs.cmake)

if(MEMLET_HAS_CUDA)
    add_library(cuda_emulated_main STATIC ../main.cpp)
    target_link_libraries(cuda_emulated_main PRIVATE doctest::doctest)
    target_compile_definitions(cuda_emulated_main PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
    add_subdirectory(emulation)
else()
    memlet_add_skipped_test(cuda_stand_ins "the CUDA toolkit was not found")
endif()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
memlet_add_cuda_tests(EMULATED ${sources} RACES ${sources} DEVICE ${sources}
                      PRECOMPILE <memlet/cuda.hpp> <doctest/doctest.h>)
