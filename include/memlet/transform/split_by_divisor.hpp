#pragma once

// A map that divides its contiguous axis by a small number, as upsampling and checkerboards do, gets an axis for the
// quotient and one for the remainder. Its subscripts are then plain again.
//
//     map j < n: y(j) = x(j / 2)          map q < n / 2, r < 2: y(2 q + r) = x(q)
//                                         map j < n % 2: y(n / 2 * 2 + j) = x((n / 2 * 2 + j) / 2)

#include <memlet/transform/edit.hpp>
#include <memlet/transform/simplify_subscripts.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail {

inline constexpr std::int64_t max_split_divisor = 4;

constexpr bool divides_by_constant(const atom& inner) {
    return (inner.kind == atom_kind::floor_div || inner.kind == atom_kind::truncated_div ||
            inner.kind == atom_kind::mod) &&
           inner.b.is_constant() && inner.b.constant > 1;
}

constexpr bool takes_quotient(const atom& inner) {
    return divides_by_constant(inner) && inner.b.constant <= max_split_divisor;
}

/// Whether the dividend of a quotient is `step` times `axis`, plus a rest that can be divided by itself.
constexpr bool follows_axis(algebra& symbols, const atom& quotient, int axis, std::int64_t step) {
    if (symbols.coefficient(quotient.a, axis) != step || has(symbols.opaque_variables(quotient.a), axis)) return false;
    const affine left = symbols.replace_term(quotient.a, axis, {});
    return symbols.is_at_most({}, {0, left.terms}) && left.constant < INT32_MAX &&
           left.constant >= (quotient.kind == atom_kind::truncated_div ? 0 : INT32_MIN);
}

/// The number by which an affine expression divides `axis` plus an offset; 0 if there is none.
constexpr std::int64_t divisor_of(algebra& symbols, affine expr, int axis) {
    for (int at = expr.terms; has(symbols.terms[at].opaque, axis); at = symbols.terms[at].rest) {
        if (symbols.terms[at].symbol < variable_count) continue;
        const atom inner = symbols.atom_of(symbols.terms[at].symbol);
        if (takes_quotient(inner) && follows_axis(symbols, inner, axis, 1)) return inner.b.constant;
        for (const affine operand : {inner.a, inner.b})
            if (const std::int64_t found = divisor_of(symbols, operand, axis); found != 0) return found;
    }
    return 0;
}

/// Moves `axis` out of the quotients in which it is multiplied by the divisor, or by a multiple of that.
constexpr affine with_quotients_reduced(algebra& symbols, affine expr, int axis) {
    const term first = symbols.terms[expr.terms];
    if (!has(first.opaque, axis)) return expr;
    affine value = symbols.variable(first.symbol);
    if (first.symbol >= variable_count) {
        atom inner = symbols.atom_of(first.symbol);
        inner.a = with_quotients_reduced(symbols, inner.a, axis);
        inner.b = with_quotients_reduced(symbols, inner.b, axis);
        const std::int64_t step = symbols.coefficient(inner.a, axis);
        const bool reduces = divides_by_constant(inner) && step > 0 && step % inner.b.constant == 0 &&
                             follows_axis(symbols, inner, axis, step);
        value = symbols.rebuilt(inner, reduces ? symbols.replace_term(inner.a, axis, {}) : inner.a, inner.b);
        if (reduces && inner.kind != atom_kind::mod)
            value = symbols.add(value, symbols.variable(axis), step / inner.b.constant);
    }
    return symbols.add(with_quotients_reduced(symbols, {expr.constant, first.rest}, axis), value, first.coefficient);
}

/// How often `divisor` goes into a count, if it is known to leave nothing over.
constexpr bound exact_quotient(algebra& symbols, affine count, std::int64_t divisor) {
    const affine dividend = unclamped(symbols, count);
    bound quotient{{dividend.constant / divisor}, dividend.constant % divisor == 0};
    for (int at = dividend.terms; at != 0; at = symbols.terms[at].rest) {
        const term entry = symbols.terms[at];
        quotient.known = quotient.known && entry.coefficient % divisor == 0;
        quotient.value = symbols.add(quotient.value, symbols.variable(entry.symbol), entry.coefficient / divisor);
    }
    return {symbols.max({}, quotient.value), quotient.known};
}

/// Splits an axis of the plain map at `position`. Returns how many nodes now follow it for the points left over.
constexpr int split_by_divisor(graph& g, int position, int axis, std::int64_t divisor) {
    algebra& symbols = g.symbols;
    const node map = g.nodes[position];
    const int rest = map.counts.size;
    const bound exact = exact_quotient(symbols, map.counts[axis], divisor);
    const affine whole = exact.known ? exact.value : symbols.floor_div(map.counts[axis], {divisor});
    substitution digits;
    digits.bind(axis, symbols.add(symbols.variable(rest), symbols.variable(axis), divisor));
    list<node> nodes;
    nodes.push(with_affines(
        g, map, [&](affine expr) { return with_quotients_reduced(symbols, symbols.substitute(expr, digits), axis); },
        stay));
    nodes[0].counts[axis] = whole;
    nodes[0].counts.push({divisor});
    if (!exact.known) {
        substitution after;
        after.bind(axis, symbols.add(symbols.variable(axis), whole, divisor));
        nodes.push(rewritten(g, map, after, stay));
        nodes[1].counts[axis] = symbols.apply(atom_kind::mod, map.counts[axis], {divisor});
        nodes[1].run_as(in_vectors, map_role::border);
    }
    splice(g, position, position + 1, nodes);
    return exact.known ? 0 : 1;
}

/// Joins the last two axes of a plain map that writes them as one, as under a reshape. Returns whether it does.
constexpr bool merge_blocks(graph& g, node& map) {
    algebra& symbols = g.symbols;
    const int last = map.counts.size - 1;
    const coordinates place = g.memlets[map.write].subscripts;
    if (last < 1 || place.size != last || !is_rectangular(g, map)) return false;
    const affine length = map.counts[last], flat = symbols.variable(last - 1);
    if (place[last - 1] != symbols.add(symbols.variable(last), symbols.multiply(length, flat))) return false;
    substitution digits;
    digits.bind(last - 1, symbols.floor_div(flat, length));
    digits.bind(last, symbols.subtract(flat, symbols.multiply(length, symbols.floor_div(flat, length))));
    const affine count = symbols.multiply(map.counts[last - 1], length);
    map = rewritten(g, map, digits, stay);
    map.counts[last - 1] = count, --map.counts.size;
    map.named_axes = {};
    return true;
}

/// Like `split_by_divisor`, if the map divides the axis along which it writes neighbours.
constexpr int split_at_quotients(graph& g, int position) {
    const node& map = g.nodes[position];
    std::int64_t divisor = 0;
    int axis = none;
    const auto consider = [&](affine expr) {
        for (bit_set rest = g.symbols.opaque_variables(expr); rest != 0 && divisor == 0; rest &= rest - 1)
            if (axis = lowest(rest); stride_penalty(g, map.write, axis) == 0)
                divisor = divisor_of(g.symbols, expr, axis);
    };
    for (const instruction& entry : map.body) {
        if (entry.kind == instruction_kind::symbolic) consider(entry.value);
        if (entry.kind == instruction_kind::read)
            for (const affine subscript : g.memlets[entry.code].subscripts) consider(subscript);
    }
    if (divisor == 0 || map.counts.size == max_axes || !is_rectangular(g, map) || map.counts[axis].is_constant() ||
        !g.symbols.is_at_most({}, map.counts[axis]))
        return 0;
    return split_by_divisor(g, position, axis, divisor);
}

} // namespace memlet::detail
