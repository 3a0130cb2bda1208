#pragma once

// A sum of filters times windows of an array is a convolution, with or without `ml::padded(x, 0)`. A single filter
// stays a map, which can fuse with its neighbours.

#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/library/conv/node.hpp>
#include <memlet/library/gemm/node.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::library {

class convolution_matcher {
public:
    /// `input` and `filters` are the instructions that the sum multiplies.
    constexpr convolution_matcher(graph& g, const node& sum, int input, int filters)
        : g_(g), sum_(sum), input_(input), filters_(filters) {}

    constexpr bool matches() {
        if (!is_operand(g_, sum_.body, filters_) || !find_input()) return false;
        const bit_set own = sum_.body[filters_].axes & ~sum_.reduced;
        if (!is_single(own)) return false;
        filter_ = lowest(own);
        bit_set seen = 0;
        bool slides = false;
        for (const window& found : all_) {
            const bit_set axes = g_.symbols.variables(found.position);
            if ((axes & seen) != 0 || count_of(axes & sum_.reduced) > 1 || count_of(axes & ~sum_.reduced) > 1 ||
                !is_linear(g_.symbols, found.position, axes) || (axes == 0 && !found.extent.is(conv::unbounded)))
                return false;
            seen |= axes;
            // Windows that never overlap are only a reshaped array.
            slides = slides ||
                     (count_of(axes) == 2 && !has(axes, filter_) &&
                      !(found.extent.is(conv::unbounded) && are_digits(g_.symbols, found.position, axes, sum_.counts)));
            if (has(axes, filter_)) channels_ = found;
        }
        for (const window& found : all_)
            if (!place(found)) return false;
        return slides && (seen | own) == sum_.all_axes();
    }

    constexpr node lifted() {
        loop_counts counts;
        substitution renaming;
        const auto add_axis = [&](bit_set axis) {
            if (axis != 0) renaming.bind(lowest(axis), g_.symbols.variable(counts.size));
            counts.push(axis == 0 ? affine{1} : sum_.counts[lowest(axis)]);
        };
        add_axis(axes_of(images_)), add_axis(bit(filter_));
        for (const window& along : spatial_) add_axis(axes_of(along) & ~sum_.reduced);
        add_axis(axes_of(channels_) & sum_.reduced);
        for (const window& along : spatial_) add_axis(axes_of(along) & sum_.reduced);

        node entry = conv::over(counts, sum_.line, sum_.depth);
        const dtype type = sum_.body.back().type;
        tasklet_builder builder(g_);
        const int element = builder.read(renamed(g_, g_.memlet_at(place_.array, place_.subscripts), renaming));
        const int filters = builder.copy(sum_.body, renaming)[filters_];
        const affine per_group = has(axes_of(channels_), filter_) ? affine{1} : sum_.counts[filter_];
        entry.as_library().inputs = {
            {builder.cast(element, type), filters, filters, builder.number(0, type), builder.symbolic(per_group)}, 5};
        const auto add_window = [&](const window& along) {
            entry.as_library().inputs.push(builder.symbolic(g_.symbols.substitute(along.position, renaming)));
            entry.as_library().inputs.push(builder.symbolic(along.extent));
        };
        add_window(channels_), add_window(images_);
        for (const window& along : spatial_) add_window(along);
        entry.body = builder.finish(entry.as_library().inputs);
        entry.write = renamed(g_, sum_.write, renaming);
        return entry;
    }

private:
    struct window {
        affine position{}, extent{conv::unbounded};
    };

    constexpr bit_set axes_of(const window& along) const { return g_.symbols.variables(along.position); }

    /// An instruction without the conversions after it that change no value.
    constexpr int unwidened(int id) const {
        const tasklet& body = sum_.body;
        while (body[id].is(ops::code<ops::cast>)) {
            const dtype from = body[body[id].operands[0]].type;
            const bool keeps = kind_of(from) == number_kind::real && kind_of(body[id].type) == number_kind::real &&
                               size_of(from) < size_of(body[id].type);
            if (!keeps) break;
            id = body[id].operands[0];
        }
        return id;
    }

