#pragma once

// A scale of a GEMM's result becomes its alpha, and what the result is added to becomes beta * C. For reals nothing
// crosses the sum but a sign, and two scales are never multiplied first, as either could leave the range. So the
// scale of an operand stays with it, and the host applies it on reading each element.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/literals.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/library/gemm/node.hpp>
#include <memlet/passes/simplify/factors.hpp>
#include <memlet/transform/edit.hpp>

#include <limits>
#include <optional>
#include <utility>

namespace memlet::detail::passes {

constexpr bool has_factors(const node& entry) { return library::gemm::is(entry) && library::gemm::scales(entry); }

/// The memlet that `product` is a multiple of, or `none`.
constexpr int scaled_read(const tasklet& body, const factorisation& product) {
    return product.varying.size() == 1 && body[product.varying[0]].kind == instruction_kind::read
               ? body[product.varying[0]].code
               : none;
}

constexpr bool is_nonzero_literal(const tasklet& body, int id) {
    const std::optional<double> value = literal_in(body, id);
    return value && *value != 0 && *value >= -std::numeric_limits<double>::max() &&
           *value <= std::numeric_limits<double>::max();
}

/// Whether a GEMM's result times the invariants of `term` is still one GEMM.
constexpr bool can_be_alpha(const graph& g, const node& product, const tasklet& body, const factorisation& term) {
    if (is_exact(body.back().type) || term.invariant.empty()) return true;
    const int alpha = product.input(library::gemm::alpha);
    // With an alpha of 0, cuBLAS would not pass on a NaN.
    return term.invariant.size() == 1 && (is_literal(product.body, alpha, 1) || is_literal(product.body, alpha, -1)) &&
           (!g.asked.target.uses_cublas || is_nonzero_literal(body, term.invariant[0]));
}

/// Whether `rest` is beta times what `update` overwrites, and leaves that unread if beta is 0, as a GEMM does.
constexpr bool can_be_beta(const node& update, const factorisation& rest) {
    const tasklet& body = update.body;
    if (rest.varying.size() != 1) return false;
    if (scaled_read(body, rest) == update.write)
        return is_exact(body.back().type) || rest.invariant.empty() ||
               (rest.invariant.size() == 1 && is_nonzero_literal(body, rest.invariant[0]));
    const instruction& choice = body[rest.varying[0]];
    if (rest.invariant.size() != 1 || !choice.is(ops::code<ops::where>)) return false;
    const instruction& test = body[choice.operands[0]];
    const instruction& old = body[choice.operands[2]];
    return test.is(ops::code<ops::equal>) && test.operands[0] == rest.invariant[0] &&
           is_literal(body, test.operands[1], 0) && is_literal(body, choice.operands[1], 0) &&
           old.kind == instruction_kind::read && old.code == update.write;
}

constexpr int times(tasklet_builder& builder, const node& product, const list<int>& ids, int scale) {
    const int alpha = product.input(library::gemm::alpha);
    return is_literal(product.body, alpha, 1) ? scale : builder.apply<ops::multiply>(scale, ids[alpha]);
}

/// Whether a GEMM had better apply the one real factor of an operand itself. A fixed operand is better packed ahead,
/// and one that is converted would be scaled element by element if its rows are short.
constexpr bool can_keep_scale(graph& g, const list<usage>& uses, const node& product, const node& scaling,
                              const factorisation& scaled) {
    if (scaling.body[scaled.varying[0]].kind != instruction_kind::read) return false;
    const int memlet = scaling.body[scaled.varying[0]].code;
    // A matrix times its own transpose takes half the work, but only if both are one array.
    int sites = 0;
    for (const int read : reads_of(g, product)) sites += g.array_of(read) == g.target_of(scaling) ? 1 : 0;
    return sites == 1 && scaled.invariant.size() == 1 && kind_of(scaling.body.back().type) == number_kind::real &&
           scaling.depth == product.depth && uses[g.target_of(scaling)].readers.size() == 1 &&
           !g.arrays[g.array_of(memlet)].is_fixed && library::gemm::unrolled_axes(product) == 0 &&
           !library::gemm::is_lower_triangle(product);
}

/// (-X) * B is -(X * B), and likewise for a scale of integers. X may be converted or conjugated.
constexpr bool fold_operand(graph& g, list<usage>& uses, int position, library::gemm::input which) {
    const node& product = g.nodes[position];
    if (product.body[product.input(which)].kind != instruction_kind::read) return false;
    const int read = product.body[product.input(which)].code;
    const int source = sole_producer(g, uses, g.array_of(read));
    if (source == none || !g.nodes[source].is_plain_map()) return false;
    const node& scaling = g.nodes[source];
    factorisation scaled = all_factors(scaling.body, scaling.body.size() - 1);
    if (scaled.varying.size() != 1 || !library::is_operand(g, scaling.body, scaled.varying[0]) ||
        !can_delay(g, source, position))
        return false;
    const bool keeps_scale = !scaled.invariant.empty() && !is_exact(scaling.body.back().type);
    if (keeps_scale && !can_keep_scale(g, uses, product, scaling, scaled)) return false;

    tasklet_builder builder(g);
    const list<int> outer = builder.copy(product.body, {});
    const list<int> inner = builder.copy(scaling.body, solve_axes(g, scaling.write, read));
    node folded{product, {}};
    for (int& input : folded.as_library().inputs) input = outer[input];
    folded.as_library().inputs[which] = inner[scaled.varying[0]];
    if (keeps_scale) {
        folded.as_library().inputs[which] =
            builder.apply<ops::multiply>(inner[scaled.invariant[0]], folded.input(which));
        scaled.invariant = {};
    }
    if (scaled.negated || !scaled.invariant.empty())
        folded.as_library().inputs[library::gemm::alpha] =
            times(builder, product, outer, scale_of(builder, inner, scaled, scaling.body.back().type));
    folded.body = builder.finish(folded.as_library().inputs);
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
    if (read == none || (rest != nullptr && !can_be_beta(update, *rest))) return false;
    redirected_producer producer = redirect_producer(g, uses, position, read);
    node& product = producer.writer;
    if (producer.position == none || !has_factors(product) || !library::can_address(g, product.write) ||
        !can_be_alpha(g, product, update.body, term))
        return false;

    const dtype type = update.body.back().type;
    tasklet_builder builder(g);
    const list<int> own = builder.copy(product.body, {});
    const list<int> outer = builder.copy(update.body, {});
    const int alpha = times(builder, product, own, scale_of(builder, outer, term, type));
    for (int& input : product.as_library().inputs) input = own[input];
    product.as_library().inputs[library::gemm::alpha] = alpha;
    if (rest != nullptr) product.as_library().inputs[library::gemm::beta] = scale_of(builder, outer, *rest, type);
    product.accumulates = rest != nullptr;
    product.body = builder.finish(product.as_library().inputs);
    if (!reads_before_writing(g, product)) return false;
    replace_consumer(g, uses, position, producer);
    return true;
}

constexpr bool fold_result(graph& g, list<usage>& uses, int position) {
    const tasklet& body = g.nodes[position].body;
    const instruction result = body.back();
    if (!result.is(ops::code<ops::add>) && !result.is(ops::code<ops::subtract>))
        return fold_terms(g, uses, position, all_factors(body, body.size() - 1), nullptr);
    const factorisation first = all_factors(body, result.operands[0]);
    factorisation second = all_factors(body, result.operands[1]);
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
