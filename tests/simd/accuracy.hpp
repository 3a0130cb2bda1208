#pragma once

// What the tests of the elementary functions share.

#include "lanes.hpp"

namespace simd_test {

/// Two lanes at least, so that a scalar build tests our functions too.
template <class T> inline constexpr int function_lanes = std::max(2, lanes_for<T>);

template <class Op, class T, class... More> MEMLET_NOINLINE T evaluate(T first, More... more) {
    constexpr int lanes = function_lanes<T>;
    return simd::lane(simd::apply<Op, T>(simd::broadcast<lanes>(first), simd::broadcast<lanes>(more)...), 1);
}

template <class T> long double ulps_between(T actual, long double exact) {
    using limits = std::numeric_limits<T>;
    if (is_identical(actual, static_cast<T>(exact)) && !std::isfinite(actual)) return 0;
    const int exponent = std::max(exact == 0 ? limits::min_exponent - 1 : std::ilogb(exact), limits::min_exponent - 1);
    const long double ulps = std::ldexp(std::fabs(actual - exact), limits::digits - 1 - exponent);
    return std::isnan(ulps) ? limits::infinity() : ulps;
}

} // namespace simd_test
