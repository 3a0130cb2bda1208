#pragma once

// Traces a kernel's body at run time, so that a test can look at its graph without compiling a plan.

#include "passes/stages.hpp"

#include <memlet/analysis/usage.hpp>
#include <memlet/memlet.hpp>

#include <algorithm>

namespace memlet::testing {

using vector = array_parameter<dtype::float32, 0, true, -1>;
using matrix = array_parameter<dtype::float32, 1, true, -1, -1>;
using by_columns = array_parameter<dtype::float32, 0, true, -1, -1>;
using cube = array_parameter<dtype::float32, 2, true, -1, -1, -1>;
using integer = scalar_parameter<dtype::int64>;
using real_scalar = scalar_parameter<dtype::float64>;

struct ignores_all {
    template <class... Operands> void operator()(const Operands&... /*operands*/) const {}
};
using any_callable = callable_parameter<callable_argument<ignores_all>>;

template <class... Parameters, class Body> program traced(Body /*body*/) {
    program code;
    kernel_source<Body, Parameters...>::trace(code);
    return code;
}

template <class... Parameters, class Body> graph graph_of(Body body) { return optimised(traced<Parameters...>(body)); }

inline auto count_of(const graph& g, node_kind kind) { return std::ranges::count(g.nodes, kind, &node::kind); }
inline auto count_of(const graph& g, storage where) { return std::ranges::count(g.arrays, where, &array::where); }

inline bool declined(const graph& g, attempt tried, obstacle reason) {
    return std::ranges::any_of(g.remarks,
                               [&](const remark& note) { return note.tried == tried && note.reason == reason; });
}

/// In how many steps of all tasklets the operation occurs.
template <class Op> int uses_of(const graph& g) {
    int uses = 0;
    for (const node& entry : g.nodes)
        for (const instruction& operation : entry.body) uses += operation.is(ops::code<Op>) ? 1 : 0;
    return uses;
}

} // namespace memlet::testing
