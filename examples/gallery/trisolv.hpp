#pragma once

#include "common.hpp"

namespace gallery {

/// Solves lower * x = b by forward substitution. Only the lower triangle of the N x N matrix is read.
inline constexpr auto trisolv = ml::kernel([](auto lower, auto x, auto b) {
    ml::loop(0, x.extent(0),
             [&](auto row) { x(row) = (b(row) - ml::sum(j.in(0, row), lower(row, j) * x(j))) / lower(row, row); });
});

} // namespace gallery
