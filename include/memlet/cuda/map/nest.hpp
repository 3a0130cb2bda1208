#pragma once

// The loops of a map: which axes threads can share, and how each thread gets to its points.

#include <memlet/cuda/frame.hpp>
#include <memlet/cuda/map/team.hpp>
#include <memlet/plan/types.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

/// Whether a count is a condition, and so 0 or 1.
template <class Count> inline constexpr bool is_guard = false;
template <std::int64_t Constant, std::int64_t Sign, atom_kind Kind, class A, class B, int Slot>
inline constexpr bool is_guard<plan::affine<Constant, plan::term<Sign, plan::atom<Kind, A, B, Slot>>>> =
    (Kind == atom_kind::differs || Kind == atom_kind::exceeds) && Constant + Sign <= 1 && Constant <= 1;

MEMLET_HOST_DEVICE constexpr int highest(bit_set axes) { return axes <= 1 ? 0 : 1 + highest(axes >> 1); }

/// The counts of a nest, and the place of one thread in it.
template <class Counts> struct nest;

template <class... Counts> struct nest<plan::types<Counts...>> {
    static constexpr int depth = sizeof...(Counts);

    std::int64_t point[depth + 1] = {};
    std::int64_t counts[depth + 1] = {};

    template <int Axis> using count_of = plan::type_at<Axis, plan::types<Counts...>>;

    static constexpr bit_set axes_where(const bool (&holds)[depth + 1]) {
        bit_set axes = 0;
        for (int axis = 0; axis < depth; ++axis) axes |= holds[axis] ? bit(axis) : 0;
        return axes;
    }

    static constexpr bit_set ragged = axes_where({(Counts::axes != 0)..., false});
    static constexpr bit_set from_data = axes_where({Counts::needs_data..., false});
    static constexpr bit_set guards = axes_where({is_guard<Counts>..., false});

    /// Those `among` whose counts can be told once the axes `known` have their values. Data must not be read ahead of
    /// an earlier axis, which may guard it.
    static constexpr bit_set countable(bit_set among, bit_set known) {
        bit_set found = among & axes_where({((Counts::axes & ~known) == 0)..., false});
        for (int axis = 0; axis < depth; ++axis)
            if (has(from_data & ragged, axis) && (ragged & first_bits(axis) & ~known & ~found) != 0)
                found &= ~bit(axis);
        return found;
    }

    /// A guess at the points on some axes that is right for those that are not ragged. It saturates.
    template <bit_set Axes, class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t typical_points([[maybe_unused]] const Frame& frame) {
        if constexpr (Axes == 0) {
            return 1;
        } else {
            constexpr int axis = lowest(Axes);
            std::int64_t count = has(guards, axis) ? 1 : has(from_data, axis) ? 8 : 128;
            if constexpr (!has(ragged, axis)) count = greater<std::int64_t>(value_of<count_of<axis>>(frame), 0);
            const std::int64_t others = typical_points<Axes&(Axes - 1)>(frame);
            constexpr std::int64_t most = std::int64_t{1} << 52;
            return static_cast<float>(count) * static_cast<float>(others) > most ? most : count * others;
        }
    }

    /// Sets the counts of some axes. Returns whether they have points.
    template <bit_set Axes, class Frame> MEMLET_DEVICE bool count([[maybe_unused]] const Frame& frame) {
        if constexpr (Axes == 0) {
            return true;
        } else {
            constexpr int axis = lowest(Axes);
            counts[axis] = value_of<count_of<axis>>(frame, point);
            return counts[axis] > 0 && count<Axes&(Axes - 1)>(frame);
        }
    }

    /// The place of the point among those of some counted axes, in row-major order.
    template <bit_set Axes> MEMLET_DEVICE std::int64_t ordinal() const {
        if constexpr (Axes == 0) {
            return 0;
        } else {
            constexpr int axis = highest(Axes);
            return (ordinal<Axes & ~bit(axis)>() * counts[axis]) + point[axis];
        }
    }

    /// Calls `body` at every `step`th point of some counted axes, in row-major order from the `first`.
    template <bit_set Axes, class Body>
    MEMLET_DEVICE void for_each(std::int64_t first, std::int64_t step, const Body& body) {
        rewind<Axes>();
        for (bool is_inside = advance<Axes>(first); is_inside; is_inside = advance<Axes>(step)) body();
    }

    /// Likewise, for a body that waits for no other thread. It stops early if bad data has made the axes endless.
    template <bit_set Axes, class Frame, class Body>
    MEMLET_DEVICE void for_each(const Frame& frame, std::int64_t first, std::int64_t step, const Body& body) {
        rewind<Axes>();
        std::int64_t iteration = 0;
        for (bool is_inside = advance<Axes>(first); is_inside; is_inside = advance<Axes>(step)) {
            body();
            if ((Axes & from_data & ragged) != 0 && gives_up(frame, {}, iteration++)) break;
        }
    }

    /// Has all of `thread_group` call `body` at each point of some axes.
    template <bit_set Axes, class Frame, class Body>
    MEMLET_DEVICE void in_order([[maybe_unused]] const Frame& frame, [[maybe_unused]] team thread_group,
                                const Body& body) {
        if constexpr (Axes == 0) {
            body();
        } else {
            constexpr int axis = lowest(Axes);
            const std::int64_t end = value_of<count_of<axis>>(frame, point);
            for (point[axis] = 0; point[axis] < end; ++point[axis]) {
                in_order<Axes&(Axes - 1)>(frame, thread_group, body);
                if (has(from_data, axis) && gives_up(frame, thread_group, point[axis])) break;
            }
        }
    }

private:
    template <bit_set Axes> MEMLET_DEVICE void rewind() {
        if constexpr (Axes != 0) {
            constexpr int axis = lowest(Axes);
            point[axis] = 0;
            rewind<Axes&(Axes - 1)>();
        }
    }

    /// Returns false past the last point. It divides only to pass several rows at once.
    template <bit_set Axes> MEMLET_DEVICE bool advance(std::int64_t points) {
        if constexpr (Axes == 0) {
            return points == 0;
        } else {
            constexpr int axis = highest(Axes);
            point[axis] += points;
            if (point[axis] < counts[axis]) return true;
            if constexpr (Axes == bit(axis)) {
                return false;
            } else {
                const std::int64_t rows = point[axis] - counts[axis] < counts[axis] ? 1 : point[axis] / counts[axis];
                point[axis] -= rows * counts[axis];
                return advance < Axes & ~bit(axis) > (rows);
            }
        }
    }
};

template <class Loops> using nest_of = nest<typename Loops::counts>;

} // namespace memlet::detail::cuda
