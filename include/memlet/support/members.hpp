#pragma once

// One way to take apart whatever has members, and to make its like: tuples, arrays of a fixed size, and structs.

#include <memlet/support/config.hpp>
#include <memlet/support/name_literal.hpp>
#include <memlet/support/structs.hpp>

#include <boost/hana/concept/foldable.hpp>
#include <boost/hana/ext/std/array.hpp>
#include <boost/hana/ext/std/pair.hpp>
#include <boost/hana/ext/std/tuple.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/string.hpp>
#include <boost/hana/unpack.hpp>

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::detail {

template <class X>
concept tuple_like = requires { std::tuple_size<std::remove_cvref_t<X>>::value; } && boost::hana::Foldable<X>::value;

template <class X>
concept struct_like = std::is_class_v<std::remove_cvref_t<X>> && (mirror_struct<X> || declared_struct<X>);

template <class X>
concept has_members = tuple_like<X> || std::is_bounded_array_v<std::remove_cvref_t<X>> || struct_like<X>;

/// Calls `visitor` with all members. They are const if `x` is, and rvalues if it is one.
template <has_members X, class Visitor> MEMLET_INLINE constexpr auto visit_members(X&& x, const Visitor& visitor) {
    using plain = std::remove_cvref_t<X>;
    if constexpr (!struct_like<X>) {
        return boost::hana::unpack(std::forward<X>(x), visitor);
    } else if constexpr (mirror_struct<X>) {
        return mirror_of<typename plain::memlet_original>::visit(std::forward<X>(x), visitor);
    } else {
        return boost::hana::unpack(boost::hana::accessors<plain>(), [&](auto... accessor) {
            return visitor(boost::hana::second(accessor)(std::forward<X>(x))...);
        });
    }
}

template <class... Members> struct member_list {
    static constexpr std::size_t size = sizeof...(Members);
};

struct list_members {
    template <class... Members> constexpr auto operator()(const Members&... /*members*/) const {
        return member_list<std::remove_cv_t<Members>...>{};
    }
};

/// The types of the members, without const or references.
template <has_members X>
using members_of = decltype(visit_members(std::declval<std::remove_cvref_t<X>&>(), list_members{}));

// A form says what holds other members in the same way: `Form::holding<Members...>`.

struct tuple_form {
    template <class... Members> using holding = std::tuple<Members...>;
    static constexpr const char* const* names = nullptr;
};

struct array_form {
    template <class... Members>
    using holding = std::array<std::tuple_element_t<0, std::tuple<Members...>>, sizeof...(Members)>;
    static constexpr const char* const* names = nullptr;
};

template <class Struct, class Accessors = decltype(boost::hana::accessors<Struct>())> struct struct_form;

template <class Struct, class... Names, class... Getters>
struct struct_form<Struct, boost::hana::tuple<boost::hana::pair<Names, Getters>...>> {
    template <class... Members> using holding = typename mirror_of<Struct>::template memlet_members<Struct, Members...>;
    using name_list = member_list<Names...>;
    static constexpr const char* names[sizeof...(Names)] = {Names::c_str()...};
};

template <class X> struct form_for : std::type_identity<tuple_form> {};
template <class Item, std::size_t Size> struct form_for<Item[Size]> : std::type_identity<array_form> {};
template <class Item, std::size_t Size>
    requires(Size > 0)
struct form_for<std::array<Item, Size>> : std::type_identity<array_form> {};
template <declared_struct X> struct form_for<X> : std::type_identity<struct_form<X>> {};
template <mirror_struct X> struct form_for<X> : std::type_identity<struct_form<typename X::memlet_original>> {};

template <has_members X> using form_of = typename form_for<std::remove_cvref_t<X>>::type;

/// What `change` makes of each member, in order, held in the same form.
template <has_members X, class Change> MEMLET_INLINE constexpr auto map_members(X&& x, const Change& change) {
    return visit_members(std::forward<X>(x), [&]<class... Members>(Members&&... members) {
        // Braces, because they fix the order of evaluation.
        return typename form_of<X>::template holding<decltype(change(std::forward<Members>(members)))...>{
            change(std::forward<Members>(members))...};
    });
}

// For compilers to print, above the sentence of an error.
template <int Number> struct in_member {};
template <name_literal Name> struct in_member_named {};

template <char... Letters> constexpr auto in_member_spelled(boost::hana::string<Letters...> /*name*/) {
    constexpr char name[] = {Letters..., '\0'};
    return in_member_named<name_literal(name)>{};
}

template <class X, std::size_t N> constexpr auto place_of_member() {
    if constexpr (struct_like<X>)
        return []<class... Names>(member_list<Names...>) {
            return in_member_spelled(std::tuple_element_t<N, std::tuple<Names...>>{});
        }(typename form_of<X>::name_list{});
    else
        return in_member<int{N} + 1>{};
}

} // namespace memlet::detail
