// Image compression: the cosine transform of each 8 x 8 block of a picture, divided by the steps of a quantiser.

#include "trial.hpp"

#include <cstdint>
#include <numbers>

namespace {

using namespace ml::indices;

constexpr int down = 128, across = 192;

constexpr auto transform = ml::kernel([](auto out, auto image, auto basis, auto step) {
    out(m, n, p, q) = ml::sum(i, j, basis(p, i) * basis(q, j) * (image(8 * m + i, 8 * n + j) - 128)) / step(p, q);
});

void by_hand(float* __restrict out, const std::uint8_t* image, const float* basis, const float* step) {
    constexpr int width = 8 * across;
    float turned[8][8];
    for (int at = 0; at < 64; ++at) turned[at % 8][at / 8] = basis[at];
#pragma omp parallel for
    for (std::int64_t strip = 0; strip < down; ++strip) {
        float half[8][width];
#pragma omp simd
        for (int at = 0; at < width; ++at)
            for (int wave = 0; wave < 8; ++wave) {
                float total = 0;
                for (int line = 0; line < 8; ++line)
                    total += basis[8 * wave + line] * float(image[(8 * strip + line) * width + at] - 128);
                half[wave][at] = total;
            }
        for (int block = 0; block < across; ++block)
            for (int wave = 0; wave < 8; ++wave)
#pragma omp simd
                for (int other = 0; other < 8; ++other) {
                    float total = 0;
                    for (int at = 0; at < 8; ++at) total += half[wave][8 * block + at] * turned[at][other];
                    out[(strip * across + block) * 64 + 8 * wave + other] = total / step[8 * wave + other];
                }
    }
}

} // namespace

int main() {
    ml::tensor<std::uint8_t, 2> image(8 * down, 8 * across);
    ml::tensor<float, 2> basis(8, 8), step(8, 8);
    ml::tensor<float, 4> out(down, across, 8, 8), expected = out;
    bench::fill_between(image, 0, 256);
    bench::fill_between(step, 10, 100);
    for (int wave = 0; wave < 8; ++wave)
        for (int at = 0; at < 8; ++at)
            basis(wave, at) = float(std::cos((at + 0.5) * wave * std::numbers::pi / 8) / std::sqrt(wave == 0 ? 8 : 4));

    const auto ours = [&] { transform(out, image, ml::view<8, 8>(basis), ml::view<8, 8>(step)); };
    const auto peer = [&] { by_hand(expected.data(), image.data(), basis.data(), step.data()); };
    ours();
    peer();
    bench::require_close(out, expected, 1e-4);
    bench::race(ours, peer);
}
