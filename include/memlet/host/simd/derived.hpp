#pragma once

// The functions of <cmath> that follow from exp, log, sin, cos and atan2, on vectors. Each formula serves the usual
// arguments, and leaves the others, among them NaN and the infinities, to the C library.

#include <memlet/host/simd/each_lane.hpp>
#include <memlet/host/simd/exponential.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/polynomial.hpp>
#include <memlet/host/simd/power.hpp>
#include <memlet/host/simd/real.hpp>
#include <memlet/host/simd/trigonometric.hpp>
#include <memlet/ops/registry.hpp>

#include <limits>
#include <numbers>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <class T> struct derived_fit;

template <> struct derived_fit<float> {
    /// 1 / ln 2 and 1 / ln 10 as sums.
    static constexpr float to_base_2[] = {0x1.715476p0F, 0x1.4ae0cp-26F};
    static constexpr float to_base_10[] = {0x1.bcb7b2p-2F, -0x1.5b235ep-27F};
    /// Between the reciprocal and this, squares and what their rounding loses are normal numbers.
    static constexpr float moderate = 0x1p48F;
    /// Up to this size, exp is far from both ends of the normal numbers.
    static constexpr float exp_reach = 80;
    /// (1 + 2 x) exp(x^2) erfc(x) - 1 in powers of (x - pivot) / (x + pivot), for 0 <= x <= reach: a Chebyshev fit.
    static constexpr float erfc_pivot = 2, erfc_reach = 10.1F;
    static constexpr float erfc[] = {0.27697839F,    -0.092763917F,   -0.1660313F,   0.16405365F,
                                     -0.054205722F,  -0.008047966F,   0.0086394915F, 0.0012824425F,
                                     -0.0012513748F, -0.00037305907F, 2.1667789e-05F};
};

template <> struct derived_fit<double> {
    static constexpr double to_base_2[] = {0x1.71547652b82fep0, 0x1.777d0ffda0d24p-56};
    static constexpr double to_base_10[] = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
    static constexpr double moderate = 0x1p480;
    static constexpr double exp_reach = 700;
    static constexpr double erfc_pivot = 4, erfc_reach = 27.3;
    static constexpr double erfc[] = {
        0.2329951186255525,     -0.13962111684056286,    0.015379652102621091,    0.0680970542547336,
        -0.10103906603637362,   0.09373283499690535,     -0.0663303658110103,     0.03716751556105671,
        -0.016197734065502876,  0.005031969765051122,    -0.0007577732963739462,  -0.00019925553476007838,
        0.0001506220523230599,  -2.4403160497192634e-05, -1.1224293594679385e-05, 5.718067004785881e-06,
        3.006053020270926e-07,  -8.356886054802244e-07,  6.326381936013845e-08,   1.1597564919712835e-07,
        -7.796210935750394e-09, -1.3952812123042382e-08, -1.907388627007971e-09};
};

/// All ones in the lanes that are NaN, or not from `low` to `high`.
template <class T, int Lanes> MEMLET_INLINE auto lanes_outside(pack<T, Lanes> a, T low, T high) {
    return nan_lanes(a).lanes | reinterpret_cast<vector<signed_like<T>, Lanes>>((a.lanes < low) | (a.lanes > high));
}

/// `formula` sees only arguments from `low` to `high`, so it raises no exception for the others.
template <class Op, class T, int Lanes, class Formula>
MEMLET_INLINE pack<T, Lanes> by_formula(pack<T, Lanes> a, T low, T high, Formula formula) {
    const pack<signed_like<T>, Lanes> outside{lanes_outside(a, low, high)};
    const T harmless = low > 0 ? T{1} : T{0};
    const pack<T, Lanes> usual = as_rounded(hidden_from_clang(by_sign(outside, broadcast<Lanes>(harmless), a)));
    return redone_where<Op>(from_mask(outside), formula(usual), a);
}

template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> root_of(pack<T, Lanes> a) {
    a = as_rounded(a);
    if constexpr (requires { despite_fast_math(ops::sqrt{}, a); })
        return despite_fast_math(ops::sqrt{}, a);
    else if constexpr (has_native<ops::sqrt, pack<T, Lanes>>)
        return as_rounded(native(ops::sqrt{}, a));
    else
        return generate<T, Lanes>([a](int n) MEMLET_INLINE_LAMBDA { return ops::apply<ops::sqrt, T>(lane(a, n)); });
}

/// `a + b`, which -ffast-math may not regroup.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> offset_by(pack<T, Lanes> a, T b) {
    return as_rounded(pack<T, Lanes>{as_rounded(a).lanes + b});
}

