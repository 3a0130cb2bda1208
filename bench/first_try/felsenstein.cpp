// Phylogenetics: one step of Felsenstein's pruning. It joins the partial likelihoods of two subtrees, for each site of
// an alignment, each of four rate categories and each of the four bases.

#include "trial.hpp"

#include <cstdint>

namespace {

using namespace ml::indices;
using Array = ml::tensor<double, 3>;

constexpr int rates = 4, bases = 4;

constexpr auto prune = ml::kernel([](auto parent, auto left, auto right, auto to_left, auto to_right) {
    parent(n, k, i) = ml::sum(j, to_left(k, i, j) * left(n, k, j)) * ml::sum(j, to_right(k, i, j) * right(n, k, j));
});

// The transition matrices are transposed first, so that a vector holds the four bases of the parent.
void by_hand(Array& parent, const Array& left, const Array& right, const Array& to_left, const Array& to_right) {
    double first[rates][bases][bases], second[rates][bases][bases];
    for (int rate = 0; rate < rates; ++rate)
        for (int from = 0; from < bases; ++from)
            for (int to = 0; to < bases; ++to) {
                first[rate][to][from] = to_left(rate, from, to);
                second[rate][to][from] = to_right(rate, from, to);
            }
    const std::int64_t sites = parent.extent(0);
#pragma omp parallel for firstprivate(first, second)
    for (std::int64_t site = 0; site < sites; ++site)
        for (int rate = 0; rate < rates; ++rate) {
            const std::int64_t at = (site * rates + rate) * bases;
            const double *a = left.data() + at, *b = right.data() + at;
            double* __restrict out = parent.data() + at;
#pragma omp simd
            for (int from = 0; from < bases; ++from) {
                double via_left = 0, via_right = 0;
                for (int to = 0; to < bases; ++to) {
                    via_left += first[rate][to][from] * a[to];
                    via_right += second[rate][to][from] * b[to];
                }
                out[from] = via_left * via_right;
            }
        }
}

auto partials(Array& array) { return ml::view<ml::dynamic_extent, rates, bases>(array); }
auto transitions(Array& array) { return ml::view<rates, bases, bases>(array); }

} // namespace

int main() {
    const int sites = 250'000;
    Array left(sites, rates, bases), right(sites, rates, bases), parent(sites, rates, bases),
        expected(sites, rates, bases);
    Array to_left(rates, bases, bases), to_right(rates, bases, bases);
    for (Array* array : {&left, &right, &to_left, &to_right}) bench::fill_between(*array, 0.01, 0.5);

    const auto ours = [&] {
        prune(partials(parent), partials(left), partials(right), transitions(to_left), transitions(to_right));
    };
    const auto peer = [&] { by_hand(expected, left, right, to_left, to_right); };
    ours();
    peer();
    bench::require_close(parent, expected, 1e-13, 0);
    bench::race(ours, peer);
}
