#pragma once

// What a schedule means for the loops of one map.

#include <memlet/analysis/usage.hpp>
#include <memlet/graph/graph.hpp>

namespace memlet::detail {

/// The axes that the schedule tiles.
constexpr bit_set axes_to_tile(const graph& g, const node& map) {
    bit_set axes = 0;
    for (int n = 0; n < g.asked.tile_sizes.size && n < map.named_axes.size; ++n)
        if (map.named_axes[n] != none) axes |= bit(map.named_axes[n]);
    return axes;
}

constexpr bool can_tile(const graph& g, const node& map) {
    const bit_set axes = axes_to_tile(g, map);
    for (int axis = 0; axis < map.counts.size; ++axis)
        if (has(axes, axis) && g.symbols.variables(map.counts[axis]) != 0) return false;
    if ((axes & map.reduced) != 0 && (!is_rectangular(g, map) || count_of(map.all_axes() & ~map.reduced) > max_rank))
        return false;
    return (axes & map.ordered) == 0;
}

/// The named axes in the order asked for, in the places that they had. Empty unless the map has them all.
constexpr axis_list order_asked_for(const graph& g, const node& map) {
    const int first = g.asked.tile_sizes.size;
    bit_set named = 0;
    for (int n = first; n < map.named_axes.size; ++n) {
        if (map.named_axes[n] == none) return {};
        named |= bit(map.named_axes[n]);
    }
    axis_list order;
    for (int axis = 0, next = first; axis < map.counts.size && named != 0; ++axis)
        order.push(has(named, axis) ? map.named_axes[next++] : axis);
    return order;
}

/// Why back ends cannot run a map in this order, or `diagnostic_kind::none`.
constexpr diagnostic_kind obstacle_to_order(const graph& g, const node& map, const axis_list& order) {
    bit_set outside = 0;
    for (int depth = 0; depth < order.size; ++depth) {
        const int axis = order[depth];
        if (axis != depth && !is_rectangular(g, map)) return diagnostic_kind::illegal_order;
        if (has(map.ordered, axis) && (outside & map.ordered) > bit(axis)) return diagnostic_kind::illegal_order;
        if (!has(map.reduced, axis) && (outside & map.reduced) != 0 && depth + 1 < order.size)
            return diagnostic_kind::reduction_too_far_out;
        outside |= bit(axis);
    }
    return diagnostic_kind::none;
}

constexpr bool is_scheduled(const graph& g, const node& map) {
    return axes_to_tile(g, map) != 0 || order_asked_for(g, map).size > 0;
}

} // namespace memlet::detail
