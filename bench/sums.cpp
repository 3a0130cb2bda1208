#include "comparison.hpp"

#include <cstdint>
#include <memory>
#include <vector>

namespace bench {
namespace {

constexpr std::int64_t size = 8192; // 256 MB, far beyond the caches

/// Reads every byte once, as fast as a plain stream can: wide vectors in independent chains.
void read_all(const ml::tensor<float, 2>& x) {
    constexpr int lanes = 64;
    const float* const data = x.data();
    const std::int64_t count = x.size();
#pragma omp parallel
    {
        float sums[lanes] = {};
#pragma omp for schedule(static) nowait
        for (std::int64_t at = 0; at < count; at += lanes)
            for (int lane = 0; lane < lanes; ++lane) sums[lane] += data[at + lane];
        float total = 0;
        for (const float sum : sums) total += sum;
        benchmark::DoNotOptimize(total);
    }
}

template <int Axis> sides sum_over() {
    static constexpr auto sum = ml::kernel([](auto y, auto x) { y = ml::sum(ml::axis<Axis>, x); });
    const auto x = std::make_shared<ml::tensor<float, 2>>(size, size);
    const auto y = std::make_shared<ml::tensor<float, 1>>(size);
    fill_randomly(*x);
    sum(*y, *x);
    std::vector<double> expected(size);
    for (std::int64_t row = 0; row < size; ++row)
        for (std::int64_t column = 0; column < size; ++column) expected[Axis == 0 ? column : row] += (*x)(row, column);
    require_close(*y, expected, 1e-5, 100);
    return {timed([x, y] { sum(*y, *x); }), timed([x] { read_all(*x); })};
}

} // namespace

void add_sums(std::vector<comparison>& rows) {
    rows.push_back({"sum over axis 0, 8192^2 floats", "OpenMP read", 0.9, 2, sum_over<0>});
    rows.push_back({"sum over the last axis, 8192^2 floats", "OpenMP read", 0.9, 2, sum_over<1>});
}

} // namespace bench
