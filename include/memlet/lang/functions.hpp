#pragma once

// Element-wise operators and functions. The functions take plain numbers too, and then return one.

#include <memlet/lang/expression.hpp>
#include <memlet/ops/constant_math.hpp>
#include <memlet/ops/derivative_marks.hpp>

#include <type_traits>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

template <class Op, number... T> constexpr auto apply_to_numbers(T... operands) {
    constexpr ops::signature signature = signature_for<Op, ops::typed{dtype_of<T>, false}...>();
    constexpr type_diagnostic diagnosed = check_operation<Op, ops::typed{dtype_of<T>, false}...>();
    using computed = type_of<signature.computed>;
    if constexpr (diagnosed != type_diagnostic::none)
        return report<diagnosed, Op, T...>(), type_of<signature.result.type>{};
    else if constexpr (std::is_same_v<Op, ops::where>)
        return [](auto condition, auto a, auto b) {
            return ops::convert<bool>(condition) ? ops::convert<computed>(a) : ops::convert<computed>(b);
        }(operands...);
    else
        return ops::apply_constant<Op, type_of<signature.result.type>>(ops::convert<computed>(operands)...);
}

template <class Op, class... X> constexpr auto apply_operation([[maybe_unused]] source_line line, X&&... operands) {
    if constexpr ((plain_number<X> && ...))
        return apply_to_numbers<Op, std::remove_cvref_t<X>...>(operands...);
    else
        return make_value(line, tags::tasklet<Op>{}, std::forward<X>(operands)...);
}

/// One half of a clamp. Its derivative differs from that of `Op` where the operands are equal.
template <class Op> struct clamping_tag : tags::tasklet<Op> {
    static constexpr int record(program& code, const id_list& ids) {
        const int plain = code.apply(ops::code<Op>, ids);
        if (code.derivative_order == 0 || kind_of(code[plain].value.type) != number_kind::real) return plain;
        return code.apply(std::same_as<Op, ops::max> ? ops::marks::at_least : ops::marks::at_most, ids);
    }
};

template <class Op, class... X> constexpr auto clamping([[maybe_unused]] source_line line, X&&... operands) {
    if constexpr ((plain_number<X> && ...))
        return apply_to_numbers<Op, std::remove_cvref_t<X>...>(operands...);
    else
        return make_value(line, clamping_tag<Op>{}, std::forward<X>(operands)...);
}

/// In the place of an operand that a function does not take.
struct absent {};

template <class Op, class X, class Y, class Z>
concept operands_of = requires {
    requires operand<X> && (Op::about.arity >= 2 ? operand<Y> : std::same_as<Y, absent>) &&
                 (Op::about.arity == 3 ? operand<Z> : std::same_as<Z, absent>);
};

/// Operators leave other libraries' arrays alone unless one of ours stands beside them.
template <class X>
concept own_operand = operand<X> && (any_expr<X> || foreign_operand<std::remove_cvref_t<X>>::has_operators);

/// Wrapped into one atomic constraint: to choose between `a == b` and its reverse, Clang would expand all the
/// disjunctions in it, which takes many minutes.
template <class A, class B>
concept own_operands = requires { requires operand<A> && operand<B> && (own_operand<A> || own_operand<B>); };

template <class X>
concept traced_place =
    any_expr<X> && std::remove_cvref_t<X>::traits.is_place && std::remove_cvref_t<X>::traits.is_traced;

} // namespace detail

#define MEMLET_UNARY_OPERATOR(symbol, operation)                                                                       \
    template <detail::own_operand A> constexpr auto operator symbol(A&& a) {                                           \
        return detail::apply_operation<detail::ops::operation>({}, std::forward<A>(a));                                \
    }

#define MEMLET_BINARY_OPERATOR(symbol, operation)                                                                      \
    template <class A, class B>                                                                                        \
        requires detail::own_operands<A, B>                                                                            \
    constexpr auto operator symbol(A&& a, B&& b) {                                                                     \
        return detail::apply_operation<detail::ops::operation>({}, std::forward<A>(a), std::forward<B>(b));            \
    }

// `y op= v` is a statement: in a kernel, on a place; outside one, on the caller's data.
#define MEMLET_COMPOUND_OPERATOR(symbol, compound, operation)                                                          \
    MEMLET_BINARY_OPERATOR(symbol, operation)                                                                          \
    template <detail::any_expr Place>                                                                                  \
        requires(Place::traits.is_place && Place::traits.is_traced)                                                    \
    constexpr void operator compound(                                                                                  \
        const Place& target,                                                                                           \
        const std::type_identity_t<                                                                                    \
            detail::assigned_value<Place::traits.value.type, Place::traits.rank, detail::ops::operation>>& value) {    \
        if (!target.trace()->is_full()) value.assign_to(*target.trace(), target.record(*target.trace()));              \
    }                                                                                                                  \
    template <detail::plain_number Number, detail::any_expr Source>                                                    \
        requires(Source::traits.is_traced)                                                                             \
    constexpr void operator compound(Number& /*target*/, const Source& /*source*/) {                                   \
        detail::report<detail::type_diagnostic::assigned_number, Source>();                                            \
    }                                                                                                                  \
    template <detail::own_operand Target, detail::operand Source>                                                      \
        requires(!detail::traced_place<Target>)                                                                        \
    constexpr void operator compound(Target&& target, Source&& source) {                                               \
        detail::assign_outside_kernel<detail::ops::operation>(std::forward<Target>(target),                            \
                                                              std::forward<Source>(source));                           \
    }

