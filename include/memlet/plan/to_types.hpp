#pragma once

// Reads a whole compacted graph off as a plan::program. `G::value` is the frozen graph.

#include <memlet/graph/frozen.hpp>
#include <memlet/plan/affine_types.hpp>
#include <memlet/plan/list_builder.hpp>
#include <memlet/plan/node_types.hpp>
#include <memlet/plan/split_graph.hpp>
#include <memlet/plan/types.hpp>

namespace memlet::detail::plan {

template <class G, int Id> struct table_builder {
    using built = array_builder<G, Id>;
    static constexpr int words = [] {
        std::int64_t count = kind_of(built::source.type) == number_kind::complex ? 2 : 1;
        for (const detail::affine& extent : built::exprs) count *= extent.constant;
        return static_cast<int>(count);
    }();

    template <int... N> static constexpr auto build(ids<N...> /*words*/) {
        return table<typename built::type, typename affines_in<G, built>::type,
                     G::value.constants.items[built::source.slot + N]...>{};
    }
    using type = decltype(build(ids_below<words>{}));
};

template <class G, int Id> struct symbol_builder {
    static constexpr auto build() {
        constexpr detail::atom source = G::value.atoms[Id];
        if constexpr (source.kind == atom_kind::extent)
            return symbol_is_extent<Id, source.a.constant, source.b.constant>{};
        else if constexpr (source.kind == atom_kind::scalar)
            return symbol_is_scalar<Id, source.a.constant>{};
        else if constexpr (source.kind == atom_kind::threads)
            return symbol_is_threads<Id>{};
        else
            return symbol_is_atom<Id, typename atom_builder<G, Id>::type>{};
    }
    using type = decltype(build());
};

template <class G, int Id> struct check_builder {
    static constexpr detail::check source = G::value.checks[Id];
    struct counts {
        static constexpr loop_counts exprs = source.counts;
    };
    struct values {
        static constexpr small_list<detail::affine, 6> exprs{
            {source.value, source.low, source.high, source.extents[0], source.extents[1], source.margin}, 6};
    };
    struct site {
        static constexpr check_label label = label_of(G::value.arrays, source.site());
    };
    using label = typename label_builder<site>::type;
    using type = check<label, typename affines_in<G, counts>::type, typename affines_in<G, values>::type>;
};

template <class G, int Id> struct argument_builder {
    using built = array_builder<G, Id>;
    using type = argument<typename built::type, built::source.written, built::source.number, built::source.member,
                          built::source.is_padded>;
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

    static constexpr int counters = [] {
        int count = 1;
        for (const node_header& entry : G::value.nodes) count = entry.counter() >= count ? entry.counter() + 1 : count;
        return count;
    }();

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

    static constexpr bool may_fail = [] {
        bool checks = false;
        for (const node_header& entry : G::value.nodes) checks = checks || entry.kind == node_kind::check;
        for (const detail::atom& entry : G::value.atoms) checks = checks || entry.kind == atom_kind::inside;
        return checks && G::value.sites.size > 0;
    }();

    template <template <class, int> class Builder, class Filter>
    using list_of = typename list_builder<G, Builder, Filter>::type;

    using type = program<frame<at_least_one(G::value.arrays.size), rank, at_least_one(arguments),
                               at_least_one(G::value.atoms.size), counters>,
                         list_of<argument_builder, arrays_in<G, storage::argument>>,
                         list_of<symbol_builder, fixed_atoms>, list_of<check_builder, all_below<G::value.checks.size>>,
                         list_of<hazard_builder, all_below<G::value.hazards.size>>,
                         list_of<allocation_builder, arrays_in<G, storage::result>>,
                         list_of<allocation_builder, transients_from<G, 0, G::value.nodes.size, false>>,
                         list_of<table_builder, arrays_in<G, storage::table>>, list_of<node_builder, nodes_in<G, none>>,
                         may_fail>;
};

#if defined(__NVCC__)
template <class G> using program_of = typename program_builder<split_graph<G>>::type;
#else
template <class G> using program_of = typename program_builder<G>::type;
#endif

} // namespace memlet::detail::plan
