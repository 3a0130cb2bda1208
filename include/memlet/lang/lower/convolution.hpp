#pragma once

// ml::conv and ml::conv_transpose become convolution nodes.

#include <memlet/lang/lower/assembly.hpp>
#include <memlet/lang/lower/emitter_state.hpp>
#include <memlet/library/conv/node.hpp>
#include <memlet/library/conv/transposed.hpp>

namespace memlet::detail {

/// A library cannot follow sizes or options that are read from data.
constexpr void add_or_expand(graph& g, node entry) {
    if (!library::conv::is(entry) || (context_of(g, entry) & ~any_counter) == 0)
        g.nodes.push(std::move(entry));
    else
        for (node& plain : library::conv::expand(g, entry)) g.nodes.push(std::move(plain));
}

/// A memlet over the axes of a convolution, over the loops of its own box instead.
constexpr int in_own_box(graph& g, int memlet) {
    substitution to_box;
    for (bit_set rest = g.memlets[memlet].axes; rest != 0; rest &= rest - 1)
        to_box.bind(lowest(rest), g.symbols.variable(to_box.keys.size));
    return renamed(g, memlet, to_box);
}

constexpr int emit_transposed_convolution(emitter auto& emit, int id) {
    algebra& symbols = emit.g.symbols;
    const expression& e = emit.code[id];
    const auto fixed = [&](affine expr) { return loop_nest{}.in_axes(emit.context, expr); };
    const auto option = [&](int operand) { return fixed(emit.known.affine_of(operand)); };
    const auto extent = [&](int of, int axis) {
        return symbols.max({}, fixed(emit.known.facts[of].shape[axis].extent));
    };
    const int x = e.operands[0];
    const int w = e.operands[1];

    const affine groups = symbols.max({}, option(e.operands[3]));
    library::conv_layer layer{e.value.type, extent(x, 0),  groups, symbols.floor_div(extent(w, 0), groups),
                              extent(w, 1), extent(id, 1), {},     emit.context.value_line};
    const auto along = [&](affine count, int axis) { return count.is(1) ? affine{} : symbols.variable(axis); };
    coordinates in_x{{along(layer.images, 0), along(extent(w, 0), 1)}, 2};
    coordinates in_w{{in_x[1], along(layer.channels, e.rank)}, 2};
    for (int axis = 2; axis < e.rank; ++axis) {
        const id_list& options = emit.code[e.operands[axis + 2]].operands;
        layer.windows.push({extent(x, axis), extent(w, axis), symbols.scale(option(options[1]), -1), option(options[0]),
                            option(options[3]), extent(id, axis)});
        in_x.push(along(extent(x, axis), axis)), in_w.push(along(extent(w, axis), e.rank + axis - 1));
    }

    open_map map = emit.begin_map();
    const auto operand = [&](int which, const coordinates& position) {
        const int read = strided_operand(emit, map, which, position);
        return map.instructions[read].code;
    };
    const int input = operand(x, in_x);
    const int filters = operand(w, in_w);
    const int bias = emit.code[e.operands[2]].rank == 0 ? none : operand(e.operands[2], {{along(extent(id, 1), 1)}, 1});
    if (emit.context.free_counter() >= max_counters) emit.context.fail(diagnostic_kind::too_deep);
    library::transposed_conv spread(emit.g, layer, input, filters, bias, emit.context.free_counter() % max_counters);
    for (node& entry : spread.nodes) entry.depth += emit.context.scopes.size(), add_or_expand(emit.g, std::move(entry));
    return in_own_box(emit.g, spread.result);
}

/// Adds the node, and returns the memlet that it writes, over the loops of the result's own box.
constexpr int emit_convolution(emitter auto& emit, int id) {
    using library::conv;
    algebra& symbols = emit.g.symbols;
    const expression& e = emit.code[id];
    if (e.code != 0) return emit_transposed_convolution(emit, id);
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

    entry.write = library::add_result(emit.g, e.value.type, counts, channel);
    const int result = in_own_box(emit.g, entry.write);
    add_or_expand(emit.g, std::move(entry));
    return result;
}

} // namespace memlet::detail
