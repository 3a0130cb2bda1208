#pragma once

// Conversions between element types.

#include <memlet/ops/ieee.hpp>
#include <memlet/ops/type_rules.hpp>
#include <memlet/support/config.hpp>

#include <concepts>
#include <limits>

namespace memlet::detail::ops {

template <class T> inline constexpr T lowest_of = std::numeric_limits<T>::lowest();
template <class T> inline constexpr T highest_of = std::numeric_limits<T>::max();

/// C++'s conversion, made total: a real saturates at the ends of an integer type and NaN becomes 0. A complex number
/// gives its real part, or for bool whether it is non-zero.
MEMLET_EITHER_SIDE
template <number To, number From> MEMLET_HOST_DEVICE constexpr To convert(From value) {
    if constexpr (std::same_as<To, From>) {
        return value;
    } else if constexpr (half_number<From>) {
        return convert<To>(static_cast<float>(value));
    } else if constexpr (std::same_as<To, bool>) {
        return value != From{} || (under_fast_math<From> && is_nan(value));
    } else if constexpr (complex_number<To> && complex_number<From>) {
        return {convert<typename To::value_type>(value.real()), convert<typename To::value_type>(value.imag())};
    } else if constexpr (complex_number<To>) {
        return {convert<typename To::value_type>(value), 0};
    } else if constexpr (complex_number<From>) {
        return convert<To>(value.real());
    } else if constexpr (half_number<To>) {
        return To(static_cast<float>(value));
    } else if constexpr (std::integral<To> && std::floating_point<From>) {
        if (is_nan(value)) return 0;
        if (value <= static_cast<From>(lowest_of<To>)) return lowest_of<To>;
        return value >= static_cast<From>(highest_of<To>) ? highest_of<To> : static_cast<To>(value);
    } else {
        return static_cast<To>(value);
    }
}

/// The one operation whose result type does not follow from its operands; `convert` applies it.
struct cast {
    static constexpr description about{"cast", 1, rule::conversion, domain::all, 0};
};

} // namespace memlet::detail::ops
