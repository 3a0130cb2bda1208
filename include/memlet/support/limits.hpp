#pragma once

#include <memlet/support/isa.hpp>

namespace memlet::detail {

inline constexpr int max_rank = 12;
/// Loops of one map: the axes it writes plus those it reduces.
inline constexpr int max_axes = 12;
/// Loops around one node, those that lowering and passes add included.
inline constexpr int max_counters = 24;
/// Axes of a group that has halos or sizes of the user's choice.
inline constexpr int max_tiled_axes = 4;
inline constexpr int max_group_members = 16;
/// Arrays that shrink to a tile in one group: those that it starts with, and those of the members that join it.
inline constexpr int max_group_tiles = 2 * max_group_members;
/// Terms that a combining write may add up in their own type, if its target is wider.
inline constexpr int max_narrow_terms = 128;
/// Of one einsum, or of one sum of products that is put in order.
inline constexpr int max_operands = 32;
/// Of one kernel, with its plain loops unrolled and its kernels inlined. The end of a scope counts as one.
inline constexpr int max_statements = 500;
/// Of one rule of a user.
inline constexpr int max_wildcards = 8;
inline constexpr int max_threads = 4096;

} // namespace memlet::detail
