#pragma once

// Stores that bypass the caches. They spare the read that an ordinary store makes of each line it is about to replace.

#include <memlet/host/simd/intrinsics.hpp>
#include <memlet/host/simd/pack.hpp>

#include <concepts>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

#if defined(__AVX__)
inline constexpr int stream_bytes = 32;
#elif defined(__SSE2__)
inline constexpr int stream_bytes = 16;
#else
inline constexpr int stream_bytes = 0;
#endif

template <class T, int Lanes>
concept streamable =
    stream_bytes > 0 && vector_backed<T, Lanes> && !std::same_as<T, bool> && int{sizeof(T)} * Lanes >= stream_bytes;

/// `to` must be aligned to the whole pack.
template <class T, int Lanes>
    requires streamable<T, Lanes>
MEMLET_INLINE void stream([[maybe_unused]] T* to, [[maybe_unused]] pack<T, Lanes> a) {
    if constexpr (int{sizeof(T)} * Lanes > stream_bytes) {
        stream(to, low_half(a));
        stream(to + (Lanes / 2), high_half(a));
    } else {
#if defined(__AVX__)
        _mm256_stream_si256(reinterpret_cast<__m256i*>(to), __builtin_bit_cast(__m256i, a.lanes));
#elif defined(__SSE2__)
        _mm_stream_si128(reinterpret_cast<__m128i*>(to), __builtin_bit_cast(__m128i, a.lanes));
#endif
    }
}

/// Makes this thread's streamed stores visible to the others.
MEMLET_INLINE void finish_streaming() {
#if defined(__SSE2__)
    _mm_sfence();
#endif
}

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
