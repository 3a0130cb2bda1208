#pragma once

// Checks, periods and clamps go where a subscript cannot reach them.
//
//     map i < n - 1: y(i) = x(mod(i + 1, n))          map i < n - 1: y(i) = x(i + 1)

#include <memlet/analysis/usage.hpp>

#include <utility>

namespace memlet::detail {

/// The same at all points of `counts`.
constexpr affine without_idle_limits(algebra& symbols, affine expr, const loop_counts& counts) {
    const term first = symbols.terms[expr.terms];
    if (first.opaque == 0) return expr;
    affine value = symbols.variable(first.symbol);
    if (first.symbol >= variable_count && symbols.variables(value) != 0) {
        const atom inner = symbols.atom_of(first.symbol);
        const affine a = without_idle_limits(symbols, inner.a, counts),
                     b = without_idle_limits(symbols, inner.b, counts);
        const auto is_below = [&](affine low, affine high, int gap) {
            const checked_arithmetic before = symbols.checked;
            const bool holds = proves_nonnegative(symbols, symbols.add(symbols.subtract(high, low), {-gap}), counts) &&
                               !symbols.checked.overflowed;
            symbols.checked = before;
            return holds;
        };
        const bool is_plain = symbols.opaque_variables(a) == 0 && symbols.opaque_variables(b) == 0 &&
                              ((symbols.context(a) | symbols.context(b)) & ~any_counter) == 0;
        const bool wraps = inner.kind == atom_kind::mod || inner.kind == atom_kind::inside;
        const bool divides = inner.kind == atom_kind::floor_div || inner.kind == atom_kind::truncated_div;
        const bool clamps = inner.kind == atom_kind::min || inner.kind == atom_kind::max;
        if (is_plain && wraps && is_below({}, a, 0) && is_below(a, b, 1))
            value = a;
        else if (is_plain && divides && is_below({}, a, 0) && is_below(a, b, 1))
            value = {};
        else if (is_plain && clamps && is_below(a, b, 0))
            value = inner.kind == atom_kind::min ? a : b;
        else if (is_plain && clamps && is_below(b, a, 0))
            value = inner.kind == atom_kind::min ? b : a;
        else
            value = symbols.rebuilt(inner, a, b);
    }
    return symbols.add(without_idle_limits(symbols, {expr.constant, first.rest}, counts), value, first.coefficient);
}

/// Returns whether any read of a map has changed.
constexpr bool simplify_subscripts(graph& g, node& map) {
    bool changes = false;
    for (int n = 0; n < map.body.size() && map.kind == node_kind::map; ++n) {
        instruction& entry = map.body[n];
        if (entry.kind != instruction_kind::read) continue;
        bit_set opaque = 0;
        for (const affine& subscript : g.memlets[entry.code].subscripts)
            opaque |= g.symbols.opaque_variables(subscript);
        if (opaque == 0) continue;
        memlet_entry place = g.memlets[entry.code];
        for (affine& subscript : place.subscripts) subscript = without_idle_limits(g.symbols, subscript, map.counts);
        const int simpler = g.memlet_at(place.array, place.subscripts);
        if (g.memlets[simpler].axes != entry.axes) continue;
        changes = std::exchange(entry.code, simpler) != simpler || changes;
    }
    return changes;
}

} // namespace memlet::detail
