#pragma once

#include <memlet/support/isa.hpp>

#include <algorithm>

namespace memlet::detail::cuda {

inline constexpr int warp_size = 32;
/// Of every launch but those that give each long row a block.
inline constexpr int block_size = 256;
inline constexpr int max_block_size = 1024;
/// What a block may have without asking, less room for static arrays.
inline constexpr int max_shared_bytes = 44 * 1024;

/// Of those that the program is built for: 900 is compute capability 9.0.
#if defined(__CUDA_ARCH_LIST__)
constexpr int least_capability = std::min({__CUDA_ARCH_LIST__});
#else
constexpr int least_capability = 0;
#endif

} // namespace memlet::detail::cuda
