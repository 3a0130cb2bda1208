// Economics: a table of flows between sectors, scaled by rows and columns in turn to meet given totals.

#include "trial.hpp"

#include <algorithm>

namespace {

using namespace ml::indices;

constexpr int sectors = 1000, rounds = 20;

constexpr auto balance = ml::kernel([](auto flow, auto prior, auto supply, auto demand) {
    auto r = ml::zeros_like(supply);
    auto s = ml::let(ml::zeros_like(demand) + 1);
    ml::loop(0, prior.constant(rounds), [&](auto) {
        r(i) = supply(i) / ml::sum(j, prior(i, j) * s(j));
        s(j) = demand(j) / ml::sum(i, prior(i, j) * r(i));
    });
    flow(i, j) = r(i) * prior(i, j) * s(j);
});

void by_hand(double* __restrict flow, const double* prior, const double* supply, const double* demand) {
    double r[sectors], s[sectors];
    std::fill_n(s, sectors, 1);
    for (int round = 0; round < rounds; ++round) {
        double bought[sectors] = {};
#pragma omp parallel for reduction(+ : bought)
        for (int row = 0; row < sectors; ++row) {
            const double* line = prior + row * sectors;
            double sold = 0;
#pragma omp simd reduction(+ : sold) simdlen(32)
            for (int at = 0; at < sectors; ++at) sold += line[at] * s[at];
            const double scale = r[row] = supply[row] / sold;
#pragma omp simd
            for (int at = 0; at < sectors; ++at) bought[at] += line[at] * scale;
        }
        for (int at = 0; at < sectors; ++at) s[at] = demand[at] / bought[at];
    }
#pragma omp parallel for
    for (int row = 0; row < sectors; ++row)
        for (int at = 0; at < sectors; ++at) flow[row * sectors + at] = r[row] * prior[row * sectors + at] * s[at];
}

} // namespace

int main() {
    ml::tensor<double, 2> prior(sectors, sectors), flow = prior, expected = prior;
    std::vector<double> supply(sectors), demand(sectors);
    bench::fill_between(prior, 0, 1);
    bench::fill_between(supply, 500, 1500);
    bench::fill_between(demand, 500, 1500);

    const auto ours = [&] { balance(flow, prior, supply, demand); };
    const auto peer = [&] { by_hand(expected.data(), prior.data(), supply.data(), demand.data()); };
    ours();
    peer();
    bench::require_close(flow, expected, 1e-11);
    bench::race(ours, peer);
}
