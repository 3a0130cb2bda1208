#pragma once

// Works out a call's symbols, and checks its extents and bounds.

#include <memlet/plan/messages.hpp>
#include <memlet/plan/types.hpp>
#include <memlet/runtime/bounds.hpp>
#include <memlet/support/config.hpp>

#include <cstdint>

namespace memlet::detail::runtime {

template <class Executor, int Slot, int Array, int Axis, class Frame>
MEMLET_INLINE void define(plan::symbol_is_extent<Slot, Array, Axis>, Frame& frame, checked_arithmetic& /*arithmetic*/) {
    frame.symbols[Slot] = frame.arrays[Array].extents[Axis];
}

template <class Executor, int Slot, int Argument, class Frame>
MEMLET_INLINE void define(plan::symbol_is_scalar<Slot, Argument>, Frame& frame, checked_arithmetic& /*arithmetic*/) {
    frame.symbols[Slot] = frame.scalars[Argument][0];
}

template <class Executor, int Slot, class Frame>
MEMLET_INLINE void define(plan::symbol_is_threads<Slot>, Frame& frame, checked_arithmetic& /*arithmetic*/) {
    frame.symbols[Slot] = Executor::threads(frame.threads);
}

template <class Executor, int Slot, class Atom, class Frame>
MEMLET_INLINE void define(plan::symbol_is_atom<Slot, Atom>, Frame& frame, checked_arithmetic& arithmetic) {
    frame.symbols[Slot] = Atom::value(frame, nullptr, arithmetic);
}

template <class Executor, class... Symbols, class Frame>
MEMLET_INLINE void define_symbols(plan::types<Symbols...>, [[maybe_unused]] Frame& frame) {
    checked_arithmetic arithmetic;
    [[maybe_unused]] const bool done[] = {true, (define<Executor>(Symbols{}, frame, arithmetic), true)...};
    if (arithmetic.overflowed) plan::refuse_overflow();
}

MEMLET_EITHER_SIDE
template <class Label, class Frame>
MEMLET_HOST_DEVICE MEMLET_INLINE void refuse(const Frame& frame, const plan::failed_check& found) {
    if constexpr (plan::notes_failures<Frame>)
        frame.template refuse<Label>(found);
    else
        plan::refuse(Label::value, found, frame.names);
}

MEMLET_EITHER_SIDE
template <class Frame> MEMLET_HOST_DEVICE MEMLET_INLINE void refuse_overflow([[maybe_unused]] const Frame& frame) {
    if constexpr (plan::notes_failures<Frame>)
        frame.refuse_overflow();
    else
        plan::refuse_overflow();
}

template <class Check> struct verifier;

template <class Label, class... Counts, class Value, class Low, class High, class FirstExtent, class SecondExtent,
          class Margin>
struct verifier<
    plan::check<Label, plan::types<Counts...>, plan::types<Value, Low, High, FirstExtent, SecondExtent, Margin>>> {
    static constexpr bit_set relevant = Value::axes | Low::axes | High::axes;
    /// Axes along which the extremes need not lie at the ends.
    static constexpr bit_set walked = Value::nonlinear | Low::nonlinear | (High::nonlinear | ... | Counts::axes);

    template <class Frame> MEMLET_INLINE static void verify_on_host(const Frame& frame, std::int64_t* point) {
        if constexpr (Value::nonlinear != 0)
            if (is_surely_between<Value, Low, High>(plan::types<Counts...>{}, frame)) return;
        verify(frame, point);
    }

    template <int Axis = 0, class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static void verify(const Frame& frame, std::int64_t* point) {
        checked_arithmetic arithmetic;
        if (Axis == 0 && !Margin::is_constant && Margin::value(frame, point, arithmetic) >= 0 && !arithmetic.overflowed)
            return;
        if constexpr (Axis == sizeof...(Counts)) {
            const std::int64_t value = Value::value(frame, point, arithmetic);
            const std::int64_t low = Low::value(frame, point, arithmetic);
            const std::int64_t high = High::value(frame, point, arithmetic);
            if (arithmetic.overflowed) return refuse_overflow(frame);
            if (value < low || value >= high)
                refuse<Label>(frame, {value, low, high, FirstExtent::at(frame, point), SecondExtent::at(frame, point)});
        } else {
            const std::int64_t count = plan::type_at<Axis, plan::types<Counts...>>::value(frame, point, arithmetic);
            if (arithmetic.overflowed) return refuse_overflow(frame);
            const std::int64_t step = has(walked, Axis) || count < 2 ? 1 : has(relevant, Axis) ? count - 1 : count;
            for (std::int64_t left = count; left > 0; left -= step) {
                if constexpr (plan::notes_failures<Frame>)
                    if (frame.strayed) return;
                point[Axis] = count - left;
                verify<Axis + 1>(frame, point);
            }
        }
    }
};

template <class... Checks, class Frame>
MEMLET_INLINE void run_checks(plan::types<Checks...>, [[maybe_unused]] const Frame& frame) {
    [[maybe_unused]] std::int64_t point[max_axes];
    [[maybe_unused]] const bool done[] = {true, (verifier<Checks>::verify_on_host(frame, point), true)...};
}

template <class Plan, class Executor, class Frame> MEMLET_INLINE void define_and_check(Frame& frame) {
    define_symbols<Executor>(typename Plan::symbols{}, frame);
    run_checks(typename Plan::checks{}, frame);
}

template <class Plan, class Executor, class Frame> MEMLET_PLANNING void define_and_check_apart(Frame& frame) {
    define_symbols<Executor>(typename Plan::symbols{}, frame);
    run_checks(typename Plan::checks{}, frame);
}

} // namespace memlet::detail::runtime
