#pragma once

#include "common.hpp"

namespace gallery {

/// Returns the weighted sum of two matrix-vector products. a and b are N x N.
inline constexpr auto gesummv = ml::kernel(
    [](auto alpha, auto beta, auto a, auto b, auto x) { return alpha * ml::matmul(a, x) + beta * ml::matmul(b, x); });

} // namespace gallery
