// Users' scalar functions with many operands and results, of mixed types.

#include "support.hpp"

#include <atomic>
#include <cmath>
#include <complex>
#include <cstdint>
#include <tuple>
#include <utility>

using namespace ml::indices;
using namespace support;

namespace {
std::atomic<int64_t> calls = 0;
}

template <> struct ml::user_function<"mixed"> {
    static std::tuple<double, int> apply(double a, float b, int c, double d, bool negates) {
        return {(negates ? -a : a) + (10 * b) + (100 * d), c * c};
    }
};

template <> struct ml::user_function<"counted"> {
    template <class T> static std::pair<T, bool> apply(T x, T y) {
        ++calls;
        return {x * y, x < y};
    }
};

template <> struct ml::user_function<"bit"> {
    template <class T> static std::complex<T> apply(T x, int64_t word, std::uint8_t which) {
        return {x, static_cast<T>((word >> which) & 1)};
    }
};

template <> struct ml::user_function<"times"> {
    template <class T> static T apply(T x, int count) { return count % 2 == 1 ? x : -x; }
};

TEST_CASE("a user's function takes and returns the types that it declares") {
    constexpr auto mix = ml::kernel([](auto y, auto squares, auto x, auto n, auto scale) {
        auto [real, whole] = ml::call<"mixed">(x(i, j), 0.5, n(j), ml::exp(scale * i * 0), n(j) > 0);
        y(i, j) = real;
        squares(i, j) = whole;
    });
    for (const auto [rows, cols] : {size_2d{0, 3}, size_2d{3, 2}, size_2d{9, 33}, size_2d{301, 517}}) {
        const matrix x = sample(1, rows, cols);
        const auto n = sample<std::int8_t>(2, cols);
        ml::tensor<double, 2> y(rows, cols);
        ml::tensor<int, 2> squares(rows, cols);
        mix(y, squares, x, n, 2.0);
        CHECK(elements(y) == tabulate(rows, cols, [&](int r, int c) { return (n(c) > 0 ? -x(r, c) : x(r, c)) + 105; }));
        CHECK(elements(squares) == tabulate(rows, cols, [&](int, int c) { return n(c) * n(c); }));
    }
    CHECK(ml::call<"mixed">(1, 2.0, 3, 4, true) == std::tuple{419.0, 9});
}

TEST_CASE("several results cost one call") {
    constexpr auto both = ml::kernel([](auto products, auto is_less, auto x, auto y) {
        auto [product, less] = ml::call<"counted">(x, y);
        products = product - product * less;
        is_less = less;
    });
    constexpr int length = 1024;
    const floats x = sample(1, length);
    const floats y = sample(2, length);
    floats products(length);
    ml::tensor<bool, 1> is_less(length);
    calls = 0;
    both(products, is_less, x, y);
    CHECK(calls == length);
    CHECK(elements(products) == tabulate(length, [&](int at) { return x(at) < y(at) ? 0 : x(at) * y(at); }));
    CHECK(elements(is_less) == tabulate(length, [&](int at) { return x(at) < y(at); }));
    CHECK(both.explain(products, is_less, x, y).find("counted(arg3(i), arg4(i))[1]") != std::string::npos);
}

TEST_CASE("so do results that go to a sum, or to single numbers in a loop") {
    constexpr auto summed = ml::kernel([](auto products, auto x, auto steps) {
        auto [product, less] = ml::call<"counted">(x, 2);
        products = product;
        auto held = ml::let(ml::cast<float>(ml::sum(less)));
        auto was_less = ml::let(x(0) > 9);
        ml::loop(0, steps, [&](auto) {
            auto [next, is_less] = ml::call<"counted">(held, 1 + ml::cast<float>(was_less));
            held = next, was_less = is_less;
        });
        return held;
    });
    const floats x = sample(1, 1024);
    floats products(1024);
    calls = 0;
    CHECK(summed(products, x, 7) == total(1024, [&](int at) { return x(at) < 2; }));
    CHECK(calls == 1024 + 7);
    CHECK(elements(products) == tabulate(1024, [&](int at) { return 2 * x(at); }));
}

TEST_CASE("a template keeps integers apart from its reals, and a number must fit its parameter") {
    constexpr auto pick = ml::kernel([](auto x, auto word, auto which) {
        x = ml::imag(ml::call<"bit">(x, word, ml::cast<std::uint8_t>(which))) + ml::call<"times">(x, which + (1 << 25));
    });
    floats x = vector_of({1, 2, 3});
    pick(x, (int64_t{1} << 40) + 2, 1);
    CHECK(elements(x) == values{2, 3, 4});
    CHECK_ERROR(pick(x, int64_t{0}, std::numeric_limits<int>::max()), "does not fit");

    ml::view(x) = std::get<0>(ml::call<"counted">(vector_of({1, 2, 3}), 2));
    CHECK(elements(x) == values{2, 4, 6});
}
