#pragma once

// The C++14 that the tasklets of an SDFG call: the operations where memlet's meaning is not that of plain C++.

#include <memlet/support/isa.hpp>

#include <string_view>

namespace memlet::detail::sdfg {

inline constexpr std::string_view prelude = R"(#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <limits>

// DaCe compiles with -ffast-math by default, which would lose NaN and the infinities.
#if defined(__FAST_MATH__) && defined(__clang__)
#pragma float_control(precise, on)
#elif defined(__FAST_MATH__)
#pragma GCC optimize("no-fast-math")
#endif

using ml_int = std::int64_t;
using ml_bits = std::uint64_t;

inline ml_int ml_check(ml_int value, ml_int low, ml_int high, const char* cause) {
    if (value >= low && value < high) return value;
    std::fprintf(stderr, "memlet: %s\n", cause);
    std::abort();
}

template <class T> T ml_min(T a, T b) { return b < a || b != b ? b : a; }
template <class T> T ml_max(T a, T b) { return b > a || b != b ? b : a; }
template <class T> T ml_relu(T a) { return ml_max(a, T(0)); }

template <class T> bool ml_is_negative(T a) { return a != T(0) && !(a > T(0)); }
template <class T> T ml_add(T a, T b) { return T(ml_bits(a) + ml_bits(b)); }
template <class T> T ml_subtract(T a, T b) { return T(ml_bits(a) - ml_bits(b)); }
template <class T> T ml_multiply(T a, T b) { return T(ml_bits(a) * ml_bits(b)); }
template <class T> T ml_negate(T a) { return T(0 - ml_bits(a)); }
template <class T> T ml_abs(T a) { return ml_is_negative(a) ? ml_negate(a) : a; }
template <class T> bool ml_may_trap(T b) { return b == 0 || (ml_is_negative(b) && b == T(-1)); }
template <class T> T ml_divide(T a, T b) { return ml_may_trap(b) ? ml_multiply(a, b) : a / b; }
template <class T> T ml_modulo(T a, T b) { return ml_may_trap(b) ? T(0) : a % b; }
template <class T> bool ml_rounds_up(T a, T b) { return ml_modulo(a, b) && ml_is_negative(a) != ml_is_negative(b); }
template <class T> T ml_mod(T a, T b) { return ml_modulo(a, b) + (ml_rounds_up(a, b) ? b : T(0)); }
template <class T> T ml_floor_div(T a, T b) { return ml_divide(a, b) - T(ml_rounds_up(a, b)); }
template <class T> T ml_shift_left(T a, T b) { return ml_bits(b) < 8 * sizeof(T) ? T(ml_bits(a) << b) : T(0); }
template <class T> T ml_shift_right(T a, T b) { return ml_bits(b) < 8 * sizeof(T) ? a >> b : T(-ml_is_negative(a)); }

inline ml_int ml_span(ml_int a, ml_int b) {
    const ml_int most = ml_int(1) << 62, halves = (a >> 1) - (b >> 1);
    return halves >= most / 2 ? most : halves <= -most / 2 ? -most : a - b;
}

template <class To, class From> To ml_saturate(From a) {
    constexpr To low = std::numeric_limits<To>::lowest(), high = std::numeric_limits<To>::max();
    return a != a ? To(0) : a <= From(low) ? low : a >= From(high) ? high : To(a);
}

template <class T> bool ml_isnan(T a) { return a != a; }
template <class T> bool ml_isfinite(T a) { return a - a == 0; }
template <class T> bool ml_isinf(T a) { return !ml_isnan(a) && !ml_isfinite(a); }
template <class T> bool ml_signbit(T a) { return std::copysign(T(1), a) < 0; }
template <class T> T ml_fmin(T a, T b) { return b < a || a != a ? b : a; }
template <class T> T ml_fmax(T a, T b) { return b > a || a != a ? b : a; }

template <class T> T ml_sigmoid(T a) {
    const T small = std::exp(-std::fabs(a));
    return (a < 0 ? small : T(1)) / (1 + small);
}

template <class T> T ml_philox(T key, T first_words, T last_words) {
    std::uint32_t k0 = ml_bits(key), k1 = ml_bits(key) >> 32;
    std::uint32_t c0 = ml_bits(first_words), c1 = ml_bits(first_words) >> 32;
    std::uint32_t c2 = ml_bits(last_words), c3 = ml_bits(last_words) >> 32;
    for (int round = 0; round < 10; ++round, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
        const ml_bits first = ml_bits(0xD2511F53) * c0, second = ml_bits(0xCD9E8D57) * c2;
        c0 = (second >> 32) ^ c1 ^ k0, c1 = second, c2 = (first >> 32) ^ c3 ^ k1, c3 = first;
    }
    return T(ml_bits(c1) << 32 | c0);
}
template <class T> T ml_box_muller(T u, T t) { return std::sqrt(-2 * std::log(u)) * std::sin(t); }

template <class T> T ml_real_mod(T a, T b) {
    const T rest = std::fmod(a, b);
    if (rest == 0) return b < 0 ? -T(0) : T(0);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T> T ml_real_floor_div(T a, T b) {
    if (b == 0) return a / b;
    const T rest = std::fmod(a, b);
    const T quotient = (a - rest) / b - T(rest != 0 && (rest < 0) != (b < 0));
    if (quotient == 0) return std::copysign(T(0), a / b);
    const T below = std::floor(quotient);
    return quotient - below > T(0.5) ? below + 1 : below;
}
)";

} // namespace memlet::detail::sdfg
