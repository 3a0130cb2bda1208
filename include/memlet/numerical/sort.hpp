#pragma once

// The nodes of sorting and searching, and the way from each function's arguments to them. In a derivative, sorted
// values are gathered by their positions, so no node needs a rule.

#include <memlet/host/sort/routines.hpp>
#include <memlet/numerical/call.hpp>

#include <tuple>

namespace memlet::inline MEMLET_ISA {
namespace detail::numerical {

using host::routines::ordering_use;

/// NumPy's `take_along_axis`. A vector serves all lines.
template <any_expr X, any_expr Positions> constexpr auto taken_along(const X& x, const Positions& positions, int axis) {
    program& code = *x.trace();
    id_list all;
    for (int n = 0; n < rank_of<Positions>; ++n) all.push(code.hidden_index(n));
    const int position = code.element(positions.record(code), all);
    id_list subscripts = all;
    subscripts[rank_of<X> == 1 ? 0 : axis] = position, subscripts.size = rank_of<X>;
    return handle_of<type_in<X>, rank_of<Positions>>({&code, code.map(code.element(x.record(code), subscripts), all)});
}

template <any_expr X> constexpr auto without_derivative(const X& x) {
    program& code = *x.trace();
    const int id = x.record(code);
    const bool has_one = code.derivative_order > 0 && kind_of(type_in<X>) == number_kind::real;
    return as<type_in<X>>(
        handle_of<type_in<X>, rank_of<X>>({&code, has_one ? code.apply(ops::marks::stop, {{id}, 1}) : id}));
}

/// Its flops are comparisons.
template <ordering_use Use> struct sort_node {
    using routine = host::routines::ordered_lines<Use>;
    static constexpr ordering_use on_device = Use;
    static constexpr dtype result_dtype(dtype operand, int /*which*/) {
        return Use == ordering_use::values ? operand : dtype::int64;
    }
    static constexpr auto extents(auto x, auto /*line*/, auto /*axis*/) { return extents_of(x); }
    static constexpr auto flops(auto x, auto /*line*/, auto axis) {
        return size_of_array(x) * binary_logarithm(x.extent(literal_in(axis)));
    }
};

struct top_k_node {
    using routine = host::routines::ordered_lines<ordering_use::largest>;
    static constexpr ordering_use on_device = ordering_use::largest;
    static constexpr dtype result_dtype(dtype operand, int which) { return which == 0 ? operand : dtype::int64; }
    static constexpr auto extents(auto x, auto /*line*/, auto axis, auto count) {
        return std::tuple(extents_with(x, literal_in(axis), count), extents_with(x, literal_in(axis), count));
    }
    static constexpr auto flops(auto x, auto /*line*/, auto axis, auto count) {
        return size_of_array(x) + (size_of_array(extents_with(x, literal_in(axis), count)) * binary_logarithm(count));
    }
};

struct searchsorted_node {
    using routine = host::routines::searched_lines;
    static constexpr dtype result_dtype(dtype /*operand*/, int /*which*/) { return dtype::int64; }

    template <any_expr Sorted> static constexpr auto length_of(const Sorted& sorted, int axis) {
        return integer(sorted.extent(rank_of<Sorted> == 1 ? 0 : axis));
    }

