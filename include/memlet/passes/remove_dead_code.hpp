#pragma once

// Drops the nodes whose results no argument or returned value depends on.

#include <memlet/graph/rewrite.hpp>

namespace memlet::detail::passes {

constexpr int remove_dead_code(graph& g) {
    list<bool> needed(g.arrays.size());
    int changes = 0;
    for (int position = g.nodes.size() - 1; position >= 0; --position) {
        node& writer = g.nodes[position];
        const int target = g.target_of(writer);
        if (g.arrays[target].where == storage::transient && !needed[target]) {
            writer.kind = node_kind::removed;
            ++changes;
            continue;
        }
        for (const step& entry : writer.body)
            if (entry.kind == step_kind::read) needed[g.array_of(entry.code)] = true;
    }
    sweep_removed_nodes(g);
    return changes;
}

} // namespace memlet::detail::passes
