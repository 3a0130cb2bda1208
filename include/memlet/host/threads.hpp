#pragma once

// When and how work is divided among OpenMP threads.

#include <memlet/host/isa.hpp>
#include <memlet/host/loops.hpp>
#include <memlet/host/parallel.hpp>

#include <cstdint>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace memlet::detail::host::inline MEMLET_ISA {

/// Each thread must get this many additions' worth of work: a few microseconds, which repays waking it.
inline constexpr double work_per_thread = 100'000;

/// One, inside the user's own parallel region.
MEMLET_INLINE int available_threads([[maybe_unused]] int asked) {
#if defined(_OPENMP)
    return omp_in_parallel() != 0 ? 1 : asked > 0 ? asked : omp_get_max_threads();
#else
    return 1;
#endif
}

MEMLET_INLINE int threads_for(double work, int available) {
    if (work < 2 * work_per_thread) return 1;
    return work < available * work_per_thread ? static_cast<int>(work / work_per_thread) : available;
}

/// One axis of a box, cut into equal parts. Results depend on the parts, never on which thread took which.
struct partition {
    int parts = 1;
    int axis = 0;
    std::int64_t granule = 1; // cuts fall on multiples of this

    template <int Depth> MEMLET_INLINE box<Depth> part_of(box<Depth> all, int part) const {
        if (parts == 1) return all;
        const std::int64_t granules = (all.count(axis) + granule - 1) / granule;
        const auto cut = [&](int n) {
            return all.begin[axis] + (granule * ((granules / parts * n) + (granules % parts * n / parts)));
        };
        const std::int64_t begin = cut(part);
        if (part + 1 < parts) all.end[axis] = cut(part + 1);
        all.begin[axis] = begin;
        return all;
    }
};

/// Cuts the outermost of `axes` that divides evenly enough, or else the one that gives the most parts.
template <int Depth>
MEMLET_INLINE partition divide(const box<Depth>& all, bit_set axes, const std::int64_t* granules, int threads) {
    partition best;
    std::int64_t most = 1;
    for (int axis = 0; axis < Depth; ++axis) {
        const std::int64_t pieces = all.count(axis) / granules[axis];
        if (!has(axes, axis) || pieces <= most) continue;
        most = pieces;
        best = {pieces < threads ? static_cast<int>(pieces) : threads, axis, granules[axis]};
        if (pieces % threads == 0 || pieces >= std::int64_t{8} * threads) break;
    }
    return best;
}

} // namespace memlet::detail::host::inline MEMLET_ISA
