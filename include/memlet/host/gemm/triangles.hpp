#pragma once

// Products of which half is enough: only a triangle is wanted, or a matrix is multiplied by its own transpose.

#include <memlet/host/gemm/call.hpp>
#include <memlet/host/map/transpose.hpp>
#include <memlet/host/threads/parallel.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::products {

template <class T> bool is_symmetric(const gemm_call<T>& call) {
    return call.m == call.n && call.a.data == call.b.data && call.a.row_stride == call.b.column_stride &&
           call.a.column_stride == call.b.row_stride;
}

/// Copies the lower triangle of a dense square matrix to the upper.
template <class T> void mirror(matrix<T> c, std::int64_t size, int threads) {
    constexpr std::int64_t band = 32;
    const int parts = static_cast<int>(std::clamp<std::int64_t>(size / 256, 1, threads));
    for_each_part(parts, [=](int part) {
        for (std::int64_t first = part * band; first < size; first += parts * band) {
            const std::int64_t end = std::min(first + band, size);
            for (std::int64_t row = first; row < end; ++row)
                for (std::int64_t column = sizeof(T) > 8 ? 0 : first; column < row; ++column)
                    at(c, column, row) = at(c, row, column);
            if constexpr (sizeof(T) <= 8) {
                const bool by_rows = c.column_stride == 1;
                const std::int64_t stride = by_rows ? c.row_stride : c.column_stride;
                transposer<simd::signed_like<T>>::copy(&at(c, first, 0), stride, &at(c, 0, first), stride,
                                                       by_rows ? first : end - first, by_rows ? end - first : first);
            }
        }
    });
}

/// For dense operands. Returns false, with nothing done, if the whole product is the better way.
template <class Backend, class T> MEMLET_PLANNING bool multiply_by_triangle(const gemm_call<T>& call, int threads) {
    constexpr std::int64_t smallest = 64;
    if (call.m < smallest || call.k < 16) return false;
    if constexpr (requires { Backend::multiply_symmetric(call, threads); }) {
        if (is_symmetric(call) && (call.is_lower_triangle || call.beta == T{0}) &&
            Backend::multiply_symmetric(call, threads)) {
            if (!call.is_lower_triangle) mirror(call.c, call.m, threads);
            return true;
        }
    }
    if (!call.is_lower_triangle) return false;
    const std::int64_t band = std::max(smallest, call.m / 8 / 16 * 16);
    for (std::int64_t first = 0; first < call.m; first += band) {
        const std::int64_t rows = std::min(band, call.m - first);
        Backend::multiply(block_of(call, first, rows, 0, first + rows), threads);
    }
    return true;
}

} // namespace memlet::detail::host::inline MEMLET_ISA::products
