#pragma once

// Strip mining: an axis of a map becomes a loop over strips of it. Which axis and what size is for the passes to
// choose.
//
//     map i < n: y(i) = x(i)          loop t < ceil(n / 8):
//                                         map i < min(8, n - 8 t): y(8 t + i) = x(8 t + i)

#include <memlet/transform/edit.hpp>

namespace memlet::detail {

/// Consecutive positions along an axis.
struct strip {
    affine first, length;
};

constexpr affine tiles_in(algebra& symbols, affine count, affine size) {
    return symbols.floor_div(symbols.add(count, symbols.add(size, {-1})), size);
}

/// At most `size` positions from `first` on, of those below `count`.
constexpr strip strip_from(algebra& symbols, affine first, affine size, affine count) {
    return {first, symbols.max({}, symbols.min(size, symbols.subtract(count, first)))};
}

/// The strips with the numbers below `tiles_in` cover each position once, in order.
constexpr strip strip_of(algebra& symbols, affine number, affine size, affine count) {
    return strip_from(symbols, symbols.multiply(size, number), size, count);
}

/// Whether a map gives the same results when it runs on one strip of an axis after another.
constexpr bool can_split(const graph& g, const node& map, int axis) {
    if (map.kind != node_kind::map || g.symbols.variables(map.counts[axis]) != 0) return false;
    // The first strip must not change the count for the next.
    if (loads(g, map, g.target_of(map))) return false;
    if (has(map.reduced, axis)) return map.accumulates;
    return !has(map.ordered, axis) || lowest(map.ordered) == axis;
}

/// A map on one strip of an axis, with each access then moved as `relocate(memlet_entry&)` says.
template <class Relocate>
constexpr node on_strip(graph& g, const node& map, int axis, strip part, const Relocate& relocate) {
    substitution shifted;
    shifted.bind(axis, g.symbols.add(part.first, g.symbols.variable(axis)));
    node result = rewritten(g, map, shifted, relocate);
    result.counts[axis] = part.length;
    return result;
}

/// Appends a loop with the counter `slot` over the strips of an axis, and makes `map` its body. The life of its target
/// must have started before. Returns false, and changes nothing, if that could change a result.
constexpr bool split(graph& g, node& map, int axis, affine size, int slot, list<node>& nodes) {
    if (!can_split(g, map, axis)) return false;
    const affine tiles = tiles_in(g.symbols, map.counts[axis], size);
    nodes.push(scope_node(node_kind::loop, tiles, map.depth, map.line, slot));
    map = on_strip(g, map, axis, strip_of(g.symbols, g.symbols.counter(slot, tiles), size, map.counts[axis]), stay);
    ++map.depth;
    return true;
}

} // namespace memlet::detail
