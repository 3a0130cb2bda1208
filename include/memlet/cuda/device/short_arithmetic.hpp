#pragma once

// Affine expressions in 32 bits, for a launch whose indices are known to fit.

#include <memlet/cuda/device/thread.hpp>
#include <memlet/plan/affine.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

/// As `floor_div` and `mod`, of numbers below 2^30. It has no branch, and all its divisions are of the divisor alone,
/// so the compiler shares it between neighbours and moves those out of the loops.
struct short_division {
    int quotient, remainder;

    MEMLET_DEVICE short_division(int a, int b) {
        const int sign = b > 0 ? 1 : b < 0 ? -1 : 0;
        const unsigned divisor = b == 0 ? 1U : static_cast<unsigned>(b * sign);
        const unsigned periods = ((1U << 30) / divisor) + 1;
        const unsigned positive = static_cast<unsigned>(a * sign) + (periods * divisor);
        const unsigned nearly = thread::high_product(positive, ~0U / divisor); // at most 1 too small
        const unsigned rest = positive - (nearly * divisor);
        quotient = static_cast<int>(nearly - periods) + (rest >= divisor ? 1 : 0);
        remainder = sign * static_cast<int>(rest >= divisor ? rest - divisor : rest);
    }
};

/// Of an axis, a counter or a symbol.
template <class Symbol> struct short_value {
    template <class Frame> MEMLET_DEVICE static int at(const Frame& frame, const std::int64_t* point) {
        wrapping_arithmetic arithmetic;
        return static_cast<int>(Symbol::value(frame, point, arithmetic));
    }
};

template <std::int64_t Constant, std::int64_t... Coefficient, class... Symbol>
struct short_value<plan::affine<Constant, plan::term<Coefficient, Symbol>...>> {
    template <class Frame>
    MEMLET_DEVICE static int at([[maybe_unused]] const Frame& frame, [[maybe_unused]] const std::int64_t* point) {
        return (0 + ... + (static_cast<int>(Coefficient) * short_value<Symbol>::at(frame, point))) +
               static_cast<int>(Constant);
    }
};

template <atom_kind Kind, class A, class B, int Slot> struct short_value<plan::atom<Kind, A, B, Slot>> {
    template <class Frame> MEMLET_DEVICE static int at(const Frame& frame, const std::int64_t* point) {
        const int a = short_value<A>::at(frame, point), b = short_value<B>::at(frame, point);
        if constexpr (Kind == atom_kind::min) {
            return a < b ? a : b;
        } else if constexpr (Kind == atom_kind::max) {
            return a < b ? b : a;
        } else if constexpr (Kind == atom_kind::product) {
            return a * b;
        } else if constexpr (Kind == atom_kind::floor_div) {
            return short_division(a, b).quotient;
        } else if constexpr (Kind == atom_kind::truncated_div) {
            const short_division found(a, b);
            return found.quotient + (found.quotient < 0 && found.remainder != 0 ? 1 : 0);
        } else if constexpr (Kind == atom_kind::mod) {
            return short_division(a, b).remainder;
        } else {
            return static_cast<int>(value_of_atom(Kind, a, b));
        }
    }
};

} // namespace memlet::detail::cuda
