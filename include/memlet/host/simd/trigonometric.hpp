#pragma once

// sin, cos and atan2 on vectors.

#include <memlet/host/simd/each_lane.hpp>
#include <memlet/host/simd/pack.hpp>
#include <memlet/host/simd/polynomial.hpp>
#include <memlet/host/simd/real.hpp>
#include <memlet/ops/registry.hpp>

#include <numbers>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

template <class T> struct circular_fit;

template <> struct circular_fit<float> {
    /// pi / 2 as a sum, and the largest argument for which that is precise enough.
    static constexpr float half_pi[] = {0x1.921fb6p0F, -0x1.777a5cp-25F, -0x1.ee59dap-50F};
    static constexpr float reach = 0x1p18F;
    /// The same in parts so short that their multiples are exact without a fused multiply-add.
    static constexpr float short_half_pi[] = {0x1.92p0F, 0x1.fb4p-12F, 0x1.444p-24F, 0x1.68c234p-39F};
    static constexpr float short_reach = 0x1p12F;
    /// (sin(r) / r - 1) / r^2 and (cos(r) - 1) / r^2 in powers of r^2, for |r| <= 0.8.
    static constexpr float sin[] = {-0.16666654F, 0.008332095F, -0.00019505541F};
    static constexpr float cos[] = {-0.5F, 0.04166664F, -0.001388713F, 2.4412073e-05F};
    /// (atan(z) / z - 1) / z^2 in powers of z^2, for |z| <= 1.
    static constexpr float atan[] = {-0.333333F,  0.1999853F,    -0.14264016F, 0.10950878F,   -0.083992854F,
                                     0.05788065F, -0.031095743F, 0.010867682F, -0.0017825083F};
};

template <> struct circular_fit<double> {
    static constexpr double half_pi[] = {0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};
    static constexpr double reach = 0x1p40;
    static constexpr double short_half_pi[] = {0x1.921fb58p0, -0x1.dde974p-27, 0x1.1a6263p-54, 0x1.8a2e03707344ap-81};
    static constexpr double short_reach = 0x1p22;
    /// For |r| <= 0.786.
    static constexpr double sin[] = {-0.1666666666666663,   0.00833333333332184,     -0.00019841269829358495,
                                     2.755731353849487e-06, -2.5050734384910252e-08, 1.5895432943937354e-10};
    static constexpr double cos[] = {-0.5,
                                     0.041666666666666595,
                                     -0.0013888888888873318,
                                     2.4801587288976773e-05,
                                     -2.7557314207459236e-07,
                                     2.0875703846898164e-09,
                                     -1.1358658327814539e-11};
    static constexpr double atan[] = {
        -0.3333333333333307,    0.19999999999951756,   -0.14285714282588588,    0.11111111007359147,
        -0.09090907008135907,   0.07692279893138206,   -0.06666404460045838,    0.05880530041970148,
        -0.052535279085565816,  0.04722352538650399,   -0.04219255556208395,    0.03664342654034393,
        -0.029906206862931748,  0.021987687363977933,  -0.013903192670004363,   0.007198347339893253,
        -0.0028858599859243952, 0.0008316522498203198, -0.00015223207974636503, 1.3232180006993846e-05};
};

/// x - n * pi / 2, for the whole number n that makes it least.
template <class T, int Lanes> MEMLET_INLINE pack<T, Lanes> less_quarter_turns(pack<T, Lanes> x, pack<T, Lanes> n) {
    using real = pack<T, Lanes>;
    const auto less = [n](real from, T part)
                          MEMLET_INLINE_LAMBDA { return as_rounded(multiply_add(n, broadcast<Lanes>(-part), from)); };
    if constexpr (has_fused_multiply_add<T, Lanes>) {
        constexpr auto& parts = circular_fit<T>::half_pi;
        return less(less(less(x, parts[0]), parts[1]), parts[2]);
    } else { // The last part is large enough to round the result a second time.
        constexpr auto& parts = circular_fit<T>::short_half_pi;
        const two_parts<T, Lanes> rest = exact_sum(less(less(x, parts[0]), parts[1]), real{n.lanes * -parts[2]});
        return {rest.head.lanes + less(rest.tail, parts[3]).lanes};
    }
}

template <class T, int Lanes> struct point_on_circle {
    pack<T, Lanes> cos, sin;
    pack<bool, Lanes> is_out_of_reach;
};

