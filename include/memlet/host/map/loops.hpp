#pragma once

// Boxes of points, and loops over them.

#include <memlet/analysis/cost_model.hpp>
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
    bool is_followed = false; // by another box, whose input is worth fetching ahead

    MEMLET_INLINE std::int64_t count(int axis) const { return end[axis] - begin[axis]; }
};

/// For code that serves any number of axes.
using any_box = box<max_axes>;

/// Keeps GCC from loading neighbouring numbers as one vector. That would have to wait until the narrow stores which
/// have just set them, and all stores before those, have reached the cache.
MEMLET_INLINE std::int64_t loaded_alone(std::int64_t number) {
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
    if (!__builtin_constant_p(number)) asm("" : "+r"(number));
#endif
    return number;
}

template <int Depth>
MEMLET_INLINE box<Depth> box_between(const std::int64_t* begin, const std::int64_t* end, bool is_followed = false) {
    return [=]<int... Axis>(std::integer_sequence<int, Axis...>) MEMLET_INLINE_LAMBDA {
        return box<Depth>{{loaded_alone(begin[Axis])...}, {loaded_alone(end[Axis])...}, is_followed};
    }(std::make_integer_sequence<int, Depth>{});
}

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

/// For a ragged axis, `end` is only a typical count: the one in the middle of the outer axes.
template <class... Counts, class Frame>
MEMLET_INLINE box<sizeof...(Counts)> whole_box(plan::types<Counts...> /*counts*/, [[maybe_unused]] const Frame& frame) {
    box<sizeof...(Counts)> all{};
    [[maybe_unused]] std::int64_t middle[sizeof...(Counts) + 1] = {};
    [[maybe_unused]] int axis = 0;
    ((all.end[axis] = Counts::needs_data && Counts::axes != 0 ? typical_count : Counts::at(frame, middle),
      middle[axis] = all.end[axis] / 2, ++axis),
     ...);
    return all;
}

template <class Count, int Axis, int Depth, class Frame>
MEMLET_INLINE std::int64_t end_for([[maybe_unused]] const Frame& frame, [[maybe_unused]] const box<Depth>& part,
                                   [[maybe_unused]] const std::int64_t* point) {
    if constexpr (Count::axes != 0)
        return Count::at(frame, point);
    else
        return part.end[Axis];
}

/// Where an axis ends, at a point of those outside it.
template <class Loops, int Axis, class Frame>
MEMLET_INLINE std::int64_t end_of(const Frame& frame, const box<Loops::depth>& part, const std::int64_t* point) {
    return end_for<count_of_axis<Loops, Axis>, Axis>(frame, part, point);
}

/// Goes through the points of the axes from `From` up to `To`, as in
///
///     for (bool more = rows.start(frame, part, point); more; more = rows.next(frame, part, point))
///
/// A large body is cheaper to compile there than in `for_each_point`: GCC optimises it anew for each level of calls
/// that it is inlined through.
template <class Counts, int From, int To> class odometer {
public:
    template <int Axis = From, class Frame>
    MEMLET_INLINE bool start([[maybe_unused]] const Frame& frame, [[maybe_unused]] const box<Counts::size>& part,
                             [[maybe_unused]] std::int64_t* point) {
        if constexpr (Axis >= To) {
            return true;
        } else {
            ends_[Axis] = end_for<plan::type_at<Axis, Counts>, Axis>(frame, part, point);
            for (point[Axis] = part.begin[Axis]; point[Axis] < ends_[Axis]; ++point[Axis])
                if (start<Axis + 1>(frame, part, point)) return true;
            return false;
        }
    }

    template <int Axis = To - 1, class Frame>
    MEMLET_INLINE bool next([[maybe_unused]] const Frame& frame, [[maybe_unused]] const box<Counts::size>& part,
                            [[maybe_unused]] std::int64_t* point) {
        if constexpr (Axis < From) {
            return false;
        } else {
            while (++point[Axis] < ends_[Axis])
                if (start<Axis + 1>(frame, part, point)) return true;
            return next<Axis - 1>(frame, part, point);
        }
    }

private:
    std::int64_t ends_[To + 1] = {};
};

/// Calls `body()` at each point of the axes from `From` up to `To`.
template <class Loops, int From, int To, class Frame, class Body>
MEMLET_INLINE void for_each_point([[maybe_unused]] const Frame& frame, [[maybe_unused]] const box<Loops::depth>& part,
                                  [[maybe_unused]] std::int64_t* point, const Body& body) {
    if constexpr (From == To) {
        body();
    } else {
        const std::int64_t end = end_of<Loops, From>(frame, part, point);
        for (point[From] = part.begin[From]; point[From] < end; ++point[From]) {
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
