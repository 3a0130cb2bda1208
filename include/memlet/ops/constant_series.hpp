#pragma once

// The transcendental functions, for constant evaluation. They sum series in long double, whose 11 or more spare digits
// absorb the rounding errors and whose range rules out overflow. No operand is NaN: the caller has seen to that.

#include <memlet/ops/constant_exact.hpp>

#include <cstdint>
#include <numbers>

namespace memlet::detail::ops::constant {

using wide = long double;

inline constexpr wide pi = std::numbers::pi_v<wide>;
inline constexpr wide ln2 = std::numbers::ln2_v<wide>;
inline constexpr wide ln2_head = 0xb17217f7p-32L; // Short, so that its multiples are exact.
inline constexpr wide ln2_tail = 0.000000000190821492927058781614426568075500134L;

constexpr wide with_sign(wide size, double sign) { return signbit(sign) ? -size : size; }

/// Sums first, first * ratio(1), first * ratio(1) * ratio(2), ... until the terms stop counting.
template <class Ratio> constexpr wide series(wide first, const Ratio& ratio) {
    wide rest = 0;
    wide term = first * ratio(1.0L);
    for (int n = 2; rest + term != rest; ++n) rest += term, term *= ratio(static_cast<wide>(n));
    return first + rest;
}

constexpr wide small_expm1(wide x) {
    return series(x, [x](wide n) { return x / (n + 1); });
}

/// e^(head + tail), for a sum that may need more digits than one long double has.
constexpr wide exp(wide head, wide tail = 0) {
    if (head < -800 || head > 800) return head < 0 ? 0 : 0x1p1200L;
    const int twos = static_cast<int>((head + tail) / ln2 + (head < 0 ? -0.5L : 0.5L));
    return (1 + small_expm1((head - (twos * ln2_head)) + (tail - (twos * ln2_tail)))) * power_of_two(twos);
}

constexpr wide expm1(wide x) { return x == 0 ? x : (x > -0.5L && x < 0.5L ? small_expm1(x) : exp(x) - 1); }
constexpr wide sigmoid(double x) { return 1 / (1 + exp(-x)); }
constexpr wide cosh(double x) { return (exp(x) + exp(-x)) / 2; }
constexpr wide sinh(double x) { return x == 0 ? x : (expm1(x) - expm1(-x)) / 2; }

constexpr wide tanh(double x) {
    if (fabs(x) > 40) return with_sign(1, x);
    const wide grown = expm1(2.0L * x);
    return grown / (grown + 2);
}

/// atanh(s) - s, for a small s.
constexpr wide atanh_tail(wide s) {
    return series(s * s * s / 3, [s](wide n) { return s * s * ((2 * n) + 1) / ((2 * n) + 3); });
}

/// The leading 24 digits, so that the product of two such parts is exact.
constexpr wide leading(wide x) {
    const wide spread = x * (power_of_two(std::numeric_limits<wide>::digits - 24) + 1);
    return spread - (spread - x);
}

struct long_sum {
    wide head, tail;
};

/// The logarithm of a positive, finite x, with the further digits that pow needs.
constexpr long_sum long_log(double x) {
    const binary_form expr = decompose(x);
    const int point = static_cast<wide>(expr.digits) > 0x1.6ap52L ? 53 : 52;
    const int twos = expr.exponent + point;
    const wide f = (static_cast<wide>(expr.digits) * power_of_two(-point)) - 1;
    const wide s = leading(f / (2 + f)); // log(1 + f) = 2 atanh(f / (2 + f))
    const wide s_tail = ((f - (2 * s)) - (s * leading(f)) - (s * (f - leading(f)))) / (2 + f);
    const wide head = leading((twos * ln2_head) + (2 * s));
    return {head, ((twos * ln2_head) - head + (2 * s)) + (twos * ln2_tail) + (2 * (s_tail + atanh_tail(s + s_tail)))};
}

constexpr wide log(double x, wide log_of_base = 1) {
    if (x < 0) return not_a_number;
    if (x == 0 || x == infinity) return x == 0 ? -infinity : infinity;
    const long_sum sum = long_log(x);
    return (sum.head + sum.tail) / log_of_base;
}

constexpr wide log2(double x) { return log(x, ln2); }
constexpr wide log10(double x) { return log(x, std::numbers::ln10_v<wide>); }

constexpr wide log1p(double x) {
    if (x == 0 || x == infinity) return x;
    if (x <= -1) return x == -1 ? -infinity : not_a_number;
    const wide s = x / (2.0L + x);
    if (fabs(x) < 0.25) return 2 * (s + atanh_tail(s));
    const auto sum = static_cast<double>(1.0L + x);
    return log(sum) + ((1.0L + x - sum) / sum);
}

constexpr wide pow(double x, double y) {
    const double sign = is_odd(y) ? x : 1;
    if (y == 0) return 1;
    if (x < 0 && !isinf(x) && trunc(y) != y) return not_a_number;
    if (fabs(x) == 1) return with_sign(1, sign);
    if (x == 0 || isinf(x) || isinf(y)) return with_sign((fabs(x) > 1) == (y > 0) ? infinity : 0, sign);
    const long_sum logarithm = long_log(fabs(x));
    const wide y_head = leading(y);
    return with_sign(exp(y_head * logarithm.head, ((y - y_head) * logarithm.head) + (y * logarithm.tail)), sign);
}

constexpr wide exp2(double x) { return pow(2, x); }

constexpr wide cbrt(double x) {
    if (x == 0 || isinf(x)) return x;
    const wide guess = exp(log(fabs(x)) / 3);
    return with_sign(guess - ((guess - (fabs(x) / (guess * guess))) / 3), x);
}

/// The square root of an x that is within double's range.
constexpr wide wide_sqrt(wide x) {
    const wide guess = sqrt(static_cast<double>(x));
    return x == 0 ? 0 : (guess + (x / guess)) / 2;
}

constexpr wide hypot(double a, double b) {
    const wide larger = fmax(fabs(a), fabs(b));
    if (larger == 0 || larger == infinity) return larger;
    const wide ratio = fmin(fabs(a), fabs(b)) / larger;
    return larger * wide_sqrt(1 + (ratio * ratio));
}

/// 64 binary digits of 2/pi, the first of which is worth 2^-(skipped + 1).
constexpr std::uint64_t digits_of_two_over_pi(int skipped) {
    constexpr std::uint64_t words[] = {0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
                                       0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
                                       0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
                                       0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
                                       0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
    const int word = (skipped + 64) / 64;
    return static_cast<std::uint64_t>(((__uint128_t{words[word]} << 64) | words[word + 1]) >>
                                      (64 - ((skipped + 64) % 64)));
}

/// sin(size + quarters * pi/2). Whole turns are removed in integers, after Payne and Hanek, so size may be huge.
constexpr wide turned_sine(double size, unsigned quarters) {
    wide angle = size;
    if (size > 0.75) {
        const binary_form expr = decompose(size);
        const auto part = [expr](int word) {
            return __uint128_t{expr.digits} * digits_of_two_over_pi(expr.exponent - 2 + (64 * word));
        };
        const __uint128_t turn = (part(0) << 64) + part(1) + (part(2) >> 64); // A whole turn is 2^128.
        quarters += static_cast<unsigned>(((turn >> 125) + 1) / 2);
        const bool is_short = (turn >> 125) % 2 != 0;
        const __uint128_t rest = is_short ? 0 - (turn << 2) : turn << 2;
        angle = (static_cast<wide>(static_cast<std::uint64_t>(rest >> 64)) +
                 (static_cast<wide>(static_cast<std::uint64_t>(rest)) * 0x1p-64L)) *
                (is_short ? -0x1p-65L : 0x1p-65L) * pi;
    }
    const wide step = quarters % 2 == 0 ? 1 : -1;
    const wide value = series(quarters % 2 == 0 ? angle : 1,
                              [angle, step](wide n) { return -angle * angle / (2 * n * ((2 * n) + step)); });
    return quarters % 4 < 2 ? value : -value;
}

constexpr wide sin(double x) { return isinf(x) ? not_a_number : (x == 0 ? x : with_sign(turned_sine(fabs(x), 0), x)); }
constexpr wide cos(double x) { return isinf(x) ? not_a_number : turned_sine(fabs(x), 1); }
constexpr wide tan(double x) { return isinf(x) ? not_a_number : sin(x) / cos(x); }

/// The angle of the point (x, y) in the first quadrant, by Euler's series.
constexpr wide first_angle(wide y, wide x) {
    if (y == 0) return 0;
    if (y == x) return pi / 4;
    if (y > x) return (pi / 2) - first_angle(x, y);
    if (x == infinity) return 0;
    const wide slope = y / x;
    const wide share = slope * slope / (1 + (slope * slope));
    return series(slope / (1 + (slope * slope)), [share](wide n) { return share * 2 * n / ((2 * n) + 1); });
}

constexpr wide signed_angle(double y, wide y_size, double x, wide x_size) {
    const wide angle = first_angle(y_size, x_size);
    return with_sign(signbit(x) ? pi - angle : angle, y);
}

constexpr wide other_leg(double x) { return wide_sqrt((1.0L - x) * (1.0L + x)); }
constexpr wide atan2(double y, double x) { return signed_angle(y, fabs(y), x, fabs(x)); }
constexpr wide atan(double x) { return atan2(x, 1); }
constexpr wide asin(double x) { return fabs(x) > 1 ? not_a_number : signed_angle(x, fabs(x), 1, other_leg(x)); }
constexpr wide acos(double x) { return fabs(x) > 1 ? not_a_number : signed_angle(1, other_leg(x), x, fabs(x)); }

constexpr wide erf(double x) {
    if (x == 0 || fabs(x) > 6) return with_sign(x == 0 ? 0 : 1, x);
    const wide square = static_cast<wide>(x) * x;
    const wide sum = series(x, [square](wide n) { return 2 * square / ((2 * n) + 1); });
    return 2 * std::numbers::inv_sqrtpi_v<wide> * exp(-square) * sum;
}

} // namespace memlet::detail::ops::constant
