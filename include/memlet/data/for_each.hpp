#pragma once

// `for_each`: one function for the matching members of several structs or tuples.

#include <memlet/data/adapt.hpp>
#include <memlet/data/struct_arrays.hpp>
#include <memlet/support/members.hpp>

#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

/// An array of numbers has members too, but is taken whole.
template <class X>
concept divisible = !element<std::remove_reference_t<X>> && !array_like<X> && (struct_array<X> || has_members<X>);

/// An array of structs divides into views, which live only as long as the result.
template <divisible X> constexpr decltype(auto) with_members_at_hand(X& x) {
    if constexpr (struct_array<X>)
        return member_views(x);
    else
        return x;
}

template <class A, class B> constexpr bool have_matching_members() {
    if constexpr (struct_like<A> && struct_like<B>)
        return std::same_as<typename form_of<A>::name_list, typename form_of<B>::name_list>;
    else
        return members_of<A>::size == members_of<B>::size;
}

template <std::size_t N, class X> constexpr auto& member_at(X& x) {
    return *visit_members(x, [](auto&... member) {
        return boost::hana::at_c<N>(boost::hana::make_basic_tuple(__builtin_addressof(member)...));
    });
}

template <class Function, class First, class... Rest>
constexpr void for_each_leaf(Function& function, First& first, Rest&... rest);

template <class Function, class First, class... Rest>
constexpr void for_each_member(Function& function, First&& first, Rest&&... rest) {
    constexpr bool match = (have_matching_members<First, Rest>() && ...);
    static_assert(match, "ml::for_each needs tuples of one size, or structs with the same names in the same order");
    if constexpr (match) {
        const auto at = [&]<std::size_t N>() { for_each_leaf(function, member_at<N>(first), member_at<N>(rest)...); };
        [&]<std::size_t... N>(std::index_sequence<N...>) {
            (at.template operator()<N>(), ...);
        }(std::make_index_sequence<members_of<First>::size>{});
    }
}

template <class Function, class First, class... Rest>
constexpr void for_each_leaf(Function& function, First& first, Rest&... rest) {
    if constexpr (divisible<First> && (divisible<Rest> && ...))
        for_each_member(function, with_members_at_hand(first), with_members_at_hand(rest)...);
    else
        function(first, rest...);
}

} // namespace detail

/// Calls `function` with the first member of each struct or tuple, then with the second, and so on, and goes into
/// members that are structs or tuples in all of them. Works in a kernel or outside.
template <class Function, detail::divisible First, detail::divisible... Rest>
constexpr void for_each(Function&& function, First&& first, Rest&&... rest) {
    detail::for_each_leaf(function, first, rest...);
}

} // namespace memlet::inline MEMLET_ISA