MEMLET_UNARY_OPERATOR(-, negate)
MEMLET_UNARY_OPERATOR(!, logical_not)
MEMLET_UNARY_OPERATOR(~, bit_not)
MEMLET_BINARY_OPERATOR(==, equal)
MEMLET_BINARY_OPERATOR(!=, not_equal)
MEMLET_BINARY_OPERATOR(<, less)
MEMLET_BINARY_OPERATOR(<=, less_equal)
MEMLET_BINARY_OPERATOR(>, greater)
MEMLET_BINARY_OPERATOR(>=, greater_equal)
MEMLET_BINARY_OPERATOR(&&, logical_and)
MEMLET_BINARY_OPERATOR(||, logical_or)
MEMLET_COMPOUND_OPERATOR(+, +=, add)
MEMLET_COMPOUND_OPERATOR(-, -=, subtract)
MEMLET_COMPOUND_OPERATOR(*, *=, multiply)
MEMLET_COMPOUND_OPERATOR(/, /=, divide)
MEMLET_COMPOUND_OPERATOR(%, %=, modulo)
MEMLET_COMPOUND_OPERATOR(&, &=, bit_and)
MEMLET_COMPOUND_OPERATOR(|, |=, bit_or)
MEMLET_COMPOUND_OPERATOR(^, ^=, bit_xor)
MEMLET_COMPOUND_OPERATOR(<<, <<=, shift_left)
MEMLET_COMPOUND_OPERATOR(>>, >>=, shift_right)

#undef MEMLET_UNARY_OPERATOR
#undef MEMLET_BINARY_OPERATOR
#undef MEMLET_COMPOUND_OPERATOR

template <detail::own_operand A> constexpr auto operator+(A&& a) { return detail::to_value(std::forward<A>(a)); }

#define MEMLET_FUNCTION(name, ...)                                                                                     \
    template <class X, class Y = detail::absent, class Z = detail::absent>                                             \
        requires detail::operands_of<detail::ops::name, X, Y, Z>                                                       \
    constexpr auto name(X&& x, [[maybe_unused]] Y&& y = {}, [[maybe_unused]] Z&& z = {},                               \
                        detail::source_line line = detail::source_line::of_caller()) {                                 \
        using operation = detail::ops::name;                                                                           \
        if constexpr (std::same_as<Y, detail::absent>)                                                                 \
            return detail::apply_operation<operation>(line, std::forward<X>(x));                                       \
        else if constexpr (std::same_as<Z, detail::absent>)                                                            \
            return detail::apply_operation<operation>(line, std::forward<X>(x), std::forward<Y>(y));                   \
        else                                                                                                           \
            return detail::apply_operation<operation>(line, std::forward<X>(x), std::forward<Y>(y),                    \
                                                      std::forward<Z>(z));                                             \
    }

MEMLET_FOR_EACH_MATH_FUNCTION(MEMLET_FUNCTION)
MEMLET_FUNCTION(abs, )
MEMLET_FUNCTION(min, )
MEMLET_FUNCTION(max, )
MEMLET_FUNCTION(mod, )
MEMLET_FUNCTION(floor_div, )
MEMLET_FUNCTION(where, )
MEMLET_FUNCTION(complex, )
MEMLET_FUNCTION(real, )
MEMLET_FUNCTION(imag, )
MEMLET_FUNCTION(conj, )
MEMLET_FUNCTION(relu, )
MEMLET_FUNCTION(sigmoid, )

#undef MEMLET_FUNCTION

template <detail::operand X, detail::operand Low, detail::operand High>
constexpr auto clamp(X&& x, Low&& low, High&& high, detail::source_line line = detail::source_line::of_caller()) {
    // x comes second, so that clamping an index by an array is not taken for a reduction over that index.
    return detail::clamping<detail::ops::min>(
        line, detail::clamping<detail::ops::max>(line, std::forward<Low>(low), std::forward<X>(x)),
        std::forward<High>(high));
}

/// Reals saturate at the ends of an integer type, and NaN becomes 0.
template <detail::number T, detail::operand X> constexpr auto cast(X&& x) {
    if constexpr (detail::plain_number<X>)
        return detail::ops::convert<T>(x);
    else
        return detail::make_value({}, detail::tags::cast<detail::dtype_of<T>>{}, std::forward<X>(x));
}

/// Swapping two names would swap nothing. A mere constraint would not make GCC 16 prefer this to std::swap.
template <class Tag, class... Operands>
constexpr void swap(detail::expr<Tag, Operands...>& /*a*/, detail::expr<Tag, Operands...>& /*b*/) noexcept {
    detail::report<detail::type_diagnostic::swapped_places, detail::expr<Tag, Operands...>>();
}

} // namespace memlet::inline MEMLET_ISA
