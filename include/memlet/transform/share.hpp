#pragma once

// Two maps that compute the same transient from unchanged inputs become one. Each first drops the rows that no reader
// needs, since lowering gives a reduction all the rows that its own operands allow.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail {

constexpr bool compute_the_same(const graph& g, const node& a, const node& b) {
    return a.body == b.body && a.kind == b.kind && (a.kind != node_kind::library || a.as_library() == b.as_library()) &&
           a.counts == b.counts && a.reduced == b.reduced && a.combiner == b.combiner &&
           g.memlets[a.write].subscripts == g.memlets[b.write].subscripts;
}

constexpr void read_instead(graph& g, list<usage>& uses, int old_array, int new_array) {
    const substitution unchanged;
    for (const int position : list<int>(uses[old_array].readers)) {
        node reader{g.nodes[position], {}};
        tasklet_builder builder(g);
        list<int> ids;
        for (const instruction& entry : g.nodes[position].body) {
            const bool moves = entry.kind == instruction_kind::read && g.array_of(entry.code) == old_array;
            ids.push(moves ? builder.read(g.memlet_at(new_array, g.memlets[entry.code].subscripts))
                           : builder.copy(entry, ids, unchanged));
        }
        builder.install(reader, ids);
        replace_node(g, uses, position, std::move(reader));
    }
}

/// Whether `lesser` is a minimum of all that `count` is a minimum of. Either may be kept from going below 0.
constexpr bool is_minimum_of(const algebra& symbols, affine lesser, affine count) {
    const auto only_atom = [&](affine expr, atom_kind kind) -> const atom* {
        const term& only = symbols.terms[expr.terms];
        const bool is_atom =
            expr.constant == 0 && only.coefficient == 1 && only.rest == 0 && only.symbol >= variable_count;
        return is_atom && symbols.atom_of(only.symbol).kind == kind ? &symbols.atom_of(only.symbol) : nullptr;
    };
    if (lesser == count) return true;
    if (lesser.is(0)) return symbols.is_at_most({}, count);
    if (const atom* parts = only_atom(lesser, atom_kind::max);
        parts != nullptr && is_minimum_of(symbols, parts->a, count) && is_minimum_of(symbols, parts->b, count))
        return true;
    if (const atom* parts = only_atom(count, atom_kind::max);
        parts != nullptr && (is_minimum_of(symbols, lesser, parts->a) || is_minimum_of(symbols, lesser, parts->b)))
        return true;
    if (const atom* parts = only_atom(count, atom_kind::min))
        return is_minimum_of(symbols, lesser, parts->a) && is_minimum_of(symbols, lesser, parts->b);
    const atom* parts = only_atom(lesser, atom_kind::min);
    return parts != nullptr && (is_minimum_of(symbols, parts->a, count) || is_minimum_of(symbols, parts->b, count));
}

/// The count with which all readers run along an axis of an array, if they agree.
constexpr bound count_of_readers(const graph& g, const list<usage>& uses, int array, int axis) {
    bound found;
    for (const int position : uses[array].readers) {
        const node& reader = g.nodes[position];
        for (const instruction& entry : reader.body) {
            if (entry.kind != instruction_kind::read || g.array_of(entry.code) != array) continue;
            const int own = g.symbols.bare_variable(g.memlets[entry.code].subscripts[axis]);
            if (own == none || (found.known && found.value != reader.counts[own])) return {};
            found = {reader.counts[own], true};
        }
    }
    return {found.value, found.known && g.symbols.variables(found.value) == 0 && g.symbols.context(found.value) == 0};
}

template <class MayChange>
constexpr int drop_unread_rows(graph& g, const list<usage>& uses, node_range range, const MayChange& may_change) {
    int changes = 0;
    for (int position = range.end - 1; position >= range.begin; --position) {
        node& map = g.nodes[position];
        if (map.kind != node_kind::map || !may_change(g.target_of(map)) ||
            sole_producer(g, uses, g.target_of(map)) != position)
            continue;
        array& target = g.arrays[g.target_of(map)];
        for (int axis = 0; axis < target.rank() && !target.is_padded; ++axis) {
            const int own = g.symbols.bare_variable(g.memlets[map.write].subscripts[axis]);
            const bound needed = count_of_readers(g, uses, g.target_of(map), axis);
            if (own == none || !needed.known || needed.value == map.counts[own] ||
                !is_minimum_of(g.symbols, needed.value, map.counts[own]) || !g.symbols.is_at_most({}, needed.value))
                continue;
            target.extents[axis] = map.counts[own] = needed.value;
            ++changes;
        }
    }
    return changes;
}

/// Among some nodes, and for the arrays that `may_change`. Returns the count of changes.
template <class MayChange> constexpr int share_maps(graph& g, node_range range, const MayChange& may_change) {
    list<usage> uses = usage_of_arrays(g);
    int changes = drop_unread_rows(g, uses, range, may_change);
    for (int position = range.begin; position < range.end; ++position) {
        const node& later = g.nodes[position];
        if (!later.writes()) continue;
        const int transient = g.target_of(later);
        if (!may_change(transient) || sole_producer(g, uses, transient) != position) continue;
        const bool is_recomputed = g.arrays[transient].is_recomputed;
        // An equal map reads the same arrays, so only the other readers of one of them are candidates.
        int input = none;
        for (const instruction& entry : later.body)
            if (entry.kind == instruction_kind::read) input = g.array_of(entry.code);
        int twin = none;
        for (int n = 0; input != none && twin == none && n < uses[input].readers.size(); ++n) {
            const int earlier = uses[input].readers[n];
            if (earlier < position && earlier >= range.begin && g.nodes[earlier].writes() &&
                compute_the_same(g, g.nodes[earlier], later) &&
                g.arrays[g.target_of(g.nodes[earlier])].is_recomputed == is_recomputed &&
                sole_producer(g, uses, g.target_of(g.nodes[earlier])) == earlier && can_delay(g, earlier, position))
                twin = g.target_of(g.nodes[earlier]);
        }
        if (twin == none) continue;
        g.arrays[twin].pinned = g.arrays[twin].pinned || g.arrays[transient].pinned;
        g.arrays[twin].is_padded = g.arrays[twin].is_padded || g.arrays[transient].is_padded;
        if (g.arrays[twin].wanted == wish::none) g.arrays[twin].wanted = g.arrays[transient].wanted;
        read_instead(g, uses, transient, twin);
        remove_node(g, uses, position);
        ++changes;
    }
    sweep_removed_nodes(g);
    return changes;
}

} // namespace memlet::detail
