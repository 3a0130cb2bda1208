#pragma once

// exp, log, sigmoid and tanh on vectors, without branches or tables, so that a lane's result depends on nothing else.

#include <memlet/host/simd/arithmetic.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/polynomial.hpp>
#include <memlet/host/simd/real.hpp>
#include <memlet/ops/registry.hpp>

#include <bit>
#include <limits>
#include <numbers>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <class T> struct fitted;

template <> struct fitted<float> {
    // ln 2 in two parts, of which the first is short enough for its multiples to be exact.
    static constexpr float ln2_head = 0xb172p-16F;
    static constexpr float ln2_tail = 1.4286068e-06F;
    /// (e^r - 1 - r) / r^2, for |r| <= 0.3467.
    static constexpr float exp[] = {0.49999994F, 0.16666521F, 0.04166839F, 0.008368734F, 0.0013814551F};
    /// (2 atanh(s) / s - 2) / s^2 in powers of s^2, for s^2 <= 0.02944.
    static constexpr float log[] = {0.66666776F, 0.3997754F, 0.29871836F};
    /// (tanh(x) / x - 1) / x^2 in powers of x^2, for |x| <= 0.75.
    static constexpr float tanh[] = {-0.33333316F, 0.13332695F,    -0.053892728F,
                                     0.021452041F, -0.0076572658F, 0.0017369428F};
};

template <> struct fitted<double> {
    static constexpr double ln2_head = 0xb17217f7p-32;
    static constexpr double ln2_tail = 1.9082149292705877e-10;
    static constexpr double exp[] = {0.5000000000000011,     0.16666666666666413,   0.041666666666529885,
                                     0.008333333333494869,   0.0013888888943711995, 0.00019841269505780455,
                                     2.4801493005822986e-05, 2.755758697835402e-06, 2.763028425379801e-07,
                                     2.4999911498598368e-08};
    static constexpr double log[] = {0.6666666666666734, 0.39999999999414376, 0.28571428742463595, 0.22222198564722317,
                                     0.1818356479703291, 0.1531403775266641,  0.14796084987651953};
    static constexpr double tanh[] = {-0.3333333333333327,   0.1333333333332418,     -0.053968253963724365,
                                      0.021869488422970852,  -0.008863233856545851,  0.0035921120768919223,
                                      -0.001455731022988322, 0.0005895588536687903,  -0.00023761874131786824,
                                      9.344097394487339e-05, -3.361517490878068e-05, 9.491384721472603e-06,
                                      -1.48542239860027e-06};
};

/// At the lower limit the factors of 2^n are exactly 0, so very negative arguments meet no subnormal number.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> within_reach_of_exp(pack<T, Lanes> a) {
    constexpr T ln2 = std::numbers::ln2_v<T>;
    return clamped(a, -2 * format<T>::bias * ln2, (format<T>::bias + T{1.25}) * ln2);
}

/// x = n * ln2_head + rest, exactly, with n the whole number nearest to x / ln 2.
template <class T, int Lanes> struct exp_reduction {
    using real = pack<T, Lanes>;
    /// Adding this rounds to a whole number, and leaves n + 2 * bias in the low bits.
    static constexpr T shifter = format<T>::first_whole + (2 * format<T>::bias) + (format<T>::first_whole / 2);
    real shifted, n, rest;

    MEMLET_INLINE explicit exp_reduction(real x)
        : shifted(as_rounded(multiply_add(x, broadcast<Lanes>(std::numbers::log2e_v<T>), broadcast<Lanes>(shifter)))),
          n(as_rounded(real{shifted.lanes - shifter})),
          rest(as_rounded(multiply_add(n, broadcast<Lanes>(-fitted<T>::ln2_head), x))) {}

    /// (head + tail) * 2^n
    MEMLET_INLINE real scaled(real head, real tail) const {
        if constexpr (has_native<scale_by_power_of_two, real, real>) {
            return native(scale_by_power_of_two{}, real{head.lanes + tail.lanes}, n);
        } else {
            // 2^n may be out of range, but its two halves are not. The last product then overflows or underflows
            // rightly.
            constexpr int fraction_bits = format<T>::fraction_bits;
            const auto first_bits = (bits_of(shifted).lanes << (fraction_bits - 1)) & ~format<T>::fraction_mask;
            const real first{reinterpret_cast<vector<T, Lanes>>(first_bits)};
            const real second{
                reinterpret_cast<vector<T, Lanes>>((bits_of(shifted).lanes << fraction_bits) - first_bits)};
            return {as_rounded(multiply_add(tail, first, real{head.lanes * first.lanes})).lanes * second.lanes};
        }
    }
};

