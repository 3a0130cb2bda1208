#pragma once

// Copies that read across rows, transposed in registers a block at a time.

#include <memlet/host/map/loops.hpp>
#include <memlet/host/simd/simd.hpp>
#include <memlet/plan/types.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// The stretches of a source row and of a target row that one tile covers, in bytes. Shorter ones waste much of each
/// page that they touch.
inline constexpr std::int64_t transposed_source_run = 1024;
inline constexpr std::int64_t transposed_target_run = 4096;
/// In a group the copy is read back, so its tile must also stay well inside L2.
inline constexpr std::int64_t staged_source_run = 256;

/// `T` is an integer as wide as the elements. Before AVX-512, shuffles are cheap only within 16 bytes, so a wider
/// vector holds two squares side by side.
template <class T, int SideBytes = vector_bytes == 64 && sizeof(T) >= 4 ? 64 : 16> class transposer {
    static constexpr int side = SideBytes / sizeof(T);
    static constexpr int lanes = vector_bytes >= 2 * SideBytes ? 2 * side : side;
    using values = simd::pack<T, lanes>;

    MEMLET_INLINE static values source_row(const T* from, [[maybe_unused]] std::int64_t stride) {
        if constexpr (lanes == side)
            return simd::load<side>(from);
        else
            return simd::from_halves(simd::load<side>(from), simd::load<side>(from + (side * stride)));
    }

    /// `lanes` source rows of `side` elements.
    template <int Rounds, int... N, class... Rows>
    MEMLET_INLINE static void finish_block(std::integer_sequence<int, N...> positions, T* to, std::int64_t stride,
                                           Rows... given) {
        const values rows[] = {given...};
        if constexpr (Rounds == 1)
            (simd::store(to + (N * stride), rows[N]), ...);
        else
            finish_block<Rounds / 2>(positions, to, stride,
                                     simd::zipped<N % 2, side>(rows[N / 2], rows[(N + side) / 2])...);
    }

    template <int... N>
    MEMLET_INLINE static void copy_block(std::integer_sequence<int, N...> positions, const T* from,
                                         std::int64_t from_stride, T* to, std::int64_t to_stride) {
        finish_block<side>(positions, to, to_stride, source_row(from + (N * from_stride), from_stride)...);
    }

    MEMLET_INLINE static void copy_one_by_one(const T* from, std::int64_t from_stride, T* to, std::int64_t to_stride,
                                              std::int64_t rows, std::int64_t columns) {
        if (rows < columns) {
            for (std::int64_t row = 0; row < rows; ++row)
                for (std::int64_t column = 0; column < columns; ++column)
                    std::memcpy(to + (row * to_stride) + column, from + (column * from_stride) + row, sizeof(T));
        } else {
            for (std::int64_t column = 0; column < columns; ++column)
                for (std::int64_t row = 0; row < rows; ++row)
                    std::memcpy(to + (row * to_stride) + column, from + (column * from_stride) + row, sizeof(T));
        }
    }

    MEMLET_NOINLINE static void copy_tile(const T* from, std::int64_t from_stride, T* to, std::int64_t to_stride,
                                          std::int64_t rows, std::int64_t columns) {
        constexpr std::int64_t line = 64 / sizeof(T);
        if (vector_bytes == 0 || rows < side || columns < lanes)
            return copy_one_by_one(from, from_stride, to, to_stride, rows, columns);
        // The last block on each axis steps back to be whole, unless it would bring only a sliver that is new.
        if (const std::int64_t rest = rows % side; rest > 0 && 4 * rest <= side && rows < 4 * side)
            rows -= rest, copy_one_by_one(from + rows, from_stride, to + (rows * to_stride), to_stride, rest, columns);
        if (const std::int64_t rest = columns % lanes; rest > 0 && 4 * rest <= side && columns < 4 * lanes)
            columns -= rest,
                copy_one_by_one(from + (columns * from_stride), from_stride, to + columns, to_stride, rows, rest);
        // Short rows follow each other closely enough for the hardware to fetch them ahead.
        const bool is_strip = from_stride <= 4 * line && to_stride <= 8 * line;
        for (std::int64_t next = 0; next < columns; next += lanes) {
            const std::int64_t column = std::min(next, columns - lanes);
            const std::int64_t ahead = std::min(next + (2 * lanes), columns - lanes);
            for (std::int64_t below = 0; below < rows; below += side) {
                const std::int64_t row = std::min(below, rows - side);
                // Each run is over before the hardware would start to fetch ahead.
                for (int n = 0; n < lanes && below % line == 0 && !is_strip; ++n)
                    __builtin_prefetch(from + ((ahead + n) * from_stride) + row, 0, 2);
                copy_block(std::make_integer_sequence<int, side>{}, from + (column * from_stride) + row, from_stride,
                           to + (row * to_stride) + column, to_stride);
            }
        }
    }

    /// Rows that lie a large power of two apart share a few sets of each cache, so that lines which are written one by
    /// one down a column evict each other. They are written in longer runs, from a tile that has no such stride.
    static void copy_through_tile(const T* from, std::int64_t from_stride, T* to, std::int64_t to_stride,
                                  std::int64_t rows, std::int64_t columns) {
        constexpr std::int64_t height = 128, width = 512 / sizeof(T), stride = width + (64 / sizeof(T));
        alignas(64) T tile[height * stride];
        for (std::int64_t row = 0; row < rows; row += height) {
            for (std::int64_t column = 0; column < columns; column += width) {
                const std::int64_t high = std::min(height, rows - row), wide = std::min(width, columns - column);
                copy_tile(from + (column * from_stride) + row, from_stride, tile, stride, high, wide);
                for (std::int64_t n = 0; n < high; ++n)
                    std::memcpy(to + ((row + n) * to_stride) + column, tile + (n * stride),
                                static_cast<std::size_t>(wide) * sizeof(T));
            }
        }
    }

    /// Packed rows of a few channels, which no square fits. Returns false for anything else.
    template <int Channels>
    MEMLET_INLINE static bool copy_channels(const void* source, std::int64_t from_stride, void* target,
                                            std::int64_t to_stride, std::int64_t rows, std::int64_t columns) {
        if constexpr (SideBytes == 16 && simd::shuffles_steps<T, lanes, Channels>) {
            const auto* const from = static_cast<const T*>(source);
            auto* const to = static_cast<T*>(target);
            const bool splits = rows == Channels && from_stride == Channels && columns >= lanes;
            const bool joins = columns == Channels && to_stride == Channels && rows >= lanes;
            const std::int64_t length = splits ? columns : joins ? rows : 0;
            [&]<int... N>(std::integer_sequence<int, N...>) MEMLET_INLINE_LAMBDA {
                for (std::int64_t next = 0; next < length; next += lanes) {
                    const std::int64_t at = std::min(next, length - lanes);
                    if (splits) {
                        (simd::store(to + (N * to_stride) + at,
                                     simd::load_every<Channels, lanes>(from + (at * Channels) + N)),
                         ...);
                    } else {
                        const values channels[] = {simd::load<lanes>(from + (N * from_stride) + at)...};
                        simd::store_interleaved<Channels>(to + (at * Channels), channels);
                    }
                }
            }(std::make_integer_sequence<int, Channels>{});
            return length > 0;
        } else {
            return false;
        }
    }

public:
    /// to[row * to_stride + column] = from[column * from_stride + row]. The two do not overlap.
    MEMLET_NOINLINE static void copy(const void* from, std::int64_t from_stride, void* to, std::int64_t to_stride,
                                     std::int64_t rows, std::int64_t columns) {
        if (copy_channels<2>(from, from_stride, to, to_stride, rows, columns) ||
            copy_channels<3>(from, from_stride, to, to_stride, rows, columns))
            return;
        if constexpr (SideBytes > 16)
            if (rows < side || columns < side)
                return transposer<T, 16>::copy(from, from_stride, to, to_stride, rows, columns);
        if (to_stride % std::int64_t{1024 / sizeof(T)} == 0 && rows >= 64 && columns > lanes)
            return copy_through_tile(static_cast<const T*>(from), from_stride, static_cast<T*>(to), to_stride, rows,
                                     columns);
        constexpr std::int64_t height = transposed_source_run / sizeof(T);
        constexpr std::int64_t width = transposed_target_run / sizeof(T);
        for (std::int64_t row = 0; row < rows; row += height)
            for (std::int64_t column = 0; column < columns; column += width)
                copy_tile(static_cast<const T*>(from) + (column * from_stride) + row, from_stride,
                          static_cast<T*>(to) + (row * to_stride) + column, to_stride, std::min(height, rows - row),
                          std::min(width, columns - column));
    }
};

