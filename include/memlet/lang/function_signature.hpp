#pragma once

// Which types the `apply` of a user's function is given, and which it returns.

#include <memlet/lang/traits.hpp>
#include <memlet/ops/user.hpp>

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::detail {

template <dtype... Types> struct dtypes {
    static constexpr int size = sizeof...(Types);
    static constexpr dtype items[sizeof...(Types) + 1] = {Types..., dtype::boolean};
};

template <class Function, dtype... Types>
concept takes = requires(type_of<Types>... operands) { Function::apply(operands...); };

template <class Function, dtype... Types>
using returned_for = decltype(Function::apply(std::declval<type_of<Types>&>()...));

template <class Function, class Pointer>
concept has_apply_of_type = requires { static_cast<Pointer>(&Function::apply); };

/// With no conversion on the way.
template <class Function, dtype... Types>
concept takes_exactly = takes<Function, Types...> &&
                        (has_apply_of_type<Function, returned_for<Function, Types...> (*)(type_of<Types>...)> ||
                         has_apply_of_type<Function, returned_for<Function, Types...> (*)(const type_of<Types>&...)>);

template <class Returned, class... Parameters>
    requires(number<std::remove_cvref_t<Parameters>> && ...)
dtypes<dtype_of<std::remove_cvref_t<Parameters>>...> parameters_of(Returned (*)(Parameters...));

/// It is neither a template nor overloaded.
template <class Function>
concept has_one_signature = requires { detail::parameters_of(&Function::apply); };

/// The C++ type of an operand. A weak real is as wide as those beside it, and a weak integer perhaps `in_64_bits`.
constexpr dtype own_type(ops::typed operand, dtype common, bool in_64_bits) {
    if (ops::is_weak_integer(operand)) return in_64_bits ? operand.type : operand.given;
    if (!operand.weak || kind_of(operand.type) < number_kind::real) return operand.type;
    return kind_of(operand.type) == number_kind::real ? ops::real_part(common) : common;
}

template <ops::typed... Operands> constexpr ops::typed common_of() {
    constexpr ops::typed operands[] = {Operands...};
    return ops::signature_of(ops::rule::arithmetic, operands, sizeof...(Operands)).result;
}

template <class Function, ops::typed... Operands> constexpr auto parameters_for() {
    constexpr dtype common = common_of<Operands...>().type;
    using all_common = dtypes<(static_cast<void>(Operands), common)...>;
    if constexpr (has_one_signature<Function>) {
        // Further parameters may have defaults.
        using declared = decltype(detail::parameters_of(&Function::apply));
        return []<std::size_t... N>(std::index_sequence<N...>) {
            return dtypes<declared::items[N < declared::size ? N : declared::size]...>{};
        }(std::make_index_sequence<sizeof...(Operands)>{});
    } else if constexpr (takes_exactly<Function, (static_cast<void>(Operands), common)...>) {
        return all_common{};
    } else if constexpr (takes_exactly<Function, own_type(Operands, common, true)...>) {
        return dtypes<own_type(Operands, common, true)...>{};
    } else if constexpr (takes<Function, own_type(Operands, common, false)...>) {
        return dtypes<own_type(Operands, common, false)...>{};
    } else {
        return all_common{};
    }
}

/// None, unless it is a number or a tuple of them.
template <class Returned> constexpr auto results_in_type() {
    if constexpr (number<Returned>) {
        return dtypes<dtype_of<Returned>>{};
    } else if constexpr (ops::several_results<Returned>) {
        return []<std::size_t... N>(std::index_sequence<N...>) {
            if constexpr ((number<std::tuple_element_t<N, Returned>> && ...))
                return dtypes<dtype_of<std::tuple_element_t<N, Returned>>...>{};
            else
                return dtypes<>{};
        }(std::make_index_sequence<std::tuple_size_v<Returned>>{});
    } else {
        return dtypes<>{};
    }
}

template <class Function, dtype... Types> constexpr auto returned_by(dtypes<Types...> /*parameters*/) {
    if constexpr (takes<Function, Types...>)
        return std::type_identity<std::remove_cvref_t<returned_for<Function, Types...>>>{};
    else
        return std::type_identity<void>{};
}

template <class Function, ops::typed... Operands> struct function_signature {
    using parameters = decltype(parameters_for<Function, Operands...>());
    using returned = typename decltype(returned_by<Function>(parameters{}))::type;
    using results = decltype(results_in_type<returned>());

    static constexpr bool has_several_results = !number<returned>;

    /// Whether it is an operation like the built-in ones.
    static constexpr bool has_one_type = [] {
        constexpr dtype common = common_of<Operands...>().type;
        bool is_same = !has_several_results && parameters::size <= 3 && results::items[0] == common;
        for (int n = 0; n < parameters::size; ++n) is_same = is_same && parameters::items[n] == common;
        return is_same;
    }();

    static constexpr type_diagnostic diagnosed = [] {
        if (parameters::size > ops::max_function_operands || results::size == 0 ||
            results::size > ops::max_function_operands)
            return type_diagnostic::bad_user_function;
        int n = 0;
        for (const number_kind given : {kind_of(Operands.type)...})
            if (const number_kind wanted = kind_of(parameters::items[n++]);
                given > number_kind::integer && given > wanted)
                return type_diagnostic::needs_cast;
        return type_diagnostic::none;
    }();
};

} // namespace memlet::detail
