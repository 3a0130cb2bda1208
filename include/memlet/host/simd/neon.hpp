#pragma once

// The instructions of 64-bit NEON that vector extensions cannot name.

#include <memlet/host/simd/native.hpp>
#include <memlet/ops/registry.hpp>

#if defined(MEMLET_HAS_NEON)
#include <arm_neon.h>
#endif

namespace memlet::detail::host::inline MEMLET_ISA::simd {

#if defined(MEMLET_HAS_NEON)

#define MEMLET_NEON_UNARY(T, Lanes, operation, instruction)                                                            \
    MEMLET_INLINE pack<T, Lanes> native(ops::operation, pack<T, Lanes> a) { return {instruction(a.lanes)}; }

#define MEMLET_NEON_REAL(T, Lanes, suffix)                                                                             \
    MEMLET_NEON_UNARY(T, Lanes, sqrt, vsqrt##suffix)                                                                   \
    MEMLET_NEON_UNARY(T, Lanes, floor, vrndm##suffix)                                                                  \
    MEMLET_NEON_UNARY(T, Lanes, ceil, vrndp##suffix)                                                                   \
    MEMLET_NEON_UNARY(T, Lanes, trunc, vrnd##suffix)                                                                   \
    MEMLET_NEON_UNARY(T, Lanes, rint, vrndi##suffix)                                                                   \
    MEMLET_NEON_UNARY(T, Lanes, round, vrnda##suffix)                                                                  \
    MEMLET_INLINE pack<T, Lanes> native(ops::min, pack<T, Lanes> a, pack<T, Lanes> b) {                                \
        return {vmin##suffix(a.lanes, b.lanes)};                                                                       \
    }                                                                                                                  \
    MEMLET_INLINE pack<T, Lanes> native(ops::max, pack<T, Lanes> a, pack<T, Lanes> b) {                                \
        return {vmax##suffix(a.lanes, b.lanes)};                                                                       \
    }                                                                                                                  \
    MEMLET_INLINE pack<T, Lanes> native(ops::fma, pack<T, Lanes> a, pack<T, Lanes> b, pack<T, Lanes> c) {              \
        return {vfma##suffix(c.lanes, a.lanes, b.lanes)};                                                              \
    }

MEMLET_NEON_REAL(float, 2, _f32)
MEMLET_NEON_REAL(float, 4, q_f32)
MEMLET_NEON_REAL(double, 2, q_f64)

#undef MEMLET_NEON_UNARY
#undef MEMLET_NEON_REAL

MEMLET_INLINE pack<float, 4> native(ops::cast, pack<Eigen::half, 4> a) {
    return {vcvt_f32_f16(vreinterpret_f16_u16(a.lanes))};
}
MEMLET_INLINE pack<Eigen::half, 4> native(ops::cast, pack<float, 4> a) {
    return {vreinterpret_u16_f16(vcvt_f16_f32(a.lanes))};
}

#endif

} // namespace memlet::detail::host::inline MEMLET_ISA::simd
