#pragma once

// A convolution and the map that uses its result become a group, so that the sums never leave the cache.

#include <memlet/analysis/cost_model.hpp>
#include <memlet/passes/lift/epilogues.hpp>
#include <memlet/passes/schedule/groups.hpp>

namespace memlet::detail::passes {

/// The epilogue runs along the filters, unless its target is known to be contiguous along rows.
constexpr bool attach_epilogue(graph& g, int position, const epilogue& after) {
    using library::conv;
    node sum = g.nodes[position];
    node map = g.nodes[after.position];
    const int columns = conv::channel_axis(sum) - 1;
    const int own_filters = axis_in_epilogue(g, sum, after, conv::filter_axis);
    const int own_columns = axis_in_epilogue(g, sum, after, columns);
    const bool by_rows =
        own_columns != none && (own_filters == none || (g.arrays[g.target_of(map)].unit_axis != none &&
                                                        stride_penalty(g, map.write, own_columns) == 0));
    if (!by_rows && own_filters == none) return false;

    array& tile = g.arrays[g.target_of(sum)];
    map.loop_order = {};
    const auto add_axis = [&](int axis) {
        const int own = axis_in_epilogue(g, sum, after, axis);
        if (own == none) return;
        sum.tiled_axes.push(axis), map.tiled_axes.push(own), map.loop_order.push(own);
        tile.tiled_axes.push(tile.unit_axis = axis_along(g, sum.write, axis));
    };
    for (int axis = 0; axis <= columns; ++axis)
        if (by_rows || axis != conv::filter_axis) add_axis(axis);
    if (!by_rows) add_axis(conv::filter_axis);
    tile.where = storage::tile;

    g.note(map, attempt::grouping, obstacle::none, motive::shared_rows);
    list<node> nodes;
    nodes.push(group_node(map, 2)), nodes.push(std::move(sum)), nodes.push(std::move(map));
    g.nodes[position].kind = node_kind::removed;
    splice(g, after.position, after.position + 1, nodes);
    sweep_removed_nodes(g);
    return true;
}

constexpr int attach_epilogues(graph& g) {
    int changes = 0;
    // Of two convolutions that one map reads, the later gets it.
    for (int position = g.nodes.size() - 1; position >= 0; --position) {
        if (!library::conv::is(g.nodes[position]) || g.asked.convolution_asked() == convolution::pointwise) continue;
        const epilogue after = fusable_epilogue_of(g, usage_of_arrays(g), position);
        changes += after.position != none && attach_epilogue(g, position, after) ? 1 : 0;
    }
    return changes;
}

} // namespace memlet::detail::passes
