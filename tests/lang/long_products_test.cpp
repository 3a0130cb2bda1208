// Products of bytes, and products with few results and many terms, against plain loops.

#include "support.hpp"

#include <array>
#include <random>

using namespace ml::indices;
using namespace support;

TEST_CASE("bytes multiply exactly, with an odd number of terms and with sums beyond 32 bits") {
    constexpr auto products = ml::kernel([](auto c, auto d, auto a, auto b, auto turned) {
        c = ml::matmul(a, b);
        d(i, j) = ml::sum(k, a(i, k) * turned(j, k));
    });
    for (const auto [m, n, terms] :
         {std::array{1, 1, 1}, {5, 17, 2}, {13, 70, 33}, {40, 3, 1027}, {2, 150, 131}, {150, 2, 131}, {7, 9, 70001}}) {
        auto a = sample<std::uint8_t>(1, m, terms);
        auto b = sample<std::int8_t>(2, terms, n);
        ml::tensor<std::int8_t, 2> turned(n, terms);
        for (int t = 0; t < terms; ++t) {
            a(0, t) = 255, b(t, 0) = -128;
            for (int c = 0; c < n; ++c) turned(c, t) = b(t, c);
        }
        ml::tensor<int64_t, 2> c(m, n), d(m, n);
        products(c, d, a, b, turned);
        const values expected =
            tabulate(m, n, [&](int r, int col) { return total(terms, [&](int t) { return a(r, t) * b(t, col); }); });
        CHECK(elements(c) == expected);
        CHECK(elements(d) == expected);
    }
}

TEST_CASE_TEMPLATE("a few rows of bytes times a matrix of their kind", T, std::int8_t, std::uint8_t) {
    constexpr auto product = ml::kernel([](auto c, auto a, auto b) { c = ml::matmul(a, b); });
    constexpr T extreme = std::is_signed_v<T> ? T(-128) : T(255);
    for (const auto [m, n, terms] :
         {std::array{1, 131, 9}, {3, 4200, 130}, {4, 129, 257}, {1, 128, 65536}, {131, 2, 200}}) {
        ml::tensor<T, 2> a(m, terms), b(terms, n);
        std::minstd_rand random(1);
        for (auto* const filled : {&a, &b})
            for (T& element : *filled) element = static_cast<T>(random());
        for (int t = 0; t < terms; ++t) a(0, t) = b(t, 0) = extreme, b(t, 1) = static_cast<T>(~extreme);
        ml::tensor<int64_t, 2> c(m, n);
        // The same bytes, with adjacent columns and with adjacent terms.
        for (const int64_t step : {n, 1}) {
            const int64_t spacing = step == 1 ? terms : 1;
            product(c, a, ml::view(b.data(), {terms, n}, {step, spacing}));
            CHECK(elements(c) == tabulate(m, n, [&](int r, int col) {
                      return total(terms, [&](int t) { return a(r, t) * b.data()[(t * step) + (col * spacing)]; });
                  }));
        }
    }
}

TEST_CASE("threads share the terms of a small product, whose scales apply once") {
    constexpr auto gram = ml::kernel([](auto c, auto x, auto y, auto alpha, auto beta) {
        c(i, j) = alpha * ml::sum(k, x(k, i) * y(k, j)) + beta * c(i, j);
    });
    constexpr auto weighted = ml::kernel([](auto c, auto x, auto y, auto alpha, auto beta) {
        const auto weight = ml::let(ml::map(k, ml::max_of(l, y(k, l))));
        c(i, j) = alpha * ml::sum(k, x(k, i) * weight(k) * y(k, j)) + beta * c(i, j);
    });
    for (const auto [m, n, terms] : {std::array{3, 2, 0}, {2, 5, 7}, {9, 17, 8193}, {33, 20, 50001}}) {
        const matrix x = sample(1, terms, m), y = sample(2, terms, n), old = sample(3, m, n);
        const auto expected = [&](float beta, const auto& weight) {
            return tabulate(m, n, [&](int r, int c) {
                return (2 * total(terms, [&](int t) { return x(t, r) * weight(t) * y(t, c); })) + (beta * old(r, c));
            });
        };
        const floats greatest =
            vector_of(tabulate(terms, [&](int t) { return *std::max_element(&y(t, 0), &y(t, 0) + n); }));
        for (const float beta : {0.F, 3.F}) {
            matrix start = old;
            if (beta == 0) std::ranges::fill(start, not_a_number);
            matrix c = start;
            gram(c, x, y, 2.F, beta);
            CHECK(elements(c) == expected(beta, [](int) { return 1.F; }));
            c = start;
            weighted(c, x, y, 2.F, beta);
            CHECK(elements(c) == expected(beta, greatest));
        }
    }
}
