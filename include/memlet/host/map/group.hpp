#pragma once

// Groups: each thread takes its share of the rows, a tile at a time, through all the members.

#include <memlet/host/gemm/product_member.hpp>
#include <memlet/host/map/group_member.hpp>
#include <memlet/host/map/tiling.hpp>
#include <memlet/runtime/workspace.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

template <class Counts, class Sizes, class... Tiles, class... Members>
struct node_runner<plan::group<Counts, Sizes, plan::types<Tiles...>, Members...>> {
    static constexpr bool is_tiny = false;

    template <class Frame> static constexpr bool wants_threads(const Frame& /*frame*/) { return true; }

    template <class Frame> MEMLET_NOINLINE static std::int64_t scratch_bytes(const Frame& frame, int threads) {
        const cuts tiles(frame, threads);
        Frame own = frame;
        checked_arithmetic arithmetic;
        std::int64_t bytes = arithmetic.multiply(tiles.cut.parts, lay_out_tiles(own, tiles, nullptr));
        if (tiles.is_whole)
            bytes = arithmetic.add(bytes, std::max({group_member<Members>::runner::scratch_bytes(own, threads)...}));
        if (arithmetic.overflowed) plan::refuse_overflow();
        return bytes;
    }

    template <class Frame> MEMLET_NOINLINE static void run(const Frame& frame, std::byte* scratch, int threads) {
        const cuts tiles(frame, threads);
        std::int64_t spacing = 0;
        std::int64_t own_starts[sizeof...(Members)] = {};
        const auto run_share = [&](int part) {
            Frame own = frame;
            std::int64_t starts[sizeof...(Tiles) + sizeof...(Members)] = {};
            const std::int64_t bytes = lay_out_tiles(own, tiles, starts);
            std::byte* const memory = scratch + (part * bytes);
            const auto place = [&]([[maybe_unused]] const region* tile) {
                [[maybe_unused]] const std::int64_t* next = starts;
                (place_tile(Tiles{}, own, memory + *next++, tile), ...);
            };
            if (tiles.is_whole) {
                place(nullptr);
                (group_member<Members>::runner::run(own, scratch + bytes, threads), ...);
                return;
            }
            if (part == 0) spacing = bytes, std::copy_n(starts + sizeof...(Tiles), sizeof...(Members), own_starts);
            const std::int64_t* start = starts + sizeof...(Tiles);
            (group_member<Members>::start(own, tiles.sizes, memory + *start++), ...);
            region tile{};
            for_each_tile<0>(tiles.cut.part_of(tiles.all, part), tiles, tile, [&] {
                place(&tile);
                start = starts + sizeof...(Tiles);
                (group_member<Members>::template run_tile<looks_ahead<Members>>(
                     own, tile, !is_read<typename group_member<Members>::target>, memory + *start++),
                 ...);
            });
            if constexpr ((group_member<Members>::may_stream || ...)) simd::finish_streaming();
        };
        for_each_part(tiles.cut.parts, run_share);
        if (tiles.is_whole) return;
        const std::int64_t* start = own_starts;
        (group_member<Members>::combine_totals(frame, scratch + *start++, tiles.cut.parts, spacing), ...);
    }

private:
    using loops = plan::loops<Counts>;
    static constexpr int depth = loops::depth;
    using region = box<depth>;
    using cuts = tiling<plan::group<Counts, Sizes, plan::types<Tiles...>, Members...>>;
    using first = group_member<plan::type_at<0, plan::types<Members...>>>;

    template <class Member>
    static constexpr bool looks_ahead =
        !std::is_same_v<group_member<Member>, first> && group_member<Member>::template looks_ahead_after<first>();
    template <class Array> static constexpr bool is_read = (group_member<Members>::template reads<Array> || ...);

    /// How far the member that writes a tile reaches before it, or how much more it computes.
    template <class Array> static constexpr std::int64_t first_of(int axis) {
        return std::max({std::is_same_v<typename group_member<Members>::target, Array>
                             ? group_member<Members>::first[axis]
                             : 0 ...});
    }
    template <class Array> static constexpr std::int64_t halo_of(int axis) {
        return std::max({std::is_same_v<typename group_member<Members>::target, Array>
                             ? group_member<Members>::halo(axis)
                             : 0 ...});
    }

    template <int Axis, class Body>
    MEMLET_INLINE static void for_each_tile([[maybe_unused]] const region& share, [[maybe_unused]] const cuts& tiles,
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
    static std::int64_t lay_out_tile(plan::allocation<Array, Extents, TiledAxes...>, Frame& frame, const cuts& tiles,
                                     checked_arithmetic& arithmetic) {
        runtime::set_extents<Array>(Extents{}, frame, arithmetic);
        auto& extents = frame.arrays[Array::id].extents;
        int axis = 0;
        if (!tiles.is_whole) ((extents[TiledAxes] = tiles.sizes[axis] + halo_of<Array>(axis), ++axis), ...);
        // Rows a power of two apart would all fall into a few sets of the cache.
        if constexpr (constexpr std::int64_t size = sizeof(typename Array::type); Array::rank > 1)
            if (extents[Array::unit_axis] % (2048 / size) == 0) extents[Array::unit_axis] += runtime::cache_line / size;
        return runtime::whole_cache_lines(runtime::pack<Array>(frame, arithmetic), arithmetic);
    }

    /// Sets the strides of the tiles, and where each one starts, and then each member's own memory. Returns the bytes
    /// that one thread needs.
    template <class Frame>
    static std::int64_t lay_out_tiles([[maybe_unused]] Frame& frame, [[maybe_unused]] const cuts& tiles,
                                      std::int64_t* starts) {
        checked_arithmetic arithmetic;
        const std::int64_t sizes[] = {lay_out_tile(Tiles{}, frame, tiles, arithmetic)...,
                                      (tiles.is_whole ? 0 : group_member<Members>::own_bytes(frame, tiles.sizes))...};
        std::int64_t bytes = 0;
        for (const std::int64_t size : sizes) {
            if (starts != nullptr) *starts++ = bytes;
            bytes = arithmetic.add(bytes, size);
        }
        if (arithmetic.overflowed) plan::refuse_overflow();
        return bytes;
    }

    /// Members keep their own subscripts, so the tile's origin is moved back to where subscript 0 would be. With no
    /// `tile`, the array is whole.
    template <class Array, class Extents, int... TiledAxes, class Frame>
    MEMLET_INLINE static void place_tile(plan::allocation<Array, Extents, TiledAxes...>, Frame& frame,
                                         std::byte* memory, const region* tile) {
        auto& bound = frame.arrays[Array::id];
        std::int64_t skipped = 0;
        int axis = 0;
        if (tile != nullptr)
            ((skipped += (tile->begin[axis] + first_of<Array>(axis)) * bound.strides[TiledAxes], ++axis), ...);
        bound.data = memory;
        bound.origin = -skipped;
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
