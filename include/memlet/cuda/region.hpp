#pragma once

// Launches a region as one persistent kernel. The host first goes through it, reading no data, to find how many
// threads and how much memory it can use.

#include <memlet/cuda/device/launch.hpp>
#include <memlet/cuda/parallel_loop.hpp>
#include <memlet/cuda/sweeps.hpp>

#include <algorithm>
#include <cstdint>
#include <initializer_list>

namespace memlet::detail::cuda {

struct demand {
    std::int64_t threads = 1, scratch_bytes = 0;

    void raise_to(const demand& other) {
        threads = std::max(threads, other.threads), scratch_bytes = std::max(scratch_bytes, other.scratch_bytes);
    }
};

/// The memory of one array, as `runtime::allocate` takes it.
struct buffer_of_array {
    context& call;
    int id;

    std::byte* with_room(std::int64_t bytes) const {
        return call.room(use::array, std::max<std::int64_t>(bytes, 1), id);
    }
};

template <class... Arrays, class... Extents, int... Slot, class Frame>
void allocate_late(plan::types<plan::allocation<Arrays, Extents, Slot>...>, [[maybe_unused]] Frame& frame) {
    [[maybe_unused]] const auto allocate = [&]<class Array>(Array, auto extents) {
        buffer_of_array buffer{*frame.call, Array::id};
        runtime::allocate<Array>(extents, frame, buffer);
    };
    (allocate(Arrays{}, Extents{}), ...);
}

/// A check or a barrier asks for nothing.
template <class Node> struct survey {
    template <class Frame> static demand of(Frame& /*frame*/) { return {}; }
};

template <class... Nodes> struct survey<plan::types<Nodes...>> {
    template <class Frame> static demand of([[maybe_unused]] Frame& frame) {
        demand most;
        [[maybe_unused]] const bool done[] = {true, (most.raise_to(survey<Nodes>::of(frame)), true)...};
        return most;
    }
};

template <class Node, bool IsSolo> struct survey<plan::resident<Node, IsSolo>> {
    template <class Frame> static demand of([[maybe_unused]] Frame& frame) {
        if constexpr (IsSolo && !contents_of<Node>.late_arrays)
            return {};
        else
            return survey<Node>::of(frame);
    }
};

template <class... Parts> struct survey<plan::map<Parts...>> {
    template <class Frame> static demand of(Frame& frame) {
        using strategy = strategy_of<plan::map<Parts...>, 0, bundling::narrow>;
        const int most = frame.call->gpu.resident_threads;
        if constexpr (is_sized_by_data<plan::map<Parts...>>)
            return {most, strategy::wanted_scratch(frame, most)};
        else
            return {strategy::wanted_threads(frame, nest_of<plan::map<Parts...>>::of(frame)),
                    strategy::wanted_scratch(frame, most)};
    }
};

/// Each array ends with the memory of its largest size.
template <class Node, class Allocations> struct survey<plan::late<Node, Allocations>> {
    template <class Frame> static demand of(Frame& frame) {
        allocate_late(Allocations{}, frame);
        return survey<Node>::of(frame);
    }
};

template <class Condition, class Nodes> struct survey<plan::branch<Condition, Nodes>> {
    template <class Frame> static demand of(Frame& frame) {
        if constexpr (!Condition::needs_data)
            if (Condition::at(frame) <= 0) return {};
        return survey<Nodes>::of(frame);
    }
};

template <class Condition, class Nodes> struct survey<plan::repeat<Condition, Nodes>> : survey<Nodes> {};

template <int Slot, class Count, class Nodes> struct survey<plan::loop<Slot, Count, Nodes>> {
    template <class Frame> static demand of(Frame& frame) {
        std::int64_t iterations = 1;
        if constexpr (!Count::needs_data) iterations = Count::at(frame);
        // Memory must suffice in every iteration. For threads a guess will do.
        const std::int64_t step = contents_of<Nodes>.late_arrays ? 1 : std::max<std::int64_t>((iterations - 1) / 2, 1);
        demand most;
        for (std::int64_t left = iterations; left > 0; left -= step) {
            frame.counters[Slot] = iterations - left;
            most.raise_to(survey<Nodes>::of(frame));
        }
        return most;
    }
};

/// For the locals of all the iterations of a parallel loop that run at once.
inline constexpr std::int64_t most_private_bytes = std::int64_t{1} << 28;

template <int Slot, class Count, class Nodes, class Locals>
struct survey<plan::parallel_loop<Slot, Count, Nodes, Locals>> {
    template <class Frame> static demand of(Frame& frame) {
        const std::int64_t most = frame.call->gpu.resident_threads;
        demand all = survey<plan::loop<Slot, Count, Nodes>>::of(frame);
        if constexpr (contents_of<Nodes>.late_arrays) return all;
        std::int64_t thread_groups = most;
        using nested = nest_from<plan::parallel_loop<Slot, Count, Nodes, Locals>>;
        if constexpr (nested::loops::is_box)
            thread_groups = std::min(nested::loops::template typical_points<nested::axes>(frame), most);
        const std::int64_t bytes = std::min(nested::locals::bytes(frame), most_private_bytes);
        all.raise_to({thread_groups * std::min(nested::is_by_threads ? 1 : all.threads, most),
                      std::min(thread_groups * bytes, most_private_bytes)});
        return all;
    }
};

template <class Nodes, class Frame> struct persistent_kernel {
    Frame frame;

    MEMLET_DEVICE void operator()() const {
        Frame own = frame;
        run_resident<false>(Nodes{}, own, team::of_grid());
    }
};

template <class Nodes, class Frame> void launch_region(Frame& frame) {
    using kernel = persistent_kernel<Nodes, typename Frame::for_device>;
    if constexpr (sweeps<Nodes>::suits)
        if (sweeps<Nodes>::work(frame).has_large_maps(frame.call->gpu)) return sweeps<Nodes>::run(frame);
    const demand wanted = survey<Nodes>::of(frame);
    int blocks = blocks_for(wanted.threads, frame.call->gpu.resident_threads);
    // Only blocks that all run at once can wait for each other.
    if (blocks > 1) blocks = frame.call->gpu.cooperates ? std::min(blocks, resident_blocks<kernel>(*frame.call)) : 1;
    launch(*frame.call, kernel{frame.with_scratch(wanted.scratch_bytes)}, {.blocks = blocks, .cooperates = blocks > 1});
}

} // namespace memlet::detail::cuda
