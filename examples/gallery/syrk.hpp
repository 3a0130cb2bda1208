#pragma once

#include "common.hpp"

namespace gallery {

/// A symmetric rank-M update of the lower triangle of c. c is N x N and a is N x M.
inline constexpr auto syrk = ml::kernel([](auto alpha, auto beta, auto c, auto a) {
    c(i, j.in(0, i + 1)) = alpha * ml::sum(k, a(i, k) * a(j, k)) + beta * c(i, j);
});

} // namespace gallery
