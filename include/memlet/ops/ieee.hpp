#pragma once

// NaN, infinity and rounding on scalars, in ways that -ffast-math cannot optimise away. Without it they are plain C++.

#include <memlet/support/config.hpp>

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#if defined(__SSE2__)
#define MEMLET_IN_REAL_REGISTER "+x"
#elif defined(__aarch64__)
#define MEMLET_IN_REAL_REGISTER "+w"
#else
#define MEMLET_IN_REAL_REGISTER "+m"
#endif

namespace memlet::detail::ops {

/// Whether the compiler takes liberties with this type. Flags for the host do not reach a device.
template <class T>
concept under_fast_math =
#if defined(MEMLET_FAST_MATH) && !defined(__CUDA_ARCH__)
    std::same_as<T, float> || std::same_as<T, double>;
#else
    sizeof(T) == 0;
#endif

/// The same value, about which the compiler knows nothing. So it cannot regroup the arithmetic around it either.
template <class T> MEMLET_HOST_DEVICE MEMLET_INLINE constexpr T opaque(T value) {
    if constexpr (under_fast_math<T>)
        if (!std::is_constant_evaluated()) __asm__("" : MEMLET_IN_REAL_REGISTER(value));
    return value;
}

/// A choice between two reals. Unless it must be in a register, GCC may branch on it, and data would then decide how
/// often the processor guesses wrong.
template <class T> MEMLET_HOST_DEVICE MEMLET_INLINE constexpr T unbranched(T chosen) {
#if defined(__SSE2__) && !defined(__clang__) && !defined(__CUDACC__)
    if constexpr (std::same_as<T, float> || std::same_as<T, double>)
        if (!std::is_constant_evaluated()) __asm__("" : MEMLET_IN_REAL_REGISTER(chosen));
#endif
    return chosen;
}

/// Above 0 for NaN, 0 for an infinity, and below 0 for the rest.
template <under_fast_math T> MEMLET_INLINE constexpr auto beyond_infinity(T value) {
    using bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
    constexpr bits infinity = std::bit_cast<bits>(std::numeric_limits<T>::infinity());
    bits own = std::bit_cast<bits>(value);
    // Or the compiler would recognise the test, and fold it.
    if (!std::is_constant_evaluated()) __asm__("" : "+r"(own));
    return (own & std::numeric_limits<bits>::max()) - infinity;
}

MEMLET_EITHER_SIDE
template <class T> MEMLET_HOST_DEVICE MEMLET_INLINE constexpr bool is_nan(T value) {
    if constexpr (under_fast_math<T>)
        return beyond_infinity(value) > 0;
    else
        return value != value;
}

/// `a / b`, never by way of a reciprocal.
MEMLET_EITHER_SIDE
template <class T> MEMLET_HOST_DEVICE MEMLET_INLINE constexpr T quotient_of(T a, T b) {
    if constexpr (under_fast_math<T>)
        if (!std::is_constant_evaluated()) __asm__("" : MEMLET_IN_REAL_REGISTER(a), MEMLET_IN_REAL_REGISTER(b));
    return opaque<T>(a / b);
}

/// The functions of <cmath>, but for those that -ffast-math would break.
namespace ieee {

using namespace std;

#if defined(MEMLET_FAST_MATH) && !defined(__CUDA_ARCH__)
template <class T> MEMLET_INLINE bool isnan(T a) { return beyond_infinity(a) > 0; }
template <class T> MEMLET_INLINE bool isinf(T a) { return beyond_infinity(a) == 0; }
template <class T> MEMLET_INLINE bool isfinite(T a) { return beyond_infinity(a) < 0; }
template <class T> MEMLET_INLINE T fmin(T a, T b) {
    return opaque(isnan(a) || (!isnan(b) && opaque(b) < opaque(a)) ? opaque(b) : opaque(a));
}
template <class T> MEMLET_INLINE T fmax(T a, T b) {
    return opaque(isnan(a) || (!isnan(b) && opaque(b) > opaque(a)) ? opaque(b) : opaque(a));
}
#endif

} // namespace ieee
} // namespace memlet::detail::ops
