// Text mining: one multiplicative update of both factors of a non-negative factorisation.

#include "trial.hpp"

#include <cblas.h>

namespace {

using namespace ml::indices;

constexpr int documents = 2000, terms = 1500, topics = 32;

constexpr auto update = ml::kernel([](auto w, auto h, auto counts) {
    h *= ml::matmul(ml::transpose(w), counts) / (ml::matmul(ml::matmul(ml::transpose(w), w), h) + 1e-9);
    w *= ml::matmul(counts, ml::transpose(h)) / (ml::matmul(w, ml::matmul(h, ml::transpose(h))) + 1e-9);
});

void by_hand(float* w, float* h, const float* counts) {
    static float gram[topics * topics], above[documents * topics], below[documents * topics];
    const auto product = [](float* c, const float* a, bool turn_a, const float* b, bool turn_b, int rows, int columns,
                            int depth) {
        cblas_sgemm(CblasRowMajor, turn_a ? CblasTrans : CblasNoTrans, turn_b ? CblasTrans : CblasNoTrans, rows,
                    columns, depth, 1, a, turn_a ? rows : depth, b, turn_b ? depth : columns, 0, c, columns);
    };
    const auto scale = [](float* factor, int size) {
#pragma omp simd
        for (int at = 0; at < size; ++at) factor[at] *= above[at] / (below[at] + 1e-9F);
    };
    product(above, w, true, counts, false, topics, terms, documents);
    product(gram, w, true, w, false, topics, topics, documents);
    product(below, gram, false, h, false, topics, terms, topics);
    scale(h, topics * terms);
    product(above, counts, false, h, true, documents, topics, terms);
    product(gram, h, false, h, true, topics, topics, terms);
    product(below, w, false, gram, false, documents, topics, topics);
    scale(w, documents * topics);
}

} // namespace

int main() {
    ml::tensor<float, 2> counts(documents, terms), w(documents, topics), h(topics, terms);
    for (auto* matrix : {&counts, &w, &h}) bench::fill_between(*matrix, 0.1, 1);
    auto expected_w = w, expected_h = h;

    const auto ours = [&] { update(w, h, counts); };
    const auto peer = [&] { by_hand(expected_w.data(), expected_h.data(), counts.data()); };
    ours();
    peer();
    bench::require_close(w, expected_w, 1e-4, 1e-3);
    bench::require_close(h, expected_h, 1e-4, 1e-3);
    bench::race(ours, peer);
}
