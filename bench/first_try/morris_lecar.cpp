// Neuroscience: the spike count and the last voltage of Morris-Lecar neurons, each under a constant current of its own,
// by Euler's method.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using Vector = std::vector<double>;

constexpr auto simulate = ml::kernel([](auto spikes, auto v, auto current, auto steps, auto dt) {
    auto w = ml::zeros_like(v);
    v = -60;
    spikes = 0;
    ml::loop(0, steps, [&](auto) {
        auto calcium = ml::sigmoid((v + 1.2) * (1 / 9.0));
        auto u = ml::exp((v - 2) * (1 / 60.0));
        auto u4 = u * u * (u * u);
        auto next = v + dt / 20 * (current - 2 * (v + 60) - 4.4 * calcium * (v - 120) - 8 * w * (v + 84));
        w += dt * 0.02 * (u + 1 / u) * (u4 / (1 + u4) - w);
        spikes += v < 0 && next >= 0;
        v = next;
    });
});

void by_hand(std::vector<int>& spikes, Vector& voltage, const Vector& current, int steps, double dt) {
    constexpr std::int64_t block = 128;
    const std::int64_t neurons = std::ssize(current);
#pragma omp parallel for
    for (std::int64_t first = 0; first < neurons; first += block) {
        const std::int64_t count = std::min(block, neurons - first);
        const double* input = &current[first];
        double v[block], w[block] = {}, fired[block] = {};
        std::ranges::fill(v, -60);
        for (int step = 0; step < steps; ++step)
#pragma omp simd
            for (std::int64_t c = 0; c < count; ++c) {
                const double calcium = 1 / (1 + std::exp((v[c] + 1.2) * (-1 / 9.0)));
                const double u = std::exp((v[c] - 2) * (1 / 60.0));
                const double u4 = u * u * (u * u);
                const double next =
                    v[c] +
                    dt / 20 * (input[c] - 2 * (v[c] + 60) - 4.4 * calcium * (v[c] - 120) - 8 * w[c] * (v[c] + 84));
                w[c] += dt * 0.02 * (u + 1 / u) * (u4 / (1 + u4) - w[c]);
                fired[c] += v[c] < 0 && next >= 0 ? 1.0 : 0.0;
                v[c] = next;
            }
        std::copy_n(v, count, &voltage[first]);
        std::copy_n(fired, count, &spikes[first]);
    }
}

} // namespace

int main() {
    const int neurons = 2000, steps = 2000;
    const double dt = 0.2;
    Vector current(neurons), voltage(neurons), expected_voltage(neurons);
    std::vector<int> spikes(neurons), expected_spikes(neurons);
    bench::fill_between(current, 60, 200);

    const auto ours = [&] { simulate(spikes, voltage, current, steps, dt); };
    const auto peer = [&] { by_hand(expected_spikes, expected_voltage, current, steps, dt); };
    ours();
    peer();
    bench::require_close(spikes, expected_spikes, 0);
    bench::require_close(voltage, expected_voltage, 1e-7);
    bench::race(ours, peer);
}
