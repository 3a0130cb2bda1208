// Lossless compression: the residuals of PNG's Paeth predictor for a grey image, whose outside counts as zero.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using namespace ml::indices;
using Image = ml::tensor<std::uint8_t, 2>;

constexpr auto paeth_filter = ml::kernel([](auto residual, auto image) {
    auto pixel = ml::padded(image, 0);
    auto left = pixel(i, j - 1);
    auto above = pixel(i - 1, j);
    auto corner = pixel(i - 1, j - 1);
    auto guess = left + above - corner;
    auto to_left = ml::abs(guess - left);
    auto to_above = ml::abs(guess - above);
    auto to_corner = ml::abs(guess - corner);
    auto nearest =
        ml::where(to_left <= to_above && to_left <= to_corner, left, ml::where(to_above <= to_corner, above, corner));
    residual(i, j) = image(i, j) - nearest;
});

std::int16_t distance(std::int16_t difference) { return difference < 0 ? -difference : difference; }

std::uint8_t predict(std::uint8_t left, std::uint8_t above, std::uint8_t corner) {
    const std::int16_t to_left = distance(above - corner), to_above = distance(left - corner);
    const std::int16_t to_corner = distance(left + above - 2 * corner);
    const std::uint8_t other = to_above <= to_corner ? above : corner;
    return to_left <= std::min(to_above, to_corner) ? left : other;
}

void by_hand(Image& residual, const Image& image) {
    const std::int64_t rows = image.extent(0), cols = image.extent(1);
    const std::vector<std::uint8_t> zeros(cols);
#pragma omp parallel for
    for (std::int64_t r = 0; r < rows; ++r) {
        const std::uint8_t *row = &image(r, 0), *above = r > 0 ? &image(r - 1, 0) : zeros.data();
        std::uint8_t* __restrict out = &residual(r, 0);
        out[0] = row[0] - above[0];
#pragma omp simd
        for (std::int64_t c = 1; c < cols; ++c) out[c] = row[c] - predict(row[c - 1], above[c], above[c - 1]);
    }
}

} // namespace

int main() {
    const int rows = 5792, cols = 8688;
    Image image(rows, cols), residual(rows, cols), expected(rows, cols);
    bench::fill_between(image, 0, 256);

    const auto ours = [&] { paeth_filter(residual, image); };
    const auto peer = [&] { by_hand(expected, image); };
    ours();
    peer();
    bench::require_close(residual, expected, 0);
    bench::race(ours, peer);
}
