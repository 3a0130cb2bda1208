#pragma once

// A sum that divides its last axis into blocks gets an axis for the block and one for the place in it, so that what
// belongs to a block is read once.
//
//     y = sum k < n: w(k) s(k / b)        y  = sum q < n / b, r < b: w(b q + r) s(q)
//                                         y += sum k < n % b: w(n / b * b + k) s((n / b * b + k) / b)

#include <memlet/transform/edit.hpp>
#include <memlet/transform/simplify_subscripts.hpp>
#include <memlet/transform/split_by_divisor.hpp>

#include <cstdint>
#include <numeric>
#include <utility>

namespace memlet::detail {

constexpr bool divides_axis(const algebra& symbols, const atom& inner, int axis) {
    return (inner.kind == atom_kind::floor_div || inner.kind == atom_kind::truncated_div ||
            inner.kind == atom_kind::mod) &&
           symbols.bare_variable(inner.a) == axis;
}

/// By what the subscripts of a sum divide its last axis.
struct block_length {
    affine length{};       // the largest constant from 16 on, or else one that the call gives; 0 if there is none
    std::int64_t unit = 1; // a multiple of the small divisors, such as the 2 of two weights in a byte

    constexpr block_length(const graph& g, const node& sum) {
        const int axis = sum.counts.size - 1;
        for (const instruction& entry : sum.body)
            if (entry.kind == instruction_kind::read && has(sum.reduced, axis) && sum.counts.size + 1 < max_axes)
                for (const affine subscript : g.memlets[entry.code].subscripts) consider(g.symbols, subscript, axis);
    }

private:
    constexpr void consider(const algebra& symbols, affine expr, int axis) {
        for (int at = expr.terms; has(symbols.terms[at].opaque, axis); at = symbols.terms[at].rest) {
            if (symbols.terms[at].symbol < variable_count) continue;
            const atom& inner = symbols.atom_of(symbols.terms[at].symbol);
            if (!divides_axis(symbols, inner, axis)) continue;
            if (!inner.b.is_constant()) {
                if (length.is(0) && symbols.variables(inner.b) == 0 && symbols.context(inner.b) == 0) length = inner.b;
            } else if (inner.b.constant >= 16) {
                if (!length.is_constant() || inner.b.constant > length.constant) length = inner.b;
            } else if (inner.b.constant > 1) {
                unit = std::lcm(unit, inner.b.constant);
            }
        }
    }
};

/// Puts `quotient` and `remainder` in the place of those of `axis` by `length`.
constexpr affine with_digits(algebra& symbols, affine expr, int axis, affine length, affine quotient,
                             affine remainder) {
    const term first = symbols.terms[expr.terms];
    if (!has(first.opaque, axis)) return expr;
    affine value = symbols.variable(first.symbol);
    if (first.symbol >= variable_count) {
        const atom inner = symbols.atom_of(first.symbol);
        if (divides_axis(symbols, inner, axis) && inner.b == length) {
            value = inner.kind == atom_kind::mod ? remainder : quotient;
        } else {
            const affine a = with_digits(symbols, inner.a, axis, length, quotient, remainder);
            value = symbols.rebuilt(inner, a, with_digits(symbols, inner.b, axis, length, quotient, remainder));
        }
    }
    return symbols.add(with_digits(symbols, {expr.constant, first.rest}, axis, length, quotient, remainder), value,
                       first.coefficient);
}

/// Appends a sum over its whole blocks, and one over any terms that are left. Returns false if it has no blocks.
constexpr bool append_in_blocks(graph& g, const node& sum, list<node>& nodes) {
    algebra& symbols = g.symbols;
    const int axis = sum.counts.size - 1, place = axis + 1, spare = axis + 2;
    const block_length block(g, sum);
    if (block.length.is(0) || !is_rectangular(g, sum) || !symbols.is_at_most({}, sum.counts[axis]) ||
        loads(g, sum, g.target_of(sum)))
        return false;
    // Parts of a byte are picked out quickly only along a short axis of a constant length. Several of those then make a
    // block.
    const bool is_short = block.length.is_constant() && block.length.constant <= 256 &&
                          (block.length.constant == 32 || block.length.constant % 32 != 0);
    const bool has_pieces = block.unit > 1 && !is_short;
    const affine count = sum.counts[axis], length = symbols.max({1}, block.length);
    const affine piece = has_pieces ? affine{std::lcm(block.unit, std::int64_t{32})} : length;
    const affine pieces = has_pieces ? symbols.max({1}, symbols.floor_div(length, piece)) : affine{1};
    // If this is 0, all terms are left over.
    affine is_valid = symbols.apply(atom_kind::exceeds, block.length, {});
    if (has_pieces)
        is_valid =
            symbols.min(is_valid, symbols.subtract({1}, symbols.differs(symbols.multiply(piece, pieces), length)));
    loop_counts counts = sum.counts;
    counts[axis] = symbols.multiply(symbols.floor_div(count, piece), is_valid);
    counts.push(piece.is_constant() ? piece : symbols.min(piece, count));

    // `spare` stands for the number of the piece while `axis` still has its old meaning.
    const affine quotient = symbols.floor_div(symbols.variable(spare), pieces);
    const affine earlier = symbols.subtract(symbols.variable(spare), symbols.multiply(pieces, quotient));
    const affine remainder = symbols.add(symbols.variable(place), symbols.multiply(piece, earlier));
    substitution digits;
    digits.bind(axis, symbols.add(symbols.variable(place), symbols.multiply(piece, symbols.variable(axis))));
    digits.bind(spare, symbols.variable(axis));
    const auto split = [&](affine expr) {
        expr = symbols.substitute(with_digits(symbols, expr, axis, block.length, quotient, remainder), digits);
        return without_idle_limits(symbols, with_quotients_reduced(symbols, expr, axis), counts);
    };
    node& whole = nodes[nodes.push(with_affines(g, sum, split, stay))];
    whole.counts = counts, whole.reduced |= bit(place);
    if (is_valid.is(1) && piece.is_constant() && exact_quotient(symbols, count, piece.constant).known) return true;

    const affine done = symbols.multiply(counts[axis], piece);
    // Less than a piece lies in one block, whose scale is then read once.
    const affine last = symbols.floor_div(counts[axis], pieces);
    const affine within = symbols.subtract(symbols.variable(axis), symbols.multiply(length, last));
    substitution after;
    after.bind(axis, symbols.add(symbols.variable(axis), done));
    const auto shifted = [&](affine expr) {
        if (is_valid.is(1)) expr = with_digits(symbols, expr, axis, block.length, last, within);
        return symbols.substitute(expr, after);
    };
    node rest = with_affines(g, sum, shifted, stay);
    rest.counts[axis] = symbols.max({}, symbols.subtract(count, done));
    rest.accumulates = true;
    nodes.push(scope_node(node_kind::branch, symbols.min({1}, rest.counts[axis]), sum.depth, sum.line));
    ++nodes[nodes.push(std::move(rest))].depth;
    return true;
}

/// Splits the sum at `position` into blocks, if it has any. Returns how many nodes now follow it.
constexpr int split_sum_into_blocks(graph& g, int position) {
    const int axis = g.nodes[position].counts.size - 1;
    list<node> nodes;
    if (axis <= 0 || g.nodes[position].combiner != ops::code<ops::add> || g.nodes[position].reduced != bit(axis) ||
        !append_in_blocks(g, g.nodes[position], nodes))
        return 0;
    const int added = nodes.size() - 1;
    splice(g, position, position + 1, nodes);
    return added;
}

} // namespace memlet::detail
