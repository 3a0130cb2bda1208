// Cartography: the shaded relief of an elevation model as a grey image, with slopes by Horn's 3 x 3 method.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using namespace ml::indices;

constexpr auto hillshade = ml::kernel([](auto shade, auto z, auto scale, auto sun_east, auto sun_south, auto sun_up) {
    auto east = scale * (z(i - 1, j + 1) + 2 * z(i, j + 1) + z(i + 1, j + 1) -
                         (z(i - 1, j - 1) + 2 * z(i, j - 1) + z(i + 1, j - 1)));
    auto south = scale * (z(i + 1, j - 1) + 2 * z(i + 1, j) + z(i + 1, j + 1) -
                          (z(i - 1, j - 1) + 2 * z(i - 1, j) + z(i - 1, j + 1)));
    auto light = (sun_up - east * sun_east - south * sun_south) / ml::sqrt(1 + east * east + south * south);
    shade(i, j) = ml::cast<std::uint8_t>(1 + 254 * ml::max(light, 0));
});

void by_hand(ml::tensor<std::uint8_t, 2>& shade, const ml::tensor<float, 2>& z, float scale, float sun_east,
             float sun_south, float sun_up) {
    const std::int64_t rows = z.extent(0), cols = z.extent(1);
#pragma omp parallel for
    for (std::int64_t r = 1; r < rows - 1; ++r) {
        const float *above = &z(r - 1, 0), *level = &z(r, 0), *below = &z(r + 1, 0);
        std::uint8_t* __restrict out = &shade(r, 0);
#pragma omp simd
        for (std::int64_t c = 1; c < cols - 1; ++c) {
            const float east = scale * (above[c + 1] + 2 * level[c + 1] + below[c + 1] -
                                        (above[c - 1] + 2 * level[c - 1] + below[c - 1]));
            const float south =
                scale * (below[c - 1] + 2 * below[c] + below[c + 1] - (above[c - 1] + 2 * above[c] + above[c + 1]));
            const float light =
                (sun_up - east * sun_east - south * sun_south) / std::sqrt(1 + east * east + south * south);
            out[c] = static_cast<std::uint8_t>(1 + 254 * std::max(light, 0.0F));
        }
    }
}

} // namespace

int main() {
    const int side = 3601;
    const float scale = 1 / (8 * 30.0F), sun_east = -0.5F, sun_south = -0.5F, sun_up = 0.7071F;
    ml::tensor<float, 2> elevation(side, side);
    ml::tensor<std::uint8_t, 2> shade(side, side), expected(side, side);
    bench::fill_between(elevation, 400, 480);

    const auto ours = [&] { hillshade(shade, elevation, scale, sun_east, sun_south, sun_up); };
    const auto peer = [&] { by_hand(expected, elevation, scale, sun_east, sun_south, sun_up); };
    ours();
    peer();
    // Rounding may move a pixel by one grey level.
    bench::require_close(shade, expected, 1.0 / 256, 256);
    bench::race(ours, peer);
}
