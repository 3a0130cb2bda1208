#pragma once

// A pointer, extents and strides: the one form in which the library sees any array.

#include <memlet/data/shape.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/support/limits.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet {

/// Which stride is known to be 1: the last, the first or none. The others are run-time values.
enum class layout : std::uint8_t { row_major, column_major, strided };

namespace detail {

/// Turns assignments and index notation on a view into statements. The language defines it.
template <class Array> struct statement_hooks;

/// Marks extents and strides that come from a container, and so need no checks.
struct trusted {};

template <class... Subscripts>
concept all_integers = (std::integral<Subscripts> && ...);

/// Whether `kind` promises that the stride of `axis` is 1.
MEMLET_HOST_DEVICE MEMLET_INLINE constexpr bool has_unit_stride(layout kind, std::size_t rank, std::size_t axis) {
    return (kind == layout::row_major && axis + 1 == rank) || (kind == layout::column_major && axis == 0);
}

/// Below rank 2, several layouts make the same promise; `row_major` stands for them.
constexpr layout canonical_layout(layout kind, std::size_t rank) {
    return rank == 0 || (rank == 1 && kind == layout::column_major) ? layout::row_major : kind;
}

constexpr bool layout_implies(layout from, layout to, std::size_t rank) {
    return to == layout::strided || canonical_layout(from, rank) == canonical_layout(to, rank);
}

} // namespace detail

/// Refers to elements that it does not own. Copying a view copies no elements; assigning to one writes them.
template <detail::storable T, std::size_t Rank, layout Layout = layout::row_major,
          class Shape = detail::dynamic_shape<Rank>>
class array_view {
    static_assert(Rank <= detail::max_rank, "an array has at most 12 axes");
    static_assert(Shape::rank == Rank, "a shape has one entry for each axis");

public:
    using element_type = T;
    using shape_type = Shape;
    static constexpr std::size_t rank = Rank;
    static constexpr layout layout_kind = Layout;

    /// Strides count elements. Throws `error` for numbers that no array of this type can have.
    MEMLET_PER_ISA MEMLET_INLINE constexpr array_view(T* data, const std::array<std::int64_t, Rank>& extents,
                                                      const std::array<std::int64_t, Rank>& strides)
        : array_view(detail::trusted{}, data, extents, strides) {
        check(data, extents, strides);
    }

    MEMLET_PER_ISA
    MEMLET_INLINE constexpr array_view(detail::trusted, T* data, const std::array<std::int64_t, Rank>& extents,
                                       const std::array<std::int64_t, Rank>& strides)
        : array_view(data, extents, strides, std::make_index_sequence<Rank>{}) {}

    /// Forgets some of what the other view's type knows: that it is writable, its layout, its static extents.
    template <class U, layout OtherLayout, class OtherShape>
        requires(std::same_as<T, U> || std::same_as<T, const U>) &&
                (detail::layout_implies(OtherLayout, Layout, Rank)) && detail::shape_implies<OtherShape, Shape>
    MEMLET_PER_ISA MEMLET_INLINE constexpr array_view(const array_view<U, Rank, OtherLayout, OtherShape>& other)
        : array_view(detail::trusted{}, other.data(),
                     detail::for_each_axis<Rank>([&](std::size_t axis) { return other.extent(axis); }),
                     detail::for_each_axis<Rank>([&](std::size_t axis) { return other.stride(axis); })) {}

    array_view(const array_view&) = default;

    // Written by hand because the implicit one would rebind the view.
    MEMLET_PER_ISA const array_view& operator=(const array_view& source) const {
        detail::statement_hooks<array_view>::assign(*this, source);
        return *this;
    }

    template <class Source> MEMLET_PER_ISA const array_view& operator=(Source&& source) const {
        detail::statement_hooks<array_view>::assign(*this, std::forward<Source>(source));
        return *this;
    }

