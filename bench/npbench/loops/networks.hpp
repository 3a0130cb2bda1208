#pragma once

#include "arrays.hpp"

#include <cblas.h>

#include <algorithm>
#include <cmath>

namespace bench::npbench::loops {

using float_vector = memlet::tensor<float, 1>;
using float_matrix = memlet::tensor<float, 2>;

/// `y` may be `x`.
inline void softmax_rows(float* y, const float* x, int64_t size, int64_t cols) {
#pragma omp parallel for schedule(static)
    for (int64_t first = 0; first < size; first += cols) {
        float largest = x[first];
#pragma omp simd reduction(max : largest)
        for (int64_t at = first; at < first + cols; ++at) largest = x[at] > largest ? x[at] : largest;
        for (int64_t at = first; at < first + cols; ++at) y[at] = std::exp(x[at] - largest);
        float total = 0;
#pragma omp simd reduction(+ : total)
        for (int64_t at = first; at < first + cols; ++at) total += y[at];
        const float scale = 1 / total;
        for (int64_t at = first; at < first + cols; ++at) y[at] *= scale;
    }
}

inline memlet::tensor<float, 4> softmax(const memlet::tensor<float, 4>& x) {
    auto y = fresh<float>(x.extent(0), x.extent(1), x.extent(2), x.extent(3));
    softmax_rows(y.data(), x.data(), x.size(), x.extent(3));
    return y;
}

inline void dense(float* y, int64_t rows, const float* x, const float_matrix& w, const float_vector& bias) {
    for (int64_t i = 0; i < rows; ++i) std::ranges::copy(bias, y + i * bias.size());
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, w.extent(1), w.extent(0), 1, x, w.extent(0), w.data(),
                w.extent(1), 1, y, w.extent(1));
}

inline void relu(float* x, int64_t size) {
    for (int64_t at = 0; at < size; ++at) x[at] = x[at] > 0 ? x[at] : 0;
}

inline float_matrix mlp(const float_matrix& input, const float_matrix& w1, const float_vector& b1,
                        const float_matrix& w2, const float_vector& b2, const float_matrix& w3,
                        const float_vector& b3) {
    static temporary<float> layers;
    const int64_t rows = input.extent(0);
    float* const first = layers.of_size(rows * (b1.size() + b2.size()));
    float* const second = first + rows * b1.size();
    float_matrix output = fresh<float>(rows, b3.size());
    dense(first, rows, input.data(), w1, b1);
    relu(first, rows * b1.size());
    dense(second, rows, first, w2, b2);
    relu(second, rows * b2.size());
    dense(output.data(), rows, second, w3, b3);
    softmax_rows(output.data(), output.data(), output.size(), b3.size());
    return output;
}

} // namespace bench::npbench::loops
