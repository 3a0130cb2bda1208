#pragma once

// Groups: each thread takes its share of the rows, a tile at a time, through all the members.

#include <memlet/host/group_member.hpp>
#include <memlet/runtime/workspace.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Counts, class... Tiles, class... Members>
struct node_runner<plan::group<Counts, plan::types<Tiles...>, Members...>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return true; }

    template <class Frame> MEMLET_NOINLINE static std::int64_t scratch_bytes(const Frame& frame, int threads) {
        const tiling tiles = tiling_for(frame, threads);
        Frame own = frame;
        checked_arithmetic arithmetic;
        std::int64_t bytes = arithmetic.multiply(tiles.cut.parts, lay_out_tiles(own, tiles, nullptr));
        if (tiles.is_whole)
            bytes = arithmetic.add(bytes, std::max({group_member<Members>::runner::scratch_bytes(frame, threads)...}));
        if (arithmetic.overflowed) plan::refuse_overflow();
        return bytes;
    }

    template <class Frame> MEMLET_NOINLINE static void run(const Frame& frame, std::byte* scratch, int threads) {
        const tiling tiles = tiling_for(frame, threads);
        std::int64_t spacing = 0;
        std::int64_t first_totals = 0;
        const auto run_share = [&](int part) {
            Frame own = frame;
            std::int64_t starts[sizeof...(Tiles) + sizeof...(Members)] = {};
            const std::int64_t bytes = lay_out_tiles(own, tiles, starts);
            std::byte* const memory = scratch + (part * bytes);
            const auto place = [&]([[maybe_unused]] const region& tile) {
                [[maybe_unused]] const std::int64_t* start = starts;
                (place_tile(Tiles{}, own, memory + *start++, tile), ...);
            };
            if (tiles.is_whole) {
                place(tiles.all);
                (group_member<Members>::runner::run(own, scratch + bytes, threads), ...);
                return;
            }
            if (part == 0) spacing = bytes, first_totals = starts[sizeof...(Tiles)];
            const std::int64_t* totals = starts + sizeof...(Tiles);
            (group_member<Members>::clear_totals(own, memory + *totals++), ...);
            region tile{};
            for_each_tile<0>(tiles.cut.part_of(tiles.all, part), tiles, tile, [&] {
                place(tile);
                totals = starts + sizeof...(Tiles);
                (group_member<Members>::template run_tile<looks_ahead<Members>>(
                     own, tile, !is_read<typename group_member<Members>::target>, memory + *totals++),
                 ...);
            });
            if constexpr ((can_stream<typename group_member<Members>::runner::map>() || ...)) simd::finish_streaming();
        };
        for_each_part(tiles.cut.parts, run_share);
        if (tiles.is_whole) return;
        [[maybe_unused]] const std::byte* totals = scratch + first_totals;
        ((group_member<Members>::combine_totals(frame, totals, tiles.cut.parts, spacing),
          totals += group_member<Members>::total_bytes(frame)),
         ...);
    }

