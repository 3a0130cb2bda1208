// Work that single threads or thread groups take through several nodes: the columns of a loop, and the rows of a group.

#include "cuda/support.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

using namespace ml::indices;
using namespace support;

namespace {

/// Enough that each may have just one thread.
int many_rows() { return emulation::is_linked() ? 301 : 80001; }

} // namespace

TEST_CASE("each thread takes a column through loops, with no barrier") {
    constexpr auto sweeps = ml::kernel([](auto y, auto x) {
        auto kept = ml::zeros<int>(x.extent(0), x.extent(1), x.extent(2));
        auto state = ml::zeros<int>(x.extent(1), x.extent(2));
        ml::loop(0, x.extent(0), [&](auto t) {
            kept(t, i, j) = state(i, j) ^ x(t, i, j);
            state(i, j) = (3 * state(i, j) + kept(t, i, j)) % 11;
        });
        ml::loop(x.extent(0) - 1, -1, -1, [&](auto t) {
            state(i, j) = (state(i, j) * kept(t, i, j) + 1) % 7;
            y(t, i, j) = state(i, j);
        });
    });
    for (const auto [rows, cols] : {size_2d{0, 3}, {1, 1}, {9, 33}, {50, 101}}) {
        constexpr int levels = 11;
        const auto x = sample<int>(1, levels, rows, cols);
        ml::tensor<int, 3> expected(levels, rows, cols);
        for (int at = 0; at < rows * cols; ++at) {
            int kept[levels], state = 0;
            for (int t = 0; t < levels; ++t)
                kept[t] = state ^ x(t, at / cols, at % cols), state = (3 * state + kept[t]) % 11;
            for (int t = levels - 1; t >= 0; --t) expected(t, at / cols, at % cols) = state = (state * kept[t] + 1) % 7;
        }
        auto y = on_device(x);
        CHECK_COUNTED(grid_barriers, 0, sweeps.on(gpu())(y, on_device(x)), gpu().wait());
        CHECK(fetched(y) == elements(expected));
        // The input is read as it was, though its loads may run ahead of the stores.
        auto both = on_device(x);
        sweeps.on(gpu())(both, both);
        CHECK(fetched(both) == elements(expected));
    }
}

TEST_CASE("a thread group takes a column that has rows of its own, unless there are few") {
    constexpr auto lattice = ml::kernel([](auto top, auto leaves) {
        auto value = ml::let(leaves);
        ml::loop(leaves.extent(1) - 1, 0, -1,
                 [&](auto t) { value(i, j.in(0, t)) = ml::max(value(i, j + 1) - value(i, j), value(i, j) % 5); });
        top(i) = value(i, 0);
    });
    for (const auto [rows, cols] : {size_2d{3, 40}, {64, 1}, {70, 9}, {65, 150}}) {
        const auto leaves = sample<int>(1, rows, cols);
        ml::cuda::tensor<int, 1> top(rows);
        CHECK_COUNTED(cooperative_launches, 0, lattice.on(gpu())(top, on_device(leaves)));
        CHECK(fetched(top) == tabulate(rows, [&](int r) {
                  std::vector<int> value(&leaves(r, 0), &leaves(r, 0) + leaves.extent(1));
                  for (auto t = std::ssize(value) - 1; t > 0; --t)
                      for (int at = 0; at < t; ++at) value[at] = std::max(value[at + 1] - value[at], value[at] % 5);
                  return value[0];
              }));
    }
}

TEST_CASE("a point's distances to all the centres stay with its thread") {
    constexpr auto nearest = ml::kernel([](auto label, auto point, auto centre) {
        label(i) = ml::cast<int>(ml::argmin(j, ml::sum(k.in(0, 3), ml::abs(point(i, k) - centre(j, k)))));
    });
    for (const auto [rows, centres] : {size_2d{5, 7}, {many_rows(), 7}}) {
        const matrix point = sample(1, rows, 3), centre = sample(2, centres, 3);
        ml::cuda::tensor<int, 1> label(rows);
        CHECK_COUNTED(launches, 1, nearest.on(gpu())(label, on_device(point), on_device(centre)));
        CHECK(fetched(label) == tabulate(rows, [&](int r) {
                  const values all = tabulate(centre.extent(0), [&](int c) {
                      return total(3, [&](int t) { return std::abs(point(r, t) - centre(c, t)); });
                  });
                  return static_cast<double>(std::ranges::min_element(all.all) - all.all.begin());
              }));
    }
}

TEST_CASE("subscripts are worked out in 32 bits only where they fit") {
    constexpr auto shifted = ml::kernel([](auto y, auto x, auto shift) {
        y(i, j) = ml::periodic(x)(i + shift, j - 1) + ml::clamped(x)(i - shift, j / 3) + ml::padded(x, 9)(i, j + shift);
    });
    constexpr int rows = 11, cols = 37;
    const matrix x = sample(1, rows, cols);
    for (const std::int64_t shift :
         {std::int64_t{1}, std::int64_t{-40}, (std::int64_t{1} << 32) + 1, std::int64_t{INT32_MAX}}) {
        ml::cuda::tensor<float, 2> y(rows, cols);
        shifted.on(gpu())(y, on_device(x), shift);
        CHECK(fetched(y) == tabulate(rows, cols, [&](int r, int c) {
                  return x((((r + shift) % rows) + rows) % rows, (c + cols - 1) % cols) +
                         x(std::clamp<std::int64_t>(r - shift, 0, rows - 1), c / 3) +
                         (c + shift >= 0 && c + shift < cols ? x(r, c + shift) : 9);
              }));
    }
}

TEST_CASE("quotients and remainders in 32 bits are the language's, whatever the signs") {
    constexpr auto divided = ml::kernel([](auto y, auto x, auto start, auto divisor) {
        const auto table = ml::periodic(x);
        y(i) = table(ml::floor_div(i + start, divisor)) + 100 * table((i + start) / divisor) +
               10000 * table(ml::mod(i + start, divisor));
    });
    constexpr int period = 97, count = 50;
    const auto x = on_device(vector_of<int>(tabulate(period, [](int at) { return at; })));
    const auto wrapped = [](double at) { return at - (period * std::floor(at / period)); };
    for (const int start : {-25, 1000000, -(1 << 30) + 100, (1 << 30) - 100}) {
        for (const int divisor : {0, 1, -1, 3, -7, 65536, (1 << 30) - 75}) {
            ml::cuda::tensor<int, 1> y(count);
            divided.on(gpu())(y, x, start, divisor);
            CHECK(fetched(y) == tabulate(count, [&](int at) {
                      const double a = at + start, below = std::floor(a / divisor);
                      return divisor == 0 ? 0
                                          : wrapped(below) + (100 * wrapped(std::trunc(a / divisor))) +
                                                (10000 * wrapped(a - (below * divisor)));
                  }));
        }
    }
}
