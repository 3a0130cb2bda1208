// The errors of the elementary functions, against the C library's long double forms. MEMLET_ULP_ROUNDS lengthens the
// sweep, and has it print the worst errors.

#include "accuracy.hpp"

#include "dice.hpp"

#include <bit>
#include <numbers>

namespace simd_test {
namespace {

constexpr int default_rounds = 10000;
const int rounds = memlet::testing::setting("MEMLET_ULP_ROUNDS", default_rounds);

template <class Op, class T> class sweep {
public:
    T any_bits() { return std::bit_cast<T>(static_cast<simd::unsigned_like<T>>(random_())); }
    /// With all its digits random, however near 0 it is.
    T up_to(T reach) { return static_cast<T>(reach * 0x1p-63L * static_cast<std::int64_t>(random_())); }
    T up_to_power_of_two(int most) { return std::ldexp(up_to(1), static_cast<int>(random_() % (most + 1))); }

    template <class... Operands> void measure(Operands... operands) {
        const long double exact = Op::apply(static_cast<long double>(operands)...);
        worst_ = std::max(worst_, ulps_between(evaluate<Op>(operands...), exact));
    }

    long double worst() const {
        if (rounds != default_rounds)
            MESSAGE(std::string(Op::about.name), " in ", std::string(name_of(detail::dtype_of<T>)), ": ", worst_);
        return worst_;
    }

private:
    std::mt19937_64 random_{7};
    long double worst_ = 0;
};

template <class Op, class T> long double worst_error(T reach) {
    sweep<Op, T> errors;
    for (int n = 0; n < rounds; ++n)
        for (const T x : {errors.any_bits(), errors.up_to(reach), errors.up_to(2)}) errors.measure(x);
    return errors.worst();
}

/// Beside a multiple of pi / 2, nearly all the digits of the argument cancel.
template <class Op, class T> long double worst_periodic_error() {
    constexpr int past_reach = std::same_as<T, float> ? 20 : 42;
    sweep<Op, T> errors;
    for (int n = 0; n < rounds; ++n) {
        const auto multiple = [](long double turns) {
            return static_cast<T>(turns * std::numbers::pi_v<long double> / 2);
        };
        const T far = errors.up_to_power_of_two(past_reach);
        for (const T x : {errors.any_bits(), errors.up_to(7), far, multiple(n), multiple(std::rint(far))})
            errors.measure(x);
    }
    return errors.worst();
}

template <class Op, class T> long double worst_error_in_plane() {
    sweep<Op, T> errors;
    for (int n = 0; n < rounds; ++n) {
        const T any = errors.any_bits();
        errors.measure(any, errors.any_bits());
        errors.measure(any * errors.up_to(2), any);
        const T x = errors.up_to(10);
        errors.measure(errors.up_to(10), x);
    }
    return errors.worst();
}

/// The error of the logarithm shows most where the power is about to overflow or underflow.
template <class T> long double worst_pow_error(T past_subnormals) {
    sweep<ops::pow, T> errors;
    for (int n = 0; n < rounds; ++n) {
        const T any = errors.any_bits();
        errors.measure(any, errors.any_bits());
        for (const T x : {std::fabs(any), 1 + errors.up_to(T{0.5}), 1 + (1 / errors.up_to_power_of_two(50))})
            errors.measure(x, errors.up_to(past_subnormals) / std::log(x));
        const T x = errors.up_to(10);
        errors.measure(x, std::rint(errors.up_to(30)));
    }
    return errors.worst();
}

} // namespace

TEST_CASE_TEMPLATE("vector functions stay within their error bounds", T, float, double) {
    const T past_subnormals = std::same_as<T, float> ? 110 : 760;
    CHECK(worst_error<ops::exp>(past_subnormals) < 1.4L);
    CHECK(worst_error<ops::sigmoid>(past_subnormals) < 2.9L);
    CHECK(worst_error<ops::log>(T{100}) < 1.0L);
    CHECK(worst_error<ops::tanh>(T{22}) < 1.5L);
    CHECK(worst_error<ops::erf>(T{7}) < 2.0L);
    CHECK(worst_periodic_error<ops::sin, T>() < 2.0L);
    CHECK(worst_periodic_error<ops::cos, T>() < 2.0L);
    CHECK(worst_error_in_plane<ops::atan2, T>() < 2.0L);
    CHECK(worst_pow_error(past_subnormals) < 1.5L);
}

TEST_CASE_TEMPLATE("so do the functions that follow from those", T, float, double) {
    const T past_subnormals = std::same_as<T, float> ? 160 : 1100;
    CHECK(worst_error<ops::exp2>(past_subnormals) < 1.5L);
    CHECK(worst_error<ops::expm1>(T{50}) < 2.5L);
    CHECK(worst_error<ops::log2>(T{100}) < 1.0L);
    CHECK(worst_error<ops::log10>(T{100}) < 1.0L);
    CHECK(worst_error<ops::log1p>(T{100}) < 2.0L);
    CHECK(worst_error<ops::sinh>(past_subnormals) < 3.0L);
    CHECK(worst_error<ops::cosh>(past_subnormals) < 2.0L);
    CHECK(worst_error<ops::asinh>(T{100}) < 3.0L);
    CHECK(worst_error<ops::acosh>(T{100}) < 3.0L);
    CHECK(worst_error<ops::atanh>(T{0.1F}) < 3.0L);
    CHECK(worst_periodic_error<ops::tan, T>() < 4.0L);
    CHECK(worst_error<ops::asin>(T{1}) < 3.0L);
    CHECK(worst_error<ops::acos>(T{1}) < 3.0L);
    CHECK(worst_error<ops::atan>(T{20}) < 2.0L);
    CHECK(worst_error<ops::erfc>(T{28}) < 6.0L);
    CHECK(worst_error<ops::cbrt>(T{1000}) < 4.0L);
    CHECK(worst_error_in_plane<ops::hypot, T>() < 2.0L);
}

TEST_CASE_TEMPLATE("whole logarithms, powers of two, cube roots and hypotenuses are exact", T, float, double) {
    using limits = std::numeric_limits<T>;
    for (int n = limits::min_exponent - limits::digits; n < limits::max_exponent; ++n) {
        CHECK(evaluate<ops::exp2>(static_cast<T>(n)) == std::ldexp(T{1}, n));
        CHECK(evaluate<ops::log2>(std::ldexp(T{1}, n)) == n);
    }
    T power = 1;
    for (int n = 0; n <= 10; ++n, power *= 10) CHECK(evaluate<ops::log10>(power) == n);
    for (int n = -255; n < 256; ++n) {
        CHECK(evaluate<ops::cbrt>(static_cast<T>(n * n * n)) == n);
        CHECK(evaluate<ops::hypot>(static_cast<T>(3 * n), static_cast<T>(4 * n)) == 5 * std::abs(n));
    }
}

} // namespace simd_test
