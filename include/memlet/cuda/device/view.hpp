#pragma once

// Views of device memory. Their type keeps them from host code.

#include <memlet/data/adapt.hpp>
#include <memlet/data/device_array.hpp>
#include <memlet/data/view.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace memlet::inline MEMLET_ISA::cuda {

/// Refers to elements in device memory that it does not own.
template <detail::element T, std::size_t Rank, layout Layout = layout::row_major,
          class Shape = detail::dynamic_shape<Rank>>
class array_view {
public:
    using element_type = T;
    static constexpr std::size_t rank = Rank;

    array_view(detail::trusted, const memlet::array_view<T, Rank, Layout, Shape>& addresses) : addresses_(addresses) {}

    /// Forgets that the other is writable, its layout or its static extents.
    template <class U, layout Other, class OtherShape>
        requires std::convertible_to<memlet::array_view<U, Rank, Other, OtherShape>,
                                     memlet::array_view<T, Rank, Layout, Shape>>
    array_view(const array_view<U, Rank, Other, OtherShape>& other) : addresses_(device_addresses(other)) {}

    array_view(const array_view&) = default;
    /// Neither rebinding it nor writing its elements would be what every reader expects.
    array_view& operator=(const array_view&) = delete;

    T* data() const { return addresses_.data(); }
    std::int64_t extent(std::size_t axis) const { return addresses_.extent(axis); }
    std::int64_t stride(std::size_t axis) const { return addresses_.stride(axis); }
    std::int64_t size() const { return addresses_.size(); }

private:
    friend memlet::array_view<T, Rank, Layout, Shape> device_addresses(const array_view& view) {
        return view.addresses_;
    }
    friend array_view device_view(const array_view& view) { return view; }

    memlet::array_view<T, Rank, Layout, Shape> addresses_;
};

/// A row-major view with no gaps: `view(ptr, {rows, cols})`.
template <detail::element T, std::size_t Rank>
array_view<T, Rank> view(T* data, const detail::any_integer (&extents)[Rank]) {
    return {detail::trusted{}, memlet::view(data, extents)};
}

/// A view with any strides, counted in elements.
template <detail::element T, std::size_t Rank>
array_view<T, Rank, layout::strided> view(T* data, const detail::any_integer (&extents)[Rank],
                                          const detail::any_integer (&strides)[Rank]) {
    return {detail::trusted{}, memlet::view(data, extents, strides)};
}

/// A view of a whole `cuda::tensor`.
template <detail::device_array X> auto view(X& array) {
    static_cast<void>(array.data()); // tells it that its address is known
    return device_view(array);
}

/// A view of a tensor or a view whose type fixes some extents, as `memlet::view` gives one on the host.
template <std::int64_t... Extents, detail::device_array X>
    requires(sizeof...(Extents) > 0 && ((Extents >= dynamic_extent) && ...))
auto view(X&& array) {
    static_assert(std::is_lvalue_reference_v<X> || !detail::owns_device_elements<std::remove_cvref_t<X>>,
                  "ml::cuda::view of a temporary that owns its elements would dangle: give the temporary a name first");
    const auto addresses = memlet::view<Extents...>(device_addresses(cuda::view(array)));
    using fixed = std::remove_const_t<decltype(addresses)>;
    return array_view<typename fixed::element_type, fixed::rank, fixed::layout_kind, typename fixed::shape_type>(
        detail::trusted{}, addresses);
}

} // namespace memlet::inline MEMLET_ISA::cuda
