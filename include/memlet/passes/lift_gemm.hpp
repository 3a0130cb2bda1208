#pragma once

// A sum over k of something without n times something without m is a GEMM, however its operands are transposed,
// sliced or scaled. Matrix-vector products stay maps, which can fuse with their neighbours.

#include <memlet/graph/analysis.hpp>
#include <memlet/graph/rewrite.hpp>
#include <memlet/graph/scheduled_loops.hpp>
#include <memlet/library/gemm.hpp>
#include <memlet/passes/factors.hpp>

#include <utility>

namespace memlet::detail::passes {

/// Up to this many multiply-adds, known while compiling, inline code beats a library call.
inline constexpr int max_inline_product = 1024;

struct product_shape {
    int m = none, n = none;
    list<int> left, right; // the factors of A and of B
};

/// The last two axes that no factor has both of, each in a factor that also runs along k.
constexpr product_shape shape_of_product(const node& sum, const list<int>& factors) {
    for (int n = sum.counts.size - 1; n > 0; --n) {
        for (int m = n - 1; m >= 0 && !has(sum.reduced, n); --m) {
            product_shape shape{m, n, {}, {}};
            bit_set left = 0;
            bit_set right = 0;
            for (const int factor : factors) {
                const bit_set axes = sum.body[factor].axes;
                (has(axes, n) ? shape.right : shape.left).push(factor);
                (has(axes, n) ? right : left) |= axes;
            }
            if (!has(sum.reduced, m) && has(left, m) && !has(right, m) && (left & right & sum.reduced) != 0)
                return shape;
        }
    }
    return {};
}

/// The product of `factors` as a memlet over the axes of `sum`; computed by a map of its own unless it is one already.
constexpr int matrix_operand(graph& g, const node& sum, const list<int>& factors, list<node>& nodes) {
    const step& first = sum.body[factors[0]];
    if (factors.size() == 1 && first.kind == step_kind::read && library::gemm::can_address(g, first.code))
        return first.code;
    bit_set axes = 0;
    for (const int factor : factors) axes |= sum.body[factor].axes;
    bool bounds_checked = !g.sites.empty();
    for (const check& condition : g.checks)
        bounds_checked = bounds_checked || condition.failure == fault_kind::out_of_bounds;
    substitution compacted;
    node producer = producer_over(g, sum, axes, bounds_checked, compacted);
    tasklet_builder builder(g);
    producer.body = builder.finish(product_of(builder, builder.copy(sum.body, compacted), factors, first.type));
    const int operand = add_transient(g, first.type, sum.counts, axes);
    producer.write = renamed(g, operand, compacted);
    nodes.push(std::move(producer));
    return operand;
}

/// Appends the GEMM that `sum` is, after any maps that prepare its operands. Returns false if it is none.
constexpr bool append_as_gemm(graph& g, const node& sum, list<node>& nodes) {
    using library::gemm;
    if (!sum.is_reduction() || sum.combiner != ops::code<ops::add> || !is_single(sum.reduced) || sum.counts.size < 3)
        return false;
    if (is_scheduled(g, sum)) return false;
    const dtype type = sum.body.back().type;
    if (!gemm::supports(type) || !is_rectangular(g, sum) || is_small(sum.counts, max_inline_product) ||
        !gemm::can_address(g, sum.write))
        return false;
    // A sum that is known to have no points keeps no bounds checks, so its operands must not be computed apart.
    for (const affine& count : sum.counts)
        if (count.is_constant() && count.constant <= 0) return false;
    factorisation product;
    factorise(sum.body, sum.body.size() - 1, product);
    const product_shape shape = shape_of_product(sum, product.varying);
    if (shape.m == none) return false;
    const int a = matrix_operand(g, sum, shape.left, nodes);
    const int b = matrix_operand(g, sum, shape.right, nodes);

    node lifted{sum, {}};
    lifted.kind = node_kind::library;
    lifted.library = gemm::tag;
    lifted.counts = {};
    substitution order;
    const auto append_axis = [&](int axis) {
        order.bind(axis, g.symbols.variable(lifted.counts.size));
        lifted.counts.push(sum.counts[axis]);
    };
    for (int axis = 0; axis < sum.counts.size; ++axis)
        if (axis != shape.m && axis != shape.n && !has(sum.reduced, axis)) append_axis(axis);
    append_axis(shape.m);
    append_axis(shape.n);
    append_axis(lowest(sum.reduced));
    lifted.reduced = bit(gemm::k_axis(lifted));
    lifted.write = renamed(g, sum.write, order);

    tasklet_builder builder(g);
    const list<int> ids = builder.copy(sum.body, order);
    lifted.inputs = {{builder.read(renamed(g, a, order)), builder.read(renamed(g, b, order)),
                      scale_of(builder, ids, product, type), builder.number(sum.accumulates ? 1 : 0, type)},
                     4};
    lifted.body = builder.finish(lifted.inputs);
    nodes.push(std::move(lifted));
    return true;
}

/// Likewise for a sum over a lower triangle. It takes the rectangle around that, whose operands its last row reads.
constexpr bool append_as_triangle(graph& g, const node& sum, list<node>& nodes) {
    if (!sum.is_reduction() || sum.counts.size != 3 || sum.reduced != bit(2) || sum.accumulates) return false;
    if (sum.counts[1] != g.symbols.add(g.symbols.variable(0), {1})) return false;
    node rectangle = sum;
    rectangle.counts[1] = sum.counts[0];
    if (g.arrays[g.target_of(sum)].where != storage::transient ||
        !spans_array(g, sum.write, {{sum.counts[0], sum.counts[0]}, 2}))
        return false;
    for (const int memlet : reads_of(g, sum))
        if ((g.memlets[memlet].axes & 3) == 3 || (g.memlets[memlet].context & ~any_counter) != 0) return false;
    if (!append_as_gemm(g, rectangle, nodes)) return false;
    nodes.back().is_lower_triangle = true;
    return true;
}

constexpr int lift_gemm(graph& g) {
    list<node> nodes;
    nodes.reserve(g.nodes.size());
    int changes = 0;
    for (node& entry : g.nodes) {
        if (append_as_gemm(g, entry, nodes) || append_as_triangle(g, entry, nodes))
            ++changes;
        else
            nodes.push(std::move(entry));
    }
    g.nodes = std::move(nodes);
    return changes;
}

} // namespace memlet::detail::passes
