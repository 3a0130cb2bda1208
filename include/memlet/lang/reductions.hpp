#pragma once

// Maps and reductions: the expressions that bind indices.

#include <memlet/lang/expression.hpp>
#include <memlet/lang/indices.hpp>
#include <memlet/support/config.hpp>

#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace memlet::inline MEMLET_ISA {
namespace detail {

/// Users write the body last; tags take it first.
template <class Tag, class... X> constexpr auto bind_indices(source_line line, X&&... indices_then_body) {
    const auto values = boost::hana::make_basic_tuple(to_value(std::forward<X>(indices_then_body))...);
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
        return make_expr(line, Tag{}, boost::hana::at_c<sizeof...(Index)>(values), boost::hana::at_c<Index>(values)...);
    }(std::make_index_sequence<sizeof...(X) - 1>{});
}

template <reduction Kind, class... X> constexpr auto reduce_over_indices(source_line line, X&&... indices_then_body) {
    if constexpr (sizeof...(X) == 1)
        return make_value(line, tags::axis_reduction<Kind, first_bits(value_type_of<X>::traits.rank), false>{}...,
                          std::forward<X>(indices_then_body)...);
    else
        return bind_indices<tags::reduction<Kind>>(line, std::forward<X>(indices_then_body)...);
}

/// That of a fold's identity and term, unless its operation gives a wider integer.
template <class Operation, class Index, class Term, class Identity> constexpr dtype running_type() {
    constexpr ops::typed operands[] = {Identity::traits.value, Term::traits.value};
    constexpr dtype first = ops::signature_of(ops::rule::choice, operands, 2, ops::mixed_signs::always).result.type;
    using next =
        std::invoke_result_t<const Operation&, const expr<tags::accumulator<first>, Index, Term>&, const Term&>;
    constexpr dtype given = value_type_of<next>::traits.value.type;
    return kind_of(first) == number_kind::integer && kind_of(given) == number_kind::integer && size_of(given) == 8 &&
                   size_of(first) < 8
               ? given
               : first;
}

} // namespace detail

// Each reduction takes indices and then a value, a whole array, or ml::axis or ml::keep and then an array.
#define MEMLET_REDUCTION(name, kind)                                                                                   \
    MEMLET_FOR_ANY_OPERANDS(name, detail::reduce_over_indices<detail::reduction::kind>)                                \
    template <bool Keep, int... Axes, detail::operand X>                                                               \
    constexpr auto name(detail::axis_choice<Keep, Axes...>, X&& x,                                                     \
                        detail::source_line line = detail::source_line::of_caller()) {                                 \
        using choice = detail::axis_choice<Keep, Axes...>;                                                             \
        constexpr int rank = detail::value_type_of<X>::traits.rank;                                                    \
        using tag = detail::tags::axis_reduction<detail::reduction::kind, choice::template axes<rank>, Keep,           \
                                                 choice::template diagnosed<rank>>;                                    \
        return detail::make_value(line, tag{}, std::forward<X>(x));                                                    \
    }

MEMLET_REDUCTION(sum, sum)
MEMLET_REDUCTION(prod, prod)
MEMLET_REDUCTION(mean, mean)
MEMLET_REDUCTION(min_of, min)
MEMLET_REDUCTION(max_of, max)
MEMLET_REDUCTION(argmin, argmin)
MEMLET_REDUCTION(argmax, argmax)
MEMLET_REDUCTION(any, any)
MEMLET_REDUCTION(all, all)

#undef MEMLET_REDUCTION

/// Folds `value` over an index from first to last: `running = operation(running, value)`, starting from `identity`.
template <detail::any_expr Index, std::copy_constructible Operation, detail::operand Identity, detail::operand X>
constexpr auto reduce(const Index& index, const Operation& operation, Identity&& identity, X&& value,
                      detail::source_line line = detail::source_line::of_caller()) {
    using namespace detail;
    using term = expr<tags::fold_term, value_type_of<X>>;
    constexpr dtype type = running_type<Operation, Index, term, value_type_of<Identity>>();
    const auto first = to_value(std::forward<Identity>(identity));
    const auto given = to_value(std::forward<X>(value));
    int serial = 0;
    for (program* const code : {given.trace(), first.trace(), index.trace()})
        if (code != nullptr && serial == 0) serial = ++code->folds;
    const term next(tags::fold_term{serial}, given);
    tags::accumulator<type> tag;
    tag.serial = serial;
    const expr<tags::accumulator<type>, Index, term> running(tag, index, next);
    return make_value(line, tags::fold<type>{}, first, next, operation(running, next), index);
}

/// The running values of a fold, the first being `value` itself. It runs over its own range, and `index` stays free.
template <detail::any_expr Index, std::copy_constructible Operation, detail::operand X>
constexpr auto scan(const Index& index, const Operation& operation, X&& value,
                    detail::source_line line = detail::source_line::of_caller()) {
    using namespace detail;
    constexpr dtype term = value_type_of<X>::traits.value.type;
    using once = decltype(operation(expr<tags::parameter<term, 0>>{}, expr<tags::parameter<term, 1>>{}));
    constexpr dtype combined = value_type_of<once>::traits.value.type;
    constexpr dtype type = combined == dtype::boolean ? combined : ops::accumulated(combined);
    return make_value(line, tags::scan<type>{}, std::forward<X>(value), index,
                      operation(expr<tags::parameter<type, 0>>{}, expr<tags::parameter<type, 1>>{}));
}

/// The statement `target = operation(target, value)`, where points that write one element each see what the last left.
template <detail::any_expr Place, std::copy_constructible Operation, detail::operand X>
constexpr auto combine([[maybe_unused]] const Place& target, [[maybe_unused]] const Operation& operation,
                       [[maybe_unused]] const X& value, [[maybe_unused]] int line = MEMLET_CALLER_LINE) {
    using namespace detail;
    constexpr expression_traits place = Place::traits;
    constexpr expression_traits given = value_type_of<const X&>::traits;
    constexpr dtype arriving = given.value.weak ? ops::common(place.value, given.value).type : given.value.type;
    const auto next =
        to_value(operation(expr<tags::parameter<place.value.type, 0>>{}, expr<tags::parameter<arriving, 1>>{}));
    constexpr type_diagnostic diagnosed =
        first_of(place.diagnosed, unless(place.is_place && place.is_traced, type_diagnostic::assigned_value),
                 check_assignment<dtype::complex128, place.rank, void, given>(),
                 check_assignment<place.value.type, 0, void, next.traits>(),
                 unless(!given.is_foreign && !next.traits.is_foreign, type_diagnostic::foreign_data));
    if constexpr (diagnosed != type_diagnostic::none) {
        report<diagnosed, Place, Operation>();
    } else {
        program& code = *target.trace();
        const id_list ids{{target.record(code), to_value(value).record(code), next.record(code)}, 3};
        code.combine(ids[0], ids[1], ids[2], line);
    }
}

/// An array with one axis for each index, holding the last argument.
MEMLET_FOR_SEVERAL_OPERANDS(map, detail::bind_indices<detail::tags::map>)

} // namespace memlet::inline MEMLET_ISA
