#pragma once

// A subscript such as k / 32, k % 32 or k / group moves in equal steps within a block. A vector that lies in one block
// is then a plain load or a broadcast.

#include <memlet/host/isa.hpp>
#include <memlet/plan/affine.hpp>

#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA {

/// It `exists` if a part of a subscript depends on `Axis` only linearly, and through quotients and remainders of what
/// does so. Blocks that are known to be shorter than a vector do not count. `step` is how it grows within a block, and
/// `is_in_one_block` says whether the vector at `point` is.
template <int Axis, int Lanes, class Part> struct in_blocks {
    static constexpr bool exists = !has(Part::axes, Axis) || Part::bare != 0;
    static constexpr std::int64_t step = has(Part::bare, Axis) ? 1 : 0;

    MEMLET_INLINE static bool is_in_one_block(const auto& /*frame*/, const std::int64_t* /*point*/) { return true; }
};

template <int Axis, int Lanes, std::int64_t Constant, std::int64_t... Coefficient, class... Symbol>
struct in_blocks<Axis, Lanes, plan::affine<Constant, plan::term<Coefficient, Symbol>...>> {
    static constexpr bool exists = (in_blocks<Axis, Lanes, Symbol>::exists && ...);
    static constexpr auto step = static_cast<std::int64_t>(
        (std::uint64_t{0} + ... +
         static_cast<std::uint64_t>(wrapping_multiply(Coefficient, in_blocks<Axis, Lanes, Symbol>::step))));

    MEMLET_INLINE static bool is_in_one_block([[maybe_unused]] const auto& frame,
                                              [[maybe_unused]] const std::int64_t* point) {
        return (in_blocks<Axis, Lanes, Symbol>::is_in_one_block(frame, point) && ...);
    }
};

template <int Axis, int Lanes, atom_kind Kind, class A, class B, int Slot>
    requires((Kind == atom_kind::floor_div || Kind == atom_kind::truncated_div || Kind == atom_kind::mod) &&
             has(A::axes, Axis) && !has(B::axes, Axis))
struct in_blocks<Axis, Lanes, plan::atom<Kind, A, B, Slot>> {
    using dividend = in_blocks<Axis, Lanes, A>;
    static constexpr bool exists = dividend::exists && dividend::step >= 0 && dividend::step <= 16 &&
                                   (!B::is_constant || B::constant >= Lanes * dividend::step);
    static constexpr std::int64_t step = Kind == atom_kind::mod ? dividend::step : 0;

    MEMLET_INLINE static bool is_in_one_block(const auto& frame, const std::int64_t* point) {
        const std::int64_t first = A::at(frame, point), length = B::at(frame, point);
        return dividend::is_in_one_block(frame, point) && first >= 0 && first < INT64_MAX / 2 && length > 0 &&
               (first % length) + ((Lanes - 1) * dividend::step) < length;
    }
};

/// A remainder by what is no constant has products: of a quotient, and of the whole with what is 1 unless that is 0.
template <int Axis, int Lanes, class A, class B, int Slot>
    requires(has(A::axes, Axis) != has(B::axes, Axis))
struct in_blocks<Axis, Lanes, plan::atom<atom_kind::product, A, B, Slot>> {
    using moving = in_blocks<Axis, Lanes, std::conditional_t<has(A::axes, Axis), A, B>>;
    static constexpr bool exists = moving::exists && has(A::nonlinear | B::nonlinear, Axis);
    static constexpr std::int64_t step = moving::step;

    MEMLET_INLINE static bool is_in_one_block(const auto& frame, const std::int64_t* point) {
        return moving::is_in_one_block(frame, point) &&
               (step == 0 || std::conditional_t<has(A::axes, Axis), B, A>::at(frame, point) == 1);
    }
};

/// For a memlet, at most one subscript may move within a block, and by 1.
template <int Axis, int Lanes, class Array, class... Subscripts>
struct in_blocks<Axis, Lanes, plan::memlet<Array, Subscripts...>> {
    static constexpr int moving = (0 + ... + int{in_blocks<Axis, Lanes, Subscripts>::step != 0});
    static constexpr bool
        exists = Lanes > 1 && moving <= 1 &&
                 ((in_blocks<Axis, Lanes, Subscripts>::exists &&
                   (in_blocks<Axis, Lanes, Subscripts>::step == 0 || in_blocks<Axis, Lanes, Subscripts>::step == 1)) &&
                  ...);

    /// Also that any elements which differ are adjacent.
    MEMLET_INLINE static bool is_in_one_block(const auto& frame, const std::int64_t* point) {
        int n = -1;
        return ((++n, in_blocks<Axis, Lanes, Subscripts>::is_in_one_block(frame, point) &&
                          (in_blocks<Axis, Lanes, Subscripts>::step == 0 || n == Array::unit_axis ||
                           frame.arrays[Array::id].strides[n] == 1)) &&
                ...);
    }
};

} // namespace memlet::detail::host::inline MEMLET_ISA
