#pragma once

// A group in one launch: a thread group takes each of its rows through all the members, with the row's transients in
// shared memory where they fit. A few huge rows, or columns, go member by member instead.

#include <memlet/cuda/map/node.hpp>
#include <memlet/cuda/map/thread_rows.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace memlet::detail::cuda {

template <class Member> struct member_of_rows;

template <class Map, int... Axis, int... First, int... Last>
struct member_of_rows<plan::member<Map, plan::along<Axis, First, Last>...>> {
    static constexpr bit_set fixed = (bit(Axis) | ...);
    static constexpr bool has_whole_rows = fixed == Map::all_axes || !has(fixed, Map::depth - 1);

    template <bundling Bundling> using strategy = strategy_of<Map, fixed, Bundling>;
    static constexpr bool has_packets = strategy<bundling::wide>::has_packets;

    nest_of<Map> box;

    template <class Frame> explicit member_of_rows(const Frame& frame) : box(nest_of<Map>::of(frame)) {}

    template <class Frame> bool widen([[maybe_unused]] const Frame& frame) {
        if constexpr (has_packets)
            return packets_of<Map>::template widen<fixed>(frame, box);
        else
            return true;
    }

    template <bundling Bundling, class Frame> static std::int64_t loads_in_a_row(const Frame& frame) {
        return parts_of(nest_of<Map>::template typical_points < Map::all_axes & ~fixed > (frame),
                        strategy<Bundling>::has_packets ? packets_of<Map>::lanes : 1);
    }

    template <bundling Bundling, class Frame> static std::int64_t bundles_in_a_row(const Frame& frame) {
        return parts_of(loads_in_a_row<Bundling>(frame), strategy<Bundling>::spread);
    }

    template <bundling Bundling, class Frame>
    MEMLET_DEVICE void run(const Frame& frame, team thread_group, const std::int64_t* row) const {
        nest_of<Map> at = box;
        int n = 0;
        ((at.point[Axis] = row[n++]), ...);
        strategy<Bundling>::template run<0>(frame, thread_group, at);
        thread_group.sync_thread_group();
    }
};

/// The members of a group, each with the counts of its loops.
template <class Members, class = std::make_index_sequence<Members::size>> struct members_of_rows;

template <class... Members, std::size_t... Position>
struct members_of_rows<plan::types<Members...>, std::index_sequence<Position...>>
    : plan::cell<Position, member_of_rows<Members>>... {
    template <class Frame>
    explicit members_of_rows(const Frame& frame)
        : plan::cell<Position, member_of_rows<Members>>{member_of_rows<Members>(frame)}... {}

    template <class Frame> bool widen(const Frame& frame) { return (plan::get<Position>(*this).widen(frame) && ...); }

    template <bundling Bundling, class Frame>
    MEMLET_DEVICE void run(const Frame& frame, team thread_group, const std::int64_t* row) const {
        (plan::get<Position>(*this).template run<Bundling>(frame, thread_group, row), ...);
    }
};

template <class Counts, class Tiles, class Members, bundling Bundling, class Frame> struct group_kernel;

