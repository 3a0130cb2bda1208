// Features in combination, where lowering and the passes have to agree on a corner.

#include "support.hpp"

#include <array>
#include <cstddef>

using namespace ml::indices;
using namespace support;

TEST_CASE("a reduction is shared between readers with different ranges") {
    constexpr auto shared = ml::kernel([](auto y, auto z, auto w, auto a, auto x) {
        auto row = ml::sum(j, a(i, j));
        y(i) = row + x(i + 1) - x(i - 1);
        a = 0;
        z(i.in(0, ml::end, 2)) = row;
        w(i) = row / ml::sum(i, row * row + 1);
    });
    for (const size_2d size : sizes) {
        INFO(size.rows, " x ", size.cols);
        const int rows = size.rows;
        matrix a = sample(1, rows, size.cols);
        const floats x = sample(2, rows);
        const values row = tabulate(rows, [&](int r) { return total(size.cols, [&](int c) { return a(r, c); }); });
        const double squares = total(rows, [&](int r) { return (row.all[r] * row.all[r]) + 1; });
        floats y(rows);
        floats z(rows);
        floats w(rows);
        shared(y, z, w, a, x);
        CHECK(elements(y) ==
              tabulate(rows, [&](int r) { return r == 0 || r == rows - 1 ? 0 : row.all[r] + x(r + 1) - x(r - 1); }));
        CHECK(elements(z) == tabulate(rows, [&](int r) { return r % 2 == 0 ? row.all[r] : 0; }));
        CHECK(elements(w) == tabulate(rows, [&](int r) { return row.all[r] / squares; }).within(1e-6));
    }
}

TEST_CASE("colliding writes read the old array on their right, and a plain one keeps the last") {
    constexpr auto collide = ml::kernel([](auto x, auto last, auto product, auto columns, auto a) {
        last(i / 2) = x(i);
        product(i % 2) *= x(i);
        x(i / 2) += x(i);
        columns(j + i / 2) += a(i, j);
    });
    floats x = vector_of({1, 2, 3, 4, 5});
    floats last(3);
    floats product = vector_of({1, 10});
    floats columns(2);
    collide(x, last, product, columns, matrix_of(2, 2, {1, 2, 3, 4}));
    CHECK(elements(last) == values{2, 4, 5});
    CHECK(elements(product) == values{15, 80});
    CHECK(elements(x) == values{4, 9, 8, 4, 5});
    CHECK(elements(columns) == values{4, 6});
}

TEST_CASE("arrays made of indices and scalars alone") {
    constexpr auto generate = ml::kernel([](auto count, auto flag) {
        auto ramp = ml::map(i.in(0, count), i * i);
        return std::tuple{ramp,
                          ramp * 0.5,
                          ml::sum(i.in(0, count), i),
                          ml::mean(ramp),
                          ml::map(i.in(2, count), i + flag),
                          ml::reduce(
                              i.in(0, count), [](auto a, auto b) { return ml::max(a, b); }, -1, ramp(i)),
                          count / 2,
                          flag + flag};
    });
    const auto [ramp, halves, sum, mean, late, largest, half, two] = generate(std::size_t{4}, true);
    CHECK(elements(ramp) == values{0, 1, 4, 9});
    CHECK(elements(halves) == values{0, 0.5, 2, 4.5});
    CHECK(sum == 6);
    CHECK(mean == 3.5);
    CHECK(elements(late) == values{0, 0, 3, 4});
    CHECK(largest == 9);
    CHECK(half == 2);
    CHECK(two == 2);
    CHECK(ml::kernel([] { return ml::sum(i.in(1, 101), i); })() == 5050);
}

TEST_CASE("a where may test an index whose branches stay in bounds") {
    constexpr auto edges = ml::kernel([](auto y, auto z, auto x) {
        y(i) = ml::where(i > 0, x(ml::max(i - 1, 0)), 9);
        z(i) = ml::where(x(i) > 0, x(i - 1), 9);
    });
    floats y(3);
    floats z(3);
    edges(y, z, vector_of({1, 2, -3}));
    CHECK(elements(y) == values{9, 1, 2});
    CHECK(elements(z) == values{0, 1, 9});
}

