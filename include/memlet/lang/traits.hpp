#pragma once

// What the type of an expression says of it, and the rules that its operands must keep.

#include <memlet/lang/program.hpp>
#include <memlet/lang/type_diagnostics.hpp>
#include <memlet/ops/registry.hpp>

#include <concepts>

namespace memlet::detail {

struct expression_traits {
    ops::typed value{dtype::int64, true};
    int rank = 0;
    bool is_place = false;
    bool is_traced = false;  // a leaf belongs to a kernel
    bool is_foreign = false; // a leaf is the caller's own data
    bool is_index = false;
    bool is_selector = false;
    int size = 1;
    type_diagnostic diagnosed = type_diagnostic::none;
};

/// What a plain number is kept as: all that `ops::weak_number` tells apart.
template <number T>
using weak_type = type_of<kind_of(dtype_of<T>) == number_kind::integer ? ops::promoted(dtype_of<T>)
                                                                       : ops::weak_number(dtype_of<T>).type>;

template <expression_traits... Operands>
constexpr expression_traits made_of(ops::typed value, int rank, type_diagnostic own = type_diagnostic::none) {
    expression_traits traits{value, rank, false, (Operands.is_traced || ...), (Operands.is_foreign || ...)};
    traits.size = (1 + ... + Operands.size);
    traits.diagnosed = first_of(Operands.diagnosed..., own,
                                unless(!traits.is_traced || !traits.is_foreign, type_diagnostic::foreign_data));
    return traits;
}

/// A subscript, slice, transpose or reshape of a place is a place.
template <expression_traits Array, expression_traits... Others>
constexpr expression_traits part_of(int rank, type_diagnostic own) {
    expression_traits traits = made_of<Array, Others...>(Array.value, rank, own);
    traits.is_place = Array.is_place;
    return traits;
}

template <expression_traits... Operands> constexpr type_diagnostic check_integers() {
    return first_of(
        unless(((kind_of(Operands.value.type) <= number_kind::integer) && ...), type_diagnostic::not_an_integer),
        unless(((Operands.rank == 0) && ...), type_diagnostic::not_a_single_number));
}

template <expression_traits Body, expression_traits... Indices> constexpr type_diagnostic check_binder() {
    return first_of(unless((Indices.is_index && ...), type_diagnostic::not_an_index),
                    unless(sizeof...(Indices) <= max_rank, type_diagnostic::too_many_indices),
                    unless(Body.rank == 0, type_diagnostic::mixed_notations));
}

constexpr type_diagnostic check_reduction(reduction kind, dtype type) {
    return unless(kind < reduction::min || kind > reduction::argmax || kind_of(type) != number_kind::complex,
                  type_diagnostic::complex_extreme);
}

template <class Op, ops::typed... Operands> constexpr ops::signature signature_for() {
    constexpr ops::typed operands[] = {Operands...};
    return ops::signature_of(Op::about, operands);
}

template <class Op, ops::typed... Operands> constexpr type_diagnostic check_operation() {
    if (!ops::covers(Op::about.defined, signature_for<Op, Operands...>().computed))
        return Op::about.defined == ops::domain::integers ? type_diagnostic::needs_integers
                                                          : type_diagnostic::needs_reals;
    return unless(!std::same_as<Op, ops::bit_not> || ((Operands.type != dtype::boolean) && ...),
                  type_diagnostic::inverted_bool);
}

/// `Op` is the operation of a compound assignment, or void for a plain one.
template <dtype Target, int Rank, class Op, expression_traits Value> constexpr type_diagnostic check_assignment() {
    constexpr number_kind from = kind_of(Value.value.type);
    constexpr type_diagnostic found = first_of(
        Value.diagnosed, unless(from <= number_kind::integer || from <= kind_of(Target), type_diagnostic::needs_cast),
        unless(Value.rank <= Rank, Rank == 0 ? type_diagnostic::mixed_notations : type_diagnostic::too_many_axes));
    if constexpr (std::is_void_v<Op>)
        return found;
    else
        return first_of(found, check_operation<Op, ops::typed{Target, false}, Value.value>());
}

} // namespace memlet::detail
