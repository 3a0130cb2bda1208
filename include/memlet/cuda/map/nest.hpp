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

inline constexpr int unknown_points = 1 << 20;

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
    static constexpr bit_set in_counts = (bit_set{0} | ... | Counts::axes);

    /// Whether all its counts can be told ahead, and without reading data.
    static constexpr bool is_box = (ragged | from_data) == 0;

    /// A box has its counts from here on.
    template <class Frame> MEMLET_HOST_DEVICE MEMLET_INLINE static nest of([[maybe_unused]] const Frame& frame) {
        if constexpr (is_box)
            return {{}, {Counts::at(frame)...}};
        else
            return {};
    }

    /// Those `among` whose counts can be told once the axes `known` have their values. Data must not be read ahead of
    /// an earlier axis, which may guard it.
    static constexpr bit_set countable(bit_set among, bit_set known) {
        bit_set found = among & axes_where({((Counts::axes & ~known) == 0)..., false});
        for (int axis = 0; axis < depth; ++axis)
            if (has(from_data & ragged, axis) && (ragged & first_bits(axis) & ~known & ~found) != 0)
                found &= ~bit(axis);
        return found;
    }

    /// The points on some axes; `unknown_points` unless that is a constant below it.
    template <bit_set Axes> MEMLET_HOST_DEVICE static constexpr std::int64_t static_points() {
        std::int64_t points = 1;
        [[maybe_unused]] int axis = 0;
        ((points = !has(Axes, axis++) ? points
                   : Counts::is_constant && Counts::constant < unknown_points
                       ? lesser(points * greater<std::int64_t>(Counts::constant, 1), std::int64_t{unknown_points})
                       : unknown_points),
         ...);
        return points;
    }

    /// A guess at the points on some axes that is right for those that are not ragged. It saturates.
    template <bit_set Axes, class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t typical_points([[maybe_unused]] const Frame& frame) {
        if constexpr (Axes == 0) {
            return 1;
        } else {
            constexpr int axis = lowest(Axes);
            std::int64_t count = has(guards, axis) ? 1 : has(from_data, axis) ? 32 : 128;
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
            if constexpr (!is_box) counts[axis] = value_of<count_of<axis>>(frame, point);
            return counts[axis] > 0 && count<Axes&(Axes - 1)>(frame);
        }
    }

    /// A copy from whose place on some axes the subscripts of a frame are to be worked out.
    template <bit_set Axes, class Frame> MEMLET_DEVICE nest for_subscripts() const {
        nest copy = *this;
        MEMLET_UNROLLED
        for (int axis = 0; axis < depth; ++axis)
            if (Frame::has_short_indices && has(Axes, axis)) copy.point[axis] = thread::low_word(point[axis]);
        return copy;
    }

    /// For an axis of `length` points that has been cut into `Parts`, and counts those of one. Lists the point in
    /// each part, as a machine takes them, and returns how many are inside.
    template <int Axis, int Parts> MEMLET_DEVICE int spread_in_row(std::int64_t length, std::int64_t* points) const {
        int inside = 0;
        MEMLET_UNROLLED
        for (int n = 0; n < Parts; ++n) {
            const std::int64_t along = point[Axis] + (n * counts[Axis]);
            const bool is_inside = n == 0 || along < length;
            inside += is_inside ? 1 : 0;
            MEMLET_UNROLLED
            for (int axis = 0; axis < depth; ++axis)
                points[(n * depth) + axis] = axis == Axis && is_inside ? along : point[axis];
        }
        return inside;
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

    /// A number of points, as a count along each axis. Stepping by it needs no division.
    struct distance {
        unsigned along[depth + 1] = {};
    };

    /// The axes must have points.
    template <bit_set Axes> MEMLET_DEVICE distance distance_of([[maybe_unused]] unsigned points) const {
        if constexpr (Axes == 0) {
            return {};
        } else {
            constexpr int axis = highest(Axes);
            unsigned rows = 0;
            if (Axes != bit(axis) && points >= counts[axis]) rows = points / static_cast<unsigned>(counts[axis]);
            distance found = distance_of < Axes & ~bit(axis) > (rows);
            found.along[axis] = points - (rows * static_cast<unsigned>(counts[axis]));
            return found;
        }
    }

    /// Goes to a point of some counted axes, in row-major order. Like `advance`, it returns false past the last one.
    template <bit_set Axes> MEMLET_DEVICE bool start_at(int number) {
        if constexpr (Axes == 0) {
            return number == 0;
        } else {
            const distance place = distance_of<Axes>(static_cast<unsigned>(number));
            MEMLET_UNROLLED
            for (int axis = 0; axis < depth; ++axis)
                if (has(Axes, axis)) point[axis] = place.along[axis];
            return point[lowest(Axes)] < counts[lowest(Axes)];
        }
    }

    template <bit_set Axes>
    MEMLET_DEVICE bool advance([[maybe_unused]] const distance& step, [[maybe_unused]] bool carries = false) {
        if constexpr (Axes == 0) {
            return false;
        } else {
            constexpr int axis = highest(Axes);
            point[axis] += step.along[axis] + (carries ? 1 : 0);
            const bool is_past = point[axis] >= counts[axis];
            if constexpr (Axes == bit(axis)) {
                return !is_past;
            } else {
                point[axis] -= is_past ? counts[axis] : 0;
                return advance < Axes & ~bit(axis) > (step, is_past);
            }
        }
    }

    /// Calls `body` at every `step`th point of some counted axes, in row-major order from the `first`.
    template <bit_set Axes, class Body> MEMLET_DEVICE void for_each(int first, int step, const Body& body) {
        const distance by = distance_of<Axes>(static_cast<unsigned>(step));
        MEMLET_ROLLED_ON_DEVICE
        for (bool is_inside = start_at<Axes>(first); is_inside; is_inside = advance<Axes>(by)) body();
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
};

template <class Loops> using nest_of = nest<typename Loops::counts>;

} // namespace memlet::detail::cuda
