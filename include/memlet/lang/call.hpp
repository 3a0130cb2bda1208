#pragma once

// ml::call: a user's scalar function or library node in an expression.

#include <memlet/lang/expression.hpp>
#include <memlet/library/user.hpp>
#include <memlet/ops/user.hpp>

#include <concepts>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

template <class Code>
concept specialised = !requires { typename Code::unspecialised; };

template <class Function, class T, class... Operands>
concept takes_and_returns = requires(T operand) {
    { Function::apply(static_cast<std::conditional_t<true, T, Operands>>(operand)...) } -> std::same_as<T>;
};

namespace tags {

template <name_literal Name> struct function_call {
    template <expression_traits... Operands> static constexpr expression_traits describe() {
        constexpr int arity = sizeof...(Operands);
        constexpr ops::typed types[] = {Operands.value...};
        constexpr ops::typed result = ops::signature_of(ops::rule::arithmetic, types, arity).result;
        constexpr bool fits = takes_and_returns<user_function<Name>, type_of<result.type>, decltype(Operands)...>;
        int rank = 0;
        ((rank = Operands.rank > rank ? Operands.rank : rank), ...);
        return made_of<Operands...>(result, rank, unless(arity <= 3 && fits, slip::bad_user_function));
    }
    static constexpr int record(program& code, const id_list& ids) {
        const int id = code.extension_named(spelled<Name>(), ops::runs_on_device<user_function<Name>>);
        return code.apply(ops::code_of_user_function(id, ids.size), ids);
    }
};

/// Operands: the extents of the result, the flops, and what the node is given.
template <name_literal Name, dtype Type, int Rank> struct node_call {
    template <expression_traits... Operands> static constexpr expression_traits describe() {
        constexpr expression_traits all[] = {Operands...};
        bool has_integers = true;
        for (int n = 0; n <= Rank; ++n)
            has_integers = has_integers && all[n].rank == 0 && kind_of(all[n].value.type) <= number_kind::integer;
        constexpr int given = int{sizeof...(Operands)} - Rank - 1;
        constexpr bool fits = Rank >= 1 && Rank <= library::user::max_operands &&
                              given <= library::user::max_operands && (Rank + ... + Operands.rank) <= max_axes;
        return made_of<Operands...>(
            {Type, false}, Rank,
            first_of(unless(has_integers, slip::not_an_integer), unless(fits, slip::bad_user_node)));
    }
    static constexpr int record(program& code, const id_list& ids) {
        return code.user_node(code.extension_named(spelled<Name>(), false), Type, Rank, ids);
    }
};

} // namespace tags

template <class Node, class First> constexpr dtype result_type_of() {
    if constexpr (requires { typename Node::result_type; })
        return dtype_of<typename Node::result_type>;
    else
        return First::traits.value.type;
}

template <class Node, class... Operands>
concept counts_flops = requires(const Operands&... operands) { Node::flops(operands...); };

template <name_literal Name, class First, class... Rest>
constexpr auto called_node(const First& first, const Rest&... rest) {
    using node = user_node<Name>;
    const auto with_extents = [&](const auto&... extent) {
        const tags::node_call<Name, result_type_of<node, First>(), sizeof...(extent)> tag;
        if constexpr (counts_flops<node, First, Rest...>)
            return make_value(tag, extent..., node::flops(first, rest...), first, rest...);
        else
            return make_value(tag, extent..., (1 * ... * extent), first, rest...);
    };
    return std::apply(with_extents, node::extents(first, rest...));
}

} // namespace detail

/// Applies the `ml::user_function` of this name to each element, or runs the `ml::user_node` on whole arrays.
template <detail::name_literal Name, detail::operand First, detail::operand... Rest>
constexpr auto call([[maybe_unused]] First&& first, [[maybe_unused]] Rest&&... rest) {
    using detail::slip;
    constexpr bool is_function = detail::specialised<user_function<Name>>;
    constexpr bool is_traced =
        (detail::value_type_of<First>::traits.is_traced || ... || detail::value_type_of<Rest>::traits.is_traced);
    constexpr slip mistake =
        detail::first_of(detail::unless(detail::is_valid_name<Name>, slip::bad_name),
                         detail::unless(is_function != detail::specialised<user_node<Name>>, slip::unknown_call),
                         detail::unless(is_function || is_traced, slip::user_node_outside_kernel));
    if constexpr (mistake != slip::none) {
        return detail::mistaken<mistake, detail::value_type_of<First>::traits, detail::tags::named<Name>>();
    } else if constexpr (!is_function) {
        return detail::called_node<Name>(detail::to_value(std::forward<First>(first)),
                                         detail::to_value(std::forward<Rest>(rest))...);
    } else if constexpr ((detail::plain_number<First> && ... && detail::plain_number<Rest>)) {
        constexpr detail::ops::typed types[] = {{detail::dtype_of<std::remove_cvref_t<First>>, false},
                                                {detail::dtype_of<std::remove_cvref_t<Rest>>, false}...};
        using common = detail::type_of<
            detail::ops::signature_of(detail::ops::rule::arithmetic, types, 1 + sizeof...(Rest)).computed>;
        return user_function<Name>::apply(detail::ops::convert<common>(first), detail::ops::convert<common>(rest)...);
    } else {
        return detail::make_value(detail::tags::function_call<Name>{}, std::forward<First>(first),
                                  std::forward<Rest>(rest)...);
    }
}

} // namespace memlet::inline MEMLET_ISA
