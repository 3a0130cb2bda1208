#pragma once

// A small transient of constant extents that only one thread uses is an array of that thread's own. The compiler keeps
// it in registers, or where it cannot, in local memory, which interleaves the arrays of a warp.

#include <memlet/cuda/map/nest.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

inline constexpr int most_thread_local_bytes = 512;

/// For an allocation. Of a tile, it holds one row.
template <class Allocation> struct thread_local_array;

template <class Array, class... Extents, int... Place>
struct thread_local_array<plan::allocation<Array, plan::types<Extents...>, Place...>> {
    using T = on_device<typename Array::type>;
    static constexpr bit_set stored_axes =
        first_bits(Array::rank) & ~(Array::is_tile ? (bit_set{0} | ... | bit(Place & 63)) : 0);
    static constexpr std::int64_t elements = nest<plan::types<Extents...>>::template static_points<stored_axes>();
    static constexpr bool suits = elements * int{sizeof(T)} <= most_thread_local_bytes;

    T cells[suits ? elements : 1];

    /// Does nothing unless it `suits`.
    template <class Frame> MEMLET_DEVICE void lend_to([[maybe_unused]] Frame& frame) {
        if constexpr (suits) {
            auto& bound = frame.arrays[Array::id];
            bound.data = cells, bound.origin = 0;
            const std::int64_t extents[] = {Extents::constant..., 1};
            constexpr int unit = Array::unit_axis < 0 ? Array::rank : Array::unit_axis;
            std::int64_t stride = has(stored_axes, unit) ? extents[unit] : 1;
            MEMLET_UNROLLED
            for (int axis = Array::rank - 1; axis >= 0; --axis) {
                if (axis == unit) continue;
                bound.strides[axis] = has(stored_axes, axis) ? stride : 0;
                stride *= has(stored_axes, axis) ? extents[axis] : 1;
            }
        }
    }
};

/// Calls `use` while the frame has such arrays. Each is a variable by itself, since one that is subscripted at run time
/// would keep a whole struct out of registers.
template <class Frame, class Use>
MEMLET_DEVICE void with_thread_locals(plan::types<>, Frame& /*frame*/, const Use& use) {
    use();
}

template <class First, class... Others, class Frame, class Use>
MEMLET_DEVICE void with_thread_locals(plan::types<First, Others...>, Frame& frame, const Use& use) {
    thread_local_array<First> own;
    own.lend_to(frame);
    with_thread_locals(plan::types<Others...>{}, frame, use);
}

} // namespace memlet::detail::cuda
