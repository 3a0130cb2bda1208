#pragma once

// Attention on a half type becomes one node, which keeps its scores in registers. The maps stay, for the extents that
// the node does not take.
//
//     map i, j, l: d(i, j) = sum of q(i, l) k(j, l)
//     map i, j: s(i, j) = f(d(i, j))                          if the extents suit:
//     map i, j: m(i) = max of s(i, j)                             attention i, c, j, l: y(i, c) = ...
//     map i, j: e(i, j) = exp(s(i, j) - m(i))                 else:
//     map i, j: t(i) = sum of e(i, j)                             the maps
//     map i, c, j: o(i, c) = sum of e(i, j) / t(i) v(j, c)
//     map i, c: y(i, c) = half(o(i, c))

#include <memlet/analysis/conflicts.hpp>
#include <memlet/library/attention/node.hpp>
#include <memlet/transform/mask_to_range.hpp>

#include <limits>
#include <utility>

namespace memlet::detail::passes {

class attention_lifter {
    using attention = library::attention;

public:
    constexpr attention_lifter(graph& g, const list<usage>& uses)
        : g_(g), uses_(uses), builder_(g), is_derived_(g.arrays.size()) {}

    static constexpr bool is_dot_product(const node& map) {
        const instruction& last = map.body.back();
        return sums_last_axis(map, ops::code<ops::add>) && last.is(ops::code<ops::multiply>) &&
               library::cublas::are_widened_halves(map.body, last.operands[0], last.operands[1]);
    }

    /// From the dot product at `position`.
    constexpr bool lift(int position) {
        if (!follow(position) || !match()) return false;
        if (!attention::violation(g_, fused_).empty() || reads(g_, fused_, g_.target_of(fused_))) return false;
        const affine suits = extents_suit();
        if (suits.is(0)) return false;
        list<node> nodes, first, second;
        const node& last = g_.nodes[chain_.back()];
        const int target = g_.target_of(last);
        if (g_.arrays[target].where == storage::transient && uses_[target].writers[0] == chain_.back())
            nodes.push(start_of_life(g_, target, last.depth, last.line));
        if (is_masked_) first.push(test_of_values());
        first.push(fused_);
        for (const int member : chain_) second.push(g_.nodes[member]), g_.nodes[member].kind = node_kind::removed;
        append_alternative(suits, first, nodes);
        if (!suits.is(1)) append_alternative(g_.symbols.subtract({1}, suits), second, nodes);
        splice(g_, chain_.back(), chain_.back(), nodes);
        sweep_removed_nodes(g_);
        return true;
    }

private:
    static constexpr bool sums_last_axis(const node& map, int combiner) {
        return map.kind == node_kind::map && map.combiner == combiner && map.counts.size > 1 &&
               map.reduced == bit(map.counts.size - 1);
    }

    /// The operand of a weighted sum that is V, or `none`.
    constexpr int values_in(const node& map) const {
        const instruction& last = map.body.back();
        if (!sums_last_axis(map, ops::code<ops::add>) || !last.is(ops::code<ops::multiply>)) return none;
        for (const int side : {0, 1})
            if (const int id = last.operands[side]; library::cublas::stored_type(map.body, id) == half_ &&
                                                    !is_derived_[g_.array_of(library::memlet_behind(map.body, id))])
                return side;
        return none;
    }

    /// Collects the maps from the dot product up to the result. Nothing else may need what they pass each other.
    constexpr bool follow(int position) {
        const node& product = g_.nodes[position];
        half_ = library::cublas::stored_type(product.body, product.body.back().operands[0]);
        for (int n = position; n < g_.nodes.size() && g_.nodes[n].depth >= product.depth; ++n) {
            const node& map = g_.nodes[n];
            bool follows = n == position;
            for (const int member : chain_) follows = follows || reads(g_, map, g_.target_of(g_.nodes[member]));
            if (!follows) continue;
            if (map.kind != node_kind::map || map.depth != product.depth || map.ordered != 0 || map.accumulates ||
                !map.has_one_output() || !is_rectangular(g_, map) || (context_of(g_, map) & ~any_counter) != 0)
                return false;
            chain_.push(n);
            const int target = g_.target_of(map);
            if (weighted_ == none && n != position && values_in(map) != none) weighted_ = n;
            const bool is_passed_on = sole_producer(g_, uses_, target) == n && g_.arrays[target].wanted != wish::kept;
            if (weighted_ != none && (!is_passed_on || g_.arrays[target].type == half_)) break;
            if (!is_passed_on) return false;
            is_derived_[target] = true;
        }
        if (weighted_ == none || is_derived_[g_.target_of(g_.nodes[chain_.back()])]) return false;
        for (int n = 0; n + 1 < chain_.size(); ++n)
            if (uses_[g_.target_of(g_.nodes[chain_[n]])].readers.empty() || !can_delay(g_, chain_[n], chain_.back()))
                return false;
        for (int n = 0; n + 1 < chain_.size(); ++n)
            for (const int reader : uses_[g_.target_of(g_.nodes[chain_[n]])].readers)
                if (!chain_.contains(reader)) return false;
        return true;
    }

