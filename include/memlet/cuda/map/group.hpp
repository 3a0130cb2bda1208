#pragma once

// A group in one launch: a thread group takes each of its rows through all the members, with the row's transients in
// shared memory where they fit. A few huge rows, or columns, go member by member instead.

#include <memlet/cuda/map/node.hpp>
#include <memlet/runtime/workspace.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace memlet::detail::cuda {

template <class Member> struct member_of_rows;

template <class Map, int... Axis, int... First, int... Last>
struct member_of_rows<plan::member<Map, plan::along<Axis, First, Last>...>> {
    static constexpr bit_set fixed = (bit(Axis) | ...);
    static constexpr bool has_whole_rows = fixed == Map::all_axes || !has(fixed, Map::depth - 1);

    template <class Frame> static std::int64_t loads_in_a_row(const Frame& frame) {
        return parts_of(nest_of<Map>::template typical_points < Map::all_axes & ~fixed > (frame),
                        packets_of<Map>::lanes);
    }

    template <class Frame>
    MEMLET_DEVICE static void run(const Frame& frame, team thread_group, const std::int64_t* row) {
        nest_of<Map> at;
        int n = 0;
        ((at.point[Axis] = row[n++]), ...);
        strategy_of<Map, fixed>::template run<strategy_of<Map, fixed>::main_phase>(frame, thread_group, at);
        thread_group.sync_thread_group();
    }
};

template <class Tile> struct tile_of_rows;

template <class Array, class Extents, int... Axis> struct tile_of_rows<plan::allocation<Array, Extents, Axis...>> {
    /// Gives it extents and strides, for one row or for all. Returns where the next one starts.
    template <class Frame> static std::int64_t lay_out(Frame& frame, std::int64_t start, bool is_one_row) {
        checked_arithmetic arithmetic;
        auto& bound = frame.arrays[Array::id];
        runtime::set_extents<Array>(Extents{}, frame, arithmetic);
        if (is_one_row) ((bound.extents[Axis] = 1), ...);
        const std::int64_t bytes = arithmetic.add(runtime::pack<Array>(frame, arithmetic), packet_bytes - 1);
        if (is_one_row) ((bound.strides[Axis] = 0), ...);
        bound.origin = 0;
        const std::int64_t end = arithmetic.add(start, bytes / packet_bytes * packet_bytes);
        if (arithmetic.overflowed) plan::refuse_overflow();
        return end;
    }

    template <class Frame> MEMLET_HOST_DEVICE static void place(Frame& frame, std::byte* memory) {
        frame.arrays[Array::id].data = memory;
    }

    /// The stride of the unit axis cannot be set to 0.
    template <class Frame> MEMLET_DEVICE static void move_to(Frame& frame, const std::int64_t* row) {
        int n = 0;
        ((frame.arrays[Array::id].origin = Axis == Array::unit_axis ? -row[n] : frame.arrays[Array::id].origin, ++n),
         ...);
    }
};

/// Where the tiles of a group start, and last where they end.
template <class... Tiles> struct tile_layout {
    std::int64_t starts[sizeof...(Tiles) + 1] = {};

    template <class Frame> tile_layout([[maybe_unused]] Frame& frame, [[maybe_unused]] bool is_one_row) {
        [[maybe_unused]] int n = 0;
        ((starts[n + 1] = tile_of_rows<Tiles>::lay_out(frame, starts[n], is_one_row), ++n), ...);
    }

    MEMLET_HOST_DEVICE std::int64_t bytes() const { return starts[sizeof...(Tiles)]; }

    template <class Frame>
    MEMLET_HOST_DEVICE void place([[maybe_unused]] Frame& frame, [[maybe_unused]] std::byte* memory) const {
        [[maybe_unused]] int n = 0;
        (tile_of_rows<Tiles>::place(frame, memory + starts[n++]), ...);
    }
};

template <class Counts, class Tiles, class Members, class Frame> struct group_kernel;

