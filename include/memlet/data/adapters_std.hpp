#pragma once

// Views of std::vector, std::array, std::span and C arrays, of numbers or of arrays whose size is fixed.

#include <memlet/data/adapters.hpp>
#include <memlet/data/adapters_eigen.hpp>
#include <memlet/data/shape.hpp>
#include <memlet/data/view.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/support/limits.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <type_traits>
#include <vector>

namespace memlet::detail {

/// Peels fixed-size arrays off `Item`, appending an axis for each, until a number is left.
template <class Item, std::int64_t... Extent> struct nesting {
    using leaf = Item;
    using shape_type = shape<Extent...>;
    static constexpr bool ends_in_columns = false; // so that the stride of the last axis but one is 1
};
template <class Item, std::size_t Size, std::int64_t... Extent>
struct nesting<Item[Size], Extent...> : nesting<Item, Extent..., static_cast<std::int64_t>(Size)> {};
template <class Item, std::size_t Size, std::int64_t... Extent>
struct nesting<std::array<Item, Size>, Extent...> : nesting<Item, Extent..., static_cast<std::int64_t>(Size)> {
    static_assert(Size == 0 || sizeof(std::array<Item, Size>) == Size * sizeof(Item), "std::array has padding");
};
template <class Item, std::size_t Size, std::int64_t... Extent>
struct nesting<const std::array<Item, Size>, Extent...> : nesting<std::array<const Item, Size>, Extent...> {};

/// An Eigen matrix or array that is nothing but its elements.
template <class X>
concept fixed_size_eigen = eigen_direct<X> && adapter<X>::owning && (X::SizeAtCompileTime > 0) &&
                           sizeof(X) == sizeof(typename X::Scalar) * static_cast<std::size_t>(X::SizeAtCompileTime);

template <class Item, std::int64_t... Extent>
    requires fixed_size_eigen<std::remove_const_t<Item>>
struct nesting<Item, Extent...> {
    using leaf = std::conditional_t<std::is_const_v<Item>, const typename Item::Scalar, typename Item::Scalar>;
    using shape_type = std::conditional_t<Item::IsVectorAtCompileTime != 0, shape<Extent..., Item::SizeAtCompileTime>,
                                          shape<Extent..., Item::RowsAtCompileTime, Item::ColsAtCompileTime>>;
    static constexpr bool ends_in_columns = Item::IsVectorAtCompileTime == 0 && Item::IsRowMajor == 0;
};

/// A number, or fixed-size arrays of them, nested shallowly enough to leave room for the sequence's own axis.
template <class Item>
concept sequence_item = element<typename nesting<Item>::leaf> && (nesting<Item>::shape_type::rank < max_rank);

template <std::int64_t Extent, bool Owning> struct sequence_adapter {
    static constexpr bool owning = Owning;

    MEMLET_INLINE static constexpr auto view(auto& x) {
        using item = std::remove_pointer_t<decltype(std::data(x))>;
        using leaf = typename nesting<item, Extent>::leaf;
        using shape_type = typename nesting<item, Extent>::shape_type;
        const auto extents = for_each_axis<shape_type::rank>([&](std::size_t axis) {
            return axis == 0 ? static_cast<std::int64_t>(std::size(x)) : shape_type::at(axis);
        });
        if constexpr (shape_type::rank == 1) {
            return packed_view<layout::row_major, shape_type>(std::data(x), extents);
        } else if constexpr (nesting<item, Extent>::ends_in_columns) {
            constexpr std::size_t last = shape_type::rank - 1;
            auto strides = row_major_strides(extents);
            strides[last - 1] = 1, strides[last] = extents[last - 1];
            return trusted_view<layout::strided, shape_type>(reinterpret_cast<leaf*>(std::data(x)), extents, strides);
        } else {
            // Not `&x[0][0]`: that needs a first item, and tells the optimiser that the pointer stays inside it.
            return packed_view<layout::row_major, shape_type>(reinterpret_cast<leaf*>(std::data(x)), extents);
        }
    }
};

// std::vector<bool> packs its elements into bits.
template <sequence_item Item, class Allocator>
    requires(!std::same_as<Item, bool>)
struct adapter<std::vector<Item, Allocator>> : sequence_adapter<dynamic_extent, true> {};

template <sequence_item Item, std::size_t Size>
struct adapter<std::array<Item, Size>> : sequence_adapter<static_cast<std::int64_t>(Size), true> {};

template <sequence_item Item, std::size_t Size>
struct adapter<Item[Size]> : sequence_adapter<static_cast<std::int64_t>(Size), true> {};

template <std::size_t Size>
using span_adapter =
    sequence_adapter<Size == std::dynamic_extent ? dynamic_extent : static_cast<std::int64_t>(Size), false>;

template <sequence_item Item, std::size_t Size> struct adapter<std::span<Item, Size>> : span_adapter<Size> {};

} // namespace memlet::detail
