#pragma once

#include "common.hpp"

namespace gallery {

/// Adds a times y1 to x1, and the transpose of a times y2 to x2. a is N x N.
inline constexpr auto mvt = ml::kernel([](auto x1, auto x2, auto y1, auto y2, auto a) {
    x1(i) += ml::sum(j, a(i, j) * y1(j));
    x2(j) += ml::sum(i, a(i, j) * y2(i));
});

} // namespace gallery
