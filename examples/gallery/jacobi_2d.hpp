#pragma once

#include "common.hpp"

namespace gallery {

/// Smooths the interior of a into b and back, steps - 1 times. Both are N x N.
inline constexpr auto jacobi_2d = ml::kernel([](auto steps, auto a, auto b) {
    auto smoothed = [](auto x) { return 0.2 * (x(i, j) + x(i, j - 1) + x(i, j + 1) + x(i + 1, j) + x(i - 1, j)); };
    ml::loop(1, steps, [&](auto) {
        b(i, j) = smoothed(a);
        a(i, j) = smoothed(b);
    });
});

} // namespace gallery
