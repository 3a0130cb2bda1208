#pragma once

// What files that are built with different flags have in common: kernels, and the types that pass between them.

#include <memlet/memlet.hpp>

#include <string>

namespace mixing {

namespace ml = memlet;
using namespace ml::indices;

inline constexpr auto layer = ml::kernel([](auto y, auto x, auto w) {
    y(i, j) = ml::sum(k, x(i, k) * w(k, j));
    return ml::sum(ml::axis<1>, ml::exp(y / 64));
});

struct outcome {
    ml::tensor<float, 2> product;
    ml::tensor<float, 1> sums;
    std::string plan;
};

/// Squares `x`, doubles `twice`, and throws if `x` is not square. path.cpp defines each.
using path = void(outcome& out, const ml::tensor<float, 2>& x, ml::array_view<float, 2> twice);
path baseline, other;

} // namespace mixing
