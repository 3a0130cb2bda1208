#pragma once

// A map along its innermost axis, a vector at a time. What does not depend on that axis is computed once for the row.

#include <memlet/host/isa.hpp>
#include <memlet/host/map/lanes.hpp>
#include <memlet/host/map/loops.hpp>
#include <memlet/host/simd/simd.hpp>
#include <memlet/plan/evaluate.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace memlet::detail::host::inline MEMLET_ISA {

/// A map that, while it runs on one box, fetches what it reads for the next box along `Axis`.
template <class Map, int Axis> struct looking_ahead : Map {};

template <class Map> inline constexpr int axis_ahead = none;
template <class Map, int Axis> inline constexpr int axis_ahead<looking_ahead<Map, Axis>> = Axis;

/// A point that moves along `Axis`, for whatever has to be evaluated lane by lane.
template <int Axis> struct moving_point {
    std::int64_t at[Axis + 1];

    MEMLET_INLINE moving_point(const std::int64_t* start, std::int64_t steps) {
        for (int axis = 0; axis <= Axis; ++axis) at[axis] = start[axis];
        at[Axis] += steps;
    }
};

/// Where a memlet is at the start of a row, and how it moves along it. `Full` says that `count` is all the lanes.
/// Those past the end repeat the first point, and so raise no floating-point exception of their own. Quiet NaNs are
/// cheaper, where they will do.
template <class Memlet, int Axis, int Lanes> class cursor {
    using T = typename Memlet::type;
    using values = simd::pack<T, Lanes>;
    static constexpr bool is_irregular = has(Memlet::nonlinear, Axis);

public:
    static constexpr bool has_run = is_irregular && Lanes > 1 && Memlet::creeps(Axis);
    cursor() = default;

    template <class Frame>
    MEMLET_INLINE cursor([[maybe_unused]] const Frame& frame, [[maybe_unused]] std::int64_t* start) {
        if constexpr (!is_irregular) first_ = Memlet::address(frame, start);
        if constexpr (!Memlet::is_contiguous(Axis) && !is_irregular) stride_ = Memlet::stride(frame, start, Axis);
    }

    /// Looks for a stretch around the middle of the row in which an irregular memlet is contiguous.
    template <class Frame>
    MEMLET_INLINE void find_run([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* start,
                                [[maybe_unused]] std::int64_t length) {
        if constexpr (has_run) {
            if (length < Lanes) return;
            const std::int64_t middle = length / 2;
            T* const anchor = Memlet::address(frame, moving_point<Axis>(start, middle).at);
            // How far from the middle it goes on, towards an end that is `reach` away.
            const auto extent = [&](std::int64_t reach, std::int64_t direction) MEMLET_INLINE_LAMBDA {
                for (std::int64_t margin = 0; margin < reach; margin = (4 * margin) + 1) {
                    const std::int64_t steps = direction * (reach - margin);
                    if (Memlet::address(frame, moving_point<Axis>(start, middle + steps).at) - anchor == steps)
                        return reach - margin;
                }
                return std::int64_t{0};
            };
            const std::int64_t before = extent(middle, -1);
            const std::int64_t points = before + 1 + extent(length - 1 - middle, 1);
            first_ = anchor - before;
            run_begin_ = middle - before;
            run_points_ = static_cast<std::uint64_t>(points);
            run_starts_ = static_cast<std::uint64_t>(std::max<std::int64_t>(points + 1 - Lanes, 0));
        }
    }

    template <class Frame>
    MEMLET_INLINE void look_ahead(const Frame& frame, std::int64_t* start, int axis, std::int64_t steps) {
        ahead_ =
            reinterpret_cast<std::uintptr_t>(first_) +
            (static_cast<std::uintptr_t>(wrapping_multiply(Memlet::stride(frame, start, axis), steps)) * sizeof(T));
    }

    /// The address is kept as an integer, because after the last box it lies outside the array.
    MEMLET_INLINE void prefetch(std::int64_t along) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch(reinterpret_cast<const void*>(ahead_ + (static_cast<std::uintptr_t>(along) * sizeof(T))), 0,
                           2);
    }

    /// Narrows a stretch of the row to the part that is in the run.
    MEMLET_INLINE void narrow_to_run(std::int64_t& begin, std::int64_t& end) const {
        begin = std::max(begin, run_begin_);
        end = std::min(end, run_begin_ + static_cast<std::int64_t>(run_starts_) + Lanes - 1);
    }

    template <bool Full, bool InRun = false, bool EndsInNans = false, class Frame>
    MEMLET_INLINE values load([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* start,
                              std::int64_t along, int count) const {
        if constexpr (is_irregular) {
            if constexpr (Full && has_run)
                if (InRun || static_cast<std::uint64_t>(along - run_begin_) < run_starts_) [[likely]]
                    return simd::load<Lanes>(first_ + (along - run_begin_));
            return simd::generate<T, Lanes>([&](int lane) MEMLET_INLINE_LAMBDA {
                const std::int64_t at = along + (lane < count ? lane : 0);
                if (has_run && static_cast<std::uint64_t>(at - run_begin_) < run_points_) [[likely]]
                    return plan::load_element<T>(first_ + (at - run_begin_));
                return plan::load_element<T>(Memlet::address(frame, moving_point<Axis>(start, at).at));
            });
        } else {
            if constexpr (!Full && EndsInNans)
                if (is_contiguous()) return simd::with_nans_from(simd::load_first<Lanes>(first_ + along, count), count);
            if (is_contiguous())
                return Full ? simd::load<Lanes>(first_ + along)
                            : simd::load_first_repeating<Lanes>(first_ + along, count);
            if (Memlet::may_be_contiguous(Axis) && stride_ == 0)
                return simd::broadcast<Lanes>(plan::load_element<T>(first_));
            const T* const from = lane_zero(along);
            const values found = simd::load_strided<Lanes>(from, stride_, count);
            return Full ? found : simd::repeating_first(found, from, count);
        }
    }

    template <bool Full, class Frame>
    MEMLET_INLINE void store([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* start,
                             std::int64_t along, int count, const values& result) const {
        if constexpr (is_irregular) {
            for (int lane = 0; lane < count; ++lane)
                plan::store_element(Memlet::address(frame, moving_point<Axis>(start, along + lane).at),
                                    simd::lane(result, lane));
        } else if (!is_contiguous()) {
            simd::store_strided(lane_zero(along), stride_, result, count);
        } else if constexpr (Full) {
            simd::store(first_ + along, result);
        } else {
            simd::store_first(first_ + along, result, count);
        }
    }

private:
    MEMLET_INLINE bool is_contiguous() const {
        constexpr bool always = Memlet::is_contiguous(Axis);
        constexpr bool perhaps = Lanes > 1 && Memlet::may_be_contiguous(Axis);
        return always || (perhaps && stride_ == 1);
    }

    MEMLET_INLINE T* lane_zero(std::int64_t along) const {
        return Lanes > 2 ? simd::opaque(first_ + (along * stride_)) : first_ + (along * stride_);
    }

    T* first_ = nullptr;
    std::int64_t stride_ = 1;
    std::uintptr_t ahead_ = 0;
    std::int64_t run_begin_ = 0;
    std::uint64_t run_points_ = 0;
    std::uint64_t run_starts_ = 0; // how many points a vector may start at in the run
};

/// Whether a step reads new, adjacent elements of a full-size array at every point.
template <class Map, class Instruction> constexpr bool streams_from_memory(Instruction /*instruction*/) {
    return false;
}
template <class Map, class Memlet> constexpr bool streams_from_memory(plan::read<Memlet> /*instruction*/) {
    return Memlet::axes == Map::all_axes && Memlet::nonlinear == 0 && !Memlet::needs_data &&
           Memlet::is_contiguous(Map::depth - 1) && !Memlet::array_type::is_tile;
}

template <class Instruction> inline constexpr int array_read_by = none;
template <class Memlet> inline constexpr int array_read_by<plan::read<Memlet>> = Memlet::array_type::id;

struct no_cursor {};

template <class Instruction, int Axis, int Lanes> struct cursor_for {
    using type = no_cursor;
};

template <class Memlet, int Axis, int Lanes>
    requires(has(Memlet::axes, Axis))
struct cursor_for<plan::read<Memlet>, Axis, Lanes> {
    using type = cursor<Memlet, Axis, Lanes>;
};

template <class Memlet, int Operand, int Axis, int Lanes> struct cursor_for<plan::write<Memlet, Operand>, Axis, Lanes> {
    using type = cursor<Memlet, Axis, Lanes>;
};

template <class Map, class Frame, class Tasklet = typename Map::body,
          class Positions = std::make_index_sequence<Tasklet::size>>
class row;

template <class Map, class Frame, class... Instructions, std::size_t... Position>
class row<Map, Frame, plan::tasklet<Instructions...>, std::index_sequence<Position...>> {
    using evaluator = plan::evaluator<plan::tasklet<Instructions...>>;
    static constexpr int axis = Map::depth - 1;
    static constexpr int lanes = lanes_of<Map>;

public:
    /// The row must not be empty, or its invariant reads could be out of bounds.
    MEMLET_INLINE row(const Frame& frame, const box<Map::depth>& part, std::int64_t* start)
        : frame_(frame), start_(start) {
        typename evaluator::scalars invariants;
        evaluator::template run<plan::instructions_along<axis, false>>(invariants,
                                                                       plan::scalar_machine<Frame>{frame, start});
        [[maybe_unused]] const bool done[] = {prepare<Position, Instructions>(invariants, part, start)...};
    }

    /// What was worked out at the start of a row, for code that takes turns among several.
    struct state;

    MEMLET_INLINE row(const Frame& frame, const state& saved, const std::int64_t* start)
        : frame_(frame), start_(start), cursors_(saved.cursors) {
        copy_invariants(values_, saved.values);
    }

    MEMLET_INLINE void save(state& to) const {
        copy_invariants(to.values, values_);
        to.cursors = cursors_;
    }

    /// The tasklet's result for `count` points, from `along` steps into the row.
    template <bool Full, bool InRun = false> MEMLET_INLINE auto result(std::int64_t along, int count = lanes) {
        evaluator::template run<plan::instructions_along<axis, true>>(values_,
                                                                      machine<Full, InRun>{*this, along, count});
        return plan::get<sizeof...(Instructions) - 1>(values_);
    }

    /// Narrows a stretch of the row to where `InRun` may be claimed.
    MEMLET_INLINE void narrow_to_runs(std::int64_t& begin, std::int64_t& end) const {
        const auto narrow = [&]<class Cursor>(const Cursor& reader) MEMLET_INLINE_LAMBDA {
            if constexpr (!std::is_same_v<Cursor, no_cursor>)
                if constexpr (Cursor::has_run) reader.narrow_to_run(begin, end);
            return true;
        };
        [[maybe_unused]] const bool done[] = {narrow(plan::get<Position>(cursors_))...};
    }

private:
    /// The other values are not yet set.
    template <class Values> MEMLET_INLINE static void copy_invariants(Values& to, const Values& from) {
        [[maybe_unused]] const bool done[] = {(has(Instructions::axes, axis) || vector_uses.items[Position] == 0 ||
                                               (plan::get<Position>(to) = plan::get<Position>(from), true))...};
    }

    /// One read stands for its neighbours in the same array.
    template <std::size_t At>
    static constexpr bool is_prefetched = [] {
        const int arrays[] = {(streams_from_memory<Map>(Instructions{}) ? array_read_by<Instructions> : none)...};
        bool is_first = axis_ahead<Map> != none && arrays[At] != none;
        for (std::size_t n = 0; n != At; ++n) is_first = is_first && arrays[n] != arrays[At];
        return is_first;
    }();

    template <bool Full, bool InRun> struct machine {
        const row& owner;
        std::int64_t along;
        int count;

        template <std::size_t At, class Memlet> MEMLET_INLINE auto fetch(plan::read<Memlet>) const {
            // A reduction is over before memory could deliver more than the start of each row.
            if constexpr (Full && is_prefetched<At>)
                plan::get<At>(owner.cursors_).prefetch(Map::reduced == 0 ? along : along >> 1);
            const auto loaded =
                plan::get<At>(owner.cursors_)
                    .template load<Full, InRun, is_plain_arithmetic<Map>>(owner.frame_, owner.start_, along, count);
            if constexpr (vector_uses.items[At] > 1)
                return simd::loaded_once(loaded);
            else
                return loaded;
        }

        template <std::size_t, class Affine> MEMLET_INLINE auto fetch(plan::symbolic<Affine>) const {
            const auto at_lane = [this](int lane) MEMLET_INLINE_LAMBDA {
                return Affine::at(owner.frame_, moving_point<axis>(owner.start_, along + lane).at);
            };
            if constexpr (has(Affine::nonlinear, axis))
                return simd::generate<std::int64_t, lanes>(
                    [&](int lane) MEMLET_INLINE_LAMBDA { return at_lane(lane < count ? lane : 0); });
            else if constexpr (Full)
                return simd::iota<lanes>(at_lane(0), wrapping_add(at_lane(1), wrapping_multiply(at_lane(0), -1)));
            else
                return simd::iota_repeating<lanes>(
                    at_lane(0), wrapping_add(at_lane(1), wrapping_multiply(at_lane(0), -1)), count, 0);
        }

        template <std::size_t At, class Memlet, class Pack>
        MEMLET_INLINE void store(Memlet /*target*/, const Pack& values) const {
            plan::get<At>(owner.cursors_).template store<Full>(owner.frame_, owner.start_, along, count, values);
        }

        template <class Op, class T, class... Packs> MEMLET_INLINE auto apply(const Packs&... operands) const {
            return simd::apply<Op, T>(operands...);
        }
    };

    template <std::size_t At, class Instruction>
    MEMLET_INLINE bool prepare([[maybe_unused]] const typename evaluator::scalars& invariants,
                               [[maybe_unused]] const box<Map::depth>& part, [[maybe_unused]] std::int64_t* start) {
        if constexpr (!has(Instruction::axes, axis)) {
            if constexpr (vector_uses.items[At] > 0)
                plan::get<At>(values_) = simd::broadcast<lanes>(plan::get<At>(invariants));
        } else if constexpr (!std::is_same_v<typename cursor_for<Instruction, axis, lanes>::type, no_cursor>) {
            plan::get<At>(cursors_) = {frame_, start};
            if constexpr (is_irregular_read<axis, Instruction>)
                plan::get<At>(cursors_).find_run(frame_, start, end_of<Map, axis>(frame_, part, start) - start[axis]);
            if constexpr (is_prefetched<At>)
                plan::get<At>(cursors_).look_ahead(frame_, start, axis_ahead<Map>, part.count(axis_ahead<Map>));
        }
        return true;
    }

    /// How often vector code needs each step.
    static constexpr auto vector_uses = [] {
        const small_list<int, 3> operands[] = {
            (has(Instructions::axes, axis) ? Instructions::operands : small_list<int, 3>{})...};
        small_list<int, sizeof...(Instructions)> uses;
        uses[sizeof...(Instructions) - 1] = 1;
        for (const small_list<int, 3>& of_instruction : operands)
            for (const int operand : of_instruction) ++uses[operand];
        return uses;
    }();

    template <std::size_t At, class Instruction>
    using value_of = std::conditional_t<has(Instruction::axes, axis) || (vector_uses.items[At] > 0),
                                        simd::pack<typename Instruction::type, lanes>, no_cursor>;

    const Frame& frame_;
    const std::int64_t* start_;
    plan::registers<value_of<Position, Instructions>...> values_;
    plan::registers<typename cursor_for<Instructions, axis, lanes>::type...> cursors_;

public:
    struct state {
        decltype(values_) values;
        decltype(cursors_) cursors;
    };
};

/// Calls `body(full, along, count)` for each vector of a row; `full` is a std::bool_constant. The tail runs the very
/// same vector code, so an element's result does not depend on where it stands.
template <int Lanes, class Body>
MEMLET_INLINE void for_each_vector(std::int64_t from, std::int64_t length, const Body& body) {
    std::int64_t along = from;
    for (; along + Lanes <= length; along += Lanes) body(std::true_type{}, along, Lanes);
    if constexpr (Lanes > 1)
        if (along < length) body(std::false_type{}, along, static_cast<int>(length - along));
}

} // namespace memlet::detail::host::inline MEMLET_ISA
