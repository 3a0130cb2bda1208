#pragma once

#include "common.hpp"

#include <tuple>

namespace gallery {

/// Returns the two products of a biconjugate gradient step. a is N x M, p has M elements and r has N.
inline constexpr auto bicg =
    ml::kernel([](auto a, auto p, auto r) { return std::tuple{ml::matmul(r, a), ml::matmul(a, p)}; });

} // namespace gallery
