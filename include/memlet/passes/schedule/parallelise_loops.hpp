#pragma once

// A loop that could not become maps is still shared among threads if its iterations are independent.

#include <memlet/analysis/dependence.hpp>

namespace memlet::detail::passes {

/// The host calls a library for one iteration after another. And the threads of a device each read the count for
/// themselves, so no iteration may change it.
constexpr bool device_can_share(const graph& g, int loop) {
    const node_range body = body_of(g, loop);
    for (int n = body.begin; n < body.end; ++n) {
        const node& entry = g.nodes[n];
        if (entry.kind == node_kind::library || (entry.writes() && loads(g, g.nodes[loop], g.target_of(entry))))
            return false;
    }
    return true;
}

constexpr int parallelise_loops(graph& g) {
    if (counters_in(g, {0, g.nodes.size()}) == 0) return 0;
    const list<usage> uses = usage_of_arrays(g);
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (g.nodes[position].kind != node_kind::loop || g.nodes[position].role == scope_role::time_blocks) continue;
        if (g.asked.target.is_device && !device_can_share(g, position)) continue;
        if (!g.nodes[position].is_parallel) {
            const list<int> carried = carried_arrays(g, uses, position);
            if (!carried.empty()) {
                g.remarks.push_unique(
                    {attempt::loop_to_map, obstacle::carried_value, g.nodes[position].line, carried[0]});
                continue;
            }
            g.nodes[position].is_parallel = true;
            ++changes;
        }
        position = end_of(g, position) - 1;
    }
    return changes;
}

} // namespace memlet::detail::passes
