#pragma once

// Numbers as signed integers in the same order, with NaN last as in NumPy.

#include <memlet/ops/convert.hpp>

#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace memlet::detail::library {

/// What a sort gives. The largest values come in descending order, with their positions.
enum class ordering_use : std::uint8_t { values, positions, largest };

template <class T> struct sort_keys {
    using key = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;
    static constexpr key highest = ops::highest_of<key>, lowest = ops::lowest_of<key>;

    /// `value_of` undoes it, except for the sign of a NaN.
    MEMLET_HOST_DEVICE MEMLET_INLINE static key exact(T value) {
        if constexpr (std::integral<T>) {
            return static_cast<key>(value) ^ flipped;
        } else {
            const auto bits = same_bits<key>(ops::convert<real>(value));
            const key size = bits & highest;
            return bits >= 0 || size > infinity ? size : ~size;
        }
    }

    /// Values that tie have the same: both zeros, and all NaNs.
    MEMLET_HOST_DEVICE MEMLET_INLINE static key tied(T value) {
        const key own = exact(value);
        if constexpr (std::integral<T>)
            return own;
        else
            return own == -1 ? 0 : own > infinity ? highest : own;
    }

    MEMLET_INLINE static T value_of(key own) {
        if constexpr (std::integral<T>)
            return static_cast<T>(own ^ flipped);
        else
            return ops::convert<T>(same_bits<real>(own >= 0 ? own : ~own | lowest));
    }

private:
    using real = std::conditional_t<sizeof(T) == 8, double, float>;
    static constexpr auto infinity = static_cast<key>(sizeof(T) == 8 ? 0x7FF0000000000000 : 0x7F800000);
    static constexpr key flipped = std::is_unsigned_v<T> && sizeof(T) >= 4 ? lowest : 0;

    /// std::bit_cast is no device code.
    template <class To, class From> MEMLET_HOST_DEVICE MEMLET_INLINE static To same_bits(From value) {
        To copy = 0;
        std::memcpy(&copy, &value, sizeof(copy));
        return copy;
    }
};

} // namespace memlet::detail::library
