#pragma once

// ml::call: a user's scalar function or library node in an expression.

#include <memlet/lang/expression.hpp>
#include <memlet/lang/node_call.hpp>
#include <memlet/ops/user.hpp>

#include <concepts>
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
        return made_of<Operands...>(result, rank, unless(arity <= 3 && fits, type_diagnostic::bad_user_function));
    }
    static constexpr int record(program& code, const id_list& ids) {
        const int id = code.extension_named(spelled<Name>(), ops::runs_on_device<user_function<Name>>);
        return code.apply(ops::code_of_user_function(id, ids.size), ids);
    }
};

} // namespace tags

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
        constexpr ops::typed types[] = {{dtype_of<std::remove_cvref_t<First>>, false},
                                        {dtype_of<std::remove_cvref_t<Rest>>, false}...};
        using common = type_of<ops::signature_of(ops::rule::arithmetic, types, 1 + sizeof...(Rest)).computed>;
        return user_function<Name>::apply(ops::convert<common>(first), ops::convert<common>(rest)...);
    } else {
        return make_value(line, tags::function_call<Name>{}, std::forward<First>(first), std::forward<Rest>(rest)...);
    }
}

} // namespace detail

/// Applies the `ml::user_function` of this name to each element, or runs the `ml::user_node` on whole arrays.
MEMLET_FOR_ANY_OPERANDS(call, detail::called<Name>, detail::name_literal Name)

} // namespace memlet::inline MEMLET_ISA
