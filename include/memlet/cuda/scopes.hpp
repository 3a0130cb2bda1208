#pragma once

// The scopes that the host drives, since they hold something that a persistent kernel cannot run. Where they depend
// on data, the host waits for the stream and reads it. Preparing reads none, and takes such a scope once.

#include <memlet/cuda/device/launch.hpp>
#include <memlet/cuda/parallel_launch.hpp>
#include <memlet/runtime/checks.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::detail::cuda {

template <class Node> inline constexpr bool is_resident = false;
template <class Node, bool IsSolo> inline constexpr bool is_resident<plan::resident<Node, IsSolo>> = true;

template <class Nodes> struct region_runner {
    template <class Frame> static void run(Frame& frame) { launch_region<Nodes>(frame); }
};

template <class Node> inline constexpr bool has_a_launch_of_its_own = false;
template <int Slot, class... Parts>
inline constexpr bool has_a_launch_of_its_own<plan::resident<plan::parallel_loop<Slot, Parts...>, false>> =
    parallel_launch<plan::parallel_loop<Slot, Parts...>>::suits;
template <> inline constexpr bool has_a_launch_of_its_own<plan::resident<plan::barrier, false>> = true;

/// Parallel loops, and the barriers between them that the end of a launch stands for.
template <class... Nodes>
    requires(has_a_launch_of_its_own<plan::resident<Nodes, false>> && ...)
struct region_runner<plan::types<plan::resident<Nodes, false>...>> {
    template <class Frame> static void run(Frame& frame) { (run_one<Nodes>(frame), ...); }

    template <class Node, class Frame> static void run_one([[maybe_unused]] Frame& frame) {
        if constexpr (!std::is_same_v<Node, plan::barrier>) parallel_launch<Node>::run(frame);
    }
};

template <class Nodes> struct block_runner;

template <class... Nodes> struct block_runner<plan::types<Nodes...>> {
    template <class Frame> static void run([[maybe_unused]] Frame& frame) {
        [&]<int... Position>(std::integer_sequence<int, Position...>) {
            [[maybe_unused]] const bool done[] = {true, (run_at<Position, Nodes>(frame), true)...};
        }(std::make_integer_sequence<int, sizeof...(Nodes)>{});
    }

private:
    /// The length of the region that starts at a position; 0 if none does.
    static constexpr int region_at(int position) {
        constexpr bool are_resident[] = {false, is_resident<Nodes>..., false};
        int length = 0;
        while (!are_resident[position] && are_resident[position + 1 + length]) ++length;
        return length;
    }

    template <int First, int... N>
    static plan::types<plan::type_at<First + N, plan::types<Nodes...>>...> some(std::integer_sequence<int, N...>);

    template <int Position, class Node, class Frame> static void run_at([[maybe_unused]] Frame& frame) {
        if constexpr (!is_resident<Node>)
            node_runner<Node>::run(frame);
        else if constexpr (region_at(Position) > 0)
            region_runner<decltype(some<Position>(std::make_integer_sequence<int, region_at(Position)>{}))>::run(frame);
    }
};

template <class Count, class Frame> std::int64_t count_on_host(const Frame& frame) {
    return Count::needs_data && frame.call->only_prepares ? 1 : Count::at(frame);
}

template <class Node> struct node_runner<plan::setup<Node>> {
    template <class Frame> static void run(Frame& frame) {
        if (frame.call->needs_setup) frame.call->in_earnest([&] { node_runner<Node>::run(frame); });
    }
};

/// Whether the host would read data to size a node.
template <class Node> inline constexpr bool sizing_reads_data = false;
template <class... Affines>
inline constexpr bool sizing_reads_data<plan::types<Affines...>> = (Affines::needs_data || ...);
template <class Array, class Extents, int... Place>
inline constexpr bool sizing_reads_data<plan::allocation<Array, Extents, Place...>> = sizing_reads_data<Extents>;
template <class Node, class... Along>
inline constexpr bool sizing_reads_data<plan::member<Node, Along...>> = sizing_reads_data<typename Node::counts>;
template <class Kind, class Counts, class Tasklet, class Target, class Options, int... Inputs>
inline constexpr bool sizing_reads_data<plan::library_node<Kind, Counts, Tasklet, Target, Options, Inputs...>> =
    sizing_reads_data<Counts>;
template <class Counts, class Sizes, class... Tiles, class... Members>
inline constexpr bool sizing_reads_data<plan::group<Counts, Sizes, plan::types<Tiles...>, Members...>> =
    (sizing_reads_data<Tiles> || ...) || (sizing_reads_data<Members> || ...);

template <class Node, class... Allocations> struct node_runner<plan::late<Node, plan::types<Allocations...>>> {
    template <class Frame> static void run(Frame& frame) {
        if ((sizing_reads_data<Node> || ... || sizing_reads_data<Allocations>) && frame.call->only_prepares) return;
        allocate_late(plan::types<Allocations...>{}, frame);
        node_runner<Node>::run(frame);
    }
};

template <class Label, class Counts, class Affines> struct node_runner<plan::check<Label, Counts, Affines>> {
    template <class Frame> static void run(Frame& frame) {
        if (!frame.call->only_prepares) runtime::run_checks(plan::types<plan::check<Label, Counts, Affines>>{}, frame);
    }
};

template <class Condition, class Nodes> struct node_runner<plan::branch<Condition, Nodes>> {
    template <class Frame> static void run(Frame& frame) {
        if (count_on_host<Condition>(frame) > 0) block_runner<Nodes>::run(frame);
    }
};

template <class Condition, class Nodes> struct node_runner<plan::repeat<Condition, Nodes>> {
    template <class Frame> static void run(Frame& frame) {
        do block_runner<Nodes>::run(frame);
        while (!frame.call->only_prepares && Condition::at(frame) > 0);
    }
};

template <int Slot, class Count, class Nodes> struct node_runner<plan::loop<Slot, Count, Nodes>> {
    template <class Frame> static void run(Frame& frame) {
        const std::int64_t iterations = count_on_host<Count>(frame);
        for (std::int64_t iteration = 0; iteration < iterations; ++iteration) {
            frame.counters[Slot] = iteration;
            block_runner<Nodes>::run(frame);
        }
    }
};

template <int Slot, class Count, class Nodes, class Locals>
struct node_runner<plan::parallel_loop<Slot, Count, Nodes, Locals>> : node_runner<plan::loop<Slot, Count, Nodes>> {};

} // namespace memlet::detail::cuda
