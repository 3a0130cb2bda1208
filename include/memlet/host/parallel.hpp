#pragma once

// The one place that starts OpenMP threads.

#include <memlet/host/isa.hpp>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Calls `work(part)` for each part, whatever the size of the team that OpenMP grants. `work` must not throw.
template <class Work> void for_each_part(int parts, const Work& work) {
    if (parts == 1) return work(0);
#if defined(_OPENMP)
#pragma omp parallel for num_threads(parts) schedule(static)
#endif
    for (int part = 0; part < parts; ++part) work(part);
}

} // namespace memlet::detail::host::inline MEMLET_ISA
