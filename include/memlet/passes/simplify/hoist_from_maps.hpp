#pragma once

// A costly part of a tasklet that does not depend on all the axes, as in x(i, j) * exp(w(j)), gets a map of its own.

#include <memlet/analysis/usage.hpp>
#include <memlet/library/conv/node.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail::passes {

/// The cost above which a part of a map over just `axes` is better read from a table.
constexpr int cost_of_a_table(const node& map, bit_set axes, bool follows_convolution) {
    // An epilogue's vectors run along the filters wherever those stand, and would repeat even a lone quotient in full.
    if (follows_convolution) return ops::divide::about.cost - 1;
    // What does not vary along the last axis is computed only once for a row as it is, though not on vectors.
    return has(axes, map.counts.size - 1) ? min_hoisted_cost : (2 * min_hoisted_cost) - 1;
}

/// Whether a table over `axes` would be read more often than it is written, and be no larger than an array at hand.
constexpr bool is_worth_a_table(graph& g, const node& map, bit_set axes) {
    if (axes == 0 || axes == map.all_axes() || count_of(axes) > max_rank) return false;
    if (const bit_set others = map.all_axes() & ~axes; is_single(others) && has_few_rows(g, map, lowest(others)))
        return false;
    bool fits = (axes & ~determined_axes(g, map.write, map.counts)) == 0;
    for (const instruction& entry : map.body)
        fits =
            fits || (entry.kind == instruction_kind::read && (axes & ~determined_axes(g, entry.code, map.counts)) == 0);
    return fits;
}

/// Of the instructions that are worth a table, the costliest of those with the fewest axes; or `none`.
constexpr int instruction_to_tabulate(graph& g, const node& map, bool follows_convolution) {
    if (map.kind != node_kind::map || map.ordered != 0 || map.counts.size < 2 || !is_rectangular(g, map) ||
        is_small(map.counts, 1024) ||
        arithmetic_cost(map.body) <= cost_of_a_table(map, map.all_axes(), follows_convolution))
        return none;
    int best = none;
    int most = 0;
    for (int n = 0; n < map.body.size(); ++n) {
        if (map.body[n].kind != instruction_kind::apply || map.body[n].axes == map.all_axes()) continue;
        const int cost = cost_of_instruction(map.body, n);
        const int wider = best == none ? -1 : count_of(map.body[n].axes) - count_of(map.body[best].axes);
        const bool is_better = cost > cost_of_a_table(map, map.body[n].axes, follows_convolution) &&
                               (wider < 0 || (wider == 0 && cost > most));
        if (is_better && is_worth_a_table(g, map, map.body[n].axes)) best = n, most = cost;
    }
    return best;
}

constexpr int hoist_from_maps(graph& g) {
    list<int> convolved;
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        const node& entry = g.nodes[position];
        if (library::conv::is(entry)) convolved.push(g.target_of(entry));
        bool follows_convolution = false;
        for (const int sums : convolved) follows_convolution = follows_convolution || reads(g, entry, sums);
        const int id = instruction_to_tabulate(g, entry, follows_convolution);
        if (id == none) continue;
        list<node> producer;
        producer.push(extract_instruction(g, g.nodes[position], id));
        splice(g, position, position, producer);
        ++changes;
        --position; // both may have more
    }
    return changes;
}

} // namespace memlet::detail::passes
