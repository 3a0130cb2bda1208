#pragma once

// Matrices, or batches of them along one axis, as the nodes of linear algebra and their rules take them.

#include <memlet/numerical/call.hpp>

#include <tuple>

namespace memlet::inline MEMLET_ISA::detail::numerical {

inline constexpr index<"matrix"> item{};
inline constexpr index<"row"> row{};
inline constexpr index<"column"> column{};

template <any_expr X> constexpr auto rows_of(const X& x) { return integer(x.extent(rank_of<X> - 2)); }
template <any_expr X> constexpr auto columns_of(const X& x) { return integer(x.extent(rank_of<X> - 1)); }
template <any_expr X> constexpr auto shorter_side(const X& x) { return integer((min)(rows_of(x), columns_of(x))); }
template <any_expr X> constexpr auto longer_side(const X& x) { return integer((max)(rows_of(x), columns_of(x))); }

template <any_expr X> constexpr auto count_of_matrices(const X& x) {
    return rank_of<X> == 2 ? integer(x.constant(1)) : integer(x.extent(0));
}

/// The extents of a result with these for each matrix of `x`.
template <any_expr X, any_expr... Core> constexpr auto for_each_matrix(const X& x, const Core&... core) {
    if constexpr (rank_of<X> == 2 && sizeof...(Core) > 0)
        return std::tuple(integer(core)...);
    else
        return std::tuple(count_of_matrices(x), integer(core)...);
}

/// The operations of real numbers that so many of a matrix's take.
template <any_expr X, any_expr Count> constexpr auto flops_for(const X& x, const Count& each) {
    return count_of_matrices(x) * (kind_of(type_in<X>) == number_kind::complex ? 4 : 1) * integer(each);
}

template <any_expr X> constexpr auto adjoint(const X& x) {
    if constexpr (rank_of<X> == 2)
        return as<type_in<X>>(conj(transpose<1, 0>(x)));
    else
        return as<type_in<X>>(conj(transpose<0, 2, 1>(x)));
}

/// How far each element of a matrix lies below the diagonal.
template <any_expr X> constexpr auto depth_in(const X& x) {
    return map(row, column, row.in(0, rows_of(x)) - column.in(0, columns_of(x)));
}

/// The lower triangle, with half of the diagonal.
template <any_expr X> constexpr auto lower_half(const X& x) {
    return as<type_in<X>>(where(depth_in(x) > 0, x, where(depth_in(x) == 0, x / 2, 0)));
}

/// For a function that reads only the lower triangle of a Hermitian matrix: its gradient, from one for all elements.
template <any_expr X> constexpr auto folded_down(const X& whole) { return lower_half(whole + adjoint(whole)); }

/// One number for each matrix of `x`, which broadcasts against that.
template <any_expr Numbers, any_expr X> constexpr auto beside_matrices(const Numbers& numbers, const X& /*x*/) {
    if constexpr (rank_of<X> == 2)
        return numbers(0);
    else
        return transpose(broadcast(numbers, 1, 1, numbers.extent(0)));
}

/// One row for each matrix, which broadcasts against that.
template <any_expr Vectors> constexpr auto as_rows(const Vectors& v) {
    if constexpr (rank_of<Vectors> == 1)
        return as<type_in<Vectors>>(broadcast(v, 1, v.extent(0)));
    else
        return as<type_in<Vectors>>(transpose<1, 0, 2>(broadcast(v, 1, v.extent(0), v.extent(1))));
}

} // namespace memlet::inline MEMLET_ISA::detail::numerical
