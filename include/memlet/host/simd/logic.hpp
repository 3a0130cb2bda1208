#pragma once

// Comparisons, logic, bits and selection on vectors.
//
// Here and in the files beside it, `vectorised(op, packs...)` is the vector form of an operation, for two lanes or
// more.

#include <memlet/host/simd/ieee.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/ops/registry.hpp>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

#define MEMLET_SIMD_COMPARISON(name, symbol)                                                                           \
    template <integer_or_real T, int Lanes>                                                                            \
    MEMLET_INLINE pack<bool, Lanes> vectorised(ops::name, pack<T, Lanes> a, pack<T, Lanes> b) {                        \
        if constexpr (ops::under_fast_math<T>) {                                                                       \
            const auto holds = MEMLET_SIMD_TEST(T, Lanes, as_rounded(a).lanes symbol as_rounded(b).lanes).lanes;       \
            const auto is_unordered = MEMLET_SIMD_TEST(T, Lanes, nan_lanes(a).lanes | nan_lanes(b).lanes).lanes;       \
            return {std::same_as<ops::name, ops::not_equal> ? holds | is_unordered : holds & ~is_unordered};           \
        } else {                                                                                                       \
            return MEMLET_SIMD_TEST(T, Lanes, a.lanes symbol b.lanes);                                                 \
        }                                                                                                              \
    }

MEMLET_SIMD_COMPARISON(equal, ==)
MEMLET_SIMD_COMPARISON(not_equal, !=)
MEMLET_SIMD_COMPARISON(less, <)
MEMLET_SIMD_COMPARISON(less_equal, <=)
MEMLET_SIMD_COMPARISON(greater, >)
MEMLET_SIMD_COMPARISON(greater_equal, >=)

#undef MEMLET_SIMD_COMPARISON

#define MEMLET_SIMD_BITWISE(name, symbol, Domain)                                                                      \
    template <Domain T, int Lanes>                                                                                     \
    MEMLET_INLINE pack<T, Lanes> vectorised(ops::name, pack<T, Lanes> a, pack<T, Lanes> b) {                           \
        return {a.lanes symbol b.lanes};                                                                               \
    }

MEMLET_SIMD_BITWISE(bit_and, &, std::integral)
MEMLET_SIMD_BITWISE(bit_or, |, std::integral)
MEMLET_SIMD_BITWISE(bit_xor, ^, std::integral)
MEMLET_SIMD_BITWISE(logical_and, &, std::same_as<bool>)
MEMLET_SIMD_BITWISE(logical_or, |, std::same_as<bool>)
MEMLET_SIMD_BITWISE(min, &, std::same_as<bool>)
MEMLET_SIMD_BITWISE(max, |, std::same_as<bool>)

#undef MEMLET_SIMD_BITWISE

template <int Lanes> MEMLET_INLINE pack<bool, Lanes> vectorised(ops::logical_not, pack<bool, Lanes> a) {
    return {~a.lanes};
}

template <integer T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::bit_not, pack<T, Lanes> a) {
    return {~a.lanes};
}

template <integer T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::shift_left, pack<T, Lanes> a, pack<T, Lanes> count) {
    using bits = unsigned_like<T>;
    constexpr bits last = (8 * sizeof(T)) - 1;
    const auto steps = bits_as<bits>(count).lanes;
    return bits_as<T>(
        pack<bits, Lanes>{steps <= last ? bits_as<bits>(a).lanes << (steps & last) : broadcast<Lanes>(bits{0}).lanes});
}

template <integer T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::shift_right, pack<T, Lanes> a, pack<T, Lanes> count) {
    using bits = unsigned_like<T>;
    constexpr bits last = (8 * sizeof(T)) - 1;
    const auto steps = bits_as<bits>(count).lanes;
    if constexpr (std::is_signed_v<T>)
        return {a.lanes >> bits_as<T>(pack<bits, Lanes>{steps < last ? steps : broadcast<Lanes>(last).lanes}).lanes};
    else
        return {steps <= last ? a.lanes >> (steps & last) : broadcast<Lanes>(T{0}).lanes};
}

template <class T, int Lanes>
    requires vector_backed<T, Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::where, pack<bool, Lanes> condition, pack<T, Lanes> a, pack<T, Lanes> b) {
    // x86 blends by the sign, so this test costs nothing there.
    const pack<T, Lanes> chosen{mask_for<lane_type<T, Lanes>>(condition).lanes < 0 ? a.lanes : b.lanes};
#if defined(__clang__) // as in ops::kept_apart
    if constexpr (std::floating_point<T>)
        if (__builtin_constant_p(b.lanes[0]) && b.lanes[0] == 1) return hidden(chosen);
#endif
    return chosen;
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
