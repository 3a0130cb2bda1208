#pragma once

// The attention node goes to the smallest kernel that holds its rows.

#include <memlet/cuda/attention/kernel.hpp>
#include <memlet/cuda/device/launch.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::cuda {

template <class Counts, class Tasklet, class Y, class Options, int... Inputs>
struct node_runner<plan::library_node<library::attention, Counts, Tasklet, Y, Options, Inputs...>> {
    using parts =
        attention_parts<plan::library_node<library::attention, Counts, Tasklet, Y, Options, Inputs...>, Inputs...>;

    template <class Frame> static void run(const Frame& frame) {
        constexpr int most = library::attention::max_depth;
        const auto box = nest<Counts>::of(frame);
        std::max(box.counts[parts::term], box.counts[parts::column]) <= most / 2 ? launch_for<most / 2>(frame, box)
                                                                                 : launch_for<most>(frame, box);
    }

private:
    /// Two share their tiles of K and V. With long rows, only Hopper and later have room for two such blocks at once.
    static constexpr int bands_for(int depth) { return depth <= 64 || least_capability >= 900 ? 2 : 1; }

    template <int Depth, class Frame> static void launch_for(const Frame& frame, const nest<Counts>& box) {
        using kernel = attention_kernel<parts, Depth, bands_for(Depth), typename Frame::for_device>;
        constexpr bit_set batch = parts::all_axes & ~parts::reduced & ~bit(parts::column) & ~bit(parts::row);
        const std::int64_t blocks = nest<Counts>::template typical_points<batch>(frame) *
                                    parts_of(box.counts[parts::row], kernel::rows_in_block);
        if (blocks > INT32_MAX) plan::refuse_overflow();
        const launch_shape shape{static_cast<int>(blocks), kernel::threads, kernel::shared_bytes};
        if (shape.shared_bytes > max_shared_bytes) resident_blocks<kernel>(*frame.call, shape);
        launch(*frame.call, kernel{frame.with_scratch(0), box}, shape);
    }
};

} // namespace memlet::detail::cuda
