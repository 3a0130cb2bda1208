// Products of bytes, and products with few results and many terms, against plain loops.

#include "support.hpp"

#include <array>

using namespace ml::indices;
using namespace support;

TEST_CASE("bytes multiply exactly, with an odd number of terms and with sums beyond 32 bits") {
    constexpr auto products = ml::kernel([](auto c, auto d, auto a, auto b, auto turned) {
        c = ml::matmul(a, b);
        d(i, j) = ml::sum(k, a(i, k) * turned(j, k));
    });
    for (const auto [m, n, terms] : {std::array{1, 1, 1}, {5, 17, 2}, {13, 70, 33}, {40, 3, 1027}, {7, 9, 70001}}) {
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
