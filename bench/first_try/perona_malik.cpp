// Medical imaging: one step of Perona and Malik's edge-preserving diffusion on an MRI volume.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using namespace ml::indices;

constexpr int slices = 96, rows = 192, columns = 192;

constexpr auto smooth = ml::kernel([](auto out, auto u, auto sharpness, auto dt) {
    auto flux = [&](auto neighbour) {
        auto d = neighbour - u(i, j, k);
        return d / (1 + sharpness * d * d);
    };
    out(i, j, k) = u(i, j, k) + dt * (flux(u(i - 1, j, k)) + flux(u(i + 1, j, k)) + flux(u(i, j - 1, k)) +
                                      flux(u(i, j + 1, k)) + flux(u(i, j, k - 1)) + flux(u(i, j, k + 1)));
});

void by_hand(float* __restrict out, const float* u, float sharpness, float dt) {
    constexpr int plane = rows * columns, lanes = 16;
#pragma omp parallel for
    for (int slice = 1; slice < slices - 1; ++slice)
        for (int row = 1; row < rows - 1; ++row) {
            const int first = slice * plane + row * columns;
            // The last vector of a row overlaps the one before it, which leaves no scalar remainder.
            for (int column = 1; column < columns - 1; column += lanes) {
                const std::int64_t begin = first + std::min(column, columns - 1 - lanes);
#pragma omp simd
                for (int lane = 0; lane < lanes; ++lane) {
                    const std::int64_t at = begin + lane;
                    const auto flux = [&](int offset) {
                        const float d = u[at + offset] - u[at];
                        return d / (1 + sharpness * d * d);
                    };
                    out[at] =
                        u[at] + dt * (flux(-plane) + flux(plane) + flux(-columns) + flux(columns) + flux(-1) + flux(1));
                }
            }
        }
}

} // namespace

int main() {
    ml::tensor<float, 3> u(slices, rows, columns), out = u, expected = u;
    bench::fill_between(u, 0, 1);

    const auto ours = [&] { smooth(out, u, 25.0F, 0.1F); };
    const auto peer = [&] { by_hand(expected.data(), u.data(), 25, 0.1F); };
    ours();
    peer();
    bench::require_close(out, expected, 1e-5);
    bench::race(ours, peer);
}
