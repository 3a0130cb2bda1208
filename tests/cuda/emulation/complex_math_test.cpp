// The device's complex functions, compiled for the host, against the C library's in long double.

#include <memlet/cuda/map/complex_math.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

namespace {

namespace math = memlet::detail::cuda::complex_math;
using exact = std::complex<long double>;

/// Every pair of parts from around the cuts, poles and ends of the range; then numbers of any size, and around 1.
template <class T> std::vector<math::complex<T>> points() {
    using limits = std::numeric_limits<T>;
    const T epsilon = limits::epsilon(), overflows = std::log(limits::max());
    const std::vector<T> parts{0,
                               limits::denorm_min(),
                               limits::min(),
                               T(1e-30),
                               T(1e-9),
                               epsilon,
                               T(0.5),
                               T(0.6),
                               T(0.8),
                               1 - epsilon / 2,
                               1,
                               1 + epsilon,
                               std::numbers::pi_v<T> / 2,
                               2,
                               std::numbers::pi_v<T>,
                               19,
                               21,
                               overflows + T(0.2),
                               2 * overflows,
                               T(1e4),
                               1 / epsilon,
                               2 / epsilon,
                               T(1e30),
                               limits::max(),
                               limits::infinity(),
                               limits::quiet_NaN()};
    std::vector<math::complex<T>> all;
    for (const T x : parts)
        for (const T y : parts) all.insert(all.end(), {{x, y}, {-x, y}, {x, -y}, {-x, -y}});
    std::mt19937 random(1);
    std::uniform_real_distribution<T> fraction(-2, 2);
    for (const int reach : {2, 30, limits::max_exponent - 1}) {
        std::uniform_int_distribution<int> exponent(-reach, reach);
        for (int n = 0; n < 1000; ++n)
            all.push_back(
                {std::ldexp(fraction(random), exponent(random)), std::ldexp(fraction(random), exponent(random))});
    }
    return all;
}

/// Within a few ULP of the part itself. C99 leaves some signs open where there is a NaN or two infinities.
template <class T> bool is_close(T found, long double wanted, bool sign_is_open) {
    using limits = std::numeric_limits<T>;
    if (std::isnan(wanted)) return std::isnan(found);
    if (sign_is_open) found = std::fabs(found), wanted = std::fabs(wanted);
    if (std::signbit(found) != std::signbit(wanted)) return false;
    if (std::isinf(wanted)) return std::isinf(found);
    return found == static_cast<T>(wanted) ||
           std::fabs(found - wanted) <= 6 * ((limits::epsilon() * std::fabs(wanted)) + limits::denorm_min());
}

template <class T, class Ours, class Reference> void compare(const char* name, Ours ours, Reference reference) {
    int wrong = 0;
    for (const math::complex<T> z : points<T>()) {
        const math::complex<T> found = ours(z);
        const exact wanted = reference(exact(z.real(), z.imag()));
        const bool is_open =
            std::isnan(z.real()) || std::isnan(z.imag()) ||
            (std::isinf(z.real()) && std::isinf(z.imag()) && (wanted.real() == 0 || wanted.imag() == 0)) ||
            std::isnan(wanted.real()) || std::isnan(wanted.imag());
        if (is_close(found.real(), wanted.real(), is_open) && is_close(found.imag(), wanted.imag(), is_open)) continue;
        if (++wrong <= 3)
            MESSAGE(doctest::String(name), "(", z.real(), ", ", z.imag(), ") is (", found.real(), ", ", found.imag(),
                    "), not (", wanted.real(), ", ", wanted.imag(), ")");
    }
    CHECK(wrong == 0);
}

} // namespace

#define COMPARE(name) compare<T>(#name, math::name<T>, [](exact z) { return std::name(z); })

TEST_CASE_TEMPLATE("complex functions are accurate in each part, with C99's cuts and special values", T, float,
                   double) {
    COMPARE(asin), COMPARE(acos), COMPARE(atan), COMPARE(asinh), COMPARE(acosh), COMPARE(atanh);
    COMPARE(sin), COMPARE(cos), COMPARE(tan), COMPARE(sinh), COMPARE(cosh), COMPARE(tanh);
    COMPARE(sqrt), COMPARE(exp), COMPARE(log), COMPARE(log10);
}

TEST_CASE_TEMPLATE("complex quotients and powers survive the ends of the range", T, float, double) {
    using number = math::complex<T>;
    using limits = std::numeric_limits<T>;
    const auto is_near = [](number found, exact wanted, T ulp) {
        return std::abs(exact(found.real(), found.imag()) - wanted) <= ulp * limits::epsilon() * std::abs(wanted);
    };
    const T most = limits::max(), least = limits::denorm_min();
    CHECK(is_near(math::divide(number{most, most}, number{T(1.5), T(1.5)}), most / 1.5L, 4));
    CHECK(is_near(math::divide(number{3 * least, least}, number{7 * least, 0}), exact(3, 1) / 7.0L, 4));
    CHECK(math::divide(number{0, 0}, number{least, 0}) == number{0, 0});
    CHECK(is_near(math::pow(number{most, most}, number{T(0.5), 0}), std::sqrt(exact(most, most)), 500));
    CHECK(is_near(math::pow(number{1, T(1e-4)}, number{T(1e4), 0}), std::pow(exact(1, T(1e-4)), 1e4L), 8));
    CHECK(math::pow(number{0, 0}, number{2, 0}) == number{0, 0});
}
