#pragma once

// Accesses of 16 bytes: whether a map can have them, and a loop over its points that takes them where it can.

#include <memlet/cuda/device/machine.hpp>
#include <memlet/cuda/map/nest.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::cuda {

inline constexpr int packet_bytes = 16;

/// For a step or a target. `element_bytes` is 0 unless it is an access that moves along `Axis`.
template <class Instruction, int Axis> struct access_along {
    static constexpr int element_bytes = 0;
    static constexpr bool may_be_packets(int /*lanes*/) { return true; }

    template <int Lanes, class Frame, class Nest> MEMLET_DEVICE static bool is_packets(const Frame&, Nest&) {
        return true;
    }
};

template <class Memlet, int Axis> struct access_along<plan::read<Memlet>, Axis> : access_along<Memlet, Axis> {};
template <class Memlet, int Operand, int Axis>
struct access_along<plan::write<Memlet, Operand>, Axis> : access_along<Memlet, Axis> {};

template <class Array, class... Subscripts, int Axis>
    requires(has((bit_set{0} | ... | Subscripts::axes), Axis))
struct access_along<plan::memlet<Array, Subscripts...>, Axis> {
    static constexpr int element_bytes = sizeof(typename Array::type);

    static constexpr bool may_be_packets(int lanes) {
        using row = plan::type_at<row_axis, plan::types<Subscripts...>>;
        return (int{has(Subscripts::axes, Axis)} + ...) == 1 && has(row::unit_steps, Axis) && row::nonlinear == 0 &&
               !row::needs_data && row::constant % lanes == 0 && (Array::unit_axis < 0 || Array::unit_axis == row_axis);
    }

    /// Whether every row is contiguous and starts on a whole packet.
    template <int Lanes, class Frame, class Nest> MEMLET_DEVICE static bool is_packets(const Frame& frame, Nest&) {
        using row = plan::type_at<row_axis, plan::types<Subscripts...>>;
        const auto& bound = frame.arrays[Array::id];
        std::int64_t point[Nest::depth] = {};
        const std::int64_t first = row::at(frame, point);
        std::int64_t steps = 0;
        // It is linear in each axis, but may multiply several. The corners of a unit box show all its coefficients.
        constexpr bit_set outer = row::axes & first_bits(Axis);
        for (bit_set corner = outer; corner != 0; corner = (corner - 1) & outer) {
            MEMLET_UNROLLED
            for (int axis = 0; axis < Axis; ++axis) point[axis] = has(corner, axis) ? 1 : 0;
            steps |= row::at(frame, point) - first;
        }
        MEMLET_UNROLLED
        for (int axis = 0; axis < Array::rank; ++axis)
            if (axis != row_axis && bound.extents[axis] > 1) steps |= bound.strides[axis];
        const auto start = reinterpret_cast<std::uintptr_t>(bound.data) +
                           (static_cast<std::uintptr_t>(first + (Array::is_tile ? bound.origin : 0)) * element_bytes);
        return (Array::unit_axis >= 0 || bound.strides[row_axis] == 1) && steps % Lanes == 0 &&
               start % (Lanes * element_bytes) == 0;
    }

private:
    static constexpr int row_axis = [] {
        int axis = 0;
        static_cast<void>(((has(Subscripts::axes, Axis) || (++axis, false)) || ...));
        return axis;
    }();
};

template <class Map, class Body = typename Map::body> struct packets_of;

template <class Map, class... Instructions> struct packets_of<Map, plan::tasklet<Instructions...>> {
    static constexpr int axis = Map::depth > 0 ? Map::depth - 1 : 0;
    using target = access_along<typename Map::target, axis>;

    /// The points in a packet, or 1.
    static constexpr int lanes = [] {
        // Each lane has registers of its own.
        constexpr int most_steps = 400;
        const int widest = std::max({target::element_bytes, access_along<Instructions, axis>::element_bytes...});
        int count = widest == 0 ? 1 : packet_bytes / std::max(widest, 1);
        while (count > 1 && count * Map::body::size > most_steps) count /= 2;
        const bool fits =
            std::min({target::may_be_packets(count), access_along<Instructions, axis>::may_be_packets(count)...});
        return fits && Map::is_rectangular && Map::ordered == 0 ? count : 1;
    }();

    /// As `nest::for_each`, where `first` and `step` count packets if the arrays allow them. `body` takes a machine.
    template <bit_set Axes, bool MayWiden, class Frame, class Body>
    MEMLET_DEVICE static void for_each(const Frame& frame, nest_of<Map>& at, std::int64_t first, std::int64_t step,
                                       const Body& body) {
        const machine<Frame, Map::depth> narrow{frame, at.point};
        if constexpr (!MayWiden || lanes == 1 || !has(Axes, axis)) {
            at.template for_each<Axes>(frame, first, step, [&]() MEMLET_INLINE_LAMBDA { body(narrow); });
        } else {
            bool is_wide = target::template is_packets<lanes>(frame, at);
            [[maybe_unused]] const bool asked[] = {
                (is_wide = is_wide && access_along<Instructions, axis>::template is_packets<lanes>(frame, at))...};
            const int taken = is_wide ? lanes : 1;
            const std::int64_t end = at.counts[axis];
            at.counts[axis] = (end + taken - 1) & -taken;
            at.template for_each<Axes>(first * taken, step * taken, [&]() MEMLET_INLINE_LAMBDA {
                const std::int64_t begin = at.point[axis];
                if (is_wide && begin + lanes <= end) return body(machine<Frame, Map::depth, lanes>{frame, at.point});
                MEMLET_ROLLED_ON_DEVICE
                do body(narrow);
                while (is_wide && ++at.point[axis] < end);
                at.point[axis] = begin;
            });
            at.counts[axis] = end;
        }
    }
};

} // namespace memlet::detail::cuda
