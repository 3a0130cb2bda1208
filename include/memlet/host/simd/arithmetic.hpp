#pragma once

// Arithmetic on vectors, with the edge cases of the scalar operations.

#include <memlet/host/simd/ieee.hpp>
#include <memlet/host/simd/neon.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/x86.hpp>
#include <memlet/ops/registry.hpp>

// GCC fuses a product and a sum from different statements by default; Clang must be told that it may.
#if defined(__clang__)
#define MEMLET_SIMD_MAY_FUSE _Pragma("clang fp contract(fast)")
#else
#define MEMLET_SIMD_MAY_FUSE
#endif

namespace memlet::detail::host::inline MEMLET_ISA::simd {

/// Signed lanes may no more overflow than signed scalars, so integers compute as unsigned.
template <class T> using wrapping = std::conditional_t<std::integral<T>, unsigned_like<T>, T>;

#define MEMLET_SIMD_ARITHMETIC(name, symbol)                                                                           \
    template <integer_or_real T, int Lanes>                                                                            \
    MEMLET_INLINE pack<T, Lanes> vectorised(ops::name, pack<T, Lanes> a, pack<T, Lanes> b) {                           \
        MEMLET_SIMD_MAY_FUSE                                                                                           \
        using wrapped = vector<wrapping<T>, Lanes>;                                                                    \
        const auto left = reinterpret_cast<wrapped>(a.lanes);                                                          \
        const auto right = reinterpret_cast<wrapped>(b.lanes);                                                         \
        return {reinterpret_cast<vector<T, Lanes>>(left symbol right)};                                                \
    }                                                                                                                  \
    template <std::floating_point T> MEMLET_INLINE T fusable(ops::name, T a, T b) {                                    \
        MEMLET_SIMD_MAY_FUSE                                                                                           \
        return a symbol b;                                                                                             \
    }

MEMLET_SIMD_ARITHMETIC(add, +)
MEMLET_SIMD_ARITHMETIC(subtract, -)
MEMLET_SIMD_ARITHMETIC(multiply, *)

#undef MEMLET_SIMD_ARITHMETIC
#undef MEMLET_SIMD_MAY_FUSE

template <integer_or_real T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::negate, pack<T, Lanes> a) {
    return bits_as<T>(pack<wrapping<T>, Lanes>{-bits_as<wrapping<T>>(a).lanes});
}

template <std::floating_point T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::divide, pack<T, Lanes> a, pack<T, Lanes> b) {
    return quotient_of(a, b);
}

template <class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> pick(lesser_or_second tag, pack<T, Lanes> a, pack<T, Lanes> b) {
    if constexpr (ops::under_fast_math<T>)
        return by_nan(b, b,
                      by_nan(a, b, pack<T, Lanes>{as_rounded(a).lanes < as_rounded(b).lanes ? a.lanes : b.lanes}));
    else if constexpr (has_native<lesser_or_second, pack<T, Lanes>, pack<T, Lanes>>)
        return native(tag, a, b);
    else
        return {a.lanes < b.lanes ? a.lanes : b.lanes};
}

template <class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> pick(greater_or_second tag, pack<T, Lanes> a, pack<T, Lanes> b) {
    if constexpr (ops::under_fast_math<T>)
        return by_nan(b, b,
                      by_nan(a, b, pack<T, Lanes>{as_rounded(a).lanes > as_rounded(b).lanes ? a.lanes : b.lanes}));
    else if constexpr (has_native<greater_or_second, pack<T, Lanes>, pack<T, Lanes>>)
        return native(tag, a, b);
    else
        return {a.lanes > b.lanes ? a.lanes : b.lanes};
}

template <integer_or_real T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::min, pack<T, Lanes> a, pack<T, Lanes> b) {
    if constexpr (integer<T>)
        return pick(lesser_or_second{}, b, a);
    else if constexpr (!ops::under_fast_math<T> && has_native<lesser_or_nan, pack<T, Lanes>, pack<T, Lanes>>)
        return native(lesser_or_nan{}, b, a);
    else
        return by_nan(b, b, pick(lesser_or_second{}, b, a));
}

template <integer_or_real T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::max, pack<T, Lanes> a, pack<T, Lanes> b) {
    if constexpr (integer<T>)
        return pick(greater_or_second{}, b, a);
    else if constexpr (!ops::under_fast_math<T> && has_native<greater_or_nan, pack<T, Lanes>, pack<T, Lanes>>)
        return native(greater_or_nan{}, b, a);
    else
        return by_nan(b, b, pick(greater_or_second{}, b, a));
}

/// Limits `a` to [low, high], which are not NaN. NaN passes through.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> clamped(pack<T, Lanes> a, T low, T high) {
    if constexpr (has_native<ops::min, pack<T, Lanes>, pack<T, Lanes>>)
        return native(ops::min{}, broadcast<Lanes>(high), native(ops::max{}, broadcast<Lanes>(low), a));
    else
        return pick(lesser_or_second{}, broadcast<Lanes>(high), pick(greater_or_second{}, broadcast<Lanes>(low), a));
}

template <class T, int Lanes>
    requires std::is_arithmetic_v<T>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::relu, pack<T, Lanes> a) {
    if constexpr (std::is_unsigned_v<T>)
        return a;
    else
        return pick(greater_or_second{}, pack<T, Lanes>{}, a);
}

template <integer T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::abs, pack<T, Lanes> a) {
    if constexpr (std::is_unsigned_v<T>)
        return a;
    else
        return pick(greater_or_second{}, a, vectorised(ops::negate{}, a));
}

template <integer_or_real T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::real, pack<T, Lanes> a) {
    return a;
}
template <integer_or_real T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::conj, pack<T, Lanes> a) {
    return a;
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
