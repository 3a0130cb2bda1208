#pragma once

// Rewrites the convolutions that no back end is to see: as plain maps, or by im2row. That copies the patches of a
// bounded chunk of outputs into rows, multiplies them by the filters in one GEMM node, and lays the products out with
// the bias and the epilogue. A device has its own im2row, and is only relieved of the bias.

#include <memlet/analysis/cost_model.hpp>
#include <memlet/analysis/dependence.hpp>
#include <memlet/library/gemm/node.hpp>
#include <memlet/passes/lift/epilogues.hpp>
#include <memlet/transform/split.hpp>

namespace memlet::detail::passes {

class im2row_writer {
    using conv = library::conv;

public:
    list<node> nodes;

    /// `last` is the epilogue, or null. The counters `taken` are those of the loops around it.
    constexpr im2row_writer(graph& g, const node& sum, const node* last, int read, bit_set taken)
        : g_(g), symbols_(g.symbols), sum_(sum), type_(g.arrays[g.target_of(sum)].type),
          channel_(conv::channel_axis(sum)), per_group_(conv::affine_of(sum, conv::filters_per_group)),
          has_groups_(per_group_ != sum.counts[conv::filter_axis]), depth_(sum.depth), taken_(taken) {
        // The terms of a patch are in the order of the input's memory.
        const int input = library::memlet_behind(sum.body, sum.input(conv::x));
        const bool channels_last = has(g.memlets[input].axes, channel_) && stride_penalty(g, input, channel_) == 0;
        for (int axis = channel_ + int{channels_last}; axis < sum.counts.size; ++axis) terms_.push(axis);
        if (channels_last) terms_.push(channel_);
        channels_last_ = channels_last;

        const int target = g.target_of(last == nullptr ? sum : *last);
        if (g.arrays[target].where != storage::argument) nodes.push(start_of_life(g, target, depth_, sum.line));
        const int filters = copy_filters();
        open_loops();
        const int products = multiply(copy_patches(), filters);
        lay_out(products, last, read);
    }

private:
    /// Elements in the patches or the products of a chunk, unless one output needs more.
    static constexpr std::int64_t chunk_elements = 1 << 20;

    /// A map over some of the convolution's axes, and what each of those is in it.
    struct nest {
        node map;
        substitution axes;
        loop_counts room;
        affine of_axis[max_axes + 1]{}; // its own subscripts, and last the group's
    };
    static constexpr int group_axis = max_axes;

    constexpr nest nest_over(const axis_list& order) {
        nest made;
        made.map.line = sum_.line;
        made.map.depth = depth_;
        for (const int axis : order) {
            const bool is_chunked = axis != conv::filter_axis && axis < channel_;
            const affine whole = axis == group_axis          ? symbols_.max({}, groups())
                                 : axis == conv::filter_axis ? symbols_.max({}, per_group_)
                                                             : sum_.counts[axis];
            if (whole.is(1) && axis != conv::filter_axis && axis != channel_ && axis != channel_ - 1) continue;
            made.of_axis[axis] = symbols_.variable(made.map.counts.size);
            made.map.counts.push(is_chunked ? counts_[axis] : whole);
            made.room.push(is_chunked ? sizes_[axis] : whole);
        }
        for (int axis = 0; axis < sum_.counts.size; ++axis)
            made.axes.bind(axis, symbols_.add(made.of_axis[axis], axis == conv::filter_axis
                                                                      ? symbols_.multiply(made.of_axis[group_axis],
                                                                                          symbols_.max({}, per_group_))
                                                                      : starts_[axis]));
        return made;
    }

    constexpr affine groups() {
        return has_groups_ ? symbols_.floor_div(sum_.counts[conv::filter_axis], per_group_) : affine{1};
    }

    /// The group, and then these lists of axes.
    static constexpr axis_list joined(const axis_list& first, const axis_list& second, const axis_list& third = {}) {
        axis_list all{{group_axis}, 1};
        for (const axis_list* some : {&first, &second, &third})
            for (const int axis : *some) all.push(axis);
        return all;
    }

