#pragma once

// How the axes of a map run through the rows of its arrays. Unknown strides are taken to be row-major.

#include <memlet/cuda/map/team.hpp>
#include <memlet/plan/types.hpp>

#include <algorithm>
#include <initializer_list>

namespace memlet::detail::cuda {

/// The axes in the subscript of a memlet that runs along a row.
template <class Memlet> inline constexpr bit_set axes_in_row = 0;
template <class Array, class... Subscripts>
inline constexpr bit_set axes_in_row<plan::memlet<Array, Subscripts...>> = [] {
    const bit_set axes[] = {Subscripts::axes..., 0};
    return axes[Array::unit_axis >= 0 ? Array::unit_axis : greater(Array::rank - 1, 0)];
}();

/// The one axis along which a memlet or a read runs through its rows, or `none`.
template <class Instruction> inline constexpr int row_axis_of = none;
template <class Memlet> inline constexpr int row_axis_of<plan::read<Memlet>> = row_axis_of<Memlet>;
template <class Array, class... Subscripts>
inline constexpr int row_axis_of<plan::memlet<Array, Subscripts...>> = [] {
    using memlet = plan::memlet<Array, Subscripts...>;
    const bool is_plain = memlet::nonlinear == 0 && !(Subscripts::needs_data || ...);
    return is_plain && is_single(axes_in_row<memlet>) ? lowest(axes_in_row<memlet>) : none;
}();

/// Whether an axis takes a read of a tasklet from one row to the next.
template <class Part, int Axis> inline constexpr bool crosses_rows = false;
template <class Memlet, int Axis>
inline constexpr bool crosses_rows<plan::read<Memlet>, Axis> = has(Memlet::axes & ~axes_in_row<Memlet>, Axis);
template <class... Instructions, int Axis>
inline constexpr bool crosses_rows<plan::tasklet<Instructions...>, Axis> =
    std::max({crosses_rows<Instructions, Axis>...});

} // namespace memlet::detail::cuda
