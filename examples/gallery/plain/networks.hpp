#pragma once

// Layers of neural networks, as plain loops.

#include "arrays.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace gallery::plain {

using float_vector = memlet::tensor<float, 1>;
using float_matrix = memlet::tensor<float, 2>;

/// `y` may be `x`.
inline void softmax_rows(float* y, const float* x, int64_t size, int64_t cols) {
    for (int64_t first = 0; first < size; first += cols) {
        const float largest = *std::max_element(x + first, x + first + cols);
        float total = 0;
        for (int64_t n = first; n < first + cols; ++n) total += y[n] = std::exp(x[n] - largest);
        for (int64_t n = first; n < first + cols; ++n) y[n] /= total;
    }
}

/// Large enough that exp overflows unless the maximum is taken off first.
inline auto softmax_inputs(int64_t n, int64_t heads, int64_t length) {
    return std::tuple{uniform{1, 95, 100}.array<float>(n, heads, length, length)};
}

inline void softmax(memlet::tensor<float, 4>& y, const memlet::tensor<float, 4>& x) {
    softmax_rows(y.data(), x.data(), x.size(), x.extent(3));
}

/// The weights keep the scale of the activations, so that the softmax does not saturate.
inline auto mlp_inputs(int64_t channels, int64_t n, int64_t s0, int64_t s1, int64_t s2) {
    const auto weights = [](unsigned seed, int64_t rows, int64_t cols) {
        const double bound = std::sqrt(6 / static_cast<double>(rows));
        return uniform{seed, -bound, bound}.array<float>(rows, cols);
    };
    return std::tuple{
        uniform{1}.array<float>(n, channels), weights(2, channels, s0), uniform{3}.array<float>(s0), weights(4, s0, s1),
        uniform{5}.array<float>(s1),          weights(6, s1, s2),       uniform{7}.array<float>(s2)};
}

/// The batch is small and the weights are large, so each row of weights is read once.
inline void dense(float_matrix& y, const float_matrix& x, const float_matrix& w, const float_vector& bias) {
    for (int64_t i = 0; i < y.extent(0); ++i)
        for (int64_t j = 0; j < y.extent(1); ++j) y(i, j) = bias(j);
    for (int64_t k = 0; k < w.extent(0); ++k) {
        for (int64_t i = 0; i < y.extent(0); ++i) {
            const float factor = x(i, k);
            for (int64_t j = 0; j < y.extent(1); ++j) y(i, j) += factor * w(k, j);
        }
    }
}

inline void mlp(float_matrix& output, const float_matrix& input, const float_matrix& w1, const float_vector& b1,
                const float_matrix& w2, const float_vector& b2, const float_matrix& w3, const float_vector& b3) {
    float_matrix first(input.extent(0), w1.extent(1));
    float_matrix second(input.extent(0), w2.extent(1));
    dense(first, input, w1, b1);
    for (float& unit : first) unit = std::max(unit, 0.0F);
    dense(second, first, w2, b2);
    for (float& unit : second) unit = std::max(unit, 0.0F);
    dense(output, second, w3, b3);
    softmax_rows(output.data(), output.data(), output.size(), output.extent(1));
}

} // namespace gallery::plain
