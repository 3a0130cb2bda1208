#pragma once

#include "common.hpp"

namespace gallery {

/// Replaces the lower triangle of the positive definite N x N matrix a with its Cholesky factor.
inline constexpr auto cholesky = ml::kernel([](auto a) {
    ml::loop(0, a.extent(0), [&](auto row) {
        ml::loop(0, row, [&](auto col) {
            a(row, col) = (a(row, col) - ml::sum(k.in(0, col), a(row, k) * a(col, k))) / a(col, col);
        });
        a(row, row) = ml::sqrt(a(row, row) - ml::sum(k.in(0, row), square(a(row, k))));
    });
});

} // namespace gallery
