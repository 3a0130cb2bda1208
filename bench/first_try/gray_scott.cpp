// Chemistry: steps of Gray and Scott's reaction and diffusion of two species, with fixed edges.

#include "trial.hpp"

#include <utility>

namespace {

using namespace ml::indices;

constexpr int side = 514, steps = 20;

constexpr auto react = ml::kernel([](auto u, auto v, auto feed, auto kill) {
    auto laplacian = [](auto x) { return x(i - 1, j) + x(i + 1, j) + x(i, j - 1) + x(i, j + 1) - 4 * x(i, j); };
    ml::loop(0, u.constant(steps), [&](auto) {
        auto rate = u(i, j) * v(i, j) * v(i, j);
        auto next_u = u(i, j) + 0.16 * laplacian(u) - rate + feed * (1 - u(i, j));
        auto next_v = v(i, j) + 0.08 * laplacian(v) + rate - (feed + kill) * v(i, j);
        u(i, j) = next_u;
        v(i, j) = next_v;
    });
});

void by_hand(double* u, double* v, double* next_u, double* next_v, double feed, double kill) {
    const auto laplacian = [](const double* x) { return x[-side] + x[side] + x[-1] + x[1] - 4 * x[0]; };
#pragma omp parallel firstprivate(u, v, next_u, next_v, feed, kill)
    for (int step = 0; step < steps; ++step) {
#pragma omp for
        for (std::int64_t row = 1; row < side - 1; ++row)
#pragma omp simd
            for (std::int64_t at = row * side + 1; at < (row + 1) * side - 1; ++at) {
                const double rate = u[at] * v[at] * v[at];
                next_u[at] = u[at] + 0.16 * laplacian(u + at) - rate + feed * (1 - u[at]);
                next_v[at] = v[at] + 0.08 * laplacian(v + at) + rate - (feed + kill) * v[at];
            }
        std::swap(u, next_u), std::swap(v, next_v);
    }
}

} // namespace

int main() {
    ml::tensor<double, 2> u(side, side), v = u;
    bench::fill_between(u, 0.5, 1);
    bench::fill_between(v, 0, 0.5);
    auto expected_u = u, expected_v = v, spare_u = u, spare_v = v;

    const auto ours = [&] { react(u, v, 0.035, 0.06); };
    const auto peer = [&] {
        by_hand(expected_u.data(), expected_v.data(), spare_u.data(), spare_v.data(), 0.035, 0.06);
    };
    ours();
    peer();
    bench::require_close(u, expected_u, 1e-12);
    bench::require_close(v, expected_v, 1e-12);
    bench::race(ours, peer);
}
