#pragma once

// The functions of <cmath> whose results are exact, for constant evaluation. There, arithmetic that meets NaN,
// overflows or divides by zero is an error, so every such case is answered before any arithmetic.

#include <memlet/support/isa.hpp>

#include <bit>
#include <cstdint>
#include <limits>

namespace memlet::detail::ops::constant {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

constexpr bool signbit(double x) { return std::bit_cast<std::int64_t>(x) < 0; }
constexpr bool isnan(double x) { return x != x; }
constexpr bool isinf(double x) { return x == infinity || x == -infinity; }
constexpr bool isfinite(double x) { return !isnan(x) && !isinf(x); }
constexpr double fabs(double x) { return signbit(x) ? -x : x; }
constexpr double copysign(double x, double sign) { return signbit(x) == signbit(sign) ? x : -x; }
constexpr double fmin(double a, double b) { return isnan(a) || (!isnan(b) && b < a) ? b : a; }
constexpr double fmax(double a, double b) { return isnan(a) || (!isnan(b) && b > a) ? b : a; }

constexpr bool may_have_fraction(double x) { return !isnan(x) && fabs(x) < 0x1p52; }

constexpr double trunc(double x) {
    return may_have_fraction(x) ? copysign(static_cast<double>(static_cast<std::int64_t>(x)), x) : x;
}

constexpr bool is_odd(double x) { return isfinite(x) && fabs(x) >= 1 && trunc(x) == x && trunc(x / 2) != x / 2; }
constexpr double floor(double x) { return may_have_fraction(x) && x < trunc(x) ? trunc(x) - 1 : trunc(x); }
constexpr double ceil(double x) { return -floor(-x); }
constexpr double rint(double x) { return may_have_fraction(x) ? copysign((fabs(x) + 0x1p52) - 0x1p52, x) : x; }

constexpr double round(double x) {
    return may_have_fraction(x) && fabs(x - trunc(x)) >= 0.5 ? trunc(x) + copysign(1, x) : trunc(x);
}

/// A finite, non-zero magnitude as digits * 2^exponent, with digits in [2^52, 2^53).
struct binary_form {
    std::uint64_t digits;
    int exponent;
};

constexpr binary_form decompose(double x) {
    const auto bits = std::bit_cast<std::uint64_t>(fabs(x));
    const int field = static_cast<int>(bits >> 52);
    if (field != 0) return {(bits << 12 >> 12) | (std::uint64_t{1} << 52), field - 1075};
    const int shift = std::countl_zero(bits) - 11;
    return {bits << shift, -1074 - shift};
}

constexpr long double power_of_two(int exponent) {
    long double result = 1;
    long double factor = exponent < 0 ? 0.5L : 2.0L;
    for (int rest = exponent < 0 ? -exponent : exponent; rest != 0; rest /= 2, factor *= factor)
        if (rest % 2 != 0) result *= factor;
    return result;
}

constexpr double compose(std::uint64_t digits, int exponent) {
    return static_cast<double>(static_cast<long double>(digits) * power_of_two(exponent));
}

/// Digit by digit, since rounding a long double root would round twice.
constexpr double sqrt(double x) {
    if (isnan(x) || x == 0 || x == infinity) return x;
    if (x < 0) return not_a_number;
    const binary_form expr = decompose(x);
    const int shift = expr.exponent % 2 == 0 ? 54 : 55;
    const __uint128_t square = __uint128_t{expr.digits} << shift;
    std::uint64_t root = 0;
    for (std::uint64_t digit = std::uint64_t{1} << 53; digit != 0; digit /= 2)
        if (__uint128_t{root + digit} * (root + digit) <= square) root += digit;
    // The root has one digit to spare, and is never exactly half way.
    return compose((root + 1) / 2, ((expr.exponent - shift) / 2) + 1);
}

constexpr double fmod(double a, double b) {
    if (!isfinite(a) || isnan(b) || b == 0) return not_a_number;
    if (fabs(a) < fabs(b)) return a;
    const binary_form dividend = decompose(a);
    const binary_form divisor = decompose(b);
    std::uint64_t rest = dividend.digits % divisor.digits;
    for (int left = dividend.exponent - divisor.exponent; left > 0; left -= 11)
        rest = (rest << (left < 11 ? left : 11)) % divisor.digits;
    return copysign(compose(rest, divisor.exponent), a);
}

/// Rounds to T, overflowing to infinity.
template <class T> constexpr T narrow(long double x) {
    using limits = std::numeric_limits<T>;
    if (x != x) return limits::quiet_NaN();
    const long double size = x < 0 ? -x : x;
    if (size != 0 && 2 * size <= limits::denorm_min()) return x < 0 ? -T{0} : T{0}; // nvcc refuses to underflow.
    if (size <= limits::max()) return static_cast<T>(x);
    const long double half_step = power_of_two(limits::max_exponent - limits::digits - 1);
    const T bound = size < limits::max() + half_step ? limits::max() : limits::infinity();
    return x < 0 ? -bound : bound;
}

template <class T> constexpr T mod(T a, T b) {
    const auto rest = static_cast<T>(fmod(a, b));
    if (isnan(rest)) return rest;
    if (rest == 0) return b < 0 ? -T{0} : T{0};
    if ((rest < 0) == (b < 0)) return rest;
    return isinf(b) ? b : rest + b;
}

template <class T> constexpr T floor_div(T a, T b) {
    const double sign = signbit(a) == signbit(b) ? 1 : -1;
    if (b == 0 && a != 0 && !isnan(a)) return static_cast<T>(copysign(infinity, sign));
    const auto rest = static_cast<T>(fmod(a, b));
    if (isnan(rest)) return rest;
    const T multiple = a - rest;
    if (multiple != 0 && isinf(narrow<T>(static_cast<long double>(multiple) / b)))
        return static_cast<T>(copysign(infinity, sign));
    const T quotient = (multiple == 0 ? 0 : multiple / b) - static_cast<T>(rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0) return static_cast<T>(copysign(0, sign));
    const auto below = static_cast<T>(floor(quotient));
    return quotient - below > T{0.5} ? below + 1 : below;
}

} // namespace memlet::detail::ops::constant
