#pragma once

// Runs a plan with probes on a device. They are the host's alone, so the device runs the code of an ordinary call.

#include <memlet/cuda/profile/stopwatch.hpp>
#include <memlet/cuda/scopes.hpp>
#include <memlet/plan/probes.hpp>

namespace memlet::detail::cuda {

struct probing {
    template <class Frame, int /*Nodes*/> using frame = Frame;
    template <class /*Scope*/> static constexpr bool times_as_a_whole = false;
};

/// Only such a context runs a plan with probes.
template <class Frame, class Log = run_log> timing_context<Log>& watch_of(const Frame& frame) {
    return static_cast<timing_context<Log>&>(*frame.call);
}

template <int Position, class Node> struct node_runner<plan::probe<Position, Node, true>> {
    template <class Frame> static void run(Frame& frame) {
        watch_of(frame).measure(Position, [&] { node_runner<Node>::run(frame); });
    }
};

template <int Position> struct node_runner<plan::iteration_mark<Position>> {
    template <class Frame> static void run(Frame& frame) { ++watch_of(frame).log.nodes[Position].iterations; }
};

template <int Position, class Node>
inline constexpr bool is_resident<plan::probe<Position, Node, true>> = is_resident<Node>;

template <int Position, class Node>
inline constexpr bool sizing_reads_data<plan::probe<Position, Node, true>> = sizing_reads_data<Node>;

/// A persistent kernel is timed as a whole, at its first node.
template <int Position, class First, int... Later, class... Rest>
struct region_runner<plan::types<plan::probe<Position, First, true>, plan::probe<Later, Rest, true>...>> {
    template <class Frame> static void run(Frame& frame) {
        watch_of(frame).measure(Position, [&] { region_runner<plan::types<First, Rest...>>::run(frame); });
    }
};

} // namespace memlet::detail::cuda
