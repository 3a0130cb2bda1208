#pragma once

#include <memlet/support/isa.hpp>

namespace memlet::detail::cuda {

inline constexpr int warp_size = 32;
/// Of every launch but those that give each long row a block.
inline constexpr int block_size = 256;
inline constexpr int max_block_size = 1024;
/// What a block may have without asking, less room for static arrays.
inline constexpr int max_shared_bytes = 44 * 1024;

} // namespace memlet::detail::cuda
