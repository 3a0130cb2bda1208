#pragma once

// Runs a kernel's body on stand-ins for its arguments, and records what it does.

#include <memlet/lang/callable.hpp>
#include <memlet/lang/expression.hpp>
#include <memlet/lang/program.hpp>
#include <memlet/support/members.hpp>
#include <memlet/support/naming.hpp>

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

namespace memlet::detail {

/// All that tracing knows of an array argument. An extent is -1 where only the call knows it.
template <dtype Type, int UnitAxis, bool Writable, std::int64_t... Extents> struct array_parameter {
    static constexpr auto declare(program& code, int number, int member = 0) {
        declaration entry{.traits = {.where = storage::argument,
                                     .type = Type,
                                     .extents = {{affine{Extents}...}, sizeof...(Extents)},
                                     .unit_axis = UnitAxis,
                                     .number = number,
                                     .member = member},
                          .writable = Writable};
        return expr<tags::array<Type, sizeof...(Extents)>>({&code, code.arrays.push(entry)});
    }
};

/// A number of the C++ type `Given`. One that `IsLiteral` stands in a statement outside a kernel.
template <dtype Given, bool IsLiteral = false> struct scalar_parameter {
    static constexpr ops::typed value = [] {
        ops::typed weak = ops::weak_number(Given);
        weak.is_signed = !IsLiteral && ops::is_weak_integer(weak) && !is_unsigned(Given);
        return weak;
    }();

    static constexpr auto declare(program& code, int number, int member = 0) {
        declaration entry{.traits = {.where = storage::argument,
                                     .type = value.type,
                                     .extents = {},
                                     .by_value = true,
                                     .number = number,
                                     .member = member},
                          .writable = false,
                          .given = value.given,
                          .is_signed = value.is_signed};
        return expr<tags::handle<value, 0>>({&code, code.read(code.arrays.push(entry))});
    }
};

/// A std::integral_constant, which is traced as the literal that it holds. One of uint64 comes as its bits.
template <std::int64_t Value, dtype Given> struct constant_parameter {
    static constexpr auto declare(program& code, int /*number*/, int /*member*/ = 0) {
        return expr<tags::handle<ops::weak_number(Given), 0>>({&code, code.integer(Value, Given)});
    }
};

/// A callable, whose address is bound as a number.
template <class Caller> struct callable_parameter {
    static constexpr auto declare(program& code, int number, int member = 0) {
        return traced_callable<Caller>{&code,
                                       scalar_parameter<dtype::uint64>::declare(code, number, member).record(code)};
    }
};

template <class X> inline constexpr bool is_integral_constant = false;
template <class T, T Value>
inline constexpr bool is_integral_constant<std::integral_constant<T, Value>> = std::is_integral_v<T>;

template <class Parameter> using stand_in = decltype(Parameter::declare(std::declval<program&>(), 0));

/// An argument that a prepared kernel is promised will not change.
template <class Parameter> struct fixed_parameter {
    static constexpr auto declare(program& code, int number, int member = 0) {
        const int first = code.arrays.size();
        const auto declared = Parameter::declare(code, number, member);
        for (int id = first; id < code.arrays.size(); ++id) {
            code.arrays[id].traits.is_fixed = true;
            code.arrays[id].writable = false;
        }
        return declared;
    }
};

template <class Parameter> inline constexpr const outline* outline_of = nullptr;
template <class Parameter>
inline constexpr const outline* outline_of<fixed_parameter<Parameter>> = outline_of<Parameter>;

/// An array of structs. The first `Rank` extents of all its members are the same.
template <int Rank, class Parameter> struct structs_parameter {
    static constexpr auto declare(program& code, int number, int member = 0) {
        const int first = code.arrays.size();
        const auto declared = Parameter::declare(code, number, member);
        for (int id = first; id < code.arrays.size(); ++id)
            code.arrays[id].traits.first_sibling = first, code.arrays[id].shared_axes = Rank;
        return declared;
    }
};

template <int Rank, class Parameter>
inline constexpr const outline* outline_of<structs_parameter<Rank, Parameter>> = outline_of<Parameter>;

/// A tuple, a struct, or a std::array of either. Its leaves are numbered in one run, however deep they lie.
template <class Form, class... Members> struct compound_parameter {
    static constexpr const outline* outlines[sizeof...(Members) + 1] = {outline_of<Members>..., nullptr};
    static constexpr outline parts{(0 + ... + leaves_of(outline_of<Members>)), outlines, Form::names,
                                   std::is_same_v<Form, array_form>};

    /// With a `number` of 0, the members are the arguments themselves.
    static constexpr auto declare([[maybe_unused]] program& code, [[maybe_unused]] int number,
                                  [[maybe_unused]] int member = 0) {
        return [&]<int... N>(std::integer_sequence<int, N...>) {
            // Braces, because they fix the order of evaluation.
            return typename Form::template holding<stand_in<Members>...>{
                Members::declare(code, number == 0 ? N + 1 : number,
                                 number == 0 ? 0 : (member == 0 ? 1 : member) + leaves_before(N))...};
        }(std::make_integer_sequence<int, sizeof...(Members)>{});
    }

    static constexpr int leaves_before(int position) {
        int count = 0;
        for (int n = 0; n < position; ++n) count += leaves_of(outlines[n]);
        return count;
    }
};

template <class Form, class... Members>
inline constexpr const outline* outline_of<compound_parameter<Form, Members...>> =
    &compound_parameter<Form, Members...>::parts;

template <class... Members> using tuple_parameter = compound_parameter<tuple_form, Members...>;

template <class Returned> constexpr type_diagnostic check_results() {
    if constexpr (std::is_void_v<Returned>) {
        return type_diagnostic::none;
    } else if constexpr (has_members<Returned>) {
        return []<class... Members>(member_list<Members...>) {
            return first_of(check_results<Members>()...);
        }(members_of<Returned>{});
    } else if constexpr (operand<Returned>) {
        constexpr expression_traits traits = value_type_of<Returned>::traits;
        return first_of(traits.diagnosed, unless(!traits.is_foreign, type_diagnostic::foreign_data));
    } else {
        return type_diagnostic::not_a_result;
    }
}

template <class Returned> constexpr void define_results(program& code, const Returned& returned) {
    if constexpr (has_members<Returned>) {
        visit_members(returned, [&](const auto&... member) { (define_results(code, member), ...); });
    } else {
        code.define(storage::result, to_value(returned).record(code), 0);
    }
}

template <class Body, class... Parameters>
concept callable_with = requires(stand_in<Parameters>&... stand_ins) { Body{}(stand_ins...); };

/// A kernel's body, with the types of its arguments.
template <class Body, class... Parameters> struct kernel_source {
    using parameters = tuple_parameter<Parameters...>;
    using returned = std::remove_cvref_t<decltype(Body{}(std::declval<stand_in<Parameters>&>()...))>;

    static constexpr void trace(program& code) {
        auto stand_ins = parameters::declare(code, 0);
        if constexpr (std::is_void_v<returned>)
            std::apply(Body{}, stand_ins);
        else
            define_results(code, std::apply(Body{}, stand_ins));
    }
};

} // namespace memlet::detail
