// Ecology: Bray and Curtis's dissimilarity between the species counts of each pair of sites.

#include "trial.hpp"

namespace {

using namespace ml::indices;

constexpr int sites = 512, species = 400;

constexpr auto compare = ml::kernel([](auto unlike, auto count) {
    auto total = ml::map(i, ml::sum(k, count(i, k)));
    unlike(i, j) = ml::sum(k, ml::abs(count(i, k) - count(j, k))) / (total(i) + total(j));
});

void by_hand(float* __restrict unlike, const float* count) {
    float total[sites];
    for (int site = 0; site < sites; ++site) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int at = 0; at < species; ++at) sum += count[site * species + at];
        total[site] = sum;
    }
#pragma omp parallel for
    for (int site = 0; site < sites; ++site)
        for (int other = 0; other < sites; other += 4) {
            const float *own = count + site * species, *theirs = count + other * species;
            float a = 0, b = 0, c = 0, d = 0;
#pragma omp simd reduction(+ : a, b, c, d)
            for (int at = 0; at < species; ++at) {
                a += std::abs(own[at] - theirs[at]), b += std::abs(own[at] - theirs[species + at]);
                c += std::abs(own[at] - theirs[2 * species + at]), d += std::abs(own[at] - theirs[3 * species + at]);
            }
            const float sums[] = {a, b, c, d};
            for (int at = 0; at < 4; ++at)
                unlike[site * sites + other + at] = sums[at] / (total[site] + total[other + at]);
        }
}

} // namespace

int main() {
    ml::tensor<float, 2> count(sites, species), unlike(sites, sites), expected = unlike;
    bench::fill_between(count, 0, 50);

    const auto ours = [&] { compare(unlike, count); };
    const auto peer = [&] { by_hand(expected.data(), count.data()); };
    ours();
    peer();
    bench::require_close(unlike, expected, 1e-5);
    bench::race(ours, peer);
}
