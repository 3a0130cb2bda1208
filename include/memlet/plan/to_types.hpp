#pragma once

// Reads a whole compacted graph off as a plan::program. `G::value` is the frozen graph.

#include <memlet/graph/frozen.hpp>
#include <memlet/library/kinds.hpp>
#include <memlet/plan/form_types.hpp>
#include <memlet/plan/types.hpp>

#include <type_traits>

namespace memlet::detail::plan {

template <class Filter> struct wanted_ids {
    static constexpr auto value = [] {
        small_list<int, Filter::count + 1> chosen;
        for (int id = 0; id < Filter::count; ++id)
            if (Filter::wanted(id)) chosen.push(id);
        return chosen;
    }();
};

/// `types<Builder<G, id>::type...>` for each id that `Filter::wanted` accepts.
template <class G, template <class, int> class Builder, class Filter, class = ids_below<wanted_ids<Filter>::value.size>>
struct list_builder;
template <class G, template <class, int> class Builder, class Filter, int... N>
struct list_builder<G, Builder, Filter, ids<N...>> {
    using type = types<typename Builder<G, wanted_ids<Filter>::value.items[N]>::type...>;
};

template <int Count> struct all_below {
    static constexpr int count = Count;
    static constexpr bool wanted(int /*id*/) { return true; }
};

template <class G, storage Where> struct arrays_in {
    static constexpr int count = G::value.arrays.size;
    static constexpr bool wanted(int id) { return G::value.arrays[id].where == Where && !G::value.arrays[id].by_value; }
};

template <class G, int Id, class = ids_below<array_builder<G, Id>::source.tiled_axes.size>> struct allocation_of;
template <class G, int Id, int... N> struct allocation_of<G, Id, ids<N...>> {
    using built = array_builder<G, Id>;
    using extents = typename forms_in<G, built>::type;
    using type = std::conditional_t<built::type::is_tile,
                                    allocation<typename built::type, extents, built::source.tiled_axes.items[N]...>,
                                    allocation<typename built::type, extents, built::source.slot>>;
};
template <class G, int Id> struct allocation_builder : allocation_of<G, Id> {};

template <class G, int Position> struct node_source {
    static constexpr node_header header = G::value.nodes[Position];
    static constexpr loop_counts forms = header.counts;
    static constexpr int steps = G::value.body_sizes[Position];
    static constexpr int first_step = [] {
        int before = 0;
        for (int n = 0; n < Position; ++n) before += G::value.body_sizes[n];
        return before;
    }();
};

template <class G, int Position> using counts_t = typename forms_in<G, node_source<G, Position>>::type;
template <class G, int Position>
using body_t =
    typename steps_builder<G, node_source<G, Position>::first_step, ids_below<node_source<G, Position>::steps>>::type;

template <class G, int Position> constexpr auto map_of() {
    constexpr node_header header = node_source<G, Position>::header;
    using target = memlet_t<G, header.write>;
    if constexpr (header.combiner == none)
        return map<counts_t<G, Position>, body_t<G, Position>, target, overwrite<header.ordered>>{};
    else
        return map<counts_t<G, Position>, body_t<G, Position>, target,
                   combine<ops::operation_with<header.combiner>, header.reduced, header.accumulates>>{};
}

template <class G, int Position, int... N> constexpr auto library_node_of(ids<N...> /*inputs*/) {
    using source = node_source<G, Position>;
    return library_node<library::kind_with<source::header.library>, counts_t<G, Position>, body_t<G, Position>,
                        memlet_t<G, source::header.write>, source::header.inputs.items[N]...>{};
}

template <class G, int Position, int... N> constexpr auto member_of(ids<N...> /*axes*/) {
    return member<decltype(map_of<G, Position>()), node_source<G, Position>::header.tiled_axes.items[N]...>{};
}

template <class G, int Group> struct tiles_of : arrays_in<G, storage::tile> {
    static constexpr bool wanted(int id) {
        for (int n = 1; n <= G::value.nodes[Group].members && arrays_in<G, storage::tile>::wanted(id); ++n)
            if (G::value.memlets[G::value.nodes[Group + n].write].array == id) return true;
        return false;
    }
};

template <class G, int Position, int... N> constexpr auto group_of(ids<N...> /*members*/) {
    using counts = counts_t<G, Position>;
    return group<counts, typename list_builder<G, allocation_builder, tiles_of<G, Position>>::type,
                 decltype(member_of<G, Position + 1 + N>(ids_below<counts::size>{}))...>{};
}

template <class G, int Position> struct node_builder {
    static constexpr auto build() {
        constexpr node_header header = node_source<G, Position>::header;
        if constexpr (header.kind == node_kind::map)
            return map_of<G, Position>();
        else if constexpr (header.kind == node_kind::library)
            return library_node_of<G, Position>(ids_below<header.inputs.size>{});
        else
            return group_of<G, Position>(ids_below<header.members>{});
    }
    using type = decltype(build());
};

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

template <class G> constexpr axis_label label_of(const axis_origin& origin) {
    if (origin.array == none) return {};
    return {G::value.arrays[origin.array].number, G::value.arrays[origin.array].member, origin.axis, origin.whole};
}

template <class G, int Id> struct check_builder {
    static constexpr detail::check source = G::value.checks[Id];
    struct counts {
        static constexpr loop_counts forms = source.counts;
    };
    struct values {
        static constexpr small_list<detail::affine, 5> forms{
            {source.value, source.low, source.high, source.extents[0], source.extents[1]}, 5};
    };
    static constexpr check_label label{source.failure, source.line, label_of<G>(source.origins[0]),
                                       label_of<G>(source.origins[1]), source.may_broadcast};
    using type = check<label, typename forms_in<G, counts>::type, typename forms_in<G, values>::type>;
};

template <class G, int Id> struct argument_builder {
    using built = array_builder<G, Id>;
    using type = argument<typename built::type, built::source.written, built::source.number, built::source.member>;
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
