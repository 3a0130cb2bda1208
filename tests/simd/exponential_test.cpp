#include "lanes.hpp"

#include <bit>

namespace simd_test {
namespace {

/// Two lanes at least, so that a scalar build tests our functions too.
template <class T> constexpr int lanes = std::max(2, lanes_for<T>);

template <class Op, class T> T evaluate(T x) { return simd::lane(simd::apply<Op, T>(simd::broadcast<lanes<T>>(x)), 1); }

template <class T> long double ulps_between(T actual, long double exact) {
    using limits = std::numeric_limits<T>;
    if (is_identical(actual, static_cast<T>(exact)) && !std::isfinite(actual)) return 0;
    const int exponent = std::max(exact == 0 ? limits::min_exponent - 1 : std::ilogb(exact), limits::min_exponent - 1);
    const long double ulps = std::ldexp(std::fabs(actual - exact), limits::digits - 1 - exponent);
    return std::isnan(ulps) ? limits::infinity() : ulps;
}

/// The worst error on random bit patterns and on evenly spread values of [-reach, reach] and of its middle.
template <class Op, class T> long double worst_error(T reach) {
    std::mt19937_64 random(7);
    std::uniform_real_distribution<T> unit(-1, 1);
    long double worst = 0;
    for (int n = 0; n < 30000; ++n) {
        const T any = std::bit_cast<T>(static_cast<simd::unsigned_like<T>>(random()));
        for (const T x : {any, reach * unit(random), 2 * unit(random)})
            worst = std::max(worst, ulps_between(evaluate<Op>(x), Op::apply(static_cast<long double>(x))));
    }
    return worst;
}

} // namespace

TEST_CASE_TEMPLATE("vector functions stay within their error bounds", T, float, double) {
    const T past_subnormals = std::same_as<T, float> ? 110 : 760;
    CHECK(worst_error<ops::exp>(past_subnormals) < 1.1L);
    CHECK(worst_error<ops::sigmoid>(past_subnormals) < 2.6L);
    CHECK(worst_error<ops::log>(T{100}) < 1.0L);
    CHECK(worst_error<ops::tanh>(T{22}) < 1.5L);
}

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

} // namespace simd_test
