#pragma once

// An array of structs, seen as a struct of strided arrays.

#include <memlet/data/adapters.hpp>
#include <memlet/data/adapters_std.hpp>
#include <memlet/data/shape.hpp>
#include <memlet/data/tensor.hpp>
#include <memlet/data/view.hpp>
#include <memlet/support/config.hpp>
#include <memlet/support/error.hpp>
#include <memlet/support/members.hpp>

#include <boost/hana/accessors.hpp>
#include <boost/hana/at.hpp>
#include <boost/hana/second.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace memlet::detail {

/// Whether `X` is a struct of nothing but numbers, such structs, and fixed-size arrays of either.
template <class X> constexpr bool is_flat_struct() {
    if constexpr (declared_struct<X> && storable<X>)
        return []<class... Members>(member_list<Members...>) {
            return ((element<typename nesting<Members>::leaf> || is_flat_struct<typename nesting<Members>::leaf>()) &&
                    ...);
        }(members_of<X>{});
    else
        return false;
}

template <class Item>
concept flat_item = is_flat_struct<typename nesting<Item>::leaf>();

/// Like `adapter`, with views whose elements are structs.
template <class X> struct struct_adapter {};

template <flat_item Item, class Allocator>
struct struct_adapter<std::vector<Item, Allocator>> : sequence_adapter<dynamic_extent, true> {};

template <flat_item Item, std::size_t Size>
struct struct_adapter<std::array<Item, Size>> : sequence_adapter<static_cast<std::int64_t>(Size), true> {};

template <flat_item Item, std::size_t Size>
struct struct_adapter<Item[Size]> : sequence_adapter<static_cast<std::int64_t>(Size), true> {};

template <flat_item Item, std::size_t Size> struct struct_adapter<std::span<Item, Size>> : span_adapter<Size> {};

template <class Struct, std::size_t Rank, layout Layout, class Shape>
    requires(is_flat_struct<Struct>())
struct struct_adapter<array_view<Struct, Rank, Layout, Shape>> : view_adapter {};

template <class Struct, std::size_t Rank>
    requires(is_flat_struct<Struct>())
struct struct_adapter<tensor<Struct, Rank>> : tensor_adapter<Rank> {};

/// `X` may be a reference.
template <class X>
concept struct_array = requires { struct_adapter<std::remove_cvref_t<X>>::owning; };

template <class X> inline constexpr bool owns_structs = false;
template <struct_array X> inline constexpr bool owns_structs<X> = struct_adapter<std::remove_cvref_t<X>>::owning;

template <struct_array X> MEMLET_INLINE constexpr auto view_of_structs(X& x) {
    return struct_adapter<std::remove_cv_t<X>>::view(x);
}

/// The strides of the outer axes count bytes, since a struct's size need not divide that of the one around it.
template <class Struct, class Shape> struct struct_positions {
    Struct* first;
    per_axis<Shape::rank> extents, byte_strides;
};

template <class Item, class Shape> struct nesting_below;
template <class Item, std::int64_t... Extent>
struct nesting_below<Item, shape<Extent...>> : nesting<Item, Extent...> {};

template <class Outermost, class Struct, class Shape>
MEMLET_INLINE auto member_views_at(const struct_positions<Struct, Shape>& structs);

[[noreturn]] MEMLET_COLD inline void refuse_misaligned_member(const char* name, std::int64_t alignment) {
    throw error(sentence() << "the member " << name << " of these packed structs is not aligned to " << alignment
                           << " bytes");
}

