#pragma once

// A step of a tasklet, seen as a product.

#include <memlet/graph/graph.hpp>
#include <memlet/graph/tasklet_builder.hpp>

namespace memlet::detail::passes {

struct factorisation {
    list<int> invariant; // steps that depend on no axis
    list<int> varying;
    bool negated = false;
};

/// Stops at `depth`, so that a value squared again and again is not taken apart into 2^n factors.
constexpr void factorise(const tasklet& body, int id, factorisation& product, int depth = 6) {
    const step& entry = body[id];
    if (entry.axes == 0) {
        product.invariant.push(id);
    } else if (depth > 0 && entry.is(ops::code<ops::multiply>)) {
        factorise(body, entry.operands[0], product, depth - 1);
        factorise(body, entry.operands[1], product, depth - 1);
    } else if (depth > 0 && entry.is(ops::code<ops::negate>)) {
        product.negated = !product.negated;
        factorise(body, entry.operands[0], product, depth - 1);
    } else {
        product.varying.push(id);
    }
}

/// The product of some steps that stand in `builder` at `ids`.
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
