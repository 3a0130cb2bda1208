#include "lang/support.hpp"

#include <array>
#include <complex>

namespace {

using namespace support;
using namespace ml::indices;

TEST_CASE("what lies outside an array, at any distance") {
    constexpr auto kernel = ml::kernel([](auto x, auto shift) {
        return std::tuple{ml::map(i, ml::periodic(x)(i + shift)), ml::map(i, ml::clamped(x)(i + shift)),
                          ml::map(i, ml::padded(x, 7)(i + shift))};
    });
    for (const int length : lengths) {
        const floats x = sample(1, length);
        for (const int shift : {-300, -9, -1, 0, 1, 8, 131}) {
            const auto [periodic, clamped, padded] = kernel(x, shift);
            CHECK(elements(periodic) ==
                  tabulate(length, [&](int at) { return x((((at + shift) % length) + length) % length); }));
            CHECK(elements(clamped) ==
                  tabulate(length, [&](int at) { return x(std::clamp(at + shift, 0, length - 1)); }));
            CHECK(elements(padded) ==
                  tabulate(length, [&](int at) { return at + shift < 0 || at + shift >= length ? 7 : x(at + shift); }));
        }
    }
}

TEST_CASE("a padded filter covers all of its output") {
    constexpr auto filter =
        ml::kernel([](auto y, auto x, auto w) { y(i) = ml::sum(k, w(k) * ml::padded(x, 0)(i + k - 1)); });
    floats y(3);
    filter(y, vector_of({1, 2, 3}), vector_of({1, 10, 100}));
    CHECK(elements(y) == values{210, 321, 32});
    filter(y, floats(0), vector_of({1, 10, 100}));
    CHECK(elements(y) == values{0, 0, 0});
}

TEST_CASE("a periodic stencil in place, and a slice across the edge") {
    constexpr auto kernel = ml::kernel([](auto a) {
        const auto old = ml::periodic(a);
        a(i, j) = old(i - 1, j) + old(i, j + 1);
        return old(-1, ml::slice(-2, 2));
    });
    for (const size_2d size : sizes) {
        const matrix before = sample(1, size.rows, size.cols);
        matrix a = before;
        if (a.size() == 0) {
            CHECK_ERROR(kernel(a), "(extent 0)");
            continue;
        }
        CHECK(elements(kernel(a)) ==
              tabulate(4, [&](int at) { return before(size.rows - 1, (at - 2 + (2 * size.cols)) % size.cols); }));
        CHECK(elements(a) == tabulate(size.rows, size.cols, [&](int r, int c) {
                  return before((r + size.rows - 1) % size.rows, c) + before(r, (c + 1) % size.cols);
              }));
    }
}

constexpr std::array<std::array<float, 3>, 2> weights{{{1, 2, 3}, {4, 5, 0.5F}}};

TEST_CASE("tables of any rank and type") {
    constexpr auto kernel = ml::kernel([](auto x, auto choice) {
        const auto order = ml::table(std::array<std::int8_t, 3>{2, 0, -1});
        const auto roots = ml::table(std::array{std::complex<float>(0, 1), std::complex<float>(-1, 0.5F)});
        return std::tuple{ml::matmul(ml::table(weights), x), ml::map(i, x(order(choice(i)))),
                          ml::imag(ml::sum(roots * x(0)))};
    });
    const auto [product, chosen, imaginary] = kernel(vector_of({2, 10, 100}), std::vector<int>{0, 1, 0});
    CHECK(elements(product) == values{322, 108});
    CHECK(elements(chosen) == values{100, 2, 100});
    CHECK(imaginary == 3);
    CHECK_ERROR(kernel(floats(3), std::vector<int>{2}), "subscript -1 is outside axis 0 of argument 1");
    CHECK_ERROR(kernel(floats(3), std::vector<int>{3}), "subscript 3 is outside");
    CHECK(elements(ml::eval(ml::table(weights) * vector_of({1, 10, 100}))) == values{1, 20, 300, 4, 50, 50});
}

TEST_CASE("reshape follows the row-major order, whatever the layout") {
    constexpr auto kernel = ml::kernel([](auto a, auto rows, auto cols) {
        return std::tuple{ml::reshape(ml::transpose(a), rows, cols) + 1, ml::reshape(a, rows * cols),
                          ml::sum(ml::axis<1>, ml::reshape(ml::reshape(a * 2, rows * cols), rows, 1, cols))};
    });
    for (const size_2d size : sizes) {
        const matrix a = sample(1, size.rows, size.cols);
        const auto [turned, flat, doubled] = kernel(a, size.rows, size.cols);
        CHECK(turned.extent(1) == size.cols);
        CHECK(elements(turned) == tabulate(a.size(), [&](int at) { return a(at % size.rows, at / size.rows) + 1; }));
        CHECK(elements(flat) == elements(a));
        CHECK(elements(doubled) == tabulate(a.size(), [&](int at) { return 2 * a.data()[at]; }));
    }
    CHECK_ERROR(kernel(matrix(2, 3), 2, 4), "ml::reshape cannot make 8 elements of the 6 of argument 1");
    CHECK_ERROR(kernel(matrix(2, 3), -2, -3), "an extent is negative");
}

TEST_CASE("a reshape is a place") {
    constexpr auto kernel = ml::kernel([](auto split, auto merged, auto x, auto parts) {
        auto pieces = ml::reshape(split, x.extent(0), parts, x.extent(1) / parts);
        pieces(i, j, k) += 100 * j + k;
        auto flat = ml::reshape(ml::transpose(merged), x.extent(0) * x.extent(1));
        flat = ml::reshape(x, flat.extent(0));
        flat(ml::slice(1, ml::end, 3)) *= 2;
        return pieces(ml::end - 1, ml::end - 1, 0);
    });
    for (const size_2d size : {size_2d{1, 3}, {5, 6}, {301, 519}}) {
        const matrix x = sample(1, size.rows, size.cols);
        matrix split = x, merged(size.cols, size.rows);
        const int length = size.cols / 3;
        CHECK(kernel(split, merged, x, 3) == x(size.rows - 1, 2 * length) + 200);
        CHECK(elements(split) == tabulate(size.rows, size.cols, [&](int r, int c) {
                  const int place = (c / length * 100) + (c % length);
                  return x(r, c) + static_cast<float>(place);
              }));
        CHECK(elements(merged) == tabulate(size.cols, size.rows, [&](int c, int r) {
                  return x(r, c) * (((r * size.cols) + c) % 3 == 1 ? 2.0F : 1.0F);
              }));
    }
}

TEST_CASE("concat along either axis, with empty parts and mixed types") {
    constexpr auto kernel = ml::kernel([](auto y, auto a, auto b) {
        y = ml::concat(ml::axis<1>, a, b * 2, a);
        return ml::concat(a(ml::whole, 0), ml::cast<double>(a(0, ml::whole)) / 2);
    });
    with_and_without_passes(kernel, [](auto run) {
        const matrix a = matrix_of(2, 2, {1, 2, 3, 4});
        matrix y(2, 5);
        CHECK(elements(run(y, a, matrix_of(2, 1, {5, 6}))) == values{1, 3, 0.5, 1});
        CHECK(elements(y) == values{1, 2, 10, 1, 2, 3, 4, 12, 3, 4});
        CHECK_ERROR(run(y, a, matrix(3, 1)), "(extent 3)");
        matrix narrow(2, 4);
        run(narrow, a, matrix(2, 0));
        CHECK(elements(narrow) == values{1, 2, 1, 2, 3, 4, 3, 4});
    });
    floats x = vector_of({1, 2, 3});
    ml::view(x) = ml::concat(ml::view(x)(ml::slice(1, ml::end)), ml::view(x)(ml::slice(0, 1)));
    CHECK(elements(x) == values{2, 3, 1});
}

} // namespace
