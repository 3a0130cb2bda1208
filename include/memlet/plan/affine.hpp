#pragma once

// Sizes, subscripts and memlets as types. Each is evaluated for a frame, at a point of a map's axes.

#include <memlet/plan/labels.hpp>
#include <memlet/plan/messages.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/containers.hpp>
#include <memlet/symbolic/atom.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

namespace memlet::detail::plan {

template <class... Types> struct types {
    static constexpr int size = sizeof...(Types);
};

template <std::size_t Position, class Type> struct positioned {};
template <class Positions, class... Types> struct positions;
template <std::size_t... Position, class... Types>
struct positions<std::index_sequence<Position...>, Types...> : positioned<Position, Types>... {};
template <std::size_t Position, class Type> Type type_found_at(const positioned<Position, Type>&);
template <class... Types> positions<std::index_sequence_for<Types...>, Types...> positions_in(types<Types...>);

template <int Position, class List>
using type_at = decltype(type_found_at<static_cast<std::size_t>(Position)>(positions_in(List{})));

// In each affine expression, `axes` are those it depends on, and `nonlinear` those along which its steps are not all
// equal. One that `needs_data` may be evaluated only at real points.

template <int Number> struct axis {
    static constexpr bit_set axes = bit(Number);
    static constexpr bit_set nonlinear = 0;
    static constexpr bit_set bare = axes;
    static constexpr bool needs_data = false;

    template <class Frame, class Arithmetic>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t value(const Frame&, const std::int64_t* point, Arithmetic&) {
        return point[Number];
    }
};

struct same_at_all_points {
    static constexpr bit_set axes = 0;
    static constexpr bit_set nonlinear = 0;
    static constexpr bit_set bare = 0;
    static constexpr bool needs_data = false;
};

template <int Slot> struct counter : same_at_all_points {
    template <class Frame, class Arithmetic>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t value(const Frame& frame, const std::int64_t*, Arithmetic&) {
        return frame.counters[Slot];
    }
};

/// Computed once for each call.
template <int Slot> struct symbol : same_at_all_points {

    template <class Frame, class Arithmetic>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t value(const Frame& frame, const std::int64_t*, Arithmetic&) {
        return frame.symbols[Slot];
    }
};

/// Whether the symbols of a frame also hold the invariant atoms of the node at hand.
template <class Frame> inline constexpr bool is_settled = requires { Frame::is_settled; };

/// `Slot` is its place in such a frame, or -1 if it is not invariant.
template <atom_kind Kind, class A, class B, int Slot = -1> struct atom {
    static constexpr bit_set axes = A::axes | B::axes;
    static constexpr bit_set nonlinear =
        Kind == atom_kind::product ? (A::axes & B::axes) | A::nonlinear | B::nonlinear : axes;
    static constexpr bit_set bare = 0;
    static constexpr bool needs_data = A::needs_data || B::needs_data;

    template <class Frame, class Arithmetic>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t
    value(const Frame& frame, [[maybe_unused]] const std::int64_t* point, [[maybe_unused]] Arithmetic& arithmetic) {
        if constexpr (Slot >= 0 && is_settled<Frame>)
            return frame.symbols[Slot];
        else
            return arithmetic.atom(Kind, A::value(frame, point, arithmetic), B::value(frame, point, arithmetic));
    }
};

/// An atom that changes only with counters. On the host, the innermost of their loops stores it in each iteration, as
/// the bounds of tiles share so much that writing each one out would take long to compile and to run.
template <int Slot, class Atom> struct loop_symbol : same_at_all_points {
    template <class Frame> MEMLET_INLINE static bool define(Frame& frame) {
        wrapping_arithmetic arithmetic;
        frame.symbols[Slot] = Atom::value(frame, nullptr, arithmetic);
        return true;
    }

    template <class Frame, class Arithmetic>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t value(const Frame& frame, const std::int64_t*,
                                                               [[maybe_unused]] Arithmetic& arithmetic) {
        if constexpr (std::is_same_v<Arithmetic, wrapping_arithmetic>)
            return frame.symbols[Slot];
        else
            return Atom::value(frame, nullptr, arithmetic);
    }
};

/// Whether the arrays of a frame are on a device. Such a frame does its own loads.
template <class Frame> inline constexpr bool loads_for_itself = requires { Frame::loads_for_itself; };
/// Device code cannot throw, so its frame takes note of what is refused, and has then `strayed`.
template <class Frame> inline constexpr bool notes_failures = requires { Frame::notes_failures; };

template <class Memlet> struct load {
    static constexpr bit_set axes = Memlet::axes;
    static constexpr bit_set nonlinear = axes;
    static constexpr bit_set bare = 0;
    static constexpr bool needs_data = true;

    MEMLET_EITHER_SIDE
    template <class Frame, class Arithmetic>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t value(const Frame& frame, const std::int64_t* point,
                                                               Arithmetic&) {
        typename Memlet::type element;
        if constexpr (loads_for_itself<Frame>)
            element = frame.template load<Memlet>(point);
        else
            memcpy(&element, Memlet::address(frame, point), sizeof(element));
        return loaded_value(element);
    }
};

template <class Label, class Position, class Extent> struct inside {
    static constexpr bit_set axes = Position::axes | Extent::axes;
    static constexpr bit_set nonlinear = axes;
    static constexpr bit_set bare = 0;
    static constexpr bool needs_data = true;

    MEMLET_EITHER_SIDE
    template <class Frame, class Arithmetic>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t value(const Frame& frame, const std::int64_t* point,
                                                               Arithmetic& arithmetic) {
        const std::int64_t position = Position::value(frame, point, arithmetic);
        const std::int64_t extent = Extent::value(frame, point, arithmetic);
        if (static_cast<std::uint64_t>(position) >= static_cast<std::uint64_t>(extent)) [[unlikely]] {
            if constexpr (notes_failures<Frame>)
                frame.template refuse<Label>({position, 0, extent, extent, 0});
            else
                refuse_position(position, extent, frame.names);
        }
        return position;
    }

private:
    [[noreturn]] MEMLET_COLD static void refuse_position(std::int64_t position, std::int64_t extent,
                                                         const naming* names) {
        refuse(Label::value, {position, 0, extent, extent, 0}, names);
    }
};

template <std::int64_t Coefficient, class Symbol> struct term {};

template <std::int64_t Constant, class... Terms> struct affine;

template <std::int64_t Constant, std::int64_t... Coefficient, class... Symbol>
struct affine<Constant, term<Coefficient, Symbol>...> {
    static constexpr bit_set axes = (bit_set{0} | ... | Symbol::axes);
    static constexpr bit_set nonlinear = (bit_set{0} | ... | Symbol::nonlinear);
    static constexpr bit_set in_atoms = (bit_set{0} | ... | (Symbol::axes & ~Symbol::bare));
    /// The axes along which it grows by exactly 1.
    static constexpr bit_set unit_steps = (bit_set{0} | ... | (Coefficient == 1 ? Symbol::bare : 0)) & ~in_atoms;
    static constexpr bool needs_data = (Symbol::needs_data || ...);
    static constexpr bool is_constant = sizeof...(Symbol) == 0;
    static constexpr std::int64_t constant = Constant;

