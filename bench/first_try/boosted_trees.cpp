// Search ranking: the score of each document under an ensemble of complete decision trees, whose nodes are stored level
// by level.

#include "trial.hpp"

#include <algorithm>

namespace {

using namespace ml::indices;
using Matrix = ml::tensor<float, 2>;

constexpr auto predict = ml::kernel([](auto score, auto x, auto feature, auto threshold, auto leaf, auto depth) {
    auto node = ml::zeros<int>(x.extent(0), leaf.extent(0));
    ml::loop(0, depth, [&](auto) {
        auto at = node(i, k);
        node(i, k) = 2 * at + 1 + (x(i, feature(k, at)) > threshold(k, at));
    });
    score(i) = ml::sum(k, leaf(k, node(i, k) - feature.extent(1)));
});

// A block of documents goes down each tree together, so that their loads overlap.
void by_hand(std::vector<float>& score, const Matrix& x, const ml::tensor<int, 2>& feature, const Matrix& threshold,
             const Matrix& leaf, int depth) {
    constexpr int block = 64;
    const int documents = x.extent(0), width = x.extent(1), trees = leaf.extent(0), splits = feature.extent(1);
#pragma omp parallel for
    for (int first = 0; first < documents; first += block) {
        const int count = std::min(block, documents - first);
        const float* rows = &x(first, 0);
        float total[block] = {};
        for (int tree = 0; tree < trees; ++tree) {
            const int* column = &feature(tree, 0);
            const float *limit = &threshold(tree, 0), *value = &leaf(tree, 0);
            int node[block] = {};
            for (int level = 0; level < depth; ++level)
#pragma omp simd
                for (int d = 0; d < count; ++d)
                    node[d] = 2 * node[d] + 1 + (rows[d * width + column[node[d]]] > limit[node[d]]);
#pragma omp simd
            for (int d = 0; d < count; ++d) total[d] += value[node[d] - splits];
        }
        std::copy_n(total, count, &score[first]);
    }
}

} // namespace

int main() {
    const int documents = 10'000, features = 136, trees = 200, depth = 6, leaves = 1 << depth;
    Matrix x(documents, features), threshold(trees, leaves - 1), leaf(trees, leaves);
    ml::tensor<int, 2> feature(trees, leaves - 1);
    std::vector<float> score(documents), expected(documents);
    bench::fill_randomly(x);
    bench::fill_between(feature, 0, features);
    bench::fill_between(threshold, -1, 1);
    bench::fill_between(leaf, -0.1, 0.1);

    const auto ours = [&] { predict(score, x, feature, threshold, leaf, depth); };
    const auto peer = [&] { by_hand(expected, x, feature, threshold, leaf, depth); };
    ours();
    peer();
    bench::require_close(score, expected, 1e-5);
    bench::race(ours, peer);
}
