#pragma once

// The inside of a persistent kernel: a team runs nodes and scopes one after another, with the barriers that the plan
// asks for. Each `run` returns false, to the whole team, if a check has failed and the rest must be left out.

#include <memlet/cuda/contents.hpp>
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
        // The workspace changes its type from node to node, but for the locals of one thread.
        if constexpr (!requires { Frame::has_own_locals; }) asm volatile("" ::: "memory");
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
    using strategy = strategy_of<map, 0, IsAlone ? bundling::alone : bundling::narrow>;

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
        const std::int64_t end = value_of<Count>(frame);
        MEMLET_UNROLLED_BY(unrolling)
        for (std::int64_t iteration = 0; iteration < end; ++iteration)
            if (!run_one(frame, threads, iteration)) return false;
        return true;
    }

private:
    /// A thread that is alone then starts the loads of several iterations at once, and keeps short locals in registers.
    static constexpr int unrolling = [] {
        constexpr std::int64_t most_whole = 2400, most_in_part = 320;
        if (!IsAlone || Count::needs_data) return 1;
        if (contents_of<plan::loop<Slot, Count, Nodes>>.instructions <= most_whole)
            return greater(static_cast<int>(Count::constant), 1);
        int times = 8;
        while (times > 1 && times * contents_of<Nodes>.instructions > most_in_part) times /= 2;
        return times;
    }();

    template <class Frame> MEMLET_DEVICE static bool run_one(Frame& frame, team threads, std::int64_t iteration) {
        frame.counters[Slot] = iteration;
        return run_resident<IsAlone>(Nodes{}, frame, threads) &&
               !(Count::needs_data && gives_up(frame, threads, iteration));
    }
};

} // namespace memlet::detail::cuda
