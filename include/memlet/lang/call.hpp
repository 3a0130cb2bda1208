#pragma once

// ml::call: a user's scalar function or library node in an expression.

#include <memlet/lang/expression.hpp>
#include <memlet/lang/function_call.hpp>
#include <memlet/lang/node_call.hpp>
#include <memlet/ops/user.hpp>

#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

template <class Code>
concept specialised = !requires { typename Code::unspecialised; };

template <name_literal Name, class... X>
concept calls_a_node = is_valid_name<Name> && specialised<user_node<Name>> && !specialised<user_function<Name>> &&
                       (value_type_of<X>::traits.is_traced || ...) &&
                       node_call<Name, value_type_of<X>...>::diagnosed == type_diagnostic::none;

template <name_literal Name, class... X>
    requires calls_a_node<Name, X...>
struct valid_node_call : node_call<Name, value_type_of<X>...> {};

/// Neither this type nor that of `ml::call` is deduced from a body, since the node's gradient may make the same call.
template <name_literal Name, operand... X>
constexpr typename valid_node_call<Name, X...>::result called(source_line line, X&&... operands) {
    return node_call<Name, value_type_of<X>...>::make(line, to_value(std::forward<X>(operands))...);
}

template <name_literal Name, operand First, operand... Rest>
    requires(!calls_a_node<Name, First, Rest...>)
constexpr auto called([[maybe_unused]] source_line line, [[maybe_unused]] First&& first,
                      [[maybe_unused]] Rest&&... rest) {
    constexpr bool is_function = specialised<user_function<Name>>;
    constexpr bool is_traced = (value_type_of<First>::traits.is_traced || ... || value_type_of<Rest>::traits.is_traced);
    constexpr type_diagnostic diagnosed =
        first_of(unless(is_valid_name<Name>, type_diagnostic::bad_name),
                 unless(is_function != specialised<user_node<Name>>, type_diagnostic::unknown_call),
                 unless(is_function || is_traced, type_diagnostic::user_node_outside_kernel));
    if constexpr (diagnosed != type_diagnostic::none) {
        return erroneous<diagnosed, value_type_of<First>::traits, tags::named<Name>>();
    } else if constexpr (!is_function) {
        return node_call<Name, value_type_of<First>, value_type_of<Rest>...>::refuse();
    } else if constexpr ((plain_number<First> && ... && plain_number<Rest>)) {
        return function_of_numbers<Name>(first, rest...);
    } else {
        return function_of_values<Name>(line, std::forward<First>(first), std::forward<Rest>(rest)...);
    }
}

} // namespace detail

/// Applies the `ml::user_function` of this name to each element, or runs the `ml::user_node` on whole arrays.
template <detail::name_literal Name, detail::operand A>
constexpr auto call(A&& a, detail::source_line line = detail::source_line::of_caller())
    -> decltype(detail::called<Name>(line, std::forward<A>(a))) {
    return detail::called<Name>(line, std::forward<A>(a));
}

template <detail::name_literal Name, detail::operand A, detail::operand B>
constexpr auto call(A&& a, B&& b, detail::source_line line = detail::source_line::of_caller())
    -> decltype(detail::called<Name>(line, std::forward<A>(a), std::forward<B>(b))) {
    return detail::called<Name>(line, std::forward<A>(a), std::forward<B>(b));
}

template <detail::name_literal Name, detail::operand A, detail::operand B, detail::operand C>
constexpr auto call(A&& a, B&& b, C&& c, detail::source_line line = detail::source_line::of_caller())
    -> decltype(detail::called<Name>(line, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c))) {
    return detail::called<Name>(line, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c));
}

template <detail::name_literal Name, detail::operand... X>
    requires(sizeof...(X) > 3)
constexpr auto call(X&&... operands) -> decltype(detail::called<Name>({}, std::forward<X>(operands)...)) {
    return detail::called<Name>({}, std::forward<X>(operands)...);
}

} // namespace memlet::inline MEMLET_ISA
