#pragma once

// What combines the terms of a reduction: an operation, or the search for where its least or greatest term is.

#include <memlet/ops/registry.hpp>

#include <cstdint>
#include <limits>
#include <type_traits>

namespace memlet::detail::ops {

/// Gives the first position along the reduced axis of the `min` or `max` of the terms, as NumPy's `argmin` and `argmax`
/// do: that of the first NaN, if there is one.
template <class Extreme> struct position_of {
    using extreme = Extreme;
};

constexpr bool has_an_extreme(dtype terms) {
    return kind_of(terms) == number_kind::integer || terms == dtype::float32 || terms == dtype::float64;
}

/// The position among no terms.
inline constexpr std::int64_t nowhere = std::numeric_limits<std::int64_t>::max();

// Their codes lie below those of the operations, and below the -1 that stands for no combiner.
constexpr int code_of_position(int extreme) { return -2 - extreme; }
constexpr bool finds_position(int combiner) { return combiner < -1; }
constexpr int extreme_behind(int combiner) { return finds_position(combiner) ? -2 - combiner : combiner; }

template <int Code>
using combiner_with = std::conditional_t<finds_position(Code), position_of<operation_with<extreme_behind(Code)>>,
                                         operation_with<extreme_behind(Code)>>;

constexpr const char* name_of_combiner(int combiner) {
    return !finds_position(combiner)               ? about(combiner).name
           : extreme_behind(combiner) == code<min> ? "argmin"
                                                   : "argmax";
}

} // namespace memlet::detail::ops
