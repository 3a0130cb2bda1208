#pragma once

// The transpose of a convolution, which spreads each of its results back over the window that made it. Taps that are a
// stride apart reach the same positions, so each such phase of the filters is a convolution with a stride of 1.
//
//     y(o) = sum k: x(2 o + k) w(k)        loop r < 2: x(r + 2 m) += sum j: y(m - j) w(r + 2 j)

#include <memlet/library/conv/node.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail::library {

/// Output o and tap k meet the input at `first + o * stride + k * dilation`, if that is inside `extent`.
struct conv_window {
    affine outputs, taps, first, stride, dilation, extent;
};

/// The numbers of a convolution. Strides and dilations are positive.
struct conv_layer {
    dtype type = dtype::float32;
    affine images, groups, filters, channels; // the last two of each group
    affine all_channels;
    small_list<conv_window, conv::max_dimensions> windows;
    int line = 0;

    constexpr int channel_axis() const { return conv::first_output_axis + windows.size; }

    /// Of its input.
    constexpr loop_counts extents() const {
        loop_counts all{{images, all_channels}, 2};
        for (const conv_window& along : windows) all.push(along.extent);
        return all;
    }
};

/// An axis of a node, or 0 if it has one point.
constexpr affine position_along(algebra& symbols, const loop_counts& counts, int axis) {
    return counts[axis].is(1) ? affine{} : symbols.variable(axis);
}

/// The memlet of a new transient with an element for each point of the first `rank` axes.
constexpr int add_result(graph& g, dtype type, const loop_counts& counts, int rank) {
    bit_set written = 0;
    for (int axis = 0; axis < rank; ++axis) written |= counts[axis].is(1) ? 0 : bit(axis);
    return add_transient(g, type, counts, written);
}

/// A map over some of the axes of a convolution, without those that have one point.
constexpr node map_over(graph& g, const loop_counts& counts, int write, tasklet body, int line) {
    node map;
    map.line = line, map.counts = counts, map.write = write, map.body = std::move(body);
    drop_single_axes(g, map);
    return map;
}

/// A convolution node that writes a new transient. `bias` may be `none`. `numbers` are its inputs from
/// `filters_per_group` on.
constexpr node conv_of(graph& g, dtype type, const loop_counts& counts, int x, int w, int bias,
                       const list<affine>& numbers, int line) {
    node entry = conv::over(counts, line, 0);
    tasklet_builder builder(g);
    for (const int memlet : {x, w, w, bias})
        entry.as_library().inputs.push(memlet == none ? builder.number(0, type)
                                                      : builder.cast(builder.read(memlet), type));
    for (const affine& number : numbers) entry.as_library().inputs.push(builder.symbolic(number));
    entry.body = builder.finish(entry.as_library().inputs);
    entry.write = add_result(g, type, counts, conv::channel_axis(entry));
    return entry;
}

class transposed_conv {
public:
    list<node> nodes;  // their depths count from 0, and just one is a convolution
    int result = none; // a memlet over images, channels and positions

