#pragma once

// The terms that tie for the minimum or maximum of a reduction share its derivative equally.

#include <memlet/autodiff/partials.hpp>

namespace memlet::detail::autodiff {

constexpr bool finds_extreme(const node& map) {
    return map.combiner == ops::code<ops::min> || map.combiner == ops::code<ops::max>;
}

/// The counts of a reduction's results. Lowering puts its reduced axes last.
constexpr loop_counts results_of(const node& map) {
    loop_counts counts = map.counts;
    counts.size -= count_of(map.reduced);
    return counts;
}

/// Finds the extreme anew, since a term that is computed again need not have the bits that it had.
class ties {
public:
    list<node> nodes;

    /// Rounds the terms of `map`, so that all who copy them get the same bits.
    constexpr ties(graph& g, node& map) {
        round_all(map.body);
        best_ = nodes[nodes.push(stored(g, map.counts, map.body, map.line, map.reduced, map.combiner))].write;
        tasklet_builder builder(g);
        const formula term{&builder, builder.copy(map.body, {}).back()};
        const int one_each = has(term).choose(term.literal(1), term.literal(0)).id;
        count_ = nodes[nodes.push(stored(g, map.counts, builder.finish(one_each), map.line, map.reduced))].write;
    }

    /// A NaN is always the extreme.
    constexpr formula has(formula term) const {
        return term.is<ops::equal>(formula{term.builder, term.builder->read(best_)}) | term.is_nan();
    }

    /// One term's part of `total`.
    constexpr formula share_of(formula total) const {
        return total / formula{total.builder, total.builder->read(count_)}.of<ops::max>(total.literal(1));
    }

private:
    int best_ = none, count_ = none; // memlets
};

} // namespace memlet::detail::autodiff
