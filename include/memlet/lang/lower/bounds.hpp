#pragma once

// Keeps subscripts inside their arrays: by a proof, by a check before the call, or failing those by one on the way.

#include <memlet/analysis/usage.hpp>
#include <memlet/lang/lower/context.hpp>
#include <memlet/lang/lower/loop_nest.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail {

/// Adds a node that makes a check, unless it always holds.
constexpr void check_here(lowering_context& context, check condition) {
    for_each_affine(condition, [&](affine& expr) { expr = loop_nest{}.in_axes(context, expr); });
    if (context.always_holds(condition)) return;
    node test;
    test.become(node_kind::check);
    test.line = condition.line;
    test.depth = context.scopes.size();
    test.counts = condition.counts;
    test.as_check().site = context.result.number_of(condition.site());
    const affine exprs[] = {condition.value,      condition.low,        condition.high,
                            condition.extents[0], condition.extents[1], condition.margin};
    test.body = instructions_for(context.result, exprs);
    const list<node>& nodes = context.result.nodes;
    for (int n = nodes.size() - 1; n >= 0 && nodes[n].depth >= test.depth; --n)
        if (nodes[n].kind == node_kind::check && nodes[n].depth == test.depth && nodes[n].counts == test.counts &&
            nodes[n].body == test.body && (context_of(context.result, test) & reads_data) == 0)
            return;
    context.result.nodes.push(std::move(test));
}

/// Has a check made before the call if the scopes around it allow that, and else here.
constexpr void check_in_time(lowering_context& context, const check& condition) {
    context.require(condition);
    const list<check> late = std::move(context.late);
    for (const check& left : late) check_here(context, left);
}

/// An affine expression for `position` that is inside the defined part of `axis` wherever it has a value.
constexpr affine kept_inside(lowering_context& context, const loop_nest& nest, affine position, axis_shape axis) {
    algebra& symbols = context.result.symbols;
    axis.high = nest.in_axes(context, axis.high);
    const int bare = symbols.bare_variable(position);
    if (bare != none && axis.low.is(0) && nest.counts[bare] == axis.high) return position;
    axis.low = nest.in_axes(context, axis.low);
    axis.extent = nest.in_axes(context, axis.extent);

    // A check of its own would have to read all the data a second time.
    const auto reads_at_each_point = [&](affine expr) {
        bool found = symbols.variables(expr) == 0 && expr == position;
        symbols.for_each_load(expr, [&](const atom& loaded) { found = found || symbols.variables(loaded.a) != 0; });
        return found && (symbols.context(expr) & reads_data) != 0;
    };
    bool checks_itself = reads_at_each_point(position);
    for (const affine& count : nest.counts) checks_itself = checks_itself || reads_at_each_point(count);
    if (!checks_itself) {
        check_in_time(context, is_inside(nest.counts, position, axis));
        return position;
    }
    check condition = is_inside(nest.counts, position, axis);
    condition.line = context.line;
    if (context.always_holds(condition)) return position;
    const affine checked =
        symbols.inside(symbols.subtract(position, axis.low), symbols.max({}, symbols.subtract(axis.high, axis.low)),
                       context.result.number_of(condition.site()));
    return symbols.add(axis.low, checked);
}

/// What stands for a position outside an axis.
enum class stand_in_element : std::uint8_t {
    periodic, // the one a whole number of periods away
    nearest,
    nearest_if_any, // or the start of an axis that is empty
};

/// A position in the defined part of `axis`.
constexpr affine brought_inside(lowering_context& context, const loop_nest& nest, affine position,
                                const axis_shape& axis, stand_in_element wanted) {
    algebra& symbols = context.result.symbols;
    const affine low = nest.in_axes(context, axis.low);
    const affine high = nest.in_axes(context, axis.high);
    affine last = symbols.add(high, {-1});
    const bool clears_low = proves_nonnegative(symbols, symbols.subtract(position, low), nest.counts);
    const bool clears_high = proves_nonnegative(symbols, symbols.subtract(last, position), nest.counts);
    if (clears_low && clears_high) return position;
    overflow_checks checks(context, nest.counts);
    if (wanted != stand_in_element::nearest_if_any && symbols.variables(position) != 0) checks.add(position);
    for (const check& condition : checks.found) check_in_time(context, condition);
    // An axis with no elements has none to stand for the rest.
    const bool may_be_empty = wanted == stand_in_element::nearest_if_any;
    const affine first = may_be_empty ? low : kept_inside(context, nest, low, axis);
    if (may_be_empty) last = symbols.max(last, low);
    if (wanted == stand_in_element::periodic)
        return symbols.add(first,
                           symbols.apply(atom_kind::mod, symbols.subtract(position, low), symbols.subtract(high, low)));
    if (!clears_high) position = symbols.min(position, last);
    return clears_low && first == low ? position : symbols.max(position, first);
}

} // namespace memlet::detail