    /// The memlets `y` and `w` are over the axes of the convolution, and `bias`, unless it is `none`, has the channels
    /// along axis 1. `slot` is a free counter.
    constexpr transposed_conv(graph& g, const conv_layer& layer, int y, int w, int bias, int slot,
                              bool mends_edges = true)
        : g_(g), symbols_(g.symbols), layer_(layer), extents_(layer.extents()) {
        if (mends_edges && kind_of(layer.type) >= number_kind::real) has_odd_weight_ = append_test_of(w);
        if (!layer.groups.is(1)) w = regrouped(w);
        affine count{1};
        affine has_gaps;
        bool has_strides = false;
        bool may_meet = false; // two phases, at one position
        for (const conv_window& along : layer.windows) {
            if (along.stride.is(1)) continue;
            count = symbols_.multiply(count, phases_of(along));
            has_gaps = symbols_.max(has_gaps, symbols_.apply(atom_kind::exceeds, along.stride, along.taps));
            has_strides = true, may_meet = may_meet || !along.dilation.is(1);
        }
        if (!has_strides) {
            const node sums = phase({}, y, w, bias);
            result = nodes[nodes.push(sums)].write;
            if (begin_mending()) append_as_maps(sums, 1);
            return;
        }
        result = add_result(g, layer.type, extents_, extents_.size);
        count = symbols_.max({}, count);
        const auto append_phases = [&](bool mends) {
            const int outside = mends ? 1 : 0, depth = outside + (count.is(1) ? 0 : 1);
            if (!mends || may_meet) fill(bias, may_meet ? affine{1} : has_gaps, outside);
            if (!count.is(1)) nodes.push(scope_node(node_kind::loop, count, outside, layer.line, slot));
            node sums = phase(count.is(1) ? affine{} : symbols_.counter(slot, count), y, w, may_meet ? none : bias);
            loop_counts points = sums.counts;
            points.size = layer.channel_axis();
            tasklet_builder builder(g);
            const int place = renamed(g, result, reached_);
            int total = builder.read(sums.write);
            if (may_meet) total = builder.apply<ops::add>(builder.read(place), total);
            if (mends)
                append_as_maps(sums, depth);
            else
                nodes[nodes.push(std::move(sums))].depth = depth;
            nodes[nodes.push(map_over(g, points, place, builder.finish(total), layer.line))].depth = depth;
        };
        append_phases(false);
        if (!begin_mending()) return;
        const int first = nodes.size();
        append_phases(true);
        for (int n = first; n < nodes.size(); ++n)
            if (nodes[n].kind == node_kind::map) nodes[n].run_as(serially);
    }

private:
    /// Returns the memlet of a flag that says whether any weight is infinite or NaN.
    constexpr int append_test_of(int w) {
        loop_counts counts{{symbols_.multiply(layer_.groups, layer_.filters), layer_.channels}, 2};
        for (const conv_window& along : layer_.windows) counts.push(along.taps);
        substitution from;
        for (int axis = 0; axis < counts.size; ++axis)
            from.bind(axis == 0 ? conv::filter_axis : layer_.channel_axis() + axis - 1,
                      position_along(symbols_, counts, axis));
        tasklet_builder builder(g_);
        const int weight = builder.cast(builder.read(renamed(g_, w, from)), layer_.type);
        const auto is_finite = [&](int part) { return builder.apply(ops::code<ops::isfinite>, dtype::boolean, part); };
        const auto part = [&](int which) { return builder.apply(which, ops::real_part(layer_.type), weight); };
        const int is_usual = kind_of(layer_.type) == number_kind::real
                                 ? is_finite(weight)
                                 : builder.apply<ops::logical_and>(is_finite(part(ops::code<ops::real>)),
                                                                   is_finite(part(ops::code<ops::imag>)));
        node test = map_over(g_, counts, add_transient(g_, dtype::boolean, {}, 0),
                             builder.finish(builder.apply<ops::logical_not>(is_usual)), layer_.line);
        if (test.counts.size > 0) test.reduced = test.all_axes(), test.combiner = ops::code<ops::logical_or>;
        return nodes[nodes.push(std::move(test))].write;
    }

    /// A convolution multiplies the zeros beyond the edges, which are no terms of the transpose. So if a weight is not
    /// finite, maps make all sums again. This opens the branch for those, if there can be such a weight.
    constexpr bool begin_mending() {
        if (has_odd_weight_ == none) return false;
        nodes.push(scope_node(node_kind::branch, symbols_.differs(g_.load(has_odd_weight_), {}), 0, layer_.line));
        return true;
    }

    /// The sums of a convolution, without the terms beyond the edges.
    constexpr void append_as_maps(const node& sums, int depth) {
        list<node> maps = conv::expand(g_, sums);
        tasklet_builder builder(g_);
        const int x = conv::padded_input(g_, builder, sums, {});
        if (const instruction padded = builder[x]; padded.is(ops::code<ops::where>)) {
            const int weight = builder.copy(sums.body, {})[sums.input(conv::w)];
            const int term = builder.apply<ops::multiply>(padded.operands[1], weight);
            maps.back().body = builder.finish(
                builder.apply(ops::code<ops::where>, layer_.type, padded.operands[0], term, padded.operands[2]));
        }
        for (node& map : maps) {
            drop_single_axes(g_, map);
            map.depth = depth, map.run_as(serially);
            nodes.push(std::move(map));
        }
    }

    /// Writes the bias to all of the result, unless `is_needed` is 0.
    constexpr void fill(int bias, affine is_needed, int depth) {
        tasklet_builder builder(g_);
        const int start = bias == none ? builder.number(0, layer_.type) : builder.cast(builder.read(bias), layer_.type);
        node& map = nodes[nodes.push(map_over(g_, extents_, result, builder.finish(start), layer_.line))];
        map.depth = depth;
        if (map.counts.size > 0) map.counts[0] = symbols_.multiply(map.counts[0], is_needed);
    }

    constexpr affine phases_of(const conv_window& along) const {
        return along.stride.is(1) ? affine{1} : symbols_.min(along.stride, along.taps);
    }

