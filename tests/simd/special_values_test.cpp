// The elementary functions where their values are prescribed.

#include "accuracy.hpp"

namespace simd_test {
namespace {

/// Zeros, infinities and NaN must be the C library's, with their signs.
template <class Op, class T, class... More> bool has_special_value(T first, More... more) {
    const T actual = evaluate<Op>(first, more...);
    const T expected = Op::apply(first, more...);
    if (expected == 0 || !std::isfinite(expected)) return is_identical(actual, expected);
    return std::signbit(actual) == std::signbit(expected) && ulps_between(actual, expected) <= 2;
}

/// How many results change when the lanes around them hold edge values, which take the rare paths.
template <class Op, class T, class... Operands> int moved_by_neighbours(const Operands*... operands) {
    constexpr int lanes = function_lanes<T>;
    int moved = 0;
    for (std::size_t n = sample_count / 2; n < sample_count; ++n) {
        const int place = static_cast<int>(n % lanes);
        const auto among_edges = [&](const T* values) {
            return simd::generate<T, lanes>(
                [&](int at) { return values[at == place ? n : (n + at) % (sample_count / 2)]; });
        };
        const T pair[] = {simd::lane(simd::apply<Op, T>(among_edges(operands)...), place),
                          evaluate<Op>(operands[n]...)};
        moved += !is_identical(read_value<T>(pair, 0), read_value<T>(pair, 1));
    }
    return moved;
}

} // namespace

TEST_CASE_TEMPLATE("exp is exact at its edges", T, float, double) {
    using limits = std::numeric_limits<T>;
    CHECK(evaluate<ops::exp>(T{0}) == 1);
    for (const T low : {-limits::infinity(), limits::lowest(), T(-1e9), T{-1400}, T{-750}})
        CHECK(is_identical(evaluate<ops::exp>(low), 0));
    for (const T high : {limits::infinity(), limits::max(), T{710}})
        CHECK(evaluate<ops::exp>(high) == limits::infinity());
    CHECK(std::isnan(evaluate<ops::exp>(limits::quiet_NaN())));
    CHECK(evaluate<ops::exp>(std::log(limits::denorm_min())) == limits::denorm_min());

    const T brink = std::log(limits::max());
    CHECK(std::isfinite(evaluate<ops::exp>(std::nextafter(brink, T{0}))));
    CHECK(std::isinf(evaluate<ops::exp>(std::nextafter(brink, limits::max()))));
}

TEST_CASE_TEMPLATE("sigmoid, tanh and log are exact at their edges", T, float, double) {
    constexpr T infinity = std::numeric_limits<T>::infinity();
    CHECK(evaluate<ops::sigmoid>(-infinity) == 0);
    CHECK(evaluate<ops::sigmoid>(T{0}) == T{0.5});
    CHECK(evaluate<ops::sigmoid>(infinity) == 1);
    CHECK(evaluate<ops::tanh>(-infinity) == -1);
    CHECK(is_identical(evaluate<ops::tanh>(-T{0}), -0.0L));
    CHECK(is_identical(evaluate<ops::log>(T{1}), 0));
    CHECK(evaluate<ops::log>(-T{0}) == -infinity);
    CHECK(evaluate<ops::log>(infinity) == infinity);
    CHECK(std::isnan(evaluate<ops::log>(T{-1})));
}

TEST_CASE_TEMPLATE("erf, sin, cos, pow and atan2 have the special values of the C library", T, float, double) {
    std::vector<T> edges{2, -2, 3, -3};
    for (std::size_t n = 0; n < edge_count; ++n) edges.push_back(edge_value<T>(n));
    for (const T a : edges) {
        CAPTURE(a);
        CHECK(has_special_value<ops::erf>(a));
        CHECK(has_special_value<ops::sin>(a));
        CHECK(has_special_value<ops::cos>(a));
        for (const T b : edges) {
            CAPTURE(b);
            CHECK(has_special_value<ops::pow>(a, b));
            CHECK(has_special_value<ops::atan2>(a, b));
        }
    }
    constexpr T infinity = std::numeric_limits<T>::infinity();
    CHECK(evaluate<ops::erf>(-infinity) == -1);
    CHECK(evaluate<ops::cos>(T{0}) == 1);
    CHECK(evaluate<ops::pow>(T{-1}, infinity) == 1);
    CHECK(evaluate<ops::pow>(std::numeric_limits<T>::quiet_NaN(), T{0}) == 1);
    for (const T y : {T{0}, -T{0}, infinity})
        for (const T x : {T{1}, -T{0}, -infinity}) CHECK(is_identical(evaluate<ops::atan2>(y, x), std::atan2(y, x)));
}

TEST_CASE_TEMPLATE("so have the functions that follow from exp, log and atan2", T, float, double) {
    for (std::size_t n = 0; n < edge_count; ++n) {
        const T a = edge_value<T>(n);
        CAPTURE(a);
        const auto check = [a]<class... Op>(Op...) {
            for (const auto& [name, holds] : {std::pair(std::string(Op::about.name), has_special_value<Op>(a))...})
                CHECK_MESSAGE(holds, name);
        };
        check(ops::exp2{}, ops::expm1{}, ops::log2{}, ops::log10{}, ops::log1p{}, ops::sinh{}, ops::cosh{},
              ops::asinh{}, ops::acosh{}, ops::atanh{}, ops::tan{}, ops::asin{}, ops::acos{}, ops::atan{}, ops::erfc{},
              ops::cbrt{});
        for (std::size_t m = 0; m < edge_count; ++m) CHECK(has_special_value<ops::hypot>(a, edge_value<T>(m)));
    }
}

TEST_CASE_TEMPLATE("a power that the type can hold is exact", T, float, double) {
    constexpr T last_whole = 2 / std::numeric_limits<T>::epsilon();
    int wrong = 0;
    for (int whole = 2; whole < 4096; ++whole) {
        const auto base = static_cast<T>(whole % 2 == 0 ? whole : -whole);
        T exponent = 1;
        for (T power = base; std::fabs(power) < last_whole; power *= base)
            wrong += evaluate<ops::pow>(base, exponent++) != power;
        wrong += evaluate<ops::pow>(base * base, T{0.5}) != std::fabs(base);
    }
    for (int exponent = -1100; exponent < 1100; ++exponent)
        wrong += evaluate<ops::pow>(T{2}, static_cast<T>(exponent)) != std::ldexp(T{1}, exponent);
    for (std::size_t n = sample_count / 2; n < sample_count; ++n)
        wrong += evaluate<ops::pow>(samples<T>(0)[n], T{1}) != samples<T>(0)[n];
    CHECK(wrong == 0);
}

TEST_CASE_TEMPLATE("a lane's result does not depend on its neighbours", T, float, double) {
    using complex = std::complex<T>;
    CHECK(moved_by_neighbours<ops::sin, T>(samples<T>(0)) == 0);
    CHECK(moved_by_neighbours<ops::pow, T>(samples<T>(0), samples<T>(1)) == 0);
    CHECK(moved_by_neighbours<ops::multiply, complex>(samples<complex>(0), samples<complex>(1)) == 0);
    CHECK(moved_by_neighbours<ops::divide, complex>(samples<complex>(0), samples<complex>(1)) == 0);
}

TEST_CASE_TEMPLATE("a complex product keeps an infinity", T, float, double) {
    constexpr T infinity = std::numeric_limits<T>::infinity();
    const std::complex<T> product = evaluate<ops::multiply>(std::complex<T>{infinity, infinity}, std::complex<T>{1, 0});
    CHECK(product == std::complex<T>{infinity, infinity});
}

} // namespace simd_test