TEST_CASE("partial maps narrow their readers, in either notation") {
    constexpr auto partial = ml::kernel([](auto y, auto z, auto a) {
        auto down = ml::map(i, j, a(i + 1, j) - a(i, j));
        auto across = ml::map(i, j, a(i, j) - a(i, j - 1));
        y = down * across;
        z = ml::sum(ml::axis<1>, down * across);
        return std::tuple{ml::mean(across), ml::matmul(ml::transpose(down), down)};
    });
    for (const size_2d size : {size_2d{2, 2}, {3, 5}, {70, 90}}) {
        const auto [rows, cols] = size;
        const matrix a = sample(1, rows, cols);
        const auto down = [&](int r, int c) { return a(r + 1, c) - a(r, c); };
        const auto both = [&](int r, int c) {
            return r == size.rows - 1 || c == 0 ? 0 : down(r, c) * (a(r, c) - a(r, c - 1));
        };
        matrix y(rows, cols);
        floats z(rows);
        const auto [mean, gram] = partial(y, z, a);
        CHECK(elements(y) == tabulate(rows, cols, both));
        CHECK(elements(z) ==
              tabulate(rows, [&](int r) { return total(size.cols, [&](int c) { return both(r, c); }); }));
        const double rise = total(rows, [&](int r) { return a(r, size.cols - 1) - a(r, 0); });
        CHECK(values{mean} == values{rise / (rows * (cols - 1))}.within(1e-6));
        CHECK(elements(gram) == tabulate(cols, cols, [&](int r, int c) {
                  return total(size.rows - 1, [&](int t) { return down(t, r) * down(t, c); });
              }));
    }
}

TEST_CASE("a training step updates the weights that its gradients read") {
    constexpr auto step = ml::kernel([](auto w, auto bias, auto x, auto target, auto rate) {
        auto error = ml::matmul(x, w) + bias - target;
        w -= rate * ml::matmul(ml::transpose(x), error);
        bias -= rate * ml::sum(ml::axis<0>, error);
        return ml::sum(error * error);
    });
    for (const int rows : {0, 1, 90}) {
        const auto x = sample<double>(1, rows, 70);
        const auto target = sample<double>(2, rows, 50);
        auto w = sample<double>(3, 70, 50);
        auto bias = sample<double>(4, 50);
        const values error = tabulate(rows, 50, [&](int r, int c) {
            return total(70, [&](int t) { return x(r, t) * w(t, c); }) + bias(c) - target(r, c);
        });
        const values new_w = tabulate(70, 50, [&](int t, int c) {
            return w(t, c) - (total(rows, [&](int r) { return x(r, t) * error.all[(r * 50) + c]; }) / 4);
        });
        const values new_bias = tabulate(
            50, [&](int c) { return bias(c) - (total(rows, [&](int r) { return error.all[(r * 50) + c]; }) / 4); });
        CHECK(step(w, bias, x, target, 0.25) == total(rows * 50, [&](int t) { return error.all[t] * error.all[t]; }));
        CHECK(elements(w) == new_w);
        CHECK(elements(bias) == new_bias);
    }
}

TEST_CASE("ranks 0 and 8, and bool outputs") {
    constexpr auto extremes = ml::kernel([](auto single, auto mask, auto deep) {
        single += ml::sum(deep);
        mask = ml::transpose(deep) > single;
        mask ^= true;
    });
    ml::tensor<float, 0> single;
    ml::tensor<bool, 8> mask(2, 1, 1, 1, 1, 1, 1, 2);
    ml::tensor<float, 8> deep(2, 1, 1, 1, 1, 1, 1, 2);
    std::ranges::copy(std::array{-3, 2, 0, 2}, deep.begin());
    extremes(single, mask, deep);
    CHECK(single() == 1);
    CHECK(elements(mask) == values{1, 1, 0, 0});
}

namespace {
// nvcc cannot name a function's own kernel in a template argument.
constexpr auto doubling = ml::kernel([](auto y, auto x) { y = 2 * x; });
} // namespace

TEST_CASE("a plan can be looked at without running it") {
    static_assert(
        std::is_same_v<ml::plan_t<doubling, floats, floats>::type, ml::plan_t<doubling, floats, const floats>::type>);
    floats y(3);
    const floats x = vector_of({1, 2, 3});
    CHECK(doubling.explain(y, x) != doubling.with(ml::no_passes).explain(y, x));
    CHECK(elements(y) == values{0, 0, 0});
}