/// Errs by little before its last rounding, so that the logarithm of a power of the base is a whole number.
template <class Op, class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> log_in_base(pack<T, Lanes> a, const T (&factor)[2]) {
    using limits = std::numeric_limits<T>;
    return by_formula<Op>(a, limits::min(), limits::max(), [&](pack<T, Lanes> x) MEMLET_INLINE_LAMBDA {
        const auto [head, tail] = precise_log(x);
        const two_parts<T, Lanes> product = exact_product(head, broadcast<Lanes>(factor[0]));
        const auto rest = multiply_add(tail, broadcast<Lanes>(factor[0]),
                                       multiply_add(head, broadcast<Lanes>(factor[1]), product.tail));
        return pack<T, Lanes>{product.head.lanes + rest.lanes};
    });
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::log2, pack<T, Lanes> a) {
    return log_in_base<ops::log2>(a, derived_fit<T>::to_base_2);
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::log10, pack<T, Lanes> a) {
    return log_in_base<ops::log10>(a, derived_fit<T>::to_base_10);
}

/// log(1 + x) is the logarithm of the rounded sum, plus what the rounding lost over the sum.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> log_of_one_plus(pack<T, Lanes> x) {
    const pack<T, Lanes> sum = offset_by(x, T{1});
    const pack<T, Lanes> lost = as_rounded(pack<T, Lanes>{as_rounded(x).lanes - offset_by(sum, T{-1}).lanes});
    return {as_rounded(vectorised(ops::log{}, sum)).lanes + quotient_of(lost, sum).lanes};
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::log1p, pack<T, Lanes> a) {
    constexpr T low = std::numeric_limits<T>::epsilon() - 1;
    return by_formula<ops::log1p>(a, low, derived_fit<T>::moderate, [](pack<T, Lanes> x) MEMLET_INLINE_LAMBDA {
        return vectorised(ops::copysign{}, log_of_one_plus(x), x);
    });
}

/// e^r - 1, for |r| <= ln(2) / 2.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> small_growth(pack<T, Lanes> r) {
    return multiply_add(careful_polynomial(fitted<T>::exp, r), pack<T, Lanes>{r.lanes * r.lanes}, r);
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::exp2, pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    constexpr T ln2 = std::numbers::ln2_v<T>;
    const real x = clamped(a, T{-2 * format<T>::bias}, format<T>::bias + T{1.25});
    const real n = as_rounded(whole_number<ops::rint>(x));
    const real r = as_rounded(real{as_rounded(real{x.lanes - n.lanes}).lanes * ln2});
    return exp_reduction<T, Lanes>(as_rounded(real{n.lanes * ln2})).scaled(broadcast<Lanes>(T{1}), small_growth(r));
}

/// e^x - 1 = 2^n * (e^r - 1) + (2^n - 1), within `exp_reach`.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> exp_less_one(pack<T, Lanes> x) {
    using real = pack<T, Lanes>;
    const exp_reduction<T, Lanes> split(x);
    const real r = multiply_add(split.n, broadcast<Lanes>(-fitted<T>::ln2_tail), split.rest);
    const real power = split.scaled(broadcast<Lanes>(T{1}), real{});
    return multiply_add(power, small_growth(r), offset_by(power, T{-1}));
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::expm1, pack<T, Lanes> a) {
    constexpr T reach = derived_fit<T>::exp_reach;
    return by_formula<ops::expm1>(a, std::numeric_limits<T>::lowest(), reach,
                                  [](pack<T, Lanes> x) MEMLET_INLINE_LAMBDA {
                                      return vectorised(ops::copysign{}, exp_less_one(clamped(x, -reach, reach)), x);
                                  });
}

/// An odd function, from its `formula` for sizes up to `reach`.
template <class Op, class T, int Lanes, class Formula>
MEMLET_INLINE pack<T, Lanes> by_odd_formula(pack<T, Lanes> a, T reach, Formula formula) {
    return by_formula<Op>(a, -reach, reach, [&](pack<T, Lanes> x) MEMLET_INLINE_LAMBDA {
        return vectorised(ops::copysign{}, formula(vectorised(ops::fabs{}, x)), x);
    });
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::sinh, pack<T, Lanes> a) {
    return by_odd_formula<ops::sinh>(a, derived_fit<T>::exp_reach, [](pack<T, Lanes> x) MEMLET_INLINE_LAMBDA {
        const pack<T, Lanes> growth = exp_less_one(x);
        return pack<T, Lanes>{(growth.lanes + quotient_of(growth, offset_by(growth, T{1})).lanes) * T{0.5}};
    });
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::cosh, pack<T, Lanes> a) {
    constexpr T reach = derived_fit<T>::exp_reach;
    return by_formula<ops::cosh>(a, -reach, reach, [](pack<T, Lanes> x) MEMLET_INLINE_LAMBDA {
        const pack<T, Lanes> half = broadcast<Lanes>(T{0.5});
        const pack<T, Lanes> power = vectorised(ops::exp{}, vectorised(ops::fabs{}, x));
        return multiply_add(half, power, quotient_of(half, power));
    });
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::asinh, pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    return by_odd_formula<ops::asinh>(a, derived_fit<T>::moderate, [](real x) MEMLET_INLINE_LAMBDA {
        const real root = root_of(multiply_add(x, x, broadcast<Lanes>(T{1})));
        return log_of_one_plus(multiply_add(x, quotient_of(x, offset_by(root, T{1})), x));
    });
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::acosh, pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    return by_formula<ops::acosh>(a, T{1}, derived_fit<T>::moderate, [](real x) MEMLET_INLINE_LAMBDA {
        const real past = offset_by(x, T{-1});
        return log_of_one_plus(
            real{past.lanes + root_of(multiply_add(past, past, real{past.lanes + past.lanes})).lanes});
    });
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::atanh, pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    return by_odd_formula<ops::atanh>(a, 1 - std::numeric_limits<T>::epsilon(), [](real x) MEMLET_INLINE_LAMBDA {
        const real ratio = quotient_of(real{x.lanes + x.lanes}, offset_by(real{-x.lanes}, T{1}));
        return real{as_rounded(log_of_one_plus(ratio)).lanes * T{0.5}};
    });
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::tan, pack<T, Lanes> a) {
    const point_on_circle<T, Lanes> point = cos_and_sin(a);
    return redone_where<ops::tan>(point.is_out_of_reach, quotient_of(point.sin, point.cos), a);
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::atan, pack<T, Lanes> a) {
    return vectorised(ops::atan2{}, a, broadcast<Lanes>(T{1}));
}

