#pragma once

// The names that every kernel of the gallery uses.

#include <memlet/memlet.hpp>

namespace gallery {

namespace ml = memlet;
using namespace ml::indices;

constexpr auto square(const auto& x) { return x * x; }

} // namespace gallery
