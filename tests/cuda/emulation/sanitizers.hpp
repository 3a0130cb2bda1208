#pragma once

// The stand-ins are not instrumented. They tell whichever sanitizer the program has what it needs to know, through
// weak symbols, so one build of them serves all programs.

#include <cstddef>

extern "C" {
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom, std::size_t* old_size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* address, std::size_t size);
}

namespace memlet::testing::emulation {

inline bool detects_races() { return __tsan_acquire != nullptr; }
inline bool checks_addresses() { return __asan_unpoison_memory_region != nullptr; }

/// What a thread did before `release` happens before what any thread does after a later `acquire`.
class alignas(8) ordering_point {
public:
    void release() {
        if (detects_races()) __tsan_release(this);
    }
    void acquire() {
        if (detects_races()) __tsan_acquire(this);
    }
};

/// Hides this thread's reads and writes from the race detector.
class unobserved_scope {
public:
    unobserved_scope() {
        if (detects_races()) AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    }
    unobserved_scope(const unobserved_scope&) = delete;
    unobserved_scope& operator=(const unobserved_scope&) = delete;
    ~unobserved_scope() {
        if (detects_races()) AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    }
};

} // namespace memlet::testing::emulation