    constexpr affine remainder(affine a, affine b) const {
        return a.is(0) || b.is(1) ? affine{} : symbols_.apply(atom_kind::mod, a, b);
    }

    /// How many of `first`, `first + step` and so on are below `end`, where `first` is below `step`.
    constexpr affine steps_below(affine first, affine step, affine end) const {
        const affine last = symbols_.floor_div(symbols_.subtract(symbols_.add(end, {-1}), first), step);
        return symbols_.max({}, symbols_.add(last, {1}));
    }

    /// The filter that is `within` the group of the channel along axis 1.
    constexpr affine filter_for(affine within) const {
        if (layer_.groups.is(1)) return within;
        const affine group = symbols_.floor_div(position_along(symbols_, extents_, 1), layer_.channels);
        return symbols_.add(symbols_.multiply(group, layer_.filters), within);
    }

    /// A copy of the filters that has strides: its `channel_axis` runs through the channels of all groups, and its
    /// `filter_axis` through the filters of one.
    constexpr int regrouped(int w) {
        loop_counts counts{{layer_.filters, extents_[1]}, 2};
        for (const conv_window& along : layer_.windows) counts.push(along.taps);
        substitution from;
        substitution to;
        from.bind(conv::filter_axis, filter_for(position_along(symbols_, counts, 0)));
        from.bind(layer_.channel_axis(), remainder(position_along(symbols_, counts, 1), layer_.channels));
        to.bind(0, symbols_.variable(conv::filter_axis));
        for (int axis = 1; axis < counts.size; ++axis) {
            if (axis > 1) from.bind(layer_.channel_axis() + axis - 1, position_along(symbols_, counts, axis));
            to.bind(axis, symbols_.variable(layer_.channel_axis() + axis - 1));
        }
        tasklet_builder builder(g_);
        const int element = builder.cast(builder.read(renamed(g_, w, from)), layer_.type);
        const int copy = add_result(g_, layer_.type, counts, counts.size);
        nodes.push(map_over(g_, counts, copy, builder.finish(element), layer_.line));
        return renamed(g_, copy, to);
    }

    /// The convolution for the phase with this number. Its taps are those of the filters in reverse.
    constexpr node phase(affine number, int y, int w, int bias) {
        const int channel = layer_.channel_axis();
        loop_counts counts = extents_;
        counts.push(layer_.filters);
        const auto along = [&](int axis) { return position_along(symbols_, counts, axis); };
        substitution in_y;
        substitution in_w;
        in_y.bind(conv::filter_axis, filter_for(along(channel)));
        in_w.bind(conv::filter_axis, along(channel)), in_w.bind(channel, along(conv::filter_axis));
        list<affine> numbers;
        for (const affine expr : {layer_.channels, in_y[conv::filter_axis], affine{conv::unbounded},
                                  along(conv::image_axis), affine{conv::unbounded}})
            numbers.push(expr);

        for (int axis = conv::first_output_axis; axis < channel; ++axis) {
            const conv_window& window = layer_.windows[axis - conv::first_output_axis];
            const int tap = counts.size;
            const affine first_tap = axis + 1 < channel    ? remainder(number, phases_of(window))
                                     : window.stride.is(1) ? affine{}
                                                           : number;
            if (!number.is(0)) number = symbols_.floor_div(number, phases_of(window));
            const affine origin = symbols_.add(window.first, symbols_.multiply(first_tap, window.dilation));
            const affine start = remainder(origin, window.stride);
            counts[axis] = steps_below(start, window.stride, window.extent);
            counts.push(steps_below(first_tap, window.stride, window.taps));
            const affine back = symbols_.subtract(symbols_.add(counts[tap], {-1}), along(tap));
            const affine position =
                symbols_.subtract(symbols_.subtract(along(axis), symbols_.floor_div(origin, window.stride)),
                                  symbols_.multiply(window.dilation, back));
            in_y.bind(axis, position);
            in_w.bind(tap, symbols_.add(first_tap, symbols_.multiply(window.stride, back)));
            reached_.bind(axis, symbols_.add(start, symbols_.multiply(window.stride, along(axis))));
            numbers.push(position), numbers.push(window.outputs);
        }
        const int input = renamed(g_, y, in_y);
        return conv_of(g_, layer_.type, counts, input, renamed(g_, w, in_w), bias, numbers, layer_.line);
    }

    graph& g_;
    algebra& symbols_;
    const conv_layer& layer_;
    loop_counts extents_;
    int has_odd_weight_ = none;
    substitution reached_; // the positions of a phase's results
};

} // namespace memlet::detail::library