    constexpr axis_list outputs() const {
        axis_list axes;
        for (int axis = conv::first_output_axis; axis < channel_; ++axis) axes.push(axis);
        return axes;
    }

    /// The memlet of a transient over `order`, as the map `user` sees it.
    constexpr int element_of(int array, const axis_list& order, const nest& user) {
        coordinates subscripts;
        for (const int axis : order)
            if (!user.of_axis[axis].is(0)) subscripts.push(user.of_axis[axis]);
        return g_.memlet_at(array, subscripts);
    }

    constexpr int add_stored(nest& made, tasklet_builder& builder, int value) {
        made.map.write = add_transient(g_, type_, made.room, made.map.all_axes());
        made.map.body = builder.finish(value);
        return add_writer(made.map);
    }

    /// The GEMM's axes merge into those of plain matrices only in these layouts.
    constexpr int add_writer(const node& writer) {
        g_.arrays[g_.target_of(writer)].keeps_its_layout = true;
        return g_.target_of(nodes[nodes.push(writer)]);
    }

    constexpr axis_list order_of_filters() const { return joined(filter_, terms_); }
    constexpr axis_list order_of_patches() const {
        return channels_last_ ? joined(outputs(), terms_) : joined(terms_, outputs());
    }
    constexpr axis_list order_of_products() const {
        return channels_last_ ? joined(outputs(), filter_) : joined(filter_, outputs());
    }

    constexpr int copy_filters() {
        nest made = nest_over(order_of_filters());
        tasklet_builder builder(g_);
        return add_stored(made, builder, builder.copy(sum_.body, made.axes)[sum_.input(conv::w)]);
    }

    constexpr affine open_loop(affine count) {
        if (count.is(1)) return {};
        const int slot = lowest(~taken_);
        taken_ |= bit(slot);
        nodes[nodes.push(scope_node(node_kind::loop, count, depth_++, sum_.line, slot))].as_scope().role =
            scope_role::expansion;
        return symbols_.counter(slot, count);
    }

    constexpr void open_loops() {
        affine elements = groups();
        for (const int axis : terms_) elements = symbols_.multiply(elements, sum_.counts[axis]);
        elements = symbols_.max(elements, sum_.counts[conv::filter_axis]);
        affine room = symbols_.floor_div({chunk_elements}, symbols_.max({1}, elements));
        const axis_list chunked = outputs();
        for (int n = chunked.size - 1; n >= 0; --n) {
            const int axis = chunked[n];
            sizes_[axis] = symbols_.max({1}, symbols_.min(room, sum_.counts[axis]));
            room = symbols_.floor_div(room, sizes_[axis]);
        }
        starts_[conv::image_axis] = open_loop(sum_.counts[conv::image_axis]);
        for (const int axis : chunked) {
            const affine chunk = open_loop(symbols_.max({}, tiles_in(symbols_, sum_.counts[axis], sizes_[axis])));
            const strip part = strip_of(symbols_, chunk, sizes_[axis], sum_.counts[axis]);
            starts_[axis] = part.first, counts_[axis] = part.length;
        }
    }

    constexpr int copy_patches() {
        nest made = nest_over(order_of_patches());
        tasklet_builder builder(g_);
        return add_stored(made, builder, conv::padded_input(g_, builder, sum_, made.axes));
    }

    constexpr int multiply(int patches, int filters) {
        using library::gemm;
        nest made = channels_last_ ? nest_over(joined(outputs(), filter_, terms_))
                                   : nest_over(joined(filter_, outputs(), terms_));
        node& product = made.map;
        product.become_library(gemm::tag);
        product.combiner = sum_.combiner, product.as_library().constants[gemm::pairing] = conv::pairing_of(sum_);
        for (const int axis : terms_) product.reduced |= symbols_.variables(made.of_axis[axis]);
        product.write = add_transient(g_, type_, made.room, ~product.reduced);
        tasklet_builder builder(g_);
        const int rows = builder.read(element_of(patches, order_of_patches(), made));
        const int columns = builder.read(element_of(filters, order_of_filters(), made));
        product.as_library().inputs = {{channels_last_ ? rows : columns, channels_last_ ? columns : rows,
                                        builder.number(1, type_), builder.number(0, type_)},
                                       4};
        product.body = builder.finish(product.as_library().inputs);
        return add_writer(product);
    }

