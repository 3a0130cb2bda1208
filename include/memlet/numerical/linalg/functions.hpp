#pragma once

// From the arguments of each function of linear algebra to its node: one type, square matrices, vectors as columns, and
// at most one batch axis.

#include <memlet/numerical/linalg/nodes.hpp>

#include <limits>
#include <tuple>
#include <utility>

namespace memlet::inline MEMLET_ISA::detail::numerical {

template <int First, int Count, any_expr X> constexpr auto extents_from(const X& x) {
    return [&]<int... N>(std::integer_sequence<int, N...>) {
        return std::tuple(integer(x.extent(First + N))...);
    }(std::make_integer_sequence<int, Count>{});
}

template <any_expr X, class... Tuples> constexpr auto reshaped(const X& x, const Tuples&... extents) {
    return std::apply([&](const auto&... extent) { return as<type_in<X>>(reshape(x, extent...)); },
                      std::tuple_cat(extents...));
}

template <class... Extents> constexpr auto product_of(const std::tuple<Extents...>& extents) {
    return std::tuple(size_of_array(extents));
}

template <any_expr X> constexpr auto batch_axes(const X& x) { return extents_from<0, rank_of<X> - 2>(x); }

template <any_expr X> constexpr auto with_one_batch_axis(const X& x) {
    if constexpr (rank_of<X> <= 3)
        return x;
    else
        return reshaped(x, product_of(batch_axes(x)), extents_from<rank_of<X> - 2, 2>(x));
}

/// A result with `Core` axes for each matrix of `a`.
template <int Core, any_expr X, any_expr A> constexpr auto with_batch_axes(const X& x, [[maybe_unused]] const A& a) {
    if constexpr (rank_of<A> > 3)
        return reshaped(x, batch_axes(a), extents_from<1, Core>(x));
    else if constexpr (rank_of<A> == 2 && Core == 0)
        return as<type_in<X>>(x(0));
    else
        return x;
}

/// `Core` has the axes of each result.
template <name_literal Name, bool IsSquare, int... Core> struct of_matrices {
    constexpr auto operator()(auto line, auto given, auto... options) const {
        const auto typed = as<fractional_type<decltype(given)>()>(given);
        const auto a =
            with_one_batch_axis(IsSquare ? expecting(typed, rank_of<decltype(given)> - 1, rows_of(typed)) : typed);
        const auto results = routine<Name>(line, std::tuple(a), options...);
        if constexpr (sizeof...(Core) == 1)
            return with_batch_axes<Core...>(results, given);
        else
            return std::apply(
                [&](const auto&... result) { return std::tuple(with_batch_axes<Core>(result, given)...); }, results);
    }
};

template <bool HasVectors> struct eigenvalues {
    constexpr auto operator()(auto line, auto a) const {
        const int has_vectors = HasVectors || line.trace()->derivative_order > 0 ? 1 : 0;
        const auto results = of_matrices<"ml::eigh", true, 1, 2>{}(line, a, line.constant(has_vectors));
        if constexpr (HasVectors)
            return results;
        else
            return std::get<0>(results);
    }
};

template <bool HasVectors> struct singular_values {
    constexpr auto operator()(auto line, auto a, auto kept) const {
        const auto results = of_matrices<"ml::svd", false, 1, 2, 2>{}(line, a, kept);
        if constexpr (HasVectors)
            return std::tuple(std::get<1>(results), std::get<0>(results), std::get<2>(results));
        else
            return std::get<0>(results);
    }
};

template <class A> constexpr type_diagnostic check_matrices() {
    return unless(rank_of<A> >= 2, type_diagnostic::not_a_matrix);
}

template <class A, class B> constexpr type_diagnostic check_system() {
    constexpr bool fits = rank_of<B> == 1 || rank_of<B> == rank_of<A> - 1 || rank_of<B> == rank_of<A> ||
                          (rank_of<A> == 2 && rank_of<B> > 2);
    return first_of(check_matrices<A>(), unless(fits && rank_of<B> > 0, type_diagnostic::not_a_right_side));
}

/// A system of equations, with its right side as a matrix for each of `a`.
template <any_expr A, any_expr B> struct system {
    static constexpr dtype type = fractional_type<A, B>();
    static constexpr int rank = rank_of<A>;
    static constexpr bool has_vectors = rank_of<B> == 1 || rank_of<B> == rank - 1, shares_matrix = rank_of<B> > rank;

    A a;
    B b;

    constexpr auto matrices() const { return with_one_batch_axis(as<type>(a)); }

    constexpr auto sides() const {
        const auto given = expecting(as<type>(b), rank_of<B> - (has_vectors ? 1 : 2), rows_of(a));
        if constexpr (shares_matrix) {
            // One factorisation serves the columns of all.
            const auto all = with_one_batch_axis(given);
            return reshaped(transpose<1, 0, 2>(all),
                            std::tuple(rows_of(all), integer(all.extent(0) * columns_of(all))));
        } else if constexpr (has_vectors) {
            const auto repeated = [&](const auto&... extent) {
                return broadcast(with_batch_of_a<rank_of<B> - 1>(given), 1, extent..., rows_of(a));
            };
            return with_one_batch_axis(first_axis_last(std::apply(repeated, batch_axes(a))));
        } else {
            return with_one_batch_axis(with_batch_of_a<rank - 2>(given));
        }
    }

    /// Gives the solutions for `sides()` the axes of `b`.
    template <any_expr X> constexpr auto restored(const X& x) const {
        if constexpr (shares_matrix) {
            const auto split =
                reshaped(x, std::tuple(rows_of(x)), product_of(batch_axes(b)), std::tuple(columns_of(b)));
            return with_batch_axes<2>(as<type>(transpose<1, 0, 2>(split)), b);
        } else if constexpr (!has_vectors) {
            return with_batch_axes<2>(x, a);
        } else if constexpr (rank == 2) {
            return as<type_in<X>>(x(whole, 0));
        } else {
            return with_batch_axes<1>(as<type_in<X>>(x(whole, whole, 0)), a);
        }
    }

private:
    template <int Axes, any_expr X> constexpr auto with_batch_of_a(const X& x) const {
        if constexpr (Axes == 0)
            return x;
        else
            return with_batch_of_a<Axes - 1>(expecting(x, Axes - 1, a.extent(Axes - 1)));
    }

    template <any_expr X> static constexpr auto first_axis_last(const X& x) {
        return [&]<int... N>(std::integer_sequence<int, N...>) {
            return as<type>(transpose<(N + 1)..., 0>(x));
        }(std::make_integer_sequence<int, rank_of<X> - 1>{});
    }
};

template <name_literal Name> struct solved {
    constexpr auto operator()(auto line, auto given, auto b, auto... options) const {
        const auto a = expecting(given, rank_of<decltype(given)> - 1, rows_of(given));
        const system<decltype(as<type_in<decltype(a)>>(a)), decltype(b)> all{a, b};
        return all.restored(routine<Name>(line, std::tuple(all.matrices(), all.sides()), options...));
    }
};

struct fitted {
    constexpr auto operator()(auto line, auto a, auto b, auto cutoff) const {
        using equations = system<decltype(a), decltype(b)>;
        const equations all{a, b};
        constexpr double epsilon = std::numeric_limits<type_of<ops::real_part(equations::type)>>::epsilon();
        const auto results = routine<"ml::lstsq">(line, std::tuple(all.matrices(), all.sides()), cutoff, epsilon);
        const auto misses = all.sides() - matmul(all.matrices(), std::get<0>(results));
        const auto squares = all.restored(as<equations::type>(sum(keep<-2>, real(misses * conj(misses)))));
        // The axis of the unknowns has an extent of 1 there.
        const auto residuals = real(sum(axis<(equations::has_vectors ? -1 : -2)>, squares));
        return std::tuple(all.restored(std::get<0>(results)), residuals, with_batch_axes<0>(std::get<1>(results), a),
                          with_batch_axes<1>(std::get<2>(results), a));
    }
};

} // namespace memlet::inline MEMLET_ISA::detail::numerical
