#pragma once

// Cuts a contraction into a share for each thread, and those into boxes that fit the caches.

#include <memlet/host/gemm/engine/layout.hpp>
#include <memlet/host/gemm/engine/ring.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <cstdlib>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

inline constexpr int max_box_rows = 512;
inline constexpr int max_box_panels = 256;
/// Half of the L2 cache of the processors that have each width.
inline constexpr double b_box_bytes = vector_bytes == 64 ? 1 << 19 : 1 << 18;

class blocker {
public:
    blocker(layout& plan, const circumstances& given) : plan_(plan), given_(given) {}

    void share_among(int threads) {
        constexpr double cycles_per_thread = 6000;
        for (axes* group : {&plan_.batch, &plan_.m, &plan_.n, &plan_.k})
            for (axis& along : *group) along.share = along.count;
        auto left = static_cast<int>(std::clamp<double>(plan_.cycles / cycles_per_thread, 1, threads));
        while (left > 1) {
            int factor = left;
            for (int divisor = 2; divisor * divisor <= factor;) factor % divisor == 0 ? factor /= divisor : ++divisor;
            cut_in(factor);
            left /= factor;
        }
        for (const axes* group : {&plan_.batch, &plan_.m, &plan_.n})
            for (const axis& along : *group)
                if (along.share < along.count) plan_.parts *= static_cast<int>(pieces_of(along.count, along.share));
    }

    void choose_boxes() {
        const double m = points_of(plan_.m, &axis::share);
        const double n = points_of(plan_.n, &axis::share);
        const double k = points_of(plan_.k);
        const double size = given_.size;
        const double b_room = b_box_bytes / size;
        // With few rows B is hardly reused, and what counts is how long its runs in memory are.
        const bool streams_b = m <= 64 && plan_.n.size > 1 && plan_.k[0].strides.b != 1;
        constexpr double followed_rows = 16; // by the hardware, which fetches ahead in each
        const double usual_depth = vector_bytes == 64 && given_.size == 4 ? 384 : 256;
        const double deepest = plan_.sweeps_b ? followed_rows
                               : streams_b    ? 128
                                              : std::clamp<double>(b_room / (n + given_.lanes), usual_depth, max_depth);
        const bool groups = given_.group > 1;
        fill(plan_.k, groups ? std::min<double>(deepest, max_groups) * given_.group : deepest,
             plan_.k.size == 1 && groups ? 64 : 1, {&offsets::a, m}, {&offsets::b, n});
        const auto depth = static_cast<double>(packed_depth());
        const bool has_flat_terms = points_of(plan_.k, &axis::block) == static_cast<double>(plan_.k[0].block);
        plan_.gathers_a = groups && (!has_flat_terms || plan_.k[0].strides.a != 1);
        plan_.gathers_b = groups && (!has_flat_terms || plan_.merges_columns ||
                                     (plan_.k[0].strides.b != 1 && plan_.n[0].strides.b != 1));

        const double least_width =
            plan_.merges_columns ? given_.width : std::min<double>(given_.width, static_cast<double>(plan_.n[0].share));
        double widest = std::min(b_room / depth / (plan_.gathers_b ? 2 : 1), max_box_panels * least_width / 2);
        if (plan_.stages_c) widest = std::min(widest, stage_bytes / given_.result_size / std::min(m, 48.0));
        fill(plan_.n, widest, given_.width, {&offsets::b, k}, {&offsets::c, 2 * m});
        const double width = points_of(plan_.n, &axis::block);

        const double a_step = size * static_cast<double>(std::abs(plan_.k[0].strides.a));
        const double b_step = size * static_cast<double>(std::abs(plan_.k[0].strides.b));
        plan_.packs_a =
            given_.converts_a || given_.scales_a || !has_flat_terms || (a_step > size && depth * a_step > near_bytes);
        const bool is_b_read_once = m <= 2 * given_.rows && given_.kept == nullptr;
        plan_.packs_b =
            !plan_.b_is_in_panels && (given_.converts_b || !has_flat_terms || plan_.merges_columns ||
                                      plan_.n[0].strides.b != 1 || (depth * b_step > near_bytes && !is_b_read_once));

        double tallest = max_box_rows;
        if (plan_.packs_a) tallest = std::min(tallest, a_box_bytes / size / depth);
        if (plan_.stages_c) tallest = std::min(tallest, stage_bytes / given_.result_size / width);
        fill(plan_.m, tallest, plan_.m.size == 1 ? given_.rows : 1, {&offsets::a, k}, {&offsets::c, 2 * n});

        plan_.sums_inside = plan_.sums_in_double || points_of(plan_.m, &axis::block) == m;
        plan_.is_far = points_of(plan_.batch, &axis::share) * m * (n + k) * size > b_box_bytes;
        lay_out_buffers();
    }

private:
    static constexpr double a_box_bytes = b_box_bytes / 4;
    static constexpr double stage_bytes = b_box_bytes * 3 / 8;
    /// An operand that spans no more than this is used where it lies.
    static constexpr double near_bytes = 32768;

