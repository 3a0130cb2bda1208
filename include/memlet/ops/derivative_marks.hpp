#pragma once

// Operations that tell differentiation what the arithmetic cannot. Tracing records them only inside a derivative, and
// they are gone before the first pass. To lowering they look like users' functions.

#include <memlet/ops/registry.hpp>

namespace memlet::detail::ops::marks {

inline constexpr int first_extension = 1 << 20;

/// Its operand, with no derivative.
inline constexpr int stop = code_of_user_function(first_extension, 1);
/// `attach(value, operand, partial)` is `value`, whose derivative gains `partial` times that of `operand`.
inline constexpr int attach = code_of_user_function(first_extension, 3);
/// `max(low, x)` and `min(x, high)` of a clamp, where a tie goes to `x` alone.
inline constexpr int at_least = code_of_user_function(first_extension + 1, 2);
inline constexpr int at_most = code_of_user_function(first_extension + 2, 2);
/// `guarded_product(seed, factor)` is their product, but 0 rather than NaN where `seed` is 0. Reverse mode writes it.
inline constexpr int guarded_product = code_of_user_function(first_extension + 4, 2);

// The rule of a user's node stands in a branch of its own, which only differentiation ever runs.
/// Starts one: the cotangent of the element that is read.
inline constexpr int cotangent_of = code_of_user_function(first_extension + 3, 1);
/// Ends one: `passes_to(x, g)` adds `g` to the cotangent of the element `x`.
inline constexpr int passes_to = code_of_user_function(first_extension + 3, 2);

} // namespace memlet::detail::ops::marks
