#pragma once

// From the bytes of one stored element to the type that the caller asked for.

#include <memlet/support/dtype.hpp>
#include <memlet/support/eigen.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>

namespace memlet::detail {

template <number Stored> Stored decode_element(const char* source, bool swapped) {
    if constexpr (std::same_as<Stored, bool>) {
        return *source != 0; // any other byte than 0 or 1 would not be a valid bool
    } else if constexpr (complex_number<Stored>) {
        using part = typename Stored::value_type;
        return {decode_element<part>(source, swapped), decode_element<part>(source + sizeof(part), swapped)};
    } else if constexpr (half_number<Stored>) {
        return Eigen::numext::bit_cast<Stored>(decode_element<std::uint16_t>(source, swapped));
    } else {
        std::array<char, sizeof(Stored)> bytes{};
        std::memcpy(bytes.data(), source, bytes.size());
        if (swapped) std::reverse(bytes.begin(), bytes.end());
        return std::bit_cast<Stored>(bytes);
    }
}

/// Rounds an inexact value to the neighbouring float whose last bit is set. Unlike the nearest float, that one is
/// never a tie for a 16-bit type, so rounding it again gives what rounding once would.
inline float rounded_to_odd(double value) {
    const auto nearest = static_cast<float>(value);
    if (!std::isfinite(nearest) || nearest == value || std::bit_cast<std::uint32_t>(nearest) % 2 == 1) return nearest;
    constexpr float infinity = std::numeric_limits<float>::infinity();
    return std::nextafter(nearest, value > nearest ? infinity : -infinity);
}

/// For a `To` of the same kind as `From`, or of a later one.
template <number To, number From> To convert_element(From value) {
    if constexpr (std::same_as<To, From>) {
        return value;
    } else if constexpr (half_number<From>) {
        return convert_element<To>(static_cast<float>(value));
    } else if constexpr (half_number<To>) {
        return To(rounded_to_odd(static_cast<double>(value)));
    } else if constexpr (complex_number<To> && !complex_number<From>) {
        return To(static_cast<typename To::value_type>(value));
    } else {
        return static_cast<To>(value);
    }
}

/// Whether an integer lies within the range of `To`.
template <number To, std::integral From> bool integer_fits(From value) {
    if constexpr (std::integral<To>) {
        return std::in_range<type_of<dtype_of<To>>>(value);
    } else if constexpr (half_number<To>) {
        return std::isfinite(static_cast<float>(convert_element<To>(value)));
    } else {
        return true;
    }
}

} // namespace memlet::detail
