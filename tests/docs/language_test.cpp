// The pages on the language.

#include "docs/support.hpp"

#include <memlet/npy.hpp>

#include <Eigen/Core>

#include <language_1.inc>

TEST_CASE_FIXTURE(dense_layer, "language: kernels, prepared or not") {
    const floats v = vector_of({3, 4});
#include <language_2.inc>
    CHECK(elements(Y) == expected());
    CHECK(length == 5);

    matrix Y2(3, 5), X2(3, 4);
    floats b2 = vector_of({1, 2, 3, 4, 5});
    ml::view(Y) = 0;
#include <language_3.inc>
    CHECK(elements(Y) == expected());
    CHECK(elements(Y2) == tabulate(3, 5, [](int /*row*/, int c) { return c + 1; }));
}

TEST_CASE("language: index notation") {
#include <language_4.inc>
    matrix x = matrix_of(1, 2, {0, std::log(3.0)});
    softmax(x, x);
    CHECK(elements(x) == values{0.25, 0.75}.within(1e-6));
    matrix in = sample(1, 4, 5), out(4, 5);
    blur(out, in);
    CHECK(elements(out) == blurred(in));
}

TEST_CASE_FIXTURE(dense_layer, "language: whole arrays") {
#include <language_5.inc>
    matrix x = matrix_of(1, 2, {1, 5});
    centre(x);
    CHECK(elements(x) == values{-2, 2});
    floats v = vector_of({1, 2, 3});
    shift(v);
    CHECK(elements(v) == values{1, 1, 2});

#include <language_6.inc>
    const std::vector<double> y = expected().all;
    CHECK(elements(sums) == tabulate(5, [&](int c) { return (2 * y[c]) + y[5 + c] + y[10 + c]; }));
}

TEST_CASE("language: locals with free indices") {
#include <language_7.inc>
    floats y(6);
    laplace(y, vector_of({0, 1, 4, 9, 16, 25}));
    CHECK(elements(y) == values{0, 0, 2, 2, 0, 0}.within(1e-5));
}

TEST_CASE("control: loops") {
#include <control_1.inc>
    floats x(2);
    trisolve(x, matrix_of(2, 2, {2, 0, 1, 4}), vector_of({2, 9}));
    CHECK(elements(x) == values{1, 2});
    auto cost = matrix_of(2, 3, {0, 5, 9, 1, 2, 4});
    cheapest_paths(cost);
    CHECK(elements(cost) == values{0, 5, 9, 1, 3, 7});
    root(x, vector_of({4, 9}), 1e-4);
    CHECK(elements(x) == values{2, 3}.within(1e-4));
}

TEST_CASE("control: conditional writes and streams") {
    constexpr auto choose = ml::kernel([](auto y, auto x, auto row) {
#include <control_2.inc>
    });
    floats y = vector_of({7, 7, 7});
    const floats x = vector_of({1, -2, 3});
    choose(y, x, vector_of<int>({-1, -9, 0}));
    CHECK(elements(y) == values{1, 8, 1});

#include <control_4.inc>
    CHECK(positives(y, x) == std::tuple{2, 4.0F});
}

TEST_CASE("control: a while for each element") {
#include <control_3.inc>
    auto x = vector_of<double>({1, 1, 1});
    roots(x, vector_of<double>({1, 4, 81}));
    CHECK(elements(x) == values{1, 2, 9}.within(1e-12));

    // Several tiles to a row, and arithmetic that is exact.
    const std::complex<double> points[] = {0, 1, {0, 1}, 3, 0.5};
    ml::tensor<std::complex<double>, 2> c(2, 300);
    for (int at = 0; at < 600; ++at) c(at / 300, at % 300) = points[at < 130 ? 3 : at % 5];
    ml::tensor<int, 2> counts(2, 300);
    mandelbrot(counts, c, 9);
    CHECK(elements(counts) == tabulate(2, 300, [&](int r, int column) {
              int n = 0;
              for (auto z = c(r, column); std::abs(z) < 2 && n < 9; ++n) z = z * z + c(r, column);
              return n;
          }));
}

TEST_CASE("control: pipelines") {
    constexpr auto scan = ml::kernel([](auto window, auto x, auto rows, auto cols) {
#include <control_5.inc>
    });
    floats window(1);
    const matrix x = sample(1, 3, 4);
    scan(window, x, 3, 4);
    CHECK(window(0) == x(2, 3));
}