    /// By how much it grows along an axis that is in none of its atoms.
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t slope([[maybe_unused]] int along) {
        return (std::int64_t{0} + ... + ((Symbol::bare >> along & 1) != 0 ? Coefficient : 0));
    }

    template <class Frame, class Arithmetic>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t value([[maybe_unused]] const Frame& frame,
                                                               [[maybe_unused]] const std::int64_t* point,
                                                               [[maybe_unused]] Arithmetic& arithmetic) {
        if constexpr (std::is_same_v<Arithmetic, wrapping_arithmetic>) { // with no calls to inline
            auto sum = static_cast<std::uint64_t>(Constant);
            ((sum += static_cast<std::uint64_t>(Coefficient) *
                     static_cast<std::uint64_t>(Symbol::value(frame, point, arithmetic))),
             ...);
            return static_cast<std::int64_t>(sum);
        } else {
            std::int64_t sum = Constant;
            ((sum = arithmetic.add(sum, arithmetic.multiply(Coefficient, Symbol::value(frame, point, arithmetic)))),
             ...);
            return sum;
        }
    }

    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t at(const Frame& frame, const std::int64_t* point = nullptr) {
        wrapping_arithmetic arithmetic;
        return value(frame, point, arithmetic);
    }
};

/// `UnitAxis` is the axis known to have stride 1, or -1.
template <int Id, class T, int Rank, int UnitAxis, bool IsTile = false> struct array {
    using type = T;
    static constexpr int id = Id;
    static constexpr int rank = Rank;
    static constexpr int unit_axis = UnitAxis;
    static constexpr bool is_tile = IsTile;
};

template <class Array, class... Subscripts> struct memlet {
    using array_type = Array;
    using type = typename Array::type;
    static constexpr bit_set axes = (bit_set{0} | ... | Subscripts::axes);
    static constexpr bit_set nonlinear = (bit_set{0} | ... | Subscripts::nonlinear);
    static constexpr bit_set in_atoms = (bit_set{0} | ... | Subscripts::in_atoms);
    static constexpr bool needs_data = (Subscripts::needs_data || ...);

    /// Whether neighbours along `axis` are neighbours in memory, whatever the strides are.
    static constexpr bool is_contiguous(int axis) {
        [[maybe_unused]] int n = 0;
        return has(axes, axis) &&
               ((n++ == Array::unit_axis ? has(Subscripts::unit_steps, axis) : !has(Subscripts::axes, axis)) && ...);
    }

    /// Whether only the call can tell.
    static constexpr bool may_be_contiguous(int axis) { return Array::unit_axis < 0 || has(in_atoms, axis); }

    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t offset([[maybe_unused]] const Frame& frame,
                                                                [[maybe_unused]] const std::int64_t* point) {
        [[maybe_unused]] int n = -1;
        auto sum = static_cast<std::uint64_t>(Array::is_tile ? frame.arrays[Array::id].origin : 0);
        ((++n, sum += static_cast<std::uint64_t>(Subscripts::at(frame, point)) *
                      static_cast<std::uint64_t>(n == Array::unit_axis ? 1 : frame.arrays[Array::id].strides[n])),
         ...);
        return static_cast<std::int64_t>(sum);
    }

    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static type* address(const Frame& frame, const std::int64_t* point) {
        return static_cast<type*>(frame.arrays[Array::id].data) + offset(frame, point);
    }

    /// In elements, along an axis in which it is linear.
    template <class Frame>
    MEMLET_HOST_DEVICE MEMLET_INLINE static std::int64_t
    stride([[maybe_unused]] const Frame& frame, [[maybe_unused]] std::int64_t* point, [[maybe_unused]] int axis) {
        if constexpr (in_atoms == 0) {
            [[maybe_unused]] int n = -1;
            std::int64_t sum = 0;
            ((++n, sum = wrapping_add(
                       sum, wrapping_multiply(Subscripts::slope(axis),
                                              n == Array::unit_axis ? 1 : frame.arrays[Array::id].strides[n]))),
             ...);
            return sum;
        } else {
            const std::int64_t here = offset(frame, point);
            ++point[axis];
            const std::int64_t next = offset(frame, point);
            --point[axis];
            return wrapping_add(next, wrapping_multiply(here, -1));
        }
    }
};

/// Whether an affine expression is the same at all points of a node, and may be evaluated even if that has none.
template <class Affine> inline constexpr bool is_invariant = Affine::axes == 0 && !Affine::needs_data;
template <class Array> inline constexpr bool is_invariant<load<memlet<Array>>> = true;
template <atom_kind Kind, class A, class B, int Slot>
inline constexpr bool is_invariant<atom<Kind, A, B, Slot>> = Slot >= 0;
template <std::int64_t Constant, std::int64_t... Coefficient, class... Symbol>
inline constexpr bool is_invariant<affine<Constant, term<Coefficient, Symbol>...>> = (is_invariant<Symbol> && ...);

} // namespace memlet::detail::plan
