#pragma once

// Substitution with a small matrix and many right sides, one in each lane. BLAS would take them one short column at a
// time.

#include <memlet/host/linalg/matrix.hpp>

#include <algorithm>
#include <cstdint>
#include <initializer_list>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

template <class T> inline constexpr int most_rows_across_sides = std::clamp(6 * lanes_of<T>, 16, 48);

template <class T> bool goes_across_sides(std::int64_t rows, std::int64_t sides) {
    return rows <= most_rows_across_sides<T> && sides > 3;
}

/// Solves with each of the `triangles` of `a` in turn. `order` has the row of `b` for each of `a`, or is null. `b` may
/// be `x`.
template <class T>
void solve_many_sides(matrix<T> x, matrix<T> a, std::initializer_list<part> triangles, matrix<T> b,
                      const std::int64_t* order, int threads) {
    constexpr int width = lanes_of<T>;
    const int rows = static_cast<int>(a.rows);
    const auto solve_from = [=](std::int64_t column) {
        const int count = static_cast<int>(std::min<std::int64_t>(b.columns - column, width));
        lanes<T> own[most_rows_across_sides<T>];
        for (int row = 0; row < rows; ++row) {
            const T* const from = &b(order == nullptr ? row : order[row], column);
            own[row] = b.column_stride == 1 && count == width ? simd::load<width>(from)
                                                              : simd::load_strided<width>(from, b.column_stride, count);
        }
        for (const part which : triangles) {
            for (int done = 0; done < rows; ++done) {
                const int row = is_lower(which) ? done : rows - 1 - done, step = is_lower(which) ? 1 : -1;
                lanes<T> rest = own[row];
                // The latest unknown comes last, so that the rows overlap in time.
                for (int n = row - (step * done); n != row; n += step) rest = rest - (all(a(row, n)) * own[n]);
                own[row] = is_strict(which) ? rest : rest / all(a(row, row));
            }
        }
        for (int row = 0; row < rows; ++row) {
            if (x.column_stride == 1 && count == width)
                simd::store(&x(row, column), own[row]);
            else
                simd::store_strided(&x(row, column), x.column_stride, own[row], count);
        }
    };
    for_each_range((b.columns + width - 1) / width, static_cast<double>(b.columns) * rows * (rows + 4), threads,
                   [&](std::int64_t begin, std::int64_t end) {
                       for (std::int64_t n = begin; n < end; ++n) solve_from(n * width);
                   });
}

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
