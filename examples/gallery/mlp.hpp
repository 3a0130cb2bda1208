#pragma once

#include "common.hpp"
#include "softmax.hpp"

namespace gallery {

inline constexpr auto dense = ml::kernel([](auto x, auto w, auto bias) { return ml::matmul(x, w) + bias; });

/// Returns the class probabilities from a perceptron of three layers. input is N x C; the weights are C x S0, S0 x S1
/// and S1 x S2, and each bias has one element for each column.
inline constexpr auto mlp = ml::kernel([](auto input, auto w1, auto b1, auto w2, auto b2, auto w3, auto b3) {
    auto first = ml::relu(dense(input, w1, b1));
    auto second = ml::relu(dense(first, w2, b2));
    return softmax(dense(second, w3, b3));
});

} // namespace gallery
