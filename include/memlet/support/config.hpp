#pragma once

// Compiler spellings that differ between host and device builds.

#include <memlet/support/isa.hpp>

#if defined(__CUDACC__)
#define MEMLET_HOST_DEVICE __host__ __device__
#define MEMLET_DEVICE __device__ __forceinline__
#else
#define MEMLET_HOST_DEVICE
#define MEMLET_DEVICE inline
#endif

// Before a template for both sides whose arguments may suit only one.
#if defined(__NVCC__)
#define MEMLET_EITHER_SIDE _Pragma("nv_exec_check_disable")
#else
#define MEMLET_EITHER_SIDE
#endif

// As a default argument. nvcc and its host compiler find different lines, and would so build different plans: the host
// would launch kernels that the device does not have.
#if defined(__NVCC__)
#define MEMLET_CALLER_LINE 0
#else
#define MEMLET_CALLER_LINE __builtin_LINE()
#endif

// Inner loops are assembled from many tiny functions; none of them may survive as a call.
#if defined(__OPTIMIZE__) || defined(__CUDA_ARCH__)
#define MEMLET_INLINE __attribute__((always_inline)) inline
#define MEMLET_INLINE_LAMBDA __attribute__((always_inline))
#else
#define MEMLET_INLINE inline
#define MEMLET_INLINE_LAMBDA
#endif

#define MEMLET_PRAGMA(text) _Pragma(#text)

// Before a loop whose arrays should become registers. With -O2, GCC would not unroll it.
#if defined(__CUDACC__)
#define MEMLET_UNROLLED_ON_HOST(times)
#else
#define MEMLET_UNROLLED_ON_HOST(times) MEMLET_PRAGMA(GCC unroll times)
#endif

// Before a loop whose body is not worth a second copy.
#define MEMLET_ROLLED MEMLET_UNROLLED_ON_HOST(1)

// Before a loop whose iterations are independent. With -O2, GCC would leave it scalar.
#if defined(_OPENMP) && !defined(__CUDACC__) && !defined(__clang__)
#define MEMLET_VECTORISED _Pragma("omp simd")
#else
#define MEMLET_VECTORISED
#endif

// Device code keeps an array in registers only if every loop over it is unrolled.
#if defined(__CUDA_ARCH__)
#define MEMLET_UNROLLED _Pragma("unroll")
#define MEMLET_ROLLED_ON_DEVICE _Pragma("unroll 1")
#define MEMLET_UNROLLED_BY(times) MEMLET_PRAGMA(unroll(times))
#else
#define MEMLET_UNROLLED
#define MEMLET_ROLLED_ON_DEVICE
#define MEMLET_UNROLLED_BY(times)
#endif

// Evaluates an expression for each element of a pack. Clang limits a fold to 256 operands, and GCC is slower with a
// list.
#if defined(__clang__) || defined(__CUDACC__)
#define MEMLET_FOR_EACH(...)                                                                                           \
    do {                                                                                                               \
        [[maybe_unused]] const bool done[] = {true, (static_cast<void>(__VA_ARGS__), true)...};                        \
    } while (false)
#else
#define MEMLET_FOR_EACH(...) (static_cast<void>(__VA_ARGS__), ...)
#endif

#define MEMLET_NOINLINE __attribute__((noinline))

// For code that plans work rather than doing it. With -O3, GCC would spend seconds on vectors for its short loops.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#define MEMLET_PLANNING __attribute__((noinline, optimize("no-tree-loop-optimize", "no-tree-vectorize")))
#else
#define MEMLET_PLANNING MEMLET_NOINLINE
#endif

#define MEMLET_COLD __attribute__((noinline, cold))
