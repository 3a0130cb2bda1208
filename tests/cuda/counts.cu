// Prints what the interpreter counts in kernels as nvcc compiles them, for each element. These are not times.

#include <emulation.hpp>
#include <memlet/cuda.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>

namespace {

namespace ml = memlet;
namespace emulation = memlet::testing::emulation;
using namespace ml::indices;

template <class T = float, class... Extents> auto array(Extents... extents) {
    ml::tensor<T, sizeof...(Extents)> values(extents...);
    for (int n = 0; T & value : values) value = T(static_cast<float>(n++ % 61) / 16);
    return ml::cuda::tensor(values);
}

template <class Kernel, class... Arguments>
void print_row(const std::string& work, std::int64_t elements, Kernel kernel, Arguments... arguments) {
    const ml::cuda::executor gpu;
    emulation::reset_counters();
    kernel.on(gpu)(arguments...);
    gpu.wait();
    const emulation::counters counted = emulation::counted();
    const auto each = [&](std::int64_t count) { return static_cast<double>(count) / static_cast<double>(elements); };
    std::printf("| %s | %.1f | %.1f | %.2f |\n", work.c_str(), each(counted.instructions), each(counted.bytes_moved),
                each(counted.sectors));
    std::fflush(stdout);
}

constexpr auto chain = ml::kernel([](auto y, auto a, auto b) { y = ml::relu(a * b + 1) + a; });
constexpr auto scaled_channels =
    ml::kernel([](auto y, auto x, auto scale) { y(n, k, i, j) = x(n, k, i, j) * scale(k); });
constexpr auto running_sums = ml::kernel([](auto y, auto x) { y(i, j) = ml::scan(j, std::plus<>{}, x(i, j)); });
constexpr auto five_points =
    ml::kernel([](auto y, auto x) { y(i, j) = 0.25 * (x(i - 1, j) + x(i + 1, j) + x(i, j - 1) + x(i, j + 1)); });
constexpr auto seven_points = ml::kernel([](auto y, auto x) {
    y(i, j, k) = x(i - 1, j, k) + x(i + 1, j, k) + x(i, j - 1, k) + x(i, j + 1, k) + x(i, j, k - 1) + x(i, j, k + 1) -
                 6 * x(i, j, k);
});
constexpr auto clamped_window = ml::kernel(
    [](auto y, auto x) { y(i, j) = ml::sum(k.in(-1, 2), l.in(-1, 2), ml::clamped(x)(i + k, j + l)) * (1.0 / 9); });
constexpr auto periodic_points = ml::kernel([](auto y, auto x) {
    const auto u = ml::periodic(x);
    y(i, j) = 0.25 * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1));
});
constexpr auto filter_bank = ml::kernel([](auto y, auto x, auto c) {
    auto state = ml::zeros<float>(x.extent(1));
    ml::loop(0, x.extent(0), [&](auto t) {
        y(t, i) = c(0, i) * x(t, i) + state(i);
        state(i) = c(1, i) * x(t, i) - c(2, i) * y(t, i);
    });
});
constexpr auto nearest = ml::kernel([](auto y, auto point, auto centre) {
    auto d = point(i, k) - centre(j, k);
    y(i) = ml::argmin(j, ml::sum(k.in(0, 3), d * d));
});
constexpr auto attention = ml::kernel([](auto out, auto query, auto key, auto value) {
    auto score = ml::sum(l, query(n, i, l) * key(n, j, l)) / ml::sqrt(query.extent(2));
    auto e = ml::exp(score - ml::max_of(j, score));
    out(n, i, l) = ml::sum(j, e / ml::sum(j, e) * value(n, j, l));
});
constexpr auto softmax = ml::kernel([](auto y, auto x) {
    auto e = ml::exp(x(i, j) - ml::max_of(j, x(i, j)));
    y(i, j) = e / ml::sum(j, e);
});
constexpr auto layer_norm = ml::kernel([](auto y, auto x, auto gain, auto bias) {
    auto centred = x(i, j) - ml::mean(j, x(i, j));
    y(i, j) = centred / ml::sqrt(ml::mean(j, centred * centred) + 1e-5) * gain(j) + bias(j);
});
constexpr auto convolve = ml::kernel([](auto y, auto x, auto w, auto pad) {
                              y = ml::conv(x, w, {.pad = pad});
                          }).with(ml::expansion<"im2row">);
constexpr auto depthwise =
    ml::kernel([](auto y, auto x, auto w) { y = ml::conv(x, w, {.pad = 1, .groups = x.extent(1)}); });

} // namespace

int main() {
    // Two multiprocessors of an H100. With so many elements, each thread has as many as of 2^25 on the whole device.
    emulation::set_switches(
        {.threads_per_multiprocessor = 2048, .shared_bytes_per_multiprocessor = 227 << 10, .counts_sectors = true});
    constexpr int size = 1 << 19;
    std::puts("| Work on floats | Instructions | Bytes | Sectors |\n| --- | --: | --: | --: |");
    print_row("`relu(a * b + 1) + a`, rank 1", size, chain, array(size), array(size), array(size));
    const auto of_rank_4 = [] { return array(17, 31, 31, 33); };
    print_row("the same, 17 × 31 × 31 × 33", 17 * 31 * 31 * 33, chain, of_rank_4(), of_rank_4(), of_rank_4());
    const auto images = [] { return array(3, 58, 55, 55); };
    print_row("a scale for each channel of 55 × 55", 3 * 58 * 55 * 55, scaled_channels, images(), images(), array(58));
    print_row("running sums, rows of 1024", size, running_sums, array(512, 1024), array(512, 1024));
    print_row("stencil of 5 points", 722 * 722, five_points, array(724, 724), array(724, 724));
    print_row("stencil of 7 points", 80 * 80 * 80, seven_points, array(82, 82, 82), array(82, 82, 82));
    print_row("periodic stencil of 5 points", 724 * 724, periodic_points, array(724, 724), array(724, 724));
    print_row("clamped window of 3 × 3", 724 * 724, clamped_window, array(724, 724), array(724, 724));
    print_row("recursive filters, 128 steps", size, filter_bank, array(128, 4096), array(128, 4096), array(3, 4096));
    print_row("nearest of 32 centres, for each pair", size, nearest, array(size / 32), array(size / 32, 3),
              array(32, 3));
    const auto halves = [](int rows) { return array<Eigen::half>(1, rows, 64); };
    print_row("attention on halves, depth 64, for each pair", size, attention, halves(256), halves(256), halves(2048),
              halves(2048));
    for (const int length : {128, 1024, 50257}) {
        const int rows = size / length;
        const std::string of_rows = ", rows of " + std::to_string(length);
        print_row("softmax" + of_rows, rows * length, softmax, array(rows, length), array(rows, length));
        print_row("layer norm" + of_rows, rows * length, layer_norm, array(rows, length), array(rows, length),
                  array(length), array(length));
    }
    print_row("depthwise 3 × 3", size, depthwise, array(2, 64, 64, 64), array(2, 64, 64, 64), array(64, 1, 3, 3));
    for (const int taps : {3, 1})
        print_row("im2row, " + std::to_string(taps) + " × " + std::to_string(taps), 4 * 64 * 32 * 32 * taps * taps,
                  convolve, array(4, 8, 32, 32), array(4, 64, 32, 32), array(8, 64, taps, taps), taps / 2);
}
