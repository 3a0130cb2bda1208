#pragma once

// How `pack_weights` has the setup pack the filters of a convolution.

#include <memlet/library/conv/node.hpp>
#include <memlet/library/conv/pack_filters.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

constexpr bool may_pack_filters(const graph& g, const node& entry) {
    using library::conv;
    const int memlet = library::memlet_behind(entry.body, entry.input(conv::w));
    bit_set context = g.memlets[memlet].context;
    for (const affine& count : entry.counts) context |= g.symbols.context(count);
    for (int which = conv::filters_per_group; which < entry.as_library().inputs.size; ++which)
        context |= g.symbols.context(conv::affine_of(entry, which));
    return g.arrays[g.array_of(memlet)].is_fixed && context == 0 && !entry.is_setup() &&
           g.asked.convolution_asked() != convolution::direct &&
           reads_whole_array(g, usage_of_arrays(g), memlet, entry.counts);
}

/// How far an affine expression moves with each step of an axis; 1 for an axis that has no steps.
constexpr affine step_along(graph& g, const node& entry, affine expr, int axis) {
    if (entry.counts[axis].is(1)) return {1};
    substitution origin;
    for (int other = 0; other < entry.counts.size; ++other) origin.bind(other, {});
    substitution next = origin;
    next.bind(axis, {1});
    const affine there = g.symbols.substitute(expr, next);
    return g.symbols.subtract(there, g.symbols.substitute(expr, origin));
}

/// Has the convolution read a new transient as `packed`, and returns the node that fills that.
constexpr node packing_of_filters(graph& g, node& entry) {
    using library::conv;
    algebra& symbols = g.symbols;
    const int channel = conv::channel_axis(entry);
    substitution compacted;
    node copy = producer_over(g, entry, bit(conv::filter_axis) | entry.reduced, false, compacted);
    copy.become_library(library::pack_filters::tag);
    copy.depth = 0;
    copy.placed = placement::setup;

    tasklet_builder source(g);
    copy.as_library().inputs.push(source.copy(entry.body, compacted)[entry.input(conv::w)]);
    copy.as_library().inputs.push(source.symbolic(conv::affine_of(entry, conv::filters_per_group)));
    // Other layouts depend on the filters alone, and so outlast a change in the size of the images.
    const bool may_transform = g.asked.convolution_asked() == convolution::winograd;
    const auto push_size = [&](affine expr) {
        copy.as_library().inputs.push(source.symbolic(may_transform ? expr : affine{1}));
    };
    push_size(entry.counts[conv::image_axis]);
    const int dimensions = conv::dimensions_of(entry);
    affine misfits{dimensions < 2 || !may_transform ? 1 : 0};
    for (int axis = 0; axis < dimensions; ++axis) {
        const affine position = conv::position_of(entry, 2 + axis);
        const affine stride = step_along(g, entry, position, conv::first_output_axis + axis);
        const affine dilation = step_along(g, entry, position, channel + 1 + axis);
        for (const affine expr : {entry.counts[conv::first_output_axis + axis], stride, dilation}) push_size(expr);
        if (axis + 2 < dimensions || !may_transform) continue;
        misfits = symbols.add(misfits, symbols.differs(entry.counts[channel + 1 + axis], {3}));
        misfits = symbols.add(misfits, symbols.differs(stride, {1}));
        misfits = symbols.add(misfits, symbols.differs(dilation, {1}));
    }
    copy.body = source.finish(copy.as_library().inputs);

    loop_counts room = copy.counts;
    const affine fits = symbols.subtract({1}, symbols.differs(misfits, {}));
    for (int axis = room.size - 2; axis < room.size; ++axis)
        room[axis] = symbols.add(room[axis], fits, library::pack_filters::transformed_taps - 3);
    copy.write = add_transient(g, entry.body[entry.input(conv::w)].type, room, copy.all_axes());
    g.arrays[g.target_of(copy)].is_fixed = true;

    coordinates subscripts{{symbols.variable(conv::filter_axis)}, 1};
    for (int axis = channel; axis < entry.counts.size; ++axis) subscripts.push(symbols.variable(axis));
    tasklet_builder builder(g);
    const list<int> ids = builder.copy(entry.body, {});
    for (int& input : entry.as_library().inputs) input = ids[input];
    entry.as_library().inputs[conv::packed] = builder.read(g.memlet_at(g.target_of(copy), subscripts));
    entry.body = builder.finish(entry.as_library().inputs);
    return copy;
}

} // namespace memlet::detail::passes
