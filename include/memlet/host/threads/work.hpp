#pragma once

// Guesses how much work a node is, in additions, before it has run. It reads no array.

#include <memlet/host/isa.hpp>
#include <memlet/host/map/loops.hpp>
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

template <int Slot, class Count, class... Symbols, class Frame>
MEMLET_INLINE void set_counter(plan::iterations<Count, Symbols...> /*loop*/, Frame& frame, std::int64_t iteration) {
    frame.counters[Slot] = iteration;
    [[maybe_unused]] const bool done[] = {true, Symbols::define(frame)...};
}

/// For code that only looks ahead at an iteration.
template <int Slot, class Count, class Frame>
MEMLET_PLANNING void assume_iteration(Frame& frame, std::int64_t iteration) {
    set_counter<Slot>(Count{}, frame, iteration);
}

struct work_estimate {
    double total = work_of_a_node;
    double largest_share = 0; // of one node that threads can share
    bool calls_a_library = false;
    bool may_be_larger = false; // data give the length of such a node

    void include(const work_estimate& other) {
        largest_share = std::max(largest_share, other.largest_share);
        calls_a_library = calls_a_library || other.calls_a_library;
        may_be_larger = may_be_larger || other.may_be_larger;
    }
    work_estimate times(double iterations) const {
        return {iterations * total, largest_share, calls_a_library, may_be_larger};
    }
    work_estimate shared() const { return {total, total, calls_a_library, may_be_larger}; }
};

template <class Node> struct work_of {
    template <class Frame> static work_estimate in(Frame& /*frame*/) { return {}; }
};

template <class... Nodes> struct work_of<plan::types<Nodes...>> {
    template <class Frame> static work_estimate in([[maybe_unused]] Frame& frame) {
        work_estimate all{0};
        for (const work_estimate& one : {work_estimate{0}, work_of<Nodes>::in(frame)...}) {
            all.total += one.total;
            all.include(one);
        }
        return all;
    }
};

/// Leaves the loop's counter changed.
template <int Slot, class Count, class Nodes, class Frame>
work_estimate work_of_iterations(Nodes /*nodes*/, Frame& frame, std::int64_t iterations) {
    assume_iteration<Slot, Count>(frame, (iterations - 1) / 2);
    return work_of<Nodes>::in(frame).times(static_cast<double>(iterations));
}

template <class Counts, class Tasklet, class Target, class Write>
struct work_of<plan::map<Counts, Tasklet, Target, Write>> {
    template <class Frame> static work_estimate in(Frame& frame) {
        // Points that run one at a time take as long as a vector of them.
        constexpr double slowdown = Counts::size == 0 || Write::ordered != 0 ? 8
                                    : sizeof(typename Tasklet::result) > 4   ? 2
                                                                             : 1;
        work_estimate own{work_of_a_node + (guess_points(Counts{}, frame) * Tasklet::cost * slowdown)};
        if constexpr (Write::ordered == first_bits(Counts::size)) return own;
        own.may_be_larger = any_needs_data(Counts{});
        return own.shared();
    }
};

template <class Kind, class Counts, class Tasklet, class Target, class Options, int... Inputs>
struct work_of<plan::library_node<Kind, Counts, Tasklet, Target, Options, Inputs...>> {
    template <class Frame> static work_estimate in(Frame& frame) {
        return {work_of_a_node + guess_points(Counts{}, frame), 0, true};
    }
};

template <class Map, class... Along> struct work_of<plan::member<Map, Along...>> : work_of<Map> {};
template <class Node, class Allocations> struct work_of<plan::late<Node, Allocations>> : work_of<Node> {};
template <class Condition, class Nodes> struct work_of<plan::branch<Condition, Nodes>> : work_of<Nodes> {};

template <class Counts, class Sizes, class Tiles, class... Members>
struct work_of<plan::group<Counts, Sizes, Tiles, Members...>> {
    template <class Frame> static work_estimate in(Frame& frame) {
        return work_of<plan::types<Members...>>::in(frame).shared();
    }
};

template <class Condition, class Nodes> struct work_of<plan::repeat<Condition, Nodes>> {
    template <class Frame> static work_estimate in(Frame& frame) {
        return work_of<Nodes>::in(frame).times(typical_count);
    }
};

template <int Slot, class Count, class Nodes> struct work_of<plan::loop<Slot, Count, Nodes>> {
    template <class Frame> static work_estimate in(Frame& frame) {
        return work_of_iterations<Slot, Count>(Nodes{}, frame, guess_count<Count>(frame));
    }
};

template <int Slot, class Count, class Nodes, class Locals>
struct work_of<plan::parallel_loop<Slot, Count, Nodes, Locals>> {
    template <class Frame> static work_estimate in(Frame& frame) {
        return work_of<plan::loop<Slot, Count, Nodes>>::in(frame).shared();
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
