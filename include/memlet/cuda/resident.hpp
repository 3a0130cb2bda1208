#pragma once

// The inside of a persistent kernel: a team runs nodes and scopes one after another, with the barriers that the plan
// asks for. Each `run` returns false, to the whole team, if a check has failed and the rest must be left out.

#include <memlet/cuda/map/strategy.hpp>
#include <memlet/runtime/checks.hpp>
#include <memlet/runtime/workspace.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace memlet::detail::cuda {

/// `IsAlone` says that the team is one thread, and needs no barriers.
template <class Node, bool IsAlone> struct resident_runner;

template <bool IsAlone, class... Nodes, class Frame>
MEMLET_DEVICE bool run_resident(plan::types<Nodes...>, [[maybe_unused]] Frame& frame, [[maybe_unused]] team threads) {
    bool goes_on = true;
    [[maybe_unused]] const bool done[] = {
        true, (goes_on = goes_on && resident_runner<Nodes, IsAlone>::run(frame, threads))...};
    return goes_on;
}

/// Every thread has its own frame, and so gives a transient that is sized late its strides. The host has its memory.
template <class Node> struct late_arrays_of {
    using node = Node;
    template <class Frame> MEMLET_DEVICE static void lay_out(Frame& /*frame*/) {}
};

template <class Node, class... Arrays, class... Extents, int... Slot>
struct late_arrays_of<plan::late<Node, plan::types<plan::allocation<Arrays, Extents, Slot>...>>> {
    using node = Node;
    template <class Frame> MEMLET_DEVICE static void lay_out([[maybe_unused]] Frame& frame) {
        [[maybe_unused]] checked_arithmetic arithmetic;
        ((runtime::set_extents<Arrays>(Extents{}, frame, arithmetic), runtime::pack<Arrays>(frame, arithmetic)), ...);
    }
};

template <class Node, bool IsSolo, bool IsAlone> struct resident_runner<plan::resident<Node, IsSolo>, IsAlone> {
    template <class Frame> MEMLET_DEVICE static bool run(Frame& frame, team threads) {
        using node = typename late_arrays_of<Node>::node;
        // The workspace changes its type from node to node.
        asm volatile("" ::: "memory");
        late_arrays_of<Node>::lay_out(frame);
        if constexpr (IsSolo && !IsAlone) {
            if (threads.member == 0) resident_runner<node, true>::run(frame, {});
            return true;
        } else {
            return resident_runner<node, IsAlone>::run(frame, threads);
        }
    }
};

template <class Counts, class Tasklet, class Target, class Write, bool IsAlone>
struct resident_runner<plan::map<Counts, Tasklet, Target, Write>, IsAlone> {
    using map = plan::map<Counts, Tasklet, Target, Write>;
    /// Only the host can tell whether the arrays allow packets.
    using strategy = strategy_of<map, 0, IsAlone ? bundling::none : bundling::narrow>;

    template <class Frame> MEMLET_DEVICE static bool run(Frame& frame, team threads) {
        const bool is_split = !IsAlone && strategy::is_split(frame, threads.size, frame.scratch_bytes);
        run_from<0>(frame, threads, is_split);
        return true;
    }

private:
    template <int Phase, class Frame> MEMLET_DEVICE static void run_from(Frame& frame, team threads, bool is_split) {
        if (is_split && (Phase > 0 || frame.scratch_is_busy)) threads.sync();
        auto at = nest_of<map>::of(frame);
        if (is_split || Phase == strategy::main_phase) strategy::template run<Phase>(frame, threads, at);
        if constexpr (Phase + 1 < strategy::phases)
            run_from<Phase + 1>(frame, threads, is_split);
        else if (is_split)
            frame.scratch_is_busy = true;
    }
};

template <bool IsAlone> struct resident_runner<plan::barrier, IsAlone> {
    template <class Frame> MEMLET_DEVICE static bool run([[maybe_unused]] Frame& frame, [[maybe_unused]] team threads) {
        if constexpr (!IsAlone) threads.sync(), frame.scratch_is_busy = false;
        return true;
    }
};

template <class Label, class Counts, class Affines, bool IsAlone>
struct resident_runner<plan::check<Label, Counts, Affines>, IsAlone> {
    template <class Frame> MEMLET_DEVICE static bool run(Frame& frame, team /*threads*/) {
        std::int64_t point[max_axes] = {};
        frame.strayed = false;
        runtime::verifier<plan::check<Label, Counts, Affines>>::verify(frame, point);
        return !frame.strayed;
    }
};

template <class Condition, class Nodes, bool IsAlone> struct resident_runner<plan::branch<Condition, Nodes>, IsAlone> {
    template <class Frame> MEMLET_DEVICE static bool run(Frame& frame, team threads) {
        return value_of<Condition>(frame) <= 0 || run_resident<IsAlone>(Nodes{}, frame, threads);
    }
};

template <class Condition, class Nodes, bool IsAlone> struct resident_runner<plan::repeat<Condition, Nodes>, IsAlone> {
    template <class Frame> MEMLET_DEVICE static bool run(Frame& frame, team threads) {
        for (std::int64_t iteration = 0;; ++iteration) {
            if (!run_resident<IsAlone>(Nodes{}, frame, threads) || gives_up(frame, threads, iteration)) return false;
            if (value_of<Condition>(frame) <= 0) return true;
        }
    }
};

