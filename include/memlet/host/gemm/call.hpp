#pragma once

// The description of a matrix product, and which of its operands BLAS can take as they are.

#include <memlet/host/isa.hpp>

#include <cstdint>
#include <optional>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Strides are in elements, and mean nothing on an axis of extent 1.
template <class T> struct matrix {
    T* data;
    std::int64_t row_stride, column_stride;
};

/// C = alpha * A * B + beta * C, where A is m by k and B is k by n. A and B may have any strides; C overlaps neither
/// itself nor them. A term whose factor is 0 is not read.
template <class T> struct gemm_call {
    std::int64_t m, n, k;
    T alpha;
    matrix<const T> a, b;
    T beta;
    matrix<T> c;
    bool is_lower_triangle = false;        // C is square, and may be left as it is above the diagonal
    std::optional<T> a_scale{}, b_scale{}; // each element is multiplied by its own before it meets another
};

namespace products {

template <class T> T& at(const matrix<T>& x, std::int64_t row, std::int64_t column) {
    return x.data[(row * x.row_stride) + (column * x.column_stride)];
}

template <class T> matrix<T> starting_at(const matrix<T>& x, std::int64_t row, std::int64_t column) {
    return {&at(x, row, column), x.row_stride, x.column_stride};
}

template <class T> matrix<T> transposed(const matrix<T>& x) { return {x.data, x.column_stride, x.row_stride}; }

/// The same product, as C' = B' A'.
template <class T> gemm_call<T> transposed(const gemm_call<T>& call) {
    return {call.n,
            call.m,
            call.k,
            call.alpha,
            transposed(call.b),
            transposed(call.a),
            call.beta,
            transposed(call.c),
            false,
            call.b_scale,
            call.a_scale};
}

/// The product that gives one block of C.
template <class T>
gemm_call<T> block_of(const gemm_call<T>& call, std::int64_t row, std::int64_t rows, std::int64_t column,
                      std::int64_t columns) {
    return {rows,
            columns,
            call.k,
            call.alpha,
            starting_at(call.a, row, 0),
            starting_at(call.b, 0, column),
            call.beta,
            starting_at(call.c, row, column),
            false,
            call.a_scale,
            call.b_scale};
}

/// Contiguous rows or columns that do not overlap, `leading` elements apart. Any other layout has `leading` 0.
struct dense_layout {
    bool by_rows;
    std::int64_t leading;
};

/// For a matrix that is not empty. BLAS checks the leading dimension even where there is one line, so one is made up.
template <class T> dense_layout layout_of(const matrix<T>& x, std::int64_t rows, std::int64_t columns) {
    if (columns == 1 && (rows == 1 || x.row_stride == 1)) return {false, rows};
    if (rows == 1 && x.column_stride == 1) return {true, columns};
    if ((rows == 1 || x.row_stride == 1) && x.column_stride >= rows) return {false, x.column_stride};
    if ((columns == 1 || x.column_stride == 1) && x.row_stride >= columns) return {true, x.row_stride};
    return {false, 0};
}

/// Whether BLAS can take every block of `x` whose extents are within `limit`.
template <class T> bool is_dense(const matrix<T>& x, std::int64_t rows, std::int64_t columns, std::int64_t limit) {
    const dense_layout layout = layout_of(x, rows, columns);
    return layout.leading != 0 && (layout.leading <= limit || (layout.by_rows ? rows : columns) == 1);
}

/// Turns a product of dense operands so that C is one column if it is a vector, and is stored by columns otherwise.
template <class T> gemm_call<T> by_columns(const gemm_call<T>& call) {
    const bool must_turn = call.n != 1 && (call.m == 1 || layout_of(call.c, call.m, call.n).by_rows);
    return must_turn ? transposed(call) : call;
}

/// The step along a dense matrix of one column; always positive.
template <class T> std::int64_t increment_of(const matrix<T>& column, std::int64_t rows) {
    return rows == 1 ? 1 : column.row_stride;
}

/// C = beta * C. A beta of 0 clears C without reading it, since it may hold NaN.
template <class T> void scale_output(const gemm_call<T>& call) {
    if (call.beta == T{1}) return;
    const bool must_turn = call.m == 1 || (call.n != 1 && call.c.column_stride == 1);
    const matrix<T> c = must_turn ? transposed(call.c) : call.c;
    const std::int64_t rows = must_turn ? call.n : call.m;
    const std::int64_t columns = must_turn ? call.m : call.n;
    const T beta = call.beta;
    for (std::int64_t column = 0; column < columns; ++column)
        for (std::int64_t row = 0; row < rows; ++row)
            at(c, row, column) = beta == T{0} ? T{0} : beta * at(c, row, column);
}

} // namespace products

} // namespace memlet::detail::host::inline MEMLET_ISA
