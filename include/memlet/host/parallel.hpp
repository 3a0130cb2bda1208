#pragma once

// The one place that starts OpenMP threads.

#include <memlet/host/isa.hpp>

#include <exception>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Calls `work(part)` for each part, whatever the size of the team that OpenMP grants. If parts throw, the
/// exception of the first is passed on once all have ended.
template <class Work> void for_each_part(int parts, const Work& work) {
    if (parts == 1) return work(0);
    std::exception_ptr failure;
    int failed_part = parts;
#if defined(_OPENMP)
#pragma omp parallel for num_threads(parts) schedule(static)
#endif
    for (int part = 0; part < parts; ++part) {
        try {
            work(part);
        } catch (...) {
#if defined(_OPENMP)
#pragma omp critical(memlet_failure)
#endif
            if (part < failed_part) failure = std::current_exception(), failed_part = part;
        }
    }
    if (failure) std::rethrow_exception(failure);
}

} // namespace memlet::detail::host::inline MEMLET_ISA
