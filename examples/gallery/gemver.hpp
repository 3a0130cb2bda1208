#pragma once

#include "common.hpp"

namespace gallery {

/// A rank-2 update of a, then a product with its transpose and one with a itself. a is N x N; the vectors have N
/// elements.
inline constexpr auto gemver =
    ml::kernel([](auto alpha, auto beta, auto a, auto u1, auto v1, auto u2, auto v2, auto w, auto x, auto y, auto z) {
        a(i, j) += u1(i) * v1(j) + u2(i) * v2(j);
        x += beta * ml::matmul(y, a) + z;
        w += alpha * ml::matmul(a, x);
    });

} // namespace gallery
