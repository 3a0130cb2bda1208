#pragma once

// What the kernels of a convolution share: its operands, and the places where taps meet the input.

#include <memlet/cuda/device/launch.hpp>
#include <memlet/cuda/map/nest.hpp>
#include <memlet/runtime/convolution.hpp>

#include <cstdint>
#include <type_traits>

namespace memlet::detail::cuda::conv {

using namespace runtime::conv;

inline constexpr int plane_axis = 2;

/// The input or the filters. Each of `Conversions` is a `plan::operation`.
template <class Stored, class... Conversions> struct source {
    using stored = Stored;
    static constexpr bool is_converted = sizeof...(Conversions) > 0;

    const Stored* data;
    std::int64_t origin; // of the first tap of the first output, which may lie outside the array

    template <class T> MEMLET_DEVICE T at(std::int64_t offset) const {
        const auto element = load(reinterpret_cast<const on_device<Stored>*>(data) + (origin + offset));
        if constexpr (std::is_same_v<T, on_device<Stored>> && sizeof(T) == 2 && sizeof...(Conversions) == 1)
            return element;
        else
            return after(element, Conversions{}...);
    }

private:
    template <class T> MEMLET_DEVICE static T after(T value) { return value; }
    template <class From, class Op, class T, class... Rest>
    MEMLET_DEVICE static auto after(From value, plan::operation<Op, T, 0> /*first*/, Rest... rest) {
        return after(apply<Op, on_device<T>>(value), rest...);
    }
};

template <class T> struct results {
    T* data;
    std::int64_t strides[axis_count]; // the first axis is that of all filters
};

template <int... Axis> using nest_over = nest<plan::types<plan::affine<0, plan::term<1, plan::symbol<Axis>>>...>>;

/// Gives each window an extent, so that kernels need only one comparison.
inline problem with_extents(problem all) {
    for (window& along : all.axes)
        if (along.extent < 0) along.first = along.stride = along.dilation = 0, along.extent = 1;
    return all;
}

/// Where one tap of one output meets the input along an axis. The sums wrap, since those outside it may be anything.
struct tap_cursor {
    std::uint64_t position, offset;

    MEMLET_DEVICE tap_cursor(const window& along, std::int64_t output, std::int64_t tap, std::uint64_t start)
        : position(bits(along.first) + (bits(output) * bits(along.stride)) + (bits(tap) * bits(along.dilation))),
          offset(start + (bits(output) * bits(along.x_output)) + (bits(tap) * bits(along.x_tap))) {}

    MEMLET_DEVICE bool is_below(std::int64_t extent) const { return position < bits(extent); }
    MEMLET_DEVICE void advance(std::int64_t positions, std::int64_t elements) {
        position += bits(positions), offset += bits(elements);
    }

private:
    MEMLET_DEVICE static std::uint64_t bits(std::int64_t value) { return static_cast<std::uint64_t>(value); }
};

/// One thread for each point of a nest.
template <class Body> void launch_over(const context& call, const Body& body) {
    const std::int64_t most = most_threads_in_waves(call);
    std::int64_t points = 1;
    for (int axis = 0; axis < body.points.depth; ++axis)
        points = lesser(points * lesser(body.points.counts[axis], most), most);
    launch(call, body, {.blocks = blocks_for(points, most)});
}

} // namespace memlet::detail::cuda::conv
