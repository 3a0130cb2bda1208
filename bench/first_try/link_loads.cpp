// Networks: the load that routed flows put on each link, and the queueing delay along each flow's path.

#include "trial.hpp"

#include <algorithm>
#include <numeric>

namespace {

using namespace ml::indices;

constexpr int flows = 200000, links = 4000;

constexpr auto congest = ml::kernel([](auto delay, auto load, auto start, auto link, auto rate, auto capacity) {
    load = 0;
    load(link(p.in(start(i), start(i + 1)))) += rate(i);
    auto wait = ml::map(j, 1 / ml::max(capacity(j) - load(j), 1.0));
    delay(i) = ml::sum(p.in(start(i), start(i + 1)), wait(link(p)));
});

void by_hand(double* __restrict delay, double* __restrict load, const int* start, const int* link, const double* rate,
             const double* capacity) {
    double wait[links];
    std::fill_n(load, links, 0);
#pragma omp parallel
    {
#pragma omp for reduction(+ : load[ : links])
        for (int flow = 0; flow < flows; ++flow)
            for (int hop = start[flow]; hop < start[flow + 1]; ++hop) load[link[hop]] += rate[flow];
#pragma omp for simd
        for (int at = 0; at < links; ++at) wait[at] = 1 / std::max(capacity[at] - load[at], 1.0);
#pragma omp for
        for (int flow = 0; flow < flows; ++flow) {
            double total = 0;
            for (int hop = start[flow]; hop < start[flow + 1]; ++hop) total += wait[link[hop]];
            delay[flow] = total;
        }
    }
}

} // namespace

int main() {
    std::vector<int> hops(flows), start(flows + 1);
    bench::fill_between(hops, 3, 13);
    std::partial_sum(hops.begin(), hops.end(), start.begin() + 1);
    std::vector<int> link(start.back());
    std::vector<double> rate(flows), capacity(links), load(links), expected_load(links), delay(flows), expected(flows);
    bench::fill_between(link, 0, links);
    bench::fill_between(rate, 0, 2);
    bench::fill_between(capacity, 400, 1000);

    const auto ours = [&] { congest(delay, load, start, link, rate, capacity); };
    const auto peer = [&] {
        by_hand(expected.data(), expected_load.data(), start.data(), link.data(), rate.data(), capacity.data());
    };
    ours();
    peer();
    bench::require_close(load, expected_load, 1e-12);
    bench::require_close(delay, expected, 1e-10);
    bench::race(ours, peer);
}