/// |a| = n * pi / 2 + r, with n a whole number and |r| <= pi / 4.
template <class T, int Lanes> MEMLET_INLINE point_on_circle<T, Lanes> cos_and_sin(pack<T, Lanes> a) {
    using real = pack<T, Lanes>;
    using fit = circular_fit<T>;
    constexpr T reach = has_fused_multiply_add<T, Lanes> ? fit::reach : fit::short_reach;
    constexpr T shifter = format<T>::first_whole;
    const real size = vectorised(ops::fabs{}, a);
    // Beyond the reach the result is not used, but must not overflow.
    const real within = pick(lesser_or_second{}, broadcast<Lanes>(reach), size);
    const real shifted =
        as_rounded(multiply_add(within, broadcast<Lanes>(2 * std::numbers::inv_pi_v<T>), broadcast<Lanes>(shifter)));
    const real n = as_rounded(real{shifted.lanes - shifter});
    const real r = less_quarter_turns(within, n);

    const real square{r.lanes * r.lanes};
    const real sin_r = multiply_add(real{r.lanes * square.lanes}, careful_polynomial(fit::sin, square), r);
    const real cos_r = multiply_add(square, careful_polynomial(fit::cos, square), broadcast<Lanes>(T{1}));

    // The two low bits of n count quarter turns; each is moved to the place of the sign.
    constexpr int sign_place = (8 * sizeof(T)) - 1;
    const auto odd = bits_of(shifted).lanes << sign_place;
    const auto half_turn = bits_of(shifted).lanes << (sign_place - 1);
    const auto cos_bits = bits_of(by_sign(pack<unsigned_like<T>, Lanes>{odd}, sin_r, cos_r)).lanes;
    const auto sin_bits = bits_of(by_sign(pack<unsigned_like<T>, Lanes>{odd}, cos_r, sin_r)).lanes;
    constexpr auto sign = format<T>::sign_mask;
    return {{reinterpret_cast<vector<T, Lanes>>(cos_bits ^ ((half_turn ^ odd) & sign))},
            {reinterpret_cast<vector<T, Lanes>>(sin_bits ^ ((half_turn ^ bits_of(a).lanes) & sign))},
            MEMLET_SIMD_TEST(T, Lanes, size.lanes > reach)};
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::sin, pack<T, Lanes> a) {
    const point_on_circle<T, Lanes> point = cos_and_sin(a);
    return redone_where<ops::sin>(point.is_out_of_reach, point.sin, a);
}

template <std::floating_point T, int Lanes> MEMLET_INLINE pack<T, Lanes> vectorised(ops::cos, pack<T, Lanes> a) {
    const point_on_circle<T, Lanes> point = cos_and_sin(a);
    return redone_where<ops::cos>(point.is_out_of_reach, point.cos, a);
}

/// The angle is 0, pi / 2 or pi, plus or minus the arc tangent of the lesser size over the greater.
template <std::floating_point T, int Lanes>
MEMLET_INLINE pack<T, Lanes> vectorised(ops::atan2, pack<T, Lanes> y, pack<T, Lanes> x) {
    using real = pack<T, Lanes>;
    using fit = circular_fit<T>;
    const real zero{};
    const real one = broadcast<Lanes>(T{1});
    const real width = vectorised(ops::fabs{}, x);
    const real height = vectorised(ops::fabs{}, y);
    // If either is NaN, these pick one each.
    const auto lesser = pick(lesser_or_second{}, width, height).lanes;
    const auto greater = pick(greater_or_second{}, height, width).lanes;
    // Two zeros count as lying on the x axis, and two infinities on the diagonal.
    const auto are_equal = lesser == greater;
    const real dividend{are_equal ? (greater == 0 ? zero.lanes : one.lanes) : lesser};
    const auto ratio = quotient_of(dividend, hidden_from_clang(real{are_equal ? one.lanes : greater})).lanes;

    const auto is_steep = height.lanes > width.lanes;
    const real outward = vectorised(ops::copysign{}, real{ratio}, x);
    const real z{is_steep ? -outward.lanes : outward.lanes};
    const real quarter_turns{is_steep ? one.lanes : by_sign(x, broadcast<Lanes>(T{2}), zero).lanes};

    const real square{ratio * ratio};
    const real tail = multiply_add(real{z.lanes * square.lanes}, careful_polynomial(fit::atan, square),
                                   real{quarter_turns.lanes * fit::half_pi[1]});
    const real angle = multiply_add(quarter_turns, broadcast<Lanes>(fit::half_pi[0]), real{z.lanes + tail.lanes});
    return vectorised(ops::copysign{}, angle, y);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
