#pragma once

// A call of an ml::user_node, or of a callable argument, becomes a library node.

#include <memlet/lang/lower/assembly.hpp>
#include <memlet/library/user.hpp>

#include <utility>

namespace memlet::detail {

/// The start of a node for the extension that an expression names.
constexpr node node_for_extension(const emitter_state& emit, int id) {
    node entry;
    entry.become_library(library::user::tag + emit.code[id].code);
    entry.line = emit.context.value_line;
    entry.depth = emit.context.scopes.size();
    entry.combiner = ops::code<ops::add>;
    return entry;
}

/// Gives a node the axes of an expression, and returns the position along those.
constexpr coordinates add_axes_of(emitter_state& emit, int id, node& entry) {
    algebra& symbols = emit.g.symbols;
    coordinates position;
    for (const axis_shape& axis : emit.known.facts[id].shape) {
        const affine count = symbols.max({}, loop_nest{}.in_axes(emit.context, axis.extent));
        position.push(count.is(1) ? affine{} : symbols.variable(entry.counts.size));
        entry.counts.push(count);
    }
    return position;
}

/// Completes the inputs and the tasklet of a node with the operands of an expression, from the one at `first` on.
constexpr void add_operands_of(emitter auto& emit, int id, int first, open_map& map, node& entry) {
    for (int n = first; n < emit.code[id].operands.size; ++n) {
        const int operand = emit.code[id].operands[n];
        const coordinates position = add_axes_of(emit, operand, entry);
        entry.as_library().inputs.push(map.instructions.symbolic({position.size}));
        entry.as_library().inputs.push(position.size == 0 ? emit.value(map, operand, position)
                                                          : strided_operand(emit, map, operand, position));
    }
    entry.body = map.instructions.finish(entry.as_library().inputs);
}

constexpr void emit_call(emitter auto& emit, int handed) {
    node entry = node_for_extension(emit, handed);
    entry.has_effects = true;
    open_map map = emit.begin_map();
    entry.as_library().inputs.push(emit.value(map, emit.code[handed].operands[0], emit.nowhere));
    add_operands_of(emit, handed, 1, map, entry);
    entry.reduced = entry.all_axes();
    entry.write = add_transient(emit.g, dtype::boolean, {}, 0);
    emit.g.nodes.push(std::move(entry));
}

/// Adds the node, and returns the memlet of its first result, over the loops of that one's own box. The arrays of the
/// other results follow it.
constexpr int emit_user_node(emitter auto& emit, int id) {
    algebra& symbols = emit.g.symbols;
    const expression& e = emit.code[id];
    node entry = node_for_extension(emit, id);
    bit_set written = 0;
    substitution to_box;
    for (const affine& expr : add_axes_of(emit, id, entry)) {
        if (expr.is_constant()) continue;
        to_box.bind(symbols.bare_variable(expr), symbols.variable(count_of(written)));
        written |= symbols.variables(expr);
    }
    const int results = static_cast<int>(e.payload);
    list<coordinates> further;
    for (int n = 1; n < results; ++n) further.push(add_axes_of(emit, e.operands[n], entry));
    open_map map = emit.begin_map();
    entry.as_library().inputs.push(
        map.instructions.symbolic(loop_nest{}.in_axes(emit.context, emit.known.affine_of(e.operands[results]))));
    add_operands_of(emit, id, results + 1, map, entry);
    entry.reduced = entry.all_axes() & ~first_bits(e.rank);
    entry.write = add_transient(emit.g, e.value.type, entry.counts, written);
    for (int n = 1, first_axis = e.rank; n < results; first_axis += further[n++ - 1].size) {
        const bit_set axes = first_bits(further[n - 1].size) << first_axis;
        const int all = add_transient(emit.g, emit.code[e.operands[n]].value.type, entry.counts, axes);
        entry.as_library().more_writes.push(emit.g.memlet_at(emit.g.array_of(all), further[n - 1]));
    }
    const int result = renamed(emit.g, entry.write, to_box);
    emit.g.nodes.push(std::move(entry));
    return result;
}

} // namespace memlet::detail
