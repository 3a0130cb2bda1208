#pragma once

// A region whose maps each keep the device busy for longer than a launch takes. It gains nothing by being persistent,
// so the host launches them one by one, each with its own registers, packets and short indices.

#include <memlet/cuda/map/node.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

/// An estimate.
struct sweeps_work {
    double maps = 0, points = 0;

    sweeps_work operator+(const sweeps_work& other) const { return {maps + other.maps, points + other.points}; }

    bool has_large_maps(const device& gpu) const {
        constexpr int least_points_of_a_thread = 4;
        return points > maps * least_points_of_a_thread * gpu.resident_threads;
    }
};

/// `suits` says that the host can do so without waiting for data.
template <class Node> struct sweeps {
    static constexpr bool suits = false;
};

template <> struct sweeps<plan::barrier> {
    static constexpr bool suits = true;
    template <class Frame> static sweeps_work work(Frame& /*frame*/) { return {}; }
    template <class Frame> static void run(Frame& /*frame*/) {}
};

template <class... Parts> struct sweeps<plan::map<Parts...>> : node_runner<plan::map<Parts...>> {
    static constexpr bool suits = nest_of<plan::map<Parts...>>::from_data == 0;

    template <class Frame> static sweeps_work work(Frame& frame) {
        using map = plan::map<Parts...>;
        return {1, static_cast<double>(nest_of<map>::template typical_points<map::all_axes>(frame))};
    }
};

template <class Node, bool IsSolo> struct sweeps<plan::resident<Node, IsSolo>> : sweeps<Node> {};

template <class... Nodes> struct sweeps<plan::types<Nodes...>> {
    static constexpr bool suits = (sweeps<Nodes>::suits && ...);

    template <class Frame> static sweeps_work work([[maybe_unused]] Frame& frame) {
        return (sweeps_work{} + ... + sweeps<Nodes>::work(frame));
    }

    template <class Frame> static void run([[maybe_unused]] Frame& frame) { (sweeps<Nodes>::run(frame), ...); }
};

template <class Condition, class Nodes> struct sweeps<plan::branch<Condition, Nodes>> {
    static constexpr bool suits = !Condition::needs_data && sweeps<Nodes>::suits;

    template <class Frame> static sweeps_work work(Frame& frame) {
        return Condition::at(frame) > 0 ? sweeps<Nodes>::work(frame) : sweeps_work{};
    }

    template <class Frame> static void run(Frame& frame) {
        if (Condition::at(frame) > 0) sweeps<Nodes>::run(frame);
    }
};

template <int Slot, class Count, class Nodes> struct sweeps<plan::loop<Slot, Count, Nodes>> {
    static constexpr bool suits = !Count::needs_data && sweeps<Nodes>::suits;

    template <class Frame> static sweeps_work work(Frame& frame) {
        const std::int64_t iterations = Count::at(frame);
        if (iterations <= 0) return {};
        frame.counters[Slot] = iterations / 2;
        const sweeps_work middle = sweeps<Nodes>::work(frame);
        return {middle.maps * static_cast<double>(iterations), middle.points * static_cast<double>(iterations)};
    }

    template <class Frame> static void run(Frame& frame) {
        for (std::int64_t iteration = 0, end = Count::at(frame); iteration < end; ++iteration) {
            frame.counters[Slot] = iteration;
            sweeps<Nodes>::run(frame);
        }
    }
};

} // namespace memlet::detail::cuda