    /// The extent that the type fixes, or -1.
    MEMLET_HOST_DEVICE MEMLET_PER_ISA MEMLET_INLINE static constexpr std::int64_t static_extent(std::size_t axis) {
        return Shape::all_dynamic ? detail::dynamic_extent : Shape::at(axis);
    }

    /// The element whose subscripts are all 0; with negative strides, others lie below it.
    MEMLET_HOST_DEVICE MEMLET_PER_ISA MEMLET_INLINE constexpr T* data() const { return data_; }

    MEMLET_HOST_DEVICE MEMLET_PER_ISA MEMLET_INLINE constexpr std::int64_t extent(std::size_t axis) const {
        return static_extent(axis) == detail::dynamic_extent ? extents_[axis] : static_extent(axis);
    }

    MEMLET_HOST_DEVICE MEMLET_PER_ISA MEMLET_INLINE constexpr std::int64_t stride(std::size_t axis) const {
        return detail::has_unit_stride(Layout, Rank, axis) ? 1 : strides_[axis];
    }

    MEMLET_HOST_DEVICE MEMLET_PER_ISA MEMLET_INLINE constexpr std::int64_t size() const {
        std::int64_t count = 1;
        for (std::size_t axis = 0; axis != Rank; ++axis) count *= extent(axis);
        return count;
    }

    /// One element, with no bounds check.
    template <std::integral... Integers>
        requires(sizeof...(Integers) == Rank)
    MEMLET_HOST_DEVICE MEMLET_PER_ISA MEMLET_INLINE constexpr T& operator()(Integers... position) const {
        [[maybe_unused]] std::size_t axis = 0;
        std::int64_t offset = 0;
        ((offset += static_cast<std::int64_t>(position) * stride(axis++)), ...);
        return data_[offset];
    }

    /// Index notation and slices.
    template <class... Subscripts>
        requires(!detail::all_integers<Subscripts...>)
    MEMLET_PER_ISA constexpr decltype(auto) operator()(const Subscripts&... subscripts) const {
        return detail::statement_hooks<array_view>::subscript(*this, subscripts...);
    }

private:
    using numbers = detail::per_axis<Rank>;

    template <std::size_t... Axis>
    MEMLET_PER_ISA
    MEMLET_INLINE constexpr array_view(T* data, [[maybe_unused]] const numbers& extents,
                                       [[maybe_unused]] const numbers& strides, std::index_sequence<Axis...>)
        : data_(data), extents_{extents[Axis]...}, strides_{strides[Axis]...} {}

    MEMLET_PER_ISA MEMLET_INLINE static constexpr void check(T* data, const numbers& extents, const numbers& strides) {
        const bool empty = detail::checked_size(extents, sizeof(T)) == 0;
        for (std::size_t axis = 0; axis != Rank; ++axis) {
            if (static_extent(axis) != detail::dynamic_extent && static_extent(axis) != extents[axis])
                detail::refuse_axes("the extents", extents, "differ from those in the view's type");
            if (!empty && extents[axis] > 1 && strides[axis] != 1 && detail::has_unit_stride(Layout, Rank, axis))
                detail::refuse_axes("the strides", strides, "do not have the layout in the view's type");
        }
        if (empty) return;
        if (data == nullptr) detail::refuse_axes("a view with extents", extents, "was given a null pointer");
        detail::check_span(extents, strides, sizeof(T));
    }

    // C arrays, because device code cannot call the members of std::array.
    T* data_;
    std::int64_t extents_[Rank == 0 ? 1 : Rank];
    std::int64_t strides_[Rank == 0 ? 1 : Rank];
};

/// Swapping by assignments would leave both views with the elements of the second.
template <class T, std::size_t Rank, layout Layout, class Shape>
auto swap(array_view<T, Rank, Layout, Shape>& /*a*/, array_view<T, Rank, Layout, Shape>& /*b*/) {
    static_assert(sizeof(T) == 0, "views cannot be swapped, as assigning to one writes its elements; swap the "
                                  "containers, or pointers to the views");
}

} // namespace memlet

// The only way to catch a qualified call.
namespace std {
using memlet::swap;
} // namespace std
