#pragma once

// The transients of a group: for one of its rows, or for all.

#include <memlet/cuda/map/packets.hpp>
#include <memlet/runtime/workspace.hpp>

#include <cstddef>
#include <cstdint>

namespace memlet::detail::cuda {

template <class Tile> struct tile_of_rows;

template <class Array, class Extents, int... Axis> struct tile_of_rows<plan::allocation<Array, Extents, Axis...>> {
    /// Gives it extents and strides, for one row or for all. Returns where the next one starts.
    template <class Frame> static std::int64_t lay_out(Frame& frame, std::int64_t start, bool is_one_row) {
        checked_arithmetic arithmetic;
        auto& bound = frame.arrays[Array::id];
        runtime::set_extents<Array>(Extents{}, frame, arithmetic);
        if (is_one_row) ((bound.extents[Axis] = 1), ...);
        const std::int64_t bytes = arithmetic.add(runtime::pack<Array>(frame, arithmetic), packet_bytes - 1);
        if (is_one_row) ((bound.strides[Axis] = 0), ...);
        bound.origin = 0;
        const std::int64_t end = arithmetic.add(start, bytes / packet_bytes * packet_bytes);
        if (arithmetic.overflowed) plan::refuse_overflow();
        return end;
    }

    template <class Frame> MEMLET_HOST_DEVICE static void place(Frame& frame, std::byte* memory) {
        frame.arrays[Array::id].data = memory;
    }

    /// The stride of the unit axis cannot be set to 0.
    template <class Frame> MEMLET_DEVICE static void move_to(Frame& frame, const std::int64_t* row) {
        int n = 0;
        ((frame.arrays[Array::id].origin = Axis == Array::unit_axis ? -row[n] : frame.arrays[Array::id].origin, ++n),
         ...);
    }
};

/// Where the tiles of a group start, and last where they end.
template <class... Tiles> struct tile_layout {
    std::int64_t starts[sizeof...(Tiles) + 1] = {};

    template <class Frame> tile_layout([[maybe_unused]] Frame& frame, [[maybe_unused]] bool is_one_row) {
        [[maybe_unused]] int n = 0;
        ((starts[n + 1] = tile_of_rows<Tiles>::lay_out(frame, starts[n], is_one_row), ++n), ...);
    }

    MEMLET_HOST_DEVICE std::int64_t bytes() const { return starts[sizeof...(Tiles)]; }

    template <class Frame>
    MEMLET_HOST_DEVICE void place([[maybe_unused]] Frame& frame, [[maybe_unused]] std::byte* memory) const {
        [[maybe_unused]] int n = 0;
        (tile_of_rows<Tiles>::place(frame, memory + starts[n++]), ...);
    }
};

} // namespace memlet::detail::cuda
