#pragma once

// Indices, slices, and the marks that choose axes.

#include <memlet/lang/expression.hpp>

namespace memlet::inline MEMLET_ISA {

/// `ml::index<"row">{}` is an index; equal names are the same index.
template <detail::name_literal Name> using index = detail::expr<detail::tags::index<Name>>;

namespace indices {
inline constexpr index<"i"> i{};
inline constexpr index<"j"> j{};
inline constexpr index<"k"> k{};
inline constexpr index<"l"> l{};
inline constexpr index<"m"> m{};
inline constexpr index<"n"> n{};
inline constexpr index<"p"> p{};
inline constexpr index<"q"> q{};
} // namespace indices

/// In a subscript or slice, the extent of that axis.
inline constexpr detail::expr<detail::tags::axis_end> end{};

/// As a subscript, the full axis.
inline constexpr detail::expr<detail::tags::selector<detail::selection::whole>> whole{};

/// As a subscript, the positions from `begin` up to but not including `stop`. A negative step runs downwards.
template <detail::operand Begin, detail::operand Stop, detail::operand Step = detail::expr<detail::tags::integer<1>>>
constexpr auto slice(const Begin& begin, const Stop& stop, const Step& step = {}) {
    return detail::make_value({}, detail::tags::selector<detail::selection::slice>{}, begin, stop, step);
}

namespace detail {
/// A negative axis counts from the end.
constexpr int axis_within(int axis, int rank) { return axis < 0 ? axis + rank : axis; }

template <bool Keep, int... Axes> struct axis_choice {
    template <int Rank> static constexpr bool in_range = ((Axes >= -Rank && Axes < Rank) && ...);
    template <int Rank>
    static constexpr bit_set axes = (bit_set{0} | ... | (in_range<Rank> ? bit(axis_within(Axes, Rank)) : 0));
    template <int Rank>
    static constexpr type_diagnostic diagnosed =
        first_of(unless(in_range<Rank>, type_diagnostic::no_such_axis),
                 unless(count_of(axes<Rank>) == sizeof...(Axes), type_diagnostic::repeated_axis));
};
} // namespace detail

/// As the first argument of a reduction: the axes to reduce and drop. -1 is the last.
template <int... Axes> inline constexpr detail::axis_choice<false, Axes...> axis{};

/// Likewise, but they stay with an extent of 1, so that the result broadcasts against the array.
template <int... Axes> inline constexpr detail::axis_choice<true, Axes...> keep{};

} // namespace memlet::inline MEMLET_ISA