    /// Each thread copies or reads all of the operand that lacks the axis, and short shares of C meet in cache lines.
    void cut_in(int strategies) {
        axis* best = nullptr;
        std::int64_t best_share = 0;
        double least = strategies;
        for (axes* group : {&plan_.batch, &plan_.m, &plan_.n}) {
            for (axis& along : *group) {
                const int unit = &along == &plan_.n[0] ? (plan_.b_is_in_panels ? given_.width : given_.lanes)
                                 : group == &plan_.m && plan_.m.size == 1 ? given_.rows
                                                                          : 1;
                const std::int64_t share = rounded_up(pieces_of(along.share, strategies), unit);
                const double fraction = static_cast<double>(share) / static_cast<double>(along.share);
                const double repeated = group == &plan_.batch ? 0 : group == &plan_.m ? 24 : 12;
                const auto span = static_cast<double>(share * std::abs(along.strides.c) * given_.result_size);
                const double cost = strategies * fraction *
                                    (1 + (repeated / fraction / points_of(*group, &axis::share)) + (32 / (span + 32)));
                if (share < along.share && cost < least) best = &along, best_share = share, least = cost;
            }
        }
        if (best != nullptr) best->share = best_share;
    }

    /// An array that a group of axes runs through, and how often.
    struct traffic {
        operand array;
        double weight;
    };

    static axis* densest_open(axes& group, operand array) {
        axis* best = nullptr;
        for (axis& along : group)
            if (along.block < along.share &&
                (best == nullptr || std::abs(along.strides.*array) < std::abs(best->strides.*array)))
                best = &along;
        return best;
    }

    /// Sets blocks of at most `room` points in all, by lengthening whichever array's runs in memory are the shorter for
    /// its weight. That of the first axis is a multiple of `unit`, unless it is whole.
    static void fill(axes& group, double room, int unit, traffic first, traffic second) {
        const bool fits = points_of(group, &axis::share) <= room;
        for (axis& along : group) along.block = fits ? along.share : 1;
        if (fits) return;
        group[0].block = std::min<std::int64_t>(group[0].share, unit);
        const auto need = [](const axis& along, traffic of) {
            return of.weight / static_cast<double>(1 + (along.block * std::abs(along.strides.*of.array)));
        };
        for (bool has_room = true; has_room;) {
            axis* const one = densest_open(group, first.array);
            axis* const other = densest_open(group, second.array);
            if (one == nullptr) break;
            axis& along = need(*one, first) >= need(*other, second) ? *one : *other;
            const std::int64_t step = &along == &group[0] ? unit : 1;
            const auto most =
                static_cast<std::int64_t>(room * static_cast<double>(along.block) / points_of(group, &axis::block));
            const std::int64_t wanted = group.size == 1 ? along.share : std::min(2 * along.block, along.share);
            has_room = wanted <= most;
            along.block = has_room ? wanted : std::max(along.block, most / step * step);
        }
        // Equal pieces, so that the last is no sliver.
        for (axis& along : group)
            along.block = std::min(along.block, rounded_up(pieces_of(along.share, pieces_of(along.share, along.block)),
                                                           &along == &group[0] ? unit : 1));
    }

    /// A line of groups ends with a correction.
    std::int64_t packed_depth() const {
        const auto terms = static_cast<std::int64_t>(points_of(plan_.k, &axis::block));
        return given_.group == 1 ? terms : pieces_of(terms, given_.group) + 1;
    }

    /// An odd number of cache lines, so that rows spread over all sets of the cache.
    std::int64_t pitch_of(std::int64_t elements) const {
        const std::int64_t line = 64 / given_.size;
        return (pieces_of(elements, line) | 1) * line;
    }

    void lay_out_buffers() {
        const auto block_of = [](const axes& group) {
            return static_cast<std::int64_t>(points_of(group, &axis::block));
        };
        const std::int64_t rows = block_of(plan_.m);
        const std::int64_t width = block_of(plan_.n);
        const std::int64_t depth = packed_depth();
        const std::int64_t run = plan_.n[0].block;
        plan_.a_pitch = pitch_of(depth);
        plan_.c_pitch = pitch_of(width);
        plan_.b_pitch =
            plan_.merges_columns ? plan_.c_pitch : std::min<std::int64_t>(given_.width, rounded_up(run, given_.lanes));
        plan_.panel_spacing = depth * plan_.b_pitch;
        const std::int64_t b_rows = depth * (plan_.merges_columns ? 1 : width / run * pieces_of(run, given_.width));
        const auto bytes = [](bool is_needed, std::int64_t elements, int size) {
            return is_needed ? rounded_up(elements * size, 64) : 0;
        };
        plan_.b_start = bytes(plan_.packs_a, rows * plan_.a_pitch, given_.size);
        plan_.c_start = plan_.b_start + bytes(plan_.packs_b, b_rows * plan_.b_pitch, given_.size);
        plan_.totals_start = plan_.c_start + bytes(plan_.stages_c, rows * plan_.c_pitch, given_.result_size);
        plan_.gathered_start =
            plan_.totals_start + bytes(plan_.sums_in_double, 2 * rows * plan_.c_pitch, given_.result_size);
        const std::int64_t gathered = std::max(plan_.gathers_a ? rows : 0, plan_.gathers_b ? width : 0);
        plan_.bytes = plan_.gathered_start + rounded_up(gathered * block_of(plan_.k), 64);
    }

    layout& plan_;
    const circumstances& given_;
};

/// For a contraction that has results and terms. It is a template only so that it can be compiled once.
template <std::same_as<shape> Shape>
MEMLET_PLANNING layout plan_for(const Shape& all, circumstances given, int threads) {
    layout plan{all};
    orient(plan, given);
    blocker blocks(plan, given);
    blocks.share_among(threads);
    blocks.choose_boxes();
    return plan;
}

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
