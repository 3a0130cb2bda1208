#pragma once

// Functions of whole arrays, and locals.

#include <memlet/lang/expression.hpp>
#include <memlet/lang/indices.hpp>
#include <memlet/support/config.hpp>

#include <utility>

namespace memlet::inline MEMLET_ISA {

/// As NumPy's: matrices, vectors on either side, and leading batch axes.
template <detail::operand A, detail::operand B>
constexpr auto matmul(A&& a, B&& b, detail::source_line line = detail::source_line::of_caller()) {
    return detail::make_value(line, detail::tags::matmul{}, std::forward<A>(a), std::forward<B>(b));
}

/// Reverses the axes; or, with an order, axis n of the result is axis `Order[n]` of `x`.
template <int... Order, detail::operand X> constexpr auto transpose(X&& x) {
    constexpr int rank = detail::value_type_of<X>::traits.rank;
    const auto array = detail::to_place_or_value(std::forward<X>(x));
    if constexpr (sizeof...(Order) > 0) {
        return detail::make_expr({}, detail::tags::transpose<Order...>{}, array);
    } else {
        return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
            return detail::make_expr({}, detail::tags::transpose<(rank - 1 - Axis)...>{}, array);
        }(std::make_integer_sequence<int, rank>{});
    }
}

/// Repeats `x` to the extents given, along new leading axes and along axes whose extent is 1 at the call.
template <detail::operand X, detail::operand... Extents> constexpr auto broadcast(X&& x, const Extents&... extents) {
    return detail::make_value({}, detail::tags::broadcast{}, std::forward<X>(x), extents...);
}

/// The elements of `x` in row-major order, with other extents.
template <detail::operand X, detail::operand... Extents> constexpr auto reshape(X&& x, const Extents&... extents) {
    return detail::make_expr({}, detail::tags::reshape{}, detail::to_place_or_value(std::forward<X>(x)),
                             detail::to_value(extents)...);
}

/// Arrays one after another along an axis.
template <int Axis, detail::operand First, detail::operand... Rest>
constexpr auto concat([[maybe_unused]] detail::axis_choice<false, Axis> along, First&& first, Rest&&... rest) {
    if constexpr (sizeof...(Rest) == 0)
        return detail::to_value(std::forward<First>(first));
    else
        return detail::make_value(
            {}, detail::tags::concat<detail::axis_within(Axis, detail::value_type_of<First>::traits.rank)>{},
            std::forward<First>(first), concat(along, std::forward<Rest>(rest)...));
}

template <detail::operand First, detail::operand... Rest> constexpr auto concat(First&& first, Rest&&... rest) {
    return concat(axis<0>, std::forward<First>(first), std::forward<Rest>(rest)...);
}

/// `x`, repeating without end along each axis.
template <detail::operand X> constexpr auto periodic(X&& x) {
    return detail::make_value({}, detail::tags::extended<detail::boundary::periodic>{}, std::forward<X>(x));
}

/// `x`, with the nearest of its elements standing for any outside it.
template <detail::operand X> constexpr auto clamped(X&& x) {
    return detail::make_value({}, detail::tags::extended<detail::boundary::clamped>{}, std::forward<X>(x));
}

/// `x`, with `padding` all around it.
template <detail::operand X, detail::operand Padding> constexpr auto padded(X&& x, Padding&& padding) {
    return detail::make_value({}, detail::tags::extended<detail::boundary::padded>{}, std::forward<X>(x),
                              std::forward<Padding>(padding));
}

/// A local that starts as a copy of `value`, and can be assigned to. If `value` has free indices, so has the local.
template <detail::operand X>
constexpr auto let([[maybe_unused]] const X& value,
                   [[maybe_unused]] detail::source_line line = detail::source_line::of_caller()) {
    constexpr detail::expression_traits traits = detail::value_type_of<const X&>::traits;
    constexpr detail::type_diagnostic diagnosed =
        first_of(traits.diagnosed, unless(traits.is_traced, detail::type_diagnostic::let_without_kernel));
    if constexpr (diagnosed != detail::type_diagnostic::none) {
        return detail::erroneous<diagnosed, traits, X>();
    } else {
        detail::program& code = *value.trace();
        const int local = code.define(detail::storage::transient, value.record(code), line.number);
        return detail::expr<detail::tags::array<traits.value.type, traits.rank>>({&code, local});
    }
}

namespace detail {

template <class Index, class... Rest> constexpr auto spread_over(const Index& index, const Rest&... rest) {
    if constexpr (sizeof...(Rest) == 0)
        return to_value(index);
    else
        return make_value({}, tags::spread{}, spread_over(rest...), index);
}

template <class... Operands> constexpr auto let_for_each(source_line line, const Operands&... operands) {
    return let(spread_over(operands...), line);
}

} // namespace detail

/// A local with the indices given, which starts as the last argument for each of their values.
MEMLET_FOR_SEVERAL_OPERANDS(let, detail::let_for_each)

/// The value of `x`, under a name by which a schedule can keep or inline it.
template <detail::name_literal Name, detail::operand X> constexpr auto named(X&& x) {
    return detail::make_value({}, detail::tags::named<Name>{}, std::forward<X>(x));
}

/// A local of zeros.
template <detail::number T, detail::operand... Extents> constexpr auto zeros(const Extents&... extents) {
    const auto zero = detail::make_value({}, detail::tags::cast<detail::dtype_of<T>>{}, 0);
    return let(broadcast(zero, extents...), detail::source_line{});
}

namespace detail {

/// A local of zeros with some of the axes of `x`.
template <number T, class X, int... Axis> constexpr auto zeros_over(const X& x, std::integer_sequence<int, Axis...>) {
    if constexpr (!X::traits.is_traced)
        return let(x);
    else if constexpr (sizeof...(Axis) == 0)
        return let(make_value({}, tags::cast<dtype_of<T>>{}, x.constant(0)), source_line{});
    else
        return zeros<T>(x.extent(Axis)...);
}

} // namespace detail

/// A local of zeros with the type and extents of `x`.
template <detail::any_expr X> constexpr auto zeros_like(const X& x) {
    return detail::zeros_over<detail::type_of<X::traits.value.type>>(x,
                                                                     std::make_integer_sequence<int, X::traits.rank>{});
}

} // namespace memlet::inline MEMLET_ISA
