#pragma once

// Inside a derivative, a user's function or node that has a `gradient` is traced together with that.

#include <memlet/lang/inlined_call.hpp>
#include <memlet/ops/derivative_marks.hpp>

#include <cstddef>
#include <tuple>
#include <utility>

namespace memlet::detail {

struct names_a_gradient {
    int gradient;
};
template <class Code> struct beside_a_gradient : Code, names_a_gradient {};

/// Goes by the name alone, which then is ambiguous. Trying a call would instantiate a rule that may call its own node.
template <class Code>
concept has_gradient = !requires { &beside_a_gradient<Code>::gradient; };

template <class Code> struct gradient_of {
    template <class... Operands> constexpr auto operator()(const Operands&... operands) const {
        return Code::gradient(operands...);
    }
};

template <bool IsTuple, class X> constexpr auto as_tuple(const X& x) {
    if constexpr (IsTuple)
        return x;
    else
        return std::tuple<X>(x);
}

template <dtype Type, int Rank> using handle_of = expr<tags::handle<ops::typed{Type, false}, Rank>>;

template <class... Handles> constexpr std::tuple<Handles...> handles_for(program& code, const id_list& ids) {
    return [&]<int... N>(std::integer_sequence<int, N...>) {
        return std::tuple<Handles...>(Handles({&code, ids[N]})...);
    }(std::make_integer_sequence<int, sizeof...(Handles)>{});
}

/// `Results` is a `member_list` of handles, which the rule gets as a tuple if there are `Several`.
template <class Code, bool Several, class Results, class... Operands> struct gradient_rule;

template <class Code, bool Several, class... Results, class... Operands>
struct gradient_rule<Code, Several, member_list<Results...>, Operands...> {
    /// What the rule gives each operand.
    static constexpr id_list trace(program& code, const id_list& cotangents, const id_list& results,
                                   const id_list& operands) {
        const auto as_results = [&code](const id_list& ids) {
            const auto all = handles_for<Results...>(code, ids);
            if constexpr (Several)
                return all;
            else
                return std::get<0>(all);
        };
        const auto made = std::apply(
            [&](const auto&... operand) {
                return inline_call<gradient_of<Code>>(as_results(cotangents), as_results(results), operand...);
            },
            handles_for<Operands...>(code, operands));
        const auto all = as_tuple<tuple_like<decltype(made)>>(made);
        if constexpr (std::tuple_size_v<decltype(all)> != sizeof...(Operands)) {
            report<type_diagnostic::bad_gradient_rule, Code>();
            return operands;
        } else {
            return std::apply([&](const auto&... one) { return id_list{{one.record(code)...}, sizeof...(one)}; }, all);
        }
    }

    /// One of the `results` of a function, with its partial derivatives attached. Those are traced one order lower.
    static constexpr int attached(program& code, int which, const id_list& results, const id_list& operands) {
        const ops::typed result = code[results[which]].value;
        id_list cotangents;
        for (int n = 0; n < results.size; ++n)
            cotangents.push(code.cast(code.integer(n == which ? 1 : 0), code[results[n]].value.type));
        const id_list partials = trace(code, cotangents, results, operands);
        int value = code.apply(ops::marks::stop, {{results[which]}, 1});
        for (int n = 0; n < operands.size; ++n)
            if (kind_of(code[operands[n]].value.type) == number_kind::real)
                value = code.apply(ops::marks::attach, {{value, operands[n], partials[n]}, 3});
        return code.retyped(value, result);
    }

    /// The `results` of a node, followed by a branch that holds its rule.
    static constexpr id_list beside(program& code, id_list results, id_list operands, int line) {
        const auto is_fractional = [&code](int id) { return kind_of(code[id].value.type) >= number_kind::real; };
        const auto local = [&](int value) { return code.define(storage::transient, value, line); };
        const auto as_held = [&code](int like, int array) { return code.retyped(code.read(array), code[like].value); };
        id_list sources = operands;
        id_list targets = results;
        for (int& id : sources) id = is_fractional(id) ? local(id) : none;
        for (int& id : targets)
            id = local(is_fractional(id) ? code.retyped(code.apply(ops::marks::stop, {{id}, 1}), code[id].value) : id);

        code.open_branch(code.boolean(true), line);
        id_list cotangents = results;
        for (int n = 0; n < results.size; ++n) {
            results[n] = code.read(targets[n]);
            cotangents[n] = as_held(results[n], local(is_fractional(results[n])
                                                          ? code.apply(ops::marks::cotangent_of, {{results[n]}, 1})
                                                          : filled_like(code, results[n], code.integer(0))));
        }
        for (int n = 0; n < operands.size; ++n)
            if (sources[n] != none) operands[n] = as_held(operands[n], sources[n]);
        --code.derivative_order;
        const id_list passed = trace(code, cotangents, results, operands);
        ++code.derivative_order;
        for (int n = 0; n < operands.size; ++n) {
            if (sources[n] == none) continue;
            const int term = code.completed(code.cast(passed[n], ops::promoted(code[operands[n]].value.type)));
            local(code.apply(ops::marks::passes_to, {{code.read(sources[n]), term}, 2}));
        }
        code.close_scope();
        for (int n = 0; n < results.size; ++n) results[n] = code.read(targets[n]);
        return results;
    }
};

} // namespace memlet::detail
