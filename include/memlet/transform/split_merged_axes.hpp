#pragma once

// A map that writes through a quotient and a remainder of one axis, as one that assigns to a reshape does, gets an axis
// for each.
//
//     map i < m n: y(i / n, i % n) = x(i)          map q < m, r < n: y(q, r) = x(q n + r)

#include <memlet/transform/edit.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail {

/// The atom that an expression is, or null.
constexpr const atom* lone_atom(const algebra& symbols, affine expr) {
    const term& only = symbols.terms[expr.terms];
    const bool is_lone = expr.constant == 0 && only.rest == 0 && only.coefficient == 1 && only.symbol >= variable_count;
    return is_lone ? &symbols.atom_of(only.symbol) : nullptr;
}

/// `expr` with `value` wherever it has the atom `old`.
constexpr affine with_atom_replaced(algebra& symbols, affine expr, affine old, affine value) {
    const term first = symbols.terms[expr.terms];
    if (first.opaque == 0) return expr;
    affine own = symbols.variable(first.symbol);
    if (own == old) {
        own = value;
    } else if (first.symbol >= variable_count && symbols.variables(own) != 0) {
        const atom inner = symbols.atom_of(first.symbol);
        const affine a = with_atom_replaced(symbols, inner.a, old, value);
        own = symbols.rebuilt(inner, a, with_atom_replaced(symbols, inner.b, old, value));
    }
    return symbols.add(with_atom_replaced(symbols, {expr.constant, first.rest}, old, value), own, first.coefficient);
}

/// Multiplies `constant` by the literal factors of an expression, and lists the others.
constexpr void list_factors(algebra& symbols, affine expr, std::int64_t& constant, list<affine>& factors) {
    const term only = symbols.terms[expr.terms];
    if (expr.is_constant()) {
        constant = wrapping_multiply(constant, expr.constant);
    } else if (expr.constant != 0 || only.rest != 0 || only.symbol < variable_count) {
        factors.push(expr);
    } else {
        constant = wrapping_multiply(constant, only.coefficient);
        const atom inner = symbols.atom_of(only.symbol);
        if (inner.kind != atom_kind::product) return static_cast<void>(factors.push(symbols.variable(only.symbol)));
        list_factors(symbols, inner.a, constant, factors), list_factors(symbols, inner.b, constant, factors);
    }
}

constexpr bool are_same_product(algebra& symbols, affine a, affine b) {
    std::int64_t constants[] = {1, 1};
    list<affine> first, second;
    list_factors(symbols, a, constants[0], first), list_factors(symbols, b, constants[1], second);
    return constants[0] == constants[1] &&
           std::is_permutation(first.begin(), first.end(), second.begin(), second.end());
}

/// For a map with no ordered or reduced axes. It is left as it is unless its count is known to be a whole multiple.
constexpr void split_merged_axes(graph& g, node& map) {
    algebra& symbols = g.symbols;
    const array target = g.arrays[g.target_of(map)];
    for (int last = target.rank() - 1; last > 0 && map.counts.size < max_axes; --last) {
        const affine remainder = g.memlets[map.write].subscripts[last];
        const atom* const found = lone_atom(symbols, remainder);
        if (found == nullptr || found->kind != atom_kind::mod || !is_rectangular(g, map)) continue;
        const affine length = found->b;
        const int axis = symbols.bare_variable(found->a);
        if (axis == none || symbols.variables(length) != 0 || !symbols.is_at_most({}, length) || length.is(0)) continue;
        // The axes before it that the same one runs through.
        affine outer{1}, product = length;
        for (int n = last - 1; n >= 0 && has(symbols.variables(g.memlets[map.write].subscripts[n]), axis); --n)
            outer = symbols.multiply(outer, target.extents[n]), product = symbols.multiply(product, target.extents[n]);
        if (!are_same_product(symbols, unclamped(symbols, map.counts[axis]), product)) continue;

        const affine whole = symbols.variable(axis), digit = symbols.variable(map.counts.size);
        const affine quotient = symbols.floor_div(whole, length), mark = symbols.variable(max_axes);
        substitution axes;
        axes.bind(axis, symbols.add(symbols.multiply(whole, length), digit));
        axes.bind(max_axes, whole);
        const auto split = [&](affine expr) {
            expr = with_atom_replaced(symbols, with_atom_replaced(symbols, expr, remainder, digit), quotient, mark);
            return symbols.substitute(expr, axes);
        };
        map = with_affines(g, map, split, stay);
        map.counts[axis] = outer, map.counts.push(length);
        for (int& named : map.named_axes) named = named == axis ? none : named;
    }
}

} // namespace memlet::detail
