#pragma once

// From a traced program to its unoptimised graph.

#include <memlet/graph/graph.hpp>
#include <memlet/lang/lower/context.hpp>
#include <memlet/lang/lower/indexed_locals.hpp>
#include <memlet/lang/lower/inference.hpp>
#include <memlet/lang/lower/scheduling.hpp>
#include <memlet/lang/lower/statement_emitter.hpp>
#include <memlet/lang/program.hpp>

#include <utility>

namespace memlet::detail {

constexpr graph lower_as_it_stands(const program& code) {
    lowering_context context(code);
    inference known(context);
    if (!context.failed()) statement_emitter(context, known).emit_statements();
    if (!context.failed()) context.settle_checks();
    if (!context.failed()) check_schedule(context);
    context.result.derivatives = code.derivatives;
    context.result.differentiating = {code.differentiate, 0, code.arrays.size(), code.asked.tape_bytes};
    if (context.result.symbols.checked.overflowed) context.fail(diagnostic_kind::size_overflow);
    if (!context.failed()) return std::move(context.result);
    graph empty;
    empty.diagnosed = context.result.diagnosed;
    return empty;
}

/// For each expression, whether a wildcard may stand for it; nothing if the program has a mistake. What holds for plain
/// arrays need not for one that narrows its neighbours to a stencil's interior, or that is stretched to their extents.
constexpr list<bool> plain_expressions(const program& code) {
    lowering_context context(code);
    const inference known(context);
    list<bool> plain;
    for (int id = 0; id < code.expressions.size() && !context.failed(); ++id) {
        plain.push(true);
        for (const axis_shape& axis : known.facts[id].shape)
            plain[id] = plain[id] && !axis.is_partial() && !axis.extent.is(1);
    }
    return plain;
}

/// Resolves locals with free indices first, and then applies the user's rules over whole arrays. If the program has a
/// mistake, the graph holds only that.
constexpr graph lower_but_for_derivatives(const program& code) {
    if (code.has_indexed_locals && code.diagnosed.kind == diagnostic_kind::none)
        return lower_but_for_derivatives(local_resolver(code).resolved);
    list<int> rules;
    for (int n = 0; n < code.asked.extensions.size(); ++n)
        if (code.asked.extensions[n].after == before_passes) rules.push(n);
    if (rules.empty() || code.diagnosed.kind != diagnostic_kind::none) return lower_as_it_stands(code);
    program rewritten = code;
    for (const int n : rules) {
        const list<bool> plain = plain_expressions(rewritten);
        if (plain.empty()) break;
        const int changes = code.asked.extensions[n].rewrite_program(rewritten, plain);
        rewritten.asked.extensions[n].changes = changes;
    }
    return lower_as_it_stands(rewritten);
}

constexpr graph lower(const program& code) {
    graph g = lower_but_for_derivatives(code);
    while (g.differentiating.step != nullptr) g.differentiating.step(g);
    return g;
}

} // namespace memlet::detail
