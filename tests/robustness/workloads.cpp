#include "robustness/workloads.hpp"

using namespace ml::indices;
using namespace support;

namespace robustness {
namespace {

constexpr int side = 500; // enough for threads

/// Runs `kernel(target, inputs...)`.
template <class Kernel, class... Inputs>
workload of(const char* name, const Kernel& kernel, const matrix& start, const values& expected,
            const Inputs&... inputs) {
    return {name, start, expected,
            [=](matrix& target, int threads) { kernel.on(ml::host{threads})(target, inputs...); }};
}

workload overlapping() {
    static constexpr auto add_transpose = ml::kernel([](auto y, auto x) { y = x + ml::transpose(x); });
    const matrix x = sample(1, side, side);
    return {"a map whose input is its output", x, tabulate(side, side, [&](int r, int c) { return x(r, c) + x(c, r); }),
            [](matrix& target, int threads) { add_transpose.on(ml::host{threads})(target, target); }};
}

workload rows_and_total() {
    constexpr auto centre = ml::kernel([](auto y) {
        y(i, j) = y(i, j) - ml::max_of(k, y(i, k));
        y(0, 0) = ml::sum(y);
    });
    const matrix x = sample(2, side, side);
    values expected;
    for (int r = 0; r < side; ++r) {
        const float most = *std::max_element(&x(r, 0), &x(r, 0) + side);
        for (int c = 0; c < side; ++c) expected.all.push_back(x(r, c) - most);
    }
    expected.all[0] = total(side * side, [&](int n) { return expected.all[n]; });
    return of("a group, and a sum in parts", centre, x, expected);
}

workload product(const char* name, int rows, int columns, int terms) {
    constexpr auto multiply = ml::kernel([](auto c, auto a, auto b) { c += ml::matmul(a, b); });
    const matrix a = sample(3, rows, terms), b = sample(4, terms, columns), c = sample(5, rows, columns);
    const auto at = [&](int r, int column) {
        return c(r, column) + total(terms, [&](int t) { return a(r, t) * b(t, column); });
    };
    return of(name, multiply, c, tabulate(rows, columns, at), a, b);
}

/// At this size, only a symmetric product goes to OpenBLAS's own threads.
workload symmetric_product() {
    static constexpr auto gram = ml::kernel([](auto c, auto a) { c = ml::matmul(a, ml::transpose(a)); });
    constexpr int size = 128;
    const matrix a = sample(12, size, size);
    const auto at = [&](int r, int c) { return total(size, [&](int t) { return a(r, t) * a(c, t); }); };
    return {"a matrix times its transpose", sample(13, size, size), tabulate(size, size, at),
            [=](matrix& target, int threads) { gram.on(ml::host{threads})(target, a); }};
}

workload convolution() {
    constexpr int channels = 16, length = 2000, taps = 5;
    static constexpr auto layer = ml::kernel([](auto y, auto x, auto w) { y = ml::relu(ml::conv(x, w)); });
    const auto x = sample(6, 1, channels, length + taps - 1), w = sample(7, channels, channels, taps);
    const auto at = [&](int filter, int place) {
        return std::max(0.0, total(channels * taps, [&](int n) {
                            return x(0, n / taps, place + (n % taps)) * w(filter, n / taps, n % taps);
                        }));
    };
    return {"a convolution", sample(8, channels, length), tabulate(channels, length, at),
            [=](matrix& target, int threads) {
                layer.on(ml::host{threads})(ml::view(target.data(), {1, channels, length}), x, w);
            }};
}

workload histogram() {
    constexpr auto count = ml::kernel([](auto y, auto x) { y(0, x(i) + 4) += 1; });
    const auto x = sample<int>(9, 300'000);
    values expected = tabulate(9, [](int) { return 0; });
    for (const int bin : x) ++expected.all[bin + 4];
    return of("a scatter", count, matrix(1, 9), expected, x);
}

/// Its first statement writes before the loop needs any memory.
workload time_loop() {
    constexpr auto relax = ml::kernel([](auto y, auto steps) {
        y(0, j) = 1;
        ml::loop(0, steps, [&](auto) {
            y(i, j) = y(i - 1, j) - y(i + 1, j);
            y(0, 0) = ml::sum(y);
        });
    });
    constexpr int steps = 2;
    const matrix x = sample(10, side, side);
    values y = elements(x);
    std::fill_n(y.all.begin(), side, 1);
    for (int step = 0; step < steps; ++step) {
        const values old = y;
        for (int n = side; n < side * (side - 1); ++n) y.all[n] = old.all[n - side] - old.all[n + side];
        y.all[0] = total(side * side, [&](int n) { return y.all[n]; });
    }
    return of("a loop with threads standing by", relax, x, y, steps);
}

workload growing_locals() {
    constexpr auto reverse = ml::kernel([](auto y) {
        ml::parallel(0, y.extent(0), [&](auto r) {
            auto head = ml::let(y(r, ml::slice(0, r + 1)));
            y(r, j.in(0, r + 1)) = head(r - j);
        });
    });
    const matrix x = sample(11, 2 * side, 2 * side);
    return of("a shared loop whose locals grow", reverse, x,
              tabulate(2 * side, 2 * side, [&](int r, int c) { return x(r, c <= r ? r - c : c); }));
}

} // namespace

const std::vector<workload>& workloads() {
    static const std::vector<workload> all = {overlapping(),
                                              rows_and_total(),
                                              product("a square product", 160, 160, 160),
                                              product("a thin product", 8, 2000, 128),
                                              symmetric_product(),
                                              convolution(),
                                              histogram(),
                                              time_loop(),
                                              growing_locals()};
    return all;
}

} // namespace robustness
