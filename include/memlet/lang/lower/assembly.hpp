#pragma once

// Arrays that are written piece by piece: concatenations, flat copies, and those with undefined parts.

#include <memlet/lang/lower/emitter_state.hpp>
#include <memlet/lang/lower/reshaping.hpp>
#include <memlet/lang/lower/stored_integers.hpp>
#include <memlet/library/operands.hpp>

namespace memlet::detail {

constexpr bool is_partial(const emitter auto& emit, const array_shape& shape) {
    for (const axis_shape& axis : shape)
        if (!axis.low.is(0) || emit.context.canonical(axis.high) != emit.context.canonical(axis.extent)) return true;
    return false;
}

/// Writes all of an array-valued expression to `target`, at `place(position)`, with 0 where it is not defined.
template <class Place> constexpr void write_whole(emitter auto& emit, int id, int target, const Place& place) {
    const array_shape& shape = emit.known.facts[id].shape;
    array_shape all;
    for (const axis_shape& axis : shape) all.push(full_axis(axis.extent, axis.origin));
    if (is_partial(emit, shape)) {
        open_map zeros = emit.begin_map();
        const coordinates position = zeros.nest.add_box(emit.context, all);
        zeros.write_apart(emit.g.memlet_at(target, place(position)), zeros.instructions.symbolic({}));
    }
    open_map map = emit.begin_map();
    const coordinates position = map.nest.add_box(emit.context, shape);
    const int result = emit.value(map, id, position);
    require_storable(emit, map, id, position, emit.g.arrays[target].type);
    map.write_apart(emit.g.memlet_at(target, place(position)), result);
}

constexpr reshaping reshaping_in(const emitter auto& emit, int id) {
    return {emit.context, emit.known.facts[emit.code[id].operands[0]].shape, emit.known.facts[id].shape};
}

/// Whether a reshape reads a copy of its operand.
constexpr bool needs_flat_copy(const emitter auto& emit, int id) {
    return is_partial(emit, emit.known.facts[emit.code[id].operands[0]].shape) ||
           (!emit.code[id].only_completes() && reshaping_in(emit, id).merges());
}

constexpr coordinates extents_of(emitter auto& emit, int id) {
    coordinates extents;
    for (const axis_shape& axis : emit.known.facts[id].shape)
        extents.push(loop_nest{}.in_axes(emit.context, axis.extent));
    return extents;
}

/// Where an element of a reshape stands in its operand.
constexpr coordinates position_before_reshape(emitter auto& emit, int id, const coordinates& position) {
    if (emit.code[id].only_completes()) return position;
    const reshaping change = reshaping_in(emit, id);
    const coordinates flat = change.flattened(emit.g.symbols, extents_of(emit, id), position);
    return change.unflattened(emit.g.symbols, extents_of(emit, emit.code[id].operands[0]), flat);
}

constexpr void write_pieces(emitter auto& emit, int id, int axis, int target, affine offset) {
    const expression& e = emit.code[id];
    if (e.kind == expression_kind::concat && e.code == axis && e.value.type == emit.g.arrays[target].type) {
        write_pieces(emit, e.operands[0], axis, target, offset);
        const affine length = loop_nest{}.in_axes(emit.context, emit.known.facts[e.operands[0]].shape[axis].extent);
        return write_pieces(emit, e.operands[1], axis, target, emit.g.symbols.add(offset, length));
    }
    write_whole(emit, id, target, [&](coordinates position) {
        position[axis] = emit.g.symbols.add(position[axis], offset);
        return position;
    });
}

/// The array that holds a concatenation, or the flat copy for a reshape.
constexpr int assembled(emitter auto& emit, int id) {
    if (const int earlier = emit.find_instance(id, {}); earlier != none) return emit.g.array_of(earlier);
    const expression& e = emit.code[id];
    const bool is_flat = e.kind == expression_kind::reshape && !e.only_completes();
    // Both shapes have the same size, and that of fewer axes is the likelier to be known before the call.
    loop_counts extents = extents_of(emit, is_flat && emit.code[e.operands[0]].rank <= e.rank ? e.operands[0] : id);
    if (is_flat) extents = reshaping_in(emit, id).flat_extents(emit.g.symbols, extents);
    for (affine& extent : extents) extent = emit.g.symbols.max({}, extent);
    const int memlet = add_transient(emit.g, e.value.type, extents, first_bits(extents.size));
    const int target = emit.g.array_of(memlet);
    if (e.kind == expression_kind::concat)
        write_pieces(emit, id, e.code, target, {});
    else
        write_whole(emit, e.operands[0], target, [&](const coordinates& position) {
            if (!is_flat) return position;
            return reshaping_in(emit, id).flattened(emit.g.symbols, extents_of(emit, e.operands[0]), position);
        });
    emit.add_instance(id, {}, memlet);
    return target;
}

/// Merged axes go through a flat array, which spares every element a division.
constexpr int reshaped(emitter auto& emit, open_map& map, int id, const coordinates& position) {
    if (!needs_flat_copy(emit, id))
        return emit.value(map, emit.code[id].operands[0], position_before_reshape(emit, id, position));
    const int copy = assembled(emit, id);
    if (emit.code[id].only_completes()) return map.instructions.read(emit.g.memlet_at(copy, position));
    const coordinates flat = reshaping_in(emit, id).flattened(emit.g.symbols, extents_of(emit, id), position);
    return map.instructions.read(emit.g.memlet_at(copy, flat));
}

/// Whether the positions in an expression are a linear function of those in the array that holds it.
constexpr bool has_strides(emitter auto& emit, int id) {
    const expression& e = emit.code[id];
    const bool passes_on =
        e.kind == expression_kind::view || (e.kind == expression_kind::reshape && !needs_flat_copy(emit, id));
    if (passes_on) return has_strides(emit, e.operands[0]);
    if (e.kind == expression_kind::extended || e.rank == 0) return false;
    // A map that only reads a temporary is not stored again, whatever its subscripts are.
    open_map probe = emit.begin_map();
    const int value = emit.value(probe, id, probe.nest.add_box(emit.context, emit.known.facts[id].shape));
    return probe.instructions[value].kind == instruction_kind::read &&
           library::has_strides(emit.g, probe.instructions[value].code);
}

/// The element of an array-valued expression at `position`, read from a copy unless it lies in memory as it is.
constexpr int strided_operand(emitter auto& emit, open_map& map, int id, const coordinates& position) {
    const array_shape& shape = emit.known.facts[id].shape;
    if (has_strides(emit, id) && !is_partial(emit, shape)) return emit.value(map, id, position);
    loop_counts extents;
    for (const axis_shape& axis : shape)
        extents.push(emit.g.symbols.max({}, loop_nest{}.in_axes(emit.context, axis.extent)));
    const int copy =
        emit.g.array_of(add_transient(emit.g, emit.code[id].value.type, extents, first_bits(extents.size)));
    write_whole(emit, id, copy, [](const coordinates& at) { return at; });
    return map.instructions.read(emit.g.memlet_at(copy, position));
}

} // namespace memlet::detail
