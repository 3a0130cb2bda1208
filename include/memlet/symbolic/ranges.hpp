#pragma once

// The values that an affine expression takes over a loop nest.

#include <memlet/symbolic/affine.hpp>

namespace memlet::detail {

/// Iteration counts of nested loops; axis n runs from 0 to counts[n]. A count may depend on earlier axes, and is then
/// empty where negative.
using loop_counts = small_list<affine, max_axes>;

/// The number of steps from `begin` towards `end`; negative where the range is empty.
constexpr affine iteration_count(algebra& symbols, affine begin, affine end, affine step) {
    const affine direction = symbols.max({-1}, symbols.min({1}, step));
    affine length = symbols.subtract(end, begin);
    if ((symbols.context(length) & reads_data) != 0) length = symbols.apply(atom_kind::span, end, begin);
    return symbols.floor_div(symbols.add(length, symbols.subtract(step, direction)), step);
}

/// Inside a loop its count is positive, so a clamp at 0 says nothing there.
constexpr affine unclamped(const algebra& symbols, affine count) {
    const term& first = symbols.terms[count.terms];
    if (count.constant != 0 || first.coefficient != 1 || first.rest != 0 || first.symbol < variable_count) return count;
    const atom& inner = symbols.atom_of(first.symbol);
    return inner.kind == atom_kind::max && inner.a.is(0) ? inner.b : count;
}

constexpr bound extreme(algebra& symbols, affine expr, const loop_counts& counts, bool upper, bit_set over = 0);

constexpr bound extreme_of_atom(algebra& symbols, atom inner, const loop_counts& counts, bool upper, bit_set over) {
    const bool positive_divisor = inner.b.is_constant() && inner.b.constant > 0;
    const bool divides = inner.kind == atom_kind::floor_div || inner.kind == atom_kind::truncated_div;
    const auto below = [&](affine limit, bool known) {
        return bound{upper ? symbols.add(limit, {-1}) : affine{}, known};
    };
    switch (inner.kind) {
    case atom_kind::exceeds:
    case atom_kind::differs: return below({2}, true);
    case atom_kind::mod: return below(symbols.max({1}, inner.b), symbols.is_at_most({}, inner.b));
    case atom_kind::inside: return below(inner.b, true);
    case atom_kind::counter: return below(unclamped(symbols, inner.a), !upper || inner.b.is(1));
    case atom_kind::load:
    case atom_kind::datum: return {};
    default: break;
    }
    const bound a = extreme(symbols, inner.a, counts, upper, over);
    const bound b = extreme(symbols, inner.b, counts, upper, over);
    if (a.known != b.known && inner.kind == (upper ? atom_kind::min : atom_kind::max)) return a.known ? a : b;
    if (!a.known || !b.known) return {};
    if (inner.kind == atom_kind::min || inner.kind == atom_kind::max || (divides && positive_divisor))
        return {symbols.apply(inner.kind, a.value, b.value), true};
    const bool fixed_divisor = symbols.variables(inner.b) == 0 && (symbols.context(inner.b) & over) == 0;
    if (inner.kind != atom_kind::product && !(divides && fixed_divisor)) return {};

    // Monotonic in each operand, in a direction that only the call knows: the extreme is at a corner.
    const bound other_a = extreme(symbols, inner.a, counts, !upper, over);
    const bound other_b = extreme(symbols, inner.b, counts, !upper, over);
    affine best = symbols.apply(inner.kind, a.value, b.value);
    for (int corner = 1; corner < 4; ++corner) {
        const affine value =
            symbols.apply(inner.kind, corner % 2 == 0 ? a.value : other_a.value, corner < 2 ? b.value : other_b.value);
        best = upper ? symbols.max(best, value) : symbols.min(best, value);
    }
    return {best, other_a.known && other_b.known};
}

/// An affine expression free of axes, and of the context `over`, that no value of `expr` in the nest exceeds (`upper`)
/// or falls below.
constexpr bound extreme(algebra& symbols, affine expr, const loop_counts& counts, bool upper, bit_set over) {
    while (symbols.variables(expr) != 0 || (symbols.context(expr) & over) != 0) {
        // Atoms and inner axes sort last, and go first: their bounds may bring in outer axes, and those counters.
        const bool has_axes = symbols.variables(expr) != 0;
        term last;
        for (int at = expr.terms; at != 0; at = symbols.terms[at].rest)
            if ((has_axes ? symbols.terms[at].variables : symbols.terms[at].context & over) != 0)
                last = symbols.terms[at];
        const bool upward = (last.coefficient > 0) == upper;
        bound limit{{}, true};
        if (last.symbol >= variable_count)
            limit = extreme_of_atom(symbols, symbols.atom_of(last.symbol), counts, upward, over);
        else if (upward)
            limit.value = symbols.add(unclamped(symbols, counts[last.symbol]), {-1});
        if (!limit.known) return {};
        expr = symbols.replace_term(expr, last.symbol, limit.value);
    }
    return {expr, true};
}

/// Whether minima with constants keep an expression from exceeding `limit`.
constexpr bool is_capped_at(const algebra& symbols, affine expr, std::int64_t limit) {
    if (expr.is_constant()) return expr.constant <= limit;
    const term& only = symbols.terms[expr.terms];
    if (expr.constant != 0 || only.rest != 0 || only.coefficient != 1 || only.symbol < variable_count) return false;
    const atom& inner = symbols.atom_of(only.symbol);
    if (inner.kind != atom_kind::min && inner.kind != atom_kind::max) return false;
    const bool first = is_capped_at(symbols, inner.a, limit);
    return first == (inner.kind == atom_kind::min) ? first : is_capped_at(symbols, inner.b, limit);
}

/// Like `is_at_most(0, expr)`, but splits into cases at the first few minima and maxima.
constexpr bool proves_nonnegative(algebra& symbols, affine expr, int splits = 3) {
    if (symbols.is_at_most({}, expr)) return true;
    for (int at = expr.terms; at != 0 && splits > 0; at = symbols.terms[at].rest) {
        const term entry = symbols.terms[at];
        if (entry.symbol < variable_count) continue;
        const atom inner = symbols.atom_of(entry.symbol);
        if (inner.kind != atom_kind::min && inner.kind != atom_kind::max) continue;
        const bool either_will_do = (inner.kind == atom_kind::max) == (entry.coefficient > 0);
        const bool first = proves_nonnegative(symbols, symbols.replace_term(expr, entry.symbol, inner.a), splits - 1);
        if (first == either_will_do) return first;
        return proves_nonnegative(symbols, symbols.replace_term(expr, entry.symbol, inner.b), splits - 1);
    }
    return false;
}

/// True only if `expr` is non-negative at every point of the nest.
constexpr bool proves_nonnegative(algebra& symbols, affine expr, const loop_counts& counts) {
    const bound least = extreme(symbols, expr, counts, false);
    if (!least.known || proves_nonnegative(symbols, least.value)) return least.known;
    if ((symbols.context(least.value) & any_counter) == 0) return false;
    const bound in_any_iteration = extreme(symbols, least.value, counts, false, any_counter);
    return in_any_iteration.known && proves_nonnegative(symbols, in_any_iteration.value);
}

/// Whether `expr` moves in equal steps along each of `axes`, whatever the others are.
constexpr bool is_linear(const algebra& symbols, affine expr, bit_set axes) {
    for (int at = expr.terms; (symbols.terms[at].opaque & axes) != 0; at = symbols.terms[at].rest) {
        if (symbols.terms[at].symbol < variable_count) continue;
        const atom& inner = symbols.atom_of(symbols.terms[at].symbol);
        const bool in_a = (symbols.variables(inner.a) & axes) != 0;
        const bool in_b = (symbols.variables(inner.b) & axes) != 0;
        if (!in_a && !in_b) continue;
        if (inner.kind != atom_kind::product || in_a == in_b || !is_linear(symbols, in_a ? inner.a : inner.b, axes))
            return false;
    }
    return true;
}

/// Whether `axes` are the digits of `expr`, as in i * columns + j, so that its value tells theirs.
constexpr bool are_digits(algebra& symbols, affine expr, bit_set axes, const loop_counts& counts) {
    if (!is_linear(symbols, expr, axes)) return false;
    substitution origin;
    for (bit_set rest = axes; rest != 0; rest &= rest - 1) origin.bind(lowest(rest), {});
    affine weights[max_axes];
    for (bit_set rest = axes; rest != 0; rest &= rest - 1) {
        substitution next = origin;
        next.bind(lowest(rest), {1});
        const affine there = symbols.substitute(expr, next);
        weights[lowest(rest)] = symbols.subtract(there, symbols.substitute(expr, origin));
        if ((symbols.variables(weights[lowest(rest)]) | symbols.variables(counts[lowest(rest)])) != 0) return false;
    }
    for (affine span{1}; axes != 0;) {
        int digit = -1;
        for (bit_set rest = axes; rest != 0; rest &= rest - 1) {
            const affine weight = weights[lowest(rest)];
            if (symbols.is_at_most(span, weight) && (digit < 0 || symbols.is_at_most(weight, weights[digit])))
                digit = lowest(rest);
        }
        if (digit < 0) return false;
        span = symbols.multiply(weights[digit], unclamped(symbols, counts[digit]));
        axes &= ~bit(digit);
    }
    return true;
}

} // namespace memlet::detail
