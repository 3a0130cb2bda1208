// Radar: each cell's power over the greater mean of the training cells on its two sides, for CFAR detection.

#include "trial.hpp"

#include <algorithm>

namespace {

using namespace ml::indices;

constexpr int beams = 512, gates = 4096, guard = 2, training = 16, reach = guard + training;

constexpr auto detect = ml::kernel([](auto ratio, auto power) {
    auto near = ml::mean(k.in(guard + 1, reach + 1), ml::clamped(power)(i, j - k));
    auto far = ml::mean(k.in(guard + 1, reach + 1), ml::clamped(power)(i, j + k));
    ratio(i, j) = power(i, j) / ml::max(near, far);
});

void by_hand(float* __restrict ratio, const float* power) {
#pragma omp parallel for
    for (int beam = 0; beam < beams; ++beam) {
        const float* row = power + beam * gates;
        float wide[gates + 2 * reach], window[gates + reach + guard + 1];
        std::fill_n(wide, reach, row[0]);
        std::copy_n(row, gates, wide + reach);
        std::fill_n(wide + reach + gates, reach, row[gates - 1]);
#pragma omp simd
        for (int at = 0; at <= gates + reach + guard; ++at) {
            float total = 0;
            for (int cell = 0; cell < training; ++cell) total += wide[at + cell];
            window[at] = total / training;
        }
#pragma omp simd
        for (int at = 0; at < gates; ++at)
            ratio[beam * gates + at] = row[at] / std::max(window[at], window[at + reach + guard + 1]);
    }
}

} // namespace

int main() {
    ml::tensor<float, 2> power(beams, gates), ratio = power, expected = power;
    bench::fill_between(power, 0.1, 4);

    const auto ours = [&] { detect(ratio, power); };
    const auto peer = [&] { by_hand(expected.data(), power.data()); };
    ours();
    peer();
    bench::require_close(ratio, expected, 1e-5);
    bench::race(ours, peer);
}
