// Radio astronomy: the channels of a recording, summed along the delays of each trial dispersion.

#include "trial.hpp"

#include <algorithm>

namespace {

using namespace ml::indices;

constexpr int trials = 128, channels = 256, samples = 4096, longest = 512;

constexpr auto dedisperse =
    ml::kernel([](auto series, auto power, auto delay) { series(i, j) = ml::sum(k, power(k, j + delay(i, k))); });

void by_hand(float* __restrict series, const float* power, const int* delay) {
    constexpr int block = 128;
#pragma omp parallel for collapse(2)
    for (int first = 0; first < samples; first += block)
        for (int trial = 0; trial < trials; ++trial) {
            float total[block] = {};
            for (int channel = 0; channel < channels; ++channel) {
                const float* from = power + channel * (samples + longest) + first + delay[trial * channels + channel];
#pragma omp simd
                for (int at = 0; at < block; ++at) total[at] += from[at];
            }
            std::copy_n(total, block, series + trial * samples + first);
        }
}

} // namespace

int main() {
    ml::tensor<float, 2> power(channels, samples + longest), series(trials, samples), expected = series;
    ml::tensor<int, 2> delay(trials, channels);
    bench::fill_between(power, 0, 1);
    for (int trial = 0; trial < trials; ++trial)
        for (int channel = 0; channel < channels; ++channel)
            delay(trial, channel) = 4 * trial * channel * channel / (channels * channels);

    const auto ours = [&] { dedisperse(series, power, delay); };
    const auto peer = [&] { by_hand(expected.data(), power.data(), delay.data()); };
    ours();
    peer();
    bench::require_close(series, expected, 1e-5);
    bench::race(ours, peer);
}
