#pragma once

// Removes a copy by having its producer write to the destination, or else by having its readers use the source.

#include <memlet/graph/analysis.hpp>
#include <memlet/graph/rewrite.hpp>

namespace memlet::detail::passes {

constexpr int remove_copies(graph& g) {
    list<usage> uses = usage_of_arrays(g);
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (!is_copy(g.nodes[position])) continue;
        const int target = g.target_of(g.nodes[position]);
        redirected_producer producer = redirect_producer(g, uses, position, g.nodes[position].body[0].code);
        if (producer.position != none) {
            replace_consumer(g, uses, position, producer);
            ++changes;
        }
        const bool has_readers_only = is_copy(g.nodes[position]) && sole_producer(g, uses, target) == position;
        if (has_readers_only && !g.arrays[target].pinned && inline_producer(g, uses, position)) ++changes;
    }
    sweep_removed_nodes(g);
    return changes;
}

} // namespace memlet::detail::passes
