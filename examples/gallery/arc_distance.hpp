#pragma once

#include "common.hpp"

namespace gallery {

/// Returns the great-circle distances between N pairs of points on the unit sphere, by the haversine formula.
inline constexpr auto arc_distance = ml::kernel([](auto theta1, auto phi1, auto theta2, auto phi2) {
    auto haversine = [](auto angle) { return square(ml::sin(angle / 2)); };
    auto h = haversine(theta2 - theta1) + ml::cos(theta1) * ml::cos(theta2) * haversine(phi2 - phi1);
    return 2 * ml::atan2(ml::sqrt(h), ml::sqrt(1 - h));
});

} // namespace gallery
