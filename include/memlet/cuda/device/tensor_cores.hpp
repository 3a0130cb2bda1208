#pragma once

// The instructions of compute capability 8.0 for tiles of a half type. All the lanes of a warp call them together.

#include <memlet/cuda/device/thread.hpp>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <concepts>
#include <cstddef>

namespace memlet::detail::cuda::thread {

/// The first place in the block's dynamic shared memory, from `start` on, that is aligned so.
MEMLET_DEVICE std::byte* aligned_shared(int start, unsigned alignment) {
    std::byte* const first = shared() + start;
    return first + ((0U - static_cast<unsigned>(__cvta_generic_to_shared(first))) % alignment);
}

/// Starts to copy 16 bytes to shared memory, or to clear them if `is_read` is false.
MEMLET_DEVICE void start_copy(void* to, const void* from, bool is_read) {
    asm volatile(
        "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(to))),
        "l"(from), "r"(is_read ? 16 : 0)
        : "memory");
}

/// Those that this thread has started.
MEMLET_DEVICE void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

/// Loads four 8 x 8 matrices from shared memory. Lane `8 m + r` names row r of matrix m, and lane `4 r + c` gets its
/// elements 2c and 2c + 1; or those of column r, if it is `Transposed`.
template <bool Transposed> MEMLET_DEVICE void load_matrices(unsigned (&words)[4], const void* row) {
    const auto address = static_cast<unsigned>(__cvta_generic_to_shared(row));
    if constexpr (Transposed)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(address)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(address)
                     : "memory");
}

/// C += A B, for 16 x 16 times 16 x 8. Each word is a lane's part of an 8 x 8 matrix, as `load_matrices` gives it: of
/// A's by columns, and of B's transposed. C is laid out like the left half of A.
template <class Half>
MEMLET_DEVICE void multiply_add(float (&c)[4], const unsigned (&a)[4], unsigned upper_b, unsigned lower_b) {
#define MEMLET_MULTIPLY_ADD(type)                                                                                      \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                                                         \
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                         \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                                               \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(upper_b), "r"(lower_b))
    if constexpr (std::same_as<Half, __half>)
        MEMLET_MULTIPLY_ADD("f16");
    else
        MEMLET_MULTIPLY_ADD("bf16");
#undef MEMLET_MULTIPLY_ADD
}

/// Two neighbours of a row, rounded, as one word.
template <class Half> MEMLET_DEVICE unsigned rounded_pair(float first, float second) {
    unsigned word;
    if constexpr (std::same_as<Half, __half>)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(second), "f"(first));
    return word;
}

/// Within 2 ULP, and 0 for what would be subnormal.
MEMLET_DEVICE float quick_exp2(float exponent) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
    return power;
}

/// Has the compiler keep a float as it is now, and not work it out again later.
template <class T> MEMLET_DEVICE void settle([[maybe_unused]] T& value) {
    if constexpr (std::same_as<T, float>) asm("" : "+f"(value));
}

/// Never fused with a product that made `a`.
MEMLET_DEVICE float difference(float a, float b) { return __fsub_rn(a, b); }

} // namespace memlet::detail::cuda::thread
