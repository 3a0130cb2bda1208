// Audio: an equaliser for many interleaved channels, as a cascade of biquad filters in the transposed direct form II.

#include "trial.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

namespace {

using namespace ml::indices;
using Signal = ml::tensor<float, 2>;

// A row of `taps` holds b0, b1, b2, a1 and a2 of one section.
constexpr auto equalise = ml::kernel([](auto y, auto x, auto taps) {
    auto first = ml::zeros<float>(taps.extent(0), x.extent(1));
    auto second = ml::zeros_like(first);
    ml::loop(0, x.extent(0), [&](auto t) {
        auto sample = ml::let(x(t, ml::whole));
        ml::loop(0, taps.extent(0), [&](auto s) {
            auto out = taps(s, 0) * sample(i) + first(s, i);
            first(s, i) = taps(s, 1) * sample(i) - taps(s, 3) * out + second(s, i);
            second(s, i) = taps(s, 2) * sample(i) - taps(s, 4) * out;
            sample(i) = out;
        });
        y(t, i) = sample(i);
    });
});

void by_hand(Signal& y, const Signal& x, const Signal& taps) {
    constexpr std::int64_t block = 64;
    const std::int64_t frames = x.extent(0), channels = x.extent(1), sections = taps.extent(0);
#pragma omp parallel for
    for (std::int64_t start = 0; start < channels; start += block) {
        const std::int64_t count = std::min(block, channels - start);
        std::vector<float> state(2 * block * sections);
        for (std::int64_t t = 0; t < frames; ++t) {
            float sample[block] = {};
            std::copy_n(&x(t, start), count, sample);
            for (std::int64_t s = 0; s < sections; ++s) {
                const float b0 = taps(s, 0), b1 = taps(s, 1), b2 = taps(s, 2), a1 = taps(s, 3), a2 = taps(s, 4);
                float *first = &state[2 * block * s], *second = first + block;
#pragma omp simd
                for (int c = 0; c < block; ++c) {
                    const float out = b0 * sample[c] + first[c];
                    first[c] = b1 * sample[c] - a1 * out + second[c];
                    second[c] = b2 * sample[c] - a2 * out;
                    sample[c] = out;
                }
            }
            std::copy_n(sample, count, &y(t, start));
        }
    }
}

} // namespace

int main() {
    const int frames = 48'000, channels = 128, sections = 8;
    Signal x(frames, channels), y(frames, channels), expected(frames, channels), taps(sections, 5);
    bench::fill_randomly(x);
    for (int s = 0; s < sections; ++s) {
        const float middle = -1.8F * std::cos(0.3F * (s + 1));
        std::ranges::copy(std::array{1.03F, middle, 0.77F, middle, 0.8F}, &taps(s, 0));
    }

    const auto ours = [&] { equalise(y, x, taps); };
    const auto peer = [&] { by_hand(expected, x, taps); };
    ours();
    peer();
    bench::require_close(y, expected, 1e-4);
    bench::race(ours, peer);
}
