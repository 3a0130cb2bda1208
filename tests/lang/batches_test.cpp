// Work on each item of a batch, whose vectors run across the items where the rows are short.

#include "lang/support.hpp"

#include <array>
#include <functional>

namespace {

using namespace support;
using namespace ml::indices;

/// On both sides of a strip, and of the sizes at which the call takes strips.
constexpr size_2d batches[] = {{0, 3},   {5, 0},   {3, 2},   {200, 0},   {63, 3},    {200, 1},
                               {201, 2}, {333, 3}, {257, 5}, {1000, 17}, {130, 129}, {70, 5000}};

TEST_CASE("distances to a few centres, and the nearest") {
    constexpr auto kernel = ml::kernel([](auto distance, auto nearest, auto x, auto centre) {
        auto apart = x(i, k) - centre(j, k);
        distance(i, j) += ml::sum(k, apart * apart);
        nearest(i) = ml::argmin(j, distance(i, j));
    });
    for (const size_2d size : batches) {
        for (const int centres : {1, 3, 19}) {
            const matrix x = sample(1, size.rows, size.cols), centre = sample(2, centres, size.cols);
            const matrix before = sample(3, size.rows, centres);
            matrix distance = before;
            ml::tensor<int, 1> nearest(size.rows);
            kernel(distance, nearest, x, centre);
            const values wanted = tabulate(size.rows, centres, [&](int r, int c) {
                return before(r, c) +
                       total(size.cols, [&](int t) { return (x(r, t) - centre(c, t)) * (x(r, t) - centre(c, t)); });
            });
            CHECK(elements(distance) == wanted);
            CHECK(elements(nearest) == tabulate(size.rows, [&](std::ptrdiff_t r) {
                      const auto row = wanted.all.begin() + (r * centres);
                      return std::min_element(row, row + centres) - row;
                  }));
        }
    }
}

TEST_CASE("a scan along each row, in place") {
    constexpr auto kernel = ml::kernel([](auto x) { x(i, j) = ml::scan(j, std::plus<>{}, x(i, j)); });
    for (const size_2d size : batches) {
        auto x = sample<double>(1, size.rows, size.cols);
        auto wanted = x;
        for (int r = 0; r < size.rows; ++r)
            for (int c = 1; c < size.cols; ++c) wanted(r, c) += wanted(r, c - 1);
        kernel(x);
        CHECK(elements(x) == elements(wanted));
    }
}

TEST_CASE("small matrices whose extents a view fixes") {
    constexpr auto kernel = ml::kernel([](auto y, auto a, auto b) {
        y(n, i, j) = ml::sum(k, a(n, i, k) * b(n, k, j)) - ml::max_of(k, l, a(n, k, l));
    });
    const auto fixed = [](auto& x) { return ml::view<ml::dynamic_extent, 3, 3>(x); };
    for (const int count : {0, 1, 17, 64, 1001}) {
        const auto a = sample(1, count, 3, 3), b = sample(2, count, 3, 3);
        ml::tensor<float, 3> y(count, 3, 3);
        kernel(fixed(y), fixed(a), fixed(b));
        CHECK(elements(y) == tabulate(count, 9, [&](int item, int at) {
                  return total(3, [&](int t) { return a(item, at / 3, t) * b(item, t, at % 3); }) -
                         *std::max_element(&a(item, 0, 0), &a(item, 0, 0) + 9);
              }));
    }
    ml::tensor<float, 3> other(2, 3, 4);
    CHECK_ERROR(fixed(other), "the extents (2, 3, 4) differ from those in the view's type");
}

TEST_CASE_TEMPLATE("points whose few coordinates only the call counts", T, float, double) {
    constexpr auto kernel = ml::kernel([](auto y, auto x, auto turn, auto shift, auto weight) {
        y(i, j) += ml::sum(k, turn(j, k) * x(i, k));
        y(i, j) = y(i, j) * weight(i) + shift(j);
    });
    for (const int count : {15, 64, 1003}) {
        for (const size_2d size : {size_2d{2, 1}, {3, 3}, {4, 2}, {3, 4}, {7, 3}, {1, 3}}) {
            const auto x = sample<T>(1, count, size.cols), turn = sample<T>(2, size.rows, size.cols);
            const auto shift = sample<T>(3, size.rows), weight = sample<T>(4, count);
            const auto before = sample<T>(5, count, size.rows);
            auto y = before;
            kernel(y, x, turn, shift, weight);
            CHECK(elements(y) == tabulate(count, size.rows, [&](int r, int c) {
                      return ((before(r, c) + total(size.cols, [&](int t) { return turn(c, t) * x(r, t); })) *
                              weight(r)) +
                             shift(c);
                  }));
        }
    }
}

TEST_CASE("the channels of a pixel, from a plane of half the width") {
    constexpr auto kernel = ml::kernel([](auto pixel, auto half) {
        pixel(i, 2) = half(i / 2, 0);
        pixel(i, 0) = half((i + 1) / 2, 1);
        pixel(i, 1) = pixel(i, 2) - pixel(i, 0);
        pixel(i, 2) += 1;
    });
    for (const int channels : {2, 5}) {
        for (const int count : {0, 7, 331}) {
            const matrix half = sample(1, (count / 2) + 1, channels);
            matrix pixel(count, 3);
            kernel(pixel, half);
            CHECK(elements(pixel) == tabulate(count, 3, [&](int r, int c) {
                      const float even = half(r / 2, 0), odd = half((r + 1) / 2, 1);
                      return c == 0 ? odd : c == 1 ? even - odd : even + 1;
                  }));
        }
    }
}

TEST_CASE("even and odd elements, in place and from a clamped window") {
    constexpr auto kernel = ml::kernel([](auto y, auto x, auto c) {
        auto window = ml::map(i, ml::sum(k.in(-1, 2), ml::clamped(x)(i + k)));
        y(2 * l) = window(l) * c(l) - y(2 * l + 1);
        y(2 * l + 1) = y(2 * l) + c(l);
    });
    for (const int count : {1, 5, 203}) {
        const floats x = sample(1, count), c = sample(2, count), before = sample(3, 2 * count);
        floats y = before;
        kernel(y, x, c);
        CHECK(elements(y) == tabulate(2 * count, [&](int n) {
                  const double window = total(3, [&](int t) { return x(std::clamp((n / 2) + t - 1, 0, count - 1)); });
                  return (window * c(n / 2)) - before(n | 1) + (n % 2 == 1 ? c(n / 2) : 0);
              }));
    }
    floats y(8);
    CHECK_THROWS_AS(kernel(y, sample(1, 5), sample(2, 5)), ml::error);
}

TEST_CASE("a mask that amounts to a range") {
    constexpr auto kernel = ml::kernel([](auto band, auto lower, auto a, auto b, auto width) {
        band(i) = ml::sum(k, ml::where(k <= i && i - k < width, a(i, k), 0));
        lower(i, j) = ml::sum(k, ml::where(k <= i, a(i, k) * b(k, j), 0));
    });
    for (const size_2d size : {size_2d{0, 3}, {3, 0}, {5, 16}, {200, 31}, {150, 260}}) {
        for (const int64_t width : {int64_t{-1}, int64_t{7}, std::numeric_limits<int64_t>::max()}) {
            const matrix a = sample(1, size.rows, size.cols), b = sample(2, size.cols, 20);
            floats band(size.rows);
            matrix lower(size.rows, 20);
            kernel(band, lower, a, b, width);
            CHECK(elements(band) == tabulate(size.rows, [&](int r) {
                      return total(size.cols, [&](int t) { return t <= r && r - t < width ? a(r, t) : 0; });
                  }));
            CHECK(elements(lower) == tabulate(size.rows, 20, [&](int r, int c) {
                      return total(size.cols, [&](int t) { return t <= r ? a(r, t) * b(t, c) : 0; });
                  }));
        }
    }
}

TEST_CASE("a mask whose bounds are huge, but close to each other") {
    constexpr auto kernel = ml::kernel([](auto y, auto x, auto time, auto start) {
        y(i) =
            ml::sum(k, ml::where(k <= time(i) - start, x(k), 0)) + ml::sum(k, ml::where(start + k < time(i), x(k), 0));
    });
    constexpr int64_t start = 1'700'000'000'000'000'000;
    const std::vector<int64_t> time{start + 4, start - 1, 0, 2 * start};
    const std::vector<float> x(50, 1);
    std::vector<float> y(4);
    kernel(y, x, time, start);
    CHECK(y == std::vector<float>{9, 0, 0, 100});
}

TEST_CASE("a loop that updates the fields of each item") {
    constexpr auto kernel = ml::kernel([](auto state, auto push) {
        ml::loop(0, push.extent(1), [&](auto r) {
            state(n, 1) += push(n, r) - state(n, 2);
            state(n, 0) += state(n, 1);
        });
    });
    for (const size_2d size : {size_2d{0, 4}, {70, 0}, {5, 3}, {1001, 7}}) {
        matrix state = sample(1, size.rows, 3), wanted = state;
        const matrix push = sample(2, size.rows, size.cols);
        for (int item = 0; item < size.rows; ++item)
            for (int r = 0; r < size.cols; ++r) wanted(item, 0) += wanted(item, 1) += push(item, r) - wanted(item, 2);
        kernel(ml::view<ml::dynamic_extent, 3>(state), push);
        CHECK(elements(state) == elements(wanted));
    }
}

TEST_CASE("a transform of each block by one small matrix, and a quadratic form of each row") {
    constexpr auto blocks = ml::kernel(
        [](auto y, auto x, auto c) { y(n, i, j) = ml::sum(l, ml::sum(k, c(i, k) * x(n, k, l)) * c(j, l)) + 1; });
    constexpr auto form = ml::kernel([](auto y, auto x, auto a) { y(i) = ml::sum(k, l, x(i, k) * a(k, l) * x(i, l)); });
    for (const int count : {0, 1, 700}) {
        const auto x = sample(1, count, 8, 8);
        const matrix c = sample(2, 8, 8);
        ml::tensor<float, 3> y(count, 8, 8);
        blocks(ml::view<ml::dynamic_extent, 8, 8>(y), ml::view<ml::dynamic_extent, 8, 8>(x), ml::view<8, 8>(c));
        CHECK(elements(y) == tabulate(count, 64, [&](int item, int at) {
                  return 1 +
                         total(64, [&](int t) { return c(at / 8, t / 8) * x(item, t / 8, t % 8) * c(at % 8, t % 8); });
              }));
        for (const int width : {0, 2, 21}) {
            const matrix rows = sample(3, count, width), a = sample(4, width, width);
            floats forms(count);
            form(forms, rows, a);
            CHECK(elements(forms) == tabulate(count, [&](int r) {
                      return total(width * width, [&](int t) {
                          return rows(r, t / width) * a(t / width, t % width) * rows(r, t % width);
                      });
                  }));
        }
    }
}

TEST_CASE("a histogram of the pairs that are near, in a workspace far smaller than their number") {
    constexpr auto kernel = ml::kernel([](auto count, auto x) {
        count = 0;
        auto bin = ml::cast<int>(ml::abs(x(i) - x(j.in(0, i))));
        ml::when(bin < count.extent(0), [&] { count(bin) += 1; });
    });
    for (const int points : {0, 1, 40, 1500}) {
        const floats x = sample(1, points);
        std::vector<int> count(3), wanted(3);
        for (int a = 0; a < points; ++a)
            for (int b = 0; b < a; ++b)
                if (const auto bin = static_cast<std::size_t>(std::abs(x(a) - x(b))); bin < 3) ++wanted[bin];
        const auto threaded = kernel.on(ml::host{.threads = 3});
        threaded(count, x);
        CHECK(count == wanted);
        CHECK(threaded.cost(count, x).workspace_bytes < 200'000);
    }
}

} // namespace
