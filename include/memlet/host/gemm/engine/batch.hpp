#pragma once

// Batches of products so small that starting a tile would take as long as its terms. Each tile goes through a stretch
// of the batch instead.

#include <memlet/host/gemm/engine/kernel.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

/// Fetches what the tile at row `first` uses of the product at `next`, with its share of B.
/// Out of line, GCC would find that it has no effect, and drop it.
template <class Ring, int Rows, int Lines>
MEMLET_INLINE void fetch_product(const box_product<Ring>& box, int first, const offsets next) {
    constexpr std::int64_t line = 64 / sizeof(typename Ring::computed);
    const int end = std::min(first + Rows, box.row_count);
    for (int row = first; row < end; ++row) {
        for (std::int64_t term = 0; term < box.depth; term += line)
            __builtin_prefetch(box.a + next.a + box.a_rows[row] + (term * box.a_step));
        for (int n = 0; n < Lines; ++n) __builtin_prefetch(box.c + next.c + box.c_rows[row] + (n * line), 1);
    }
    const auto depth = static_cast<int>(box.depth);
    for (int term = first * depth / box.row_count; term < end * depth / box.row_count; ++term)
        for (int n = 0; n < Lines; ++n) __builtin_prefetch(box.b + next.b + (term * box.b_step) + (n * line));
}

/// The only panel of `box`, for `count` products that lie `spacing` apart.
template <class Ring, int Rows, int Vectors, int Lanes>
MEMLET_NOINLINE void multiply_stretch(const box_product<Ring>& given, std::int64_t count, const offsets spacing) {
    using T = typename Ring::computed;
    const box_product<Ring> box = given;
    const std::int64_t width = box.panels[0].width;
    for (int first = 0; first < box.row_count; first += Rows) {
        const T* rows[Rows];
        unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA { rows[row] = box.a + box.a_rows[first + row]; });
        offsets start;
        for (std::int64_t left = count; left > 0; --left, start.add(spacing, 1)) {
            register_tile<Ring, Rows, Vectors, Lanes, (Vectors == 1 && Lanes > 1)> tile(width);
            std::int64_t at = start.a;
            const T* b = box.b + start.b;
            MEMLET_ROLLED
            for (std::int64_t terms = box.depth; terms > 0; --terms)
                add_terms(tile, rows, at, box.a_step, b, box.b_step);
            // Read anew for each product, or the compiler keeps it all in registers, and spills those of the terms.
            const box_product<Ring>& output = *simd::opaque(&box);
            if constexpr (constexpr int lines = decltype(tile)::lines; lines > 0) {
                if (output.fetches_a) {
                    offsets next = start;
                    next.add(spacing, 1);
                    fetch_product<Ring, Rows, lines>(output, first, next);
                }
            }
            auto* const c = output.c + start.c;
            const std::int64_t* const c_rows = output.c_rows + first;
            tile.write([&](int row) MEMLET_INLINE_LAMBDA { return c + c_rows[row]; }, output.row_count - first,
                       output.alpha, output.beta);
        }
    }
}

template <class Ring> bool is_small_product(const box_product<Ring>& box) {
    return Ring::scales && std::floating_point<typename Ring::result> && box.panel_count == 1 && box.depth <= 64 &&
           box.row_count <= 64 && box.panels[0].width <= 2 * tile_size<typename Ring::computed>::lanes;
}

/// For a box that `is_small_product`, at each point of `batch`.
template <class Ring> void multiply_batch([[maybe_unused]] box_product<Ring> box, [[maybe_unused]] const axis& batch) {
    if constexpr (Ring::scales && std::floating_point<typename Ring::result>) {
        using size = tile_size<typename Ring::computed>;
        constexpr int least_lanes = std::min<int>(size::lanes, 16 / sizeof(typename Ring::computed));
        constexpr int half = std::max(size::lanes / 2, least_lanes);
        const std::int64_t width = box.panels[0].width;
        const auto multiply = width <= least_lanes   ? multiply_stretch<Ring, 4, 1, least_lanes>
                              : width <= half        ? multiply_stretch<Ring, 8, 1, half>
                              : width <= size::lanes ? multiply_stretch<Ring, 8, 1, size::lanes>
                                                     : multiply_stretch<Ring, size::rows, 2, size::lanes>;
        // A stretch stays in the L1 cache while its tiles take turns.
        const std::int64_t stretch = 1 + (1024 / (box.depth * (width + box.row_count)));
        // Tiles jump about too much for the hardware to fetch ahead, which matters once the batch outgrows L2.
        box.fetches_a = batch.count > (1 << 19) / (box.depth * (width + box.row_count));
        for (std::int64_t done = 0;;) {
            multiply(box, std::min(stretch, batch.count - done), batch.strides);
            done += stretch;
            if (done >= batch.count) return;
            box.a += stretch * batch.strides.a, box.b += stretch * batch.strides.b, box.c += stretch * batch.strides.c;
        }
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
