// Computed tomography: the back-projection of a filtered parallel-beam sinogram, with linear interpolation along the
// detector.

#include "trial.hpp"

#include <algorithm>
#include <numbers>

namespace {

using namespace ml::indices;
using Image = ml::tensor<float, 2>;

constexpr auto back_project = ml::kernel([](auto image, auto sinogram, auto cosine, auto sine) {
    auto x = ml::cast<float>(j - image.extent(1) / 2);
    auto y = ml::cast<float>(i - image.extent(0) / 2);
    auto position = x * cosine(k) + y * sine(k) + sinogram.extent(1) / 2;
    auto bin = ml::cast<int>(position);
    image(i, j) = ml::sum(k, sinogram(k, bin) + (position - bin) * (sinogram(k, bin + 1) - sinogram(k, bin)));
});

void by_hand(Image& image, const Image& sinogram, const std::vector<float>& cosine, const std::vector<float>& sine) {
    const int rows = image.extent(0), cols = image.extent(1), views = sinogram.extent(0);
    const int middle_row = rows / 2, middle_col = cols / 2, middle_bin = sinogram.extent(1) / 2;
#pragma omp parallel for
    for (int r = 0; r < rows; ++r) {
        float* __restrict out = &image(r, 0);
        std::fill_n(out, cols, 0.0F);
        for (int view = 0; view < views; ++view) {
            const float* detector = &sinogram(view, 0);
            const float step = cosine[view], offset = (r - middle_row) * sine[view] + middle_bin;
#pragma omp simd
            for (int c = 0; c < cols; ++c) {
                const float position = (c - middle_col) * step + offset;
                const int bin = static_cast<int>(position);
                out[c] += detector[bin] + (position - bin) * (detector[bin + 1] - detector[bin]);
            }
        }
    }
}

} // namespace

int main() {
    const int side = 256, views = 360, bins = 368;
    Image sinogram(views, bins), image(side, side), expected(side, side);
    std::vector<float> cosine(views), sine(views);
    bench::fill_between(sinogram, 0, 1);
    for (int view = 0; view < views; ++view) {
        cosine[view] = std::cos(std::numbers::pi * view / views);
        sine[view] = std::sin(std::numbers::pi * view / views);
    }

    const auto ours = [&] { back_project(image, sinogram, cosine, sine); };
    const auto peer = [&] { by_hand(expected, sinogram, cosine, sine); };
    ours();
    peer();
    bench::require_close(image, expected, 1e-4);
    bench::race(ours, peer);
}
