#pragma once

// How the engine goes about one contraction: which axis the vectors run along, and what it copies for their sake.

#include <memlet/host/gemm/engine/shape.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

/// What planning must know beside the shape.
struct circumstances {
    int size = 4, result_size = 4;      // of an element in the buffers
    int lanes = 1, rows = 1, width = 1; // of a tile
    int group = 1;                      // terms in an element
    bool loses_accuracy = false;        // in very long sums
    bool converts_a = false, converts_b = false;
    bool scales_a = false, scales_b = false; // the kernel can do that to a B which is not packed
    bool b_is_in_panels = false;             // see `pack_panels`
    operand kept = nullptr;                  // from run to run, while the other changes
};

/// The vectors run along `n[0]`. Each of m, n and k has at least one axis.
struct layout : shape {
    bool is_swapped = false;     // A is the caller's B
    bool merges_columns = false; // the vectors run on from one axis of n into the next
    bool stages_c = false;       // a box of C is formed in a buffer
    bool sweeps_b = false;       // a large B is used once, so a few of its rows are read from end to end
    bool sums_in_double = false;
    bool b_is_in_panels = false;
    double cycles = 0; // roughly

    // The rest is set with the blocks.
    bool packs_a = false, packs_b = false;
    bool gathers_a = false, gathers_b = false; // bytes are made adjacent before they are grouped
    bool sums_inside = false;                  // each box of C is finished before the next starts
    bool is_far = false;                       // the operands are too large for the cache
    int parts = 1;
    std::int64_t a_pitch = 0, b_pitch = 0, c_pitch = 0; // of the rows of the buffers
    std::int64_t panel_spacing = 0;
    std::int64_t b_start = 0, c_start = 0, totals_start = 0, gathered_start = 0,
                 bytes = 0; // in the scratch memory of one part
};

inline int densest_axis(const axes& group, operand array) {
    int best = 0;
    for (int n = 1; n < group.size; ++n)
        if (std::abs(group[n].strides.*array) < std::abs(group[best].strides.*array)) best = n;
    return best;
}

class orientation_search {
public:
    struct choice {
        bool is_swapped = false;
        int inner = 0;
        bool merges_columns = false;
        double cycles = 1e300;
    };
    choice best;

    orientation_search(const shape& all, const circumstances& given) : all_(all), given_(given) {
        for (const bool is_swapped : {false, true}) {
            const axes& columns = is_swapped ? all.m : all.n;
            const int along_c = densest_axis(columns, &offsets::c);
            const int along_b = densest_axis(columns, is_swapped ? &offsets::a : &offsets::b);
            consider(is_swapped, along_c);
            if (along_b != along_c) consider(is_swapped, along_b);
            if (given.b_is_in_panels) break;
        }
    }

private:
    /// Cycles for each element, in runs of some length.
    double cost_of_copy(bool keeps_runs, double run) const {
        return (given_.size * (keeps_runs ? 0.05 : 0.17)) + (4 / run);
    }

    static double rounded(double count, int unit) {
        return count > 1e6 ? count : static_cast<double>(rounded_up(static_cast<std::int64_t>(count), unit));
    }

    void consider(bool is_swapped, int inner) {
        const axes& columns = is_swapped ? all_.m : all_.n;
        const operand a = is_swapped ? &offsets::b : &offsets::a;
        const operand b = is_swapped ? &offsets::a : &offsets::b;
        const double m = points_of(is_swapped ? all_.n : all_.m);
        const double n = points_of(columns);
        const double k = points_of(all_.k) / given_.group;
        const axis& along = columns[inner];
        const auto run = static_cast<double>(along.count);

        const axis& terms = all_.k[densest_axis(all_.k, a)];
        const bool is_a_direct = terms.strides.*a == 1 || m * k * given_.size <= 32768;
        const double a_cycles = m * k * (1 + (n / 400)) * (is_a_direct ? 0.02 : cost_of_copy(false, std::min(k, 64.0)));
        const double b_cycles = (given_.kept == b ? 0.1 : 1) * k * n * cost_of_copy(along.strides.*b == 1, run);
        const double c_cycles = m * n * (m > 64 ? 1 + (k / 400) : 1) * cost_of_copy(along.strides.c == 1, run);
        for (const bool merges : {false, true}) {
            if (merges && (columns.size == 1 || along.count % given_.lanes == 0)) continue;
            const double width = merges ? n : run;
            const double vectors = n / width * rounded(width, given_.lanes) / given_.lanes;
            const double tile_cycles =
                rounded(m, given_.rows) * vectors * (k + 4) * (width > given_.lanes ? 0.5 : 0.65);
            const bool stages = merges || along.strides.c != 1;
            const double cycles = tile_cycles + a_cycles + b_cycles + (stages ? c_cycles + 100 : 0);
            if (cycles < best.cycles) best = {is_swapped, inner, merges, cycles};
        }
    }

    const shape& all_;
    const circumstances& given_;
};

/// For a contraction that has results and terms. Makes `given` speak of the operands as they then stand.
inline void orient(layout& plan, circumstances& given) {
    constexpr double longest_accurate_sum = 131072;
    if (plan.m.size == 0) plan.m.push({1, {1, 0, 1}});
    if (plan.n.size == 0) plan.n.push({1, {0, 1, 1}});
    if (plan.k.size == 0) plan.k.push({1, {1, 1, 0}});
    const orientation_search::choice best = orientation_search(plan, given).best;
    if (best.is_swapped) {
        swap_operands(plan);
        std::swap(given.converts_a, given.converts_b);
        std::swap(given.scales_a, given.scales_b);
    }
    std::swap(plan.n[0], plan.n[best.inner]);

    const double m = points_of(plan.m);
    const double n = points_of(plan.n);
    const double k = points_of(plan.k);
    sort_axes(plan.batch, &offsets::c);
    sort_axes(plan.m, k > n ? &offsets::a : &offsets::c);
    sort_axes(plan.n, k > m ? &offsets::b : &offsets::c, 1);
    sort_axes(plan.k, plan.k[densest_axis(plan.k, &offsets::a)].strides.a == 1 || m > n ? &offsets::a : &offsets::b);

    plan.is_swapped = best.is_swapped;
    plan.merges_columns = best.merges_columns;
    plan.sweeps_b = m <= 2 * given.rows && given.kept == nullptr && !given.converts_b && !given.b_is_in_panels &&
                    !best.merges_columns && plan.n[0].strides.b == 1 && plan.n[0].count >= 512 && plan.k.size == 1 &&
                    n * k > 1 << 19;
    plan.sums_in_double = given.loses_accuracy && k > longest_accurate_sum / (plan.sweeps_b ? 16 : 1);
    plan.stages_c = best.merges_columns || plan.n[0].strides.c != 1 || plan.sums_in_double;
    plan.b_is_in_panels = given.b_is_in_panels;
    plan.cycles = points_of(plan.batch) * (best.cycles + 30);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
