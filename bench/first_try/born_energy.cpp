// Chemistry: each atom's share of the generalised Born solvation energy of a protein, by Still's formula.

#include "trial.hpp"

#include <cstdint>

namespace {

using namespace ml::indices;

constexpr auto solvation = ml::kernel([](auto energy, auto position, auto charge, auto radius) {
    auto d = position(i, k) - position(j, k);
    auto square = ml::sum(k, d * d);
    auto radii = radius(i) * radius(j);
    energy(i) = -166 * charge(i) * ml::sum(j, charge(j) / ml::sqrt(square + radii * ml::exp(-square / (4 * radii))));
});

void by_hand(float* __restrict energy, const float* position, const float* charge, const float* radius, int atoms) {
#pragma omp parallel for
    for (int own = 0; own < atoms; ++own) {
        const float x = position[3 * own], y = position[3 * own + 1], z = position[3 * own + 2];
        float total = 0;
#pragma omp simd reduction(+ : total)
        for (std::int64_t other = 0; other < atoms; ++other) {
            const float dx = x - position[3 * other], dy = y - position[3 * other + 1],
                        dz = z - position[3 * other + 2];
            const float square = dx * dx + dy * dy + dz * dz, radii = radius[own] * radius[other];
            // The clamp keeps exp on its vector path.
            const float ratio = square / (4 * radii);
            total += charge[other] / std::sqrt(square + radii * expf(ratio < 80 ? -ratio : -80));
        }
        energy[own] = -166 * charge[own] * total;
    }
}

} // namespace

int main() {
    const int atoms = 3008;
    ml::tensor<float, 2> position(atoms, 3);
    std::vector<float> charge(atoms), radius(atoms), energy(atoms), expected(atoms);
    bench::fill_between(position, 0, 32);
    bench::fill_between(charge, -0.8, 0.8);
    bench::fill_between(radius, 1.5, 6);

    const auto ours = [&] { solvation(energy, ml::view<ml::dynamic_extent, 3>(position), charge, radius); };
    const auto peer = [&] { by_hand(expected.data(), position.data(), charge.data(), radius.data(), atoms); };
    ours();
    peer();
    bench::require_close(energy, expected, 1e-3);
    bench::race(ours, peer);
}
