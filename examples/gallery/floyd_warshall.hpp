#pragma once

#include "common.hpp"

namespace gallery {

/// Turns the N x N lengths of a graph's edges into those of its shortest paths.
inline constexpr auto floyd_warshall = ml::kernel([](auto path) {
    ml::loop(0, path.extent(0), [&](auto via) { path(i, j) = ml::min(path(i, j), path(i, via) + path(via, j)); });
});

} // namespace gallery
