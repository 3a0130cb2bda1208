#pragma once

// Reads a compacted graph off as plan types. `G::value` is the frozen graph.

#include <memlet/graph/frozen.hpp>
#include <memlet/library/kinds.hpp>
#include <memlet/plan/types.hpp>

#include <type_traits>
#include <utility>

namespace memlet::detail::plan {

template <int Count> using ids_below = std::make_integer_sequence<int, Count>;
template <int... Id> using ids = std::integer_sequence<int, Id...>;

template <class G, int Terms, std::int64_t Constant, class... Done> struct form_builder;
template <class G, detail::affine Form> struct form_of : form_builder<G, Form.terms, Form.constant> {};
template <class G, detail::affine Form> using form_t = typename form_of<G, Form>::type;

template <class G, int Id> struct atom_builder {
    static constexpr detail::atom source = G::value.atoms[Id];
    using type = atom<source.kind, form_t<G, source.a>, form_t<G, source.b>>;
};

/// Whether an atom depends on a map's axes, and so cannot be computed once for the call.
template <class G> constexpr bool atom_varies(int id) {
    return (G::value.terms[G::value.atoms[id].a.terms].variables |
            G::value.terms[G::value.atoms[id].b.terms].variables) != 0;
}

template <class G, int Symbol> constexpr auto symbol_of() {
    if constexpr (Symbol < variable_count)
        return axis<Symbol>{};
    else if constexpr (atom_varies<G>(Symbol - variable_count))
        return typename atom_builder<G, Symbol - variable_count>::type{};
    else
        return symbol<Symbol - variable_count>{};
}

template <class G, int Terms, std::int64_t Constant, class... Done> struct form_builder {
    static constexpr detail::term first = G::value.terms[Terms];
    using type = typename form_builder<G, first.rest, Constant, Done...,
                                       term<first.coefficient, decltype(symbol_of<G, first.symbol>())>>::type;
};

template <class G, std::int64_t Constant, class... Done> struct form_builder<G, 0, Constant, Done...> {
    using type = affine<Constant, Done...>;
};

template <class G, int Id>
using array_t = array<Id, type_of<G::value.arrays[Id].type>, G::value.arrays[Id].rank(), G::value.arrays[Id].unit_axis,
                      G::value.arrays[Id].where == storage::tile>;

template <class G, int Id, class = ids_below<G::value.memlets[Id].subscripts.size>> struct memlet_builder;
template <class G, int Id, int... Axis> struct memlet_builder<G, Id, ids<Axis...>> {
    using type = memlet<array_t<G, G::value.memlets[Id].array>, form_t<G, G::value.memlets[Id].subscripts[Axis]>...>;
};
template <class G, int Id> using memlet_t = typename memlet_builder<G, Id>::type;

template <class G, int Id> constexpr auto step_of() {
    constexpr step source = G::value.steps[Id];
    using T = type_of<source.type>;
    if constexpr (source.kind == step_kind::constant) {
        return constant<T, source.value.constant>{};
    } else if constexpr (source.kind == step_kind::symbolic) {
        return symbolic<form_t<G, source.value>>{};
    } else if constexpr (source.kind == step_kind::read) {
        constexpr int id = G::value.memlets[source.code].array;
        if constexpr (G::value.arrays[id].by_value)
            return scalar<id, T>{};
        else
            return read<memlet_t<G, source.code>>{};
    } else {
        using Op = ops::operation_with<source.code>;
        if constexpr (Op::about.arity == 1)
            return operation<Op, T, source.axes, source.operands[0]>{};
        else if constexpr (Op::about.arity == 2)
            return operation<Op, T, source.axes, source.operands[0], source.operands[1]>{};
        else
            return operation<Op, T, source.axes, source.operands[0], source.operands[1], source.operands[2]>{};
    }
}

template <class Filter> constexpr small_list<int, Filter::count + 1> wanted_ids() {
    small_list<int, Filter::count + 1> chosen;
    for (int id = 0; id < Filter::count; ++id)
        if (Filter::wanted(id)) chosen.push(id);
    return chosen;
}

/// `types<Builder<G, id>::type...>` for each id that `Filter::wanted` accepts.
template <class G, template <class, int> class Builder, class Filter> struct list_builder {
    static constexpr auto chosen = wanted_ids<Filter>();
    template <int... N> static types<typename Builder<G, chosen[N]>::type...> build(ids<N...>);
    using type = decltype(build(ids_below<chosen.size>{}));
};

template <int Count> struct all_below {
    static constexpr int count = Count;
    static constexpr bool wanted(int /*id*/) { return true; }
};

template <class G, storage Where> struct arrays_in {
    static constexpr int count = G::value.arrays.size;
    static constexpr bool wanted(int id) { return G::value.arrays[id].where == Where && !G::value.arrays[id].by_value; }
};

template <class G, int Id> struct allocation_builder {
    static constexpr detail::array source = G::value.arrays[Id];
    template <int... Axis> static types<form_t<G, source.extents[Axis]>...> extents(ids<Axis...>);
    template <class Extents, int... N>
    static std::conditional_t<source.where == storage::tile,
                              allocation<array_t<G, Id>, Extents, source.tiled_axes[N]...>,
                              allocation<array_t<G, Id>, Extents, source.slot>>
        build(ids<N...>);
    using type = decltype(build<decltype(extents(ids_below<source.rank()>{}))>(ids_below<source.tiled_axes.size>{}));
};

template <class G, int Position> struct node_parts {
    static constexpr node_header source = G::value.nodes[Position];
    static constexpr int first_step = [] {
        int steps = 0;
        for (int n = 0; n < Position; ++n) steps += G::value.body_sizes[n];
        return steps;
    }();
    template <int... Axis> static types<form_t<G, source.counts[Axis]>...> count_list(ids<Axis...>);
    template <int... N> static tasklet<decltype(step_of<G, first_step + N>())...> step_list(ids<N...>);
    using counts = decltype(count_list(ids_below<source.counts.size>{}));
    using body = decltype(step_list(ids_below<G::value.body_sizes[Position]>{}));
};

template <class G, int Position, node_kind = G::value.nodes[Position].kind> struct node_of_kind {
    using parts = node_parts<G, Position>;
    static constexpr auto write() {
        if constexpr (parts::source.combiner == none)
            return overwrite<parts::source.ordered>{};
        else
            return combine<ops::operation_with<parts::source.combiner>, parts::source.reduced,
                           parts::source.accumulates>{};
    }
    using type = map<typename parts::counts, typename parts::body, memlet_t<G, parts::source.write>, decltype(write())>;
};

template <class G, int Position> struct node_of_kind<G, Position, node_kind::library> {
    using parts = node_parts<G, Position>;
    template <int... N>
    static library_node<library::kind_with<parts::source.library>, typename parts::counts, typename parts::body,
                        memlet_t<G, parts::source.write>, parts::source.inputs[N]...>
        build(ids<N...>);
    using type = decltype(build(ids_below<parts::source.inputs.size>{}));
};

template <class G, int Position> struct node_of_kind<G, Position, node_kind::group> {
    using parts = node_parts<G, Position>;

    struct own_tiles : arrays_in<G, storage::tile> {
        static constexpr bool wanted(int id) {
            for (int n = 1; n <= parts::source.members && arrays_in<G, storage::tile>::wanted(id); ++n)
                if (G::value.memlets[G::value.nodes[Position + n].write].array == id) return true;
            return false;
        }
    };

    template <int At, int... N>
    static member<typename node_of_kind<G, At>::type, G::value.nodes[At].tiled_axes[N]...> member_at(ids<N...>);
    template <int... N>
    static group<typename parts::counts, typename list_builder<G, allocation_builder, own_tiles>::type,
                 decltype(member_at<Position + 1 + N>(ids_below<parts::source.counts.size>{}))...>
        build(ids<N...>);
    using type = decltype(build(ids_below<parts::source.members>{}));
};

template <class G, int Position> struct node_builder : node_of_kind<G, Position> {};

template <class G, int Id> struct symbol_builder {
    static constexpr auto build() {
        constexpr detail::atom source = G::value.atoms[Id];
        if constexpr (source.kind == atom_kind::extent)
            return symbol_is_extent<Id, source.a.constant, source.b.constant>{};
        else if constexpr (source.kind == atom_kind::scalar)
            return symbol_is_scalar<Id, source.a.constant>{};
        else
            return symbol_is_atom<Id, typename atom_builder<G, Id>::type>{};
    }
    using type = decltype(build());
};

template <class G, int Id> struct check_builder {
    static constexpr detail::check source = G::value.checks[Id];
    static constexpr axis_label label(const axis_origin& origin) {
        if (origin.array == none) return {};
        return {G::value.arrays[origin.array].number, G::value.arrays[origin.array].member, origin.axis, origin.whole};
    }
    template <int... Axis> static types<form_t<G, source.counts[Axis]>...> counts(ids<Axis...>);
    using type =
        check<check_label{source.failure, source.line, label(source.origins[0]), label(source.origins[1]),
                          source.may_broadcast},
              decltype(counts(ids_below<source.counts.size>{})), form_t<G, source.value>, form_t<G, source.low>,
              form_t<G, source.high>, form_t<G, source.extents[0]>, form_t<G, source.extents[1]>>;
};

template <class G, int Id> struct argument_builder {
    using type =
        argument<array_t<G, Id>, G::value.arrays[Id].written, G::value.arrays[Id].number, G::value.arrays[Id].member>;
};

template <class G, int Id> struct hazard_builder {
    static constexpr alias_hazard source = G::value.hazards[Id];
    using type = hazard<array_t<G, source.written>, array_t<G, source.read>, source.safe_in_place>;
};

template <class G> struct program_builder {
    struct fixed_atoms {
        static constexpr int count = G::value.atoms.size;
        static constexpr bool wanted(int id) { return !atom_varies<G>(id); }
    };

    struct outermost_nodes {
        static constexpr int count = G::value.nodes.size;
        static constexpr bool wanted(int id) { return G::value.nodes[id].tiled_axes.size == 0; }
    };

    static constexpr int at_least_one(int count) { return count > 1 ? count : 1; }

    static constexpr int rank = [] {
        int highest = 1;
        for (const detail::array& entry : G::value.arrays) highest = entry.rank() > highest ? entry.rank() : highest;
        return highest;
    }();

    static constexpr int arguments = [] {
        int count = 0;
        for (const detail::array& entry : G::value.arrays) count += entry.where == storage::argument ? 1 : 0;
        return count;
    }();

    template <template <class, int> class Builder, class Filter>
    using list_of = typename list_builder<G, Builder, Filter>::type;

    using type = program<
        frame<at_least_one(G::value.arrays.size), rank, at_least_one(arguments), at_least_one(G::value.atoms.size)>,
        list_of<argument_builder, arrays_in<G, storage::argument>>, list_of<symbol_builder, fixed_atoms>,
        list_of<check_builder, all_below<G::value.checks.size>>,
        list_of<hazard_builder, all_below<G::value.hazards.size>>,
        list_of<allocation_builder, arrays_in<G, storage::result>>,
        list_of<allocation_builder, arrays_in<G, storage::transient>>, list_of<node_builder, outermost_nodes>>;
};

template <class G> using program_of = typename program_builder<G>::type;

} // namespace memlet::detail::plan
