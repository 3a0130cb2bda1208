#pragma once

// Complex arithmetic on vectors. The plain formulas serve ordinary numbers; lanes in which they could overflow,
// underflow or lose an infinity are left to the scalar operation.

#include <memlet/host/simd/arithmetic.hpp>
#include <memlet/host/simd/each_lane.hpp>
#include <memlet/host/simd/exponential.hpp>
#include <memlet/host/simd/logic.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/polynomial.hpp>
#include <memlet/host/simd/real.hpp>
#include <memlet/host/simd/trigonometric.hpp>
#include <memlet/ops/registry.hpp>

#include <complex>
#include <limits>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <class T, int Lanes> using complex_pack = pack<std::complex<T>, Lanes>;

template <class T, int Lanes>
MEMLET_INLINE complex_pack<T, Lanes> vectorised(ops::complex, pack<T, Lanes> real, pack<T, Lanes> imaginary) {
    return {real, imaginary};
}

template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::real, complex_pack<T, Lanes> a) {
    return a.real;
}

template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::imag, complex_pack<T, Lanes> a) {
    return a.imaginary;
}

template <class T, int Lanes> MEMLET_INLINE complex_pack<T, Lanes> vectorised(ops::conj, complex_pack<T, Lanes> a) {
    return {a.real, {-a.imaginary.lanes}};
}

template <class T, int Lanes> MEMLET_INLINE complex_pack<T, Lanes> vectorised(ops::negate, complex_pack<T, Lanes> a) {
    return {{-a.real.lanes}, {-a.imaginary.lanes}};
}

template <class T, int Lanes>
MEMLET_INLINE complex_pack<T, Lanes> vectorised(ops::add op, complex_pack<T, Lanes> a, complex_pack<T, Lanes> b) {
    return {vectorised(op, a.real, b.real), vectorised(op, a.imaginary, b.imaginary)};
}

template <class T, int Lanes>
MEMLET_INLINE complex_pack<T, Lanes> vectorised(ops::subtract op, complex_pack<T, Lanes> a, complex_pack<T, Lanes> b) {
    return {vectorised(op, a.real, b.real), vectorised(op, a.imaginary, b.imaginary)};
}

template <class T, int Lanes>
MEMLET_INLINE pack<bool, Lanes> vectorised(ops::equal op, complex_pack<T, Lanes> a, complex_pack<T, Lanes> b) {
    return {vectorised(op, a.real, b.real).lanes & vectorised(op, a.imaginary, b.imaginary).lanes};
}

template <class T, int Lanes>
MEMLET_INLINE pack<bool, Lanes> vectorised(ops::not_equal, complex_pack<T, Lanes> a, complex_pack<T, Lanes> b) {
    return {~vectorised(ops::equal{}, a, b).lanes};
}

template <class T, int Lanes>
MEMLET_INLINE complex_pack<T, Lanes> vectorised(ops::where op, pack<bool, Lanes> condition, complex_pack<T, Lanes> a,
                                                complex_pack<T, Lanes> b) {
    return {vectorised(op, condition, a.real, b.real), vectorised(op, condition, a.imaginary, b.imaginary)};
}

template <class T, int Lanes>
MEMLET_INLINE complex_pack<T, Lanes> vectorised(ops::multiply, complex_pack<T, Lanes> a, complex_pack<T, Lanes> b) {
    using real = pack<T, Lanes>;
    const complex_pack<T, Lanes> product{multiply_add(a.real, b.real, real{-(a.imaginary.lanes * b.imaginary.lanes)}),
                                         multiply_add(a.real, b.imaginary, real{a.imaginary.lanes * b.real.lanes})};
    // C recovers an infinity only where both parts are NaN, so one part tells.
    if constexpr (has_native<holds_nan, real>)
        if (__builtin_expect(!native(holds_nan{}, product.real), 1)) return product;
    return redone_where<ops::multiply>(vectorised(ops::isnan{}, product.real), product, a, b);
}