template <class Counts, class... Tiles, class Members, bundling Bundling, class Frame>
struct group_kernel<Counts, plan::types<Tiles...>, Members, Bundling, Frame> {
    Frame frame;
    members_of_rows<Members> members;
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
        auto rows = nest<Counts>::of(own);
        if (!rows.template count<axes>(own)) return;
        rows.template for_each<axes>(grid.member / thread_group_size, grid.size / thread_group_size,
                                     [&]() MEMLET_INLINE_LAMBDA {
                                         (tile_of_rows<Tiles>::move_to(own, rows.point), ...);
                                         members.template run<Bundling>(own, thread_group, rows.point);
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
        using by_threads = thread_rows<Counts, plan::types<Tiles...>, Members...>;
        if constexpr (by_threads::may_pay)
            if (by_threads::run(frame)) return;
        if constexpr ((member_of_rows<Members>::has_whole_rows && ...))
            if (run_by_rows(frame)) return;
        run_whole_members(plan::types<Tiles...>{}, plan::types<Members...>{}, frame);
    }

private:
    using members = members_of_rows<plan::types<Members...>>;

    template <class Frame> static bool run_by_rows(Frame& frame) {
        const tile_layout<Tiles...> tiles(frame, true);
        // Wherever the tiles go, they start on a whole packet.
        (tile_of_rows<Tiles>::place(frame, nullptr), ...);
        if constexpr ((member_of_rows<Members>::has_packets || ...))
            if (members wide(frame); wide.widen(frame)) return launch_rows<bundling::wide>(frame, wide, tiles);
        return launch_rows<bundling::narrow>(frame, members(frame), tiles);
    }

    template <bundling Bundling, class Frame>
    static bool launch_rows(Frame& frame, const members& counted, const tile_layout<Tiles...>& tiles) {
        using kernel =
            group_kernel<Counts, plan::types<Tiles...>, plan::types<Members...>, Bundling, typename Frame::for_device>;
        constexpr std::int64_t most_loads_for_one_block = 32 * max_block_size;
        constexpr std::int64_t most_tile_bytes = std::int64_t{1} << 28;
        context& call = *frame.call;
        const std::int64_t rows = nest<Counts>::template typical_points<plan::loops<Counts>::all_axes>(frame);
        const std::int64_t loads = std::max({member_of_rows<Members>::template loads_in_a_row<Bundling>(frame)...});
        if (rows == 0) return true;
        // Blocks of long rows leave multiprocessors idle at the end. That pays only if members share a row.
        const int long_members = (int{member_of_rows<Members>::template loads_in_a_row<Bundling>(frame) > 1} + ...);
        if (long_members > 1 ? rows < call.gpu.multiprocessors && loads > most_loads_for_one_block
                             : loads > max_block_size && rows * loads > call.gpu.resident_threads)
            return false;

        // A bundle for each thread, or less where threads would be idle. The rows of a block must share its memory.
        const std::int64_t bundles = std::max({member_of_rows<Members>::template bundles_in_a_row<Bundling>(frame)...});
        int size = 1;
        // Several small blocks on a multiprocessor hide each other's barriers, if there is room for their rows.
        const auto is_crowded = [&] {
            return bundles > 8 * size || tiles.bytes() > call.gpu.most_shared_bytes / (max_block_size / size);
        };
        while (size < max_block_size &&
               ((size < bundles && (size < block_size || is_crowded())) ||
                (2 * size <= loads && 2 * size * rows <= call.gpu.resident_threads) ||
                (size <= warp_size && tiles.bytes() > (max_shared_bytes - meeting_bytes) / (block_size / size))))
            size *= 2;

        launch_shape shape{.threads = size > warp_size ? size : block_size};
        const int thread_groups = shape.threads / size;
        const bool fits = tiles.bytes() <= (call.gpu.most_shared_bytes - meeting_bytes) / thread_groups;
        if (fits) shape.shared_bytes += static_cast<int>(tiles.bytes()) * thread_groups;
        if (size > block_size || shape.shared_bytes > max_shared_bytes)
            while (resident_blocks<kernel>(call, shape) == 0 && size > block_size) shape.threads = size /= 2;
        const std::int64_t most_threads =
            fits ? most_threads_in_waves(call)
                 : std::min<std::int64_t>(call.gpu.resident_threads, most_tile_bytes / tiles.bytes() * size);
        shape.blocks =
            static_cast<int>(std::max<std::int64_t>(parts_of(std::min(rows, most_threads / size), thread_groups), 1));
        std::byte* const memory = fits ? nullptr : call.room(use::tiles, tiles.bytes() * thread_groups * shape.blocks);
        launch(call, kernel{frame.with_scratch(0), counted, tiles, memory, size}, shape);
        return true;
    }
};

} // namespace memlet::detail::cuda