    constexpr void lay_out(int products, const node* last, int read) {
        nest made = nest_over(order_of_products());
        tasklet_builder builder(g_);
        int value = builder.read(element_of(products, order_of_products(), made));
        if (!is_literal(sum_.body, sum_.input(conv::bias), 0))
            value = builder.apply<ops::add>(value, builder.copy(sum_.body, made.axes)[sum_.input(conv::bias)]);
        made.map.write = renamed(g_, sum_.write, made.axes);
        if (last != nullptr) {
            const substitution axes = solve_axes(g_, read, made.map.write);
            list<int> ids;
            for (const instruction& entry : last->body)
                ids.push(entry.kind == instruction_kind::read && entry.code == read ? value
                                                                                    : builder.copy(entry, ids, axes));
            value = ids.back();
            made.map.write = renamed(g_, last->write, axes);
        }
        made.map.body = builder.finish(value);
        made.map.ordered = made.map.all_axes() & ~determined_axes(g_, made.map.write, made.map.counts);
        nodes.push(std::move(made.map));
    }

    graph& g_;
    algebra& symbols_;
    const node& sum_;
    dtype type_;
    int channel_;
    affine per_group_;
    bool has_groups_, channels_last_ = false;
    int depth_;
    bit_set taken_;
    axis_list filter_{{conv::filter_axis}, 1}, terms_;
    affine starts_[max_axes]{}, sizes_[max_axes]{}, counts_[max_axes]{}; // of a chunk, along each axis
};

/// The map that follows a convolution adds its bias, or else a new one does.
constexpr void move_bias_to_map(graph& g, int position) {
    using library::conv;
    const epilogue after = fusable_epilogue_of(g, usage_of_arrays(g), position);
    node& sum = g.nodes[position];
    tasklet_builder builder(g);
    const list<int> ids = builder.copy(sum.body, {});
    node add = library::map_in_place_of(sum);
    add.counts.size = conv::channel_axis(sum);
    add.reduced = 0, add.combiner = none;
    add.body = builder.finish(builder.apply<ops::add>(builder.read(sum.write), ids[sum.input(conv::bias)]));

    for (int& input : sum.as_library().inputs) input = ids[input];
    sum.as_library().inputs[conv::bias] = builder.number(0, add.body.back().type);
    sum.body = builder.finish(sum.as_library().inputs);
    if (after.position != none) {
        g.nodes[after.position] = with_producer_inlined(g, g.nodes[after.position], add);
        return;
    }
    list<node> nodes;
    nodes.push(std::move(add));
    splice(g, position + 1, position + 1, nodes);
}

constexpr int expand_convolutions(graph& g) {
    int changes = 0;
    for (int position = g.nodes.size() - 1; position >= 0; --position) {
        const node& sum = g.nodes[position];
        if (!library::conv::is(sum)) continue;
        const convolution asked = g.asked.convolution_asked();
        const dtype type = g.arrays[g.target_of(sum)].type;
        const bool defies_cublas = g.asked.target.uses_cublas && !library::cublas::sums_in(type);
        if (asked == convolution::maps || defies_cublas || is_small(sum.counts, library::max_inline_product)) {
            list<node> maps = library::conv::expand(g, sum);
            splice(g, position, position + 1, maps);
        } else if (g.asked.target.is_device) {
            if (is_literal(sum.body, sum.input(library::conv::bias), 0)) continue;
            move_bias_to_map(g, position);
        } else if (asked == convolution::im2row || kind_of(type) != number_kind::real) {
            const epilogue after = fusable_epilogue_of(g, usage_of_arrays(g), position);
            const int place = after.position == none ? position : after.position;
            im2row_writer rewritten(g, sum, place == position ? nullptr : &g.nodes[place], after.read,
                                    counters_around(g, position));
            g.nodes[position].kind = node_kind::removed;
            splice(g, place, place + 1, rewritten.nodes);
            sweep_removed_nodes(g);
        } else {
            continue;
        }
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
