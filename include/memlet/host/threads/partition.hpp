#pragma once

// When and how work is divided among OpenMP threads.

#include <memlet/host/isa.hpp>
#include <memlet/host/map/loops.hpp>
#include <memlet/host/threads/parallel.hpp>
#include <memlet/host/threads/pool.hpp>

#include <cstdint>

#if defined(_OPENMP)
#include <omp.h>
#endif

namespace memlet::detail::host::inline MEMLET_ISA {

/// Each thread must get this many additions' worth of work: a few microseconds, which repays waking it.
inline constexpr double work_per_thread = 100'000;
/// Likewise for one that is standing by.
inline constexpr double work_per_team_member = 12'000;

/// One, inside the user's own parallel region.
MEMLET_INLINE int available_threads([[maybe_unused]] int asked) {
#if defined(_OPENMP)
    return is_in_parallel_region() ? 1 : asked > 0 ? asked : omp_get_max_threads();
#else
    return 1;
#endif
}

MEMLET_INLINE int threads_for(double work, bool has_team, int available) {
    const double least = has_team ? work_per_team_member : work_per_thread;
    if (work < 2 * least) return 1;
    return work < available * least ? static_cast<int>(work / least) : available;
}

/// One axis of a box, cut into equal parts. Results depend on the parts, never on which thread took which.
struct partition {
    int parts = 1;
    int axis = 0;
    std::int64_t granule = 1; // cuts fall on multiples of this

    /// Narrows a box that starts at 0.
    template <int Depth> void narrow(box<Depth>& all, int part) const {
        if (parts == 1) return;
        const std::int64_t granules = (all.end[axis] + granule - 1) / granule;
        const auto cut = [&](int n) { return granule * ((granules / parts * n) + (granules % parts * n / parts)); };
        all.begin[axis] = cut(part);
        if (part + 1 < parts) all.end[axis] = cut(part + 1);
    }
};

/// Likewise where rows differ in length, as in a triangle: cuts fall where equal work is done.
template <class Frame, class... Counts>
void narrow_to_equal_work(const void* erased, any_box& all, const partition& cut, int part) {
    const Frame& frame = *static_cast<const Frame*>(erased);
    constexpr int samples = 64;
    const auto rows = static_cast<double>(all.count(cut.axis));
    double done[samples + 1] = {};
    for (int n = 0; n < samples; ++n) {
        std::int64_t point[sizeof...(Counts)] = {};
        double work = 1;
        int axis = 0;
        const auto step = [&](std::int64_t count) {
            point[axis] = axis == cut.axis ? static_cast<std::int64_t>(rows * (n + 0.5) / samples) : count / 2;
            if (axis++ != cut.axis) work *= static_cast<double>(count > 1 ? count : 1);
        };
        (step(Counts::at(frame, point)), ...);
        done[n + 1] = done[n] + work;
    }
    const auto start_of = [&](int which) {
        const double wanted = done[samples] * which / cut.parts;
        int n = 0;
        while (n + 1 < samples && done[n + 1] < wanted) ++n;
        return static_cast<std::int64_t>(rows * (n + ((wanted - done[n]) / (done[n + 1] - done[n]))) / samples);
    };
    all.begin[cut.axis] = start_of(part);
    if (part + 1 < cut.parts) all.end[cut.axis] = start_of(part + 1);
}

/// Cuts the outermost of `axes` that divides evenly enough, or else the one that gives the most parts.
inline partition divide(const std::int64_t* counts, bit_set axes, const std::int64_t* granules, int threads) {
    partition best;
    std::int64_t most = 1;
    for (; axes != 0; axes &= axes - 1) {
        const int axis = lowest(axes);
        const std::int64_t pieces = counts[axis] / granules[axis];
        if (pieces <= most) continue;
        most = pieces;
        best = {pieces < threads ? static_cast<int>(pieces) : threads, axis, granules[axis]};
        if (pieces % threads == 0 || pieces >= std::int64_t{8} * threads) break;
    }
    return best;
}

} // namespace memlet::detail::host::inline MEMLET_ISA
