// Bioinformatics: the score of a position weight matrix at each place of a DNA sequence, on the better strand.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using namespace ml::indices;

constexpr auto scan = ml::kernel([](auto score, auto bases, auto weights) {
    auto forward = ml::sum(k, weights(k, bases(i + k)));
    auto reverse = ml::sum(k, weights(ml::end - 1 - k, 3 - bases(i + k)));
    score(i) = ml::max(forward, reverse);
});

inline float choose(int base, float a, float c, float g, float t) {
    const float low = (base & 1) != 0 ? c : a, high = (base & 1) != 0 ? t : g;
    return (base & 2) != 0 ? high : low;
}

// `places` is a multiple of the block. Choosing among four weights is faster than gathering them.
void by_hand(float* __restrict score, const std::uint8_t* bases, const float* weights, int places, int width) {
    constexpr int block = 256;
#pragma omp parallel for
    for (int first = 0; first < places; first += block) {
        float forward[block] = {}, reverse[block] = {};
        for (int column = 0; column < width; ++column) {
            const float *ahead = weights + 4 * column, *back = weights + 4 * (width - 1 - column);
            const float a0 = ahead[0], a1 = ahead[1], a2 = ahead[2], a3 = ahead[3];
            const float b0 = back[3], b1 = back[2], b2 = back[1], b3 = back[0];
#pragma omp simd
            for (int at = 0; at < block; ++at) {
                const int base = bases[first + column + at];
                forward[at] += choose(base, a0, a1, a2, a3);
                reverse[at] += choose(base, b0, b1, b2, b3);
            }
        }
#pragma omp simd
        for (int at = 0; at < block; ++at) score[first + at] = std::max(forward[at], reverse[at]);
    }
}

} // namespace

int main() {
    const int places = 1 << 20, width = 15;
    std::vector<std::uint8_t> bases(places + width - 1);
    ml::tensor<float, 2> weights(width, 4);
    std::vector<float> score(places), expected(places);
    bench::fill_between(bases, 0, 4);
    bench::fill_between(weights, -2, 2);

    const auto ours = [&] { scan(score, bases, ml::view<ml::dynamic_extent, 4>(weights)); };
    const auto peer = [&] { by_hand(expected.data(), bases.data(), weights.data(), places, width); };
    ours();
    peer();
    bench::require_close(score, expected, 1e-5);
    bench::race(ours, peer);
}
