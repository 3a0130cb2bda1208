#pragma once

// Pixels times a panel of packed filters, on the contraction engine's register tiles.

#include <memlet/host/conv/problem.hpp>
#include <memlet/host/gemm/engine/blocking.hpp>
#include <memlet/host/gemm/engine/kernel.hpp>
#include <memlet/host/gemm/engine/ring.hpp>
#include <memlet/host/gemm/engine/tile.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

/// Layers have filters in powers of two, which the engine's three vectors would not divide.
template <class T> struct panel_size {
    static constexpr int lanes = engine::tile_size<T>::lanes;
    static constexpr int rows = 6;
    static constexpr int vectors = engine::vector_registers == 32 ? 4 : 2;
    static constexpr int width = lanes * vectors;
};

/// Terms that are summed in registers, before they join the rest. Their filters stay in the L2 cache.
inline constexpr std::int64_t max_panel_depth = 384;

/// For each pixel, `run_count` runs of `run_length` adjacent inputs meet as many rows of the panel.
template <class T> struct panel_product {
    const T* a;
    const std::int64_t* a_rows;
    std::int64_t row_count;
    const std::int64_t* runs;
    std::int64_t run_count, run_length;
    const T* b;
    std::int64_t width;
    T* c;
    const std::int64_t* c_rows;
    const T* bias; // null to add to what C holds

    // What it fetches ahead, beside the panel that follows this one in memory.
    bool fetches_a = false, fetches_b = false;
    const T* far[2] = {}; // arrays of results, or null
    const std::int64_t* far_rows = nullptr;
};

/// What one tile fetches ahead: addresses, each of a panel's width, and a stretch of the next panel. They may lie
/// outside any array.
struct fetch_list {
    static constexpr int capacity = max_panel_depth / 4;
    std::uintptr_t addresses[capacity];
    int size = 0;
    std::uintptr_t begin = 0, end = 0;

    template <class T> static std::uintptr_t address_of(const T* array, std::int64_t at) {
        return reinterpret_cast<std::uintptr_t>(array) + (static_cast<std::uintptr_t>(at) * sizeof(T));
    }

    template <class T> void add(const T* array, const std::int64_t* rows, std::int64_t count) {
        count = std::min<std::int64_t>(count, capacity - size);
        MEMLET_ROLLED
        for (std::int64_t row = 0; row < count; ++row) addresses[size++] = address_of(array, rows[row]);
    }
};

template <int Lines> MEMLET_INLINE void fetch_lines(std::uintptr_t address) {
    const auto* const first = reinterpret_cast<const char*>(address); // NOLINT(performance-no-int-to-ptr)
    for (int line = 0; line < Lines; ++line) __builtin_prefetch(first + (64 * line), 0, 2);
}

/// A tile that `IsWhole` has all of a panel's width.
template <class T, int Rows, int Vectors, bool IsWhole, bool IsNarrow = false>
MEMLET_NOINLINE void multiply_tile(const panel_product<T>& product, std::int64_t first, int row_count,
                                   const fetch_list& fetches) {
    using size = panel_size<T>;
    const std::int64_t width = IsWhole ? size::width : product.width;
    engine::register_tile<engine::ring<T>, Rows, Vectors, size::lanes, IsNarrow> tile(width);
    const T* rows[Rows];
    engine::unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA {
        rows[row] = product.a + product.a_rows[first + (IsWhole ? row : std::min(row, row_count - 1))];
    });
    const T* b = product.b;
    [[maybe_unused]] const std::uintptr_t* fetch = fetches.addresses;
    [[maybe_unused]] const std::uintptr_t* const last_fetch = fetch + fetches.size;
    [[maybe_unused]] std::uintptr_t ahead = fetches.begin;
    [[maybe_unused]] const std::uintptr_t last_ahead = fetches.end;
    [[maybe_unused]] constexpr int lines = decltype(tile)::lines;
    for (std::int64_t run = 0; run < product.run_count; ++run) {
        std::int64_t at = product.runs[run];
        const std::int64_t end = at + product.run_length;
        if constexpr (IsWhole) {
            MEMLET_ROLLED
            while (at + 4 <= end) {
                if (fetch != last_fetch) fetch_lines<lines>(*fetch++);
                if (ahead < last_ahead) fetch_lines<lines>(std::exchange(ahead, ahead + (64 * lines)));
                engine::add_terms<4>(tile, rows, at, 1, b, width);
            }
        }
        MEMLET_ROLLED
        while (at < end) engine::add_terms(tile, rows, at, 1, b, width);
    }
    const auto c_at = [&](int row) MEMLET_INLINE_LAMBDA { return product.c + product.c_rows[first + row]; };
    tile.write_plus(
        c_at, [&](int row) MEMLET_INLINE_LAMBDA { return product.bias != nullptr ? product.bias : c_at(row); },
        IsWhole ? Rows : row_count);
}

