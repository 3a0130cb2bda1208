#pragma once

// Drops the nodes whose results no argument or returned value depends on.

#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

/// Whether a scope holds any node that is alive.
constexpr bool holds_live_node(const graph& g, const list<bool>& alive, int position) {
    for (int n = end_of(g, position) - 1; n > position; --n)
        if (alive[n]) return true;
    return false;
}

constexpr int remove_dead_code(graph& g) {
    list<bool> needed(g.arrays.size());
    list<bool> alive(g.nodes.size());
    // In a loop, a node may be needed by one before it.
    for (bool look_again = true; look_again;) {
        look_again = false;
        for (int position = g.nodes.size() - 1; position >= 0; --position) {
            const node& entry = g.nodes[position];
            if (alive[position]) continue;
            alive[position] =
                entry.is_scope() ? holds_live_node(g, alive, position) : !entry.writes() || entry.has_effects;
            for (const int memlet : entry.outputs())
                if (const int id = g.array_of(memlet); needed[id] || g.arrays[id].where != storage::transient)
                    alive[position] = true;
            if (!alive[position]) continue;
            for (const int memlet : reads_of(g, entry)) needed[g.array_of(memlet)] = true;
            look_again = look_again || entry.depth > 0 || entry.is_scope();
        }
    }
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position)
        if (!alive[position]) g.nodes[position].kind = node_kind::removed, ++changes;
    sweep_removed_nodes(g);
    return changes;
}

} // namespace memlet::detail::passes
