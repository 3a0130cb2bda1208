// Robotics: the log-likelihood of a laser scan at each pose of a particle filter, from a likelihood field.

#include "trial.hpp"

#include <algorithm>

namespace {

using namespace ml::indices;

constexpr int side = 512;

constexpr auto weigh = ml::kernel([](auto weight, auto pose, auto hit_x, auto hit_y, auto field, auto cells_per_metre) {
    auto c = ml::cos(pose(p, 2));
    auto s = ml::sin(pose(p, 2));
    auto column = ml::cast<int>((pose(p, 0) + c * hit_x(k) - s * hit_y(k)) * cells_per_metre);
    auto row = ml::cast<int>((pose(p, 1) + s * hit_x(k) + c * hit_y(k)) * cells_per_metre);
    weight(p) = ml::sum(k, ml::clamped(field)(row, column));
});

void by_hand(float* __restrict weight, const float* pose, const float* hit_x, const float* hit_y, const float* field,
             float cells_per_metre, int particles, int rays) {
#pragma omp parallel for
    for (int at = 0; at < particles; ++at) {
        const float x = pose[3 * at], y = pose[3 * at + 1], c = std::cos(pose[3 * at + 2]),
                    s = std::sin(pose[3 * at + 2]);
        float total = 0;
#pragma omp simd reduction(+ : total)
        for (int ray = 0; ray < rays; ++ray) {
            const int column = int((x + c * hit_x[ray] - s * hit_y[ray]) * cells_per_metre);
            const int row = int((y + s * hit_x[ray] + c * hit_y[ray]) * cells_per_metre);
            total += field[std::min(std::max(row, 0), side - 1) * side + std::min(std::max(column, 0), side - 1)];
        }
        weight[at] = total;
    }
}

} // namespace

int main() {
    const int particles = 10000, rays = 360;
    ml::tensor<float, 2> pose(particles, 3), field(side, side);
    std::vector<float> hit_x(rays), hit_y(rays), weight(particles), expected(particles);
    bench::fill_between(pose, 5, 20);
    bench::fill_between(hit_x, -6, 6);
    bench::fill_between(hit_y, -6, 6);
    for (int row = 0; row < side; ++row)
        for (int column = 0; column < side; ++column)
            field(row, column) = float(std::sin(0.05 * row) * std::cos(0.04 * column) - 2);

    const auto ours = [&] { weigh(weight, ml::view<ml::dynamic_extent, 3>(pose), hit_x, hit_y, field, 20.0F); };
    const auto peer = [&] {
        by_hand(expected.data(), pose.data(), hit_x.data(), hit_y.data(), field.data(), 20, particles, rays);
    };
    ours();
    peer();
    bench::require_close(weight, expected, 1e-3);
    bench::race(ours, peer);
}