    constexpr bool find_input() {
        const tasklet& body = sum_.body;
        int id = unwidened(input_);
        int condition = none;
        if (body[id].is(ops::code<ops::where>) && is_literal(body, body[id].operands[2], 0)) {
            condition = body[id].operands[0];
            id = unwidened(body[id].operands[1]);
        }
        if (body[id].kind != instruction_kind::read || g_.arrays[g_.array_of(body[id].code)].by_value) return false;
        place_ = g_.memlets[body[id].code];
        for (const affine& expr : place_.subscripts) all_.push({expr});
        return condition == none || find_edges(condition);
    }

    /// Takes apart a conjunction of `low <= position < high`, as `padded` writes it.
    constexpr bool find_edges(int id) {
        const tasklet& body = sum_.body;
        if (!body[id].is(ops::code<ops::logical_and>)) return false;
        const instruction& after = body[body[id].operands[0]];
        const instruction& before = body[body[id].operands[1]];
        if (!after.is(ops::code<ops::greater_equal>))
            return find_edges(body[id].operands[0]) && find_edges(body[id].operands[1]);
        if (!before.is(ops::code<ops::less>) || before.operands[0] != after.operands[0]) return false;
        for (const int operand : {after.operands[0], after.operands[1], before.operands[1]})
            if (body[operand].type != dtype::int64 || body[operand].kind == instruction_kind::apply ||
                body[operand].kind == instruction_kind::read ||
                (operand != after.operands[0] && body[operand].axes != 0))
                return false;
        return unclamp(body[after.operands[0]].value, body[after.operands[1]].value, body[before.operands[1]].value);
    }

    /// Finds the subscript that follows a position for as long as that is inside, and has it follow it everywhere.
    constexpr bool unclamp(affine position, affine low, affine high) {
        algebra& symbols = g_.symbols;
        const affine below = symbols.min(position, symbols.add(high, {-1}));
        const affine below_if_any = symbols.min(position, symbols.max(symbols.add(high, {-1}), low));
        for (const affine clamped : {symbols.max(below_if_any, low), below_if_any, symbols.max(below, low), below,
                                     symbols.max(position, low)}) {
            const term only = symbols.terms[clamped.terms];
            if (clamped.constant != 0 || only.rest != 0 || only.coefficient != 1 || only.symbol < variable_count)
                continue;
            for (int axis = 0; axis < all_.size(); ++axis) {
                affine& subscript = place_.subscripts[axis];
                if (symbols.coefficient(subscript, only.symbol) == 0 ||
                    symbols.variables(symbols.replace_term(subscript, only.symbol, {})) != 0)
                    continue;
                subscript = symbols.replace_term(subscript, only.symbol, position);
                all_[axis] = {symbols.subtract(position, low), symbols.max({}, symbols.subtract(high, low))};
                return true;
            }
        }
        return false;
    }

    /// Gives a window its part. Returns false if there is none left for it.
    constexpr bool place(const window& found) {
        const bit_set axes = axes_of(found);
        if (axes == 0 || has(axes, filter_)) return true;
        if ((axes & ~sum_.reduced) == 0 && axes_of(channels_) == 0)
            channels_ = found;
        else if ((axes & sum_.reduced) == 0 && axes_of(images_) == 0)
            images_ = found;
        else
            spatial_.push(found);
        return spatial_.size() <= conv::max_dimensions;
    }

    graph& g_;
    const node& sum_;
    int input_, filters_;
    int filter_ = none;
    memlet_entry place_;
    list<window> all_, spatial_;
    window channels_, images_;
};

constexpr bool may_be_convolution(const graph& g, const node& sum) {
    if (!sum.is_reduction() || sum.combiner != ops::code<ops::add> || sum.counts.size < 3 || sum.accumulates)
        return false;
    const instruction& term = sum.body.back();
    return term.is(ops::code<ops::multiply>) && kind_of(term.type) == number_kind::real && is_rectangular(g, sum) &&
           !is_scheduled(g, sum) && !is_small(sum.counts, max_inline_product) && can_address(g, sum.write) &&
           (context_of(g, sum) & ~any_counter) == 0;
}

/// Makes a map a convolution node if it is one, and says whether it was.
constexpr bool lift_to_conv(graph& g, node& sum) {
    for (int side = 0; side < 2 && g.asked.convolution_asked() != convolution::maps && may_be_convolution(g, sum);
         ++side) {
        convolution_matcher found(g, sum, sum.body.back().operands[side], sum.body.back().operands[1 - side]);
        if (!found.matches()) continue;
        sum = found.lifted();
        return true;
    }
    return false;
}

} // namespace memlet::detail::library
