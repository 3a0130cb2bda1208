#pragma once

// Views of anything shaped like std::mdspan: the standard's, Kokkos's, CUDA's or a user's own.

#include <memlet/data/adapters.hpp>
#include <memlet/data/shape.hpp>
#include <memlet/data/view.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/support/limits.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

namespace memlet::detail {

// Each implementation keeps its policies in its own namespace. A class has its own name as a member, so
// `Policy::layout_right::` finds the standard's policy in any of them. The comparisons rule out subclasses that
// change the behaviour.
template <class X>
concept has_layout_right =
    std::same_as<typename X::mapping_type,
                 typename X::layout_type::layout_right::template mapping<typename X::extents_type>>;

template <class X>
concept has_layout_left =
    std::same_as<typename X::mapping_type,
                 typename X::layout_type::layout_left::template mapping<typename X::extents_type>>;

template <class X>
concept has_plain_accessor = !requires {
    typename X::accessor_type;
} || std::same_as<typename X::accessor_type, typename X::accessor_type::default_accessor::offset_policy>;

template <class X>
concept has_strided_layout = !requires { X::is_always_strided(); } || X::is_always_strided();

template <class X>
concept mdspan_like = requires(const X& x) {
    requires X::rank() <= max_rank;
    X::static_extent(0);
    x.extent(0);
    requires X::rank() == 0 || requires { x.stride(0); };
    requires std::is_pointer_v<std::remove_cvref_t<decltype(x.data_handle())>>;
    requires element<std::remove_reference_t<decltype(*x.data_handle())>>;
} && has_strided_layout<X> && has_plain_accessor<X>;

template <class X, class Axes = std::make_index_sequence<X::rank()>> struct mdspan_shape;
template <class X, std::size_t... Axis> struct mdspan_shape<X, std::index_sequence<Axis...>> {
    using type =
        shape<(X::static_extent(Axis) == std::dynamic_extent ? dynamic_extent
                                                             : static_cast<std::int64_t>(X::static_extent(Axis)))...>;
};

template <mdspan_like X> struct adapter<X> {
    static constexpr bool owning = false;

    MEMLET_INLINE static constexpr auto view(const X& x) {
        using shape_type = typename mdspan_shape<X>::type;
        const auto extents = for_each_axis<X::rank()>([&](std::size_t axis) { return x.extent(axis); });
        auto* const first = first_element(x, std::make_index_sequence<X::rank()>{});
        if constexpr (X::rank() == 0 || has_layout_right<X>) {
            return packed_view<layout::row_major, shape_type>(first, extents);
        } else if constexpr (has_layout_left<X>) {
            return packed_view<layout::column_major, shape_type>(first, extents);
        } else {
            const auto strides = for_each_axis<X::rank()>([&](std::size_t axis) { return x.stride(axis); });
            return trusted_view<layout::strided, shape_type>(first, extents, strides);
        }
    }

private:
    /// A mapping may start at an offset. It must not be asked for an element that does not exist.
    template <std::size_t... Axis>
    MEMLET_INLINE static constexpr auto first_element(const X& x, std::index_sequence<Axis...> /*axes*/) {
        auto* first = x.data_handle();
        using index = std::remove_cvref_t<decltype(x.extent(0))>;
        if constexpr (requires { first + x.mapping()(index{0 * Axis}...); })
            if (((x.extent(Axis) > 0) && ...)) first += x.mapping()(index{0 * Axis}...);
        return first;
    }
};

} // namespace memlet::detail
