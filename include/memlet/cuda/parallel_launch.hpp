#pragma once

// A parallel loop as a launch of its own. The host then chooses its thread groups, and may put their locals in shared
// memory.

#include <memlet/cuda/region.hpp>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace memlet::detail::cuda {

template <class Nest, class Frame> struct parallel_kernel {
    Frame frame;
    int thread_group_size; // 0 if all threads take each iteration together
    int thread_groups;
    bool has_shared_locals;

    MEMLET_DEVICE void operator()() const {
        Frame own = frame;
        const team grid = team::of_grid();
        const int size = Nest::is_by_threads ? 1 : thread_group_size;
        const int first = size == 0 ? 0 : grid.member / size;
        if (first >= thread_groups) return;
        if (size != 0) {
            if (!Nest::is_by_threads && has_shared_locals)
                Nest::locals::place(own, thread::shared() + meeting_bytes, thread::index() / size,
                                    thread::block_threads() / size);
            else
                Nest::locals::place(own, own.scratch, first, thread_groups);
            own.scratch_bytes = 0;
        }
        Nest::run(own, size == 0 ? grid : grid.thread_group(size), first, thread_groups);
    }
};

template <class Loop> class parallel_launch {
    using all = nest_from<Loop>;

public:
    static constexpr bool suits = all::loops::is_box && !contents_of<Loop>.late_arrays;

    template <class Frame> static void run(Frame& frame) {
        using kernel = parallel_kernel<all, typename Frame::template for_one_node<false>>;
        const context& call = *frame.call;
        const std::int64_t iterations = all::loops::template typical_points<all::axes>(frame);
        if (iterations == 0) return;
        const demand one = all::is_by_threads ? demand{} : demand_of_an_iteration(Loop{}, frame);
        if (one.threads > 2 * iterations * block_size && call.gpu.cooperates) {
            const int blocks =
                std::min(blocks_for(one.threads, call.gpu.resident_threads), resident_blocks<kernel>(call));
            return launch(call, kernel{{frame.with_scratch(one.scratch_bytes)}, 0, 1, false},
                          {.blocks = blocks, .cooperates = true});
        }
        const std::int64_t bytes = all::locals::bytes(frame);
        const int size = thread_group_size_for(one.threads, iterations, bytes, call.gpu);
        // Small blocks spread a few iterations over all the multiprocessors.
        launch_shape shape{.threads = std::max(size, size > warp_size ? 0 : 2 * warp_size)};
        const int in_block = shape.threads / size;
        const bool fits = !all::is_by_threads && bytes <= (call.gpu.most_shared_bytes - meeting_bytes) / in_block;
        std::int64_t thread_groups = std::min(iterations, most_threads_in_waves(call) / size);
        if (fits)
            shape.shared_bytes += static_cast<int>(bytes) * in_block;
        else if (bytes > 0)
            thread_groups = std::clamp<std::int64_t>(
                most_private_bytes / bytes, 1, std::min<std::int64_t>(iterations, call.gpu.resident_threads / size));
        if (shape.shared_bytes > max_shared_bytes) resident_blocks<kernel>(call, shape);
        shape.blocks = static_cast<int>(parts_of(thread_groups, in_block));
        launch(
            call,
            kernel{{frame.with_scratch(fits ? 0 : thread_groups * bytes)}, size, static_cast<int>(thread_groups), fits},
            shape);
    }

private:
    template <int Slot, class Count, class Nodes, class Locals, class Frame>
    static demand demand_of_an_iteration(plan::parallel_loop<Slot, Count, Nodes, Locals> /*loop*/, Frame& frame) {
        return survey<plan::loop<Slot, Count, typename all::nodes>>::of(frame);
    }

    /// A warp needs no barrier of its block, so it is preferred where there are enough of them, and room for their
    /// locals.
    static int thread_group_size_for(std::int64_t wanted, std::int64_t iterations, std::int64_t bytes,
                                     const device& gpu) {
        auto size = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min<std::int64_t>(wanted, block_size))));
        while (size > warp_size && iterations * size >= gpu.resident_threads &&
               bytes <= gpu.most_shared_bytes / (2 * max_block_size / size))
            size /= 2;
        return size;
    }
};

} // namespace memlet::detail::cuda
