#pragma once

// Batches of products so small that starting a tile would take as long as its terms. Each tile goes through a stretch
// of the batch instead.

#include <memlet/host/engine/kernel.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

/// The only panel of `box`, for `count` products that lie `spacing` apart.
template <class Ring, int Rows, int Vectors, int Lanes>
MEMLET_NOINLINE void multiply_stretch(const box_product<Ring>& given, std::int64_t count, const offsets spacing) {
    using T = typename Ring::computed;
    const box_product<Ring> box = given;
    const std::int64_t width = box.panels[0].width;
    for (int first = 0; first < box.row_count; first += Rows) {
        const T* rows[Rows];
        std::int64_t c_rows[Rows];
        unrolled<Rows>([&](int row) MEMLET_INLINE_LAMBDA {
            rows[row] = box.a + box.a_rows[first + row];
            c_rows[row] = box.c_rows[first + row];
        });
        offsets start;
        for (std::int64_t left = count; left > 0; --left, start.add(spacing, 1)) {
            register_tile<Ring, Rows, Vectors, Lanes, (Vectors == 1 && Lanes > 1)> tile(width);
            std::int64_t at = start.a;
            const T* b = box.b + start.b;
            MEMLET_ROLLED
            for (std::int64_t terms = box.depth; terms > 0; --terms)
                add_terms(tile, rows, at, box.a_step, b, box.b_step);
            tile.write([&](int row) MEMLET_INLINE_LAMBDA { return box.c + start.c + c_rows[row]; },
                       box.row_count - first, box.alpha, box.beta);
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
        for (std::int64_t done = 0;;) {
            multiply(box, std::min(stretch, batch.count - done), batch.strides);
            done += stretch;
            if (done >= batch.count) return;
            box.a += stretch * batch.strides.a, box.b += stretch * batch.strides.b, box.c += stretch * batch.strides.c;
        }
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
