#pragma once

// A clamped, periodic or checked subscript moves in equal steps for most of a row. That stretch is its run.

#include <memlet/graph/schedule.hpp>
#include <memlet/host/isa.hpp>
#include <memlet/plan/affine.hpp>

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Steps from some point of a row, from `begin` up to `end`.
struct stretch {
    std::int64_t begin, end;

    /// Keeps those at which `here + Step * steps` is at least `least`.
    template <std::int64_t Step> MEMLET_INLINE void keep_from(std::int64_t here, std::int64_t least) {
        const std::int64_t spare = value_of_atom(atom_kind::span, here, least);
        const std::int64_t steps = value_of_atom(atom_kind::floor_div, spare, Step > 0 ? Step : -Step);
        if constexpr (Step > 0)
            begin = std::max(begin, -steps);
        else
            end = std::min(end, steps + 1);
    }

    /// Likewise, at most `most`.
    template <std::int64_t Step> MEMLET_INLINE void keep_up_to(std::int64_t here, std::int64_t most) {
        keep_from<-Step>(~here, ~most);
    }
};

inline constexpr std::int64_t max_step_in_run = 16;

/// `step` is 0 for a part of an affine expression that has no run along `Axis`. Otherwise `extend` narrows a stretch
/// around `point` to the run, and returns the value that the run would have at that point.
template <int Axis, class Part> struct run_of {
    static constexpr std::int64_t step = 0;
};

template <int Axis> struct run_of<Axis, plan::axis<Axis>> {
    static constexpr std::int64_t step = 1;

    template <class Frame>
    MEMLET_INLINE static std::int64_t extend(const Frame& /*frame*/, const std::int64_t* point, stretch& /*run*/) {
        return point[Axis];
    }
};

template <int Axis, std::int64_t Constant, std::int64_t... Coefficient, class... Symbol>
struct run_of<Axis, plan::affine<Constant, plan::term<Coefficient, Symbol>...>> {
    static constexpr std::int64_t step = [] {
        const std::int64_t sum = (std::int64_t{0} + ... + wrapping_multiply(Coefficient, run_of<Axis, Symbol>::step));
        const bool is_single = (0 + ... + int{has(Symbol::axes, Axis)}) == 1;
        return is_single && sum >= -max_step_in_run && sum <= max_step_in_run ? sum : 0;
    }();

    template <class Frame>
    MEMLET_INLINE static std::int64_t extend(const Frame& frame, const std::int64_t* point, stretch& run) {
        std::int64_t sum = Constant;
        ((sum = wrapping_add(sum, wrapping_multiply(Coefficient, part<Symbol>(frame, point, run)))), ...);
        return sum;
    }

private:
    template <class Part, class Frame>
    MEMLET_INLINE static std::int64_t part(const Frame& frame, const std::int64_t* point,
                                           [[maybe_unused]] stretch& run) {
        if constexpr (has(Part::axes, Axis))
            return run_of<Axis, Part>::extend(frame, point, run);
        else
            return plan::affine<0, plan::term<1, Part>>::at(frame, point);
    }
};

template <int Axis, atom_kind Kind, class A, class B, int Slot>
    requires((Kind == atom_kind::min || Kind == atom_kind::max) && has(A::axes, Axis) != has(B::axes, Axis))
struct run_of<Axis, plan::atom<Kind, A, B, Slot>> {
    using moving = run_of<Axis, std::conditional_t<has(A::axes, Axis), A, B>>;
    static constexpr std::int64_t step = moving::step;

    template <class Frame>
    MEMLET_INLINE static std::int64_t extend(const Frame& frame, const std::int64_t* point, stretch& run) {
        const std::int64_t here = moving::extend(frame, point, run);
        const std::int64_t limit = std::conditional_t<has(A::axes, Axis), B, A>::at(frame, point);
        Kind == atom_kind::min ? run.keep_up_to<step>(here, limit) : run.keep_from<step>(here, limit);
        return here;
    }
};

template <int Axis, class A, class Period, int Slot>
    requires(!has(Period::axes, Axis))
struct run_of<Axis, plan::atom<atom_kind::mod, A, Period, Slot>> {
    static constexpr std::int64_t step = run_of<Axis, A>::step;

    template <class Frame>
    MEMLET_INLINE static std::int64_t extend(const Frame& frame, const std::int64_t* point, stretch& run) {
        const std::int64_t period = Period::at(frame, point);
        const std::int64_t here = value_of_atom(atom_kind::mod, run_of<Axis, A>::extend(frame, point, run), period);
        run.keep_from<step>(here, 0);
        run.keep_up_to<step>(here, std::max<std::int64_t>(period, 0) - 1);
        return here;
    }
};

template <int Axis, class Label, class Position, class Extent>
    requires(!has(Extent::axes, Axis))
struct run_of<Axis, plan::inside<Label, Position, Extent>> {
    static constexpr std::int64_t step = run_of<Axis, Position>::step;

    template <class Frame>
    MEMLET_INLINE static std::int64_t extend(const Frame& frame, const std::int64_t* point, stretch& run) {
        const std::int64_t here = run_of<Axis, Position>::extend(frame, point, run);
        run.keep_from<step>(here, 0);
        run.keep_up_to<step>(here, Extent::at(frame, point) - 1);
        return here;
    }
};

/// The period of a part that only wraps around along `Axis`, so that its runs follow each other; else void.
template <int Axis, class Part> struct period_of {
    using type = void;
};
template <int Axis, class A, class Period, int Slot>
    requires(has(A::unit_steps, Axis) && !has(Period::axes, Axis))
struct period_of<Axis, plan::atom<atom_kind::mod, A, Period, Slot>> {
    using type = Period;
};
template <int Axis, std::int64_t Constant, class Symbol>
struct period_of<Axis, plan::affine<Constant, plan::term<1, Symbol>>> : period_of<Axis, Symbol> {};
template <int Axis, class Array, class... Subscripts>
    requires(Array::unit_axis != none)
struct period_of<Axis, plan::memlet<Array, Subscripts...>>
    : period_of<Axis, plan::type_at<Array::unit_axis, plan::types<Subscripts...>>> {};

/// For a memlet, steps are in elements of memory.
template <int Axis, class Array, class... Subscripts> struct run_of<Axis, plan::memlet<Array, Subscripts...>> {
    static constexpr std::int64_t step = [] {
        const std::int64_t steps[] = {run_of<Axis, Subscripts>::step..., 0};
        const bool is_single = (0 + ... + int{has(Subscripts::axes, Axis)}) == 1;
        return is_single ? steps[Array::unit_axis == none ? int{sizeof...(Subscripts)} : Array::unit_axis] : 0;
    }();

    /// Returns the offset in the array.
    template <class Frame>
    MEMLET_INLINE static std::int64_t extend(const Frame& frame, const std::int64_t* point, stretch& run) {
        const auto& bound = frame.arrays[Array::id];
        std::int64_t sum = Array::is_tile ? bound.origin : 0;
        int n = 0;
        ((sum = wrapping_add(sum, part<Subscripts>(frame, point, run, bound.strides[n++]))), ...);
        return sum;
    }

private:
    template <class Subscript, class Frame>
    MEMLET_INLINE static std::int64_t part(const Frame& frame, const std::int64_t* point, [[maybe_unused]] stretch& run,
                                           [[maybe_unused]] std::int64_t stride) {
        if constexpr (has(Subscript::axes, Axis))
            return run_of<Axis, Subscript>::extend(frame, point, run);
        else
            return wrapping_multiply(Subscript::at(frame, point), stride);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
