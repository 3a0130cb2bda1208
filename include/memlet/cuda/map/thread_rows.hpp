#pragma once

// A group with many rows, each of which takes only a few neighbouring elements from memory: a pixel and its window, or
// a point and all the centres. One thread takes a row through all the members, with no barrier.

#include <memlet/cuda/device/launch.hpp>
#include <memlet/cuda/map/row_axes.hpp>
#include <memlet/cuda/map/short_indices.hpp>
#include <memlet/cuda/map/strategy.hpp>
#include <memlet/cuda/map/thread_locals.hpp>
#include <memlet/cuda/map/tiles.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace memlet::detail::cuda {

/// The axes along which an instruction or a target runs through memory that differs for each of the rows `Fixed`.
/// Neighbouring threads would each have a cache line of their own there.
template <class Access, bit_set Fixed> inline constexpr bit_set streamed_axes = 0;
template <class Memlet, bit_set Fixed>
inline constexpr bit_set streamed_axes<plan::read<Memlet>, Fixed> = streamed_axes<Memlet, Fixed>;
template <class Memlet, int Operand, bit_set Fixed>
inline constexpr bit_set streamed_axes<plan::write<Memlet, Operand>, Fixed> = streamed_axes<Memlet, Fixed>;
template <class Array, class... Subscripts, bit_set Fixed>
inline constexpr bit_set streamed_axes<plan::memlet<Array, Subscripts...>, Fixed> = [] {
    const bit_set of_row = axes_in_row<plan::memlet<Array, Subscripts...>>;
    const bit_set all = plan::memlet<Array, Subscripts...>::axes;
    return Array::is_tile || (all & Fixed) == 0 || (of_row & Fixed) != 0 ? 0 : all & ~Fixed;
}();

template <class Member> struct member_in_thread;

template <class Counts, class... Instructions, class Target, class Write, int... Axis, int... First, int... Last>
struct member_in_thread<
    plan::member<plan::map<Counts, plan::tasklet<Instructions...>, Target, Write>, plan::along<Axis, First, Last>...>> {
    using map = plan::map<Counts, plan::tasklet<Instructions...>, Target, Write>;
    static constexpr bit_set fixed = (bit(Axis) | ...);
    static constexpr bit_set streamed = [] {
        bit_set axes = streamed_axes<Target, fixed>;
        for (const bit_set own : {streamed_axes<Instructions, fixed>...}) axes |= own;
        return axes;
    }();
    /// Whether it has work along an axis that threads could not share to any gain. That of a tile follows its maker.
    static constexpr bool has_inner_work = (map::all_axes & ~fixed & ~streamed) != 0;

    template <class Frame> MEMLET_DEVICE static void run(const Frame& frame, const std::int64_t* row) {
        auto at = nest<Counts>::of(frame);
        int n = 0;
        ((at.point[Axis] = row[n++]), ...);
        strategy_of<map, fixed, bundling::alone>::template run<0>(frame, {}, at);
    }
};

template <class Counts, class Tiles, class Members, class Frame> struct thread_rows_kernel;

template <class Counts, class... Tiles, class... Members, class Frame>
struct thread_rows_kernel<Counts, plan::types<Tiles...>, plan::types<Members...>, Frame> {
    static constexpr bool has_local_tiles = (thread_local_array<Tiles>::suits && ...);

    Frame frame;
    tile_layout<Tiles...> tiles;
    int pitch; // between the tiles of two threads, if those are in shared memory

    MEMLET_DEVICE void operator()() const {
        Frame own = frame;
        if constexpr (has_local_tiles) {
            with_thread_locals(plan::types<Tiles...>{}, own, [&]() MEMLET_INLINE_LAMBDA { run_rows(own); });
        } else {
            tiles.place(own, thread::shared() + meeting_bytes + (thread::index() * pitch));
            run_rows(own);
        }
    }

    MEMLET_DEVICE static void run_rows(Frame& own) {
        constexpr bit_set axes = plan::loops<Counts>::all_axes;
        const team grid = team::of_grid();
        auto rows = nest<Counts>::of(own);
        if (!rows.template count<axes>(own)) return;
        rows.template for_each<axes>(grid.member, grid.size, [&]() MEMLET_INLINE_LAMBDA {
            const auto row = rows.template for_subscripts<axes, Frame>();
            (tile_of_rows<Tiles>::move_to(own, row.point), ...);
            (member_in_thread<Members>::run(own, row.point), ...);
        });
    }
};

template <class Counts, class Tiles, class... Members> class thread_rows;

template <class Counts, class... Tiles, class... Members> class thread_rows<Counts, plan::types<Tiles...>, Members...> {
    static constexpr bool is_short = (short_indices<typename member_in_thread<Members>::map>::pay || ...);

public:
    /// The member with the most axes decides, as the others mostly go through its tile.
    static constexpr bool may_pay = [] {
        constexpr int deepest = std::max({member_in_thread<Members>::map::depth...});
        return ((member_in_thread<Members>::map::depth == deepest && member_in_thread<Members>::has_inner_work) ||
                ...) &&
               ((member_in_thread<Members>::map::depth < deepest || member_in_thread<Members>::has_inner_work ||
                 member_in_thread<Members>::streamed == 0) &&
                ...);
    }();

    /// Returns false if the call's extents do not suit it.
    template <class Frame> static bool run(Frame& frame) {
        using kernel = thread_rows_kernel<Counts, plan::types<Tiles...>, plan::types<Members...>,
                                          typename Frame::template for_one_node<is_short>>;
        constexpr int threads = 128, most_streamed = 32;
        context& call = *frame.call;
        const std::int64_t rows = nest<Counts>::template typical_points<plan::loops<Counts>::all_axes>(frame);
        const std::int64_t streamed =
            std::max({nest_of<typename member_in_thread<Members>::map>::template typical_points<
                member_in_thread<Members>::streamed>(frame)...});
        if (rows < call.gpu.resident_threads / 4 || streamed > most_streamed) return false;
        const tile_layout<Tiles...> tiles(frame, true);
        // One more word puts the tiles of a warp in different banks.
        const std::int64_t pitch =
            kernel::has_local_tiles ? 0
                                    : tiles.bytes() + std::max({4, int{alignof(on_device<typename Tiles::type>)}...});
        if (pitch > (call.gpu.most_shared_bytes / 2 - meeting_bytes) / threads) return false;
        if constexpr (is_short)
            if (!(short_indices<typename member_in_thread<Members>::map>::fit(frame) && ...)) return false;
        const launch_shape shape{static_cast<int>(parts_of(std::min(rows, most_threads_in_waves(call)), threads)),
                                 threads, meeting_bytes + (static_cast<int>(pitch) * threads)};
        if (shape.shared_bytes > max_shared_bytes) resident_blocks<kernel>(call, shape);
        launch(call, kernel{{frame.with_scratch(0)}, tiles, static_cast<int>(pitch)}, shape);
        return true;
    }
};

} // namespace memlet::detail::cuda
