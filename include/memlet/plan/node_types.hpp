#pragma once

// Reads the nodes of a compacted graph off as types, with the arrays that they allocate. `G::value` is the frozen
// graph.

#include <memlet/graph/frozen.hpp>
#include <memlet/library/kinds.hpp>
#include <memlet/plan/affine_types.hpp>
#include <memlet/plan/list_builder.hpp>
#include <memlet/plan/types.hpp>

#include <type_traits>

namespace memlet::detail::plan {

template <class G, storage Where> struct arrays_in {
    static constexpr int count = G::value.arrays.size;
    static constexpr bool wanted(int id) { return G::value.arrays[id].where == Where && !G::value.arrays[id].by_value; }
};

template <class G, int Id, class = ids_below<array_builder<G, Id>::source.tiled_axes.size>> struct allocation_of;
template <class G, int Id, int... N> struct allocation_of<G, Id, ids<N...>> {
    using built = array_builder<G, Id>;
    using extents = typename affines_in<G, built>::type;
    using type = std::conditional_t<built::type::is_tile,
                                    allocation<typename built::type, extents, built::source.tiled_axes.items[N]...>,
                                    allocation<typename built::type, extents, built::source.slot>>;
};
template <class G, int Id> struct allocation_builder : allocation_of<G, Id> {};

template <class G, int Position> struct node_source {
    static constexpr node_header header = G::value.nodes[Position];
    static constexpr loop_counts exprs = header.counts;
    static constexpr int instructions = G::value.body_sizes[Position];
    static constexpr int first_instruction = [] {
        int before = 0;
        for (int n = 0; n < Position; ++n) before += G::value.body_sizes[n];
        return before;
    }();
};

template <class G, int Position> using counts_t = typename affines_in<G, node_source<G, Position>>::type;
template <class G, int Position>
using body_t = typename instructions_builder<G, node_source<G, Position>::first_instruction,
                                             ids_below<node_source<G, Position>::instructions>>::type;

/// Whether a tasklet ends in a subtraction, or in a conversion of one.
template <class G, int Position> constexpr bool subtracts() {
    using source = node_source<G, Position>;
    const instruction& last = G::value.instructions[source::first_instruction + source::instructions - 1];
    return (last.is(ops::code<ops::cast>) ? G::value.instructions[source::first_instruction + last.operands[0]] : last)
        .is(ops::code<ops::subtract>);
}

template <class G, int Position> constexpr auto map_of() {
    constexpr node_header header = node_source<G, Position>::header;
    using target = memlet_t<G, header.write>;
    using tuned = tuning<G::value.asked.lanes, G::value.asked.unrolling, header.mapping.outer, header.mapping.innermost,
                         header.as_map().role>;
    if constexpr (header.shares_ordered_axes())
        return map<counts_t<G, Position>, body_t<G, Position>, target,
                   reordered<header.ordered, header.as_map().shared_as, header.as_map().term>>{};
    else if constexpr (header.as_map().term != none)
        return map<counts_t<G, Position>, body_t<G, Position>, target,
                   add_up<header.ordered, header.as_map().term, subtracts<G, Position>(), tuned>>{};
    else if constexpr (header.combiner == none)
        return map<counts_t<G, Position>, body_t<G, Position>, target, overwrite<header.ordered, tuned>>{};
    else
        return map<counts_t<G, Position>, body_t<G, Position>, target,
                   combine<ops::combiner_with<header.combiner>, header.reduced, header.accumulates, tuned>>{};
}

template <class G, int Position, int... N> constexpr auto kind_of_node(ids<N...> /*further outputs*/) {
    using source = node_source<G, Position>;
    if constexpr (source::header.has_effects)
        return library::user_kind<
            library::callback_code<G::value.extensions[source::header.library_tag() - library::user::tag].invoke,
                                   G::value.extensions[source::header.library_tag() - library::user::tag].signature>>{};
    else if constexpr (source::header.library_tag() >= library::user::tag)
        return library::user_kind<typename user_code_of<G, source::header.library_tag() - library::user::tag>::type,
                                  memlet_t<G, source::header.as_library().more_writes.items[N]>...>{};
    else
        return library::kind_with<source::header.library_tag()>{};
}

template <class G, int Position, int... N, int... A>
constexpr auto library_node_of(ids<N...> /*inputs*/, ids<A...> /*attributes*/) {
    using source = node_source<G, Position>;
    using options = library_options<source::header.reduced, source::header.combiner, G::value.asked.expanded,
                                    G::value.asked.convolution_asked(), source::header.as_library().constants[A]...>;
    return library_node<decltype(kind_of_node<G, Position>(ids_below<source::header.as_library().more_writes.size>{})),
                        counts_t<G, Position>, body_t<G, Position>, memlet_t<G, source::header.write>, options,
                        source::header.as_library().inputs.items[N]...>{};
}

template <class G, int Position> constexpr auto writer_of() {
    if constexpr (node_source<G, Position>::header.kind == node_kind::library)
        return library_node_of<G, Position>(ids_below<node_source<G, Position>::header.as_library().inputs.size>{},
                                            ids_below<max_attributes>{});
    else
        return map_of<G, Position>();
}

template <class G, int Position, int... N> constexpr auto member_of(ids<N...> /*axes*/) {
    using source = node_source<G, Position>;
    return member<decltype(writer_of<G, Position>()),
                  along<source::header.tiled_axes.items[N], source::header.halo_along(N).first,
                        source::header.halo_along(N).last>...>{};
}

/// Whether the node at `position` writes an array that `is_wanted`.
template <class G, class Predicate> constexpr bool writes_any(int position, const Predicate& is_wanted) {
    const node_header& entry = G::value.nodes[position];
    bool found = entry.write != none && is_wanted(G::value.memlets[entry.write].array);
    if (entry.kind == node_kind::library)
        for (const int memlet : entry.as_library().more_writes)
            found = found || is_wanted(G::value.memlets[memlet].array);
    if (!entry.writes_in_tasklet) return found;
    int next = 0;
    for (int n = 0; n < position; ++n) next += G::value.body_sizes[n];
    for (const int end = next + G::value.body_sizes[position]; next < end && !found; ++next)
        if (const instruction& part = G::value.instructions[next]; part.kind == instruction_kind::write)
            found = is_wanted(G::value.memlets[part.code].array);
    return found;
}

template <class G, int Group> struct tiles_of : arrays_in<G, storage::tile> {
    static constexpr bool wanted(int id) {
        for (int n = 1; n <= G::value.nodes[Group].members() && arrays_in<G, storage::tile>::wanted(id); ++n)
            if (writes_any<G>(Group + n, [id](int written) { return written == id; })) return true;
        return false;
    }
};

template <class G, int Position, int... N, int... Sized>
constexpr auto group_of(ids<N...> /*members*/, ids<Sized...> /*axes*/) {
    using counts = counts_t<G, Position>;
    return group<counts, ids<node_source<G, Position>::header.as_group().tile_sizes.items[Sized]...>,
                 typename list_builder<G, allocation_builder, tiles_of<G, Position>>::type,
                 decltype(member_of<G, Position + 1 + N>(ids_below<counts::size>{}))...>{};
}

/// The position after the last node that the one at `position` holds.
template <class G> constexpr int end_of(int position) {
    int end = position + 1 + G::value.nodes[position].members();
    while (end < G::value.nodes.size && G::value.nodes[end].depth > G::value.nodes[position].depth) ++end;
    return end;
}

/// The nodes that stand directly in the scope at `Scope`, or in none.
template <class G, int Scope> struct nodes_in {
    static constexpr int count = Scope == none ? G::value.nodes.size : end_of<G>(Scope);
    static constexpr bool wanted(int id) {
        return id > Scope && G::value.nodes[id].tiled_axes.size == 0 &&
               G::value.nodes[id].depth == (Scope == none ? 0 : G::value.nodes[Scope].depth + 1);
    }
};

/// The transients whose life starts in the nodes from `Begin` up to `End`, and that are sized late or are not.
template <class G, int Begin, int End, bool Late> struct transients_from : arrays_in<G, storage::transient> {
    static constexpr bool wanted(int id) {
        if (!arrays_in<G, storage::transient>::wanted(id)) return false;
        bit_set context = 0;
        for (const detail::affine& extent : G::value.arrays[id].extents)
            context |= G::value.terms[extent.terms].context;
        if ((context != 0) != Late) return false;
        const bool takes_all = Begin == 0 && End == G::value.nodes.size;
        for (int first = 0; first < End && !takes_all; ++first)
            if (writes_any<G>(first, [id](int written) { return written == id; })) return first >= Begin;
        return takes_all;
    }
};

template <class G, int Position> struct late_check_builder {
    using label = typename label_builder<site_source<G, node_source<G, Position>::header.as_check().site>>::type;
    struct values {
        static constexpr auto exprs = [] {
            small_list<detail::affine, 6> all;
            while (all.size < 6)
                all.push(G::value.instructions[node_source<G, Position>::first_instruction + all.size].value);
            return all;
        }();
    };
    using type = check<label, counts_t<G, Position>, typename affines_in<G, values>::type>;
};

/// The symbols that the nodes in a loop use, and that follow its counter and no inner one.
template <class G, int Loop> struct symbols_of_loop {
    static constexpr int count = G::value.atoms.size;
    static constexpr auto used = [] {
        small_list<bool, count + 1> found;
        const auto mark = [&found](detail::affine expr) {
            for (int at = expr.terms; G::value.terms[at].context != 0; at = G::value.terms[at].rest)
                if (G::value.terms[at].symbol >= variable_count)
                    found[G::value.terms[at].symbol - variable_count] = true;
        };
        const auto mark_memlet = [&mark](int memlet) {
            for (const detail::affine& subscript : G::value.memlets[memlet].subscripts) mark(subscript);
        };
        bit_set inner = 0;
        int next = node_source<G, Loop + 1>::first_instruction;
        for (int n = Loop + 1, end = end_of<G>(Loop); n < end; ++n) {
            const node_header& entry = G::value.nodes[n];
            if (entry.kind == node_kind::loop) inner |= bit(entry.counter());
            for (const detail::affine& own : entry.counts) mark(own);
            if (entry.write != none) mark_memlet(entry.write);
            if (entry.kind == node_kind::library)
                for (const int memlet : entry.as_library().more_writes) mark_memlet(memlet);
            for (const int last = next + G::value.body_sizes[n]; next < last; ++next) {
                const instruction& part = G::value.instructions[next];
                if (part.kind == instruction_kind::read || part.kind == instruction_kind::write) mark_memlet(part.code);
                if (part.kind == instruction_kind::symbolic) mark(part.value);
            }
        }
        // An atom is made of earlier ones.
        for (int id = count - 1; id >= 0; --id) {
            if (!found[id]) continue;
            const detail::atom& whole = G::value.atoms[id];
            mark(whole.a), mark(whole.b);
            const bit_set context = G::value.terms[whole.a.terms].context | G::value.terms[whole.b.terms].context;
            found[id] = is_loop_symbol<G>(id) && has(context, G::value.nodes[Loop].counter()) && (context & inner) == 0;
        }
        return found;
    }();
    static constexpr bool wanted(int id) { return used[id]; }
};

template <class Count, class... Symbols> iterations<Count, Symbols...> iterations_of(types<Symbols...>);

template <class G, int Position> struct node_builder;

template <class G, int Position> constexpr auto scope_of() {
    constexpr node_header header = node_source<G, Position>::header;
    using count = type_at<0, counts_t<G, Position>>;
    using nodes = typename list_builder<G, node_builder, nodes_in<G, Position>>::type;
    if constexpr (header.kind == node_kind::branch) {
        return branch<count, nodes>{};
    } else if constexpr (header.kind == node_kind::repeat) {
        return repeat<count, nodes>{};
    } else {
        using symbols = typename list_builder<G, loop_symbol_builder, symbols_of_loop<G, Position>>::type;
        using counted = decltype(iterations_of<count>(symbols{}));
        if constexpr (header.axis(0).mapping == mapping_kind::serial)
            return loop<header.counter(), counted, nodes>{};
        else
            return parallel_loop<
                header.counter(), counted, nodes,
                typename list_builder<G, allocation_builder,
                                      transients_from<G, Position + 1, end_of<G>(Position), false>>::type>{};
    }
}

/// Whether the counts of a node or its members, or the extents of what they write, cannot be known at the call.
template <class G> constexpr bool is_sized_late(int position) {
    bit_set context = 0;
    for (int n = position; n <= position + G::value.nodes[position].members(); ++n) {
        for (const detail::affine& count : G::value.nodes[n].counts) context |= G::value.terms[count.terms].context;
        writes_any<G>(n, [&context](int written) {
            for (const detail::affine& extent : G::value.arrays[written].extents)
                context |= G::value.terms[extent.terms].context;
            return false;
        });
    }
    return context != 0;
}

template <class G, int Position> struct node_builder {
    static constexpr node_header header = node_source<G, Position>::header;

    static constexpr auto build_work() {
        if constexpr (header.writes())
            return writer_of<G, Position>();
        else
            return group_of<G, Position>(ids_below<header.members()>{}, ids_below<header.as_group().tile_sizes.size>{});
    }

    static constexpr auto build() {
        if constexpr (header.is_scope())
            return scope_of<G, Position>();
        else if constexpr (header.kind == node_kind::barrier)
            return barrier{};
        else if constexpr (header.kind == node_kind::check)
            return typename late_check_builder<G, Position>::type{};
        else if constexpr (header.is_setup())
            return setup<decltype(build_work())>{};
        else if constexpr (is_sized_late<G>(Position))
            return late<decltype(build_work()),
                        typename list_builder<G, allocation_builder,
                                              transients_from<G, Position, end_of<G>(Position), true>>::type>{};
        else
            return build_work();
    }
    using bare = decltype(build());
    using type = std::conditional_t<header.is_resident(), resident<bare, header.is_solo()>, bare>;
};

} // namespace memlet::detail::plan
