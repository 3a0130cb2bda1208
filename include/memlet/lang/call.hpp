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

template <name_literal Name, operand First, operand... Rest>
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
        return node_call<Name, value_type_of<First>, value_type_of<Rest>...>::make(
            line, to_value(std::forward<First>(first)), to_value(std::forward<Rest>(rest))...);
    } else if constexpr ((plain_number<First> && ... && plain_number<Rest>)) {
        return function_of_numbers<Name>(first, rest...);
    } else {
        return function_of_values<Name>(line, std::forward<First>(first), std::forward<Rest>(rest)...);
    }
}

} // namespace detail

/// Applies the `ml::user_function` of this name to each element, or runs the `ml::user_node` on whole arrays.
MEMLET_FOR_ANY_OPERANDS(call, detail::called<Name>, detail::name_literal Name)

} // namespace memlet::inline MEMLET_ISA
