#pragma once

// Two maps that compute the same transient from unchanged inputs become one.

#include <memlet/analysis/usage.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

constexpr bool compute_the_same(const graph& g, const node& a, const node& b) {
    for (int n = 0; n < max_attributes; ++n)
        if (a.attributes[n] != b.attributes[n]) return false;
    return a.body == b.body && a.kind == b.kind && a.library == b.library && a.inputs == b.inputs &&
           a.counts == b.counts && a.reduced == b.reduced && a.combiner == b.combiner &&
           g.memlets[a.write].subscripts == g.memlets[b.write].subscripts;
}

constexpr void read_instead(graph& g, list<usage>& uses, int old_array, int new_array) {
    const substitution unchanged;
    for (const int position : list<int>(uses[old_array].readers)) {
        node reader{g.nodes[position], {}};
        tasklet_builder builder(g);
        list<int> ids;
        for (const instruction& entry : g.nodes[position].body) {
            const bool moves = entry.kind == instruction_kind::read && g.array_of(entry.code) == old_array;
            ids.push(moves ? builder.read(g.memlet_at(new_array, g.memlets[entry.code].subscripts))
                           : builder.copy(entry, ids, unchanged));
        }
        builder.install(reader, ids);
        replace_node(g, uses, position, std::move(reader));
    }
}

constexpr int share(graph& g) {
    list<usage> uses = usage_of_arrays(g);
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        const node& later = g.nodes[position];
        if (!later.writes()) continue;
        const int transient = g.target_of(later);
        if (sole_producer(g, uses, transient) != position) continue;
        // An equal map reads the same arrays, so only the other readers of one of them are candidates.
        int input = none;
        for (const instruction& entry : later.body)
            if (entry.kind == instruction_kind::read) input = g.array_of(entry.code);
        int twin = none;
        for (int n = 0; input != none && twin == none && n < uses[input].readers.size(); ++n) {
            const int earlier = uses[input].readers[n];
            if (earlier < position && g.nodes[earlier].writes() && compute_the_same(g, g.nodes[earlier], later) &&
                sole_producer(g, uses, g.target_of(g.nodes[earlier])) == earlier && can_delay(g, earlier, position))
                twin = g.target_of(g.nodes[earlier]);
        }
        if (twin == none) continue;
        g.arrays[twin].pinned = g.arrays[twin].pinned || g.arrays[transient].pinned;
        g.arrays[twin].is_padded = g.arrays[twin].is_padded || g.arrays[transient].is_padded;
        if (g.arrays[twin].wanted == wish::none) g.arrays[twin].wanted = g.arrays[transient].wanted;
        read_instead(g, uses, transient, twin);
        remove_node(g, uses, position);
        ++changes;
    }
    sweep_removed_nodes(g);
    return changes;
}

} // namespace memlet::detail::passes
