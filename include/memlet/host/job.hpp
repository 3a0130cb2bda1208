#pragma once

// A piece of work in parts, as threads are handed it.

#include <memlet/host/isa.hpp>

#include <exception>

namespace memlet::detail::host::inline MEMLET_ISA {

/// The exception of the first part that has thrown one.
struct first_failure {
    std::exception_ptr thrown;
    int part = 0;
};

struct job {
    void (*call)(const void* work, int part) = nullptr;
    const void* work = nullptr;
    first_failure* failure = nullptr;
    int parts = 0;

    void run(int part) const noexcept {
        try {
            call(work, part);
        } catch (...) {
#if defined(_OPENMP)
#pragma omp critical(memlet_failure)
#endif
            if (!failure->thrown || part < failure->part) *failure = {std::current_exception(), part};
        }
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
