# The stand-ins for the CUDA runtime, cuBLAS and the thread context, and their own tests.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(tests ${sources})
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
list(FILTER tests INCLUDE REGEX "_test\\.cpp$")

# Never instrumented: ThreadSanitizer must not see the scheduler. A shadow stack would not survive its jumps.
add_library(cuda_stand_ins STATIC ${sources})
target_include_directories(cuda_stand_ins PUBLIC include PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_include_directories(cuda_stand_ins SYSTEM PUBLIC ${MEMLET_CUDA_INCLUDE_DIRS})
target_compile_definitions(cuda_stand_ins PUBLIC MEMLET_EMULATED)
target_compile_features(cuda_stand_ins PUBLIC cxx_std_20)
target_compile_options(cuda_stand_ins PRIVATE
    -O1 -g1 -Wall -Wextra -fno-omit-frame-pointer -fno-sanitize=all -fcf-protection=none)
target_link_libraries(cuda_stand_ins PUBLIC Threads::Threads)

# Runs one case of the suite "defects", which passes if the sanitizer reports it.
function(memlet_expect_reports program report)
    foreach(defect IN LISTS ARGN)
        add_test(NAME cuda_reports_${defect} COMMAND ${program} --no-skip --test-case=${defect})
        set_tests_properties(cuda_reports_${defect} PROPERTIES PASS_REGULAR_EXPRESSION "${report}" TIMEOUT 60)
    endforeach()
endfunction()

memlet_add_emulated_test(cuda_stand_ins address,undefined ${tests})
memlet_expect_reports(cuda_stand_ins_test "AddressSanitizer: heap-buffer-overflow" shared_overrun device_overrun)

memlet_add_emulated_test(cuda_stand_ins_races thread stand_ins_test.cpp)
memlet_expect_reports(cuda_stand_ins_races_test "ThreadSanitizer: data race"
    no_block_barrier no_grid_barrier no_second_barrier narrow_warp_barrier shuffle_as_barrier scan_as_barrier
    blocks_communicate)