private:
    using loops = plan::loops<Counts>;
    static constexpr int depth = loops::depth;
    using region = box<depth>;
    using first = group_member<plan::type_at<0, plan::types<Members...>>>;

    static constexpr bool has_total_rows = (group_member<Members>::has_total_rows || ...);

    /// Memory would stand idle while later members work from the cache, so they fetch the next tile's input. A
    /// reduction is over too soon for that: it would only wait.
    template <class Member>
    static constexpr bool looks_ahead =
        !std::is_same_v<group_member<Member>, first> && group_member<Member>::template rereads_input_of<first>() &&
        group_member<Member>::runner::map::reduced == 0;
    template <class Array> static constexpr bool is_read = (group_member<Members>::template reads<Array> || ...);

    /// A member's reads and writes for one tile should fit in the L1 cache.
    static constexpr double tile_bytes = has_total_rows ? 65536 : 16384;
    /// Rows of totals are gone through once for each tile, and cleared and combined for each thread.
    static constexpr std::int64_t rows_per_pass = 16;
    static constexpr std::int64_t min_rows_per_thread = 32;
    /// Strips narrower than this defeat the hardware's prefetching.
    static constexpr std::int64_t narrowest_strip = 512;

    struct tiling {
        region all;
        std::int64_t sizes[depth];
        partition cut;
        bool is_whole; // too few rows to share: one tile, and each member divides itself among the threads
    };

    template <class Frame> static tiling tiling_for(const Frame& frame, int available) {
        tiling tiles{whole_box<loops>(frame), {}, {}, false};
        std::int64_t granules[depth];
        for (int axis = 0; axis < depth; ++axis)
            granules[axis] = (group_member<Members>::cuts_rows(axis) || ...) ? narrowest_strip
                             : has_total_rows                                ? rows_per_pass
                                                                             : 1;
        const int threads = threads_for(
            points_on(tiles.all, loops::all_axes) * (group_member<Members>::work_per_point(frame) + ...), available);
        if (threads > 1) tiles.cut = divide(tiles.all, loops::all_axes, granules, threads);
        tiles.is_whole = 2 * tiles.cut.parts <= threads || ((group_member<Members>::is_privatised || ...) &&
                                                            tiles.all.count(0) < min_rows_per_thread * threads);
        if (tiles.is_whole) tiles.cut = {};

        // The first member's innermost axis takes as much of the budget as it can, then the next.
        double room = tile_bytes / std::max({1.0, group_member<Members>::bytes_per_point(frame)...});
        for (int own = max_axes - 1; own >= 0; --own) {
            for (int axis = 0; axis < depth; ++axis) {
                if (first::tiled[axis] != own) continue;
                const auto fits = static_cast<std::int64_t>(room);
                const std::int64_t count = std::max<std::int64_t>(tiles.all.count(axis), 1);
                tiles.sizes[axis] =
                    tiles.is_whole || fits >= count
                        ? count
                        : std::min(count, std::max(fits >= 64 ? fits / 64 * 64 : fits / granules[axis] * granules[axis],
                                                   granules[axis]));
                room /= static_cast<double>(tiles.sizes[axis]);
            }
        }
        return tiles;
    }

    template <int Axis, class Body>
    MEMLET_INLINE static void for_each_tile([[maybe_unused]] const region& share, [[maybe_unused]] const tiling& tiles,
                                            [[maybe_unused]] region& tile, const Body& body) {
        if constexpr (Axis == depth) {
            body();
        } else {
            for (tile.begin[Axis] = share.begin[Axis]; tile.begin[Axis] < share.end[Axis];
                 tile.begin[Axis] = tile.end[Axis]) {
                tile.end[Axis] = std::min(tile.begin[Axis] + tiles.sizes[Axis], share.end[Axis]);
                for_each_tile<Axis + 1>(share, tiles, tile, body);
            }
        }
    }

    template <class Array, class Extents, int... TiledAxes, class Frame>
    static std::int64_t lay_out_tile(plan::allocation<Array, Extents, TiledAxes...>, Frame& frame, const tiling& tiles,
                                     checked_arithmetic& arithmetic) {
        runtime::set_extents<Array>(Extents{}, frame, arithmetic);
        int axis = 0;
        ((frame.arrays[Array::id].extents[TiledAxes] = tiles.sizes[axis++]), ...);
        return runtime::whole_cache_lines(runtime::pack<Array>(frame, arithmetic), arithmetic);
    }

    /// Sets the strides of the tiles, and where each one starts, and then each member's totals. Returns the bytes that
    /// one thread needs.
    template <class Frame>
    static std::int64_t lay_out_tiles([[maybe_unused]] Frame& frame, [[maybe_unused]] const tiling& tiles,
                                      std::int64_t* starts) {
        checked_arithmetic arithmetic;
        const std::int64_t sizes[] = {lay_out_tile(Tiles{}, frame, tiles, arithmetic)...,
                                      (tiles.is_whole ? 0 : group_member<Members>::total_bytes(frame))...};
        std::int64_t bytes = 0;
        for (const std::int64_t size : sizes) {
            if (starts != nullptr) *starts++ = bytes;
            bytes = arithmetic.add(bytes, size);
        }
        if (arithmetic.overflowed) plan::refuse_overflow();
        return bytes;
    }

    /// Members keep their own subscripts, so the tile's origin is moved back to where subscript 0 would be.
    template <class Array, class Extents, int... TiledAxes, class Frame>
    MEMLET_INLINE static void place_tile(plan::allocation<Array, Extents, TiledAxes...>, Frame& frame,
                                         std::byte* memory, const region& tile) {
        auto& bound = frame.arrays[Array::id];
        std::int64_t skipped = 0;
        int axis = 0;
        ((skipped += tile.begin[axis++] * bound.strides[TiledAxes]), ...);
        bound.data = memory;
        bound.origin = -skipped;
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
