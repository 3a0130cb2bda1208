#pragma once

// A costly part of a tasklet that does not depend on all the axes, as in x(i, j) * exp(w(j)), gets a map of its own.

#include <memlet/graph/analysis.hpp>
#include <memlet/graph/rewrite.hpp>

#include <utility>

namespace memlet::detail::passes {

/// Whether a table over `axes` would be read more often than it is written, and be no larger than an array at hand.
constexpr bool is_worth_a_table(const graph& g, const node& map, bit_set axes) {
    // What does not vary along the last axis is computed only once for a row as it is.
    if (axes == map.all_axes() || !has(axes, map.counts.size - 1) || count_of(axes) > max_rank) return false;
    bool fits = (axes & ~determined_axes(g, map.write)) == 0;
    for (const step& entry : map.body)
        fits = fits || (entry.kind == step_kind::read && (axes & ~determined_axes(g, entry.code)) == 0);
    return fits;
}

/// The costliest step that is worth a table, or `none`.
constexpr int step_to_tabulate(graph& g, const node& map) {
    if (map.kind != node_kind::map || map.ordered != 0 || map.counts.size < 2 || !is_rectangular(g, map) ||
        is_small(map.counts, 1024) || arithmetic_cost(map.body) <= min_hoisted_cost)
        return none;
    int best = none;
    int most = min_hoisted_cost;
    for (int n = 0; n < map.body.size(); ++n) {
        if (map.body[n].kind != step_kind::apply || !is_worth_a_table(g, map, map.body[n].axes)) continue;
        if (const int cost = cost_of_step(map.body, n); cost > most) best = n, most = cost;
    }
    return best;
}

constexpr int hoist_from_maps(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        const int id = step_to_tabulate(g, g.nodes[position]);
        if (id == none) continue;
        list<node> producer;
        producer.push(extract_step(g, g.nodes[position], id));
        splice(g, position, position, producer);
        ++changes;
        --position; // both may have more
    }
    return changes;
}

} // namespace memlet::detail::passes
