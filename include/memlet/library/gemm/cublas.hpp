#pragma once

// Which products a device leaves to cuBLAS.

#include <memlet/graph/graph.hpp>

namespace memlet::detail::library::cublas {

constexpr bool is_half(dtype type) { return type == dtype::float16 || type == dtype::bfloat16; }

constexpr bool sums_in(dtype type) { return type >= dtype::float32; }

/// The half type that an instruction reads and widens to float32, or else the instruction's own type.
constexpr dtype stored_type(const tasklet& body, int id) {
    const instruction& entry = body[id];
    if (!entry.is(ops::code<ops::cast>) || entry.type != dtype::float32) return entry.type;
    const instruction& source = body[entry.operands[0]];
    return source.kind == instruction_kind::read && is_half(source.type) ? source.type : entry.type;
}

constexpr bool are_widened_halves(const tasklet& body, int a, int b) {
    return is_half(stored_type(body, a)) && stored_type(body, a) == stored_type(body, b);
}

/// Whether it can multiply two instructions as they lie in memory.
constexpr bool takes(const tasklet& body, int a, int b) {
    return sums_in(body[a].type) &&
           ((body[a].kind == instruction_kind::read && body[b].kind == instruction_kind::read) ||
            are_widened_halves(body, a, b));
}

} // namespace memlet::detail::library::cublas
