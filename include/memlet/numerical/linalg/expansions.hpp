#pragma once

// Eliminations in memlet's language, for a device and for the exports. Each step is a map over the whole batch, so they
// suit many small matrices.

#include <memlet/library/linalg/flaws.hpp>
#include <memlet/numerical/linalg/matrices.hpp>

#include <limits>
#include <tuple>

namespace memlet::inline MEMLET_ISA::detail::numerical {

using library::checked_function;
using library::matrix_flaw;

inline constexpr index<"term"> term{};

template <any_expr X> constexpr auto as_batch(const X& x) {
    return as<type_in<X>>(reshape(x, count_of_matrices(x), rows_of(x), columns_of(x)));
}

template <any_expr Batch, any_expr X> constexpr auto shaped_like(const Batch& batch, const X& /*x*/) {
    if constexpr (rank_of<X> == 2)
        return as<type_in<X>>(batch(0, whole, whole));
    else
        return as<type_in<X>>(batch);
}

template <any_expr X> constexpr auto rough_size(const X& x) { return abs(real(x)) + abs(imag(x)); }

/// `x`, once it has been checked that no matrix `is_flawed`, which has the index `item`.
template <any_expr X, any_expr Flawed>
constexpr auto unless_any(const X& x, const Flawed& is_flawed, checked_function function, matrix_flaw flaw) {
    constexpr std::int64_t beyond = std::numeric_limits<std::int64_t>::max();
    const auto least = min_of(item, where(is_flawed, item, beyond));
    const auto first = let(where(least == beyond, -1, least));
    return as<type_in<X>>(let(selected(x, 0, selection::checked, to_value(first),
                                       x.constant(static_cast<int>(function)), x.constant(static_cast<int>(flaw)))));
}

template <any_expr A> constexpr auto if_finite(const A& a, checked_function function) {
    const auto element = a(item, row, column);
    return unless_any(a, any(row, column, !isfinite(real(element)) || !isfinite(imag(element))), function,
                      matrix_flaw::not_finite);
}

template <any_expr A> constexpr auto expanded_cholesky(const A& given) {
    const auto n = rows_of(given);
    auto a =
        let(if_finite(as<type_in<A>>(where(depth_in(given) >= 0, as_batch(given), 0)), checked_function::cholesky));
    loop(0, n, [&](auto step) {
        a(item, row.in(step, n), step) -= sum(term.in(0, step), a(item, row, term) * conj(a(item, step, term)));
        const auto pivot = let(map(item, sqrt(real(a(item, step, step)))));
        a(item, row.in(step, n), step) = where(row == step, pivot(item), a(item, row, step) / pivot(item));
    });
    return shaped_like(unless_any(as<type_in<A>>(a), any(row, !(real(a(item, row, row)) > 0)),
                                  checked_function::cholesky, matrix_flaw::indefinite),
                       given);
}

/// Solves with the upper triangle of the first square of `a`, for the columns that follow it.
template <any_expr A> constexpr auto substituted(const A& a) {
    const auto n = rows_of(a);
    auto x = let(a(whole, whole, slice(n, end)));
    loop(n - 1, -1, -1, [&](auto step) {
        x(item, step, column) =
            (x(item, step, column) - sum(term.in(step + 1, n), a(item, step, term) * x(item, term, column))) /
            a(item, step, step);
    });
    return as<type_in<A>>(x);
}

template <any_expr A, any_expr B, any_expr Lower, any_expr Unit>
constexpr auto expanded_triangular(const A& given, const B& b, const Lower& is_lower, const Unit& has_ones) {
    constexpr checked_function function = checked_function::solve_triangular;
    const auto n = rows_of(given);
    // A lower triangle is an upper one with both axes reversed.
    const auto place = [&](const auto& at) { return at.in(0, n) + (is_lower * (n - 1 - (2 * at))); };
    const auto element = where(row == column && has_ones != 0, 1, as_batch(given)(item, place(row), place(column)));
    const auto a = if_finite(as<type_in<A>>(map(item, row, column, where(row <= column, element, 0))), function);
    const auto regular = unless_any(a, any(row, a(item, row, row) == 0), function, matrix_flaw::singular);
    const auto x = substituted(concat(axis<2>, regular, map(item, row, column, as_batch(b)(item, place(row), column))));
    return shaped_like(map(item, row, column, x(item, place(row), column)), b);
}

/// The LU factorisation of the first square of each matrix, with partial pivoting, and the sign of its permutation.
template <any_expr A> constexpr auto eliminated(const A& given) {
    const auto n = rows_of(given);
    auto a = let(given);
    auto sign = let(broadcast(given.constant(1), given.extent(0)));
    loop(0, n, [&](auto step) {
        const auto best = let(map(item, (max)(step, argmax(row.in(step, n), rough_size(a(item, row, step))))));
        const auto top = let(map(item, column, a(item, best(item), column)));
        const auto displaced = let(map(item, column, a(item, step, column)));
        sign(item) = where(best(item) == step, sign(item), -sign(item));
        a(item, row.in(step, n), column) = where(
            row == step, top(item, column), where(row == best(item), displaced(item, column), a(item, row, column)));
        a(item, row.in(step + 1, n), step) /= where(top(item, step) == 0, 1, top(item, step));
        const auto factors = let(map(item, row, a(item, row, step)));
        a(item, row.in(step + 1, n), column.in(step + 1, a.extent(2))) -= factors(item, row) * top(item, column);
    });
    return std::tuple(as<type_in<A>>(a), as<ops::real_part(type_in<A>)>(sign));
}

template <any_expr A, any_expr B> constexpr auto expanded_solve(const A& given, const B& b, checked_function function) {
    const auto a =
        std::get<0>(eliminated(as<type_in<A>>(concat(axis<2>, if_finite(as_batch(given), function), as_batch(b)))));
    constexpr double epsilon = std::numeric_limits<type_of<ops::real_part(type_in<A>)>>::epsilon();
    const auto terms = sum(term.in(0, row), rough_size(a(item, row, term)) * rough_size(a(item, term, row)));
    const auto is_singular = any(row.in(0, rows_of(given)), rough_size(a(item, row, row)) <= epsilon * terms);
    return shaped_like(substituted(unless_any(a, is_singular, function, matrix_flaw::singular)), b);
}

template <any_expr A> constexpr auto expanded_inverse(const A& a) {
    const auto ones =
        std::apply([&](const auto&... extent) { return broadcast(depth_in(a) == 0, extent...); }, extents_of(a));
    return expanded_solve(a, as<type_in<A>>(ones), checked_function::inv);
}

/// The sign of the permutation, and the pivots.
template <any_expr A> constexpr auto pivots_of(const A& given, checked_function function) {
    const auto factors = eliminated(if_finite(as_batch(given), function));
    return std::tuple(std::get<1>(factors), as<type_in<A>>(map(item, row, std::get<0>(factors)(item, row, row))));
}

template <any_expr A> constexpr auto expanded_determinant(const A& a) {
    const auto found = pivots_of(a, checked_function::det);
    return std::get<0>(found) * prod(axis<1>, std::get<1>(found));
}

template <any_expr A> constexpr auto expanded_slogdet(const A& a) {
    const auto found = pivots_of(a, checked_function::slogdet);
    const auto pivots = std::get<1>(found);
    return std::tuple(std::get<0>(found) * prod(axis<1>, where(pivots == 0, 0, pivots / abs(pivots))),
                      sum(axis<1>, log(abs(pivots))));
}

} // namespace memlet::inline MEMLET_ISA::detail::numerical
