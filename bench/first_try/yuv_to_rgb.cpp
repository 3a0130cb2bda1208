// Video: a frame with chroma at half the resolution, converted to planes of red, green and blue in fixed point.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using namespace ml::indices;

constexpr int rows = 1080, columns = 1920;
using byte = std::uint8_t;

constexpr auto convert = ml::kernel([](auto rgb, auto y, auto u, auto v) {
    auto luma = 298 * (y(i, j) - 16) + 128;
    auto blue = u(i / 2, j / 2) - 128;
    auto red = v(i / 2, j / 2) - 128;
    auto to_byte = [](auto value) { return ml::cast<byte>(ml::clamp(value >> 8, 0, 255)); };
    rgb(0, i, j) = to_byte(luma + 409 * red);
    rgb(1, i, j) = to_byte(luma - 100 * blue - 208 * red);
    rgb(2, i, j) = to_byte(luma + 516 * blue);
});

void by_hand(byte* __restrict rgb, const byte* y, const byte* u, const byte* v) {
    const auto to_byte = [](int value) { return byte(std::min(std::max(value >> 8, 0), 255)); };
#pragma omp parallel for
    for (std::int64_t row = 0; row < rows; ++row) {
#pragma omp simd
        for (std::int64_t pair = 0; pair < columns / 2; ++pair) {
            const int blue = u[row / 2 * (columns / 2) + pair] - 128, red = v[row / 2 * (columns / 2) + pair] - 128;
            for (int half = 0; half < 2; ++half) {
                const std::int64_t at = row * columns + 2 * pair + half;
                const int luma = 298 * (y[at] - 16) + 128;
                rgb[at] = to_byte(luma + 409 * red);
                rgb[rows * columns + at] = to_byte(luma - 100 * blue - 208 * red);
                rgb[2 * rows * columns + at] = to_byte(luma + 516 * blue);
            }
        }
    }
}

} // namespace

int main() {
    ml::tensor<byte, 2> y(rows, columns), u(rows / 2, columns / 2), v = u;
    ml::tensor<byte, 3> rgb(3, rows, columns), expected = rgb;
    for (auto* plane : {&y, &u, &v}) bench::fill_between(*plane, 0, 256);

    const auto ours = [&] { convert(rgb, y, u, v); };
    const auto peer = [&] { by_hand(expected.data(), y.data(), u.data(), v.data()); };
    ours();
    peer();
    bench::require_close(rgb, expected, 0);
    bench::race(ours, peer);
}
