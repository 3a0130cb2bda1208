#pragma once

#include <memlet/support/isa.hpp>

namespace memlet::detail::cuda {

inline constexpr int warp_size = 32;
/// Of every launch.
inline constexpr int block_size = 256;
/// What a block may have without asking, less room for static arrays.
inline constexpr int max_shared_bytes = 44 * 1024;

} // namespace memlet::detail::cuda
