#pragma once

#include "common.hpp"

namespace gallery {

/// Returns the transpose of a, times a, times x. a is M x N and x has N elements.
inline constexpr auto atax = ml::kernel([](auto a, auto x) { return ml::matmul(ml::transpose(a), ml::matmul(a, x)); });

} // namespace gallery
