#pragma once

// A memlet along a row, a vector at a time.

#include <memlet/host/isa.hpp>
#include <memlet/host/simd/simd.hpp>
#include <memlet/plan/evaluate.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

/// A point that moves along `Axis`, for whatever has to be evaluated lane by lane.
template <int Axis> struct moving_point {
    std::int64_t at[Axis + 1];

    MEMLET_INLINE moving_point(const std::int64_t* start, std::int64_t steps) {
        for (int axis = 0; axis <= Axis; ++axis) at[axis] = start[axis];
        at[Axis] += steps;
    }
};

/// Like `simd::generate`, but with a loop, for the few vectors at the edges of a row. Lanes from `count` on repeat the
/// first.
template <class T, int Lanes, class Element>
MEMLET_INLINE simd::pack<T, Lanes> generate_in_loop(int count, const Element& element_at) {
    T elements[Lanes];
    MEMLET_ROLLED for (int lane = 0; lane < Lanes; ++lane)
        plan::store_element(elements + lane, element_at(lane < count ? lane : 0));
    return simd::load<Lanes>(elements);
}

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

    template <class Frame> MEMLET_INLINE cursor(const Frame& frame, std::int64_t* start) { aim(frame, start); }

    template <class Frame>
    MEMLET_INLINE void aim([[maybe_unused]] const Frame& frame, [[maybe_unused]] std::int64_t* start) {
        if constexpr (!is_irregular) first_ = Memlet::address(frame, start);
        if constexpr (!Memlet::is_contiguous(Axis) && !is_irregular) stride_ = Memlet::stride(frame, start, Axis);
    }

    /// Of a memlet that is regular.
    MEMLET_INLINE T* first() const { return first_; }

    /// Looks for a stretch around the middle of the row in which an irregular memlet is contiguous.
    template <class Frame>
    MEMLET_INLINE bool find_run([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* start,
                                [[maybe_unused]] std::int64_t length) {
        if constexpr (has_run) {
            if (length < Lanes) return false;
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
        return has_run;
    }

    template <bool IsPrefetched, class Frame>
    MEMLET_INLINE bool look_ahead([[maybe_unused]] const Frame& frame, [[maybe_unused]] std::int64_t* start,
                                  [[maybe_unused]] int axis, [[maybe_unused]] std::int64_t steps) {
        if constexpr (IsPrefetched)
            ahead_ =
                reinterpret_cast<std::uintptr_t>(first_) +
                (static_cast<std::uintptr_t>(wrapping_multiply(Memlet::stride(frame, start, axis), steps)) * sizeof(T));
        return IsPrefetched;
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
            const auto element_at = [&](int lane) MEMLET_INLINE_LAMBDA {
                const std::int64_t at = along + lane;
                if (has_run && static_cast<std::uint64_t>(at - run_begin_) < run_points_) [[likely]]
                    return plan::load_element<T>(first_ + (at - run_begin_));
                return plan::load_element<T>(Memlet::address(frame, moving_point<Axis>(start, at).at));
            };
            if constexpr (Lanes == 1 || (Full && !has_run))
                return simd::generate<T, Lanes>(element_at);
            else
                return generate_in_loop<T, Lanes>(count, element_at);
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

/// For an instruction that touches no memory along the row.
struct no_cursor {
    MEMLET_INLINE void aim(const auto& /*frame*/, std::int64_t* /*start*/) {}
    MEMLET_INLINE bool find_run(const auto& /*frame*/, const std::int64_t* /*start*/, std::int64_t /*length*/) {
        return false;
    }
    template <bool>
    MEMLET_INLINE bool look_ahead(const auto& /*frame*/, std::int64_t* /*start*/, int /*axis*/,
                                  std::int64_t /*steps*/) {
        return false;
    }
};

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

} // namespace memlet::detail::host::inline MEMLET_ISA
