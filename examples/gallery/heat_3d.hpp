#pragma once

#include "common.hpp"

namespace gallery {

/// Explicit steps of the heat equation, from the interior of a into b and back, steps - 1 times. Both are N x N x N.
inline constexpr auto heat_3d = ml::kernel([](auto steps, auto a, auto b) {
    auto diffused = [](auto x) {
        auto here = x(i, j, k);
        return here + 0.125 * ((x(i + 1, j, k) - 2 * here + x(i - 1, j, k)) + //
                               (x(i, j + 1, k) - 2 * here + x(i, j - 1, k)) + //
                               (x(i, j, k + 1) - 2 * here + x(i, j, k - 1)));
    };
    ml::loop(1, steps, [&](auto) {
        b(i, j, k) = diffused(a);
        a(i, j, k) = diffused(b);
    });
});

} // namespace gallery
