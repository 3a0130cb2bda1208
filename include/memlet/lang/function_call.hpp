#pragma once

// A call of an ml::user_function. Each result is an expression of its own; those that meet in a tasklet share the call.

#include <memlet/lang/expression.hpp>
#include <memlet/lang/function_signature.hpp>
#include <memlet/lang/gradient_rules.hpp>
#include <memlet/ops/user.hpp>

#include <tuple>
#include <utility>

namespace memlet::detail {

/// `Signature` is a `function_signature`.
template <name_literal Name, class Signature, int Which> struct function_result_tag {
    template <expression_traits... Operands> static constexpr expression_traits describe() {
        int rank = 0;
        ((rank = Operands.rank > rank ? Operands.rank : rank), ...);
        return made_of<Operands...>(Signature::has_one_type ? common_of<Operands.value...>()
                                                            : ops::typed{Signature::results::items[Which], false},
                                    rank, Signature::diagnosed);
    }

    template <class Ids> static constexpr int record(program& code, const Ids& ids) {
        if constexpr (has_gradient<user_function<Name>> &&
                      kind_of(Signature::results::items[Which]) == number_kind::real)
            if (code.derivative_order > 0)
                return record_with_rule(code, ids, typename Signature::parameters{}, typename Signature::results{},
                                        std::make_integer_sequence<int, Signature::results::size>{});
        return record_call(code, ids);
    }

private:
    template <class Ids, dtype... Parameters, dtype... Results, int... N>
    static constexpr int record_with_rule(program& code, const Ids& ids, dtypes<Parameters...> /*parameters*/,
                                          dtypes<Results...> /*results*/, std::integer_sequence<int, N...> /*all*/) {
        using rule = gradient_rule<user_function<Name>, Signature::has_several_results,
                                   member_list<handle_of<Results, 0>...>, handle_of<Parameters, 0>...>;
        if (((kind_of(Parameters) == number_kind::complex) || ...)) return record_call(code, ids);
        id_list operands;
        for (int n = 0; n < ids.size; ++n) operands.push(code.as_stored(ids[n], Signature::parameters::items[n]));
        --code.derivative_order;
        const id_list results{{function_result_tag<Name, Signature, N>::record(code, ids)...}, sizeof...(N)};
        const int result = rule::attached(code, Which, results, operands);
        ++code.derivative_order;
        return result;
    }

    template <class Ids> static constexpr int record_call(program& code, const Ids& ids) {
        const int id = code.extension_named(spelled<Name>(), ops::runs_on_device<user_function<Name>>);
        id_list operands;
        for (int n = 0; n < ids.size; ++n)
            operands.push(Signature::has_one_type ? ids[n] : code.as_stored(ids[n], Signature::parameters::items[n]));
        if constexpr (Signature::has_one_type)
            return code.apply(ops::code_of_user_function(id, ids.size), operands);
        else
            return code.function_result(id, Which, Signature::results::items[Which], operands);
    }
};

/// One expression, or a tuple of several.
template <name_literal Name, operand... Operands>
constexpr auto function_of_values(source_line line, Operands&&... operands) {
    using signature = function_signature<user_function<Name>, value_type_of<Operands>::traits.value...>;
    if constexpr (!signature::has_several_results || signature::results::size == 0) {
        return make_value(line, function_result_tag<Name, signature, 0>{}, std::forward<Operands>(operands)...);
    } else {
        return [&]<int... Which>(std::integer_sequence<int, Which...>, const auto&... values) {
            // Only the first reports a mistake.
            const auto result = [&]<int N>(std::integral_constant<int, N>) {
                if constexpr (N > 0 && signature::diagnosed != type_diagnostic::none)
                    return expr<tags::erroneous<ops::typed{signature::results::items[N], false}, 0, true>>{};
                else
                    return make_value(line, function_result_tag<Name, signature, N>{}, values...);
            };
            return std::tuple(result(std::integral_constant<int, Which>{})...);
        }(std::make_integer_sequence<int, signature::results::size>{}, to_value(std::forward<Operands>(operands))...);
    }
}

/// What `apply` returns.
template <name_literal Name, number... Numbers> constexpr auto function_of_numbers(Numbers... numbers) {
    using signature = function_signature<user_function<Name>, ops::typed{dtype_of<Numbers>, false}...>;
    if constexpr (signature::diagnosed != type_diagnostic::none) {
        return erroneous<signature::diagnosed, expression_traits{}, signature>();
    } else {
        return [&]<dtype... Types>(dtypes<Types...>) {
            return user_function<Name>::apply(ops::convert<type_of<Types>>(numbers)...);
        }(typename signature::parameters{});
    }
}

} // namespace memlet::detail
