#pragma once

#include "common.hpp"

namespace gallery {

/// Steps Maxwell's equations in a plane, driving the first row of ey. The fields are NX x NY, and source has one
/// element for each step.
inline constexpr auto fdtd_2d = ml::kernel([](auto steps, auto ex, auto ey, auto hz, auto source) {
    ml::loop(0, steps, [&](auto t) {
        ey(0, j) = source(t);
        ey(i, j) -= 0.5 * (hz(i, j) - hz(i - 1, j));
        ex(i, j) -= 0.5 * (hz(i, j) - hz(i, j - 1));
        hz(i, j) -= 0.7 * (ex(i, j + 1) - ex(i, j) + ey(i + 1, j) - ey(i, j));
    });
});

} // namespace gallery
