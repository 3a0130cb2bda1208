#pragma once

// A map by itself: one launch for each of its phases.

#include <memlet/cuda/device/launch.hpp>
#include <memlet/cuda/map/private_scatter.hpp>
#include <memlet/cuda/map/short_indices.hpp>
#include <memlet/cuda/map/strategy.hpp>
#include <memlet/cuda/map/transpose.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail::cuda {

template <class Strategy>
concept wants_many_waves = Strategy::wants_many_waves;

template <class Map, bundling Bundling, int Phase, class Frame> struct map_kernel {
    Frame frame;
    nest_of<Map> box;

    MEMLET_DEVICE void operator()() const {
        using strategy = strategy_of<Map, 0, Bundling>;
        const Frame own = frame;
        const team grid = team::of_grid();
        nest_of<Map> at = box;
        // So that the compiler knows it of the axes that a flat map leaves alone.
        MEMLET_UNROLLED
        for (std::int64_t& position : at.point) position = 0;
        if (Phase == strategy::main_phase || strategy::is_split(own, grid.size, own.scratch_bytes))
            strategy::template run<Phase>(own, grid, at);
    }
};

/// For a way to run a map that needs a launch of its own, since it uses shared memory.
template <class Work, class Frame> struct kernel_of {
    Frame frame;

    MEMLET_DEVICE void operator()() const { Work::run(Frame(frame)); }
};

template <class Counts, class Tasklet, class Target, class Write>
struct node_runner<plan::map<Counts, Tasklet, Target, Write>> {
    using map = plan::map<Counts, Tasklet, Target, Write>;

    template <class Frame> static void run(const Frame& frame) {
        const context& call = *frame.call;
        if constexpr (has_private_copies<map>) {
            using kernel = kernel_of<private_scatter<map>, typename Frame::for_device>;
            // A few blocks would leave the device idle.
            if (const std::int64_t useful = private_scatter<map>::useful_blocks(frame); useful >= 8) {
                launch_shape shape{.shared_bytes = private_scatter<map>::shared_bytes(frame)};
                shape.blocks = static_cast<int>(std::min<std::int64_t>(useful, resident_blocks<kernel>(call, shape)));
                return launch(call, kernel{frame.with_scratch(0)}, shape);
            }
        } else if constexpr (transposing_map<map>::suits && !is_sized_by_data<map>) {
            if (const std::int64_t tiles = transposing_map<map>::tiles(frame); tiles > 0)
                return launch(call, kernel_of<transposing_map<map>, typename Frame::for_device>{frame.with_scratch(0)},
                              {.blocks = blocks_for(tiles * block_size, most_threads_in_waves(call)),
                               .shared_bytes = transposing_map<map>::shared_bytes});
        }
        run_by_points(frame);
    }

    template <class Frame> static void run_by_points(const Frame& frame) {
        auto box = nest_of<map>::of(frame);
        if constexpr (strategy_of<map, 0, bundling::wide>::has_packets) {
            if (packets_of<map>::template widen<0>(frame, box)) {
                if constexpr (packets_of<map>::may_be_flat())
                    if (std::count(box.counts, box.counts + map::depth - 1, 1) == map::depth - 1)
                        return launch_phases<bundling::flat>(frame, box);
                return launch_phases<bundling::wide>(frame, box);
            }
        }
        if constexpr (short_indices<map>::pay) {
            using for_short = assured_frame<typename Frame::for_device, 0, true>;
            short_indices<map>::fit(frame) ? launch_phases<bundling::narrow, Frame, for_short>(frame, box)
                                           : launch_phases<bundling::none>(frame, box);
        } else {
            launch_phases<bundling::narrow>(frame, box);
        }
    }

private:
    template <bundling Bundling, class Frame, class SentFrame = typename Frame::for_device>
    static void launch_phases(const Frame& frame, const nest_of<map>& box) {
        using strategy = strategy_of<map, 0, Bundling>;
        const context& call = *frame.call;
        std::int64_t wanted = call.gpu.resident_threads;
        if constexpr (!is_sized_by_data<map>) {
            if (nest_of<map>::template typical_points < map::all_axes & ~map::reduced > (frame) == 0) return;
            wanted = strategy::wanted_threads(frame, box);
        }
        // Blocks start in order, so short-lived ones keep to neighbouring memory, where long-lived ones drift apart.
        constexpr int more_waves = wants_many_waves<strategy> ? 8 : 1;
        int blocks = blocks_for(wanted, more_waves * most_threads_in_waves(call));
        // These give each thread an equal share, so a second wave that is part empty would take as long as the first.
        if (strategy::phases > 1 && blocks > call.gpu.multiprocessors)
            blocks =
                std::min(blocks, resident_blocks<map_kernel<map, Bundling, strategy::main_phase, SentFrame>>(call));
        bool is_split = strategy::phases > 1;
        if constexpr (!is_sized_by_data<map>) is_split = strategy::is_split(frame, blocks * block_size, INT64_MAX);
        const SentFrame sent{frame.with_scratch(is_split ? strategy::wanted_scratch(frame, blocks * block_size) : 0)};
        [&]<int... Phase>(std::integer_sequence<int, Phase...>) {
            ((is_split || Phase == strategy::main_phase
                  ? launch(call, map_kernel<map, Bundling, Phase, SentFrame>{sent, box}, {blocks})
                  : void()),
             ...);
        }(std::make_integer_sequence<int, strategy::phases>{});
    }
};

} // namespace memlet::detail::cuda
