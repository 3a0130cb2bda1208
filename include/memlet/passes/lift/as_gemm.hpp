#pragma once

// A sum over k of something without n times something without m is a GEMM, however its operands are transposed,
// sliced or scaled; so is a minimum of sums, and the like.

#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/library/gemm/node.hpp>
#include <memlet/passes/simplify/factors.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail::passes {

/// Multiply-adds, known while compiling, that `unroll_and_jam` does better.
inline constexpr int max_unrolled_product = 64;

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

/// A scale of reals is not moved behind the sum. Each operand is computed as it was written, and a scale of the whole
/// term goes to the first.
constexpr void keep_scales_with_operands(const node& sum, factorisation& product, product_shape& shape) {
    const bit_set matrix = bit(shape.m) | bit(shape.n);
    product = {};
    factorise(sum.body, sum.body.size() - 1, product, [&](int id) { return (sum.body[id].axes & matrix) != matrix; });
    shape.left = shape.right = {};
    for (const int factor : product.varying)
        (has(sum.body[factor].axes, shape.n) ? shape.right : shape.left).push(factor);
    for (const int factor : product.invariant) shape.left.push(factor);
    product.invariant = {};
}

constexpr bool is_lone_operand(const graph& g, const node& sum, const list<int>& factors) {
    return factors.size() == 1 && library::is_operand(g, sum.body, factors[0]);
}

/// The half type from which a lone factor is widened to `float`, or else `float`.
constexpr dtype narrowest_type(const node& sum, const list<int>& factors) {
    const instruction& factor = sum.body[factors[0]];
    const bool is_widened = factors.size() == 1 && factor.is(ops::code<ops::cast>) && factor.type == dtype::float32 &&
                            library::cublas::is_half(sum.body[factor.operands[0]].type);
    return is_widened ? sum.body[factor.operands[0]].type : dtype::float32;
}

/// Whether a tasklet reads only elements that exist, even if no check has seen them.
constexpr bool reads_whole_arrays(const graph& g, const tasklet& body, const loop_counts& counts) {
    const list<usage> uses = usage_of_arrays(g);
    const auto follows_producer = [&](int memlet) {
        const int source = sole_producer(g, uses, g.array_of(memlet));
        if (source == none || !is_permutation(g, memlet)) return false;
        const node& producer = g.nodes[source];
        const substitution axes = solve_axes(g, producer.write, memlet);
        for (bit_set rest = producer.all_axes() & ~producer.reduced; rest != 0; rest &= rest - 1) {
            const int own = has(axes.variables, lowest(rest)) ? g.symbols.bare_variable(axes[lowest(rest)]) : none;
            if (own == none || counts[own] != producer.counts[lowest(rest)]) return false;
        }
        return is_rectangular(g, producer);
    };
    for (const instruction& entry : body)
        if (entry.kind == instruction_kind::read
                ? !reads_whole_array(g, uses, entry.code, counts) && !follows_producer(entry.code)
                : (g.symbols.context(entry.value) & ~any_counter) != 0)
            return false;
    return true;
}

/// The product of `factors` as a memlet over the axes of `sum`, computed by a map of its own; or `none` if it is an
/// operand as it stands. A device converts only half types as it reads, and only if both operands `stay_narrow`.
constexpr int stored_operand(graph& g, const node& sum, list<int> factors, bool stay_narrow, list<node>& nodes) {
    if (stay_narrow) factors[0] = sum.body[factors[0]].operands[0];
    if (is_lone_operand(g, sum, factors) &&
        (!g.asked.target.uses_cublas || sum.body[factors[0]].kind == instruction_kind::read))
        return none;
    const dtype type = stay_narrow ? sum.body[factors[0]].type : sum.body.back().type;
    bit_set axes = 0;
    for (const int factor : factors) axes |= sum.body[factor].axes;
    bool bounds_checked = !g.sites.empty();
    for (const check& condition : g.checks)
        bounds_checked = bounds_checked || condition.failure == diagnostic_kind::out_of_bounds;
    substitution compacted;
    node producer = producer_over(g, sum, axes, false, compacted);
    tasklet_builder builder(g);
    const tasklet body = builder.finish(product_of(builder, builder.copy(sum.body, compacted), factors, type));
    // A guard changes the count of the rows, so that no group could take them.
    if (bounds_checked && !reads_whole_arrays(g, body, producer.counts))
        producer = producer_over(g, sum, axes, true, compacted = {});
    producer.body = body;
    const int operand = add_transient(g, type, sum.counts, axes);
    producer.write = renamed(g, operand, compacted);
    nodes.push(std::move(producer));
    return operand;
}

/// A product of two narrow integers cannot wrap in 32 bits, so it may as well be formed in the 64 of its sum.
constexpr void widen_product(graph& g, node& sum) {
    const instruction& last = sum.body.back();
    if (!last.is(ops::code<ops::cast>) || last.type != dtype::int64) return;
    const instruction& product = sum.body[last.operands[0]];
    if (!product.is(ops::code<ops::multiply>) || product.type != dtype::int32) return;
    const auto source_of = [&](int which) {
        const instruction& factor = sum.body[product.operands[which]];
        return factor.is(ops::code<ops::cast>) ? sum.body[factor.operands[0]].type : factor.type;
    };
    if (source_of(0) > dtype::uint16 || source_of(1) > dtype::uint16 ||
        (source_of(0) == dtype::uint16 && source_of(1) == dtype::uint16))
        return;
    tasklet_builder builder(g);
    const list<int> ids = builder.copy(sum.body, {});
    const int left = builder.cast(ids[product.operands[0]], dtype::int64);
    sum.body = builder.finish(builder.apply<ops::multiply>(left, builder.cast(ids[product.operands[1]], dtype::int64)));
}