    constexpr const node& producer_of(int memlet) const { return g_.nodes[uses_[g_.array_of(memlet)].writers[0]]; }

    /// Copies a tasklet with the plain maps of the chain inlined. Equal values then are the same instruction.
    constexpr list<int> inlined(const tasklet& body, const substitution& axes) {
        list<int> ids(body.size());
        for (int n = 0; n < ids.size(); ++n) {
            const instruction entry = builder_[ids[n] = builder_.copy(body[n], ids, axes)];
            if (entry.kind != instruction_kind::read || !is_derived_[g_.array_of(entry.code)]) continue;
            if (const node& source = producer_of(entry.code); source.is_plain_map())
                ids[n] = inlined(source.body, solve_axes(g_, source.write, entry.code)).back();
        }
        return ids;
    }

    /// If an instruction reads a reduction of the chain, its term along `axis`; else `none`.
    constexpr int term_of(int id, int combiner, int axis) {
        const instruction entry = builder_[id];
        if (entry.kind != instruction_kind::read || !is_derived_[g_.array_of(entry.code)]) return none;
        const node& source = producer_of(entry.code);
        if (!sums_last_axis(source, combiner) || source.counts[source.counts.size - 1] != fused_.counts[axis])
            return none;
        substitution axes = solve_axes(g_, source.write, entry.code);
        axes.bind(source.counts.size - 1, g_.symbols.variable(axis));
        return inlined(source.body, axes).back();
    }

    struct quotient {
        int dividend, divisor = none;
    };

    /// Also of `a * (1 / b)`.
    constexpr quotient as_quotient(int id) const {
        const instruction& entry = builder_[id];
        if (entry.is(ops::code<ops::divide>)) return {entry.operands[0], entry.operands[1]};
        for (int side = 0; side < 2 && entry.is(ops::code<ops::multiply>); ++side)
            if (const instruction& factor = builder_[entry.operands[side]];
                factor.is(ops::code<ops::divide>) && is_literal(builder_.finish(factor.operands[0]), 1))
                return {entry.operands[1 - side], factor.operands[1]};
        return {id};
    }

    static constexpr bool is_literal(const tasklet& body, int value) {
        return detail::is_literal(body, body.size() - 1, value);
    }

    constexpr int without_cast(int id, dtype type) const {
        return builder_[id].is(ops::code<ops::cast>) && builder_[id].type == type ? builder_[id].operands[0] : id;
    }

    /// Sets the node's write, and returns the weighted sum as the last map divides it; `none` if that does more.
    constexpr quotient match_result() {
        const node& sum = g_.nodes[weighted_];
        const node& last = g_.nodes[chain_.back()];
        if (chain_.back() == weighted_) return {0};
        if (!last.is_plain_map()) return {none};
        const int own = without_cast(inlined(last.body, {}).back(), half_);
        const instruction read = builder_[as_quotient(own).dividend];
        if (read.kind != instruction_kind::read || g_.array_of(read.code) != g_.target_of(sum) ||
            !reads_each_once(g_, last, read.code, sum))
            return {none};
        const substitution axes = solve_axes(g_, read.code, sum.write);
        fused_.write = renamed(g_, last.write, axes);
        return as_quotient(without_cast(inlined(last.body, axes).back(), half_));
    }

    constexpr bool match() {
        const node& sum = g_.nodes[weighted_];
        const node& product = g_.nodes[chain_[0]];
        if (sum.counts.size == max_axes) return false;
        const int key = sum.counts.size - 1;
        fused_ = sum;
        fused_.become_library(attention::tag);
        fused_.named_axes = {};
        fused_.reduced |= bit(key + 1);
        fused_.counts.push(product.counts[product.counts.size - 1]);
        const quotient result = match_result();
        if (result.dividend == none) return false;

        const list<int> ids = inlined(sum.body, {});
        const int* const factors = sum.body.back().operands;
        const int side = values_in(sum);
        const int given = ids[factors[1 - side]];
        const int unrounded = without_cast(without_cast(given, dtype::float32), half_);
        // Only a result or a weight that is rounded to the half type anyway allows rounding the weights.
        if (unrounded == given && g_.arrays[g_.target_of(fused_)].type != half_) return false;
        const quotient weight = as_quotient(unrounded);
        if ((weight.divisor == none) == (result.divisor == none)) return false;
        const int total = weight.divisor == none ? result.divisor : weight.divisor;
        if (term_of(total, ops::code<ops::add>, key) != weight.dividend ||
            !builder_[weight.dividend].is(ops::code<ops::exp>))
            return false;
        const instruction difference = builder_[builder_[weight.dividend].operands[0]];
        return difference.is(ops::code<ops::subtract>) && difference.type == dtype::float32 &&
               term_of(difference.operands[1], ops::code<ops::max>, key) == difference.operands[0] &&
               !has(builder_[total].axes | builder_[difference.operands[1]].axes, key) &&
               set_inputs(builder_.finish(difference.operands[0]), ids[factors[side]]);
    }