/// Where `size` is NaN, or outside [low, high].
template <class T, int Lanes> MEMLET_INLINE pack<bool, Lanes> is_outside(pack<T, Lanes> size, T low, T high) {
    return MEMLET_SIMD_TEST(T, Lanes, clamped(size, low, high).lanes != size.lanes);
}

template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> sum_of_sizes(complex_pack<T, Lanes> a) {
    return {vectorised(ops::fabs{}, a.real).lanes + vectorised(ops::fabs{}, a.imaginary).lanes};
}

/// Above this, what a subnormal term loses does not show in a sum.
template <class T> inline constexpr T safely_normal = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();

/// Smith's method, which divides through by the greater part of `b`. A real divisor thus rounds only once.
template <class T, int Lanes>
MEMLET_INLINE complex_pack<T, Lanes> vectorised(ops::divide, complex_pack<T, Lanes> a, complex_pack<T, Lanes> b) {
    using real = pack<T, Lanes>;
    const auto is_steep = vectorised(ops::fabs{}, b.real).lanes < vectorised(ops::fabs{}, b.imaginary).lanes;
    const real greater{is_steep ? b.imaginary.lanes : b.real.lanes};
    const real lesser{is_steep ? b.real.lanes : b.imaginary.lanes};
    const real ratio = quotient_of(lesser, greater);
    const real divisor = multiply_add(lesser, ratio, greater);
    const real along{is_steep ? a.imaginary.lanes : a.real.lanes};
    const real across{is_steep ? a.real.lanes : a.imaginary.lanes};
    const real cross =
        multiply_add(real{is_steep ? along.lanes : -along.lanes}, ratio, real{is_steep ? -across.lanes : across.lanes});
    const complex_pack<T, Lanes> quotient{quotient_of(multiply_add(across, ratio, along), divisor),
                                          quotient_of(cross, divisor)};

    constexpr T high = std::numeric_limits<T>::max() / 2;
    const real a_size = sum_of_sizes(a);
    const auto a_is_extreme =
        is_outside(a_size, safely_normal<T>, high).lanes & MEMLET_SIMD_TEST(T, Lanes, a_size.lanes != 0).lanes;
    const pack<bool, Lanes> doubtful{a_is_extreme | is_outside(sum_of_sizes(b), safely_normal<T>, high).lanes};
    return redone_where<ops::divide>(doubtful, quotient, a, b);
}

template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::abs, complex_pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    // The limit keeps the squares from overflowing; a part that reaches it is left to the scalar operation.
    constexpr T limit = static_cast<T>(sizeof(T) == 4 ? 0x1p63 : 0x1p511);
    const real x = pick(lesser_or_second{}, broadcast<Lanes>(limit), vectorised(ops::fabs{}, a.real));
    const real y = pick(lesser_or_second{}, broadcast<Lanes>(limit), vectorised(ops::fabs{}, a.imaginary));
    const real square = multiply_add(x, x, real{y.lanes * y.lanes});
    const pack<bool, Lanes> doubtful{is_outside(square, safely_normal<T>, limit * limit / 2).lanes &
                                     vectorised(ops::not_equal{}, a, complex_pack<T, Lanes>{}).lanes};
    if constexpr (has_native<ops::sqrt, real>)
        return redone_where<ops::abs>(doubtful, native(ops::sqrt{}, square), a);
    else
        return redone_where<ops::abs>(doubtful, apply_in_loop<ops::sqrt, T>(square), a);
}

template <class T, int Lanes> MEMLET_INLINE complex_pack<T, Lanes> vectorised(ops::exp, complex_pack<T, Lanes> a) {
    const auto size = vectorised(ops::exp{}, a.real).lanes;
    const point_on_circle<T, Lanes> point = cos_and_sin(a.imaginary);
    const complex_pack<T, Lanes> power{{size * point.cos.lanes}, {size * point.sin.lanes}};
    const auto is_finite = vectorised(ops::isfinite{}, power.imaginary).lanes;
    return redone_where<ops::exp>(pack<bool, Lanes>{point.is_out_of_reach.lanes | ~is_finite}, power, a);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
