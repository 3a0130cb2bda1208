#pragma once

// How a type becomes a view, and the adapters for the library's own types.

#include <memlet/data/shape.hpp>
#include <memlet/data/tensor.hpp>
#include <memlet/data/view.hpp>
#include <memlet/support/config.hpp>

#include <cstddef>
#include <type_traits>

namespace memlet::detail {

/// Specialised for each family of array types `X` (without cv-qualifiers or references), with
/// - `static constexpr bool owning`: whether the elements die with the object;
/// - `static auto view(auto& x)`: an `array_view` of an `X` or a `const X`, saying all that the type can prove.
template <class X> struct adapter {};

/// Builds a view from a container's numbers.
template <layout Layout, class Shape, class T>
MEMLET_INLINE constexpr auto trusted_view(T* data, const per_axis<Shape::rank>& extents,
                                          const per_axis<Shape::rank>& strides) {
    return array_view<T, Shape::rank, canonical_layout(Layout, Shape::rank), Shape>(trusted{}, data, extents, strides);
}

/// Likewise, for elements with no gaps between them.
template <layout Layout, class Shape, class T>
    requires(Layout != layout::strided)
MEMLET_INLINE constexpr auto packed_view(T* data, const per_axis<Shape::rank>& extents) {
    return trusted_view<Layout, Shape>(
        data, extents, Layout == layout::row_major ? row_major_strides(extents) : column_major_strides(extents));
}

struct view_adapter {
    static constexpr bool owning = false;

    template <class T, std::size_t Rank, layout Layout, class Shape>
    MEMLET_INLINE static constexpr array_view<T, Rank, canonical_layout(Layout, Rank), Shape>
    view(const array_view<T, Rank, Layout, Shape>& x) {
        return x;
    }
};

template <std::size_t Rank> struct tensor_adapter {
    static constexpr bool owning = true;

    MEMLET_INLINE static auto view(auto& x) {
        const auto extents = for_each_axis<Rank>([&](std::size_t axis) { return x.extent(axis); });
        return packed_view<layout::row_major, dynamic_shape<Rank>>(x.data(), extents);
    }
};

template <element T, std::size_t Rank, layout Layout, class Shape>
struct adapter<array_view<T, Rank, Layout, Shape>> : view_adapter {};

template <number T, std::size_t Rank> struct adapter<tensor<T, Rank>> : tensor_adapter<Rank> {};

} // namespace memlet::detail
