#pragma once

// ml::conv becomes a convolution node.

#include <memlet/lang/lower/assembly.hpp>
#include <memlet/lang/lower/emitter_state.hpp>
#include <memlet/library/conv/node.hpp>

namespace memlet::detail {

/// Adds the node, and returns the memlet that it writes, over the loops of the result's own box.
constexpr int emit_convolution(emitter auto& emit, int id) {
    using library::conv;
    algebra& symbols = emit.g.symbols;
    const expression& e = emit.code[id];
    const array_shape& x = emit.known.facts[e.operands[0]].shape;
    const array_shape& w = emit.known.facts[e.operands[1]].shape;
    const auto fixed = [&](affine expr) { return loop_nest{}.in_axes(emit.context, expr); };
    const auto option = [&](int operand) { return fixed(emit.known.affine_of(operand)); };

    loop_counts counts;
    for (const axis_shape& axis : emit.known.facts[id].shape) counts.push(symbols.max({}, fixed(axis.extent)));
    for (int axis = 1; axis < w.size(); ++axis) counts.push(symbols.max({}, fixed(w[axis].extent)));
    node entry = conv::over(counts, emit.context.value_line, emit.context.scopes.size());
    const auto along = [&](int axis) { return counts[axis].is(1) ? affine{} : symbols.variable(axis); };

    const int channel = conv::channel_axis(entry);
    const affine groups = option(e.operands[3]);
    const affine per_group = symbols.floor_div(counts[conv::filter_axis], groups);
    const affine group = groups.is(1) ? affine{} : symbols.floor_div(along(conv::filter_axis), per_group);
    coordinates in_x{{along(conv::image_axis), symbols.add(symbols.multiply(group, counts[channel]), along(channel))},
                     2};
    coordinates in_w{{along(conv::filter_axis), along(channel)}, 2};
    list<affine> exprs;
    for (const affine expr : {per_group, in_x[1], affine{conv::unbounded}, in_x[0], affine{conv::unbounded}})
        exprs.push(expr);
    for (int axis = 2; axis < x.size(); ++axis) {
        const id_list& options = emit.code[e.operands[axis + 2]].operands;
        const affine pad = option(options[1]);
        in_w.push(along(channel + axis - 1));
        const affine by_output = symbols.multiply(option(options[0]), along(axis));
        in_x.push(symbols.subtract(symbols.add(by_output, symbols.multiply(option(options[3]), in_w[axis])), pad));
        exprs.push(in_x[axis]);
        exprs.push(pad.is(0) && option(options[2]).is(0) ? affine{conv::unbounded} : fixed(x[axis].extent));
    }

    open_map map = emit.begin_map();
    const auto operand = [&](int which, const coordinates& position) {
        return map.instructions.cast(strided_operand(emit, map, e.operands[which], position), e.value.type);
    };
    entry.as_library().inputs.push(operand(0, in_x));
    entry.as_library().inputs.push(operand(1, in_w));
    entry.as_library().inputs.push(entry.input(conv::w));
    entry.as_library().inputs.push(emit.code[e.operands[2]].rank == 0 ? map.instructions.number(0, e.value.type)
                                                                      : operand(2, {{along(conv::filter_axis)}, 1}));
    for (const affine& expr : exprs) entry.as_library().inputs.push(map.instructions.symbolic(expr));
    entry.body = map.instructions.finish(entry.as_library().inputs);

    bit_set written = 0;
    substitution to_box;
    for (int axis = 0; axis < channel; ++axis) {
        if (counts[axis].is(1)) continue;
        to_box.bind(axis, symbols.variable(count_of(written)));
        written |= bit(axis);
    }
    entry.write = add_transient(emit.g, e.value.type, counts, written);
    const int result = renamed(emit.g, entry.write, to_box);
    // A library cannot follow sizes or options that are read from data.
    if ((context_of(emit.g, entry) & ~any_counter) == 0)
        emit.g.nodes.push(std::move(entry));
    else
        for (node& plain : conv::expand(emit.g, entry)) emit.g.nodes.push(std::move(plain));
    return result;
}

} // namespace memlet::detail
