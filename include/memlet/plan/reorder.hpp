#pragma once

// A plain map with its innermost loop moved further out, for where only the call's strides can tell the better order.

#include <memlet/plan/affine.hpp>
#include <memlet/plan/types.hpp>

#include <utility>

namespace memlet::detail::plan {

/// The last of `Depth` axes goes to `Place`, and the tile that the map reads gets the unit axis `TileAxis`.
template <int Depth, int Place, int TileAxis> struct rotation {
    static constexpr int tile_axis = TileAxis;

    static constexpr int of_axis(int axis) { return axis == Depth - 1 ? Place : axis < Place ? axis : axis + 1; }
    static constexpr int source_of(int axis) { return axis == Place ? Depth - 1 : axis < Place ? axis : axis - 1; }

    static constexpr bit_set of_set(bit_set axes) {
        bit_set moved = 0;
        for (int axis = 0; axis < Depth; ++axis) moved |= has(axes, axis) ? bit(of_axis(axis)) : 0;
        return moved;
    }
};

/// For a part of a map that reads no subscripts from data.
template <class Rotation, class Part> struct rotated {
    using type = Part;
};
template <class Rotation, class Part> using rotated_t = typename rotated<Rotation, Part>::type;

template <class R, int Number> struct rotated<R, axis<Number>> {
    using type = axis<R::of_axis(Number)>;
};
template <class R, atom_kind Kind, class A, class B, int Slot> struct rotated<R, atom<Kind, A, B, Slot>> {
    using type = atom<Kind, rotated_t<R, A>, rotated_t<R, B>, Slot>;
};
template <class R, std::int64_t Constant, std::int64_t... Coefficient, class... Symbol>
struct rotated<R, affine<Constant, term<Coefficient, Symbol>...>> {
    using type = affine<Constant, term<Coefficient, rotated_t<R, Symbol>>...>;
};
template <class R, int Id, class T, int Rank, int UnitAxis> struct rotated<R, array<Id, T, Rank, UnitAxis, true>> {
    using type = array<Id, T, Rank, R::tile_axis, true>;
};
template <class R, class Array, class... Subscripts> struct rotated<R, memlet<Array, Subscripts...>> {
    using type = memlet<rotated_t<R, Array>, rotated_t<R, Subscripts>...>;
};
template <class R, class Memlet> struct rotated<R, read<Memlet>> {
    using type = read<rotated_t<R, Memlet>>;
};
template <class R, class Affine> struct rotated<R, symbolic<Affine>> {
    using type = symbolic<rotated_t<R, Affine>>;
};
template <class R, class Op, class T, bit_set Axes, int... Operands>
struct rotated<R, operation<Op, T, Axes, Operands...>> {
    using type = operation<Op, T, R::of_set(Axes), Operands...>;
};

template <class R, class Counts, class... Instructions, class Target, class Write>
struct rotated<R, map<Counts, tasklet<Instructions...>, Target, Write>> {
    template <int... N> static types<type_at<R::source_of(N), Counts>...> counts(std::integer_sequence<int, N...>);

    using type = map<decltype(counts(std::make_integer_sequence<int, Counts::size>{})),
                     tasklet<rotated_t<R, Instructions>...>, rotated_t<R, Target>, Write>;
};

} // namespace memlet::detail::plan
