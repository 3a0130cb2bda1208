#pragma once

// The two ways to fill vectors. Both hold sequences of complex numbers in `buffer`s, and have the same members, so
// each algorithm is written once. A position k stands for one element of many lines, or for many elements of one.

#include <memlet/host/fft/stockham.hpp>
#include <memlet/host/routines/lines.hpp>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

namespace memlet::detail::host::inline MEMLET_ISA::routines {

/// One line in each lane.
template <class Real> struct across_lines {
    using complex = std::complex<Real>;
    using values = lanes<complex>;
    using buffer = values*;
    using plan = stockham<Real>;
    static constexpr int width = lanes_of<Real>, lines_at_once = width;
    template <class T> using lines = line_group<T, width>;

    across_lines(arena& /*memory*/, std::int64_t /*length*/, int /*threads*/) {}

    static buffer make_buffer(arena& memory, std::int64_t length) { return memory.take<values>(length + 3); }

    template <class Body> MEMLET_INLINE static void for_each(std::int64_t count, const Body& body) {
        for (std::int64_t k = 0; k < count; ++k) body(k, 1);
    }

    MEMLET_INLINE static values get(buffer from, std::int64_t k) { return from[k]; }
    /// Position `end - k`.
    MEMLET_INLINE static values get_mirrored(buffer from, std::int64_t end, std::int64_t k) { return from[end - k]; }
    MEMLET_INLINE static void put(buffer to, std::int64_t k, int /*count*/, values x) { to[k] = x; }
    MEMLET_INLINE static values entry(const complex* table, std::int64_t k) { return all(table[k]); }
    static complex element(buffer from, std::int64_t k) { return simd::lane(from[k], 0); }
    static void end_at(buffer /*data*/, std::int64_t /*k*/) {}
    static void make_real(buffer data, std::int64_t k) { data[k].imaginary = lanes<Real>{}; }
    static void repeat(buffer data, std::int64_t from, std::int64_t to) { data[to] = data[from]; }

    template <class T> MEMLET_INLINE static lanes<T> read(const lines<T>& from, std::int64_t k, int /*count*/) {
        const std::int64_t offset = k * from.stride;
        if (!from.are_adjacent)
            return simd::gather<width>([&](int n) MEMLET_INLINE_LAMBDA { return from.first[n] + offset; });
        return simd::load<width>(from.first[0] + offset);
    }

    template <class T> MEMLET_INLINE static void write(const lines<T>& to, std::int64_t k, int /*count*/, lanes<T> x) {
        const std::int64_t offset = k * to.stride;
        if (to.are_adjacent) return simd::store(to.first[0] + offset, x);
        const simd::spilled<T, width> each(x);
        MEMLET_UNROLLED_ON_HOST(16)
        for (int n = 0; n < width; ++n)
            std::memcpy(static_cast<void*>(to.first[n] + offset), each.elements + n, sizeof(T));
    }

    static void transform(const plan& steps, buffer& data, buffer& spare) { steps(data, spare); }
};

/// One line, as a matrix: its columns are transformed across the lanes, and after a twist its rows.
template <class Real> class along_a_line {
public:
    using complex = std::complex<Real>;
    using values = lanes<complex>;
    using buffer = complex*;
    static constexpr int width = lanes_of<Real>, lines_at_once = 1;
    template <class T> using lines = line_group<T, 1>;

    struct plan {
        std::int64_t rows = 1, columns = 1;
        stockham<Real> down, along;
        std::vector<complex> fine, coarse; // the twist of a row: for each lane, and for each strip of columns

        explicit plan(std::int64_t length)
            : rows(rows_for(length)), columns(length / rows), down(rows), along(columns) {
            for (std::int64_t row = 0; row < rows; ++row)
                for (int lane = 0; lane < width; ++lane) fine.push_back(root_of_unity<Real>(row * lane, length));
            for (std::int64_t column = 0; column < columns; column += width)
                for (std::int64_t row = 0; row < rows; ++row)
                    coarse.push_back(root_of_unity<Real>(row * column, length));
        }
    };

    along_a_line(arena& memory, std::int64_t length, int threads)
        : longer_(length / rows_for(length)), threads_(threads_for(static_cast<double>(length) * 16, false, threads)),
          strips_(memory.take<values>(2 * (longer_ + 3), threads_)) {}

    /// With room for whole vectors beyond either end.
    static buffer make_buffer(arena& memory, std::int64_t length) {
        complex* const data = memory.take<complex>(length + (3 * width));
        return data == nullptr ? data : (end_at(data, 0), data + width);
    }

    template <class Body> MEMLET_INLINE void for_each(std::int64_t count, const Body& body) const {
        for_each_range((count + width - 1) / width, static_cast<double>(count) * 8, threads_,
                       [&](std::int64_t begin, std::int64_t end) {
                           for (std::int64_t k = begin * width; k < end * width; k += width)
                               body(k, static_cast<int>(std::min<std::int64_t>(count - k, width)));
                       });
    }

    MEMLET_INLINE static values get(buffer from, std::int64_t k) { return simd::load<width>(from + k); }
    MEMLET_INLINE static values get_mirrored(buffer from, std::int64_t end, std::int64_t k) {
        return by_parts(get(from, end - k - (width - 1)), [](auto part) MEMLET_INLINE_LAMBDA {
            return simd::shuffle<width>(part, part, [](int n) { return width - 1 - n; });
        });
    }
    MEMLET_INLINE static void put(buffer to, std::int64_t k, int count, values x) {
        count == width ? simd::store(to + k, x) : simd::store_first(to + k, x, count);
    }
    MEMLET_INLINE static values entry(const complex* table, std::int64_t k) { return simd::load<width>(table + k); }
    static complex element(buffer from, std::int64_t k) { return from[k]; }
    /// Lanes beyond the end then compute on zeros, and raise no exception.
    static void end_at(buffer data, std::int64_t k) { simd::store(data + k, values{}); }
    static void make_real(buffer data, std::int64_t k) { data[k].imag(0); }
    static void repeat(buffer data, std::int64_t from, std::int64_t to) { data[to] = data[from]; }

    template <class T> MEMLET_INLINE static lanes<T> read(const lines<T>& from, std::int64_t k, int count) {
        if (from.stride == 1 && count == width) return simd::load<width>(from.first[0] + k);
        return simd::load_strided<width>(from.first[0] + (k * from.stride), from.stride, count);
    }

    template <class T> MEMLET_INLINE static void write(const lines<T>& to, std::int64_t k, int count, lanes<T> x) {
        if (to.stride == 1 && count == width) return simd::store(to.first[0] + k, x);
        simd::store_strided(to.first[0] + (k * to.stride), to.stride, x, count);
    }

    /// The first step leaves each strip of rows in one piece of `spare`, which is where the second finds its elements.
    void transform(const plan& steps, buffer& data, buffer& spare) const {
        end_at(spare, steps.rows * steps.columns);
        for_each_strip(steps.columns, [&](std::int64_t column, int count, values* own, values* other) {
            for (std::int64_t row = 0; row < steps.rows; ++row) own[row] = get(data, (row * steps.columns) + column);
            steps.down(own, other);
            const complex* const twists = steps.coarse.data() + (column / width * steps.rows);
            for (std::int64_t row = 0; row < steps.rows; ++row) {
                const simd::spilled<complex, width> each(
                    turned(own[row], turned(entry(steps.fine.data(), row * width), all(twists[row]))));
                const std::int64_t top = row / width * width, height = std::min<std::int64_t>(steps.rows - top, width);
                complex* const first = spare + (top * steps.columns) + (column * height) + (row - top);
                MEMLET_UNROLLED_ON_HOST(16)
                for (int n = 0; n < width; ++n)
                    if (n < count)
                        std::memcpy(static_cast<void*>(first + (n * height)), each.elements + n, sizeof(complex));
            }
        });
        for_each_strip(steps.rows, [&](std::int64_t row, int count, values* own, values* other) {
            for (std::int64_t column = 0; column < steps.columns; ++column)
                own[column] = get(spare, (row * steps.columns) + (column * count));
            steps.along(own, other);
            for (std::int64_t column = 0; column < steps.columns; ++column)
                put(data, (column * steps.rows) + row, count, own[column]);
        });
    }

private:
    /// The divisor that is nearest the root from below.
    static std::int64_t rows_for(std::int64_t length) {
        auto rows = static_cast<std::int64_t>(std::sqrt(static_cast<double>(length)));
        while (length % rows != 0) --rows;
        return rows;
    }

    template <class Body> void for_each_strip(std::int64_t count, const Body& body) const {
        const std::int64_t strips = (count + width - 1) / width;
        for_each_part(threads_, [&](int part) {
            values* const own = strips_ + (2 * (longer_ + 3) * part);
            for (std::int64_t n = strips * part / threads_; n < strips * (part + 1) / threads_; ++n)
                body(n * width, static_cast<int>(std::min<std::int64_t>(count - (n * width), width)), own,
                     own + longer_ + 3);
        });
    }

    std::int64_t longer_;
    int threads_;
    values* strips_;
};

} // namespace memlet::detail::host::inline MEMLET_ISA::routines
