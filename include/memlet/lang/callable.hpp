#pragma once

// A callable argument, as the body of a kernel sees it. Calling it is a statement.

#include <memlet/lang/expression.hpp>
#include <memlet/library/user.hpp>

namespace memlet::detail {

template <dtype Type, int Rank> struct operand_type {};

/// `Caller` knows the callable's own type. For some `operand_type`s, it says whether that `takes` them, and has a
/// `callback` to `invoke` it.
template <class Caller> class traced_callable {
    using here = source_line;

public:
    program* code;
    int address; // a scalar argument

    // Only a function with a fixed number of parameters can learn the line of its call.
    constexpr auto operator()(here line = here::of_caller()) const { return call(line); }
    template <operand A> constexpr auto operator()(const A& a, here line = here::of_caller()) const {
        return call(line, a);
    }
    template <operand A, operand B>
    constexpr auto operator()(const A& a, const B& b, here line = here::of_caller()) const {
        return call(line, a, b);
    }
    template <operand A, operand B, operand C>
    constexpr auto operator()(const A& a, const B& b, const C& c, here line = here::of_caller()) const {
        return call(line, a, b, c);
    }
    template <operand A, operand B, operand C, operand D>
    constexpr auto operator()(const A& a, const B& b, const C& c, const D& d, here line = here::of_caller()) const {
        return call(line, a, b, c, d);
    }
    template <operand A, operand B, operand C, operand D, operand E>
    constexpr auto operator()(const A& a, const B& b, const C& c, const D& d, const E& e,
                              here line = here::of_caller()) const {
        return call(line, a, b, c, d, e);
    }
    template <operand A, operand B, operand C, operand D, operand E, operand F>
    constexpr auto operator()(const A& a, const B& b, const C& c, const D& d, const E& e, const F& f,
                              here line = here::of_caller()) const {
        return call(line, a, b, c, d, e, f);
    }

    /// Only to refuse it with a sentence.
    template <class... X>
        requires(sizeof...(X) > library::user::max_operands || !(operand<X> && ...))
    constexpr auto operator()(const X&... /*operands*/) const {
        report<type_diagnostic::bad_callable_operands, Caller, X...>();
    }

private:
    template <class X> static constexpr expression_traits traits_of = value_type_of<const X&>::traits;
    template <class X> using type_for = operand_type<traits_of<X>.value.type, traits_of<X>.rank>;

    template <class... X> constexpr auto call([[maybe_unused]] here line, [[maybe_unused]] const X&... operands) const {
        constexpr type_diagnostic diagnosed = first_of(
            traits_of<X>.diagnosed..., unless((!traits_of<X>.is_foreign && ...), type_diagnostic::foreign_data),
            unless((0 + ... + traits_of<X>.rank) <= max_axes, type_diagnostic::bad_callable_operands));
        if constexpr (diagnosed != type_diagnostic::none)
            report<diagnosed, Caller, X...>();
        else if constexpr (!Caller::template takes<type_for<X>...>)
            report<type_diagnostic::bad_callable, Caller, X...>();
        else if (!code->is_full())
            code->call(address, Caller::template invoke<type_for<X>...>,
                       {{to_value(operands).record(*code)...}, sizeof...(X)}, line.number);
    }
};

template <class X> inline constexpr bool is_traced_callable = false;
template <class Caller> inline constexpr bool is_traced_callable<traced_callable<Caller>> = true;

} // namespace memlet::detail
