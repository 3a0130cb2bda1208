#pragma once

// An instruction of a tasklet, seen as a product.

#include <memlet/graph/graph.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <concepts>
#include <initializer_list>

namespace memlet::detail::passes {

struct factorisation {
    list<int> invariant; // instructions that depend on no axis
    list<int> varying;
    bool negated = false;
};

/// Moving a factor changes no integer, but it may take a real out of range.
constexpr bool is_exact(dtype type) { return kind_of(type) <= number_kind::integer; }

/// Whether an instruction is a product of reals that only scales one of its operands: the other has no further axis,
/// and none that is `summed`. Users write such a scale to keep a sum in range, so it must stay where it is.
constexpr bool is_scaling(const tasklet& body, int id, bit_set summed, int depth = 6) {
    const instruction& entry = body[id];
    if (!entry.is(ops::code<ops::multiply>) || is_exact(entry.type) || depth == 0) return false;
    for (const int side : {0, 1}) {
        const bit_set scale = body[entry.operands[side]].axes;
        const int scaled = entry.operands[1 - side];
        if ((scale & (summed | ~body[scaled].axes)) == 0 &&
            (!body[scaled].is(ops::code<ops::multiply>) || is_scaling(body, scaled, summed, depth - 1)))
            return true;
    }
    return false;
}

/// Takes apart all products that are not `kept_whole`. Stops at `depth`, so that a value squared again and again is not
/// taken apart into 2^n factors.
template <std::predicate<int> KeptWhole>
constexpr void factorise(const tasklet& body, int id, factorisation& product, const KeptWhole& kept_whole,
                         int depth = 6) {
    const instruction& entry = body[id];
    if (entry.axes == 0) {
        product.invariant.push(id);
    } else if (depth > 0 && entry.is(ops::code<ops::multiply>) && !kept_whole(id)) {
        factorise(body, entry.operands[0], product, kept_whole, depth - 1);
        factorise(body, entry.operands[1], product, kept_whole, depth - 1);
    } else if (depth > 0 && entry.is(ops::code<ops::negate>)) {
        product.negated = !product.negated;
        factorise(body, entry.operands[0], product, kept_whole, depth - 1);
    } else {
        product.varying.push(id);
    }
}

constexpr factorisation all_factors(const tasklet& body, int id) {
    factorisation product;
    factorise(body, id, product, [](int /*id*/) { return false; });
    return product;
}

/// Whether an instruction of a map's term counts as one factor: it is a scaled array, or a product with other readers.
constexpr bool is_one_factor(const node& map, int id) {
    return (id + 1 < map.body.size() && map.body[id].is_rounded) || is_scaling(map.body, id, map.reduced);
}

/// The product of some instructions that stand in `builder` at `ids`.
constexpr int product_of(tasklet_builder& builder, const list<int>& ids, const list<int>& factors, dtype type) {
    int product = factors.empty() ? builder.number(1, type) : ids[factors[0]];
    for (int n = 1; n < factors.size(); ++n) product = builder.apply<ops::multiply>(product, ids[factors[n]]);
    return product;
}

constexpr int scale_of(tasklet_builder& builder, const list<int>& ids, const factorisation& product, dtype type) {
    if (product.invariant.empty()) return builder.number(product.negated ? -1 : 1, type);
    const int scale = product_of(builder, ids, product.invariant, type);
    return product.negated ? builder.apply<ops::negate>(scale) : scale;
}

} // namespace memlet::detail::passes
