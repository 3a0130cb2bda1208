#pragma once

// The width of this translation unit's vectors.

#include <memlet/support/isa.hpp>

namespace memlet::detail::host::inline MEMLET_ISA {

inline constexpr int vector_bytes = MEMLET_VECTOR_BYTES;

static_assert(vector_bytes == 0 || vector_bytes == 16 || vector_bytes == 32 || vector_bytes == 64,
              "MEMLET_VECTOR_BYTES must be 0, 16, 32 or 64");

} // namespace memlet::detail::host::inline MEMLET_ISA
