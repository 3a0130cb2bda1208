#pragma once

// Accesses of 16 bytes: whether a map can have them, and its axes merged so that its rows allow them.

#include <memlet/cuda/device/machine.hpp>
#include <memlet/cuda/map/nest.hpp>
#include <memlet/plan/adjoining_rows.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::cuda {

inline constexpr int packet_bytes = 16;
/// Of all the lanes of a thread together, each of which has registers of its own.
inline constexpr int most_bundled_instructions = 400;

/// For an instruction or a target. `element_bytes` is 0 unless it is an access that moves along `Axis`.
template <class Instruction, int Axis> struct access_along {
    static constexpr int element_bytes = 0;
    static constexpr bool needs_data = false;
    static constexpr bool may_be_packets(int /*lanes*/) { return true; }

    template <int Lanes, class Frame, class Nest> static bool is_packets(const Frame&, const Nest&) { return true; }
};

template <class Memlet, int Axis> struct access_along<plan::read<Memlet>, Axis> : access_along<Memlet, Axis> {};
template <class Memlet, int Operand, int Axis>
struct access_along<plan::write<Memlet, Operand>, Axis> : access_along<Memlet, Axis> {};

template <class Array, class... Subscripts, int Axis>
    requires(has((bit_set{0} | ... | Subscripts::axes), Axis))
struct access_along<plan::memlet<Array, Subscripts...>, Axis> {
    using memlet = plan::memlet<Array, Subscripts...>;
    static constexpr int element_bytes = sizeof(typename Array::type);
    static constexpr bool needs_data = memlet::needs_data;

    static constexpr bool may_be_packets(int lanes) {
        using row = plan::type_at<row_axis, plan::types<Subscripts...>>;
        return (int{has(Subscripts::axes, Axis)} + ...) == 1 && has(row::unit_steps, Axis) && row::nonlinear == 0 &&
               !row::needs_data && row::constant % lanes == 0 && (Array::unit_axis < 0 || Array::unit_axis == row_axis);
    }

    /// Whether every row is contiguous and starts on a whole packet.
    template <int Lanes, class Frame, class Nest> static bool is_packets(const Frame& frame, const Nest& box) {
        using row = plan::type_at<row_axis, plan::types<Subscripts...>>;
        const auto& bound = frame.arrays[Array::id];
        std::int64_t point[Nest::depth] = {};
        std::int64_t first = 0;
        std::int64_t steps = 0;
        if constexpr (memlet::in_atoms == 0 && !needs_data) {
            first = memlet::offset(frame, point);
            for (int axis = 0; axis < Axis; ++axis)
                if (box.counts[axis] > 1) steps |= memlet::stride(frame, point, axis);
        } else {
            first = row::at(frame, point);
            // It is linear in each axis, but may multiply several. The corners of a unit box show all its coefficients.
            constexpr bit_set outer = row::axes & first_bits(Axis);
            for (bit_set corner = outer; corner != 0; corner = (corner - 1) & outer) {
                for (int axis = 0; axis < Axis; ++axis) point[axis] = has(corner, axis) ? 1 : 0;
                steps |= row::at(frame, point) - first;
            }
            for (int axis = 0; axis < Array::rank; ++axis)
                if (axis != row_axis && bound.extents[axis] > 1) steps |= bound.strides[axis];
        }
        const auto start =
            reinterpret_cast<std::uintptr_t>(bound.data) + (static_cast<std::uintptr_t>(first) * element_bytes);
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
        const int widest = std::max({target::element_bytes, access_along<Instructions, axis>::element_bytes...});
        int count = widest == 0 ? 1 : packet_bytes / std::max(widest, 1);
        while (count > 1 && count * Map::body::size > most_bundled_instructions) count /= 2;
        const bool fits =
            std::min({target::may_be_packets(count), access_along<Instructions, axis>::may_be_packets(count)...});
        return fits && nest_of<Map>::is_box && Map::ordered == 0 ? count : 1;
    }();

    /// Whether `widen` could merge all the axes, if there are several.
    static constexpr bool may_be_flat() {
        bool may = axis > 0 && !needs_data && Map::reduced == 0;
        for (int outer = 0; outer < axis; ++outer) may = may && plan::may_merge<Map>(typename Map::body{}, outer);
        return may;
    }

    /// Whether the arrays allow packets. If so, it merges the axes of `box` that it can, but for those `Fixed`.
    template <bit_set Fixed, class Frame> static bool widen(const Frame& frame, nest_of<Map>& box) {
        nest_of<Map> merged = box;
        merge<Fixed, axis - 1>(frame, merged);
        bool is_wide = merged.counts[axis] >= lanes && target::template is_packets<lanes>(frame, merged);
        [[maybe_unused]] const bool asked[] = {
            (is_wide = is_wide && access_along<Instructions, axis>::template is_packets<lanes>(frame, merged))...};
        if (is_wide) box = merged;
        return is_wide;
    }

private:
    static constexpr bool needs_data = std::max({target::needs_data, access_along<Instructions, axis>::needs_data...});

    /// The last axis then runs beyond its count, into the rows that follow.
    template <bit_set Fixed, int Outer, class Frame>
    static void merge([[maybe_unused]] const Frame& frame, [[maybe_unused]] nest_of<Map>& box) {
        if constexpr (!needs_data && plan::may_merge<Map>(typename Map::body{}, Outer) &&
                      (Fixed >> greater(Outer, 0)) == 0) {
            checked_arithmetic arithmetic;
            const std::int64_t length = arithmetic.multiply(box.counts[Outer], box.counts[axis]);
            if (arithmetic.overflowed || box.counts[Outer] <= 0 ||
                !plan::rows_of<Map>::adjoin(frame, Outer, axis, box.counts[axis]))
                return;
            box.counts[axis] = length, box.counts[Outer] = 1;
            merge<Fixed, Outer - 1>(frame, box);
        }
    }
};

} // namespace memlet::detail::cuda
