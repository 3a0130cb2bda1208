#pragma once

// The matrices of a batch, and the copies between them and the column-major ones that LAPACK works on.

#include <memlet/host/map/transpose.hpp>
#include <memlet/host/routines/lanes.hpp>
#include <memlet/host/routines/scratch.hpp>
#include <memlet/library/linalg/flaws.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

using library::matrix_flaw;

template <class T> struct matrix {
    T* data;
    std::int64_t rows, columns, row_stride, column_stride;
    std::int64_t batch_stride = 0;

    T& operator()(std::int64_t row, std::int64_t column) const {
        return data[(row * row_stride) + (column * column_stride)];
    }
    matrix operator[](std::int64_t item) const {
        return {data == nullptr ? data : data + (item * batch_stride),
                rows,
                columns,
                row_stride,
                column_stride,
                batch_stride};
    }
    matrix transposed() const { return {data, columns, rows, column_stride, row_stride, batch_stride}; }
    matrix corner(std::int64_t height, std::int64_t width) const {
        return {data, height, width, row_stride, column_stride};
    }
    bool is_empty() const { return rows == 0 || columns == 0; }
};

/// The last `core` axes are those of one item: 2 for a matrix, 1 for a vector, which is a column, and 0 for a number.
template <class T> matrix<T> matrices_in(const strided_array& array, int core = 2) {
    const int first = array.rank - core;
    return {static_cast<T*>(array.data),
            core > 0 ? array.extents[first] : 1,
            core > 1 ? array.extents[first + 1] : 1,
            core > 0 ? array.strides[first] : 0,
            core > 1 ? array.strides[first + 1] : 0,
            first > 0 ? array.strides[0] : 0};
}

template <class T> matrix<T> dense_matrix(arena& memory, std::int64_t rows, std::int64_t columns) {
    return {memory.take<T>(rows, columns), rows, columns, 1, std::max<std::int64_t>(rows, 1)};
}

/// The elements that count. A strict triangle has ones on its diagonal, and all else is 0.
enum class part : std::uint8_t { whole, lower, upper, strictly_lower, strictly_upper };

constexpr bool is_strict(part which) { return which >= part::strictly_lower; }
constexpr bool is_lower(part which) { return which == part::lower || which == part::strictly_lower; }
constexpr part triangle(bool lower, bool strict) {
    return strict ? (lower ? part::strictly_lower : part::strictly_upper) : lower ? part::lower : part::upper;
}

/// The rows of a column that belong to a part.
struct row_range {
    std::int64_t begin, end;

    constexpr row_range(part which, std::int64_t column, std::int64_t rows)
        : begin(is_lower(which) ? std::min(column + int{is_strict(which)}, rows) : 0),
          end(which == part::whole || is_lower(which) ? rows : std::min(column + int{!is_strict(which)}, rows)) {}
};

template <class T> bool are_finite(const T* first, std::int64_t count) {
    using real = real_of<T>;
    constexpr int step = lanes_of<real>;
    const auto* const parts = reinterpret_cast<const real*>(first);
    count *= complex_number<T> ? 2 : 1;
    mask_of<real> good = simd::broadcast<step>(true);
    std::int64_t n = 0;
    for (; n + step <= count; n += step) good = good & is_finite(simd::load<step>(parts + n));
    if (n < count) good = good & is_finite(simd::load_first<step>(parts + n, static_cast<int>(count - n)));
    return !simd::any_lane(!good);
}

