// Machine learning: group normalisation and SiLU, as in a block of a diffusion model.

#include "trial.hpp"

namespace {

using namespace ml::indices;

constexpr int batch = 2, groups = 32, channels = 10, pixels = 64 * 64;

constexpr auto normalise = ml::kernel([](auto y, auto x, auto gain, auto bias) {
    auto centred = x(n, i, j, p) - ml::mean(j, p, x(n, i, j, p));
    auto variance = ml::mean(j, p, centred * centred);
    auto z = centred / ml::sqrt(variance + 1e-5) * gain(i, j) + bias(i, j);
    y(n, i, j, p) = z * ml::sigmoid(z);
});

void by_hand(float* __restrict y, const float* x, const float* gain, const float* bias) {
    constexpr int size = channels * pixels;
#pragma omp parallel for
    for (int group = 0; group < batch * groups; ++group) {
        const float* in = x + group * size;
        float mean = 0, variance = 0;
#pragma omp simd reduction(+ : mean)
        for (int at = 0; at < size; ++at) mean += in[at];
        mean /= size;
#pragma omp simd reduction(+ : variance)
        for (int at = 0; at < size; ++at) variance += (in[at] - mean) * (in[at] - mean);
        for (int channel = 0; channel < channels; ++channel) {
            const int own = group % groups * channels + channel;
            const float scale = gain[own] / std::sqrt(variance / size + 1e-5F), shift = bias[own] - mean * scale;
#pragma omp simd
            for (int at = channel * pixels; at < (channel + 1) * pixels; ++at) {
                const float z = in[at] * scale + shift;
                y[group * size + at] = z / (1 + expf(-z));
            }
        }
    }
}

} // namespace

int main() {
    ml::tensor<float, 4> x(batch, groups, channels, pixels), y = x, expected = x;
    ml::tensor<float, 2> gain(groups, channels), bias(groups, channels);
    bench::fill_between(x, -2, 3);
    bench::fill_between(gain, 0.5, 1.5);
    bench::fill_between(bias, -1, 1);

    const auto ours = [&] { normalise(y, x, gain, bias); };
    const auto peer = [&] { by_hand(expected.data(), x.data(), gain.data(), bias.data()); };
    ours();
    peer();
    bench::require_close(y, expected, 1e-4);
    bench::race(ours, peer);
}
