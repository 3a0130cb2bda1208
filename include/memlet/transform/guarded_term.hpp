#pragma once

// A term of a derivative is its cotangent, the seed, times some partials. Behind a `where` the seed may be 0 while
// those are infinite, so the term is guarded. Derivatives write guards, and the passes look behind them for products.
//
//     where(seed == 0 && term != term, 0, term)

#include <memlet/transform/tasklet_builder.hpp>

namespace memlet::detail {

/// Only NaN is replaced, so that a second derivative still sees the term.
constexpr int with_guard(tasklet_builder& builder, int seed, int term) {
    using ops::code;
    const dtype type = builder[term].type;
    const int is_zero = builder.apply(code<ops::equal>, dtype::boolean, seed, builder.number(0, builder[seed].type));
    const int is_void =
        builder.apply<ops::logical_and>(is_zero, builder.apply(code<ops::not_equal>, dtype::boolean, term, term));
    return builder.apply(code<ops::where>, type, is_void, builder.number(0, type), term);
}

/// Instructions, or `none`.
struct guarded_term {
    int seed = none, term = none;
};

/// What stands behind an instruction that is a guard.
constexpr guarded_term guard_at(const tasklet& body, int id) {
    using ops::code;
    const instruction& choice = body[id];
    if (!choice.is(code<ops::where>) || !body[choice.operands[0]].is(code<ops::logical_and>)) return {};
    const instruction& is_zero = body[body[choice.operands[0]].operands[0]];
    const instruction& is_nan = body[body[choice.operands[0]].operands[1]];
    const int term = choice.operands[2];
    if (!is_zero.is(code<ops::equal>) || !is_nan.is(code<ops::not_equal>) || is_nan.operands[0] != term ||
        is_nan.operands[1] != term || !is_literal(body, is_zero.operands[1], 0) ||
        !is_literal(body, choice.operands[1], 0))
        return {};
    return {is_zero.operands[0], term};
}

/// A tasklet without the guard that is its instruction `id`.
constexpr tasklet without_guard(graph& g, const tasklet& body, int id) {
    const int term = guard_at(body, id).term;
    tasklet_builder builder(g);
    list<int> ids(body.size());
    for (int n = 0; n < body.size(); ++n) {
        instruction entry = body[n];
        entry.is_rounded = entry.is_rounded && n != term; // the guard was its second reader
        ids[n] = n == id ? ids[term] : builder.copy(entry, ids, {});
    }
    return builder.finish(ids.back());
}

} // namespace memlet::detail
