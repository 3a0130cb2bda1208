#pragma once

// Arrays that go on beyond their edges.

#include <memlet/lang/lower/bounds.hpp>
#include <memlet/lang/lower/emitter_state.hpp>

namespace memlet::detail {

/// An element of a periodic, clamped or padded array, at any position.
constexpr int beyond_edge(emitter auto& emit, open_map& map, int id, const coordinates& position) {
    const expression& e = emit.code[id];
    const auto kind = static_cast<boundary>(e.code);
    coordinates within;
    int is_inside = none;
    for (int axis = 0; axis < position.size; ++axis) {
        const axis_shape& shape = emit.known.facts[id].shape[axis];
        within.push(brought_inside(emit.context, map.nest, position[axis], shape, kind == boundary::periodic));
        if (kind != boundary::padded || within[axis] == position[axis]) continue;
        const int here = map.is_between(position[axis], map.nest.in_axes(emit.context, shape.low),
                                        map.nest.in_axes(emit.context, shape.high));
        is_inside = is_inside == none ? here : map.steps.apply<ops::logical_and>(is_inside, here);
    }
    const int element = emit.value(map, e.operands[0], within);
    if (is_inside == none) return element;
    const int padding = emit.value(map, e.operands[1], emit.nowhere);
    return map.steps.cast(map.choose(is_inside, element, map.steps.cast(padding, e.value.type)), e.value.type);
}

} // namespace memlet::detail
