#pragma once

// A costly part of a tasklet that does not depend on all the axes, as in x(i, j) * exp(w(j)), gets a map of its own.

#include <memlet/analysis/usage.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail::passes {

/// Whether a table over `axes` would be read more often than it is written, and be no larger than an array at hand.
constexpr bool is_worth_a_table(graph& g, const node& map, bit_set axes, int cost) {
    // What does not vary along the last axis is computed only once for a row as it is, though not on vectors.
    const bool varies = has(axes, map.counts.size - 1);
    if (axes == 0 || axes == map.all_axes() || count_of(axes) > max_rank || (!varies && cost < 2 * min_hoisted_cost))
        return false;
    bool fits = (axes & ~determined_axes(g, map.write, map.counts)) == 0;
    for (const instruction& entry : map.body)
        fits =
            fits || (entry.kind == instruction_kind::read && (axes & ~determined_axes(g, entry.code, map.counts)) == 0);
    return fits;
}

/// Of the instructions that are worth a table, the costliest of those with the fewest axes; or `none`.
constexpr int instruction_to_tabulate(graph& g, const node& map) {
    if (map.kind != node_kind::map || map.ordered != 0 || map.counts.size < 2 || !is_rectangular(g, map) ||
        is_small(map.counts, 1024) || arithmetic_cost(map.body) <= min_hoisted_cost)
        return none;
    int best = none;
    int most = 0;
    for (int n = 0; n < map.body.size(); ++n) {
        if (map.body[n].kind != instruction_kind::apply || map.body[n].axes == map.all_axes()) continue;
        const int cost = cost_of_instruction(map.body, n);
        const int wider = best == none ? -1 : count_of(map.body[n].axes) - count_of(map.body[best].axes);
        const bool is_better = cost > min_hoisted_cost && (wider < 0 || (wider == 0 && cost > most));
        if (is_better && is_worth_a_table(g, map, map.body[n].axes, cost)) best = n, most = cost;
    }
    return best;
}

constexpr int hoist_from_maps(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        const int id = instruction_to_tabulate(g, g.nodes[position]);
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
