#pragma once

// `view`: any array, or a pointer and its numbers, as an array_view.

#include <memlet/data/adapters.hpp>
#include <memlet/data/adapters_eigen.hpp>
#include <memlet/data/adapters_mdspan.hpp>
#include <memlet/data/adapters_std.hpp>
#include <memlet/data/refusal.hpp>
#include <memlet/data/shape.hpp>
#include <memlet/data/struct_arrays.hpp>
#include <memlet/data/tensor.hpp>
#include <memlet/data/view.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/dtype.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::inline MEMLET_ISA {

namespace detail {

/// An array of a supported element type, whose elements lie in memory at fixed strides. `X` may be a reference.
template <class X>
concept array_like = requires { adapter<std::remove_cvref_t<X>>::owning; };

/// True for containers; false for views, maps, blocks and spans.
template <class X> inline constexpr bool owns_elements = false;
template <array_like X> inline constexpr bool owns_elements<X> = adapter<std::remove_cvref_t<X>>::owning;

/// Likewise for arrays of numbers or of structs.
template <class X>
concept owning_array = owns_elements<X> || (!array_like<X> && owns_structs<X>);

template <array_like X> MEMLET_INLINE constexpr auto as_view(X& x) { return adapter<std::remove_cv_t<X>>::view(x); }

template <array_like X> using view_of = decltype(as_view(std::declval<X&>()));

/// Lets one pair of braces hold `int`, `std::size_t` and `Eigen::Index` without narrowing errors.
struct any_integer {
    std::int64_t value;

    template <class Integer>
        requires std::integral<Integer> || (std::is_enum_v<Integer> && std::convertible_to<Integer, std::int64_t>)
    constexpr any_integer(Integer number) : value(static_cast<std::int64_t>(number)) {}
};

template <std::size_t Rank> MEMLET_INLINE constexpr per_axis<Rank> widened(const any_integer (&numbers)[Rank]) {
    return for_each_axis<Rank>([&](std::size_t axis) { return numbers[axis].value; });
}

} // namespace detail

/// A view of an array, or a rank-0 view of a number. Its type keeps the static extents, layout and constness of `x`.
template <class X>
    requires detail::array_like<X> || detail::element<std::remove_reference_t<X>> || detail::struct_array<X>
MEMLET_INLINE constexpr auto view(X&& x) {
    static_assert(std::is_lvalue_reference_v<X> ||
                      !(detail::element<std::remove_reference_t<X>> || detail::owning_array<std::remove_cvref_t<X>>),
                  "ml::view of a temporary that owns its elements would dangle: give the temporary a name first");
    if constexpr (detail::array_like<X>) {
        return detail::as_view(x);
    } else if constexpr (detail::struct_array<X>) {
        return detail::view_of_structs(x);
    } else {
        return detail::packed_view<layout::row_major, detail::shape<>>(&x, {});
    }
}

/// A view whose type fixes some extents, as in `view<dynamic_extent, 3>(points)`. Throws `error` if `x` has others.
template <std::int64_t... Extents, class X>
    requires(sizeof...(Extents) > 0 && ((Extents >= dynamic_extent) && ...)) &&
            (detail::array_like<X> || detail::struct_array<X>)
MEMLET_INLINE constexpr auto view(X&& x) {
    const auto given = view(std::forward<X>(x));
    using any = std::remove_cvref_t<decltype(given)>;
    static_assert(sizeof...(Extents) == any::rank,
                  "ml::view takes one extent for each axis; give ml::dynamic_extent for one that is not fixed");
    return [&given]<std::size_t... Axis>(std::index_sequence<Axis...>) {
        using fixed = shape<(Extents == dynamic_extent ? any::static_extent(Axis) : Extents)...>;
        return array_view<typename any::element_type, any::rank, any::layout_kind, fixed>(
            given.data(), {given.extent(Axis)...}, {given.stride(Axis)...});
    }(std::make_index_sequence<any::rank>{});
}

/// Stops the build, and says what to use.
template <class X>
    requires(!detail::array_like<X> && !detail::element<std::remove_reference_t<X>> && !detail::struct_array<X>)
auto view(X&& /*refused*/) {
    detail::refuse_type<std::remove_cvref_t<X>>();
}

/// A row-major view with no gaps: `view(ptr, {rows, cols})`.
template <detail::storable T, std::size_t Rank>
MEMLET_INLINE constexpr array_view<T, Rank> view(T* data, const detail::any_integer (&extents)[Rank]) {
    const auto wide_extents = detail::widened(extents);
    detail::checked_size(wide_extents, sizeof(T)); // before the strides multiply them
    return {data, wide_extents, detail::row_major_strides(wide_extents)};
}

/// A view with any strides, counted in elements: `view(ptr, {rows, cols}, {1, ld})`.
template <detail::storable T, std::size_t Rank>
MEMLET_INLINE constexpr array_view<T, Rank, layout::strided> view(T* data, const detail::any_integer (&extents)[Rank],
                                                                  const detail::any_integer (&strides)[Rank]) {
    return {data, detail::widened(extents), detail::widened(strides)};
}

} // namespace memlet::inline MEMLET_ISA
