#pragma once

// Atomics on one element wait for each other. So where many points go into a small target, as in a histogram, each
// block combines its own in shared memory, and then goes to the target once for each element. The lanes
// of a warp have copies of their own, as far as there is room.

#include <memlet/cuda/map/strategy.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::cuda {

template <class Map>
concept has_private_copies = requires { Map::how; } && Map::how == ordering::atomic && !is_sized_by_data<Map> &&
                             !complex_number<typename Map::target::type>;

template <has_private_copies Map> class private_scatter {
    using scatter = atomic_scatter<Map, 0, bundling::narrow>;
    using array = typename Map::target::array_type;
    using T = typename array::type;
    /// Of a block's result with the target.
    using combiner = std::conditional_t<std::same_as<typename scatter::operation, ops::subtract>, ops::add,
                                        typename scatter::operation>;
    /// Adding -0 changes nothing, not even the sign of a zero.
    static constexpr T identity = std::floating_point<T> && std::same_as<combiner, ops::add>
                                      ? static_cast<T>(-0.0)
                                      : ops::identity_of<T>(ops::code<combiner>);

public:
    /// How many blocks have enough points to repay a copy.
    template <class Frame> static std::int64_t useful_blocks(const Frame& frame) {
        constexpr std::int64_t points_for_each_element = 4;
        const std::int64_t elements = elements_of(frame);
        const std::int64_t points = nest_of<Map>::template typical_points<Map::all_axes>(frame);
        if (elements == 0 || elements >= (max_shared_bytes - meeting_bytes) / int{sizeof(T)}) return 0;
        return points / (points_for_each_element * greater<std::int64_t>(elements, block_size));
    }

    template <class Frame> static int shared_bytes(const Frame& frame) {
        return meeting_bytes + (copies_of(frame) * pitch_of(frame) * int{sizeof(T)});
    }

    template <class Frame> MEMLET_DEVICE static void run(const Frame& frame) {
        const auto& target = frame.arrays[array::id];
        const int elements = static_cast<int>(elements_of(frame));
        T* const copy = reinterpret_cast<T*>(thread::shared() + meeting_bytes);
        const int copies = copies_of(frame), pitch = pitch_of(frame);
        for (int at = thread::index(); at < copies * pitch; at += block_size) copy[at] = identity;
        thread::sync_block();

        Frame own = frame;
        own.arrays[array::id].data = copy + ((thread::index() & (copies - 1)) * pitch);
        std::int64_t stride = 1;
        for_axes_outwards([&](int axis) MEMLET_INLINE_LAMBDA {
            own.arrays[array::id].strides[axis] = stride;
            stride *= target.extents[axis];
        });
        auto at = nest_of<Map>::of(own);
        scatter::template run<0>(own, team::of_grid(), at);
        thread::sync_block();

        for (int element = thread::index(); element < elements; element += block_size) {
            T total = copy[element];
            for (int other = 1; other < copies; ++other)
                total = apply<combiner, T>(total, copy[(other * pitch) + element]);
            // What no point has touched may be another view's, or overlap the rest.
            if (from_bits<word_for<T>>(total) == from_bits<word_for<T>>(T{identity})) continue;
            std::int64_t offset = 0;
            int rest = element;
            for_axes_outwards([&](int axis) MEMLET_INLINE_LAMBDA {
                const int extent = static_cast<int>(target.extents[axis]);
                offset += rest % extent * (axis == array::unit_axis ? 1 : target.strides[axis]);
                rest /= extent;
            });
            combine_atomically<combiner>(static_cast<T*>(target.data) + offset, total);
        }
    }

private:
    /// It is odd, which puts an element's copies in different banks.
    template <class Frame> MEMLET_HOST_DEVICE MEMLET_INLINE static int pitch_of(const Frame& frame) {
        return static_cast<int>(elements_of(frame)) | 1;
    }

    template <class Frame> MEMLET_HOST_DEVICE MEMLET_INLINE static int copies_of(const Frame& frame) {
        constexpr int most_elements = 2048;
        int copies = warp_size;
        while (copies > 1 && copies * pitch_of(frame) > most_elements) copies /= 2;
        return copies;
    }

    /// The unit axis comes first, since its stride cannot change.
    template <class Visit> MEMLET_DEVICE static void for_axes_outwards(const Visit& visit) {
        if constexpr (array::unit_axis >= 0) visit(array::unit_axis);
        MEMLET_UNROLLED
        for (int axis = array::rank - 1; axis >= 0; --axis)
            if (axis != array::unit_axis) visit(axis);
    }

    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t elements_of([[maybe_unused]] const Frame& frame) {
        std::int64_t elements = 1;
        MEMLET_UNROLLED
        for (int axis = 0; axis < array::rank; ++axis) elements *= frame.arrays[array::id].extents[axis];
        return elements;
    }
};

} // namespace memlet::detail::cuda