template <class Counts, class... Tiles, class... Members, class Frame>
struct group_kernel<Counts, plan::types<Tiles...>, plan::types<Members...>, Frame> {
    Frame frame;
    tile_layout<Tiles...> tiles;
    std::byte* memory; // for the tiles of all thread groups; null if they are in shared memory
    int thread_group_size;

    MEMLET_DEVICE void operator()() const {
        constexpr bit_set axes = plan::loops<Counts>::all_axes;
        Frame own = frame;
        const team grid = team::of_grid();
        const team thread_group = grid.thread_group(thread_group_size);
        tiles.place(own, memory != nullptr ? memory + (grid.member / thread_group_size * tiles.bytes())
                                           : thread::shared() + meeting_bytes +
                                                 (thread::index() / thread_group_size * tiles.bytes()));
        nest<Counts> rows;
        if (!rows.template count<axes>(own)) return;
        rows.template for_each<axes>(grid.member / thread_group_size, grid.size / thread_group_size,
                                     [&]() MEMLET_INLINE_LAMBDA {
                                         (tile_of_rows<Tiles>::move_to(own, rows.point), ...);
                                         (member_of_rows<Members>::run(own, thread_group, rows.point), ...);
                                     });
    }
};

template <class Node, class... Along, class Frame> void run_whole_member(plan::member<Node, Along...>, Frame& frame) {
    node_runner<Node>::run(frame);
}

/// One member after another, with the whole group as one tile.
template <class... Tiles, class... Members, class Frame>
void run_whole_members(plan::types<Tiles...>, plan::types<Members...>, Frame& frame) {
    const tile_layout<Tiles...> tiles(frame, false);
    tiles.place(frame, frame.call->room(use::tiles, tiles.bytes()));
    (run_whole_member(Members{}, frame), ...);
}

template <class Counts, class Sizes, class... Tiles, class... Members>
struct node_runner<plan::group<Counts, Sizes, plan::types<Tiles...>, Members...>> {
    template <class Frame> static void run(Frame& frame) {
        if constexpr ((member_of_rows<Members>::has_whole_rows && ...))
            if (run_by_rows(frame)) return;
        run_whole_members(plan::types<Tiles...>{}, plan::types<Members...>{}, frame);
    }

private:
    template <class Frame> static bool run_by_rows(Frame& frame) {
        constexpr std::int64_t most_loads_for_one_block = 32 * block_size;
        constexpr std::int64_t most_tile_bytes = std::int64_t{1} << 28;
        constexpr std::int64_t shared_room = max_shared_bytes - meeting_bytes;
        context& call = *frame.call;
        const std::int64_t rows = nest<Counts>::template typical_points<plan::loops<Counts>::all_axes>(frame);
        const std::int64_t loads = std::max({member_of_rows<Members>::loads_in_a_row(frame)...});
        if (rows == 0) return true;
        if (rows < call.gpu.multiprocessors && loads > most_loads_for_one_block) return false;

        const tile_layout<Tiles...> tiles(frame, true);
        int thread_group_size = thread_group_size_for(loads, rows, call.gpu.resident_threads);
        if (thread_group_size == warp_size && tiles.bytes() > shared_room / (block_size / warp_size))
            thread_group_size = block_size;
        const int thread_groups = block_size / thread_group_size;
        const bool fits = tiles.bytes() <= shared_room / thread_groups;
        const std::int64_t most_threads =
            fits ? most_threads_in_waves(call)
                 : std::min<std::int64_t>(call.gpu.resident_threads,
                                          most_tile_bytes / tiles.bytes() * thread_group_size);
        const int blocks = blocks_for(rows * thread_group_size, most_threads);
        std::byte* const memory = fits ? nullptr : call.room(use::tiles, tiles.bytes() * thread_groups * blocks);
        using kernel = group_kernel<Counts, plan::types<Tiles...>, plan::types<Members...>, typename Frame::for_device>;
        launch(call, kernel{frame.with_scratch(0), tiles, memory, thread_group_size}, blocks,
               meeting_bytes + (fits ? static_cast<int>(tiles.bytes()) * thread_groups : 0));
        return true;
    }
};

} // namespace memlet::detail::cuda