/// Member `N` of all the structs. `get` finds it in one.
template <std::size_t N, class Outermost, class Struct, class Shape, class Get>
MEMLET_INLINE auto member_view(const struct_positions<Struct, Shape>& structs, const Get& get) {
    using member = nesting_below<std::remove_reference_t<decltype(get(*structs.first))>, Shape>;
    using leaf = typename member::leaf;
    using shape_type = typename member::shape_type;
    using byte = std::conditional_t<std::is_const_v<leaf>, const char, char>;
    constexpr std::size_t rank = shape_type::rank;
    constexpr auto bytes = static_cast<std::int64_t>(sizeof(leaf));

    // By way of an offset: the member's own address would tell the optimiser that the pointer stays inside it.
    auto* start = reinterpret_cast<byte*>(structs.first);
    if (start != nullptr) start += reinterpret_cast<byte*>(__builtin_addressof(get(*structs.first))) - start;
    const auto extents = for_each_axis<rank>([&](std::size_t axis) MEMLET_INLINE_LAMBDA {
        return axis < Shape::rank ? structs.extents[axis] : shape_type::at(axis);
    });
    auto inner = row_major_strides(extents);
    if constexpr (member::ends_in_columns) inner[rank - 2] = 1, inner[rank - 1] = extents[rank - 2];
    const auto byte_strides = for_each_axis<rank>([&](std::size_t axis) MEMLET_INLINE_LAMBDA {
        return axis < Shape::rank ? structs.byte_strides[axis] : inner[axis] * bytes;
    });

    if constexpr (element<leaf>) {
        if constexpr (alignof(Outermost) < alignof(leaf))
            if (reinterpret_cast<std::uintptr_t>(start) % alignof(leaf) != 0)
                refuse_misaligned_member(form_of<Struct>::names[N], alignof(leaf));
        constexpr layout kind = rank > Shape::rank && !member::ends_in_columns ? layout::row_major : layout::strided;
        return trusted_view<kind, shape_type>(
            reinterpret_cast<leaf*>(start), extents,
            for_each_axis<rank>([&](std::size_t axis) MEMLET_INLINE_LAMBDA { return byte_strides[axis] / bytes; }));
    } else {
        return member_views_at<Outermost>(
            struct_positions<leaf, shape_type>{reinterpret_cast<leaf*>(start), extents, byte_strides});
    }
}

template <class Outermost, class Struct, class Shape>
MEMLET_INLINE auto member_views_at(const struct_positions<Struct, Shape>& structs) {
    constexpr auto accessors = boost::hana::accessors<std::remove_const_t<Struct>>();
    return [&]<std::size_t... N>(std::index_sequence<N...>) MEMLET_INLINE_LAMBDA {
        return typename form_of<Struct>::template holding<decltype(member_view<N, Outermost>(
            structs, boost::hana::second(boost::hana::at_c<N>(accessors))))...>{
            member_view<N, Outermost>(structs, boost::hana::second(boost::hana::at_c<N>(accessors)))...};
    }(std::make_index_sequence<members_of<Struct>::size>{});
}

/// Whether each array of `Member`, in structs that lie `Step` bytes apart, has strides of whole elements.
template <class Member, std::size_t Step> constexpr bool has_whole_strides() {
    using leaf = std::remove_const_t<typename nesting<Member>::leaf>;
    if constexpr (element<leaf>) {
        return Step % sizeof(leaf) == 0;
    } else {
        constexpr std::size_t step = nesting<Member>::shape_type::rank == 0 ? Step : std::gcd(Step, sizeof(leaf));
        return []<class... Members>(member_list<Members...>) {
            return (has_whole_strides<Members, step>() && ...);
        }(members_of<leaf>{});
    }
}

template <struct_array X>
using struct_in = std::remove_const_t<typename decltype(view_of_structs(std::declval<X&>()))::element_type>;

/// A mirror of the struct with a view for each member: the array's axes, and then the member's own.
template <struct_array X> MEMLET_INLINE auto member_views(X& x) {
    const auto all = view_of_structs(x);
    using view = decltype(all);
    using item = typename view::element_type;
    static_assert(has_whole_strides<item, sizeof(item)>(),
                  "the size of a struct in an array must be a multiple of that of each of its numbers, so pad it");
    return member_views_at<item>(struct_positions<item, typename view::shape_type>{
        all.data(), for_each_axis<view::rank>([&](std::size_t axis) MEMLET_INLINE_LAMBDA { return all.extent(axis); }),
        for_each_axis<view::rank>([&](std::size_t axis) MEMLET_INLINE_LAMBDA {
            return all.stride(axis) * static_cast<std::int64_t>(sizeof(item));
        })});
}

} // namespace memlet::detail
