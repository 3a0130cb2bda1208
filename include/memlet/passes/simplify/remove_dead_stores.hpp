#pragma once

// Drops a write that is overwritten, or whose array ends, before anything reads it.

#include <memlet/analysis/usage.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

/// Whether `later` writes every element that `earlier` does.
constexpr bool overwrites(const graph& g, const node& later, const node& earlier) {
    if (later.write == earlier.write && later.counts == earlier.counts) return (context_of(g, later) & reads_data) == 0;
    loop_counts counts = later.counts;
    while (counts.size > 0 && has(later.reduced, counts.size - 1)) --counts.size;
    return spans_array(g, later.write, counts);
}

constexpr bool is_dead_store(const graph& g, const list<usage>& uses, int position) {
    const node& store = g.nodes[position];
    const int array = g.target_of(store);
    const bool is_transient = g.arrays[array].where == storage::transient;
    const int first_writer = uses[array].writers[0];
    for (int n = position + 1; n < g.nodes.size() && g.nodes[n].depth >= store.depth; ++n) {
        const node& later = g.nodes[n];
        if (later.kind == node_kind::removed) continue;
        if (reads(g, later, array)) return false;
        if (!later.writes() || g.target_of(later) != array) continue;
        if (later.depth == store.depth && overwrites(g, later, store)) return true;
        // The array's life must not come to start in an inner scope.
        if (first_writer == position && later.depth > store.depth) return false;
    }
    // A repeat reads its count after its last node.
    return is_transient && !g.arrays[array].is_loaded && g.nodes[first_writer].depth == store.depth;
}

constexpr int remove_dead_stores(graph& g) {
    list<usage> uses = usage_of_arrays(g);
    int changes = 0;
    for (int position = g.nodes.size() - 1; position >= 0; --position) {
        if (!g.nodes[position].writes() || !g.nodes[position].has_one_output() || g.nodes[position].has_effects)
            continue;
        const usage& of_target = uses[g.target_of(g.nodes[position])];
        if ((of_target.writers.size() == 1 && !of_target.readers.empty()) || !is_dead_store(g, uses, position))
            continue;
        remove_node(g, uses, position);
        ++changes;
    }
    sweep_removed_nodes(g);
    return changes;
}

} // namespace memlet::detail::passes
