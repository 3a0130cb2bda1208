#pragma once

// Loops and branches. Each traces its body once.

#include <memlet/lang/expression.hpp>
#include <memlet/lang/functions.hpp>
#include <memlet/lang/per_element_loop.hpp>
#include <memlet/support/config.hpp>

#include <concepts>
#include <type_traits>

namespace memlet::inline MEMLET_ISA {
namespace detail {

/// A lambda, or any other object that can be called.
template <class Body>
concept scope_body = std::is_class_v<std::remove_cvref_t<Body>> && !operand<Body>;

using traced_integer = expr<tags::handle<ops::typed{dtype::int64, true}, 0>>;

/// The kernel that any of these belongs to.
template <class... X> constexpr program& trace_of(const X&... operands) {
    program* found = nullptr;
    ((found = found != nullptr ? found : to_value(operands).trace()), ...);
    return *found;
}

template <class... X> constexpr type_diagnostic check_in_kernel() {
    return first_of(value_type_of<const X&>::traits.diagnosed...,
                    unless((!value_type_of<const X&>::traits.is_foreign && ...), type_diagnostic::foreign_data),
                    unless((value_type_of<const X&>::traits.is_traced || ...), type_diagnostic::scope_without_kernel));
}

template <class... X> constexpr type_diagnostic check_bounds() {
    return first_of(check_in_kernel<X...>(), check_integers<value_type_of<const X&>::traits...>());
}

template <class X> constexpr auto as_truth(const X& condition) {
    if constexpr (value_type_of<const X&>::traits.value.type == dtype::boolean)
        return to_value(condition);
    else
        return condition != 0;
}

template <class Condition> constexpr bool returns_operand() {
    if constexpr (scope_body<Condition>)
        return requires(Condition& condition) { requires operand<decltype(condition())>; };
    else
        return false;
}

struct no_branch {
    constexpr void operator()() const {}
};

template <class Body> constexpr void trace_branch(program& code, int condition, Body& body, int line) {
    code.open_branch(condition, line);
    body();
    code.close_scope();
}

} // namespace detail

/// Runs `body(r)` for r from `begin` up to but not including `end`, in order. The bounds are read once.
template <detail::operand Begin, detail::operand End, detail::operand Step, detail::scope_body Body>
constexpr auto loop([[maybe_unused]] const Begin& begin, [[maybe_unused]] const End& end,
                    [[maybe_unused]] const Step& step, [[maybe_unused]] Body&& body,
                    [[maybe_unused]] int line = MEMLET_CALLER_LINE) {
    if constexpr (constexpr detail::type_diagnostic diagnosed = detail::check_bounds<Begin, End, Step>();
                  diagnosed != detail::type_diagnostic::none) {
        detail::report<diagnosed, Body>();
    } else if constexpr (!std::invocable<Body&, detail::traced_integer>) {
        detail::report<detail::type_diagnostic::not_a_loop_body, Body>();
    } else {
        detail::program& code = detail::trace_of(begin, end, step);
        const detail::id_list bounds{{detail::to_value(begin).record(code), detail::to_value(end).record(code),
                                      detail::to_value(step).record(code)},
                                     3};
        body(detail::traced_integer({&code, code.open_loop(bounds[0], bounds[1], bounds[2], line)}));
        code.close_scope();
    }
}

template <detail::operand Begin, detail::operand End, detail::scope_body Body>
constexpr auto loop(const Begin& begin, const End& end, Body&& body, int line = MEMLET_CALLER_LINE) {
    return loop(begin, end, 1, body, line);
}

/// A map of several statements. Iterations that do touch each other's elements run as in `loop`.
template <detail::operand Begin, detail::operand End, detail::scope_body Body>
constexpr auto parallel(const Begin& begin, const End& end, Body&& body, int line = MEMLET_CALLER_LINE) {
    return loop(begin, end, 1, body, line);
}

/// Runs `body()` for as long as `condition()` holds. With indices or axes in the condition, each element goes on until
/// its own fails.
template <std::destructible Condition, detail::scope_body Body>
constexpr auto loop_while([[maybe_unused]] Condition&& condition, [[maybe_unused]] Body&& body,
                          [[maybe_unused]] int line = MEMLET_CALLER_LINE) {
    using detail::type_diagnostic;
    if constexpr (!detail::returns_operand<Condition>()) {
        detail::report<type_diagnostic::not_a_condition, Body>();
    } else if constexpr (constexpr type_diagnostic diagnosed = detail::check_in_kernel<decltype(condition())>();
                         diagnosed != type_diagnostic::none) {
        detail::report<diagnosed, Body>();
    } else {
        // Only its value says which kernel this is.
        const auto first = detail::as_truth(condition());
        detail::program& code = *first.trace();
        int active = detail::none;
        if (const int truth = first.record(code); code.varies_by_element(truth)) {
            active = detail::open_per_element(code, truth, line);
        } else {
            // A second call shows how many statements of its own the first left.
            const int after_one = code.statements.size();
            condition();
            code.forget_statements(2 * (code.statements.size() - after_one));
            code.open_repeat(line);
            code.open_branch(detail::as_truth(condition()).record(code), line);
        }
        body();
        if (active != detail::none)
            return detail::close_per_element(code, active, detail::as_truth(condition()).record(code), line);
        code.close_scope();
        code.close_scope();
    }
}

/// Runs `then()` if `condition` holds, and else `otherwise()`. A condition with indices or axes chooses for each
/// element.
template <detail::operand Condition, detail::scope_body Then, detail::scope_body Otherwise>
constexpr auto when([[maybe_unused]] const Condition& condition, [[maybe_unused]] Then&& then,
                    [[maybe_unused]] Otherwise&& otherwise, [[maybe_unused]] int line = MEMLET_CALLER_LINE) {
    if constexpr (detail::plain_number<Condition>) {
        detail::ops::convert<bool>(condition) ? static_cast<void>(then()) : static_cast<void>(otherwise());
    } else if constexpr (constexpr detail::type_diagnostic diagnosed = detail::check_in_kernel<Condition>();
                         diagnosed != detail::type_diagnostic::none) {
        detail::report<diagnosed, Then>();
    } else {
        detail::program& code = detail::trace_of(condition);
        const int truth = detail::as_truth(condition).record(code);
        detail::trace_branch(code, truth, then, line);
        if constexpr (!std::is_same_v<std::remove_cvref_t<Otherwise>, detail::no_branch>)
            detail::trace_branch(code, code.apply<detail::ops::logical_not>(truth), otherwise, line);
    }
}

template <detail::operand Condition, detail::scope_body Then>
constexpr auto when(const Condition& condition, Then&& then, int line = MEMLET_CALLER_LINE) {
    return when(condition, then, detail::no_branch{}, line);
}

} // namespace memlet::inline MEMLET_ISA
