// Climatology: the longest run of dry days in each cell of a map, and its wettest five days.

#include "trial.hpp"

#include <algorithm>

namespace {

using namespace ml::indices;

constexpr int days = 365, cells = 16384;

constexpr auto extremes = ml::kernel([](auto longest, auto wettest, auto rain) {
    auto run = ml::zeros_like(longest);
    longest = 0;
    ml::loop(0, rain.extent(0), [&](auto day) {
        run(i) = ml::where(rain(day, i) < 1, run(i) + 1, 0);
        longest = ml::max(longest, run);
    });
    wettest(i) = ml::max_of(j, ml::sum(k.in(0, 5), rain(j + k, i)));
});

void by_hand(int* __restrict longest, float* __restrict wettest, const float* rain) {
    constexpr int block = 2048;
#pragma omp parallel for
    for (int first = 0; first < cells; first += block) {
        int run[block] = {}, most[block] = {};
        float peak[block] = {};
        for (int day = 0; day < days; ++day) {
            const float* today = rain + day * cells + first;
            for (int at = 0; at < block; ++at)
                run[at] = today[at] < 1 ? run[at] + 1 : 0, most[at] = std::max(most[at], run[at]);
            if (day < 4) continue;
#pragma omp simd
            for (int at = 0; at < block; ++at) {
                const float total = today[at - 4 * cells] + today[at - 3 * cells] + today[at - 2 * cells] +
                                    today[at - cells] + today[at],
                            held = peak[at];
                peak[at] = total > held ? total : held;
            }
        }
        std::copy_n(most, block, longest + first);
        std::copy_n(peak, block, wettest + first);
    }
}

} // namespace

int main() {
    ml::tensor<float, 2> rain(days, cells);
    std::vector<int> longest(cells), expected(cells);
    std::vector<float> wettest(cells), expected_wettest(cells);
    bench::fill_between(rain, 0, 2);

    const auto ours = [&] { extremes(longest, wettest, rain); };
    const auto peer = [&] { by_hand(expected.data(), expected_wettest.data(), rain.data()); };
    ours();
    peer();
    bench::require_close(longest, expected, 0);
    bench::require_close(wettest, expected_wettest, 1e-6);
    bench::race(ours, peer);
}
