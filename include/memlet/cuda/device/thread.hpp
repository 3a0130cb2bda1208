#pragma once

// The thread context: all that device code knows of the machine. The tests put another in its place, and so run the
// same kernel bodies on the host.

#include <memlet/cuda/device/limits.hpp>
#include <memlet/support/config.hpp>

#include <cooperative_groups.h>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::cuda::thread {

MEMLET_DEVICE int index() { return static_cast<int>(threadIdx.x); }
MEMLET_DEVICE int block_threads() { return static_cast<int>(blockDim.x); }
MEMLET_DEVICE int block() { return static_cast<int>(blockIdx.x); }
MEMLET_DEVICE int blocks() { return static_cast<int>(gridDim.x); }

MEMLET_DEVICE void sync_warp(unsigned lanes) { __syncwarp(lanes); }
MEMLET_DEVICE void sync_block() { __syncthreads(); }
/// Only in a cooperative launch.
MEMLET_DEVICE void sync_grid() { cooperative_groups::this_grid().sync(); }

/// The word of the lane whose number differs from this one's by the bits of `distance`. Orders no memory.
MEMLET_DEVICE unsigned shuffle_xor(unsigned lanes, unsigned word, int distance) {
    return __shfl_xor_sync(lanes, word, distance);
}

MEMLET_DEVICE unsigned shuffle(unsigned lanes, unsigned word, int lane) { return __shfl_sync(lanes, word, lane); }

/// The block's dynamic shared memory.
MEMLET_DEVICE std::byte* shared() {
    extern __shared__ __align__(16) unsigned char memlet_shared[];
    return reinterpret_cast<std::byte*>(memlet_shared);
}

/// As one instruction. nvcc may split a store through a struct into four.
MEMLET_DEVICE void store_16_bytes(void* address, const unsigned (&words)[4]) {
    asm volatile("st.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(words[0]), "r"(words[1]), "r"(words[2]),
                 "r"(words[3])
                 : "memory");
}

/// After a plain cast, nvcc would go on computing in 64 bits. It does not see that two calls give the same.
MEMLET_DEVICE int low_word(std::int64_t number) {
    int word;
    asm("cvt.u32.u64 %0, %1;" : "=r"(word) : "l"(number));
    return word;
}

MEMLET_DEVICE unsigned high_product(unsigned a, unsigned b) { return __umulhi(a, b); }

/// Of memory that nothing writes during the launch. The compiler may then move the load ahead of any store.
template <class T> MEMLET_DEVICE T load_read_only(const T* address) { return __ldg(address); }

// Atomics order no other memory. A `Word` is `unsigned` or `unsigned long long`.

/// For a word, a `float` or a `double`.
template <class T> MEMLET_DEVICE void atomic_add(T* address, T value) { atomicAdd(address, value); }
template <class Word> MEMLET_DEVICE Word compare_and_swap(Word* address, Word expected, Word desired) {
    return atomicCAS(address, expected, desired);
}
template <class Word> MEMLET_DEVICE Word atomic_load(const Word* address) {
    return *static_cast<const volatile Word*>(address);
}
template <class Word> MEMLET_DEVICE void atomic_store(Word* address, Word value) {
    *static_cast<volatile Word*>(address) = value;
}

template <class Body> __global__ void kernel(const Body body) { body(); }

/// What CUDA's launch functions take, with a `Body` as the one argument.
template <class Body> const void* kernel_for() { return reinterpret_cast<const void*>(&kernel<Body>); }

} // namespace memlet::detail::cuda::thread
