#pragma once

// BLAS and the engine apply alpha to each piece of a long sum, and a huge one may make a piece overflow. BLAS also
// skips a product whose alpha is 0, which would lose a NaN, and scales a vector before it sums. In those cases the
// product is formed unscaled, and scaled afterwards.

#include <memlet/host/gemm/engine.hpp>

#include <cmath>
#include <complex>
#include <concepts>
#include <cstddef>
#include <vector>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class T> MEMLET_INLINE bool must_scale_late(T alpha, bool is_vector) {
    if (alpha == T{1} || alpha == T{-1}) return false;
    return is_vector || alpha == T{0} || !(std::abs(std::real(alpha)) + std::abs(std::imag(alpha)) < 0x1p24F);
}

/// `multiply(product, operands)` forms the product.
template <class T>
MEMLET_COLD void multiply_then_scale(const engine::shape& all, const engine::operands<T>& data, const void* product,
                                     void (*multiply)(const void*, const engine::operands<T>&)) {
    const engine::axes results = engine::axes_of_results(all);
    std::vector<T> old;
    if (data.beta != T{0})
        engine::for_each_offset(results, [&](const engine::offsets& at) { old.push_back(data.c[at.c]); });
    multiply(product, {data.a, data.b, data.c, T{1}, T{0}, data.scaling_kernel});
    std::size_t next = 0;
    engine::for_each_offset(results, [&](const engine::offsets& at) {
        data.c[at.c] *= data.alpha;
        if (!old.empty()) data.c[at.c] += data.beta * old[next++];
    });
}

/// Calls `multiply(operands)` for a `Product` that has results and terms. `shape()` gives its shape.
template <class Product, class Shape, class Multiply>
MEMLET_INLINE void multiply_scaled(const engine::operands<typename Product::T>& data, [[maybe_unused]] bool is_vector,
                                   [[maybe_unused]] const Shape& shape, const Multiply& multiply) {
    using T = typename Product::T;
    if constexpr (Product::has_real_alpha) {
        if (must_scale_late(data.alpha, is_vector)) [[unlikely]]
            return multiply_then_scale<T>(shape(), data, &multiply,
                                          [](const void* erased, const engine::operands<T>& plain) {
                                              (*static_cast<const Multiply*>(erased))(plain);
                                          });
    }
    multiply(data);
}

} // namespace memlet::detail::host::inline MEMLET_ISA
