#pragma once

// The derivatives of a convolution are convolutions. The input gets the transpose. The filters get one in which the
// images and the channels have changed places, as have the outputs and the taps, with the cotangent for its filters.

#include <memlet/analysis/usage.hpp>
#include <memlet/library/conv/matcher.hpp>
#include <memlet/library/conv/node.hpp>
#include <memlet/library/conv/transposed.hpp>
#include <memlet/library/gradient.hpp>

#include <utility>

namespace memlet::detail::library {

template <> struct gradient<conv> {
    /// Not to a window with one position that may be padding, since nothing tells how the input lies along it.
    static constexpr bool applies(graph& g, const node& entry) {
        for (int window = 2; window < conv::windows_of(entry); ++window)
            if (g.symbols.variables(conv::position_of(entry, window)) == 0 &&
                !conv::extent_of(entry, window).is(conv::unbounded) && !conv::position_of(entry, window).is(0))
                return false;
        // Padded images and channels change places as they are.
        const bool has_groups = conv::affine_of(entry, conv::filters_per_group) != entry.counts[conv::filter_axis];
        const auto runs_along = [&](int window, int axis) {
            return conv::position_of(entry, window) == position_along(g.symbols, entry.counts, axis);
        };
        if (is_padded(entry, channels) &&
            !(has_groups ? runs_along(channels, conv::filter_axis) : runs_along(channels, conv::channel_axis(entry))))
            return false;
        if (is_padded(entry, channels) && has_groups && !entry.counts[conv::channel_axis(entry)].is(1)) return false;
        if (is_padded(entry, images) && (has_groups || !runs_along(images, conv::image_axis))) return false;
        return kind_of(g.arrays[g.target_of(entry)].type) == number_kind::real && is_permutation(g, entry.write) &&
               runs_over_extents(g, entry.write, entry.counts);
    }

    /// Takes a convolution in index notation, if its windows move forwards once its taps do.
    static constexpr bool lift(graph& g, node& map) {
        node entry = map;
        if (!lift_to_conv(g, entry)) return false;
        for (int axis = conv::first_output_axis; axis < conv::channel_axis(entry); ++axis) {
            const int tap = conv::channel_axis(entry) + axis - 1;
            if (g.symbols.coefficient(conv::position_of(entry, axis), tap) < 0) {
                substitution flipped;
                flipped.bind(tap, g.symbols.subtract(g.symbols.add(entry.counts[tap], {-1}), g.symbols.variable(tap)));
                entry = rewritten(g, entry, flipped, stay);
            }
            const affine position = conv::position_of(entry, axis);
            for (const int own : {axis, tap})
                if (has(g.symbols.variables(position), own) &&
                    !g.symbols.is_at_most({1}, step_of(g.symbols, position, own)))
                    return false;
        }
        if (!applies(g, entry) || !stays_inside(g, entry, conv::x) || !stays_inside(g, entry, conv::w)) return false;
        map = std::move(entry);
        return true;
    }

    template <class Sweep> static constexpr void forward(graph& g, const node& entry, Sweep& sweep) {
        const dtype type = g.arrays[g.target_of(entry)].type;
        const int x = operand(entry, conv::x);
        const int w = operand(entry, conv::w);
        int bias = operand(entry, conv::bias);
        bias = bias != none && sweep.is_active(bias) ? sweep.tangent_of(bias) : none;
        list<affine> numbers;
        for (int which = conv::filters_per_group; which < entry.as_library().inputs.size; ++which)
            numbers.push(conv::affine_of(entry, which));

        tasklet_builder builder(g);
        int total = none;
        const auto add = [&](int memlet) {
            const int term = builder.cast(builder.read(memlet), type);
            total = total == none ? term : builder.apply<ops::add>(total, term);
        };
        const auto add_conv = [&](int input, int filters) {
            node term = conv_of(g, type, entry.counts, input, filters, std::exchange(bias, none), numbers, entry.line);
            add(term.write);
            sweep.emit(std::move(term));
        };
        if (sweep.is_active(x)) add_conv(sweep.tangent_of(x), w);
        if (sweep.is_active(w)) add_conv(x, sweep.tangent_of(w));
        if (bias != none) add(bias);
        if (total == none) total = builder.number(0, type);
        sweep.emit(map_over(g, results_of(entry), sweep.tangent_of(entry.write), builder.finish(total), entry.line));
    }

    template <class Sweep> static constexpr void reverse(graph& g, const node& entry, int cotangent, Sweep& sweep) {
        const conv_layer layer = layer_of(g, entry);
        const int x = operand(entry, conv::x);
        const int w = operand(entry, conv::w);
        const auto add = [&](const loop_counts& counts, int memlet, int terms) {
            tasklet_builder builder(g);
            const int term = builder.cast(builder.read(terms), ops::promoted(g.arrays[g.array_of(memlet)].type));
            sweep.add(map_over(g, counts, memlet, builder.finish(term), entry.line));
        };
        if (const int bias = operand(entry, conv::bias); bias != none && sweep.is_active(bias))
            add(results_of(entry), bias, cotangent);
        if (sweep.is_active(w)) {
            substitution exchanged;
            const node sums = with_roles_exchanged(g, entry, sweep.lasting(x), cotangent, exchanged);
            emit(g, sums, conv::w, sweep);
            // The filters come first in their array, and so in the map that writes it.
            substitution turned;
            turned.bind(conv::image_axis, g.symbols.variable(1)), turned.bind(conv::filter_axis, g.symbols.variable(0));
            loop_counts counts = results_of(sums);
            std::swap(counts[0], counts[1]);
            const int filters = renamed(g, renamed(g, w, exchanged), turned);
            add(counts, filters, renamed(g, sums.write, turned));
        }
        if (sweep.is_active(x)) {
            // With no results, the input of the transpose is all padding.
            g.arrays[g.array_of(cotangent)].is_padded = true;
            const int filters = sweep.lasting(w);
            // Mending the terms of a cotangent of 0 serves the edges too.
            const transposed_conv spread(g, layer, cotangent, filters, none, sweep.free_counter(),
                                         !sweep.may_be_unchosen());
            for (const node& step : spread.nodes) emit(g, step, conv::x, sweep);
            add(layer.extents(), whole_input(g, entry, layer), spread.result);
        }
    }

private:
    /// An axis that no convolution has.
    static constexpr int group_axis = max_axes - 1;

    /// The first two windows.
    static constexpr int channels = 0, images = 1;

    static constexpr bool is_padded(const node& entry, int window) {
        return !conv::extent_of(entry, window).is(conv::unbounded);
    }

    /// Whether the transpose keeps to an operand's array. No check says so if the sum has no points.
    static constexpr bool stays_inside(graph& g, const node& entry, conv::input which) {
        algebra& symbols = g.symbols;
        const memlet_entry place = g.memlets[operand(entry, which)];
        for (int axis = 0; axis < place.subscripts.size; ++axis) {
            const affine subscript = place.subscripts[axis];
            const affine extent = unclamped(symbols, g.arrays[place.array].extents[axis]);
            const int own = symbols.bare_variable(subscript);
            bool is_inside =
                (own != none && unclamped(symbols, entry.counts[own]) == extent) ||
                (proves_nonnegative(symbols, subscript, entry.counts) &&
                 proves_nonnegative(symbols, symbols.subtract(symbols.add(extent, {-1}), subscript), entry.counts));
            for (int window = 0; window < conv::windows_of(entry) && which == conv::x; ++window) {
                if (symbols.variables(conv::position_of(entry, window)) != symbols.variables(subscript) ||
                    symbols.variables(subscript) == 0)
                    continue;
                is_inside = is_padded(entry, window) ? conv::position_of(entry, window) == subscript &&
                                                           unclamped(symbols, conv::extent_of(entry, window)) == extent
                                                     : is_inside || window > images;
            }
            if (!is_inside) return false;
        }
        return true;
    }

    static constexpr int operand(const node& entry, conv::input which) {
        return memlet_behind(entry.body, entry.input(which));
    }

    static constexpr loop_counts results_of(const node& entry) {
        loop_counts counts = entry.counts;
        counts.size = conv::channel_axis(entry);
        return counts;
    }

    /// `seed` is the operand of a convolution that is the cotangent.
    template <class Sweep> static constexpr void emit(graph& g, const node& entry, conv::input seed, Sweep& sweep) {
        sweep.emit(entry);
        if (!conv::is(entry) || !sweep.may_be_unchosen()) return;
        node sum = conv::expand(g, entry)[0];
        drop_single_axes(g, sum);
        // The product has its operands in an order of its own.
        const instruction& term = sum.body.back();
        const int first = memlet_behind(sum.body, term.operands[0]);
        const bool has_w_first = first != none && g.array_of(first) == g.array_of(operand(entry, conv::w));
        sweep.mend(sum, term.operands[has_w_first == (seed == conv::w) ? 0 : 1]);
    }

    /// The value of `expr` where all axes are 0, but for `axis`, which is 1.
    static constexpr affine value_at(algebra& symbols, affine expr, int axis = none) {
        substitution point;
        for (bit_set rest = symbols.variables(expr); rest != 0; rest &= rest - 1)
            point.bind(lowest(rest), {lowest(rest) == axis ? 1 : 0});
        return symbols.substitute(expr, point);
    }

    static constexpr affine step_of(algebra& symbols, affine expr, int axis) {
        if (!has(symbols.opaque_variables(expr), axis)) return {symbols.coefficient(expr, axis)};
        const affine origin = value_at(symbols, expr);
        return symbols.subtract(value_at(symbols, expr, axis), origin);
    }

    static constexpr conv_layer layer_of(graph& g, const node& entry) {
        algebra& symbols = g.symbols;
        const int channel = conv::channel_axis(entry);
        const affine all = entry.counts[conv::filter_axis];
        const affine filters = symbols.max({}, conv::affine_of(entry, conv::filters_per_group));
        conv_layer layer{g.arrays[g.target_of(entry)].type,
                         entry.counts[conv::image_axis],
                         filters == all ? affine{1} : symbols.floor_div(all, filters),
                         filters,
                         entry.counts[channel],
                         {},
                         {},
                         entry.line};
        const auto unpadded = [&](int window, affine count) {
            return is_padded(entry, window) ? symbols.min(count, conv::extent_of(entry, window)) : count;
        };
        layer.images = unpadded(images, layer.images);
        layer.all_channels = unpadded(channels, all_channels(g, entry, layer));
        if (layer.groups.is(1)) layer.channels = layer.all_channels;
        for (int axis = conv::first_output_axis; axis < channel; ++axis) {
            const affine position = conv::position_of(entry, axis);
            const auto step = [&](int own) {
                return has(symbols.variables(position), own) ? step_of(symbols, position, own) : affine{1};
            };
            const int tap = channel + axis - 1;
            conv_window along{entry.counts[axis], entry.counts[tap], value_at(symbols, position),
                              step(axis),         step(tap),         conv::extent_of(entry, axis)};
            if (symbols.variables(position) == 0 && !along.extent.is(conv::unbounded))
                along.extent = symbols.min(along.extent, {1});
            if (along.extent.is(conv::unbounded)) along.extent = extent_reached(g, entry, position);
            along.extent = symbols.max({}, along.extent);
            layer.windows.push(along);
        }
        return layer;
    }

    /// The input's own extent where a check has tied that to the filters', so that its cotangent is seen to be whole.
    static constexpr affine all_channels(graph& g, const node& entry, const conv_layer& layer) {
        algebra& symbols = g.symbols;
        for (const check& tie : g.checks) {
            const affine groups = tie.low;
            if (tie.failure == diagnostic_kind::conv_channels && tie.counts.size == 0 &&
                tie.extents[1] == layer.channels &&
                symbols.floor_div(entry.counts[conv::filter_axis], groups) ==
                    conv::affine_of(entry, conv::filters_per_group))
                for (const affine extent : g.arrays[g.array_of(operand(entry, conv::x))].extents)
                    if (extent == tie.extents[0]) return extent;
        }
        return symbols.multiply(layer.groups, layer.channels);
    }

    /// That of the array if the position is its subscript, so that the cotangent needs no margin of zeros.
    static constexpr affine extent_reached(graph& g, const node& entry, affine position) {
        const memlet_entry& place = g.memlets[operand(entry, conv::x)];
        for (int n = 0; n < place.subscripts.size && g.symbols.variables(position) != 0; ++n)
            if (place.subscripts[n] == position) return g.arrays[place.array].extents[n];
        substitution last;
        for (int axis = 0; axis < entry.counts.size; ++axis) last.bind(axis, g.symbols.add(entry.counts[axis], {-1}));
        return g.symbols.add(g.symbols.substitute(position, last), {1});
    }

    /// `expr` with `group_axis` for each quotient of the filter, and for the filter itself.
    static constexpr affine by_groups(algebra& symbols, affine expr) {
        const term first = symbols.terms[expr.terms];
        if (!has(first.variables, conv::filter_axis)) return expr;
        affine value = symbols.variable(first.symbol);
        if (has(symbols.variables(value), conv::filter_axis)) {
            value = symbols.variable(group_axis);
            if (first.symbol >= variable_count && symbols.atom_of(first.symbol).kind == atom_kind::product) {
                const atom factors = symbols.atom_of(first.symbol);
                const affine a = by_groups(symbols, factors.a);
                value = symbols.multiply(a, by_groups(symbols, factors.b));
            }
        }
        return symbols.add(by_groups(symbols, {expr.constant, first.rest}), value, first.coefficient);
    }

    /// The memlet of X over images, channels and positions.
    static constexpr int whole_input(graph& g, const node& entry, const conv_layer& layer) {
        algebra& symbols = g.symbols;
        const loop_counts extents = layer.extents();
        const int channel = layer.channel_axis();
        memlet_entry place = g.memlets[operand(entry, conv::x)];
        for (affine& subscript : place.subscripts) {
            const affine old = by_groups(symbols, subscript);
            const auto move = [&](affine step, affine distance) {
                subscript = symbols.add(subscript, symbols.multiply(step, distance));
            };
            subscript = value_at(symbols, old);
            move(step_of(symbols, old, conv::image_axis), position_along(symbols, extents, 0));

            const affine own = position_along(symbols, extents, 1);
            const affine per_channel = step_of(symbols, old, channel);
            const affine per_group = step_of(symbols, old, group_axis);
            if (layer.channels.is(1)) {
                move(per_group, own);
            } else if (layer.groups.is(1) || per_group == symbols.multiply(per_channel, layer.channels)) {
                move(per_channel, own);
            } else {
                move(per_group, symbols.floor_div(own, layer.channels));
                move(per_channel, symbols.apply(atom_kind::mod, own, layer.channels));
            }

            for (int axis = conv::first_output_axis; axis < channel; ++axis) {
                const conv_window& along = layer.windows[axis - conv::first_output_axis];
                const int tap = channel + axis - 1;
                const bit_set axes = symbols.variables(old) & (bit(axis) | bit(tap));
                if (axes == 0) continue;
                const bool by_taps = has(axes, tap) && (along.dilation.is_constant() || !has(axes, axis));
                const affine step = step_of(symbols, old, by_taps ? tap : axis);
                const affine positions = by_taps ? along.dilation : along.stride;
                move(step == positions ? affine{1} : symbols.floor_div(step, positions),
                     symbols.subtract(position_along(symbols, extents, axis), along.first));
            }
        }
        return g.memlet_at(place.array, place.subscripts);
    }

    /// Its results are the cotangent of the filters. Sets `exchanged` to turn the axes of either node into the other's.
    static constexpr node with_roles_exchanged(graph& g, const node& entry, int x, int cotangent,
                                               substitution& exchanged) {
        const int channel = conv::channel_axis(entry);
        loop_counts counts = entry.counts;
        const auto exchange = [&](int a, int b) {
            std::swap(counts[a], counts[b]);
            exchanged.bind(a, g.symbols.variable(b)), exchanged.bind(b, g.symbols.variable(a));
        };
        exchange(conv::image_axis, channel);
        list<affine> numbers;
        numbers.push(conv::affine_of(entry, conv::filters_per_group));
        // Padded groups stay in the first window.
        const bool pads_groups = is_padded(entry, channels) && numbers[0] != counts[conv::filter_axis];
        numbers.push(position_along(g.symbols, counts, pads_groups ? conv::filter_axis : channel));
        numbers.push(conv::extent_of(entry, pads_groups ? channels : images));
        numbers.push(position_along(g.symbols, counts, conv::image_axis));
        numbers.push(conv::extent_of(entry, pads_groups ? images : channels));
        for (int axis = conv::first_output_axis; axis < channel; ++axis) {
            exchange(axis, channel + axis - 1);
            numbers.push(g.symbols.substitute(conv::position_of(entry, axis), exchanged));
            numbers.push(conv::extent_of(entry, axis));
        }
        const int input = renamed(g, x, exchanged);
        return conv_of(g, g.arrays[g.target_of(entry)].type, counts, input, renamed(g, cotangent, exchanged), none,
                       numbers, entry.line);
    }
};

} // namespace memlet::detail::library
