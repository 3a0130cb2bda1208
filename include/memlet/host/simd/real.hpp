#pragma once

// The exact functions of <cmath> on vectors: signs, predicates, and rounding where there is no instruction for it.

#include <memlet/host/simd/arithmetic.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/ops/registry.hpp>

#include <limits>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <std::floating_point T> struct format {
    using bits = unsigned_like<T>;
    static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
    static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
    static constexpr bits fraction_mask = (bits{1} << fraction_bits) - 1;
    static constexpr bits sign_mask = bits{1} << ((8 * sizeof(T)) - 1);
    static constexpr T infinity = std::numeric_limits<T>::infinity();
    static constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();
    /// From here to its double, the numbers are the whole numbers, and the fraction field counts them.
    static constexpr T first_whole = static_cast<T>(bits{1} << fraction_bits);
};

template <class T, int Lanes> MEMLET_INLINE pack<unsigned_like<T>, Lanes> bits_of(pack<T, Lanes> a) {
    return bits_as<unsigned_like<T>>(a);
}

/// `negative` where the top bit of `test` is set, and `positive` elsewhere.
template <class Test, class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> by_sign(pack<Test, Lanes> test, pack<T, Lanes> negative, pack<T, Lanes> positive) {
    if constexpr (has_native<select_by_sign, pack<T, Lanes>, pack<T, Lanes>, pack<T, Lanes>>)
        return native(select_by_sign{}, bits_as<T>(test), negative, positive);
    else
        return {bits_as<signed_like<T>>(test).lanes < 0 ? negative.lanes : positive.lanes};
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::fabs, pack<T, Lanes> a) {
    return {reinterpret_cast<vector<T, Lanes>>(bits_of(a).lanes & ~format<T>::sign_mask)};
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::abs, pack<T, Lanes> a) {
    return vectorised(ops::fabs{}, a);
}

template <std::floating_point T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::copysign, pack<T, Lanes> a, pack<T, Lanes> b) {
    constexpr auto sign = format<T>::sign_mask;
    return {reinterpret_cast<vector<T, Lanes>>((bits_of(a).lanes & ~sign) | (bits_of(b).lanes & sign))};
}

template <std::floating_point T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::fmin, pack<T, Lanes> a, pack<T, Lanes> b) {
    return by_nan(a, b, pick(lesser_or_second{}, b, a));
}

template <std::floating_point T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::fmax, pack<T, Lanes> a, pack<T, Lanes> b) {
    return by_nan(a, b, pick(greater_or_second{}, b, a));
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<bool, Lanes> vectorised(ops::isnan, pack<T, Lanes> a) {
    return from_mask(nan_lanes(a));
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<bool, Lanes> vectorised(ops::isinf, pack<T, Lanes> a) {
    if constexpr (ops::under_fast_math<T>)
        return MEMLET_SIMD_TEST(T, Lanes, beyond_infinity(a).lanes == 0);
    else
        return MEMLET_SIMD_TEST(T, Lanes, vectorised(ops::fabs{}, a).lanes == format<T>::infinity);
}

template <std::floating_point T, int Lanes>
MEMLET_INLINE pack<bool, Lanes> vectorised(ops::isfinite, pack<T, Lanes> a) {
    // Not |a| < infinity, which raises an exception for NaN. SSE2 cannot compare 64-bit integers.
    if constexpr (sizeof(T) == 4 || vector_bytes > 16 || ops::under_fast_math<T>)
        return MEMLET_SIMD_TEST(T, Lanes, beyond_infinity(a).lanes < 0);
    else
        return MEMLET_SIMD_TEST(T, Lanes,
                                (vectorised(ops::fabs{}, a).lanes != format<T>::infinity) & (a.lanes == a.lanes));
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<bool, Lanes> vectorised(ops::signbit, pack<T, Lanes> a) {
    return MEMLET_SIMD_TEST(T, Lanes, bits_as<signed_like<T>>(a).lanes < 0);
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::rint, pack<T, Lanes> a) {
    constexpr T first_whole = format<T>::first_whole;
    const auto size = vectorised(ops::fabs{}, a).lanes;
    const auto whole = as_rounded(pack<T, Lanes>{size + first_whole}).lanes - first_whole;
    return vectorised(ops::copysign{}, pack<T, Lanes>{size < first_whole ? whole : size}, a);
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::floor, pack<T, Lanes> a) {
    const auto nearest = vectorised(ops::rint{}, a).lanes;
    return {nearest > a.lanes ? nearest - 1 : nearest};
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::ceil, pack<T, Lanes> a) {
    return {-vectorised(ops::floor{}, pack<T, Lanes>{-a.lanes}).lanes};
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::trunc, pack<T, Lanes> a) {
    return vectorised(ops::copysign{}, vectorised(ops::floor{}, vectorised(ops::fabs{}, a)), a);
}

template <class Op, class T, int Lanes> MEMLET_INLINE pack<T, Lanes> whole_number(pack<T, Lanes> a) {
    if constexpr (has_native<Op, pack<T, Lanes>>)
        return native(Op{}, a);
    else
        return vectorised(Op{}, a);
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::nearbyint, pack<T, Lanes> a) {
    return whole_number<ops::rint>(a);
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::round, pack<T, Lanes> a) {
    // A full half would carry the number just below one half up to 1.
    constexpr T almost_half = T{0.5} - (std::numeric_limits<T>::epsilon() / 4);
    const auto nudge = vectorised(ops::copysign{}, broadcast<Lanes>(almost_half), a);
    return whole_number<ops::trunc>(pack<T, Lanes>{a.lanes + nudge.lanes});
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
