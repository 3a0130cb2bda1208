#pragma once

// A piece of work in parts, as threads are handed it.

#include <memlet/host/isa.hpp>

#include <atomic>
#include <exception>

namespace memlet::detail::host::inline MEMLET_ISA {

/// The exception of the first part that has thrown one.
struct first_failure {
    std::exception_ptr thrown;
    int part = 0;
    // Not a named critical section, which a child of fork() could inherit in a locked state.
    std::atomic_flag is_locked;

    void note_current_exception(int thrower) {
        while (is_locked.test_and_set(std::memory_order_acquire)) {
        }
        if (!thrown || thrower < part) thrown = std::current_exception(), part = thrower;
        is_locked.clear(std::memory_order_release);
    }
};

struct job {
    void (*call)(const void* work, int part) = nullptr;
    const void* work = nullptr;
    first_failure* failure = nullptr;
    int parts = 0;

    /// The parts that fall to one of several threads.
    void run_share(int thread, int threads) const noexcept {
        for (int part = thread; part < parts; part += threads) {
            try {
                call(work, part);
            } catch (...) {
                failure->note_current_exception(part);
            }
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
