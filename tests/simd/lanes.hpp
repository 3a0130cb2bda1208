#pragma once

// What the tests of the SIMD adapter share: operands, and a strict comparison of results.

#include <memlet/host/simd/simd.hpp>

#include <Eigen/Core>
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <tuple>
#include <vector>

namespace simd_test {

namespace detail = memlet::detail;
namespace ops = detail::ops;
namespace simd = detail::host::simd;

/// The lane count of a tasklet that works on these types.
template <class... T>
inline constexpr int lanes_for = [] {
    int widest = 1;
    ((widest = std::max(widest, simd::lane_bytes<T>)), ...);
    return detail::host::vector_bytes < widest ? 1 : detail::host::vector_bytes / widest;
}();

template <class Visitor> void for_each_type(const Visitor& visitor) {
    [&]<class... T>(std::type_identity<std::tuple<T...>>) {
        (visitor(std::type_identity<T>{}), ...);
    }(std::type_identity<detail::element_types>{});
}

/// One element of any type. Comparing through it keeps the code that is compiled for each operation small.
struct any_value {
    long double real = 0;
    long double imaginary = 0;
};

template <class T> any_value read_value(const void* array, std::size_t position) {
    const T value = static_cast<const T*>(array)[position];
    if constexpr (detail::complex_number<T>)
        return {value.real(), value.imag()};
    else if constexpr (detail::half_number<T>)
        return {static_cast<float>(value)};
    else
        return {static_cast<long double>(value)};
}

inline bool is_identical(long double a, long double b) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

inline bool is_identical(any_value a, any_value b) {
    return is_identical(a.real, b.real) && is_identical(a.imaginary, b.imaginary);
}

inline constexpr std::size_t edge_count = 64;
inline constexpr std::size_t sample_count = 2 * edge_count * edge_count;

template <class T> T edge_value(std::size_t position) {
    using limits = std::numeric_limits<T>;
    if constexpr (std::integral<T>) {
        constexpr std::uint64_t sizes[] = {0,
                                           1,
                                           2,
                                           3,
                                           7,
                                           8,
                                           15,
                                           16,
                                           31,
                                           32,
                                           63,
                                           64,
                                           127,
                                           128,
                                           255,
                                           256,
                                           32767,
                                           32768,
                                           65519,
                                           65535,
                                           0x1000001,
                                           0x7fffffff,
                                           0x80000000,
                                           0x80000081,
                                           0xffffffff,
                                           0x100000000,
                                           0x20000000000001,
                                           0x4000004000000001,
                                           0x7fffffffffffffff,
                                           0x8000000000000000,
                                           0x8000000000000401,
                                           0x8000008000000001};
        const std::uint64_t size = sizes[position / 2];
        return static_cast<T>(position % 2 == 0 ? size : 0 - size);
    } else {
        const T sizes[] = {0,
                           limits::denorm_min(),
                           limits::min(),
                           T(6e-8),
                           std::nextafter(T{0.5}, T{0}),
                           T{0.5},
                           1,
                           T{1.5},
                           T{2.5},
                           T{1.00390625},
                           T{1.01171875},
                           T{127.5},
                           129,
                           T{255.5},
                           256,
                           32768,
                           65519,
                           65520,
                           65536,
                           T{8388607.5},
                           8388609,
                           T(2147483647.5),
                           T{0x1p31},
                           T(4294967295.5),
                           T{0x1p32},
                           T(0x1p52 - 0.5),
                           T(0x1p52 + 1),
                           T{0x1p63},
                           T{0x1p64},
                           limits::max(),
                           limits::infinity(),
                           limits::quiet_NaN()};
        return position % 2 == 0 ? sizes[position / 2] : -sizes[position / 2];
    }
}

template <class T> T random_value(std::mt19937_64& random) {
    if constexpr (std::same_as<T, bool>) {
        return random() % 2 == 0;
    } else if constexpr (std::integral<T>) {
        const auto bits = static_cast<std::int64_t>(random());
        return static_cast<T>(bits >> (random() % 64));
    } else {
        const auto fraction = static_cast<T>(static_cast<std::int64_t>(random()));
        return std::ldexp(fraction,
                          static_cast<int>(random() % (random() % 4 == 0 ? 70 : 16)) - 70); // Products stay finite.
    }
}

/// Values for operand 0, 1 or 2. Between them, the first two meet every pair of edge values; random ones follow.
template <class T> MEMLET_NOINLINE const T* samples(std::size_t operand) {
    static T values[3][sample_count];
    static bool is_filled = false;
    for (std::size_t which = 0; which < 3 && !is_filled; ++which) {
        std::mt19937_64 random(which);
        for (std::size_t n = 0; n < sample_count; ++n) {
            const std::size_t edges[] = {n, n / edge_count, (5 * n) + (n / edge_count)};
            T& value = values[which][n];
            if constexpr (detail::complex_number<T>)
                value = {samples<typename T::value_type>(which)[n],
                         samples<typename T::value_type>((which + 2) % 3)[n]};
            else if constexpr (detail::half_number<T>)
                value = T(samples<float>(which)[n]);
            else if (n < edge_count * edge_count && !std::same_as<T, bool>)
                value = edge_value<T>(edges[which] % edge_count);
            else
                value = random_value<T>(random);
        }
    }
    is_filled = true;
    return values[operand];
}

/// Room for `sample_count` results: 0 for the actual ones, 1 for the expected.
template <class T> T* results(int which) {
    static T values[2][sample_count];
    return values[which];
}

using value_reader = any_value (*)(const void*, std::size_t);

struct comparison {
    const char* operation;
    detail::dtype from, to;
    int lanes;
    long double tolerance = 0; // Relative. Any but 0 also frees the sign of a zero.
    long double smallest = 0;  // A difference that is always allowed.
};

MEMLET_NOINLINE inline void check_results(const comparison& how, const void* actual, const void* expected,
                                          value_reader read) {
    int wrong = 0;
    for (std::size_t n = 0; n < sample_count; ++n) {
        const any_value got = read(actual, n);
        const any_value wanted = read(expected, n);
        if (is_identical(got, wanted)) continue;
        const long double size = std::hypot(wanted.real, wanted.imaginary);
        const long double distance = std::hypot(got.real - wanted.real, got.imaginary - wanted.imaginary);
        if (how.tolerance > 0 && std::isfinite(size) && distance <= (how.tolerance * size) + how.smallest) continue;
        if (++wrong == 1)
            MESSAGE(std::string(how.operation), " from ", std::string(name_of(how.from)), " to ",
                    std::string(name_of(how.to)), " in ", how.lanes, " lanes, sample ", n, ": ", got.real,
                    " instead of ", wanted.real);
    }
    CHECK(wrong == 0);
}

template <class Op, class... Other>
concept one_of = (std::same_as<Op, Other> || ...);

/// Holds `simd::apply` to `ops::apply`. `Skipped` samples at the start are left out.
template <class Op, class Result, int Lanes, std::size_t Skipped = 0, class... T>
MEMLET_NOINLINE void check_lanes(const T*... operands) {
    Result* const actual = results<Result>(0);
    Result* const expected = results<Result>(1);
    for (std::size_t n = 0; n < sample_count; n += Lanes)
        simd::store(actual + n, simd::apply<Op, Result>(simd::load<Lanes>(operands + n)...));
    for (std::size_t n = 0; n < sample_count; ++n)
        expected[n] = n < Skipped ? actual[n] : ops::apply<Op, Result>(operands[n]...);

    comparison how{Op::about.name, std::max({detail::dtype_of<T>...}), detail::dtype_of<Result>, Lanes};
    using real = detail::type_of<ops::real_part(detail::dtype_of<Result>)>;
    if constexpr (one_of<Op, ops::min, ops::max, ops::fmin, ops::fmax>) {
        how.tolerance = 1e-30L;
    } else if constexpr (one_of<Op, ops::exp, ops::log, ops::sigmoid, ops::tanh, ops::erf, ops::sin, ops::cos, ops::pow,
                                ops::atan2, ops::exp2, ops::expm1, ops::log2, ops::log10, ops::log1p, ops::sinh,
                                ops::cosh, ops::asinh, ops::acosh, ops::atanh, ops::tan, ops::asin, ops::acos,
                                ops::atan, ops::erfc, ops::cbrt, ops::hypot> ||
                         ((detail::complex_number<T> || ...) && one_of<Op, ops::multiply, ops::divide, ops::abs>)) {
        how.tolerance = 4 * std::numeric_limits<real>::epsilon();
        how.smallest = std::numeric_limits<real>::denorm_min();
    }
    check_results(how, actual, expected, read_value<Result>);
}

} // namespace simd_test
