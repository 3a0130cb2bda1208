# The stand-ins for the CUDA runtime, cuBLAS and cuDNN, the interpreter of PTX behind them, and their own tests.

file(GLOB sources CONFIGURE_DEPENDS *.cpp ptx/*.cpp)
set(tests ${sources})
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
list(FILTER tests INCLUDE REGEX "_test\\.cpp$")
if(NOT TARGET memlet::cudnn)
    list(FILTER sources EXCLUDE REGEX "/cudnn\\.cpp$")
endif()

add_library(cuda_stand_ins STATIC ${sources})
target_include_directories(cuda_stand_ins PUBLIC include PRIVATE .)
target_include_directories(cuda_stand_ins SYSTEM PUBLIC ${MEMLET_CUDA_INCLUDE_DIRS})
if(TARGET memlet::cudnn)
    target_include_directories(cuda_stand_ins SYSTEM PRIVATE "${MEMLET_CUDNN_INCLUDE_DIR}")
endif()
target_compile_features(cuda_stand_ins PUBLIC cxx_std_20)
# The interpreter changes the rounding mode, and must fuse nothing that the PTX does not.
target_compile_options(cuda_stand_ins PRIVATE -O2 -g1 -Wall -Wextra -frounding-math -ffp-contract=off)
target_link_libraries(cuda_stand_ins PUBLIC Threads::Threads)
memlet_compile_as_one_file(cuda_stand_ins)

memlet_add_cuda_test(cuda_stand_ins ${tests} $<TARGET_OBJECTS:cuda_emulated_main>)
memlet_use_stand_ins(cuda_stand_ins_test)

memlet_add_cuda_objects(cuda_interpreter_objects 80 ptx/interpreter_test.cu)
memlet_add_cuda_test(cuda_interpreter $<TARGET_OBJECTS:cuda_interpreter_objects> $<TARGET_OBJECTS:cuda_emulated_main>)
memlet_use_stand_ins(cuda_interpreter_test)
