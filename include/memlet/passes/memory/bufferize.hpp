#pragma once

// A statement that reads what it overwrites computes into a transient, and copies that back. This pass chooses how to
// do without the copy: in place if it can, else with a twin of the array, else with a buffer of two halves.

#include <memlet/transform/double_buffer.hpp>
#include <memlet/transform/in_place.hpp>
#include <memlet/transform/unroll_for_twin.hpp>

namespace memlet::detail::passes {

/// Pairing compiles a loop's maps twice.
inline constexpr int max_maps_to_pair = 13;
/// No more loops are paired once a graph has grown by this, or later passes could exhaust the compiler.
inline constexpr int max_nodes_from_pairing = 24;
/// Going into a double buffer and out takes two copies, so fewer iterations than this gain nothing.
inline constexpr int min_buffered_iterations = 3;

constexpr bool is_large_copy(const node& entry) { return is_copy(entry) && !is_small(entry.counts, max_small_copy); }

constexpr int bufferize(graph& g) {
    int changes = 0;
    list<usage> uses;
    for (int position = g.nodes.size() - 1; position > 0; --position) {
        if (!is_large_copy(g.nodes[position])) continue;
        if (uses.empty()) uses = usage_of_arrays(g);
        if (work_in_place(g, uses, position)) ++changes, uses = {};
    }
    const int most_nodes = g.nodes.size() + max_nodes_from_pairing;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (g.nodes[position].depth == 0 || !is_large_copy(g.nodes[position])) continue;
        const int loop = parent_of(g, position);
        const int nodes_after = g.nodes.size() - end_of(g, loop);
        const bool may_pair =
            !g.asked.target.is_device && g.nodes.size() < most_nodes && end_of(g, loop) - loop - 1 <= max_maps_to_pair;
        if (may_pair && unroll_for_twin(g, loop, max_maps_to_pair))
            position = g.nodes.size() - nodes_after - 1;
        else if (!is_small(g.nodes[loop].counts, min_buffered_iterations - 1) && double_buffer(g, position))
            position = loop; // its nodes have moved
        else
            continue;
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
