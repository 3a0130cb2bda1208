#pragma once

// Hopper's products of tiles, which only a build for `sm_90a` has. The four warps of a warpgroup start one together,
// and go on while it runs. Its registers must be left alone until it has been awaited.

#include <memlet/support/config.hpp>

#include <cuda_fp16.h>

#include <concepts>
#include <cstdint>

namespace memlet::detail::cuda::warpgroup {

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
inline constexpr bool is_there = true;
#else
inline constexpr bool is_there = false;
#endif

/// A place in the first of some rows of 128 bytes in shared memory, which are swizzled as those of a `shared_tile`.
struct descriptor {
    std::uint64_t bits;

    MEMLET_DEVICE explicit descriptor(const void* start) {
        constexpr std::uint64_t swizzle_128 = std::uint64_t{1} << 62, eight_rows = std::uint64_t{1024 / 16} << 32;
        bits = swizzle_128 | eight_rows | (__cvta_generic_to_shared(start) & 0x3FFFFU) / 16;
    }

    MEMLET_DEVICE descriptor after(int bytes) const {
        descriptor moved = *this;
        moved.bits += static_cast<unsigned>(bytes / 16);
        return moved;
    }
};

/// Lets products see what this thread has written to shared memory, after the next barrier.
MEMLET_DEVICE void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// Around products that are awaited as one.
MEMLET_DEVICE void open_batch() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
MEMLET_DEVICE void close_batch() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits for all batches but the latest few.
template <int Running> MEMLET_DEVICE void await() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Running) : "memory");
}

/// The compiler cannot see that a product uses its registers until it has been awaited. This keeps other uses of them
/// on their side of `open_batch` or `await`.
template <int Parts> MEMLET_DEVICE void pin(float (&c)[Parts][4]) {
    MEMLET_UNROLLED
    for (int n = 0; n < 4 * Parts; ++n) asm volatile("" : "+f"(c[n / 4][n % 4])::"memory");
}

#define MEMLET_PART(n) "+f"(c[n][0]), "+f"(c[n][1]), "+f"(c[n][2]), "+f"(c[n][3])
#define MEMLET_START_PRODUCT(type, operands, ...)                                                                      \
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32." type "." type                                           \
                 " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, "   \
                 "%21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, " operands ";"                               \
                 : MEMLET_PART(0), MEMLET_PART(1), MEMLET_PART(2), MEMLET_PART(3), MEMLET_PART(4), MEMLET_PART(5),     \
                   MEMLET_PART(6), MEMLET_PART(7)                                                                      \
                 : __VA_ARGS__)
#define MEMLET_START_PRODUCT_OF(Half, ...)                                                                             \
    if constexpr (std::same_as<Half, __half>)                                                                          \
        MEMLET_START_PRODUCT("f16", __VA_ARGS__);                                                                      \
    else                                                                                                               \
        MEMLET_START_PRODUCT("bf16", __VA_ARGS__)

/// C = A B or C += A B, for 64 x 16 times 16 x 64. Each warp has 16 rows of A and C, laid out as for
/// `thread::multiply_add`. A row in shared memory is a column of B, unless B is there `ByRows`.
template <class Half, bool Adds, bool ByRows>
MEMLET_DEVICE void start_product(float (*c)[4], const unsigned (&a)[4], descriptor b) {
    MEMLET_START_PRODUCT_OF(Half, "{%32, %33, %34, %35}, %36, %37, 1, 1, %38", "r"(a[0]), "r"(a[1]), "r"(a[2]),
                            "r"(a[3]), "l"(b.bits), "n"(int{Adds}), "n"(int{ByRows}));
}

template <class Half, bool Adds, bool ByRows>
MEMLET_DEVICE void start_product(float (*c)[4], descriptor a, descriptor b) {
    MEMLET_START_PRODUCT_OF(Half, "%32, %33, %34, 1, 1, 0, %35", "l"(a.bits), "l"(b.bits), "n"(int{Adds}),
                            "n"(int{ByRows}));
}

#undef MEMLET_START_PRODUCT_OF
#undef MEMLET_START_PRODUCT
#undef MEMLET_PART

} // namespace memlet::detail::cuda::warpgroup