template <class T, int Vectors = panel_size<T>::vectors> auto tile_for(std::int64_t width, int row_count) {
    using size = panel_size<T>;
    if constexpr (Vectors == size::vectors) {
        if (width == size::width && row_count == 6) return multiply_tile<T, 6, Vectors, true>;
        if (width == size::width && row_count == 5) return multiply_tile<T, 5, Vectors, true>;
        if (width == size::width && row_count == 4) return multiply_tile<T, 4, Vectors, true>;
    }
    if constexpr (Vectors == 0)
        return multiply_tile<T, size::rows, 1, false, (size::lanes > 1)>;
    else if (width > (Vectors == 1 ? size::lanes - 1 : (Vectors - 1) * size::lanes))
        return multiply_tile<T, size::rows, Vectors, false>;
    else
        return tile_for<T, Vectors - 1>(width, row_count);
}

template <class T> void multiply_panel(const panel_product<T>& product) {
    using size = panel_size<T>;
    const auto rows = static_cast<int>(product.row_count);
    const int tiles = (rows + size::rows - 1) / size::rows;
    const auto depth = static_cast<int>(product.run_count * product.run_length);
    const std::int64_t b_share = product.fetches_b ? (depth + tiles - 1) / tiles * product.width : 0;
    const int taller = rows % tiles;
    const int least = rows / tiles;
    fetch_list fetches;
    fetches.end = fetch_list::address_of(product.b, depth * product.width);
    for (int tile = 0, first = 0; tile < tiles; ++tile) {
        const int count = least + (tile < taller ? 1 : 0);
        const int next = first + count;
        fetches.size = 0;
        for (std::int64_t along = 0; product.fetches_a && along < product.run_length; along += size::width)
            fetches.add(product.a + product.runs[product.run_count - 1] + along, product.a_rows + next,
                        std::min(size::rows, rows - next));
        for (const T* const array : product.far)
            if (array != nullptr) fetches.add(array, product.far_rows + first, count);
        fetches.begin = std::exchange(fetches.end, fetches.end + (static_cast<std::uintptr_t>(b_share) * sizeof(T)));
        tile_for<T>(product.width, count)(product, first, count, fetches);
        first = next;
    }
}

/// The cycles of one term for some pixels and filters, at two vectors of multiply-adds a cycle.
template <class T> double cycles_per_term(std::int64_t pixels, std::int64_t filters) {
    using size = panel_size<T>;
    const std::int64_t rest = pieces_of(filters % size::width, size::lanes);
    const std::int64_t whole = filters / size::width * size::vectors * (pixels < 4 ? size::rows : pixels);
    const double narrow =
        rest == 0 ? 0 : (static_cast<double>(rest) + 0.6) * static_cast<double>(rounded_up(pixels, size::rows));
    return (static_cast<double>(whole) + narrow) / 2;
}

/// Cycles for each byte that comes from beyond the L2 cache.
inline constexpr double cycles_per_far_byte = 0.12;
/// Filters of up to this many bytes stay in the L2 cache from block to block.
inline constexpr double near_filter_bytes = engine::b_box_bytes;

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
