// The ways in which the host runs a map or group depend on its extents and strides. All give the plain loops' values.

#include "support.hpp"

#include <Eigen/Core>

#include <cmath>
#include <cstdint>
#include <utility>

using namespace ml::indices;
using namespace support;

TEST_CASE("short rows are merged where they adjoin, and else run down their columns") {
    constexpr auto centre = ml::kernel([](auto y, auto lengths, auto x) {
        lengths(i) = ml::sum(j, x(i, j) * x(i, j));
        y(i, j) = x(i, j) * lengths(i) - ml::sum(k, x(k, j));
    });
    constexpr auto shift = ml::kernel([](auto y, auto x) { y += x; });
    for (const int rows : {1, 7, 8, 9, 1031, 40001}) {
        for (const int cols : {1, 2, 3, 4, 5, 7, 8}) {
            const matrix x = sample(1, rows, cols);
            matrix y(rows, cols);
            floats lengths(rows);
            centre(y, lengths, x);
            const values sums = tabulate(cols, [&](int c) { return total(rows, [&](int r) { return x(r, c); }); });
            const auto expected = [&](int r, int c) {
                return x(r, c) * total(cols, [&](int t) { return x(r, t) * x(r, t); }) - sums.all[c];
            };
            CHECK(elements(y) == tabulate(rows, cols, expected));

            const matrix wider = sample(2, rows, cols + 1);
            shift(y, x);
            shift(y, ml::view(wider.data(), {rows, cols}, {cols + 1, 1}));
            CHECK(elements(y) ==
                  tabulate(rows, cols, [&](int r, int c) { return expected(r, c) + x(r, c) + wider(r, c); }));
        }
    }

    // Long rows that start at every place in a cache line have each element updated once, and nothing beside them.
    for (const int cols : {127, 128, 129, 143, 2100}) {
        const int pitch = cols + 1 + (cols % 2);
        const matrix x = sample(1, 17, cols), before = sample(2, 17, pitch);
        matrix y = before;
        shift(ml::view(y.data(), {17, cols}, {pitch, 1}), x);
        CHECK(elements(y) ==
              tabulate(17, pitch, [&](int r, int c) { return before(r, c) + (c < cols ? x(r, c) : 0); }));
    }
}

TEST_CASE("rows that are known to be short get the same treatment") {
    constexpr auto scale = ml::kernel([](auto y, auto x) {
        y = x + 1;
        y(i, j) *= ml::sum(k, x(i, k));
    });
    using points = Eigen::Matrix<float, Eigen::Dynamic, 3, Eigen::RowMajor>;
    for (const int rows : {0, 5, 8, 1003}) {
        const points x = Eigen::Map<const points>(sample(1, rows, 3).data(), rows, 3);
        points y(rows, 3);
        scale(y, x);
        CHECK(tabulate(rows, 3, y) ==
              tabulate(rows, 3, [&](int r, int c) { return (x(r, c) + 1) * (x(r, 0) + x(r, 1) + x(r, 2)); }));
    }
}

TEST_CASE("a sum with few columns runs along its rows of results") {
    constexpr auto pulls =
        ml::kernel([](auto y, auto w, auto x) { y(i, k) += ml::sum(j, w(i, j) * (x(j, k) - y(i, k))); });
    for (const auto [rows, terms] : {size_2d{8, 0}, {9, 3}, {31, 300}, {700, 129}}) {
        const matrix w = sample(1, rows, terms), x = sample(2, terms, 3), before = sample(3, rows, 3);
        matrix y = before;
        pulls(y, w, x);
        CHECK(elements(y) == tabulate(rows, 3, [&](int r, int c) {
                  return before(r, c) + total(w.extent(1), [&](int t) { return w(r, t) * (x(t, c) - before(r, c)); });
              }));
    }
}

