#pragma once

// Guesses how much work a node is, in additions, before it has run. It reads no array.

#include <memlet/host/isa.hpp>
#include <memlet/host/loops.hpp>
#include <memlet/plan/types.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

/// What it costs to start a node.
inline constexpr double work_of_a_node = 30;

template <class Count, class Frame>
std::int64_t guess_count([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* point = nullptr) {
    if constexpr (Count::needs_data)
        return typical_count;
    else
        return std::max<std::int64_t>(Count::at(frame, point), 0);
}

template <class... Counts, class Frame>
double guess_points(plan::types<Counts...>, [[maybe_unused]] const Frame& frame) {
    [[maybe_unused]] std::int64_t middle[sizeof...(Counts) + 1] = {};
    [[maybe_unused]] int axis = 0;
    double points = 1;
    ((middle[axis] = guess_count<Counts>(frame, middle), points *= static_cast<double>(middle[axis]),
      middle[axis++] /= 2),
     ...);
    return points;
}

template <class Node> struct work_of {
    template <class Frame> static double in(Frame& /*frame*/) { return work_of_a_node; }
};

template <class... Nodes> struct work_of<plan::types<Nodes...>> {
    template <class Frame> static double in([[maybe_unused]] Frame& frame) {
        double work = 0;
        [[maybe_unused]] const bool done[] = {true, (work += work_of<Nodes>::in(frame), true)...};
        return work;
    }
};

/// Leaves the loop's counter changed.
template <int Slot, class Nodes, class Frame> double work_of_trips(Nodes /*nodes*/, Frame& frame, std::int64_t trips) {
    frame.counters[Slot] = trips / 2;
    return static_cast<double>(trips) * work_of<Nodes>::in(frame);
}

template <class Counts, class Tasklet, class Target, class Write>
struct work_of<plan::map<Counts, Tasklet, Target, Write>> {
    template <class Frame> static double in(Frame& frame) {
        // Points that run one at a time take as long as a vector of them.
        constexpr double slowdown = Counts::size == 0 || Write::ordered != 0 ? 8
                                    : sizeof(typename Tasklet::result) > 4   ? 2
                                                                             : 1;
        return work_of_a_node + (guess_points(Counts{}, frame) * Tasklet::cost * slowdown);
    }
};

template <class Kind, class Counts, class Tasklet, class Target, int... Inputs>
struct work_of<plan::library_node<Kind, Counts, Tasklet, Target, Inputs...>> {
    template <class Frame> static double in(Frame& frame) { return work_of_a_node + guess_points(Counts{}, frame); }
};

template <class Map, int... Axes> struct work_of<plan::member<Map, Axes...>> : work_of<Map> {};
template <class Counts, class Tiles, class... Members>
struct work_of<plan::group<Counts, Tiles, Members...>> : work_of<plan::types<Members...>> {};
template <class Node, class Allocations> struct work_of<plan::late<Node, Allocations>> : work_of<Node> {};
template <class Condition, class Nodes> struct work_of<plan::branch<Condition, Nodes>> : work_of<Nodes> {};

template <class Condition, class Nodes> struct work_of<plan::repeat<Condition, Nodes>> {
    template <class Frame> static double in(Frame& frame) { return typical_count * work_of<Nodes>::in(frame); }
};

template <int Slot, class Count, class Nodes> struct work_of<plan::loop<Slot, Count, Nodes>> {
    template <class Frame> static double in(Frame& frame) {
        return work_of_trips<Slot>(Nodes{}, frame, guess_count<Count>(frame));
    }
};

template <int Slot, class Count, class Nodes, class Locals>
struct work_of<plan::parallel_loop<Slot, Count, Nodes, Locals>> : work_of<plan::loop<Slot, Count, Nodes>> {};

} // namespace memlet::detail::host::inline MEMLET_ISA
