#pragma once

// Affine expressions in 32 bits, for a launch whose indices are known to fit.

#include <memlet/cuda/device/thread.hpp>
#include <memlet/plan/affine.hpp>

#include <cstdint>

namespace memlet::detail::cuda {

MEMLET_HOST_DEVICE MEMLET_INLINE int remainder_of(int a, int b) {
    return b == 0 ? 0 : (a % b) + (a % b != 0 && (a < 0) != (b < 0) ? b : 0);
}

/// A stencil would otherwise be mostly divisions that never run.
MEMLET_HOST_DEVICE MEMLET_NOINLINE inline int far_remainder_of(int a, int b) { return remainder_of(a, b); }

/// Of an axis, a counter or a symbol.
template <class Symbol> struct short_value {
    template <class Frame> MEMLET_DEVICE static int at(const Frame& frame, const std::int64_t* point) {
        wrapping_arithmetic arithmetic;
        return thread::low_word(Symbol::value(frame, point, arithmetic));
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
        } else if constexpr (Kind == atom_kind::truncated_div) {
            return b == 0 ? 0 : a / b;
        } else if constexpr (Kind == atom_kind::floor_div) {
            return b == 0 ? 0 : (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
        } else if constexpr (Kind == atom_kind::mod) {
            // A periodic array is read at or near its own elements.
            const int near = a < 0 ? a + b : a >= b ? a - b : a;
            if (!B::is_constant && near >= 0 && near < b) [[likely]]
                return near;
            return B::is_constant ? remainder_of(a, b) : far_remainder_of(a, b);
        } else {
            return thread::low_word(value_of_atom(Kind, a, b));
        }
    }
};

} // namespace memlet::detail::cuda
