#pragma once

// Runs the parts of a piece of work on threads.

#include <memlet/host/isa.hpp>
#include <memlet/host/team.hpp>

#include <exception>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Out of line, so that the program holds one copy of it.
inline void share_parts(int parts, void (*call)(const void* work, int part), const void* work) {
    std::exception_ptr failure;
    int failed_part = parts;
    const auto guarded = [&failure, &failed_part, call, work](int part) {
        try {
            call(work, part);
        } catch (...) {
#if defined(_OPENMP)
#pragma omp critical(memlet_failure)
#endif
            if (part < failed_part) failure = std::current_exception(), failed_part = part;
        }
    };
    if (team* const waiting = team::led_by_this_thread()) {
        waiting->share(parts, guarded);
    } else {
#if defined(_OPENMP)
#pragma omp parallel for num_threads(parts) schedule(static)
#endif
        for (int part = 0; part < parts; ++part) guarded(part);
    }
    if (failure) std::rethrow_exception(failure);
}

/// Calls `work(part)` for each part, whatever the size of the team that OpenMP grants. If parts throw, the
/// exception of the first is passed on once all have ended.
template <class Work> void for_each_part(int parts, const Work& work) {
    if (parts == 1) return work(0);
    share_parts(parts, [](const void* erased, int part) { (*static_cast<const Work*>(erased))(part); }, &work);
}

} // namespace memlet::detail::host::inline MEMLET_ISA