/// Whether a map reduces terms that are each made of two arrays or more. Only for those is it news that they stay maps.
constexpr bool looks_like_product(const node& sum) {
    if (!sum.is_reduction() || sum.reduced == 0 || sum.reduced == sum.all_axes()) return false;
    for (const instruction& entry : sum.body) {
        if (entry.kind != instruction_kind::apply || entry.operands[1] == none) continue;
        const bit_set first = sum.body[entry.operands[0]].axes;
        const bit_set second = sum.body[entry.operands[1]].axes;
        if (first != second && (first & second & sum.reduced) != 0) return true;
    }
    return false;
}

constexpr obstacle obstacle_in_loops(const graph& g, const node& sum) {
    if (sum.counts.size < count_of(sum.reduced) + 2) return obstacle::no_two_matrices;
    if (is_scheduled(g, sum)) return obstacle::scheduled;
    if (!is_rectangular(g, sum)) return obstacle::ragged;
    if (is_small(sum.counts, library::max_inline_product)) return obstacle::tiny;
    // Vectors are better spent on the one long axis of a batch of small matrices, or of the points that one moves.
    loop_counts known;
    for (const affine& count : sum.counts)
        if (count.is_constant()) known.push(count);
    if (!g.asked.target.is_device && known.size + 1 == sum.counts.size && is_small(known, max_unrolled_product))
        return obstacle::tiny;
    // A sum that is known to have no points keeps no bounds checks, so its operands must not be computed apart.
    for (const affine& count : sum.counts)
        if (count.is_constant() && count.constant <= 0) return obstacle::tiny;
    return library::can_address(g, sum.write) ? obstacle::none : obstacle::irregular_target;
}

/// Appends the GEMM that a reduction is, after any maps that prepare its operands; or says why it is none.
constexpr obstacle append_as_gemm(graph& g, const node& given, list<node>& nodes) {
    using library::gemm;
    if (const obstacle found = obstacle_in_loops(g, given); found != obstacle::none) return found;
    node sum = given;
    widen_product(g, sum);
    const instruction& last = sum.body.back();
    node lifted{sum, {}};
    lifted.become_library(gemm::tag);
    const bool is_pair = last.kind == instruction_kind::apply && ops::about(last.code).arity == 2;
    lifted.as_library().constants[gemm::pairing] = is_pair ? last.code : ops::code<ops::multiply>;
    if (!gemm::supports(last.type, lifted.combiner, gemm::pairing_of(lifted)) || (!is_pair && !gemm::scales(lifted)))
        return obstacle::no_semiring;
    if (g.asked.target.uses_cublas && !(gemm::scales(lifted) && library::cublas::sums_in(last.type)))
        return obstacle::unsuited_to_cublas;
    factorisation product;
    if (gemm::scales(lifted))
        product = all_factors(sum.body, sum.body.size() - 1);
    else
        product.varying.push(last.operands[0]), product.varying.push(last.operands[1]);
    product_shape shape = shape_of_product(sum, product.varying);
    if (shape.m == none) return obstacle::no_two_matrices;
    if (gemm::scales(lifted) && !is_exact(last.type)) keep_scales_with_operands(sum, product, shape);
    const dtype narrow = narrowest_type(sum, shape.left);
    const bool stay_narrow = g.asked.target.uses_cublas && last.type == dtype::float32 && narrow != dtype::float32 &&
                             narrow == narrowest_type(sum, shape.right);
    const int a = stored_operand(g, sum, shape.left, stay_narrow, nodes);
    const int b = stored_operand(g, sum, shape.right, stay_narrow, nodes);

    lifted.counts = {};
    substitution order;
    const bit_set matrix = bit(shape.m) | bit(shape.n);
    for (const bit_set axes : {sum.all_axes() & ~matrix & ~sum.reduced, matrix, sum.reduced}) {
        for (bit_set rest = axes; rest != 0; rest &= rest - 1) {
            order.bind(lowest(rest), g.symbols.variable(lifted.counts.size));
            lifted.counts.push(sum.counts[lowest(rest)]);
        }
    }
    lifted.reduced = lifted.all_axes() & ~first_bits(lifted.counts.size - count_of(sum.reduced));
    lifted.write = renamed(g, sum.write, order);

    tasklet_builder builder(g);
    const list<int> ids = builder.copy(sum.body, order);
    const auto operand = [&](int stored, const list<int>& factors) {
        return stored == none ? ids[factors[0]] : builder.cast(builder.read(renamed(g, stored, order)), last.type);
    };
    lifted.as_library().inputs = {{operand(a, shape.left), operand(b, shape.right),
                                   scale_of(builder, ids, product, last.type),
                                   builder.number(sum.accumulates ? 1 : 0, last.type)},
                                  4};
    lifted.body = builder.finish(lifted.as_library().inputs);
    nodes.push(std::move(lifted));
    return obstacle::none;
}

} // namespace memlet::detail::passes
