// Kernels of simulations, written from the manual and not tuned.

#include "row.hpp"

#include <array>
#include <tuple>
#include <vector>

namespace bench::gpu {
namespace {

using namespace first_try;
using namespace ml::indices;

/// One step of the acoustic wave equation, of order 8 in space, on the interior.
constexpr auto wave = ml::kernel([](auto next, auto u, auto previous, auto courant_squared) {
    constexpr double c[] = {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};
    auto laplacian = ml::let(3 * c[0] * u(i, j, k));
    for (int d = 1; d < 5; ++d)
        laplacian += c[d] * (u(i - d, j, k) + u(i + d, j, k) + u(i, j - d, k) + u(i, j + d, k) + u(i, j, k - d) +
                             u(i, j, k + d));
    next(i, j, k) = 2 * u(i, j, k) - previous(i, j, k) + courant_squared(i, j, k) * laplacian;
});

sides wave_row(int depth, int height, int width) {
    return beside_torch("wave", wave, {1e-5}, std::tuple{ml::tensor<float, 3>(depth, height, width)},
                        between<float>(-1, 1, depth, height, width), between<float>(-1, 1, depth, height, width),
                        between<float>(0.05, 0.15, depth, height, width));
}

/// D2Q9 on a torus: streams, and then relaxes towards the equilibrium.
constexpr auto lattice_boltzmann = ml::kernel([](auto next, auto f) {
    auto cx = ml::table(std::array<int, 9>{0, 1, 0, -1, 0, 1, -1, -1, 1});
    auto cy = ml::table(std::array<int, 9>{0, 0, 1, 0, -1, 1, 1, -1, -1});
    constexpr float straight = 1.0F / 9, diagonal = 1.0F / 36;
    auto weight = ml::table(
        std::array<float, 9>{4.0F / 9, straight, straight, straight, straight, diagonal, diagonal, diagonal, diagonal});
    auto arrived = ml::periodic(f)(q, i - cy(q), j - cx(q));
    auto density = ml::sum(q, arrived);
    auto ux = ml::sum(q, cx(q) * arrived) / density;
    auto uy = ml::sum(q, cy(q) * arrived) / density;
    auto along = 3 * (cx(q) * ux + cy(q) * uy);
    auto equilibrium = weight(q) * density * (1 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy));
    next(q, i, j) = arrived + 1.2 * (equilibrium - arrived);
});

sides lattice_boltzmann_row(int height, int width) {
    return beside_torch("lattice_boltzmann", lattice_boltzmann, {1e-4, 0.1},
                        std::tuple{ml::tensor<float, 3>(9, height, width)},
                        between<float>(0.08, 0.14, 9, height, width));
}

constexpr auto gravity = ml::kernel([](auto acceleration, auto position, auto mass) {
    auto offset = position(j, k.in(0, 3)) - position(i, k);
    auto squared = ml::sum(k, offset * offset) + 0.01;
    acceleration(i, k) = ml::sum(j, mass(j) / (squared * ml::sqrt(squared)) * offset);
});

sides gravity_row(int bodies) {
    return beside_torch("gravity", gravity, {1e-4}, std::tuple{ml::tensor<float, 2>(bodies, 3)},
                        between<float>(-1, 1, bodies, 3), between<float>(0.5 / bodies, 1.5 / bodies, bodies));
}

constexpr auto nine_point_laplacian(auto field) {
    auto a = ml::periodic(field);
    return 0.2 * (a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1)) +
           0.05 * (a(i - 1, j - 1) + a(i - 1, j + 1) + a(i + 1, j - 1) + a(i + 1, j + 1)) - field(i, j);
}

/// Twenty steps of Gray and Scott's reaction and diffusion on a torus.
constexpr auto gray_scott = ml::kernel([](auto u, auto v, auto first_u, auto first_v) {
    constexpr double feed = 0.055, kill = 0.062;
    u = first_u;
    v = first_v;
    ml::loop(0, u.constant(20), [&](auto) {
        auto reaction = u(i, j) * v(i, j) * v(i, j);
        auto du = nine_point_laplacian(u) - reaction + feed * (1 - u(i, j));
        auto dv = 0.5 * nine_point_laplacian(v) + reaction - (feed + kill) * v(i, j);
        u(i, j) += du;
        v(i, j) += dv;
    });
});

sides gray_scott_row(int height, int width) {
    const ml::tensor<float, 2> field(height, width);
    return beside_torch("gray_scott", gray_scott, {1e-4}, std::tuple{field, field},
                        between<float>(0.5, 1, height, width), between<float>(0, 0.4, height, width));
}

} // namespace

void add_first_try_simulation(std::vector<comparison>& rows) {
    rows.push_back(row("wave, 25 points, 219 x 221 x 223", [] { return wave_row(219, 221, 223); }));
    rows.push_back(row("lattice Boltzmann, 9 x 1801 x 2000", [] { return lattice_boltzmann_row(1801, 2000); }));
    rows.push_back(row("gravity between 16381 bodies", [] { return gravity_row(16381); }));
    rows.push_back(row("Gray-Scott, 20 steps, 2047 x 2048", [] { return gray_scott_row(2047, 2048); }));
}

} // namespace bench::gpu
