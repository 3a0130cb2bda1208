#pragma once

// pow on vectors, as exp(y * log|x|). The exponential magnifies an error in its argument by up to 745, so that is
// carried as a sum of two numbers.

#include <memlet/host/simd/exponential.hpp>
#include <memlet/host/simd/lane_bits.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/polynomial.hpp>
#include <memlet/host/simd/real.hpp>
#include <memlet/ops/registry.hpp>

#include <limits>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <class T> struct power_fit;

template <> struct power_fit<float> {
    /// (2 atanh(s) - 2 s) / s^3 in powers of s^2, less the rounded 2 / 3, for s^2 <= 0.02944.
    static constexpr float log[] = {-1.9868216e-08F, 0.40000153F, 0.2854709F, 0.23419574F};
};

template <> struct power_fit<double> {
    static constexpr double log[] = {3.700743415417188e-17, 0.40000000000002256, 0.28571428570099644,
                                     0.22222222519904666,   0.181817843691348,   0.15386757222982644,
                                     0.13256820561097973,   0.13196300375622727};
};

/// n * ln 2 + 2 s + 2 s^3 / 3 + ..., with s as in `log`. The terms shown keep their rounding errors.
template <class T, int Lanes> MEMLET_INLINE two_parts<T, Lanes> precise_log(pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    const auto [n, f] = exponent_and_fraction(a);
    const auto reciprocal = quotient_of(broadcast<Lanes>(T{1}), real{2 + f.lanes}).lanes;
    const real s = as_rounded(real{f.lanes * reciprocal});
    const real doubled{s.lanes + s.lanes};
    const auto s_excess = product_excess(s, f, real{f.lanes - doubled.lanes}).lanes * reciprocal;

    const two_parts<T, Lanes> square = exact_product(s, s);
    const two_parts<T, Lanes> cube = exact_product(square.head, s);
    const real two_thirds = broadcast<Lanes>(T{2} / 3);
    const real series = multiply_add(cube.head, two_thirds, doubled);
    const real series_tail = product_excess(cube.head, two_thirds, real{series.lanes - doubled.lanes});
    const two_parts<T, Lanes> sum = exact_sum(real{n.lanes * fitted<T>::ln2_head}, series);

    const real fourth{square.head.lanes * square.head.lanes};
    const real slope =
        multiply_add(real{square.head.lanes + fourth.lanes}, broadcast<Lanes>(T{-2}), broadcast<Lanes>(T{-2}));
    real tail = multiply_add(multiply_add(square.tail, s, cube.tail), two_thirds, series_tail);
    tail = multiply_add(real{s_excess}, slope, tail);
    tail = multiply_add(n, broadcast<Lanes>(fitted<T>::ln2_tail), real{tail.lanes + sum.tail.lanes});
    return exact_sum(sum.head, multiply_add(cube.head, careful_polynomial(power_fit<T>::log, square.head), tail));
}

/// Errs by less than half an ULP before its last rounding, so that a power which T can hold comes out exactly.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> precise_exp(two_parts<T, Lanes> a) {
    using real = pack<T, Lanes>;
    const real x = within_reach_of_exp(a.head);
    const real tail{x.lanes == a.head.lanes ? a.tail.lanes : real{}.lanes};
    const exp_reduction<T, Lanes> split(x);
    const real fine = multiply_add(split.n, broadcast<Lanes>(-fitted<T>::ln2_tail), tail);
    const real r{split.rest.lanes + fine.lanes};
    const real square{r.lanes * r.lanes};
    const two_parts<T, Lanes> linear = exact_sum(broadcast<Lanes>(T{1}), split.rest);
    const real small =
        multiply_add(careful_polynomial(fitted<T>::exp, r), square, real{linear.tail.lanes + fine.lanes});
    return split.scaled(linear.head, small);
}

/// The special cases of C's Annex F, given the power of the size of x.
template <class T, int Lanes>
MEMLET_INLINE pack<T, Lanes> with_special_powers(pack<T, Lanes> power, pack<T, Lanes> x, pack<T, Lanes> y) {
    using real = pack<T, Lanes>;
    const real zero{};
    const real one = broadcast<Lanes>(T{1});
    const real infinity = broadcast<Lanes>(format<T>::infinity);
    const real not_a_number = broadcast<Lanes>(format<T>::not_a_number);
    const auto size = vectorised(ops::fabs{}, x).lanes;
    const auto is_whole = whole_number<ops::rint>(y).lanes == y.lanes;
    const real half{y.lanes * T{0.5}};

    auto result = size == 1 ? one.lanes : power.lanes;
    result = x.lanes < 0 ? (is_whole ? result : not_a_number.lanes) : result;
    result = size == 0 ? by_sign(y, infinity, zero).lanes : result;
    result = size == infinity.lanes ? by_sign(y, zero, infinity).lanes : result;
    const auto with_sign = vectorised(ops::copysign{}, real{result}, x).lanes;
    result = whole_number<ops::rint>(half).lanes == half.lanes ? result : (is_whole ? with_sign : result);
    result = by_nan(x, x, by_nan(y, y, real{result})).lanes;
    return {y.lanes == 0 ? one.lanes : (x.lanes == 1 ? one.lanes : result)};
}

template <std::floating_point T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::pow, pack<T, Lanes> x, pack<T, Lanes> y) {
    const two_parts<T, Lanes> logarithm = precise_log(vectorised(ops::fabs{}, x));
    // Any power this high is 0, 1 or too large already. The limit keeps the products finite.
    constexpr T highest = sizeof(T) == 4 ? T{0x1p40} : T{0x1p70};
    const pack<T, Lanes> exponent = clamped(y, -highest, highest);
    const two_parts<T, Lanes> product = exact_product(exponent, logarithm.head);
    const pack<T, Lanes> power =
        precise_exp(two_parts<T, Lanes>{product.head, multiply_add(exponent, logarithm.tail, product.tail)});

    const pack<bool, Lanes> is_finite = vectorised(ops::isfinite{}, pack<T, Lanes>{x.lanes + exponent.lanes});
    const pack<bool, Lanes> is_special{~(is_finite.lanes & MEMLET_SIMD_TEST(T, Lanes, x.lanes > 0).lanes)};
    return any_lane(is_special) ? with_special_powers(power, x, y) : power;
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
