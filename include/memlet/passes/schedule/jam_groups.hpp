#pragma once

// A group of element-wise maps over the very same points needs no tiles: it becomes one map with several outputs, and
// what its members pass on stays in registers.

#include <memlet/passes/schedule/groups.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/jam.hpp>

#include <utility>

namespace memlet::detail::passes {

constexpr bool jam_group(graph& g, int position) {
    const node_range members = body_of(g, position);
    int instructions = 0;
    for (int n = members.begin; n < members.end; ++n) {
        instructions += g.nodes[n].body.size();
        if (!runs_by_points(g, g.nodes[n], g.nodes[n].tiled_axes) || instructions > max_jammed_instructions)
            return false;
    }
    jam all(g);
    for (int n = members.begin; n < members.end; ++n)
        if (!all.add(n, 0)) return false;
    list<bool> dropped = all.own_arrays(usage_of_arrays(g));
    node made = all.build(dropped);
    for (const int output : made.outputs())
        if (g.arrays[g.array_of(output)].where == storage::tile) return false;
    if (made.kind == node_kind::removed) return false;
    made.loop_order = g.nodes[members.begin].loop_order;
    made.run_as({}, g.nodes[position].as_group().prefetches ? map_role::prefetching : map_role::plain);
    list<node> replacement;
    replacement.push(std::move(made));
    splice(g, position, members.end, replacement);
    return true;
}

constexpr int jam_groups(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position)
        if (g.nodes[position].kind == node_kind::group && g.nodes[position].as_group().tile_sizes.size == 0)
            changes += jam_group(g, position) ? 1 : 0;
    return changes;
}

} // namespace memlet::detail::passes
