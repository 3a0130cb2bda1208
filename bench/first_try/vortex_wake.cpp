// Aerodynamics: the velocity that the vortex particles of a wake induce at each other, by Biot and Savart's law.

#include "trial.hpp"

namespace {

using namespace ml::indices;

constexpr int particles = 3072;

constexpr auto induce = ml::kernel([](auto velocity, auto place, auto strength, auto core) {
    auto d = [&](auto axis) { return place(axis, i) - place(axis, j); };
    auto square = d(0) * d(0) + d(1) * d(1) + d(2) * d(2) + core;
    auto weight = 1 / (square * ml::sqrt(square));
    for (int axis = 0; axis < 3; ++axis) {
        const int next = (axis + 1) % 3, last = (axis + 2) % 3;
        velocity(axis, i) = ml::sum(j, weight * (strength(next, j) * d(last) - strength(last, j) * d(next)));
    }
});

void by_hand(float* __restrict velocity, const float* place, const float* strength, float core) {
    const float *x = place, *y = x + particles, *z = y + particles, *a = strength, *b = a + particles,
                *c = b + particles;
#pragma omp parallel for
    for (int at = 0; at < particles; ++at) {
        float u = 0, v = 0, w = 0;
#pragma omp simd reduction(+ : u, v, w)
        for (int from = 0; from < particles; ++from) {
            const float dx = x[at] - x[from], dy = y[at] - y[from], dz = z[at] - z[from];
            const float square = dx * dx + dy * dy + dz * dz + core, weight = 1 / (square * std::sqrt(square));
            u += weight * (b[from] * dz - c[from] * dy);
            v += weight * (c[from] * dx - a[from] * dz);
            w += weight * (a[from] * dy - b[from] * dx);
        }
        velocity[at] = u, velocity[particles + at] = v, velocity[2 * particles + at] = w;
    }
}

} // namespace

int main() {
    ml::tensor<float, 2> place(3, particles), strength = place, velocity = place, expected = place;
    bench::fill_between(place, -2, 2);
    bench::fill_between(strength, -0.1, 0.1);

    const auto ours = [&] { induce(velocity, place, strength, 0.01F); };
    const auto peer = [&] { by_hand(expected.data(), place.data(), strength.data(), 0.01F); };
    ours();
    peer();
    bench::require_close(velocity, expected, 1e-4);
    bench::race(ours, peer);
}
