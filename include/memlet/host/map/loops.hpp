#pragma once

// Boxes of points, and loops over them.

#include <memlet/host/isa.hpp>
#include <memlet/plan/types.hpp>
#include <memlet/support/config.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Part of a loop nest. An axis whose count depends on outer axes always runs in full.
template <int Depth> struct box {
    std::int64_t begin[Depth + 1];
    std::int64_t end[Depth + 1];

    MEMLET_INLINE std::int64_t count(int axis) const { return end[axis] - begin[axis]; }
};

template <class Loops, int Axis> using count_of_axis = plan::type_at<Axis, typename Loops::counts>;

/// The axes whose counts depend on other axes.
template <class... Counts> constexpr bit_set ragged_axes(plan::types<Counts...>) {
    bit_set ragged = 0;
    [[maybe_unused]] int axis = 0;
    ((ragged |= Counts::axes != 0 ? bit(axis) : 0, ++axis), ...);
    return ragged;
}

template <class... Affines> constexpr bool any_needs_data(plan::types<Affines...>) {
    return (Affines::needs_data || ...);
}

/// A guess at a count that only data can tell.
inline constexpr std::int64_t typical_count = 8;

/// For a ragged axis, `end` is only a typical count: the one in the middle of the outer axes.
template <class Loops, class Frame> MEMLET_INLINE box<Loops::depth> whole_box([[maybe_unused]] const Frame& frame) {
    box<Loops::depth> all{};
    [&]<class... Counts>(plan::types<Counts...>) MEMLET_INLINE_LAMBDA {
        [[maybe_unused]] std::int64_t middle[Loops::depth + 1] = {};
        [[maybe_unused]] int axis = 0;
        ((all.end[axis] = Counts::needs_data && Counts::axes != 0 ? typical_count : Counts::at(frame, middle),
          middle[axis] = all.end[axis] / 2, ++axis),
         ...);
    }(typename Loops::counts{});
    return all;
}

template <class Loops, int Axis, class Frame>
MEMLET_INLINE std::int64_t end_of([[maybe_unused]] const Frame& frame, [[maybe_unused]] const box<Loops::depth>& part,
                                  [[maybe_unused]] const std::int64_t* point) {
    if constexpr (count_of_axis<Loops, Axis>::axes != 0)
        return count_of_axis<Loops, Axis>::at(frame, point);
    else
        return part.end[Axis];
}

/// Calls `body()` at each point of the axes from `From` up to `To`.
template <class Loops, int From, int To, class Frame, class Body>
MEMLET_INLINE void for_each_point([[maybe_unused]] const Frame& frame, [[maybe_unused]] const box<Loops::depth>& part,
                                  [[maybe_unused]] std::int64_t* point, const Body& body) {
    if constexpr (From == To) {
        body();
    } else {
        const std::int64_t end = end_of<Loops, From>(frame, part, point);
        for (point[From] = part.begin[From]; point[From] < end; ++point[From]) {
            // GCC optimises the whole body anew for each level of calls that it is inlined through.
            if constexpr (From + 1 == To)
                body();
            else
                for_each_point<Loops, From + 1, To>(frame, part, point, body);
        }
    }
}

/// The number of points on some axes of a box, as a real so that it cannot overflow.
template <int Depth> MEMLET_INLINE double points_on(const box<Depth>& part, bit_set axes) {
    double points = 1;
    for (int axis = 0; axis < Depth; ++axis)
        if (has(axes, axis)) points *= static_cast<double>(part.count(axis));
    return points;
}

} // namespace memlet::detail::host::inline MEMLET_ISA
