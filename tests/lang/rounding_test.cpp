// What only compiled code can get wrong: fused products, long sums, and the shortcuts of BLAS.

#include "support.hpp"

#include <utility>

using namespace ml::indices;
using namespace support;

TEST_CASE("a product has the same bits for all its readers") {
    constexpr auto differences = ml::kernel([](auto steps, auto below_top, auto nothing, auto x, auto s) {
        auto t = x * s;
        steps(i) = t(i + 1) - t(i);
        below_top = t - ml::max_of(t);
        nothing(i) = i * s - ml::sum(k.in(0, 1), i * s);
    });
    for (const int length : {2, 9, 70}) {
        const std::vector<double> x(length, 3);
        std::vector<double> steps(length - 1, 1);
        std::vector<double> below_top(length, 1);
        std::vector<double> nothing(length, 1);
        differences(steps, below_top, nothing, x, 0.1);
        for (const std::vector<double>* zeros : {&steps, &below_top, &nothing})
            CHECK(std::ranges::count(*zeros, 0.0) == std::ssize(*zeros));
    }
}

TEST_CASE("a mean is as accurate as a pairwise one") {
    const auto check = [](auto value) {
        using T = decltype(value);
        for (const int length : {4096, 100'003, 3'000'000}) {
            const std::vector<T> x(length, value);
            CHECK(std::abs(ml::eval(ml::mean(x)) - value) <= 4 * (std::nextafter(value, 2 * value) - value));
        }
    };
    check(40000.1F), check(40000.1);
}

TEST_CASE("a scatter goes on counting, however large its target is") {
    constexpr auto scatter = ml::kernel([](auto rows, auto halves, auto at, auto x) {
        rows(at(i), j) -= x(i, j);
        ml::loop(0, at.extent(0), [&](auto r) { halves(at(r)) += 1; });
    });
    constexpr int points = 30'000;
    for (const int bins : {3, 100, 100'000}) {
        std::vector<int> at(points, 1);
        for (int n = 0; n < points; n += 10) at[n] = n % bins;
        matrix x(points, 3);
        std::ranges::fill(x, 0.1F);
        matrix rows(bins, 3);
        std::ranges::fill(rows, -0.F);
        std::vector<Eigen::half> halves(bins, Eigen::half(0));
        scatter(rows, halves, at, x);
        CHECK(std::signbit(rows(2, 0))); // no point touches it, but for the first size
        std::vector<double> counts(bins);
        for (const int bin : at) ++counts[bin];
        CHECK(elements(rows) == tabulate(bins, 3, [&](int r, int) { return counts[r] * -double{0.1F}; }).within(2e-6));
        CHECK(tabulate(bins, [&](int r) { return static_cast<float>(halves[r]); }) == elements(counts).within(5e-4));
    }
}

TEST_CASE("alpha scales the finished sum, and a beta of 0 leaves the old result unread") {
    constexpr auto update =
        ml::kernel([](auto c, auto a, auto b, auto alpha, auto beta) { c = alpha * ml::matmul(a, b) + beta * c; });
    const auto filled = [](int rows, int cols, float value) {
        return matrix_of(rows, cols, tabulate(rows, cols, [&](int, int) { return value; }));
    };
    // On OpenBLAS, as a vector there, and on the engine.
    for (const size_2d size : {size_2d{100, 100}, {100, 1}, {8, 600}}) {
        INFO(size.rows, " by ", size.cols);
        const auto result = [&](int terms, float old, float a, float b, float alpha, float beta) {
            matrix c = filled(size.rows, size.cols, old);
            update(c, filled(size.rows, terms, a), filled(terms, size.cols, b), alpha, beta);
            return elements(c);
        };
        const auto all = [&](double value) { return tabulate(size.rows, size.cols, [&](int, int) { return value; }); };
        CHECK(result(40, not_a_number, 1, 1, 2, 0) == all(80));
        CHECK(result(40, 3, 1, 1, 0, 2) == all(6));
        CHECK(result(40, 3, not_a_number, 1, 0, 2) == all(not_a_number));
        // The two halves of each sum cancel.
        matrix c = filled(size.rows, size.cols, 3);
        const auto signs = tabulate(size.rows, 2400, [](int, int t) { return t < 1200 ? -1 : 1; });
        update(c, matrix_of(size.rows, 2400, signs), filled(2400, size.cols, 1), 1e37F, 2.0F);
        CHECK(elements(c) == all(6));
        CHECK(result(0, 3, 1, 1, infinity, 2) == all(not_a_number));
        CHECK(result(40, 0, 0x1p-100F, 0x1p100F, 0x1p50F, 0) == all(40 * 0x1p50));
        CHECK(result(40, 0, 0x1p100F, 0x1p-100F, 0x1p50F, 0) == all(40 * 0x1p50));
    }
}

TEST_CASE("a product scales its operands as it reads them") {
    constexpr auto scaled = ml::kernel(
        [](auto c, auto a, auto b, auto s, auto t) { c(l, i, j) = ml::sum(k, (s * a(l, i, k)) * (b(k, j) * t)); });
    struct extents {
        std::int64_t batch, m, n, k;
    };
    // Read in place, swept, packed by the engine, tall, with vectors, in panels for OpenBLAS, and as a batch.
    for (const extents size : {extents{1, 3, 515, 35},
                               {1, 2, 1030, 520},
                               {1, 37, 530, 300},
                               {1, 600, 5, 40},
                               {1, 1, 75, 4200},
                               {1, 70, 1, 4200},
                               {1, 3, 2, 9000},
                               {1, 513, 514, 515},
                               {2, 40, 45, 50}}) {
        for (const bool by_columns : {false, true}) {
            INFO(size.m, " by ", size.n, ", by columns: ", by_columns);
            // Unscaled, each term would overflow.
            ml::tensor<float, 3> a(size.batch, size.m, size.k);
            std::vector<float> stored(size.k * size.n);
            for (int n = 0; float& element : a) element = 0x1p100F * static_cast<float>(n++ % 7 - 3);
            for (int n = 0; float& element : stored) element = 0x1p90F * static_cast<float>(n++ % 11 - 5);
            const std::int64_t down = by_columns ? 1 : size.n;
            const std::int64_t across = by_columns ? size.k : 1;
            ml::tensor<float, 3> c(size.batch, size.m, size.n);
            scaled(c, a, ml::view(stored.data(), {size.k, size.n}, {down, across}), 0x3p-100F, 0x5p-90F);
            CHECK(elements(c) == tabulate(size.batch * size.m, size.n, [&](int row, int column) {
                      double sum = 0;
                      for (int t = 0; t < size.k; ++t)
                          sum += double{a.data()[(row * size.k) + t]} * stored[(t * down) + (column * across)];
                      return sum * 0xfp-190;
                  }));
        }
    }
    ml::tensor<float, 3> c(1, 8, 600);
    std::vector<float> b(24000);
    const std::string told =
        scaled.explain(c, ml::tensor<float, 3>(1, 8, 40), ml::view(b.data(), {40, 600}, {600, 1}), 1.F, 1.F);
    CHECK(told.find("scalings folded into GEMM: 2") != std::string::npos);
}

TEST_CASE("outside a kernel too, a beta of 0 leaves the target unread, and only that") {
    const matrix ones = matrix_of(1, 1, {1});
    const matrix lost = matrix_of(1, 1, {not_a_number});
    matrix c = lost;
    for (const matrix* const added : {&std::as_const(c), &lost}) {
        c = ml::matmul(ones, ones) + 0.0 * *added;
        CHECK(elements(c) == values{added == &c ? 1 : not_a_number});
    }
}

TEST_CASE("an empty array is all padding, and an integer that does not fit is named") {
    constexpr auto shifted =
        ml::kernel([](auto y, auto x, auto padding) { y(i, j) = ml::padded(x, padding)(i - 1, j); });
    ml::tensor<std::uint8_t, 2> y(2, 300);
    const ml::tensor<std::uint8_t, 2> x(0, 300);
    shifted(y, x, 7);
    CHECK(std::ranges::count(y, 7) == y.size());
    CHECK_ERROR(shifted(y, x, -1), "the integer -1 does not fit uint8");
    CHECK(std::ranges::count(y, 7) == y.size());
}
