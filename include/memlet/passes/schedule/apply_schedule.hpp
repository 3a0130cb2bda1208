#pragma once

// Gives maps the loop order and the tiles that the user has asked for. Axes of results are tiled by a group, which
// producers can then join; a reduced axis by a loop around the map.

#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/passes/schedule/groups.hpp>
#include <memlet/passes/schedule/totals.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/split.hpp>

#include <utility>

namespace memlet::detail::passes {

/// Appends a map, in a group if it has axes of results to tile.
constexpr void append_in_tiles(const graph& g, node map, list<node>& nodes) {
    tile_size_list sizes;
    for (int n = 0; n < g.asked.tile_sizes.size; ++n) {
        if (map.named_axes[n] == none || has(map.reduced, map.named_axes[n])) continue;
        map.tiled_axes.push(map.named_axes[n]);
        sizes.push(g.asked.tile_sizes[n]);
    }
    if (sizes.size > 0) nodes[nodes.push(group_node(map, 1))].as_group().tile_sizes = sizes;
    nodes.push(std::move(map));
}

/// Appends a reduction as totals, loops over tiles of its terms that add to them, and a map that hands them over.
constexpr void append_with_tiled_terms(graph& g, const node& sum, bit_set counters, list<node>& nodes) {
    algebra& symbols = g.symbols;
    const dtype wide = type_of_totals(sum.combiner, sum.body.back().type);
    const int totals = add_transient(g, wide, sum.counts, ~sum.reduced);
    substitution compacted;
    node clear = producer_over(g, sum, ~sum.reduced, false, compacted);
    tasklet_builder builder(g);
    clear.body = builder.finish(identity_instruction(builder, sum.combiner, wide));
    clear.write = renamed(g, totals, compacted);
    nodes.push(std::move(clear));

    node part = sum;
    part.body = builder.finish(builder.cast(builder.copy(sum.body, {}).back(), wide));
    part.write = totals;
    part.accumulates = true;
    for (int n = 0; n < g.asked.tile_sizes.size; ++n) {
        const int axis = sum.named_axes[n];
        const int slot = lowest(~counters);
        if (axis != none && has(sum.reduced, axis) && split(g, part, axis, {g.asked.tile_sizes[n]}, slot, nodes))
            counters |= bit(slot);
    }
    append_in_tiles(g, std::move(part), nodes);

    // Still a reduction, of one term or none, since one that has none must leave its target alone.
    node finish = sum;
    for (int axis = 0; axis < sum.counts.size; ++axis)
        if (has(sum.reduced, axis)) finish.counts[axis] = symbols.min({1}, sum.counts[axis]);
    finish.body = builder.finish(builder.cast(builder.read(totals), sum.body.back().type));
    nodes.push(std::move(finish));
}

constexpr int apply_schedule(graph& g) {
    int changes = 0;
    for (int position = g.nodes.size() - 1; position >= 0; --position) {
        node& map = g.nodes[position];
        if (map.kind != node_kind::map || !is_scheduled(g, map)) continue;
        ++changes;
        // Passes may have given it axes that rule out what was legal as written.
        if (const axis_list order = order_asked_for(g, map);
            order.size > 0 && obstacle_to_order(g, map, order) == diagnostic_kind::none)
            map.loop_order = order, map.run_as(in_vectors);
        if (axes_to_tile(g, map) == 0 || map.is_setup() || !can_tile(g, map)) continue;
        list<node> nodes;
        const bit_set counters = counters_around(g, position);
        if ((axes_to_tile(g, map) & map.reduced) != 0 && count_of(counters) + max_tiled_axes <= max_counters)
            append_with_tiled_terms(g, map, counters, nodes);
        else
            append_in_tiles(g, map, nodes);
        splice(g, position, position + 1, nodes);
    }
    return changes;
}

} // namespace memlet::detail::passes