TEST_CASE("a sum of a few rows keeps the factors and the index of each") {
    constexpr auto mix = ml::kernel([](auto y, auto w, auto x) { y(j) = ml::sum(k, w(k) * (x(k, j) + (k + j))); });
    for (const int rows : {1, 2, 3, 4}) {
        for (const int cols : lengths) {
            const floats w = sample(1, rows);
            const matrix x = sample(2, rows, cols);
            floats y(cols);
            mix(y, w, x);
            CHECK(elements(y) == tabulate(cols, [&](int c) {
                      return total(rows, [&](int r) { return w(r) * (x(r, c) + static_cast<float>(r + c)); });
                  }));
        }
    }
}

TEST_CASE("a batch of small matrices has its vectors run along the batch") {
    constexpr auto update = ml::kernel([](auto y, auto a, auto x) {
        y(i, j, k) = 2 * a(i, j, k) - x(i, k);
        x(i, j) += ml::sum(k, ml::max(y(i, j, k), a(i, j, 0)));
    });
    for (const int count : {3, 16, 37, 20001}) {
        for (const int side : {1, 2, 3, 7, 17}) {
            const auto a = sample(1, count, side, side);
            const matrix before = sample(2, count, side);
            ml::tensor<float, 3> y(count, side, side);
            matrix x = before;
            update(y, a, x);
            const auto expected = [&](int b, int r, int c) { return (2 * a(b, r, c)) - before(b, c); };
            CHECK(elements(y) ==
                  tabulate(count * side, side, [&](int r, int c) { return expected(r / side, r % side, c); }));
            CHECK(elements(x) == tabulate(count, side, [&](int b, int r) {
                      return before(b, r) + total(side, [&](int c) { return std::max(expected(b, r, c), a(b, r, 0)); });
                  }));
        }
    }
}

TEST_CASE_TEMPLATE("transposes go through blocks", T, std::int8_t, std::int16_t, float, double) {
    constexpr auto flip = ml::kernel([](auto y, auto x) { y = ml::transpose(x); });
    for (const auto [rows, cols] : {size_2d{0, 5}, {3, 70}, {16, 32}, {33, 47}, {1100, 4200}}) {
        const auto x = sample<T>(1, cols, rows);
        ml::tensor<T, 2> y(rows, cols);
        flip(y, x);
        CHECK(elements(y) == tabulate(rows, cols, [&](int r, int c) { return x(c, r); }));
    }
}

TEST_CASE("a transposed operand and a stencil's producer take a tile, however large the arrays are") {
    constexpr auto add = ml::kernel([](auto y, auto a, auto b) { y = a + ml::transpose(b); });
    constexpr auto chain = ml::kernel([](auto y, auto x) {
        auto rest = ml::map(i, j, ml::fmod(x(i, j) + x(i + 1, j), 3));
        y(i, j) = rest(i - 1, j) - rest(i + 1, j + 1);
    });
    for (const auto [rows, cols] : {size_2d{1, 1}, {3, 70001}, {4, 300001}, {65, 31}, {700, 2100}}) {
        const matrix a = sample(1, rows, cols), b = sample(2, cols, rows);
        matrix y(rows, cols);
        add(y, a, b);
        CHECK(elements(y) == tabulate(rows, cols, [&](int r, int c) { return a(r, c) + b(c, r); }));
        y = a;
        chain(y, y);
        const auto rest = [&](int r, int c) { return std::fmod(a(r, c) + a(r + 1, c), 3); };
        CHECK(elements(y) == tabulate(rows, cols, [&](int r, int c) {
                  return r > 0 && r + 2 < a.extent(0) && c + 1 < a.extent(1) ? rest(r - 1, c) - rest(r + 1, c + 1)
                                                                             : a(r, c);
              }));
    }
    float untouched = 0;
    const auto huge = ml::view(&untouched, {50000, 50000});
    CHECK(add.on(ml::host{.threads = 1}).cost(huge, huge, huge).workspace_bytes < 2 << 20);
    CHECK(chain.on(ml::host{.threads = 1}).cost(huge, huge).workspace_bytes < 1 << 20);

    const auto workspace_at = [&](int rows, int cols) {
        const auto grid = ml::view(&untouched, {rows, cols});
        const auto flipped = ml::view(&untouched, {cols, rows});
        return std::pair{add.on(ml::host{.threads = 2}).cost(grid, grid, flipped).workspace_bytes,
                         chain.on(ml::host{.threads = 2}).cost(grid, grid).workspace_bytes};
    };
    CHECK(workspace_at(4096, 4096).first > 0);
    CHECK(workspace_at(40960, 4096) == workspace_at(4096, 4096));
    CHECK(workspace_at(4096, 40960) == workspace_at(4096, 4096));
}

