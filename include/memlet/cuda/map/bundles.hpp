#pragma once

// A thread that waits for one load at a time leaves most of the memory's bandwidth unused. So it takes its points in
// bundles, and starts all the loads of a bundle before it uses any. A bundle is made of
//   packets   neighbours along a row, which one access moves;
//   a stack   neighbours across rows, which share the loads of a stencil;
//   a spread  points at even steps along a row, which share all that depends only on the row; or else the points that
//             it would take one after another.
// What is left at the ends of the axes goes point by point.

#include <memlet/cuda/device/machine.hpp>
#include <memlet/cuda/map/nest.hpp>
#include <memlet/cuda/map/packets.hpp>

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::cuda {

/// A thread that is `alone` has plain loops. The last two have packets. `flat` is for a plain map whose axes have all
/// been merged into its last.
enum class bundling : std::uint8_t { alone, none, narrow, wide, flat };

/// The axes along which two reads of one array are apart.
template <class First, class Second> inline constexpr bit_set axes_between = 0;
template <class Array, class... First, class... Second>
inline constexpr bit_set
    axes_between<plan::read<plan::memlet<Array, First...>>, plan::read<plan::memlet<Array, Second...>>> =
        (bit_set{0} | ... | (std::is_same_v<First, Second> || First::needs_data ? 0 : First::axes & Second::axes));

template <class Instruction, class... Others> inline constexpr bit_set axes_to_others = 0;
template <class Memlet, class... Others>
inline constexpr bit_set axes_to_others<plan::read<Memlet>, Others...> =
    (bit_set{0} | ... | axes_between<plan::read<Memlet>, Others>);

/// 0 for a tasklet too large to be bundled, whose instructions are then not compared.
template <class... Instructions> constexpr bit_set stencil_axes(plan::tasklet<Instructions...> /*body*/) {
    if constexpr (2 * sizeof...(Instructions) <= most_bundled_instructions)
        return (bit_set{0} | ... | axes_to_others<Instructions, Instructions...>);
    else
        return 0;
}

/// For the points on some `Axes` of a map. A spread has at most `MostSpread` of them.
template <class Map, bit_set Axes, bundling Bundling, int MostSpread> class bundles {
    using loops = nest_of<Map>;
    static constexpr int depth = Map::depth, last = depth > 0 ? depth - 1 : 0,
                         first_axis = Axes != 0 ? lowest(Axes) : 0;

public:
    static constexpr int lanes = Bundling >= bundling::wide && has(Axes, last) ? packets_of<Map>::lanes : 1;

private:
    /// The greatest power of two up to `most` that the registers allow.
    static constexpr int affordable(int most) {
        while (most > 1 && most * lanes * Map::body::size > most_bundled_instructions) most /= 2;
        return Bundling <= bundling::none || Axes == 0 ? 1 : most;
    }

    static constexpr bit_set stackable = lanes == 1 && loops::is_box && Map::reduced == 0 && affordable(2) > 1
                                             ? stencil_axes(typename Map::body{}) & Axes & ~bit(last)
                                             : 0;
    static constexpr int stacked = stackable != 0 ? affordable(8) : 1;
    static constexpr bool is_one_line = is_single(Axes) && (Axes & loops::ragged) == 0;
    /// A stack lies along one axis or two.
    static constexpr int upper = stackable != 0 ? lowest(stackable) : none;
    static constexpr int lower = stacked >= 4 && !is_single(stackable) ? highest(stackable) : none;
    static constexpr int along_lower = lower != none ? 2 : 1;

    /// The side of a bundle, not counting its spread.
    MEMLET_HOST_DEVICE static constexpr int side(int axis) {
        return axis == upper ? stacked / along_lower : axis == lower ? along_lower : axis == last ? lanes : 1;
    }

public:
    static constexpr int spread = stacked > 1 ? 1 : affordable(MostSpread);
    static constexpr bool spreads_in_rows = spread > 1 && lanes == 1 && has(Axes, last) && !is_single(Axes);

    /// Whether a thread finds its first bundle in less time than it takes to run it.
    static constexpr bool start_quickly = stacked >= 4 || lanes > 1 || is_single(Axes);

    /// How many threads can each have a bundle, or one of the points that are left.
    template <class Frame> static std::int64_t wanted_threads(const Frame& frame, const loops& box) {
        const std::int64_t all =
            Bundling == bundling::flat ? box.counts[last] : loops::template typical_points<Axes>(frame);
        if (spreads_in_rows && all > 0) {
            const std::int64_t length = loops::template typical_points < Axes & bit(last) > (frame);
            return all / length * parts_of(length, spread);
        }
        std::int64_t in_bundles = all;
        for (int axis = 0; axis < depth && all > 0; ++axis)
            if (side(axis) > 1) in_bundles = in_bundles / box.counts[axis] * (box.counts[axis] & -side(axis));
        return parts_of(in_bundles, lanes * stacked * spread) + all - in_bundles;
    }

    /// As `nest::for_each`, but `body` takes a machine, and must wait for no other thread. It stops early if bad data
    /// has made the axes endless.
    template <class Frame, class Body>
    MEMLET_DEVICE static void for_each(const Frame& frame, loops& at, int first, int step, const Body& body) {
        if constexpr (Bundling == bundling::alone) {
            at.template in_order<Axes>(frame, {},
                                       [&]() MEMLET_INLINE_LAMBDA { body(machine<Frame, depth>{frame, at.point}); });
        } else if constexpr (lanes * stacked * spread == 1 &&
                             (!Frame::has_short_indices || Axes == 0 || Bundling == bundling::none)) {
            const auto by = at.template distance_of<Axes>(static_cast<unsigned>(step));
            std::int64_t iteration = 0;
            for (bool is_inside = at.template start_at<Axes>(first); is_inside;
                 is_inside = at.template advance<Axes>(by) && !should_stop(frame, iteration++))
                body(machine<Frame, depth>{frame, at.point});
        } else if constexpr (spreads_in_rows) {
            for_spreads_in_rows(frame, at, first, step, body);
        } else {
            for_whole_bundles(frame, at, first, step, body);
            // From the other end, where threads are likelier to be idle.
            if constexpr (lanes * stacked > 1) for_the_rest(frame, at, step - 1 - first, step, body);
        }
    }

private:
    template <class Frame> MEMLET_DEVICE static bool should_stop(const Frame& frame, std::int64_t iteration) {
        return (Axes & loops::from_data & loops::ragged) != 0 && gives_up(frame, {}, iteration);
    }

    template <class Frame, class Body>
    MEMLET_DEVICE static void for_whole_bundles(const Frame& frame, loops at, int first, int step, const Body& body) {
        MEMLET_UNROLLED
        for (int axis = 0; axis < depth; ++axis) {
            if (side(axis) == 1) continue;
            at.counts[axis] = static_cast<std::int64_t>(static_cast<std::uint64_t>(at.counts[axis]) /
                                                        static_cast<std::uint64_t>(side(axis)));
            if (at.counts[axis] == 0) return;
        }
        const auto by = at.template distance_of<Axes>(static_cast<unsigned>(step));
        bool is_inside = at.template start_at<Axes>(first);
        if constexpr (spread > 1 && lanes == 1 && is_one_line) is_inside = for_full_spreads(frame, at, step, body);
        MEMLET_ROLLED_ON_DEVICE
        for (std::int64_t iteration = 0; is_inside && !should_stop(frame, iteration); ++iteration) {
            std::int64_t points[stacked * spread * depth];
            int count = 0;
            auto from = at.template for_subscripts<Axes, Frame>();
            MEMLET_UNROLLED
            for (int n = 0; n < stacked * spread; ++n) {
                MEMLET_UNROLLED
                for (int axis = 0; axis < depth; ++axis) {
                    const int in_stack = axis == upper ? n / along_lower : axis == lower ? n % along_lower : 0;
                    points[(n * depth) + axis] = n == 0 || stacked > 1 || !has(Axes, axis) || is_inside
                                                     ? (from.point[axis] * side(axis)) + in_stack
                                                     : points[axis];
                }
                count += is_inside ? 1 : 0;
                if (spread > 1 || n == stacked - 1) is_inside = at.template advance<Axes>(by);
                if (spread > 1) from = at.template for_subscripts<Axes, Frame>();
            }
            body(machine<Frame, depth, lanes, stacked * spread>{frame, points, count});
        }
    }

    template <class Frame, class Body>
    MEMLET_DEVICE static void for_spreads_in_rows(const Frame& frame, loops at, int first, int step, const Body& body) {
        const std::int64_t length = at.counts[last];
        at.counts[last] = parts_of(length, spread);
        const auto by = at.template distance_of<Axes>(static_cast<unsigned>(step));
        std::int64_t iteration = 0;
        MEMLET_ROLLED_ON_DEVICE
        for (bool is_inside = at.template start_at<Axes>(first); is_inside;
             is_inside = at.template advance<Axes>(by) && !should_stop(frame, iteration++)) {
            std::int64_t points[spread * depth];
            const int count =
                at.template for_subscripts<Axes, Frame>().template spread_in_row<last, spread>(length, points);
            body(machine<Frame, depth, 1, spread>{frame, points, count});
        }
    }

    /// Along one axis, most spreads need no test for each point. Returns whether any points are left.
    template <class Frame, class Body>
    MEMLET_DEVICE static bool for_full_spreads(const Frame& frame, loops& at, std::int64_t step, const Body& body) {
        MEMLET_ROLLED_ON_DEVICE
        for (; at.point[first_axis] < at.counts[first_axis] - ((spread - 1) * step);
             at.point[first_axis] += spread * step) {
            std::int64_t points[spread * depth];
            MEMLET_UNROLLED
            for (int n = 0; n < spread * depth; ++n)
                points[n] = at.point[n % depth] + (n % depth == first_axis ? n / depth * step : 0);
            body(machine<Frame, depth, 1, spread>{frame, points});
        }
        return at.point[first_axis] < at.counts[first_axis];
    }

    /// The end of the first axis that bundles have a side on, and then what remains of the second's.
    template <class Frame, class Body>
    MEMLET_DEVICE static void for_the_rest(const Frame& frame, const loops& at, int first, int step, const Body& body) {
        MEMLET_ROLLED_ON_DEVICE
        for (int piece = 0; piece < along_lower; ++piece) {
            loops rest = at;
            std::int64_t begin[depth] = {};
            bool has_points = true;
            MEMLET_UNROLLED
            for (int axis = 0; axis < depth; ++axis) {
                if (side(axis) == 1) continue;
                const std::int64_t whole = at.counts[axis] & -side(axis);
                if (piece == (axis == lower ? 1 : 0))
                    begin[axis] = whole, rest.counts[axis] -= whole;
                else if (axis == upper)
                    rest.counts[axis] = whole;
                has_points = has_points && rest.counts[axis] > 0;
            }
            if (!has_points) continue;
            rest.template for_each<Axes>(first, step, [&]() MEMLET_INLINE_LAMBDA {
                std::int64_t point[depth];
                MEMLET_UNROLLED
                for (int axis = 0; axis < depth; ++axis) point[axis] = begin[axis] + rest.point[axis];
                body(machine<Frame, depth>{frame, point});
            });
        }
    }
};

} // namespace memlet::detail::cuda
