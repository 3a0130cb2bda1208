#include <memlet/ops/constant_math.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <random>
#include <vector>

namespace {

namespace ops = memlet::detail::ops;

template <class T> constexpr auto edge_values() {
    using limits = std::numeric_limits<T>;
    return std::array<T, 18>{0,
                             -T{0},
                             1,
                             -1,
                             T{0.5},
                             T{-2.5},
                             3,
                             -3,
                             T(0.1),
                             -100,
                             -720,
                             limits::max(),
                             limits::lowest(),
                             limits::min(),
                             limits::denorm_min(),
                             limits::infinity(),
                             -limits::infinity(),
                             limits::quiet_NaN()};
}

template <class Op, class T> using result_of = std::conditional_t<Op::about.typing == ops::rule::predicate, bool, T>;

/// The one or two operands that `Op` takes.
template <class Op, class Function, class T> constexpr auto call(const Function& function, T a, [[maybe_unused]] T b) {
    if constexpr (Op::about.arity == 1)
        return function(a);
    else
        return function(a, b);
}

/// Exact operations are held to std's function in the same type, and the others to its long double form.
template <class Op, bool Exact, class T> bool is_right(T actual, T a, T b) {
    using reference = std::conditional_t<Exact, T, long double>;
    const auto exact =
        static_cast<reference>(call<Op>([](auto... x) { return Op::apply(x...); }, reference{a}, reference{b}));
    const auto expected = static_cast<T>(exact);
    if (std::isnan(expected)) return std::isnan(actual);
    constexpr bool free_sign = std::same_as<Op, ops::fmin> || std::same_as<Op, ops::fmax>;
    if (actual == expected) return free_sign || std::signbit(actual) == std::signbit(expected);
    const T step = std::nextafter(std::fabs(expected), std::numeric_limits<T>::infinity()) - std::fabs(expected);
    return !Exact && std::fabs(actual - exact) <= 0.6L * step;
}

/// One row a constant, to stay within the compilers' step limits.
template <class Op, class T, std::size_t Row>
constexpr auto constant_row = [] {
    auto row = edge_values<T>();
    for (T& value : row)
        value = call<Op>([](auto... x) { return ops::apply_constant<Op, result_of<Op, T>>(x...); }, value,
                         edge_values<T>()[Row]);
    return row;
}();

template <class T> std::vector<T> random_values(unsigned seed) {
    std::mt19937 random(seed);
    std::uniform_real_distribution<T> unit(-1, 1);
    std::uniform_int_distribution<int> exponent(std::numeric_limits<T>::min_exponent - 20,
                                                std::numeric_limits<T>::max_exponent);
    std::vector<T> values;
    for (int n = 0; n < 1000; ++n)
        values.insert(values.end(), {unit(random), 1 + unit(random), 7 * unit(random), 1500 * unit(random),
                                     std::round(40 * unit(random)) / 2, std::ldexp(unit(random), exponent(random))});
    std::shuffle(values.begin(), values.end(), random);
    return values;
}

template <class Op, bool Exact, class T> void check_operation() {
    int wrong = 0;
    const auto check = [&](T actual, T a, T b) {
        if (!is_right<Op, Exact>(actual, a, b) && ++wrong <= 3)
            MESSAGE(doctest::String(Op::about.name), " of ", a, " and ", b, " gave ", actual);
    };
    constexpr auto edges = edge_values<T>();
    [&]<std::size_t... Row>(std::index_sequence<Row...>) {
        const std::array<std::array<T, edges.size()>, sizeof...(Row)> rows{constant_row<Op, T, Row>...};
        for (std::size_t row = 0; row < rows.size(); ++row)
            for (std::size_t n = 0; n < edges.size(); ++n) check(rows[row][n], edges[n], edges[row]);
    }(std::make_index_sequence < Op::about.arity == 1 ? 1 : edges.size() > {});

    // The same code, run on more values than a compiler would evaluate.
    const std::vector<T> a = random_values<T>(1);
    const std::vector<T> b = random_values<T>(2);
    for (std::size_t n = 0; n < a.size(); ++n)
        check(call<Op>([](auto... x) { return ops::constant::evaluate<result_of<Op, T>>(Op{}, x...); }, a[n], b[n]),
              a[n], b[n]);
    CHECK(wrong == 0);
}

template <bool Exact, class... Op> void check_operations() {
    (check_operation<Op, Exact, float>(), ...);
    (check_operation<Op, Exact, double>(), ...);
}

} // namespace

TEST_CASE("exact functions give std's results in constant evaluation") {
    check_operations<true, ops::sqrt, ops::floor, ops::ceil, ops::trunc, ops::round, ops::rint, ops::nearbyint,
                     ops::abs, ops::fabs, ops::fmod, ops::mod, ops::floor_div, ops::copysign, ops::fmin, ops::fmax,
                     ops::isnan, ops::isinf, ops::isfinite, ops::signbit>();
}

TEST_CASE("transcendental functions are within 0.6 ULP in constant evaluation") {
    check_operations<false, ops::cbrt, ops::hypot, ops::pow, ops::exp, ops::exp2, ops::expm1, ops::log, ops::log2,
                     ops::log10, ops::log1p, ops::sin, ops::cos, ops::tan, ops::asin, ops::acos, ops::atan, ops::atan2,
                     ops::sinh, ops::cosh, ops::tanh, ops::erf, ops::sigmoid>();
}

TEST_CASE("results that a double can hold come out exactly") {
    static_assert(ops::apply_constant<ops::pow, double>(2.0, -3.0) == 0.125);
    static_assert(ops::apply_constant<ops::pow, double>(10.0, 22.0) == 1e22);
    static_assert(ops::apply_constant<ops::log10, double>(1000.0) == 3);
    static_assert(ops::apply_constant<ops::log2, float>(1024.0F) == 10);
    static_assert(ops::apply_constant<ops::cbrt, double>(-27.0) == -3);
    static_assert(ops::apply_constant<ops::hypot, double>(3.0, 4.0) == 5);
    static_assert(ops::apply_constant<ops::floor_div, int>(-7, 2) == -4);
    constexpr double root = ops::apply_constant<ops::sqrt, double>(2.0);
    CHECK(root == std::numbers::sqrt2);
}
