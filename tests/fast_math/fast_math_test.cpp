// Code built with -ffast-math, against the C library in a file that is not.

#include "subject.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <random>

namespace fast_math {
namespace {

using wide = long double;

template <class T> struct operands {
    std::vector<T> a, b;

    operands() {
        constexpr T infinity = std::numeric_limits<T>::infinity();
        constexpr T nan = std::numeric_limits<T>::quiet_NaN();
        const T edges[] = {nan,  -nan, infinity, -infinity, 0,   1,      -1,      0.5,
                           -2.5, 3,    49,       -49,       700, 0x1p40, -0x1p40, 0x1p-40};
        for (const T x : edges)
            for (const T y : edges) a.push_back(x), b.push_back(y);
        std::mt19937 random(1);
        std::uniform_real_distribution<T> spread(-20, 20);
        while (a.size() < 8192) a.push_back(spread(random)), b.push_back(spread(random));
    }
};

template <class T, class Reference>
void check(operation wanted, const char* name, int ulps, const Reference& reference) {
    static const operands<T> given;
    for (const bool on_vectors : {false, true}) {
        const std::vector<T> found = apply(wanted, on_vectors, given.a, given.b);
        for (std::size_t at = 0; at < found.size(); ++at) {
            const auto exact = static_cast<wide>(reference(given.a[at], given.b[at]));
            const auto expected = static_cast<T>(exact);
            const wide ulp =
                std::nextafter(std::abs(expected), std::numeric_limits<T>::infinity()) - std::abs(expected);
            if (std::isnan(expected) ? std::isnan(found[at])
                                     : found[at] == expected || std::abs(found[at] - exact) <= ulps * ulp)
                continue;
            FAIL_CHECK(doctest::String(name), " of ", given.a[at], " and ", given.b[at], " is ", found[at], ", not ",
                       expected, "; on vectors: ", on_vectors);
            break;
        }
    }
}

#define CHECK_OPERATION(name, ulps, expected)                                                                          \
    check<T>(operation::name, #name, ulps, []([[maybe_unused]] T a, [[maybe_unused]] T b) { return expected; })

TEST_CASE_TEMPLATE("NaN and the infinities are seen, and pass through", T, float, double) {
    CHECK_OPERATION(isnan, 0, std::isnan(a));
    CHECK_OPERATION(isinf, 0, std::isinf(a));
    CHECK_OPERATION(isfinite, 0, std::isfinite(a));
    CHECK_OPERATION(relu, 0, a < 0 ? 0 : a);
    CHECK_OPERATION(min, 0, std::isunordered(a, b) ? NAN : std::min(a, b));
    CHECK_OPERATION(max, 0, std::isunordered(a, b) ? NAN : std::max(a, b));
    CHECK_OPERATION(fmin, 0, std::fmin(a, b));
    CHECK_OPERATION(fmax, 0, std::fmax(a, b));
    CHECK_OPERATION(equal, 0, a == b);
    CHECK_OPERATION(not_equal, 0, a != b);
    CHECK_OPERATION(less, 0, a < b);
    CHECK_OPERATION(greater_equal, 0, a >= b);
    CHECK_OPERATION(to_int, 0, std::isnan(a) ? 0 : std::clamp<wide>(std::trunc(a), -0x1p31, 0x1p31 - 1));
}

TEST_CASE_TEMPLATE("quotients, roots and whole numbers are correctly rounded", T, float, double) {
    CHECK_OPERATION(divide, 0, a / b);
    CHECK_OPERATION(sqrt, 0, std::sqrt(a));
    CHECK_OPERATION(floor, 0, std::floor(a));
    CHECK_OPERATION(ceil, 0, std::ceil(a));
    CHECK_OPERATION(round, 0, std::round(a));
    CHECK_OPERATION(rint, 0, std::rint(a));
    const std::vector<T> all(64, 49);
    for (const bool on_vectors : {false, true})
        CHECK(apply(operation::over_first, on_vectors, all, all) == std::vector<T>(64, 1));
    CHECK(quotients(std::vector<int>(64, 49), 49) == std::vector<int>(64, 1));
}

TEST_CASE_TEMPLATE("the elementary functions keep their accuracy and their special values", T, float, double) {
    CHECK_OPERATION(exp, 2, std::exp(wide{a}));
    CHECK_OPERATION(log, 1, std::log(wide{a}));
    CHECK_OPERATION(tanh, 3, std::tanh(wide{a}));
    CHECK_OPERATION(sigmoid, 3, 1 / (1 + std::exp(-wide{a})));
    CHECK_OPERATION(erf, 2, std::erf(wide{a}));
    CHECK_OPERATION(sin, 2, std::sin(wide{a}));
    CHECK_OPERATION(cos, 2, std::cos(wide{a}));
    CHECK_OPERATION(exp2, 4, std::exp2(wide{a}));
    CHECK_OPERATION(expm1, 4, std::expm1(wide{a}));
    CHECK_OPERATION(log10, 4, std::log10(wide{a}));
    CHECK_OPERATION(log1p, 4, std::log1p(wide{a}));
    CHECK_OPERATION(sinh, 4, std::sinh(wide{a}));
    CHECK_OPERATION(asinh, 4, std::asinh(wide{a}));
    CHECK_OPERATION(acos, 4, std::acos(wide{a}));
    CHECK_OPERATION(erfc, 6, std::erfc(wide{a}));
    CHECK_OPERATION(cbrt, 4, std::cbrt(wide{a}));
    CHECK_OPERATION(hypot, 2, std::hypot(wide{a}, wide{b}));
    CHECK_OPERATION(pow, 1, std::pow(wide{a}, wide{b}));
    CHECK_OPERATION(atan2, 2, std::atan2(wide{a}, wide{b}));
}

TEST_CASE("reductions find the first NaN, and long sums stay accurate") {
    summary found{};
    for (const int size : {1, 3, 37, 1000}) {
        for (const int place : {0, size / 2, size - 1}) {
            std::vector<float> x(static_cast<std::size_t>(size), 1);
            x.back() = x[static_cast<std::size_t>(place)] = NAN;
            summarise(x, found);
            CHECK((std::isnan(found.least) && std::isnan(found.greatest)));
            CHECK((found.first_least == place && found.first_greatest == place));
        }
    }
    summarise({}, found);
    CHECK((found.least == INFINITY && found.greatest == -INFINITY && found.first_least == -1));
    summarise({-INFINITY, -INFINITY}, found);
    CHECK((found.greatest == -INFINITY && found.first_greatest == 0));
    summarise(std::vector<float>(4'000'000, 0.1F), found);
    CHECK(found.sum == doctest::Approx(4e6 * 0.1F).epsilon(2e-6));
}

} // namespace
} // namespace fast_math