/// sqrt(1 - x^2), without cancellation near 1.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> other_leg(pack<T, Lanes> x) {
    return root_of(pack<T, Lanes>{offset_by(pack<T, Lanes>{-x.lanes}, T{1}).lanes * offset_by(x, T{1}).lanes});
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::asin, pack<T, Lanes> a) {
    return by_formula<ops::asin>(a, T{-1}, T{1}, [](pack<T, Lanes> x) MEMLET_INLINE_LAMBDA {
        return vectorised(ops::atan2{}, x, other_leg(x));
    });
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::acos, pack<T, Lanes> a) {
    return by_formula<ops::acos>(a, T{-1}, T{1}, [](pack<T, Lanes> x) MEMLET_INLINE_LAMBDA {
        return vectorised(ops::atan2{}, other_leg(x), x);
    });
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::erfc, pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    using fit = derived_fit<T>;
    const real x = pick(lesser_or_second{}, broadcast<Lanes>(fit::erfc_reach), vectorised(ops::fabs{}, a));
    const real t = quotient_of(offset_by(x, -fit::erfc_pivot), offset_by(x, fit::erfc_pivot));
    const real square_t{t.lanes * t.lanes};
    const real scale =
        quotient_of(offset_by(polynomial(fit::erfc, t, square_t), T{1}), offset_by(real{x.lanes + x.lanes}, T{1}));
    const two_parts<T, Lanes> square = exact_product(x, x);
    const real bell = precise_exp(two_parts<T, Lanes>{{-square.head.lanes}, {-square.tail.lanes}});
    const real tail = as_rounded(real{bell.lanes * scale.lanes});
    return by_nan(a, a, by_sign(a, real{2 - tail.lanes}, tail));
}

/// All ones in the lanes that are neither 0 nor of moderate size.
template <class T, int Lanes> MEMLET_INLINE pack<signed_like<T>, Lanes> extreme_lanes(pack<T, Lanes> size) {
    constexpr T most = derived_fit<T>::moderate;
    return {lanes_outside(size, 1 / most, most) &
            reinterpret_cast<vector<signed_like<T>, Lanes>>(bits_of(size).lanes != 0)};
}

/// One step of Newton's method with an exact residual, so that the root of a cube is exact.
template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::cbrt, pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    const real size = vectorised(ops::fabs{}, a);
    const auto extreme = extreme_lanes(size);
    const real one = broadcast<Lanes>(T{1});
    const real x = as_rounded(hidden_from_clang(by_sign(extreme, one, real{size.lanes == 0 ? one.lanes : size.lanes})));
    const real guess = as_rounded(vectorised(ops::exp{}, real{vectorised(ops::log{}, x).lanes * (T{1} / 3)}));
    const two_parts<T, Lanes> square = exact_product(guess, guess);
    const real excess = multiply_add(square.tail, guess, product_excess(square.head, guess, x));
    const real root{guess.lanes - quotient_of(excess, real{square.head.lanes * 3}).lanes};
    return redone_where<ops::cbrt>(from_mask(extreme),
                                   vectorised(ops::copysign{}, real{size.lanes == 0 ? size.lanes : root.lanes}, a), a);
}

template <std::floating_point T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::hypot, pack<T, Lanes> a, pack<T, Lanes> b) {
    using real = pack<T, Lanes>;
    const pack<signed_like<T>, Lanes> extreme{extreme_lanes(vectorised(ops::fabs{}, a)).lanes |
                                              extreme_lanes(vectorised(ops::fabs{}, b)).lanes};
    const real x = hidden_from_clang(by_sign(extreme, real{}, a));
    const real y = hidden_from_clang(by_sign(extreme, real{}, b));
    return redone_where<ops::hypot>(from_mask(extreme), root_of(multiply_add(x, x, real{y.lanes * y.lanes})), a, b);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