template <class Map, class Tasklet = typename Map::body> struct transposition {
    /// The axis of the map along which the source is contiguous; `none` if it is no transposing copy.
    static constexpr int source_axis = none;
};

template <class Map, class Source> struct transposition<Map, plan::tasklet<plan::read<Source>>> {
    using target = typename Map::target;
    static constexpr int inner = Map::depth - 1;

    static constexpr int source_axis = [] {
        const bool is_plain = Map::is_rectangular && (Map::reduced | Map::ordered) == 0 && !Map::keeps_its_loops &&
                              (Source::nonlinear | target::nonlinear) == 0 && sizeof(typename Source::type) <= 8 &&
                              (Map::static_points < 0 || Map::static_points > 1024);
        for (int axis = 0; axis < inner && is_plain; ++axis)
            if (target::is_contiguous(inner) && Source::is_contiguous(axis) && has(Source::axes, inner) &&
                (Source::in_atoms | target::in_atoms) == 0)
                return axis;
        return none;
    }();

    template <class Frame> static void run(const Frame& frame, box<Map::depth> part) {
        std::int64_t rows = part.count(source_axis), columns = part.count(inner);
        if (points_on(part, Map::all_axes) <= 0) return;
        part.end[source_axis] = part.begin[source_axis] + 1;
        [[maybe_unused]] const std::int64_t* const first = part.begin;
        std::int64_t point[Map::depth] = {};
        for (int axis = 0; axis <= inner; ++axis) point[axis] = part.begin[axis];
        const std::int64_t from_stride = Source::stride(frame, point, inner);
        const std::int64_t to_stride = target::stride(frame, point, source_axis);
        // Axes that continue the rows or the columns in both arrays make larger blocks.
        for (int axis = inner - 1; axis >= 0; --axis) {
            const std::int64_t from = Source::stride(frame, point, axis), to = target::stride(frame, point, axis);
            const bool adds_rows = from == rows && to == wrapping_multiply(rows, to_stride);
            if (!adds_rows && (to != columns || from != wrapping_multiply(columns, from_stride))) continue;
            (adds_rows ? rows : columns) *= part.count(axis);
            part.end[axis] = part.begin[axis] + 1;
        }
        for_each_point<Map, 0, inner>(frame, part, point, [&]() MEMLET_INLINE_LAMBDA {
            transposer<simd::signed_like<typename Source::type>>::copy(
                Source::address(frame, point), from_stride, target::address(frame, point), to_stride, rows, columns);
        });
        if constexpr (Map::role == map_role::staging_in)
            fetch_next_strip(Source::address(frame, first), from_stride, columns);
        if constexpr (Map::role == map_role::staging_out)
            fetch_next_strip(target::address(frame, first), to_stride, rows);
    }

private:
    /// Memory would otherwise stand idle while this strip is worked on. The hardware takes over in longer ones.
    MEMLET_INLINE static void fetch_next_strip(const void* strip, std::int64_t stride, std::int64_t items) {
        const auto bytes =
            static_cast<std::uintptr_t>(wrapping_multiply(stride, items)) * sizeof(typename Source::type);
        const std::uintptr_t next = reinterpret_cast<std::uintptr_t>(strip) + bytes;
        for (std::uintptr_t at = 0; at < std::min<std::uintptr_t>(bytes, 8192); at += 64)
            __builtin_prefetch(reinterpret_cast<const void*>(next + at), 0, 2); // NOLINT(performance-no-int-to-ptr)
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
