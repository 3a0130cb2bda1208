#pragma once

// NaN, infinity and rounding on vectors, in ways that -ffast-math cannot optimise away.

#include <memlet/host/simd/pack.hpp>
#include <memlet/ops/ieee.hpp>
#include <memlet/ops/math.hpp>

#include <bit>
#include <limits>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

/// Whether assembly can name a pack as a register.
template <class Pack>
concept fills_a_register =
#if defined(__CUDACC__)
    sizeof(Pack) == 0;
#elif defined(__AVX512F__)
    sizeof(Pack) >= 16 && sizeof(Pack) <= 64;
#elif defined(__AVX__)
    sizeof(Pack) == 16 || sizeof(Pack) == 32;
#else
    sizeof(Pack) == 16;
#endif

/// The same value, about which the compiler knows nothing.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> hidden(pack<T, Lanes> a) {
    if constexpr (fills_a_register<pack<T, Lanes>>)
        __asm__("" : MEMLET_IN_REAL_REGISTER(a.lanes));
    else
        __asm__("" : "+m"(a));
    return a;
}

/// For a choice of a safe operand. Clang ignores exceptions, and would rather choose after the operation.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> hidden_from_clang(pack<T, Lanes> a) {
#if defined(__clang__)
    return hidden(a);
#else
    return a;
#endif
}

/// Marks a value whose bits matter, so that -ffast-math cannot regroup the arithmetic around it or assume it finite.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> as_rounded(pack<T, Lanes> a) {
#if defined(MEMLET_FAST_MATH)
    return hidden(a);
#else
    return a;
#endif
}

/// The bits of |a| less those of infinity: above 0 for NaN, 0 for an infinity, and below 0 for the rest.
template <class T, int Lanes> MEMLET_INLINE pack<signed_like<T>, Lanes> beyond_infinity(pack<T, Lanes> a) {
    using bits = signed_like<T>;
    constexpr bits infinity = std::bit_cast<bits>(std::numeric_limits<T>::infinity());
    return {(as_rounded(bits_as<bits>(a)).lanes & std::numeric_limits<bits>::max()) - infinity};
}

/// All ones in the lanes that are NaN.
template <class T, int Lanes> MEMLET_INLINE pack<signed_like<T>, Lanes> nan_lanes(pack<T, Lanes> a) {
    if constexpr (ops::under_fast_math<T>)
        return {reinterpret_cast<vector<signed_like<T>, Lanes>>(beyond_infinity(a).lanes > 0)};
    else
        return {reinterpret_cast<vector<signed_like<T>, Lanes>>(a.lanes != a.lanes)};
}

/// `if_nan` where `test` is NaN, and `otherwise` elsewhere.
template <class Test, class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> by_nan(pack<Test, Lanes> test, pack<T, Lanes> if_nan, pack<T, Lanes> otherwise) {
    if constexpr (ops::under_fast_math<Test>)
        return as_rounded(
            pack<T, Lanes>{beyond_infinity(test).lanes > 0 ? as_rounded(if_nan).lanes : as_rounded(otherwise).lanes});
    else
        return {test.lanes != test.lanes ? if_nan.lanes : otherwise.lanes};
}

/// `a / b`. Under -ffast-math, compilers would multiply by a reciprocal, and on x86 only estimate that.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> quotient_of(pack<T, Lanes> a, pack<T, Lanes> b) {
#if defined(__SSE2__) && defined(__clang__)
    // The other half of the register would divide 0 by 0.
    if constexpr (sizeof(a) == 8 && Lanes == 2) {
        const auto twice = [](int n) { return n % 2; };
        return low_half(quotient_of(hidden(shuffle<4>(a, a, twice)), hidden(shuffle<4>(b, b, twice))));
    }
#endif
#if defined(MEMLET_FAST_MATH)
#if defined(__SSE2__)
    if constexpr (std::same_as<T, float> && fills_a_register<pack<T, Lanes>>) {
#if defined(__AVX__)
        __asm__("vdivps {%2, %1, %0|%0, %1, %2}" : "=x"(a.lanes) : "x"(a.lanes), "x"(b.lanes));
#else
        __asm__("divps {%1, %0|%0, %1}" : "+x"(a.lanes) : "x"(b.lanes));
#endif
        return a;
    }
#endif
    if constexpr (fills_a_register<pack<T, Lanes>>)
        __asm__("" : MEMLET_IN_REAL_REGISTER(a.lanes), MEMLET_IN_REAL_REGISTER(b.lanes));
    else
        return generate<T, Lanes>([&](int n)
                                      MEMLET_INLINE_LAMBDA { return ops::quotient_of<T>(a.lanes[n], b.lanes[n]); });
#endif
    return as_rounded(pack<T, Lanes>{a.lanes / b.lanes});
}

#if defined(MEMLET_FAST_MATH) && defined(__SSE2__)
/// Clang would only estimate the root, even if it is asked for by its intrinsic.
template <int Lanes>
    requires fills_a_register<pack<float, Lanes>>
MEMLET_INLINE pack<float, Lanes> despite_fast_math(ops::sqrt, pack<float, Lanes> a) {
#if defined(__AVX__)
    __asm__("vsqrtps %0, %0" : "+x"(a.lanes));
#else
    __asm__("sqrtps %0, %0" : "+x"(a.lanes));
#endif
    return a;
}
#endif

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