/// Returns whether the copy is finite, if `checks` asks. That needs a target with a stride of 1.
template <class T> bool copy_matrix(matrix<T> to, matrix<T> from, part which, int threads, bool checks = false) {
    if (to.is_empty()) return true;
    if (to.row_stride != 1 && to.column_stride == 1) {
        to = to.transposed(), from = from.transposed();
        which = which == part::whole ? which : triangle(!is_lower(which), is_strict(which));
    }
    constexpr std::int64_t band = 32; // of columns, which stays in the cache from its copy to its check
    const bool is_plain = to.row_stride == 1 && from.row_stride == 1;
    bool all_finite = true;
    const auto copy_band = [&](std::int64_t first, std::int64_t last) {
        const std::int64_t top = row_range(which, first, to.rows).begin,
                           bottom = row_range(which, last - 1, to.rows).end;
        if (sizeof(T) <= 8 && !is_plain && to.row_stride == 1 && from.column_stride == 1 && top < bottom) {
            transposer<simd::signed_like<T>>::copy(&from(top, first), from.row_stride, &to(top, first),
                                                   to.column_stride, last - first, bottom - top);
        } else if (!is_plain) {
            for (std::int64_t start = top; start < bottom; start += band)
                for (std::int64_t column = first; column < last; ++column)
                    for (std::int64_t row = start; row < std::min(start + band, bottom); ++row)
                        to(row, column) = from(row, column);
        }
        for (std::int64_t column = first; column < last; ++column) {
            const row_range kept(which, column, to.rows);
            if (is_plain)
                std::copy(&from(0, column) + kept.begin, &from(0, column) + kept.end, &to(0, column) + kept.begin);
            if (to.row_stride == 1) {
                std::fill_n(&to(0, column), kept.begin, T{});
                std::fill(&to(0, column) + kept.end, &to(0, column) + to.rows, T{});
            } else {
                for (std::int64_t row = 0; row < to.rows; ++row)
                    if (row < kept.begin || row >= kept.end) to(row, column) = T{};
            }
            if (is_strict(which) && column < to.rows) to(column, column) = T{1};
            if (checks && !are_finite(&to(0, column) + kept.begin, kept.end - kept.begin))
                __atomic_store_n(&all_finite, false, __ATOMIC_RELAXED);
        }
    };
    const double cost = 8 * static_cast<double>(to.rows) * static_cast<double>(to.columns);
    for_each_range((to.columns + band - 1) / band, cost, threads, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t n = begin; n < end; ++n) copy_band(n * band, std::min((n + 1) * band, to.columns));
    });
    return all_finite;
}

template <class T> void fill_matrix(matrix<T> to, T diagonal) {
    if (to.row_stride > to.column_stride) to = to.transposed();
    for (std::int64_t column = 0; column < to.columns; ++column)
        for (std::int64_t row = 0; row < to.rows; ++row) to(row, column) = T{};
    for (std::int64_t n = 0; n < std::min(to.rows, to.columns); ++n) to(n, n) = diagonal;
}

/// A product of pivots that overflows or underflows only if its result does.
template <class T> class pivot_product {
    using real = real_of<T>;

public:
    void multiply(T pivot) {
        constexpr real large = 0x1p30, small = 0x1p-30;
        if (const real size = size_of(pivot); size > large || size < small) pivot = reduced(pivot);
        fraction_ *= pivot;
        if (const real size = size_of(fraction_); size > large || size < small) fraction_ = reduced(fraction_);
    }

    T value() const { return exponent_ == 0 ? fraction_ : scaled(fraction_, exponent_); }
    T sign() const { return fraction_ == T{} ? T{} : fraction_ / std::abs(fraction_); }
    real logarithm() const {
        return static_cast<real>(std::log(double{std::abs(fraction_)}) +
                                 (static_cast<double>(exponent_) * 0.69314718055994530942));
    }

private:
    static real size_of(T value) { return std::max(std::abs(std::real(value)), std::abs(std::imag(value))); }

    static T scaled(T value, long exponent) {
        if constexpr (complex_number<T>)
            return {std::scalbln(value.real(), exponent), std::scalbln(value.imag(), exponent)};
        else
            return std::scalbln(value, exponent);
    }

    T reduced(T value) {
        int exponent = 0;
        std::frexp(size_of(value), &exponent);
        exponent_ += exponent;
        return scaled(value, -exponent);
    }

    T fraction_{1};
    long exponent_ = 0;
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
