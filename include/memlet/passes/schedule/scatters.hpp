#pragma once

// What the passes that give a combining scatter totals of its own share.

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/scattered_sums.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <cstdint>

namespace memlet::detail::passes {

inline constexpr std::int64_t min_points_per_part = 16384;
/// Partial results must be cleared and combined, which these many points for each of their elements repay.
inline constexpr std::int64_t min_points_per_element = 4;

/// Of the box around the axes from `first` on, with a guess for a count that only the data bound.
constexpr affine points_at_most(algebra& symbols, const loop_counts& counts, int first = 0) {
    affine points{1};
    for (int axis = first; axis < counts.size; ++axis)
        if (const bound most = extreme(symbols, counts[axis], counts, true);
            most.known && symbols.context(most.value) == 0)
            points = symbols.multiply(points, symbols.max({}, most.value));
        else
            points = symbols.scale(points, typical_count);
    return points;
}

/// How many points repay totals with these extents.
template <class Extents> constexpr affine points_to_repay(algebra& symbols, const Extents& extents) {
    affine points{min_points_per_element};
    for (const affine& extent : extents) points = symbols.multiply(points, extent);
    return points;
}

/// How many sets of totals the `points` repay, if one takes `needed`.
constexpr affine parts_repaid(algebra& symbols, affine points, affine needed) {
    return symbols.floor_div(points, symbols.max({min_points_per_part}, needed));
}

/// Has an update combine its terms into the memlet `totals`, whose type may be wider.
constexpr void redirect_update(graph& g, node& scatter, int totals) {
    const update sum = sum_in(g, scatter);
    const update change = sum.combiner != none ? sum : update_in(g, scatter);
    const dtype wide = g.arrays[g.array_of(totals)].type;
    scatter.write = totals;
    tasklet_builder builder(g);
    const int term = builder.cast(builder.copy(scatter.body, {})[change.term], wide);
    scatter.body = builder.finish(
        builder.apply(change.negated ? ops::code<ops::subtract> : change.combiner, wide, builder.read(totals), term));
}

} // namespace memlet::detail::passes
