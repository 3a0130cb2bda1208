#pragma once

#include "common.hpp"

namespace gallery {

/// Returns the product of four matrices. a is NI x NK, b is NK x NJ, c is NJ x NM and d is NM x NL.
inline constexpr auto k3mm =
    ml::kernel([](auto a, auto b, auto c, auto d) { return ml::matmul(ml::matmul(ml::matmul(a, b), c), d); });

} // namespace gallery
