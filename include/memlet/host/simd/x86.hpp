#pragma once

// The instructions of SSE, AVX and AVX-512 that vector extensions cannot name.

#include <memlet/host/simd/intrinsics.hpp>
#include <memlet/host/simd/native.hpp>
#include <memlet/ops/registry.hpp>

namespace memlet::detail::host::inline MEMLET_ISA::simd {

#define MEMLET_X86_BASIC(T, Lanes, width, suffix)                                                                      \
    MEMLET_INLINE pack<T, Lanes> native(ops::sqrt, pack<T, Lanes> a) { return {width##_sqrt_##suffix(a.lanes)}; }      \
    MEMLET_INLINE pack<T, Lanes> native(lesser_or_second, pack<T, Lanes> a, pack<T, Lanes> b) {                        \
        return {width##_min_##suffix(a.lanes, b.lanes)};                                                               \
    }                                                                                                                  \
    MEMLET_INLINE pack<T, Lanes> native(greater_or_second, pack<T, Lanes> a, pack<T, Lanes> b) {                       \
        return {width##_max_##suffix(a.lanes, b.lanes)};                                                               \
    }

#define MEMLET_X86_ROUND(T, Lanes, instruction, operation, direction)                                                  \
    MEMLET_INLINE pack<T, Lanes> native(ops::operation, pack<T, Lanes> a) {                                            \
        return {instruction(a.lanes, (direction) | _MM_FROUND_NO_EXC)};                                                \
    }

#define MEMLET_X86_ROUNDING(T, Lanes, instruction)                                                                     \
    MEMLET_X86_ROUND(T, Lanes, instruction, floor, _MM_FROUND_TO_NEG_INF)                                              \
    MEMLET_X86_ROUND(T, Lanes, instruction, ceil, _MM_FROUND_TO_POS_INF)                                               \
    MEMLET_X86_ROUND(T, Lanes, instruction, trunc, _MM_FROUND_TO_ZERO)                                                 \
    MEMLET_X86_ROUND(T, Lanes, instruction, rint, _MM_FROUND_CUR_DIRECTION)

#define MEMLET_X86_FMA(T, Lanes, instruction)                                                                          \
    MEMLET_INLINE pack<T, Lanes> native(ops::fma, pack<T, Lanes> a, pack<T, Lanes> b, pack<T, Lanes> c) {              \
        return {instruction(a.lanes, b.lanes, c.lanes)};                                                               \
    }

#if defined(__SSE2__)
MEMLET_X86_BASIC(float, 4, _mm, ps)
MEMLET_X86_BASIC(double, 2, _mm, pd)
#endif

#define MEMLET_X86_DOT(parts, Lanes, Bits, sum)                                                                        \
    MEMLET_INLINE pack<std::int32_t, Lanes> native(add_products_of_##parts, pack<std::int32_t, Lanes> total,           \
                                                   pack<std::int32_t, Lanes> first,                                    \
                                                   pack<std::int32_t, Lanes> second) {                                 \
        const auto a = reinterpret_cast<Bits>(total.lanes), b = reinterpret_cast<Bits>(first.lanes),                   \
                   c = reinterpret_cast<Bits>(second.lanes);                                                           \
        const auto added = (sum);                                                                                      \
        return {reinterpret_cast<decltype(total.lanes)>(added)};                                                       \
    }

#if defined(__SSE2__)
MEMLET_X86_DOT(halves, 4, __m128i, _mm_add_epi32(a, _mm_madd_epi16(b, c)))
#endif
#if defined(__AVX2__)
MEMLET_X86_DOT(halves, 8, __m256i, _mm256_add_epi32(a, _mm256_madd_epi16(b, c)))
#endif
#if defined(__AVXVNNI__)
MEMLET_X86_DOT(bytes, 8, __m256i, _mm256_dpbusd_avx_epi32(a, c, b))
#endif
#if defined(MEMLET_HAS_AVX512) && defined(__AVX512VNNI__)
MEMLET_X86_DOT(bytes, 16, __m512i, _mm512_dpbusd_epi32(a, c, b))
#endif
#if defined(MEMLET_HAS_AVX512)
MEMLET_X86_DOT(halves, 16, __m512i, _mm512_add_epi32(a, _mm512_madd_epi16(b, c)))
#endif
#undef MEMLET_X86_DOT

#define MEMLET_X86_HALVES(Lanes, Bits, instruction)                                                                    \
    MEMLET_INLINE pack<std::uint64_t, Lanes> native(multiply_low_halves, pack<std::uint64_t, Lanes> a,                 \
                                                    pack<std::uint64_t, Lanes> b) {                                    \
        const auto products = instruction(reinterpret_cast<Bits>(a.lanes), reinterpret_cast<Bits>(b.lanes));           \
        return {reinterpret_cast<decltype(a.lanes)>(products)};                                                        \
    }

#if defined(__SSE2__)
MEMLET_X86_HALVES(2, __m128i, _mm_mul_epu32)
#endif
#if defined(__AVX2__)
MEMLET_X86_HALVES(4, __m256i, _mm256_mul_epu32)
#endif
#if defined(MEMLET_HAS_AVX512)
MEMLET_X86_HALVES(8, __m512i, _mm512_mul_epu32)
#endif
#undef MEMLET_X86_HALVES

#if defined(__SSE2__) && !defined(__SSE4_2__)
// Without a comparison of 64-bit integers, GCC would test each lane by itself.
MEMLET_INLINE pack<double, 2> native(select_by_sign, pack<double, 2> a, pack<double, 2> b, pack<double, 2> c) {
    const __m128d mask = _mm_castsi128_pd(_mm_shuffle_epi32(_mm_srai_epi32(_mm_castpd_si128(a.lanes), 31), 0xf5));
    return {_mm_or_pd(_mm_and_pd(mask, b.lanes), _mm_andnot_pd(mask, c.lanes))};
}
#endif

#if defined(__SSE4_1__)
MEMLET_X86_ROUNDING(float, 4, _mm_round_ps)
MEMLET_X86_ROUNDING(double, 2, _mm_round_pd)
#endif

#if defined(__AVX__)
MEMLET_X86_BASIC(float, 8, _mm256, ps)
MEMLET_X86_BASIC(double, 4, _mm256, pd)
MEMLET_X86_ROUNDING(float, 8, _mm256_round_ps)
MEMLET_X86_ROUNDING(double, 4, _mm256_round_pd)
#endif

#if defined(__FMA__)
MEMLET_X86_FMA(float, 4, _mm_fmadd_ps)
MEMLET_X86_FMA(double, 2, _mm_fmadd_pd)
MEMLET_X86_FMA(float, 8, _mm256_fmadd_ps)
MEMLET_X86_FMA(double, 4, _mm256_fmadd_pd)
#endif

#if defined(__F16C__)
MEMLET_INLINE pack<float, 4> native(ops::cast, pack<Eigen::half, 4> a) {
    return {_mm_cvtph_ps(__m128i{reinterpret_cast<long long>(a.lanes), 0})};
}
MEMLET_INLINE pack<Eigen::half, 4> native(ops::cast, pack<float, 4> a) {
    const __m128i halves = _mm_cvtps_ph(a.lanes, _MM_FROUND_TO_NEAREST_INT);
    return {reinterpret_cast<vector<Eigen::half, 4>>(halves[0])};
}
MEMLET_INLINE pack<float, 8> native(ops::cast, pack<Eigen::half, 8> a) {
    return {_mm256_cvtph_ps(reinterpret_cast<__m128i>(a.lanes))};
}
MEMLET_INLINE pack<Eigen::half, 8> native(ops::cast, pack<float, 8> a) {
    return {reinterpret_cast<vector<Eigen::half, 8>>(_mm256_cvtps_ph(a.lanes, _MM_FROUND_TO_NEAREST_INT))};
}
#endif

#define MEMLET_X86_SIGNS(bytes, lane_bytes, Register, bits)                                                            \
    template <int Lanes>                                                                                               \
        requires(Lanes * (lane_bytes) == (bytes) && sizeof(pack<bool, Lanes>) == (bytes))                              \
    MEMLET_INLINE std::uint64_t native(signs_of_lanes, pack<bool, Lanes> mask) {                                       \
        const auto a = __builtin_bit_cast(Register, mask);                                                             \
        return static_cast<std::make_unsigned_t<decltype(bits)>>(bits);                                                \
    }

#if defined(__SSE2__)
MEMLET_X86_SIGNS(16, 1, __m128i, _mm_movemask_epi8(a))
MEMLET_X86_SIGNS(16, 2, __m128i, _mm_movemask_epi8(_mm_packs_epi16(a, __m128i{})))
MEMLET_X86_SIGNS(16, 4, __m128, _mm_movemask_ps(a))
MEMLET_X86_SIGNS(16, 8, __m128d, _mm_movemask_pd(a))
#endif

#if defined(__AVX2__)
MEMLET_X86_SIGNS(32, 1, __m256i, _mm256_movemask_epi8(a))
MEMLET_X86_SIGNS(32, 2, __m256i,
                 _mm_movemask_epi8(_mm_packs_epi16(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1))))
MEMLET_X86_SIGNS(32, 4, __m256, _mm256_movemask_ps(a))
MEMLET_X86_SIGNS(32, 8, __m256d, _mm256_movemask_pd(a))
#endif

#if defined(__AVX2__)
// GCC's own choice is twice as slow.
template <int First> MEMLET_INLINE pack<float, 8> native(every_other_lane<First>, pack<float, 8> a, pack<float, 8> b) {
    const __m256 within_halves = _mm256_shuffle_ps(a.lanes, b.lanes, First == 0 ? 0x88 : 0xdd);
    return {_mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(within_halves), 0xd8))};
}
#endif

#if defined(MEMLET_HAS_AVX512)
MEMLET_X86_SIGNS(64, 1, __m512i, _mm512_movepi8_mask(a))
MEMLET_X86_SIGNS(64, 2, __m512i, _mm512_movepi16_mask(a))
MEMLET_X86_SIGNS(64, 4, __m512i, _mm512_movepi32_mask(a))
MEMLET_X86_SIGNS(64, 8, __m512i, _mm512_movepi64_mask(a))

// Zero-masking forms with a full mask are the plain instructions. The plain intrinsics pass an uninitialised operand,
// about which GCC 12 warns in the user's code.
#define MEMLET_AVX512_REAL(T, Lanes, suffix, all)                                                                      \
    MEMLET_INLINE pack<T, Lanes> native(ops::sqrt, pack<T, Lanes> a) {                                                 \
        return {_mm512_maskz_sqrt_##suffix(all, a.lanes)};                                                             \
    }                                                                                                                  \
    MEMLET_INLINE pack<T, Lanes> native(lesser_or_second, pack<T, Lanes> a, pack<T, Lanes> b) {                        \
        return {_mm512_maskz_min_##suffix(all, a.lanes, b.lanes)};                                                     \
    }                                                                                                                  \
    MEMLET_INLINE pack<T, Lanes> native(greater_or_second, pack<T, Lanes> a, pack<T, Lanes> b) {                       \
        return {_mm512_maskz_max_##suffix(all, a.lanes, b.lanes)};                                                     \
    }                                                                                                                  \
    MEMLET_INLINE pack<T, Lanes> native(lesser_or_nan, pack<T, Lanes> a, pack<T, Lanes> b) {                           \
        return {_mm512_mask_min_##suffix(a.lanes, _mm512_cmpord_##suffix##_mask(a.lanes, a.lanes), a.lanes, b.lanes)}; \
    }                                                                                                                  \
    MEMLET_INLINE pack<T, Lanes> native(greater_or_nan, pack<T, Lanes> a, pack<T, Lanes> b) {                          \
        return {_mm512_mask_max_##suffix(a.lanes, _mm512_cmpord_##suffix##_mask(a.lanes, a.lanes), a.lanes, b.lanes)}; \
    }                                                                                                                  \
    MEMLET_INLINE pack<T, Lanes> native(scale_by_power_of_two, pack<T, Lanes> a, pack<T, Lanes> b) {                   \
        return {_mm512_maskz_scalef_##suffix(all, a.lanes, b.lanes)};                                                  \
    }                                                                                                                  \
    MEMLET_INLINE bool native(holds_nan, pack<T, Lanes> a) {                                                           \
        return _mm512_cmpunord_##suffix##_mask(a.lanes, a.lanes) != 0;                                                 \
    }
#define MEMLET_AVX512_ROUND_FLOATS(a, mode) _mm512_maskz_roundscale_ps(0xffff, a, mode)
#define MEMLET_AVX512_ROUND_DOUBLES(a, mode) _mm512_maskz_roundscale_pd(0xff, a, mode)

MEMLET_AVX512_REAL(float, 16, ps, 0xffff)
MEMLET_AVX512_REAL(double, 8, pd, 0xff)
MEMLET_X86_FMA(float, 16, _mm512_fmadd_ps)
MEMLET_X86_FMA(double, 8, _mm512_fmadd_pd)

// Without optimisation GCC spells these intrinsics as macros, which pass the mask as a signed number.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-conversion"
MEMLET_X86_ROUNDING(float, 16, MEMLET_AVX512_ROUND_FLOATS)
MEMLET_X86_ROUNDING(double, 8, MEMLET_AVX512_ROUND_DOUBLES)
#pragma GCC diagnostic pop

MEMLET_INLINE pack<float, 16> native(ops::cast, pack<Eigen::half, 16> a) {
    return {_mm512_maskz_cvtph_ps(0xffff, reinterpret_cast<__m256i>(a.lanes))};
}
MEMLET_INLINE pack<Eigen::half, 16> native(ops::cast, pack<float, 16> a) {
    const __m256i halves = _mm512_maskz_cvtps_ph(0xffff, a.lanes, _MM_FROUND_TO_NEAREST_INT);
    return {reinterpret_cast<vector<Eigen::half, 16>>(halves)};
}

/// One bit for each byte of the first `count` elements; `count` is at least 1.
template <class T> MEMLET_INLINE std::uint64_t first_bytes(int count) {
    return ~std::uint64_t{0} >> (64 - (count * int{sizeof(T)}));
}

#define MEMLET_AVX512_MASKED(bytes, width, Register, Mask)                                                             \
    template <class T, int Lanes>                                                                                      \
        requires(vector_backed<T, Lanes> && sizeof(T) * Lanes == (bytes))                                              \
    MEMLET_INLINE pack<T, Lanes> native(masked_load<T, Lanes>, const void* from, int count) {                          \
        const Register loaded = width##_maskz_loadu_epi8(static_cast<Mask>(first_bytes<T>(count)), from);              \
        return __builtin_bit_cast(pack<T, Lanes>, loaded);                                                             \
    }                                                                                                                  \
    template <class T, int Lanes>                                                                                      \
        requires(vector_backed<T, Lanes> && sizeof(T) * Lanes == (bytes))                                              \
    MEMLET_INLINE pack<T, Lanes> native(masked_load_between<T, Lanes>, const void* from, int begin, int end) {         \
        const std::uint64_t wanted = first_bytes<T>(end) & (~std::uint64_t{0} << (begin * int{sizeof(T)}));            \
        return __builtin_bit_cast(pack<T, Lanes>, width##_maskz_loadu_epi8(static_cast<Mask>(wanted), from));          \
    }                                                                                                                  \
    template <class T, int Lanes>                                                                                      \
        requires(vector_backed<T, Lanes> && sizeof(T) * Lanes == (bytes))                                              \
    MEMLET_INLINE void native(masked_store, void* to, pack<T, Lanes> a, int count) {                                   \
        width##_mask_storeu_epi8(to, static_cast<Mask>(first_bytes<T>(count)), __builtin_bit_cast(Register, a));       \
    }

MEMLET_AVX512_MASKED(16, _mm, __m128i, __mmask16)
MEMLET_AVX512_MASKED(32, _mm256, __m256i, __mmask32)
MEMLET_AVX512_MASKED(64, _mm512, __m512i, __mmask64)

#undef MEMLET_AVX512_REAL
#undef MEMLET_AVX512_ROUND_FLOATS
#undef MEMLET_AVX512_ROUND_DOUBLES
#undef MEMLET_AVX512_MASKED

#elif defined(__AVX2__)
// AVX2's masked store is left out: on AMD processors it is slower than a few plain stores.
template <class T, int Lanes>
    requires(vector_backed<T, Lanes> && sizeof(T) >= 4 && sizeof(T) * Lanes == 32)
MEMLET_INLINE pack<T, Lanes> native(masked_load<T, Lanes>, const void* from, int count) {
    const __m256i positions = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    const __m256i wanted = _mm256_cmpgt_epi32(_mm256_set1_epi32(count * int{sizeof(T) / 4}), positions);
    const __m256 loaded = _mm256_maskload_ps(static_cast<const float*>(from), wanted);
    return __builtin_bit_cast(pack<T, Lanes>, loaded);
}

template <class T, int Lanes>
    requires(vector_backed<T, Lanes> && sizeof(T) >= 4 && sizeof(T) * Lanes == 32)
MEMLET_INLINE pack<T, Lanes> native(masked_load_between<T, Lanes>, const void* from, int begin, int end) {
    const __m256i positions = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    const __m256i wanted =
        _mm256_andnot_si256(_mm256_cmpgt_epi32(_mm256_set1_epi32(begin * int{sizeof(T) / 4}), positions),
                            _mm256_cmpgt_epi32(_mm256_set1_epi32(end * int{sizeof(T) / 4}), positions));
    return __builtin_bit_cast(pack<T, Lanes>, _mm256_maskload_ps(static_cast<const float*>(from), wanted));
}
#endif

#define MEMLET_X86_PERMUTE(size, Lanes, Register, instruction)                                                         \
    template <class T>                                                                                                 \
        requires(vector_backed<T, Lanes> && sizeof(T) == (size))                                                       \
    MEMLET_INLINE pack<T, Lanes> native(permute, pack<T, Lanes> a, pack<unsigned_like<T>, Lanes> places) {             \
        const auto from = __builtin_bit_cast(Register, a);                                                             \
        const auto at = __builtin_bit_cast(Register, places);                                                          \
        return __builtin_bit_cast(pack<T, Lanes>, instruction);                                                        \
    }

#if defined(__AVX2__)
MEMLET_X86_PERMUTE(4, 8, __m256i, _mm256_permutevar8x32_epi32(from, at))
#endif
#if defined(MEMLET_HAS_AVX512)
MEMLET_X86_PERMUTE(4, 16, __m512i, _mm512_maskz_permutexvar_epi32(0xffff, at, from))
MEMLET_X86_PERMUTE(8, 8, __m512i, _mm512_maskz_permutexvar_epi64(0xff, at, from))
#endif

#undef MEMLET_X86_PERMUTE
#undef MEMLET_X86_BASIC
#undef MEMLET_X86_ROUND
#undef MEMLET_X86_ROUNDING
#undef MEMLET_X86_FMA
#undef MEMLET_X86_SIGNS

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
