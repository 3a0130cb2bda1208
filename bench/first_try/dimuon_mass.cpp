// Particle physics: a weighted histogram of the invariant masses of muon pairs that pass a selection.

#include "trial.hpp"

#include <algorithm>

namespace {

using namespace ml::indices;

constexpr int events = 1 << 19, bins = 200;

constexpr auto fill = ml::kernel([](auto counts, auto pt, auto eta, auto phi, auto weight) {
    auto mass = ml::sqrt(2 * pt(i, 0) * pt(i, 1) * (ml::cosh(eta(i, 0) - eta(i, 1)) - ml::cos(phi(i, 0) - phi(i, 1))));
    counts = 0;
    ml::when(pt(i, 0) > 20 && pt(i, 1) > 10 && mass < bins, [&] { counts(ml::cast<int>(mass)) += weight(i); });
});

void by_hand(double* __restrict counts, const double* pt, const double* eta, const double* phi, const double* weight) {
    constexpr int block = 512;
    // The last bin takes the pairs that fail.
    double totals[bins + 1] = {};
#pragma omp parallel for reduction(+ : totals)
    for (std::int64_t first = 0; first < events; first += block) {
        int bin[block];
#pragma omp simd
        for (int lane = 0; lane < block; ++lane) {
            const std::int64_t at = 2 * (first + lane);
            const double lead = pt[at], trail = pt[at + 1], growth = exp(eta[at] - eta[at + 1]);
            const double mass = std::sqrt(lead * trail * (growth + 1 / growth - 2 * cos(phi[at] - phi[at + 1])));
            bin[lane] = int(lead > 20 && trail > 10 && mass < bins ? mass : bins);
        }
        for (int lane = 0; lane < block; ++lane) totals[bin[lane]] += weight[first + lane];
    }
    std::copy_n(totals, bins, counts);
}

auto pairs(auto& values) { return ml::view<ml::dynamic_extent, 2>(values); }

} // namespace

int main() {
    ml::tensor<double, 2> pt(events, 2), eta = pt, phi = pt;
    std::vector<double> weight(events), counts(bins), expected(bins);
    bench::fill_between(pt, 5, 70);
    bench::fill_between(eta, -2.4, 2.4);
    bench::fill_between(phi, -3.14, 3.14);
    bench::fill_between(weight, 0.8, 1.2);

    const auto ours = [&] { fill(counts, pairs(pt), pairs(eta), pairs(phi), weight); };
    const auto peer = [&] { by_hand(expected.data(), pt.data(), eta.data(), phi.data(), weight.data()); };
    ours();
    peer();
    bench::require_close(counts, expected, 1e-10);
    bench::race(ours, peer);
}
