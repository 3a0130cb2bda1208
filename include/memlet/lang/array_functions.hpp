#pragma once

// Functions of whole arrays, and locals.

#include <memlet/lang/expression.hpp>

#include <utility>

namespace memlet {

/// As NumPy's: matrices, vectors on either side, and leading batch axes.
template <detail::operand A, detail::operand B> constexpr auto matmul(A&& a, B&& b) {
    return detail::make_value(detail::tags::matmul{}, std::forward<A>(a), std::forward<B>(b));
}

/// Reverses the axes; or, with an order, axis n of the result is axis `Order[n]` of `x`.
template <int... Order, detail::operand X> constexpr auto transpose(X&& x) {
    constexpr int rank = detail::value_type_of<X>::traits.rank;
    const auto array = detail::to_place_or_value(std::forward<X>(x));
    if constexpr (sizeof...(Order) > 0) {
        return detail::make_expr(detail::tags::transpose<Order...>{}, array);
    } else {
        return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
            return detail::make_expr(detail::tags::transpose<(rank - 1 - Axis)...>{}, array);
        }(std::make_integer_sequence<int, rank>{});
    }
}

/// Repeats `x` to the extents given, along new leading axes and along axes whose extent is 1 at the call.
template <detail::operand X, detail::operand... Extents> constexpr auto broadcast(X&& x, const Extents&... extents) {
    return detail::make_value(detail::tags::broadcast{}, std::forward<X>(x), extents...);
}

/// A local that starts as a copy of `value`, and can be assigned to.
template <detail::operand X>
constexpr auto let([[maybe_unused]] const X& value, [[maybe_unused]] int line = __builtin_LINE()) {
    constexpr detail::expression_traits traits = detail::value_type_of<const X&>::traits;
    constexpr detail::slip mistake =
        first_of(traits.mistake, unless(traits.is_traced, detail::slip::let_without_kernel));
    if constexpr (mistake != detail::slip::none) {
        return detail::mistaken<mistake, traits, X>();
    } else {
        detail::program& code = *value.trace();
        const int local = code.define(detail::storage::transient, value.record(code), line);
        return detail::expr<detail::tags::array<traits.value.type, traits.rank>>({&code, local});
    }
}

} // namespace memlet