    static constexpr auto extents(auto /*sorted*/, auto values, auto... /*numbers*/) { return extents_of(values); }
    static constexpr auto flops(auto sorted, auto values, auto /*line*/, auto axis, auto /*is_right*/) {
        return size_of_array(values) * binary_logarithm(length_of(sorted, literal_in(axis)) + 1);
    }
    static constexpr auto expand(auto sorted, auto values, auto /*line*/, auto axis, auto is_right) {
        auto low = std::apply([](const auto&... extent) { return zeros<std::int64_t>(extent...); }, extents_of(values));
        auto left = let(length_of(sorted, literal_in(axis)) + 1);
        loop_while([&] { return left > 1; },
                   [&] {
                       const auto middle = taken_along(sorted, low + (left / 2) - 1, literal_in(axis));
                       const auto has_nan = middle != middle,
                                  wants_nan = values != values; // NOLINT(misc-redundant-expression)
                       low += where(where(is_right != 0, middle <= values || wants_nan,
                                          middle < values || (wants_nan && !has_nan)),
                                    left / 2, 0);
                       left -= left / 2;
                   });
        return low;
    }
};

template <int Axis> struct sorted_positions {
    constexpr auto operator()(auto line, auto x) const {
        return routine<"ml::argsort">(line, std::tuple(without_derivative(x)), axis_in<Axis, decltype(x)>);
    }
};

template <int Axis> struct sorted_values {
    constexpr auto operator()(auto line, auto x) const {
        constexpr int axis = axis_in<Axis, decltype(x)>;
        if (line.trace()->derivative_order > 0) return taken_along(x, sorted_positions<Axis>{}(line, x), axis);
        return routine<"ml::sort">(line, std::tuple(x), axis);
    }
};

template <int Axis> struct largest_values {
    constexpr auto operator()(auto line, auto x, auto count) const {
        constexpr int axis = axis_in<Axis, decltype(x)>;
        const auto wanted = selected(x, axis, selection::counted, count).extent(axis);
        const auto found = routine<"ml::top_k">(line, std::tuple(without_derivative(x)), axis, wanted);
        if (line.trace()->derivative_order > 0)
            return std::tuple(taken_along(x, std::get<1>(found), axis), std::get<1>(found));
        return found;
    }
};

template <int Axis> struct searched {
    template <any_expr Sorted, any_expr Values>
    constexpr auto operator()(auto line, Sorted sorted, Values values, auto is_right) const {
        if constexpr (rank_of<Values> == 0) {
            return (*this)(line, sorted, broadcast(values, 1), is_right)(0);
        } else {
            constexpr int axis = axis_in<Axis, Values>;
            constexpr ops::typed types[] = {Sorted::traits.value, Values::traits.value};
            constexpr dtype type =
                types[0].type == types[1].type ? types[0].type : common_for_search(types[0], types[1]);
            return routine<"ml::searchsorted">(
                line,
                std::tuple(agreeing < rank_of<Sorted> == 1
                               ? 0
                               : rank_of < Sorted >> (without_derivative(as<type>(sorted)), values, axis),
                           without_derivative(as<type>(values))),
                axis, is_right);
        }
    }

private:
    /// One that holds the values of both, as NumPy chooses it.
    static constexpr dtype common_for_search(ops::typed a, ops::typed b) {
        if (kind_of(a.type) > number_kind::integer || kind_of(b.type) > number_kind::integer)
            return b.weak && kind_of(a.type) == number_kind::real ? ops::promoted(a.type) : dtype::float64;
        if (a.type != dtype::uint64 && b.type != dtype::uint64) return dtype::int64;
        return is_unsigned(a.type) && is_unsigned(b.type) ? dtype::uint64 : dtype::float64;
    }

    template <int Axes, any_expr X, any_expr Values>
    static constexpr auto agreeing(const X& x, const Values& values, int axis) {
        if constexpr (Axes == 0)
            return x;
        else
            return agreeing<Axes - 1>(Axes - 1 == axis ? x : expecting(x, Axes - 1, values.extent(Axes - 1)), values,
                                      axis);
    }
};

template <class X, int MostAxes, int Axis> constexpr type_diagnostic check_ordered() {
    return first_of(check_axes<X, MostAxes, Axis>(),
                    unless(kind_of(type_in<X>) != number_kind::complex, type_diagnostic::needs_reals));
}

template <class Sorted, class Values, int Axis> constexpr type_diagnostic check_search() {
    return first_of(unless(rank_of<Sorted> == 1 || rank_of<Sorted> == rank_of<Values>, type_diagnostic::not_searchable),
                    check_ordered<Sorted, 4, -1>(),
                    rank_of<Values> == 0
                        ? unless(kind_of(type_in<Values>) != number_kind::complex, type_diagnostic::needs_reals)
                        : check_ordered<Values, 4, Axis>());
}

} // namespace detail::numerical

template <> struct user_node<"ml::sort"> : detail::numerical::sort_node<detail::numerical::ordering_use::values> {};
template <>
struct user_node<"ml::argsort"> : detail::numerical::sort_node<detail::numerical::ordering_use::positions> {};
template <> struct user_node<"ml::top_k"> : detail::numerical::top_k_node {};
template <> struct user_node<"ml::searchsorted"> : detail::numerical::searchsorted_node {};

} // namespace memlet::inline MEMLET_ISA