template <int Slot, class Count, class Nodes, bool IsAlone>
struct resident_runner<plan::loop<Slot, Count, Nodes>, IsAlone> {
    template <class Frame> MEMLET_DEVICE static bool run(Frame& frame, team threads) {
        return run_iterations(frame, threads, 0, value_of<Count>(frame), 1);
    }

    template <class Frame>
    MEMLET_DEVICE static bool run_iterations(Frame& frame, team threads, std::int64_t first, std::int64_t end,
                                             int step) {
        MEMLET_ROLLED_ON_DEVICE
        for (std::int64_t iteration = first, made = 0; iteration < end; iteration += step) {
            frame.counters[Slot] = iteration;
            if (!run_resident<IsAlone>(Nodes{}, frame, threads)) return false;
            if (Count::needs_data && gives_up(frame, threads, made++)) return false;
        }
        return true;
    }
};

/// What a list of nodes holds, at any depth.
template <class Node> struct contents_of {
    static constexpr bool late_arrays = false, shared_work = false;
};
template <class... Nodes> struct contents_of<plan::types<Nodes...>> {
    static constexpr bool late_arrays = std::max({false, contents_of<Nodes>::late_arrays...});
    static constexpr bool shared_work = std::max({false, contents_of<Nodes>::shared_work...});
};
template <class Node, bool IsSolo> struct contents_of<plan::resident<Node, IsSolo>> {
    static constexpr bool late_arrays = contents_of<Node>::late_arrays;
    static constexpr bool shared_work = !IsSolo && contents_of<Node>::shared_work;
};
template <class... Parts> struct contents_of<plan::map<Parts...>> {
    static constexpr bool late_arrays = false, shared_work = true;
};
template <class Node, class Allocations> struct contents_of<plan::late<Node, Allocations>> : contents_of<Node> {
    static constexpr bool late_arrays = Allocations::size > 0;
};
template <class Condition, class Nodes> struct contents_of<plan::branch<Condition, Nodes>> : contents_of<Nodes> {};
template <class Condition, class Nodes> struct contents_of<plan::repeat<Condition, Nodes>> : contents_of<Nodes> {};
template <int Slot, class Count, class Nodes>
struct contents_of<plan::loop<Slot, Count, Nodes>> : contents_of<Nodes> {};
template <int Slot, class Count, class Nodes, class Locals>
struct contents_of<plan::parallel_loop<Slot, Count, Nodes, Locals>> : contents_of<Nodes> {};

/// Copies of the transients that each iteration of a parallel loop has to itself.
template <class Locals> struct private_copies;

template <class... Arrays, class... Extents, int... Slot>
struct private_copies<plan::types<plan::allocation<Arrays, Extents, Slot>...>> {
    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t bytes([[maybe_unused]] const Frame& frame) {
        std::int64_t sum = 0;
        [[maybe_unused]] const bool done[] = {true, (sum += bytes_of<Arrays>(frame), true)...};
        return sum;
    }

    template <class Frame>
    MEMLET_DEVICE static void place([[maybe_unused]] Frame& frame, [[maybe_unused]] std::byte* memory) {
        [[maybe_unused]] const bool done[] = {
            true, (frame.arrays[Arrays::id].data = memory, memory += bytes_of<Arrays>(frame), true)...};
    }

private:
    template <class Array, class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t bytes_of(const Frame& frame) {
        std::int64_t size = sizeof(typename Array::type);
        MEMLET_UNROLLED
        for (int axis = 0; axis < Array::rank; ++axis) size *= frame.arrays[Array::id].extents[axis];
        return parts_of(size, max_element_bytes) * max_element_bytes;
    }
};

/// Each iteration gets a thread group if there are enough of them, and else the whole team.
template <int Slot, class Count, class Nodes, class Locals, bool IsAlone>
struct resident_runner<plan::parallel_loop<Slot, Count, Nodes, Locals>, IsAlone> {
    template <class Frame> MEMLET_DEVICE static bool run(Frame& frame, team threads) {
        const std::int64_t iterations = value_of<Count>(frame);
        const std::int64_t bytes = private_copies<Locals>::bytes(frame);
        const int thread_group_size = thread_group_size_for_iterations(iterations, threads.size);
        std::int64_t thread_groups = threads.size / thread_group_size;
        if (bytes > 0) thread_groups = lesser(thread_groups, frame.scratch_bytes / bytes);
        Frame own = frame;
        team thread_group = threads;
        std::int64_t first = 0;
        if (thread_groups > 1) {
            if (bytes > 0 && frame.scratch_is_busy) threads.sync();
            thread_group = threads.thread_group(thread_group_size);
            first =
                threads.member / thread_group_size < thread_groups ? threads.member / thread_group_size : iterations;
            if (first < iterations) private_copies<Locals>::place(own, frame.scratch + (first * bytes));
            own.scratch_bytes = 0;
        }
        resident_runner<plan::loop<Slot, Count, Nodes>, IsAlone>::run_iterations(
            own, thread_group, first, iterations, thread_groups > 1 ? static_cast<int>(thread_groups) : 1);
        frame.scratch_is_busy = true;
        return true;
    }

private:
    MEMLET_DEVICE static int thread_group_size_for_iterations(std::int64_t iterations, int threads) {
        if (contents_of<Nodes>::late_arrays) return threads;
        if (!contents_of<Nodes>::shared_work || iterations >= threads) return 1;
        if (iterations >= threads / warp_size) return lesser(threads, int{warp_size});
        return iterations >= threads / (4 * block_size) ? lesser(threads, int{block_size}) : threads;
    }
};

} // namespace memlet::detail::cuda
