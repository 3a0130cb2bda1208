// Drug discovery: how like each molecule is to the nearest of some known ones, by their fingerprints of bits.

#include "trial.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

template <> struct ml::user_function<"popcount"> {
    static int apply(std::uint64_t word) { return std::popcount(word); }
};

namespace {

using namespace ml::indices;

constexpr int molecules = 8192, known = 128, words = 32;

constexpr auto screen = ml::kernel([](auto likeness, auto print, auto active) {
    auto bits = [](auto word) { return ml::cast<float>(ml::sum(k, ml::call<"popcount">(word))); };
    auto both = bits(print(i, k) & active(j, k));
    likeness(i) = ml::max_of(j, both / (bits(print(i, k)) + bits(active(j, k)) - both));
});

void by_hand(float* __restrict likeness, const std::uint64_t* print, const std::uint64_t* active) {
    const auto shared = [](const std::uint64_t* a, const std::uint64_t* b) {
        std::int64_t count = 0;
#pragma omp simd reduction(+ : count)
        for (int at = 0; at < words; ++at) count += std::popcount(a[at] & b[at]);
        return float(count);
    };
    float bits[known];
    for (int other = 0; other < known; ++other) bits[other] = shared(active + other * words, active + other * words);
#pragma omp parallel for
    for (int molecule = 0; molecule < molecules; ++molecule) {
        const std::uint64_t* own = print + molecule * words;
        const float own_bits = shared(own, own);
        float best = 0;
        for (int other = 0; other < known; ++other) {
            const float both = shared(own, active + other * words);
            best = std::max(best, both / (own_bits + bits[other] - both));
        }
        likeness[molecule] = best;
    }
}

} // namespace

int main() {
    ml::tensor<std::uint64_t, 2> print(molecules, words), active(known, words);
    std::vector<float> likeness(molecules), expected(molecules);
    bench::fill_between(print, 0, 1.8e19);
    bench::fill_between(active, 0, 1.8e19);

    const auto ours = [&] { screen(likeness, print, active); };
    const auto peer = [&] { by_hand(expected.data(), print.data(), active.data()); };
    ours();
    peer();
    bench::require_close(likeness, expected, 1e-6);
    bench::race(ours, peer);
}
