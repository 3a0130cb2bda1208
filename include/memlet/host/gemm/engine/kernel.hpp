#pragma once

// The innermost loops: a box of results, tile by tile, from operands whose layout suits the registers.

#include <memlet/host/gemm/engine/shape.hpp>
#include <memlet/host/gemm/engine/tile.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::engine {

/// Adjacent columns, at most a tile's width of them, and where they start in B and in C.
struct panel {
    std::int64_t b, c, width;
};

template <class Ring> struct box_product {
    using T = typename Ring::computed;
    using result = typename Ring::result;

    const T* a;
    const T* b;
    result* c;
    const std::int64_t* a_rows; // where each row starts; the last is repeated for two tiles more
    const std::int64_t* c_rows;
    const panel* panels;
    int row_count, panel_count;
    std::int64_t depth, a_step, b_step;
    result alpha, beta;
    T b_scale;                 // for the kernel that `ScalesB`
    bool fetches_a, fetches_c; // ahead, since they are far from the cache
};

/// Advances `at`, the place in each row of A, and `b`.
template <int Terms = 1, class Tile, class T, class... Scale>
MEMLET_INLINE void add_terms(Tile& tile, const T* const* rows, std::int64_t& at, std::int64_t a_step, const T*& b,
                             std::int64_t b_step, Scale... b_scale) {
    // One index serves all rows; the compiler would rather step a pointer for each.
    __asm__("" : "+r"(at));
    unrolled<Terms>([&](int term) MEMLET_INLINE_LAMBDA {
        tile.add_term([&](int row) MEMLET_INLINE_LAMBDA { return rows[row] + at + (term * a_step); },
                      b + (term * b_step), b_scale...);
        // The widest vectors take a panel from the L2 cache faster than the hardware fetches it.
        for (int line = 0; line < Tile::lines && Terms > 1 && vector_bytes == 64; ++line)
            __builtin_prefetch(reinterpret_cast<const char*>(b + ((term + 5) * b_step)) + (64 * line));
    });
    at += Terms * a_step, b += Terms * b_step;
}

/// `ahead` are the rows of A that it fetches for the next tile, up to `ahead_end`.
template <class Ring, bool ScalesB, int Vectors, bool IsNarrow>
MEMLET_NOINLINE void multiply_tile(const box_product<Ring>& box, int first, const panel& columns,
                                   const std::int64_t* ahead, const std::int64_t* ahead_end) {
    using T = typename Ring::computed;
    using size = tile_size<typename Ring::computed>;
    constexpr int chunk = 32;
    constexpr int line = 64 / sizeof(T);

    const T* rows[size::rows];
    unrolled<size::rows>([&](int row) MEMLET_INLINE_LAMBDA { rows[row] = box.a + box.a_rows[first + row]; });
    register_tile<Ring, size::rows, Vectors, size::lanes, IsNarrow> tile(columns.width);
    const T* b = box.b + columns.b;
    const std::int64_t a_step = box.a_step;
    const std::int64_t b_step = box.b_step;
    if constexpr (Ring::group == 4)
        tile.add_corrections([&](int row) MEMLET_INLINE_LAMBDA { return rows[row] + box.depth; },
                             b + (box.depth * b_step));
    std::int64_t at = 0;
    // Fetches are spread over the terms, since a burst of them would hold up the loads of B.
    const std::int64_t* c_row = box.c_rows + first;
    const std::int64_t* const c_end = c_row + (box.fetches_c ? size::rows : 0);
    const bool is_packed = a_step == 1 && b_step == size::width;
    for (std::int64_t left = box.depth; left > 0;) {
        for (int n = 0; n < 4 && c_row != c_end; ++n, ++c_row) {
            const auto* const c = box.c + *c_row + columns.c;
            for (int column = 0; column < Vectors * size::lanes; column += line) __builtin_prefetch(c + column, 1, 2);
            __builtin_prefetch(c + columns.width - 1, 1, 2);
        }
        MEMLET_ROLLED
        for (const std::int64_t* row = ahead; row != ahead_end; ++row)
            for (int term = 0; term < chunk; term += line) __builtin_prefetch(box.a + *row + at + term, 0, 2);
        std::int64_t terms = c_row == c_end && ahead == ahead_end ? left : std::min<std::int64_t>(left, chunk);
        left -= terms;
        if constexpr (Vectors > 1 && (std::floating_point<T> || Ring::group > 1) && Ring::scales && !ScalesB) {
            MEMLET_ROLLED
            for (std::int64_t fours = is_packed ? terms / 4 : 0; fours > 0; --fours)
                add_terms<4>(tile, rows, at, 1, b, size::width);
            if (is_packed) terms %= 4;
        }
        MEMLET_ROLLED
        for (; terms > 0; --terms) {
            if constexpr (ScalesB)
                add_terms(tile, rows, at, a_step, b, b_step, box.b_scale);
            else
                add_terms(tile, rows, at, a_step, b, b_step);
        }
    }
    tile.write([&](int row) MEMLET_INLINE_LAMBDA { return box.c + box.c_rows[first + row] + columns.c; },
               box.row_count - first, box.alpha, box.beta);
}

template <class Ring, bool ScalesB, int Vectors = tile_size<typename Ring::computed>::vectors, class... Arguments>
MEMLET_INLINE void multiply_tile_of(std::int64_t width, const Arguments&... arguments) {
    constexpr int lanes = tile_size<typename Ring::computed>::lanes;
    if constexpr (Vectors == 0)
        multiply_tile<Ring, ScalesB, 1, (lanes > 1)>(arguments...);
    else if (width > (Vectors == 1 ? lanes - 1 : (Vectors - 1) * lanes))
        multiply_tile<Ring, ScalesB, Vectors, false>(arguments...);
    else
        multiply_tile_of<Ring, ScalesB, Vectors - 1>(width, arguments...);
}

/// A few rows of A stay close while all of B streams past them.
template <class Ring, bool ScalesB = false> void multiply_box(const box_product<Ring>& box) {
    constexpr int rows = tile_size<typename Ring::computed>::rows;
    const int fetched = box.fetches_a ? (rows + box.panel_count - 1) / box.panel_count : 0;
    for (int first = 0; first < box.row_count; first += rows) {
        const std::int64_t* ahead = box.a_rows + first + rows;
        const std::int64_t* const last = ahead + rows;
        for (int n = 0; n < box.panel_count; ++n) {
            const std::int64_t* const ahead_end = ahead + std::min<std::int64_t>(fetched, last - ahead);
            multiply_tile_of<Ring, ScalesB>(box.panels[n].width, box, first, box.panels[n], ahead, ahead_end);
            ahead = ahead_end;
        }
    }
}

} // namespace memlet::detail::host::inline MEMLET_ISA::engine
