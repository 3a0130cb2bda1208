#pragma once

// Reads the affine expressions, memlets and tasklets of a compacted graph off as plan types. `G::value` is the frozen
// graph. Only integers are passed as template arguments: GCC 12 and nvcc both stumble over structs there.

#include <memlet/graph/frozen.hpp>
#include <memlet/ops/rounded.hpp>
#include <memlet/plan/types.hpp>

#include <cstdint>
#include <type_traits>
#include <utility>

namespace memlet::detail::plan {

template <int Count> using ids_below = std::make_integer_sequence<int, Count>;
template <int... Id> using ids = std::integer_sequence<int, Id...>;

template <class G, int Terms, std::int64_t Constant, class... Done> struct affine_builder;

template <class G, int Id> struct array_builder;
template <class Array, class Subscripts> struct memlet_from;

/// `Source::label` as a type.
template <class Source> struct label_builder {
    static constexpr axis_label first = Source::label.first, second = Source::label.second;
    using type = check_label_constant<Source::label.failure, Source::label.line,
                                      axis_label_constant<first.argument, first.member, first.axis, first.whole>,
                                      axis_label_constant<second.argument, second.member, second.axis, second.whole>,
                                      Source::label.may_broadcast>;
};

template <class G, int Site> struct site_source {
    static constexpr check_label label = label_of(G::value.arrays, G::value.sites[Site]);
};

/// The affine expressions in a list of subscripts.
template <class G, int Terms, class... Done> struct listed_affines {
    static constexpr detail::atom first = G::value.atoms[G::value.terms[Terms].symbol - variable_count];
    using type = typename listed_affines<G, first.b.terms, Done...,
                                         typename affine_builder<G, first.a.terms, first.a.constant>::type>::type;
};
template <class G, class... Done> struct listed_affines<G, 0, Done...> {
    using type = types<Done...>;
};

template <class G, int Id> struct atom_builder {
    static constexpr detail::atom source = G::value.atoms[Id];

    static constexpr auto build() {
        if constexpr (source.kind == atom_kind::counter) {
            return counter<source.tag>{};
        } else if constexpr (source.kind == atom_kind::load) {
            return load<typename memlet_from<typename array_builder<G, source.tag>::type,
                                             typename listed_affines<G, source.a.terms>::type>::type>{};
        } else {
            using a = typename affine_builder<G, source.a.terms, source.a.constant>::type;
            using b = typename affine_builder<G, source.b.terms, source.b.constant>::type;
            if constexpr (source.kind == atom_kind::inside) {
                return inside<typename label_builder<site_source<G, source.tag>>::type, a, b>{};
            } else {
                return atom<source.kind, a, b, is_invariant<a> && is_invariant<b> ? Id : -1>{};
            }
        }
    }
    using type = decltype(build());
};

/// Whether an atom cannot be computed once for the call.
template <class G> constexpr bool atom_varies(int id) {
    const detail::term& a = G::value.terms[G::value.atoms[id].a.terms];
    const detail::term& b = G::value.terms[G::value.atoms[id].b.terms];
    return is_tagged(G::value.atoms[id].kind) || (a.variables | b.variables | a.context | b.context) != 0;
}

template <class G> constexpr bool is_loop_symbol(int id) {
    const detail::term& a = G::value.terms[G::value.atoms[id].a.terms];
    const detail::term& b = G::value.terms[G::value.atoms[id].b.terms];
    const bit_set context = a.context | b.context;
    return !G::value.asked.target.is_device && !is_tagged(G::value.atoms[id].kind) &&
           (a.variables | b.variables) == 0 && context != 0 && (context & ~any_counter) == 0;
}

template <class G, int Id> struct loop_symbol_builder {
    using type = loop_symbol<Id, typename atom_builder<G, Id>::type>;
};

template <class G, int Symbol> constexpr auto symbol_of() {
    if constexpr (Symbol < variable_count)
        return axis<Symbol>{};
    else if constexpr (is_loop_symbol<G>(Symbol - variable_count))
        return typename loop_symbol_builder<G, Symbol - variable_count>::type{};
    else if constexpr (atom_varies<G>(Symbol - variable_count))
        return typename atom_builder<G, Symbol - variable_count>::type{};
    else
        return symbol<Symbol - variable_count>{};
}

template <class G, int Terms, std::int64_t Constant, class... Done> struct affine_builder {
    static constexpr detail::term first = G::value.terms[Terms];
    using type = typename affine_builder<G, first.rest, Constant, Done...,
                                         term<first.coefficient, decltype(symbol_of<G, first.symbol>())>>::type;
};

template <class G, std::int64_t Constant, class... Done> struct affine_builder<G, 0, Constant, Done...> {
    using type = affine<Constant, Done...>;
};

/// The types of the list `Source::exprs`.
template <class G, class Source, class Positions = ids_below<Source::exprs.size>> struct affines_in;
template <class G, class Source, int... N> struct affines_in<G, Source, ids<N...>> {
    using type =
        types<typename affine_builder<G, Source::exprs.items[N].terms, Source::exprs.items[N].constant>::type...>;
};

template <class G, int Id> struct array_builder {
    static constexpr detail::array source = G::value.arrays[Id];
    static constexpr coordinates exprs = source.extents;
    using type = array<Id, type_of<source.type>, exprs.size, source.unit_axis, source.where == storage::tile>;
};
template <class G, int Id> using array_t = typename array_builder<G, Id>::type;

template <class Array, class... Subscripts> struct memlet_from<Array, types<Subscripts...>> {
    using type = memlet<Array, Subscripts...>;
};

template <class G, int Id> struct subscripts_of {
    static constexpr int array = G::value.memlets[Id].array;
    static constexpr coordinates exprs = G::value.memlets[Id].subscripts;
};

template <class G, int Id>
struct memlet_builder
    : memlet_from<array_t<G, subscripts_of<G, Id>::array>, typename affines_in<G, subscripts_of<G, Id>>::type> {};
template <class G, int Id> using memlet_t = typename memlet_builder<G, Id>::type;

template <class G, int Extension, class = ids_below<G::value.extensions[Extension].name.length>> struct user_code_of;
template <class G, int Extension, int... N> struct user_code_of<G, Extension, ids<N...>> {
    using type = ops::user_code<G::value.extensions[Extension].name.letters[N]...>;
};

template <class G, int Code> constexpr auto operation_of() {
    if constexpr (ops::is_user_function(Code))
        return ops::user_operation<typename user_code_of<G, ops::extension_with(Code)>::type, ops::about(Code).arity>{};
    else
        return ops::operation_with<Code>{};
}

/// Whether an instruction is the write that ends a tasklet, and can be left to the loops of its map. The host stores
/// neighbours in one array together.
template <class G> constexpr bool is_left_to_loops(int id, bool is_last) {
    const instruction &own = G::value.instructions[id], &before = G::value.instructions[id - 1];
    return is_last && (G::value.asked.target.is_device || before.kind != instruction_kind::write ||
                       G::value.memlets[before.code].array != G::value.memlets[own.code].array);
}

/// The result of a user's function at `Id`, in a tasklet that starts at `First`. It names all its operands itself.
template <class G, int First, int Id> struct call_builder {
    static constexpr instruction source = G::value.instructions[Id];
    static constexpr operand_list operands = listed_by(G::value.instructions.items + First, source.operands[0]);

    template <int... N> static constexpr auto build(ids<N...> /*operands*/) {
        using result = ops::user_result<typename user_code_of<G, ops::extension_with(source.code)>::type,
                                        ops::result_with(source.code), source.is_rounded,
                                        type_of<G::value.instructions[First + operands.items[N]].type>...>;
        return operation<result, type_of<source.type>, source.axes, operands.items[N]...>{};
    }
    using type = decltype(build(ids_below<operands.size>{}));
};

template <class G, int First, int Id, bool IsLast> constexpr auto instruction_of() {
    constexpr instruction source = G::value.instructions[Id];
    using T = type_of<source.type>;
    if constexpr (source.kind == instruction_kind::apply && source.code >= ops::registry::size &&
                  ops::about(source.code).typing == ops::rule::declared) {
        if constexpr (source.is_operand_list())
            return constant<bool, 0>{};
        else
            return typename call_builder<G, First, Id>::type{};
    } else if constexpr (source.kind == instruction_kind::constant) {
        return constant<T, source.value.constant>{};
    } else if constexpr (source.kind == instruction_kind::symbolic) {
        return symbolic<typename affine_builder<G, source.value.terms, source.value.constant>::type>{};
    } else if constexpr (source.kind == instruction_kind::read) {
        constexpr int id = G::value.memlets[source.code].array;
        if constexpr (G::value.arrays[id].by_value)
            return scalar<id, T>{};
        else
            return read<memlet_t<G, source.code>>{};
    } else if constexpr (source.kind == instruction_kind::write) {
        if constexpr (source.combiner != none)
            return combining_write<memlet_t<G, source.code>, source.operands[0], ops::combiner_with<source.combiner>,
                                   T>{};
        else if constexpr (is_left_to_loops<G>(Id, IsLast))
            return operation<ops::cast, T, G::value.instructions[Id].axes, source.operands[0]>{};
        else
            return write<memlet_t<G, source.code>, source.operands[0]>{};
    } else {
        using plain = decltype(operation_of<G, source.code>());
        using Op = std::conditional_t<source.is_rounded, ops::rounded<plain>, plain>;
        if constexpr (Op::about.arity == 1)
            return operation<Op, T, source.axes, source.operands[0]>{};
        else if constexpr (Op::about.arity == 2)
            return operation<Op, T, source.axes, source.operands[0], source.operands[1]>{};
        else
            return operation<Op, T, source.axes, source.operands[0], source.operands[1], source.operands[2]>{};
    }
}

template <class G, int First, class Positions> struct instructions_builder;
template <class G, int First, int... N> struct instructions_builder<G, First, ids<N...>> {
    using type = tasklet<decltype(instruction_of<G, First, First + N, N + 1 == sizeof...(N)>())...>;
};

} // namespace memlet::detail::plan
