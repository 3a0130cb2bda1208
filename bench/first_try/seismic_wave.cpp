// Seismic imaging: one leapfrog step of the acoustic wave equation in 3-D, with a Laplacian of the eighth order.

#include "trial.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

namespace {

using namespace ml::indices;
using Volume = ml::tensor<float, 3>;

constexpr int radius = 4;
constexpr float weight[radius + 1] = {3 * -205.0F / 72, 8.0F / 5, -1.0F / 5, 8.0F / 315, -1.0F / 560};

constexpr auto advance = ml::kernel([](auto next, auto now, auto before, auto courant_squared) {
    auto ring = [&](int d) {
        return weight[d] * (now(i - d, j, k) + now(i + d, j, k) + now(i, j - d, k) + now(i, j + d, k) +
                            now(i, j, k - d) + now(i, j, k + d));
    };
    auto laplacian = weight[0] * now(i, j, k) + ring(1) + ring(2) + ring(3) + ring(4);
    next(i, j, k) = 2 * now(i, j, k) - before(i, j, k) + courant_squared(i, j, k) * laplacian;
});

void by_hand(Volume& next, const Volume& now, const Volume& before, const Volume& courant_squared) {
    constexpr std::int64_t block = 32;
    const std::int64_t planes = now.extent(0), rows = now.extent(1), cols = now.extent(2), plane = rows * cols;
#pragma omp parallel for collapse(2)
    for (std::int64_t first = radius; first < rows - radius; first += block)
        for (std::int64_t z = radius; z < planes - radius; ++z)
            for (std::int64_t y = first; y < std::min(first + block, rows - radius); ++y) {
                const float *u = &now(z, y, 0), *old = &before(z, y, 0), *speed = &courant_squared(z, y, 0);
                float* __restrict out = &next(z, y, 0);
#pragma omp simd
                for (std::int64_t x = radius; x < cols - radius; ++x) {
                    float laplacian = weight[0] * u[x];
                    for (int d = 1; d <= radius; ++d)
                        laplacian += weight[d] * (u[x - d * plane] + u[x + d * plane] + u[x - d * cols] +
                                                  u[x + d * cols] + u[x - d] + u[x + d]);
                    out[x] = 2 * u[x] - old[x] + speed[x] * laplacian;
                }
            }
}

} // namespace

int main() {
    const std::array<std::int64_t, 3> shape{180, 200, 232};
    Volume now(shape), before(shape), courant_squared(shape), next(shape), expected(shape);
    bench::fill_randomly(now);
    bench::fill_randomly(before);
    bench::fill_between(courant_squared, 0.02, 0.2);

    const auto ours = [&] { advance(next, now, before, courant_squared); };
    const auto peer = [&] { by_hand(expected, now, before, courant_squared); };
    ours();
    peer();
    bench::require_close(next, expected, 1e-5);
    bench::race(ours, peer);
}
