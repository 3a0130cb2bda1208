#pragma once

// The values that a form takes over a loop nest.

#include <memlet/symbolic/affine.hpp>

namespace memlet::detail {

/// Trip counts of nested loops; axis n runs from 0 to counts[n]. A count may depend on earlier axes, and is then
/// empty where negative.
using loop_counts = small_list<affine, max_axes>;

/// The number of steps from `begin` towards `end`; negative where the range is empty.
constexpr affine trip_count(algebra& symbols, affine begin, affine end, affine step) {
    const affine direction = symbols.max({-1}, symbols.min({1}, step));
    return symbols.floor_div(symbols.add(symbols.subtract(end, begin), symbols.subtract(step, direction)), step);
}

/// Inside a loop its count is positive, so a clamp at 0 says nothing there.
constexpr affine unclamped(const algebra& symbols, affine count) {
    const term& first = symbols.terms[count.terms];
    if (count.constant != 0 || first.coefficient != 1 || first.rest != 0 || first.symbol < variable_count) return count;
    const atom& inner = symbols.atom_of(first.symbol);
    return inner.kind == atom_kind::max && inner.a.is(0) ? inner.b : count;
}

struct bound {
    affine value;
    bool known = false;
};

constexpr bound extreme(algebra& symbols, affine form, const loop_counts& counts, bool upper);

constexpr bound extreme_of_atom(algebra& symbols, atom inner, const loop_counts& counts, bool upper) {
    const bool positive_divisor = inner.b.is_constant() && inner.b.constant > 0;
    const bool divides = inner.kind == atom_kind::floor_div || inner.kind == atom_kind::truncated_div;
    if (inner.kind == atom_kind::differs) return {{upper ? 1 : 0}, true};
    if (inner.kind == atom_kind::mod) return {{upper ? inner.b.constant - 1 : 0}, positive_divisor};
    const bound a = extreme(symbols, inner.a, counts, upper);
    const bound b = extreme(symbols, inner.b, counts, upper);
    if (!a.known || !b.known) return {};
    if (inner.kind == atom_kind::min || inner.kind == atom_kind::max || (divides && positive_divisor))
        return {symbols.apply(inner.kind, a.value, b.value), true};
    if (inner.kind != atom_kind::product && !(divides && symbols.variables(inner.b) == 0)) return {};

    // Monotonic in each operand, in a direction that only the call knows: the extreme is at a corner.
    const bound other_a = extreme(symbols, inner.a, counts, !upper);
    const bound other_b = extreme(symbols, inner.b, counts, !upper);
    affine best = symbols.apply(inner.kind, a.value, b.value);
    for (int corner = 1; corner < 4; ++corner) {
        const affine value =
            symbols.apply(inner.kind, corner % 2 == 0 ? a.value : other_a.value, corner < 2 ? b.value : other_b.value);
        best = upper ? symbols.max(best, value) : symbols.min(best, value);
    }
    return {best, other_a.known && other_b.known};
}

/// A form free of axes that no value of `form` in the nest exceeds (`upper`) or falls below.
constexpr bound extreme(algebra& symbols, affine form, const loop_counts& counts, bool upper) {
    while (symbols.variables(form) != 0) {
        // Atoms and inner axes sort last, and go first: their bounds may bring in outer axes.
        term last;
        for (int at = form.terms; at != 0; at = symbols.terms[at].rest)
            if (symbols.terms[at].variables != 0) last = symbols.terms[at];
        const bool upward = (last.coefficient > 0) == upper;
        bound limit{{}, true};
        if (last.symbol >= variable_count)
            limit = extreme_of_atom(symbols, symbols.atom_of(last.symbol), counts, upward);
        else if (upward)
            limit.value = symbols.add(unclamped(symbols, counts[last.symbol]), {-1});
        if (!limit.known) return {};
        form = symbols.replace_term(form, last.symbol, limit.value);
    }
    return {form, true};
}

/// Like `is_at_most(0, form)`, but splits into cases at the first few minima and maxima.
constexpr bool proves_nonnegative(algebra& symbols, affine form, int splits = 3) {
    if (symbols.is_at_most({}, form)) return true;
    for (int at = form.terms; at != 0 && splits > 0; at = symbols.terms[at].rest) {
        const term entry = symbols.terms[at];
        if (entry.symbol < variable_count) continue;
        const atom inner = symbols.atom_of(entry.symbol);
        if (inner.kind != atom_kind::min && inner.kind != atom_kind::max) continue;
        const bool either_will_do = (inner.kind == atom_kind::max) == (entry.coefficient > 0);
        const bool first = proves_nonnegative(symbols, symbols.replace_term(form, entry.symbol, inner.a), splits - 1);
        if (first == either_will_do) return first;
        return proves_nonnegative(symbols, symbols.replace_term(form, entry.symbol, inner.b), splits - 1);
    }
    return false;
}

/// True only if `form` is non-negative at every point of the nest.
constexpr bool proves_nonnegative(algebra& symbols, affine form, const loop_counts& counts) {
    const bound least = extreme(symbols, form, counts, false);
    return least.known && proves_nonnegative(symbols, least.value);
}

} // namespace memlet::detail
