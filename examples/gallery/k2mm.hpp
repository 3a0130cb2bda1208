#pragma once

#include "common.hpp"

namespace gallery {

/// Two matrix products in a chain, added to a scaled d. a is NI x NK, b is NK x NJ, c is NJ x NL and d is NI x NL.
inline constexpr auto k2mm = ml::kernel([](auto alpha, auto beta, auto a, auto b, auto c, auto d) {
    d = alpha * ml::matmul(ml::matmul(a, b), c) + beta * d;
});

} // namespace gallery
