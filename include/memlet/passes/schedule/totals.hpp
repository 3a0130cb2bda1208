#pragma once

// Running totals that a pass makes for a combiner.

#include <memlet/transform/tasklet_builder.hpp>

#include <bit>
#include <cstdint>
#include <limits>

namespace memlet::detail::passes {

/// Floats are summed in double, so that a large total still counts small terms.
constexpr dtype type_of_totals(int combiner, dtype terms) {
    if (combiner != ops::code<ops::add>) return terms;
    return terms == dtype::float32 ? dtype::float64 : terms == dtype::complex64 ? dtype::complex128 : terms;
}

constexpr int identity_instruction(tasklet_builder& builder, int combiner, dtype type) {
    const bool is_min = combiner == ops::code<ops::min>;
    if (is_min || combiner == ops::code<ops::max>) {
        // An infinity saturates to the end of an integer type.
        constexpr double infinity = std::numeric_limits<double>::infinity();
        return builder.cast(
            builder.constant(dtype::float64, std::bit_cast<std::int64_t>(is_min ? infinity : -infinity)), type);
    }
    if (combiner == ops::code<ops::add> && kind_of(type) == number_kind::real)
        return builder.cast(builder.constant(dtype::float64, std::bit_cast<std::int64_t>(-0.0)), type);
    return builder.number(combiner == ops::code<ops::multiply> || combiner == ops::code<ops::logical_and> ? 1 : 0,
                          type);
}

} // namespace memlet::detail::passes
