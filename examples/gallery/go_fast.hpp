#pragma once

#include "common.hpp"

namespace gallery {

/// Returns a, with the sum of the tanh of its diagonal added to every element. a is N x N.
inline constexpr auto go_fast = ml::kernel([](auto a) { return a + ml::sum(i, ml::tanh(a(i, i))); });

} // namespace gallery
