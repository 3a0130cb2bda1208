#pragma once

// BLAS and the engine apply alpha to each piece of a long sum, and a huge one may make a piece overflow. BLAS also
// skips a product whose alpha is 0, which would lose a NaN, and scales a vector before it sums. In those cases the
// product is formed unscaled, and scaled afterwards.

#include <memlet/host/gemm/engine.hpp>
#include <memlet/host/gemm/product.hpp>

#include <cmath>
#include <complex>
#include <concepts>
#include <cstddef>
#include <span>
#include <vector>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class T> MEMLET_INLINE bool must_scale_late(T alpha, bool is_vector) {
    if (alpha == T{1} || alpha == T{-1}) return false;
    return is_vector || alpha == T{0} || !(std::abs(std::real(alpha)) + std::abs(std::imag(alpha)) < 0x1p24F);
}

/// `multiply(operands)` forms the product.
template <class T, class Multiply>
MEMLET_COLD void multiply_then_scale(const engine::shape& all, const engine::operands<T>& data,
                                     const Multiply& multiply) {
    const engine::axes results = engine::axes_of_results(all);
    std::vector<T> old;
    if (data.beta != T{0})
        engine::for_each_offset(results, [&](const engine::offsets& at) { old.push_back(data.c[at.c]); });
    engine::operands<T> unscaled = data;
    unscaled.alpha = 1, unscaled.beta = 0;
    multiply(unscaled);
    std::size_t next = 0;
    engine::for_each_offset(results, [&](const engine::offsets& at) {
        data.c[at.c] *= data.alpha;
        if (!old.empty()) data.c[at.c] += data.beta * old[next++];
    });
}

/// Calls `multiply(operands)` for a product that has results and terms.
template <class T, class Multiply>
MEMLET_INLINE void multiply_scaled([[maybe_unused]] const product_kind& kind,
                                   [[maybe_unused]] std::span<const product_axis> axes, const engine::operands<T>& data,
                                   [[maybe_unused]] bool is_vector, const Multiply& multiply) {
    if constexpr (!std::integral<T>)
        if (kind.has_real_alpha && must_scale_late(data.alpha, is_vector)) [[unlikely]]
            return multiply_then_scale(shape_of(kind, axes), data, multiply);
    multiply(data);
}

} // namespace memlet::detail::host::inline MEMLET_ISA
