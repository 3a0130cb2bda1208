#pragma once

// Scalings of a GEMM's operands and result become its alpha, and what its result is added to becomes beta * C.

#include <memlet/graph/analysis.hpp>
#include <memlet/graph/rewrite.hpp>
#include <memlet/library/gemm.hpp>
#include <memlet/passes/factors.hpp>

#include <utility>

namespace memlet::detail::passes {

constexpr bool has_factors(const node& entry) { return library::gemm::is(entry) && library::gemm::scales(entry); }

/// The memlet that `product` is a multiple of, or `none`.
constexpr int scaled_read(const tasklet& body, const factorisation& product) {
    return product.varying.size() == 1 && body[product.varying[0]].kind == step_kind::read
               ? body[product.varying[0]].code
               : none;
}

constexpr int times(tasklet_builder& builder, const node& product, const list<int>& ids, int scale) {
    const int alpha = product.inputs[library::gemm::alpha];
    return is_literal(product.body, alpha, 1) ? scale : builder.apply<ops::multiply>(scale, ids[alpha]);
}

/// (s * X) * B is s * (X * B). X may be converted or conjugated.
constexpr bool fold_operand(graph& g, list<usage>& uses, int position, library::gemm::input which) {
    const node& product = g.nodes[position];
    if (product.body[product.inputs[which]].kind != step_kind::read) return false;
    const int read = product.body[product.inputs[which]].code;
    const int source = sole_producer(g, uses, g.array_of(read));
    if (source == none || !g.nodes[source].is_plain_map()) return false;
    const node& scaling = g.nodes[source];
    factorisation scaled;
    factorise(scaling.body, scaling.body.size() - 1, scaled);
    if (scaled.varying.size() != 1 || !library::is_operand(g, scaling.body, scaled.varying[0]) ||
        !can_delay(g, source, position))
        return false;

    tasklet_builder builder(g);
    const list<int> outer = builder.copy(product.body, {});
    const list<int> inner = builder.copy(scaling.body, solve_axes(g, scaling.write, read));
    node folded{product, {}};
    for (int& input : folded.inputs) input = outer[input];
    folded.inputs[which] = inner[scaled.varying[0]];
    if (scaled.negated || !scaled.invariant.empty())
        folded.inputs[library::gemm::alpha] =
            times(builder, product, outer, scale_of(builder, inner, scaled, scaling.body.back().type));
    folded.body = builder.finish(folded.inputs);
    if (!library::gemm::suits_target(g, folded) || !reads_before_writing(g, folded)) return false;
    replace_node(g, uses, position, std::move(folded));
    if (uses[g.array_of(read)].readers.empty()) remove_node(g, uses, source);
    return true;
}

/// Replaces a map that writes `term + rest` by a GEMM, if `term` is a multiple of a GEMM's result and `rest` is absent
/// (null) or a multiple of what the map overwrites.
constexpr bool fold_terms(graph& g, list<usage>& uses, int position, const factorisation& term,
                          const factorisation* rest) {
    const node& update = g.nodes[position];
    const int read = scaled_read(update.body, term);
    if (read == none || (rest != nullptr && scaled_read(update.body, *rest) != update.write)) return false;
    redirected_producer producer = redirect_producer(g, uses, position, read);
    node& product = producer.writer;
    if (producer.position == none || !has_factors(product) || !library::can_address(g, product.write)) return false;

    const dtype type = update.body.back().type;
    tasklet_builder builder(g);
    const list<int> own = builder.copy(product.body, {});
    const list<int> outer = builder.copy(update.body, {});
    const int alpha = times(builder, product, own, scale_of(builder, outer, term, type));
    for (int& input : product.inputs) input = own[input];
    product.inputs[library::gemm::alpha] = alpha;
    if (rest != nullptr) product.inputs[library::gemm::beta] = scale_of(builder, outer, *rest, type);
    product.accumulates = rest != nullptr;
    product.body = builder.finish(product.inputs);
    if (!reads_before_writing(g, product)) return false;
    replace_consumer(g, uses, position, producer);
    return true;
}

constexpr bool fold_result(graph& g, list<usage>& uses, int position) {
    const tasklet& body = g.nodes[position].body;
    const step result = body.back();
    factorisation first;
    factorisation second;
    if (!result.is(ops::code<ops::add>) && !result.is(ops::code<ops::subtract>)) {
        factorise(body, body.size() - 1, first);
        return fold_terms(g, uses, position, first, nullptr);
    }
    factorise(body, result.operands[0], first);
    factorise(body, result.operands[1], second);
    second.negated = second.negated != result.is(ops::code<ops::subtract>);
    return fold_terms(g, uses, position, first, &second) || fold_terms(g, uses, position, second, &first);
}

constexpr int fold_gemm_scaling(graph& g) {
    bool any_gemm = false;
    for (const node& entry : g.nodes) any_gemm = any_gemm || has_factors(entry);
    if (!any_gemm) return 0;
    list<usage> uses = usage_of_arrays(g);
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (g.nodes[position].is_plain_map()) {
            changes += fold_result(g, uses, position) ? 1 : 0;
        } else if (has_factors(g.nodes[position])) {
            changes += fold_operand(g, uses, position, library::gemm::a) ? 1 : 0;
            changes += fold_operand(g, uses, position, library::gemm::b) ? 1 : 0;
        }
    }
    sweep_removed_nodes(g);
    return changes;
}

} // namespace memlet::detail::passes
