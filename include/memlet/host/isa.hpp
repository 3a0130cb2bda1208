#pragma once

// The instruction set of this translation unit. Host code lives in `inline namespace MEMLET_ISA`, so that the linker
// never merges inline functions of files that were built with different -march flags.

#if defined(__AVX512F__) && defined(__AVX512VL__) && defined(__AVX512BW__) && defined(__AVX512DQ__)
#define MEMLET_HAS_AVX512 1
#define MEMLET_ISA_FAMILY avx512
#elif defined(__AVX2__)
#define MEMLET_ISA_FAMILY avx2
#elif defined(__AVX__)
#define MEMLET_ISA_FAMILY avx
#elif defined(__SSE4_1__)
#define MEMLET_ISA_FAMILY sse4
#elif defined(__SSE2__)
#define MEMLET_ISA_FAMILY sse2
#elif defined(__aarch64__) && defined(__ARM_NEON)
#define MEMLET_HAS_NEON 1
#define MEMLET_ISA_FAMILY neon
#else
#define MEMLET_ISA_FAMILY generic
#endif

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define MEMLET_ISA_PRODUCTS fused
#else
#define MEMLET_ISA_PRODUCTS unfused
#endif

// Define it as 0, 16, 32 or 64 to override the choice; 0 gives a scalar build.
#if !defined(MEMLET_VECTOR_BYTES)
#if defined(MEMLET_HAS_AVX512)
#define MEMLET_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define MEMLET_VECTOR_BYTES 32
#elif defined(__SSE2__) || defined(MEMLET_HAS_NEON)
#define MEMLET_VECTOR_BYTES 16
#else
#define MEMLET_VECTOR_BYTES 0
#endif
#endif

#define MEMLET_ISA_PASTED(family, products, bytes) family##_##products##_##bytes
#define MEMLET_ISA_NAME(family, products, bytes) MEMLET_ISA_PASTED(family, products, bytes)
#define MEMLET_ISA MEMLET_ISA_NAME(MEMLET_ISA_FAMILY, MEMLET_ISA_PRODUCTS, MEMLET_VECTOR_BYTES)

namespace memlet::detail::host::inline MEMLET_ISA {

inline constexpr int vector_bytes = MEMLET_VECTOR_BYTES;

static_assert(vector_bytes == 0 || vector_bytes == 16 || vector_bytes == 32 || vector_bytes == 64,
              "MEMLET_VECTOR_BYTES must be 0, 16, 32 or 64");

} // namespace memlet::detail::host::inline MEMLET_ISA
