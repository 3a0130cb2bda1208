#pragma once

// BLAS skips a product whose alpha is 0, which would lose a NaN, and scales a vector before it sums, which may leave
// the range. Such a product is formed unscaled, a block at a time, and scaled afterwards.

#include <memlet/host/gemm/call.hpp>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::products {

template <class T> bool library_may_scale(const gemm_call<T>& call) {
    if (call.alpha == T{1} || call.alpha == T{-1}) return true;
    return call.m > 1 && call.n > 1 && call.alpha != T{0} && std::isfinite(std::abs(call.alpha));
}

template <class Backend, class T> MEMLET_NOINLINE void multiply_then_scale(const gemm_call<T>& call, int threads) {
    constexpr std::int64_t room = 32768 / sizeof(T);
    const std::int64_t width = std::min(call.n, std::max<std::int64_t>(room / call.m, 64));
    const std::int64_t height = room / width;
    alignas(64) T sums[room];
    for (std::int64_t row = 0; row < call.m; row += height) {
        for (std::int64_t column = 0; column < call.n; column += width) {
            gemm_call<T> block =
                block_of(call, row, std::min(height, call.m - row), column, std::min(width, call.n - column));
            block.alpha = 1, block.beta = 0, block.c = {sums, block.n, 1};
            Backend::multiply(block, threads);
            for (std::int64_t r = 0; r < block.m; ++r) {
                for (std::int64_t c = 0; c < block.n; ++c) {
                    T& result = at(call.c, row + r, column + c);
                    const T scaled = call.alpha * at(block.c, r, c);
                    result = call.beta == T{0} ? scaled : scaled + (call.beta == T{1} ? result : call.beta * result);
                }
            }
        }
    }
}

/// For dense operands, none of them empty.
template <class Backend, class T> void multiply_scaled(const gemm_call<T>& call, int threads) {
    if (library_may_scale(call))
        Backend::multiply(call, threads);
    else
        multiply_then_scale<Backend>(call, threads);
}

} // namespace memlet::detail::host::inline MEMLET_ISA::products