    constexpr bool set_inputs(const tasklet& scores, int value) {
        const int key = fused_.counts.size - 2;
        int dot = none;
        list<int> ids(scores.size());
        for (int n = 0; n < ids.size(); ++n) {
            const instruction& entry = scores[n];
            ids[n] = builder_.copy(entry, ids, {});
            if (entry.kind == instruction_kind::read && is_derived_[g_.array_of(entry.code)]) {
                if (dot != none || &producer_of(entry.code) != &g_.nodes[chain_[0]]) return false;
                dot = ids[n] = term_of(ids[n], ops::code<ops::add>, key + 1);
            } else if (entry.is(ops::code<ops::divide>) && entry.type == dtype::float32 && entry.axes != 0 &&
                       scores[entry.operands[1]].axes == 0) {
                // The last bit of a score is lost when its weight is rounded.
                const int inverse = builder_.apply<ops::divide>(builder_.number(1, entry.type), ids[entry.operands[1]]);
                ids[n] = builder_.apply<ops::multiply>(ids[entry.operands[0]], inverse);
            }
        }
        if (dot == none || !is_single(builder_[value].axes & ~builder_[ids.back()].axes)) return false;
        int score = ids.back();
        node masked{fused_, scores};
        --masked.counts.size;
        range_of_mask seen(g_, masked, key);
        if (const instruction& last = scores.back(); last.is(ops::code<ops::where>)) {
            constexpr double hidden = -std::numeric_limits<double>::infinity();
            const bool keeps_first = literal_in(scores, last.operands[2]) == hidden;
            const int kept = ids[last.operands[keeps_first ? 1 : 2]];
            is_masked_ = (keeps_first || literal_in(scores, last.operands[1]) == hidden) &&
                         has(builder_[kept].axes, key + 1) && seen.narrow(last.operands[0], keeps_first) &&
                         !seen.may_wrap;
            if (is_masked_) score = kept;
        }
        const int* const factors = builder_[dot].operands;
        const int of_key = has(builder_[factors[1]].axes, key) ? 1 : 0;
        input_list inputs{{factors[1 - of_key], factors[of_key], value, dot, score}, attention::first_key};
        inputs.push(builder_.symbolic(is_masked_ ? seen.begin : affine{}));
        inputs.push(builder_.symbolic(is_masked_ ? seen.end : fused_.counts[key]));
        const int zero = builder_.number(0, dtype::float32);
        if (is_masked_) flaws_ = add_transient(g_, dtype::float32, {}, 0);
        inputs.push(
            builder_.apply(ops::code<ops::equal>, dtype::boolean, is_masked_ ? builder_.read(flaws_) : zero, zero));
        fused_.body = builder_.finish(inputs);
        fused_.as_library().inputs = inputs;
        return true;
    }

    /// The sum of 0 * V, which is NaN unless V is finite.
    constexpr node test_of_values() {
        const int value = fused_.input(attention::value);
        substitution compacted;
        node test = producer_over(g_, fused_, fused_.body[value].axes, false, compacted);
        tasklet_builder builder(g_);
        const int element = builder.copy(fused_.body, compacted)[value];
        test.body = builder.finish(builder.apply<ops::multiply>(element, builder.number(0, dtype::float32)));
        test.reduced = test.all_axes(), test.combiner = ops::code<ops::add>;
        test.write = flaws_;
        return test;
    }

    constexpr affine extents_suit() {
        // A few rows would leave most of each tile empty. Tensor cores round each term, so long sums go in pieces.
        constexpr int least_rows = 16, most_keys = 1 << 15;
        algebra& symbols = g_.symbols;
        const attention::axis_roles axis = attention::roles_of(fused_);
        affine suits{1};
        for (int n = 0; n < fused_.counts.size; ++n) {
            const affine count = fused_.counts[n];
            const int most = n == axis.key ? most_keys : n == axis.term || n == axis.column ? attention::max_depth : 0;
            suits = symbols.min(suits, symbols.apply(atom_kind::exceeds, count, {n == axis.row ? least_rows - 1 : 0}));
            if (most != 0) suits = symbols.min(suits, symbols.apply(atom_kind::exceeds, {most + 1}, count));
        }
        return suits;
    }

    graph& g_;
    const list<usage>& uses_;
    tasklet_builder builder_;
    list<bool> is_derived_; // for each array: whether one map of the chain passes it to another
    list<int> chain_;
    int weighted_ = none; // the position of the sum over V
    dtype half_ = dtype::float16;
    node fused_;
    bool is_masked_ = false;
    int flaws_ = none; // the result of `test_of_values`
};

constexpr int lift_attention(graph& g) {
    if (!g.asked.target.has_tensor_cores || g.asked.expanded == expansion::maps) return 0;
    int changes = 0;
    list<usage> uses;
    for (int position = g.nodes.size() - 1; position >= 0; --position) {
        if (!g.nodes[position].is_reduction() || !attention_lifter::is_dot_product(g.nodes[position])) continue;
        if (uses.empty()) uses = usage_of_arrays(g);
        if (attention_lifter(g, uses).lift(position)) ++changes, uses = {};
    }
    return changes;
}

} // namespace memlet::detail::passes
