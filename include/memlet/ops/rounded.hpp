#pragma once

// Compilers fuse a product into an addition that reads it, and so skip its rounding. Where a product has other readers
// too, they would disagree: `t - t` would not be 0.

#include <memlet/ops/arithmetic.hpp>
#include <memlet/support/config.hpp>

#include <concepts>

namespace memlet::detail::ops {

/// Hides from the compiler how a real, or a vector of them, was made. It takes no instruction.
template <class T> MEMLET_INLINE T hide_origin(T value) {
#if defined(__x86_64__) && (defined(__FMA__) || defined(__FMA4__) || defined(__AVX512F__))
    if constexpr (sizeof(T) == 8 && !std::floating_point<T>)
        asm("" : "+m"(value)); // Clang has no register for a vector of two floats.
    else
        asm("" : "+v"(value));
#elif defined(__aarch64__)
    asm("" : "+w"(value));
#elif !defined(__x86_64__)
    asm("" : "+m"(value));
#endif
    return value;
}

/// `Op`, with its result rounded whatever reads it.
template <class Op> struct rounded {
    using operation = Op;
    static constexpr description about = Op::about;

    MEMLET_EITHER_SIDE
    template <std::floating_point T, class... Rest> MEMLET_HOST_DEVICE static T apply(T first, Rest... rest) {
#if defined(__CUDA_ARCH__)
        if constexpr (std::same_as<Op, multiply>)
            return product(first, rest...);
        else
            return product(Op::apply(first, rest...), T{1});
#else
        return hide_origin(Op::apply(first, rest...));
#endif
    }

#if defined(__CUDACC__)
private:
    MEMLET_DEVICE static float product(float a, float b) { return __fmul_rn(a, b); }
    MEMLET_DEVICE static double product(double a, double b) { return __dmul_rn(a, b); }
#endif
};

template <class Op> inline constexpr bool is_rounded = false;
template <class Op> inline constexpr bool is_rounded<rounded<Op>> = true;

} // namespace memlet::detail::ops
