#pragma once

// Divides a product among OpenMP threads, for back ends that then run on one thread each.

#include <memlet/host/gemm/call.hpp>
#include <memlet/host/threads/parallel.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::products {

/// Blocks start at multiples of this, so that only the last has edges that the kernels' tiles do not fit.
inline constexpr std::int64_t block_grain = 16;

/// Where part `part` of `parts` starts. The last one takes the remainder.
inline std::int64_t part_start(std::int64_t extent, int part, int parts) {
    return part == parts ? extent : extent / block_grain * part / parts * block_grain;
}

struct grid {
    int rows = 1;
    int columns = 1;
};

/// The blocks of C that finish soonest, counting what each thread has to read as well as its arithmetic.
template <class T> MEMLET_PLANNING grid grid_for(const gemm_call<T>& call, int threads) {
    constexpr double read_cost = 8;        // In multiply-adds.
    constexpr double thread_cost = 0x1p18; // The least work that pays for waking a thread.
    const auto cost = [&call](grid blocks) {
        const double rows = static_cast<double>(call.m) / blocks.rows;
        const double columns = static_cast<double>(call.n) / blocks.columns;
        return ((rows * columns) + (read_cost * (rows + columns))) * static_cast<double>(call.k);
    };
    const auto most_parts = [](std::int64_t extent, int wanted) {
        return static_cast<int>(std::clamp<std::int64_t>(extent / block_grain, 1, wanted));
    };
    grid best;
    if (threads == 1 || cost(best) < 2 * thread_cost) return best;
    const int parts = static_cast<int>(std::min<double>(threads, cost(best) / thread_cost));
    for (int rows = 1; rows <= most_parts(call.m, parts); ++rows) {
        const grid candidate{rows, most_parts(call.n, parts / rows)};
        if (cost(candidate) < cost(best)) best = candidate;
    }
    return best;
}

/// Calls `multiply(block)` for blocks of C in parallel. The blocks depend on `threads` and not on the team, so repeated
/// runs round alike.
template <class T, class Multiply>
void for_each_block(const gemm_call<T>& call, int threads, const Multiply& multiply) {
    const grid blocks = grid_for(call, threads);
    if (blocks.rows * blocks.columns == 1) return multiply(call);
    for_each_part(blocks.rows * blocks.columns, [&](int part) {
        const int down = part % blocks.rows;
        const int across = part / blocks.rows;
        const std::int64_t row = part_start(call.m, down, blocks.rows);
        const std::int64_t column = part_start(call.n, across, blocks.columns);
        multiply(block_of(call, row, part_start(call.m, down + 1, blocks.rows) - row, column,
                          part_start(call.n, across + 1, blocks.columns) - column));
    });
}

} // namespace memlet::detail::host::inline MEMLET_ISA::products
