#pragma once

// The cost model. Time is counted in additions of floats at each point of a map, and memory traffic is priced in the
// same unit, so that a pass can weigh one against the other whatever the extents are.

#include <memlet/graph/graph.hpp>

namespace memlet::detail {

/// Writing an element to memory and reading it back...
inline constexpr int cost_of_a_transient = 24;
/// ...or only to the cache, which is what a group makes of a transient.
inline constexpr int cost_of_a_tile = 4;
/// The cost above which reading an instruction's value from a table beats computing it.
inline constexpr int min_hoisted_cost = 10;

/// A guess at a count that only data can tell.
inline constexpr int typical_count = 8;

/// The arithmetic of one instruction at each point. Instructions that depend on no axis are done once.
constexpr int own_cost(const tasklet& body, const instruction& entry) {
    if (entry.kind != instruction_kind::apply || entry.axes == 0) return 0;
    const int cost = ops::about(entry.code).cost;
    if (entry.is(ops::code<ops::divide>) && kind_of(entry.type) == number_kind::integer) return 2 * cost;
    if (kind_of(body[entry.operands[0]].type) != number_kind::complex) return cost;
    return entry.is(ops::code<ops::abs>) ? 16 : entry.is(ops::code<ops::multiply>) ? 6 : 2 * cost;
}

constexpr int arithmetic_cost(const tasklet& body) {
    int cost = 0;
    for (const instruction& entry : body) cost += own_cost(body, entry);
    return cost;
}

/// The arithmetic of an instruction and of all that it needs. No array can hold a list, so storing one saves nothing.
constexpr int cost_of_instruction(const tasklet& body, int id) {
    if (body[id].is_operand_list()) return 0;
    list<bool> needed(id + 1);
    needed[id] = true;
    int cost = 0;
    for (int n = id; n >= 0; --n) {
        if (!needed[n]) continue;
        cost += own_cost(body, body[n]);
        for (const int operand : body[n].operands)
            if (operand != none) needed[operand] = true;
    }
    return cost;
}

/// How many reads of a map take a new element at every point.
constexpr int streams_of(const node& map) {
    int streams = 0;
    for (const instruction& entry : map.body)
        streams += entry.kind == instruction_kind::read && entry.axes == map.all_axes() ? 1 : 0;
    return streams;
}

/// By how much a subscript grows along `axis`, clamps, periods and checks aside; 0 if there is no such number.
constexpr std::int64_t step_along(const algebra& symbols, affine subscript, int axis) {
    if (!has(symbols.opaque_variables(subscript), axis)) return symbols.coefficient(subscript, axis);
    std::int64_t step = 0;
    for (int at = subscript.terms; has(symbols.terms[at].variables, axis); at = symbols.terms[at].rest) {
        const term& entry = symbols.terms[at];
        if (entry.symbol == axis) return 0;
        if (entry.symbol < variable_count) continue;
        const atom& inner = symbols.atom_of(entry.symbol);
        const bool in_a = has(symbols.variables(inner.a), axis);
        const bool in_b = has(symbols.variables(inner.b), axis);
        if (!in_a && !in_b) continue;
        const bool clamps = inner.kind == atom_kind::min || inner.kind == atom_kind::max;
        const bool wraps = (inner.kind == atom_kind::mod || inner.kind == atom_kind::inside) && in_a;
        if (step != 0 || in_a == in_b || !(clamps || wraps)) return 0;
        step = wrapping_multiply(entry.coefficient, step_along(symbols, in_a ? inner.a : inner.b, axis));
        if (step == 0) return 0;
    }
    return step;
}

/// How much slower a memlet gets as `axis` moves innermost: 0 if it is contiguous along it or does not move.
constexpr int stride_penalty(const graph& g, int memlet, int axis) {
    const memlet_entry& entry = g.memlets[memlet];
    const array& data = g.arrays[entry.array];
    int penalty = 0;
    for (int n = 0; n < data.rank(); ++n) {
        const affine subscript = entry.subscripts[n];
        if (!has(g.symbols.variables(subscript), axis)) continue;
        // The other axes lie in row-major order, unless the first is the contiguous one.
        const bool follows_unit = data.unit_axis != none && n > data.unit_axis;
        const int distance = n == data.unit_axis   ? 0
                             : data.unit_axis == 0 ? n
                                                   : data.rank() - 1 - n + int{follows_unit};
        const std::int64_t step = distance > 0 ? 0 : step_along(g.symbols, subscript, axis);
        const int edges = has(g.symbols.opaque_variables(subscript), axis) ? 1 : 0;
        const int own = distance > 0 ? 8 + distance : step == 1 ? edges : step == -1 ? 2 + edges : 4;
        penalty = own > penalty ? own : penalty;
    }
    return penalty;
}

/// From this penalty on, each point has a cache line of its own.
inline constexpr int crossing_rows = 8;

/// The arithmetic operations of one instruction, as people count them: comparing, choosing and converting are free.
constexpr int flops_of(int operation, dtype operands) {
    const ops::description& about = ops::about(operation);
    const bool is_arithmetic = about.typing == ops::rule::arithmetic || about.typing == ops::rule::choice ||
                               about.typing == ops::rule::analytic || operation == ops::code<ops::abs>;
    if (!is_arithmetic) return 0;
    if (kind_of(operands) != number_kind::complex) return about.arity == 3 ? 2 : 1;
    return operation == ops::code<ops::multiply> ? 6 : operation == ops::code<ops::divide> ? 11 : 2;
}

} // namespace memlet::detail