TEST_CASE_FIXTURE(sample_surroundings, "control: callable arguments") {
    auto U = vector_of<double>({0x1p103});
#include <control_6.inc>
    CHECK(printed() == doctest::Contains("\n100: 4\n200: "));
}

TEST_CASE("irregular access") {
#include <irregular_1.inc>
    floats y(3);
    const floats x = vector_of({1, 2, 4});
    spmv(y, vector_of<int>({0, 2, 2, 3}), vector_of<int>({0, 2, 1}), vector_of({1, 1, 5}), x);
    CHECK(elements(y) == values{5, 0, 10});
    histogram(y, vector_of<int>({1, 1, 0}), x);
    CHECK(elements(y) == values{9, 3, 10});

    ml::kernel([](auto y, auto x) {
#include <irregular_2.inc>
    })(y, x);
    CHECK(elements(y) == values{6, 5, 3});
}

TEST_CASE("products") {
    const matrix A = matrix_of(2, 2, {1, 2, 3, 4});
#include <contractions_1.inc>
    CHECK(trace == 5);

    const auto x = sample(1, 1, 2, 1, 1);
    const auto w = sample(2, 2, 1, 1);
    ml::tensor<float, 3> y(1, 1, 1);
    project(y, x, w);
    CHECK(y(0, 0, 0) == (x(0, 0, 0, 0) * w(0, 0, 0)) + (x(0, 1, 0, 0) * w(1, 0, 0)));

    // With a query of zeros, all keys weigh the same.
    const ml::tensor<float, 3> query(1, 1, 1);
    const auto value = sample(3, 1, 2, 1);
    attention(y, query, value, value);
    CHECK(y(0, 0, 0) == (value(0, 0, 0) + value(0, 1, 0)) / 2);
}

TEST_CASE("attention under a mask, and quantised weights") {
#include <contractions_2.inc>
    const ml::tensor<float, 3> query(3, 2, 1);
    const auto value = sample(3, 1, 2, 1);
    ml::tensor<float, 3> out(3, 2, 1);
    causal(out, query, value, value, 2);
    CHECK(elements(out) ==
          tabulate(3, 2, [&](int /*head*/, int row) { return (value(0, 0, 0) + value(0, row, 0)) / 2; }));

#include <contractions_3.inc>
    const matrix x = sample(1, 1, 64), scale = sample(2, 1, 2);
    const auto bytes = sample<std::int8_t>(4, 1, 64);
    matrix y(1, 1);
    layer(y, x, bytes, scale);
    CHECK(y(0, 0) == total(64, [&](int t) { return x(0, t) * static_cast<float>(bytes(0, t)) * scale(0, t / 32); }));
}

TEST_CASE("convolution") {
    const auto X = sample(1, 1, 1, 2, 2), W = sample(2, 1, 1, 3, 3), S = sample(3, 1, 1, 1, 1);
    const floats b = vector_of({100});
    ml::tensor<float, 4> Y(1, 1, 1, 1);
    const double sum = total(4, [&](int t) { return X(0, 0, t / 2, t % 2) * W(0, 0, (t / 2) + 1, (t % 2) + 1); });
#include <convolution_1.inc>
    CHECK(elements(Y) == values{sum + 100 + S(0, 0, 0, 0)});

    ml::kernel([](auto y, auto x, auto w) {
#include <convolution_2.inc>
    })(Y, X, W);
    CHECK(elements(Y) == values{sum});
}

TEST_CASE("schedules") {
    matrix in = sample(1, 40, 300), out(40, 300);
#include <schedules_1.inc>
    CHECK(elements(out) == blurred(in));
}

TEST_CASE_FIXTURE(sample_surroundings, "arrays, views and files") {
    ml::save_npy("x.npy", matrix_of(1, 2, {5, 6}));
    float numbers[] = {0, 1, 2, 3, 4, 5}, *ptr = numbers, total = 7;
    const int rows = 2, cols = 3, ld = 2;
    Eigen::Matrix<float, 3, 1> column(1, 2, 3);
    Eigen::MatrixXf matrix = column;
#include <data_1.inc>
#include <data_2.inc>
#include <data_3.inc>
    CHECK(printed() == "");
    CHECK(elements(std::array{a(1, 0), b(1, 0), c(1, 0), d(), t(0, 1, 2)}) == values{3, 1, 2, 7, 1});
    CHECK(e(1, 0) == 3);
    CHECK(elements(x) == values{5, 6});
    CHECK(ml::load_npy<float, 2>("y.npy")(0, 2) == 3);
}
