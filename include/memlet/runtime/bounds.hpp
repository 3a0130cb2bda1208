#pragma once

// Proves a check by intervals. One whose subscript is not linear would otherwise go through all its points.

#include <memlet/analysis/intervals.hpp>
#include <memlet/plan/types.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::runtime {

/// Finds the values of a part of an affine expression over the `axes`. It gives up on overflow and on data.
template <class Frame> struct interval_finder {
    const Frame& frame;
    interval axes[max_axes] = {};
    checked_arithmetic arithmetic{};

    bool has_failed() const { return arithmetic.overflowed; }

    template <class Part> interval of(Part part) {
        if constexpr (Part::needs_data) {
            return known({});
        } else if constexpr (Part::axes == 0) {
            const std::int64_t value = Part::value(frame, nullptr, arithmetic);
            return {value, value};
        } else {
            return known(varying(part));
        }
    }

private:
    interval known(interval found) {
        arithmetic.overflowed = arithmetic.overflowed || (found.low == interval{}.low && found.high == interval{}.high);
        return found;
    }

    template <int Axis> interval varying(plan::axis<Axis> /*axis*/) const { return axes[Axis]; }

    template <atom_kind Kind, class A, class B, int Slot> interval varying(plan::atom<Kind, A, B, Slot> /*atom*/) {
        return interval_of_atom(Kind, of(A{}), of(B{}));
    }

    template <std::int64_t Constant, std::int64_t... Coefficient, class... Symbol>
    interval varying(plan::affine<Constant, plan::term<Coefficient, Symbol>...> /*sum*/) {
        interval sum{Constant, Constant};
        ((sum = known(sum.plus(known(of(Symbol{}).times(Coefficient))))), ...);
        return sum;
    }
};

template <class Value, class Low, class High, class... Counts, class Frame>
MEMLET_NOINLINE bool is_surely_between(plan::types<Counts...> /*counts*/, const Frame& frame) {
    interval_finder<Frame> finder{frame};
    int axis = 0;
    ((finder.axes[axis++] = {0, std::max<std::int64_t>(finder.of(Counts{}).high, 1) - 1}), ...);
    const interval value = finder.of(Value{});
    return value.low >= finder.of(Low{}).high && value.high < finder.of(High{}).low && !finder.has_failed();
}

} // namespace memlet::detail::runtime
