#pragma once

// Arrays that go on beyond their edges.

#include <memlet/lang/lower/assembly.hpp>
#include <memlet/lang/lower/bounds.hpp>
#include <memlet/lang/lower/emitter_state.hpp>
#include <memlet/lang/lower/weak_integers.hpp>

namespace memlet::detail {

/// Whether an expression is an array in memory, or slices of one that is defined throughout.
constexpr bool lies_in_memory(emitter auto& emit, int id) {
    const expression& e = emit.code[id];
    if (e.kind != expression_kind::view)
        return e.rank > 0 && (emit.sharings[id].stored || e.kind == expression_kind::array ||
                              e.kind == expression_kind::concat || e.kind == expression_kind::table);
    return !is_partial(emit, emit.known.facts[e.operands[0]].shape) && lies_in_memory(emit, e.operands[0]);
}

/// Reads such an expression at a position that is 0 along any empty axis.
constexpr int read_even_if_empty(emitter auto& emit, open_map& map, int id, coordinates position) {
    algebra& symbols = emit.g.symbols;
    for (; emit.code[id].kind == expression_kind::view && !emit.sharings[id].stored; id = emit.code[id].operands[0]) {
        position = emit.position_in_base(map.nest, id, position);
        // An empty slice may begin anywhere.
        for (int axis = 0; axis < position.size; ++axis) {
            const axis_mapping& mapping = emit.known.facts[id].mappings[axis];
            if (mapping.from == none || mapping.begin.is(0)) continue;
            const affine begin = map.nest.in_axes(emit.context, mapping.begin);
            const affine extent =
                map.nest.in_axes(emit.context, emit.known.facts[emit.code[id].operands[0]].shape[axis].extent);
            const affine inside = symbols.max({}, symbols.min(begin, symbols.add(extent, {-1})));
            position[axis] = symbols.add(position[axis], symbols.subtract(inside, begin));
        }
    }
    const int read = emit.value(map, id, position);
    array& source = emit.g.arrays[emit.g.array_of(map.instructions[read].code)];
    for (const affine& extent : source.extents)
        source.is_padded = source.is_padded || !extent.is_constant() || extent.is(0);
    return read;
}

/// An element of a periodic, clamped or padded array, at any position.
constexpr int beyond_edge(emitter auto& emit, open_map& map, int id, const coordinates& position) {
    const expression& e = emit.code[id];
    const auto kind = static_cast<boundary>(e.code);
    const bool may_be_empty = kind == boundary::padded && lies_in_memory(emit, e.operands[0]);
    const stand_in_element wanted = kind == boundary::periodic ? stand_in_element::periodic
                                    : may_be_empty             ? stand_in_element::nearest_if_any
                                                               : stand_in_element::nearest;
    coordinates within;
    int is_inside = none;
    for (int axis = 0; axis < position.size; ++axis) {
        const axis_shape& shape = emit.known.facts[id].shape[axis];
        within.push(brought_inside(emit.context, map.nest, position[axis], shape, wanted));
        if (kind != boundary::padded || within[axis] == position[axis]) continue;
        const int here = map.is_between(position[axis], map.nest.in_axes(emit.context, shape.low),
                                        map.nest.in_axes(emit.context, shape.high));
        is_inside = is_inside == none ? here : map.instructions.apply<ops::logical_and>(is_inside, here);
    }
    const int element = may_be_empty && is_inside != none ? read_even_if_empty(emit, map, e.operands[0], within)
                                                          : emit.value(map, e.operands[0], within);
    weak_integers weak(emit.context, map);
    weak.require(element, emit.code[e.operands[0]].value, e.value.type);
    if (is_inside == none) return map.instructions.cast(element, e.value.type);
    const int padding = emit.value(map, e.operands[1], emit.nowhere);
    weak.require(padding, emit.code[e.operands[1]].value, e.value.type);
    // Choosing among narrow integers keeps the vectors wide.
    const dtype own = map.instructions[element].type;
    const bool fits =
        e.value.type <= dtype::uint64 && range_of(own).holds(range_of_instruction(emit.g, map.instructions, padding));
    const dtype type = fits ? own : e.value.type;
    const int inside = map.instructions.cast(element, type);
    return map.instructions.cast(map.choose(is_inside, inside, map.instructions.cast(padding, type)), e.value.type);
}

} // namespace memlet::detail