/// e^a = 2^n * e^r, with n a whole number and |r| <= ln(2) / 2.
template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::exp, pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    const exp_reduction<T, Lanes> split(within_reach_of_exp(a));
    const real r = multiply_add(split.n, broadcast<Lanes>(-fitted<T>::ln2_tail), split.rest);
    const real square{r.lanes * r.lanes};
    return split.scaled(broadcast<Lanes>(T{1}), multiply_add(polynomial(fitted<T>::exp, r, square), square, r));
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::sigmoid, pack<T, Lanes> a) {
    // Only a negative argument goes to exp, which then cannot overflow.
    const pack<T, Lanes> negative{reinterpret_cast<vector<T, Lanes>>(bits_of(a).lanes | format<T>::sign_mask)};
    const auto small = vectorised(ops::exp{}, negative).lanes;
    return quotient_of(pack<T, Lanes>{a.lanes < 0 ? small : broadcast<Lanes>(T{1}).lanes}, pack<T, Lanes>{1 + small});
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::tanh, pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    // From 20 on the result is 1. The limit keeps the polynomial from overflowing, and the quotient normal.
    const real size = pick(lesser_or_second{}, broadcast<Lanes>(T{20}), vectorised(ops::fabs{}, a));
    const real square{size.lanes * size.lanes};
    const real terms = polynomial(fitted<T>::tanh, square, real{square.lanes * square.lanes});
    const real near_zero = multiply_add(real{size.lanes * square.lanes}, terms, size);
    const real growth = vectorised(ops::exp{}, real{size.lanes + size.lanes});
    const auto further = 1 - quotient_of(broadcast<Lanes>(T{2}), real{growth.lanes + 1}).lanes;
    return vectorised(ops::copysign{}, real{size.lanes < T{0.75} ? near_zero.lanes : further}, a);
}

/// 2^n * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
template <class T, int Lanes> struct log_reduction {
    pack<T, Lanes> n, f;
};

template <class T, int Lanes> MEMLET_INLINE log_reduction<T, Lanes> exponent_and_fraction(pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    using bits = unsigned_like<T>;
    constexpr int fraction_bits = format<T>::fraction_bits;
    constexpr T first_whole = format<T>::first_whole;
    constexpr bits root_half_bits = std::bit_cast<bits>(std::numbers::sqrt2_v<T> / 2);
    constexpr bits to_next_exponent = std::bit_cast<bits>(T{1}) - root_half_bits;
    constexpr bits first_whole_bits = std::bit_cast<bits>(first_whole);
    constexpr T smallest_normal = std::numeric_limits<T>::min();
    constexpr T offset = first_whole + format<T>::bias;

    const auto is_subnormal = a.lanes < smallest_normal;
    // The factor is chosen, and not the product, which could overflow in the other lanes.
    const real factor =
        hidden_from_clang(real{is_subnormal ? broadcast<Lanes>(first_whole).lanes : broadcast<Lanes>(T{1}).lanes});
    const auto moved = bits_of(real{a.lanes * factor.lanes}).lanes + to_next_exponent;
    const auto field = reinterpret_cast<vector<T, Lanes>>((moved >> fraction_bits) | first_whole_bits);
    const real n = as_rounded(
        real{field - (is_subnormal ? broadcast<Lanes>(offset + fraction_bits).lanes : broadcast<Lanes>(offset).lanes)});
    const auto near_one = reinterpret_cast<vector<T, Lanes>>((moved & format<T>::fraction_mask) + root_half_bits);
    return {n, as_rounded(real{near_one - 1})};
}

/// log(1 + f) = 2 atanh(s), with s = f / (2 + f).
template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::log, pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    const log_reduction<T, Lanes> split = exponent_and_fraction(a);
    const real n = split.n;
    const auto f = split.f.lanes;
    const real s = quotient_of(split.f, real{2 + f});
    const real square{s.lanes * s.lanes};
    const real half_f_squared{T{0.5} * f * f};
    const real terms = polynomial(fitted<T>::log, square, real{square.lanes * square.lanes});
    const real tail = multiply_add(s, multiply_add(terms, square, half_f_squared), real{n.lanes * fitted<T>::ln2_tail});
    const real fraction = as_rounded(real{f - as_rounded(real{half_f_squared.lanes - tail.lanes}).lanes});
    const real result = multiply_add(n, broadcast<Lanes>(fitted<T>::ln2_head), fraction);

    const auto not_positive =
        a.lanes == 0 ? broadcast<Lanes>(-format<T>::infinity).lanes : broadcast<Lanes>(format<T>::not_a_number).lanes;
    const real all{a.lanes > 0 ? (a.lanes < broadcast<Lanes>(format<T>::infinity).lanes ? result.lanes : a.lanes)
                               : not_positive};
    if constexpr (ops::under_fast_math<T>)
        return by_nan(a, a, all);
    else
        return all;
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
