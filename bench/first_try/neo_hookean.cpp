// Solid mechanics: the Cauchy stress of a compressible neo-Hookean material at each quadrature point, from its 3 x 3
// deformation gradient.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using namespace ml::indices;
using Tensors = ml::tensor<double, 3>;

constexpr auto cauchy_stress = ml::kernel([](auto stress, auto f, auto mu, auto lambda) {
    auto volume = f(p, 0, 0) * (f(p, 1, 1) * f(p, 2, 2) - f(p, 1, 2) * f(p, 2, 1)) -
                  f(p, 0, 1) * (f(p, 1, 0) * f(p, 2, 2) - f(p, 1, 2) * f(p, 2, 0)) +
                  f(p, 0, 2) * (f(p, 1, 0) * f(p, 2, 1) - f(p, 1, 1) * f(p, 2, 0));
    auto stretch = ml::sum(k, f(p, i, k) * f(p, j, k));
    stress(p, i, j) = (mu * stretch + ml::where(i == j, lambda * ml::log(volume) - mu, 0)) * (1 / volume);
});

// The logarithms have a loop of their own, whose loads and stores are contiguous.
void by_hand(double* __restrict stress, const double* gradient, std::int64_t points, double mu, double lambda) {
    constexpr std::int64_t block = 128;
#pragma omp parallel for
    for (std::int64_t first = 0; first < points; first += block) {
        const std::int64_t count = std::min(block, points - first);
        double volume[block], shear[block], pressure[block];
        for (std::int64_t at = 0; at < count; ++at) {
            const double* f = gradient + 9 * (first + at);
            volume[at] = f[0] * (f[4] * f[8] - f[5] * f[7]) - f[1] * (f[3] * f[8] - f[5] * f[6]) +
                         f[2] * (f[3] * f[7] - f[4] * f[6]);
        }
#pragma omp simd
        for (std::int64_t at = 0; at < count; ++at) {
            const double inverse = 1 / volume[at];
            shear[at] = mu * inverse;
            pressure[at] = (lambda * std::log(volume[at]) - mu) * inverse;
        }
        for (std::int64_t at = 0; at < count; ++at) {
            const double* f = gradient + 9 * (first + at);
            double* out = stress + 9 * (first + at);
            for (int r = 0; r < 3; ++r)
                for (int c = 0; c <= r; ++c) {
                    const double stretch =
                        f[3 * r] * f[3 * c] + f[3 * r + 1] * f[3 * c + 1] + f[3 * r + 2] * f[3 * c + 2];
                    out[3 * r + c] = out[3 * c + r] = shear[at] * stretch + (r == c ? pressure[at] : 0);
                }
        }
    }
}

auto three_by_three(Tensors& tensors) { return ml::view<ml::dynamic_extent, 3, 3>(tensors); }

} // namespace

int main() {
    const int points = 500'000;
    const double mu = 0.4, lambda = 9.6;
    Tensors gradient(points, 3, 3), stress(points, 3, 3), expected(points, 3, 3);
    bench::fill_between(gradient, -0.2, 0.2);
    for (int at = 0; at < points; ++at)
        for (int axis = 0; axis < 3; ++axis) gradient(at, axis, axis) += 1;

    const auto ours = [&] { cauchy_stress(three_by_three(stress), three_by_three(gradient), mu, lambda); };
    const auto peer = [&] { by_hand(expected.data(), gradient.data(), gradient.extent(0), mu, lambda); };
    ours();
    peer();
    bench::require_close(stress, expected, 1e-12);
    bench::race(ours, peer);
}
