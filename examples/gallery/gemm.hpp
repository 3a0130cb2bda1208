#pragma once

#include "common.hpp"

namespace gallery {

/// A scaled matrix product, added to a scaled c. c is NI x NJ, a is NI x NK and b is NK x NJ.
inline constexpr auto gemm = ml::kernel([](auto alpha, auto beta, auto c, auto a, auto b) {
    c(i, j) = alpha * ml::sum(k, a(i, k) * b(k, j)) + beta * c(i, j);
});

} // namespace gallery