TEST_CASE("maps over the same points run as one loop, each seeing what the last one wrote") {
    constexpr auto step = ml::kernel([](auto x, auto v, auto count, auto force) {
        auto before = x * 2;
        v += force;
        x += v;
        count += ml::cast<int>(x > before);
        v = v - x;
    });
    for (const int length : {0, 1, 9, 33, 4099, 100003}) {
        const floats x0 = sample(1, length), v0 = sample(2, length), force = sample(3, length);
        floats x = x0, v = v0;
        ml::tensor<int, 1> count(length);
        step(x, v, count, force);
        CHECK(elements(x) == tabulate(length, [&](int t) { return x0(t) + v0(t) + force(t); }));
        CHECK(elements(v) == tabulate(length, [&](int t) { return -x0(t); }));
        CHECK(elements(count) == tabulate(length, [&](int t) { return v0(t) + force(t) > x0(t); }));
    }
}

TEST_CASE("a lower triangle of a product is half a GEMM, and so is a matrix times its transpose") {
    constexpr auto lower =
        ml::kernel([](auto c, auto a, auto b) { c(i, j.in(0, i + 1)) -= ml::sum(k, a(i, k) * b(j, k)); });
    for (const int size : {0, 1, 63, 64, 531}) {
        const matrix a = sample(1, size, 17), other = sample(2, size, 17), before = sample(3, size, size);
        for (const matrix* b : {&a, &other}) {
            const auto product = [&](int r, int s) { return total(17, [&](int t) { return a(r, t) * (*b)(s, t); }); };
            matrix c = before;
            lower(c, a, *b);
            CHECK(elements(c) ==
                  tabulate(size, size, [&](int r, int s) { return before(r, s) - (s <= r ? product(r, s) : 0); }));
            std::ranges::fill(c, not_a_number);
            c = ml::matmul(a, ml::transpose(*b));
            CHECK(elements(c) == tabulate(size, size, product));
        }
    }
}

TEST_CASE("a division that has become a multiplication keeps the whole range") {
    constexpr auto divide =
        ml::kernel([](auto x, auto by, auto iterations) { ml::loop(0, iterations, [&](auto) { x /= by; }); });
    for (const float by : {3.0F, 0.0F, -0.0F, 0x1p-149F, 0x1.8p-128F, 0x1.8p127F, infinity, not_a_number}) {
        for (const float start : {0.0F, 0x1.8p-140F, -6.0F, 0x1.8p127F, infinity}) {
            floats x = vector_of({start});
            divide(x, by, 1);
            const float expected = start / by;
            CHECK((x(0) == expected || std::abs(x(0) / expected - 1) < 3e-7 ||
                   (std::isnan(x(0)) && std::isnan(expected))));
        }
    }
}

TEST_CASE("threads that stand by through a loop pass an error on, and serve the next call") {
    constexpr auto walk = ml::kernel([](auto x, auto where, auto iterations) {
                              ml::loop(0, iterations, [&](auto r) { x(i) = x(where(i) + r) + 1; });
                          }).on(ml::host{.threads = 3});
    constexpr int length = 50000;
    floats x(length);
    ml::tensor<int, 1> where(length);
    where(length - 1) = length - 3;
    CHECK_ERROR(walk(x, where, 4), "outside");
    x = floats(length);
    walk(x, where, 3);
    CHECK(elements(x) == tabulate(length, [](int) { return 3; }));
}
