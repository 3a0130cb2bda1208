// Control: a constant-velocity Kalman filter for each of many sensors, whose measurements may be missing.

#include "trial.hpp"

#include <cstdint>

namespace {

using namespace ml::indices;

constexpr int steps = 500, sensors = 4096;

constexpr auto filter = ml::kernel([](auto estimate, auto measured, auto valid, auto dt, auto drive, auto noise) {
    auto x = ml::let(measured(0, ml::whole));
    auto v = ml::zeros_like(x);
    auto pxx = ml::let(v + 1);
    auto pxv = ml::zeros_like(x);
    auto pvv = ml::let(v + 1);
    ml::loop(0, measured.extent(0), [&](auto t) {
        x += dt * v;
        pxx += dt * (2 * pxv + dt * pvv);
        pxv += dt * pvv;
        pvv += drive;
        auto weight = ml::where(valid(t, ml::whole) != 0, 1 / (pxx + noise), 0);
        auto gain_x = pxx * weight;
        auto gain_v = pxv * weight;
        auto innovation = measured(t, ml::whole) - x;
        x += gain_x * innovation;
        v += gain_v * innovation;
        pvv -= gain_v * pxv;
        pxv -= gain_x * pxv;
        pxx -= gain_x * pxx;
        estimate(t, ml::whole) = x;
    });
});

void by_hand(float* __restrict estimate, const float* measured, const std::uint8_t* valid, float dt, float drive,
             float noise) {
    constexpr int block = 1024;
#pragma omp parallel for
    for (int first = 0; first < sensors; first += block) {
        float x[block], v[block] = {}, pxx[block], pxv[block] = {}, pvv[block];
        for (int at = 0; at < block; ++at) x[at] = measured[first + at], pxx[at] = pvv[at] = 1;
        for (int row = first; row < steps * sensors; row += sensors) {
#pragma omp simd
            for (int at = 0; at < block; ++at) {
                const float ahead = x[at] + dt * v[at], xx = pxx[at] + dt * (2 * pxv[at] + dt * pvv[at]),
                            xv = pxv[at] + dt * pvv[at];
                const float weight = float(valid[row + at] != 0) / (xx + noise),
                            innovation = measured[row + at] - ahead;
                const float gain_x = xx * weight, gain_v = xv * weight;
                estimate[row + at] = x[at] = ahead + gain_x * innovation;
                v[at] += gain_v * innovation;
                pvv[at] += drive - gain_v * xv;
                pxv[at] = xv - gain_x * xv;
                pxx[at] = xx - gain_x * xx;
            }
        }
    }
}

} // namespace

int main() {
    ml::tensor<float, 2> measured(steps, sensors), estimate = measured, expected = measured;
    ml::tensor<std::uint8_t, 2> valid(steps, sensors);
    bench::fill_between(measured, -1, 1);
    bench::fill_between(valid, 0.9, 2);

    const auto ours = [&] { filter(estimate, measured, valid, 0.1F, 0.01F, 0.5F); };
    const auto peer = [&] { by_hand(expected.data(), measured.data(), valid.data(), 0.1F, 0.01F, 0.5F); };
    ours();
    peer();
    bench::require_close(estimate, expected, 1e-4);
    bench::race(ours, peer);
}
