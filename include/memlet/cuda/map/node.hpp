#pragma once

// A map by itself: one launch for each of its phases.

#include <memlet/cuda/device/launch.hpp>
#include <memlet/cuda/map/strategy.hpp>
#include <memlet/cuda/map/transpose.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::cuda {

template <class Map, int Phase, class Frame> struct map_kernel {
    Frame frame;

    MEMLET_DEVICE void operator()() const {
        using strategy = strategy_of<Map>;
        const Frame own = frame;
        const team grid = team::of_grid();
        nest_of<Map> at;
        if (Phase == strategy::main_phase || strategy::is_split(own, grid.size, own.scratch_bytes))
            strategy::template run<Phase>(own, grid, at);
    }
};

template <class Map, class Frame> struct transposing_kernel {
    Frame frame;

    MEMLET_DEVICE void operator()() const { transposing_map<Map>::run(Frame(frame)); }
};

template <class Counts, class Tasklet, class Target, class Write>
struct node_runner<plan::map<Counts, Tasklet, Target, Write>> {
    using map = plan::map<Counts, Tasklet, Target, Write>;
    using strategy = strategy_of<map>;

    template <class Frame> static void run(const Frame& frame) {
        if constexpr (transposing_map<map>::suits && !is_sized_by_data<map>) {
            if (const std::int64_t tiles = transposing_map<map>::tiles(frame); tiles > 0)
                return launch(*frame.call, transposing_kernel<map, typename Frame::for_device>{frame.with_scratch(0)},
                              blocks_for(tiles * block_size, most_threads_in_waves(*frame.call)),
                              transposing_map<map>::shared_bytes);
        }
        run_by_points(frame);
    }

    template <class Frame> static void run_by_points(const Frame& frame) {
        const context& call = *frame.call;
        const std::int64_t most = strategy::phases > 1 ? call.gpu.resident_threads : most_threads_in_waves(call);
        int blocks = blocks_for(call.gpu.resident_threads, most);
        bool is_split = strategy::phases > 1;
        if constexpr (!is_sized_by_data<map>) {
            if (nest_of<map>::template typical_points < map::all_axes & ~map::reduced > (frame) == 0) return;
            blocks = blocks_for(strategy::wanted_threads(frame), most);
            is_split = strategy::is_split(frame, blocks * block_size, INT64_MAX);
        }
        const auto sent = frame.with_scratch(is_split ? strategy::wanted_scratch(frame, blocks * block_size) : 0);
        [&]<int... Phase>(std::integer_sequence<int, Phase...>) {
            ((is_split || Phase == strategy::main_phase
                  ? launch(call, map_kernel<map, Phase, typename Frame::for_device>{sent}, blocks)
                  : void()),
             ...);
        }(std::make_integer_sequence<int, strategy::phases>{});
    }
};

} // namespace memlet::detail::cuda
