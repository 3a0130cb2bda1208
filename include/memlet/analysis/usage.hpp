#pragma once

// Which nodes read and write an array, and which nodes a scope holds.

#include <memlet/analysis/cost_model.hpp>
#include <memlet/analysis/shapes.hpp>
#include <memlet/graph/graph.hpp>

namespace memlet::detail {

/// Calls `visitor` with each affine expression of a node that has some of the context `wanted`.
template <class Visitor>
constexpr void for_each_affine(const graph& g, const node& user, bit_set wanted, const Visitor& visitor) {
    const auto visit = [&](affine expr) {
        if ((g.symbols.context(expr) & wanted) != 0) visitor(expr);
    };
    const auto visit_memlet = [&](int memlet) {
        if ((g.memlets[memlet].context & wanted) == 0) return;
        for (const affine expr : coordinates(g.memlets[memlet].subscripts)) visit(expr);
    };
    const auto visit_output = [&](int memlet) {
        visit_memlet(memlet);
        for (const affine& extent : g.arrays[g.array_of(memlet)].extents) visit(extent);
    };
    for (const affine& count : user.counts) visit(count);
    for (const instruction& entry : user.body) {
        if (entry.kind == instruction_kind::read) visit_memlet(entry.code);
        if (entry.kind == instruction_kind::write) visit_output(entry.code);
        if (entry.kind == instruction_kind::symbolic) visit(entry.value);
    }
    if (user.write != none) visit_output(user.write);
}

constexpr bit_set context_of(const graph& g, const node& user) {
    bit_set context = 0;
    if (g.has_context())
        for_each_affine(g, user, ~bit_set{0}, [&](affine expr) { context |= g.symbols.context(expr); });
    return context;
}

/// Calls `visitor` with each load in the subscripts and counts of a node.
template <class Visitor> constexpr void for_each_load(const graph& g, const node& user, const Visitor& visitor) {
    if (g.has_context())
        for_each_affine(g, user, reads_data, [&](affine expr) { g.symbols.for_each_load(expr, visitor); });
}

/// The memlets that a node reads, in its tasklet and in its affine expressions.
constexpr list<int> reads_of(graph& g, const node& reader) {
    list<int> memlets;
    for (const instruction& entry : reader.body)
        if (entry.kind == instruction_kind::read) memlets.push(entry.code);
    for_each_load(g, reader, [&](const atom& loaded) {
        memlets.push_unique(g.memlet_at(loaded.tag, g.symbols.position_of(loaded)));
    });
    return memlets;
}

constexpr bool loads(const graph& g, const node& reader, int array) {
    bool found = false;
    if (g.arrays[array].is_loaded)
        for_each_load(g, reader, [&](const atom& loaded) { found = found || loaded.tag == array; });
    return found;
}

/// Whether a node may look at an array that is none of its operands, as the caller's code may at the caller's own.
constexpr bool observes(const graph& g, const node& user, int array) {
    return user.has_effects && g.arrays[array].where == storage::argument && g.arrays[array].written;
}

constexpr bool reads(const graph& g, const node& reader, int array) {
    if (observes(g, reader, array)) return true;
    for (const instruction& entry : reader.body)
        if (entry.kind == instruction_kind::read && g.array_of(entry.code) == array) return true;
    return (reader.accumulates && g.writes_to(reader, array)) || loads(g, reader, array);
}

/// The position after the last node that the one at `position` holds.
constexpr int end_of(const graph& g, int position) {
    int end = position + 1 + g.nodes[position].members();
    while (end < g.nodes.size() && g.nodes[end].depth > g.nodes[position].depth) ++end;
    return end;
}

/// The scope that holds the node at `position` directly, or `none`.
constexpr int parent_of(const graph& g, int position) {
    const int depth = g.nodes[position].depth;
    if (depth == 0) return none;
    while (g.nodes[position].depth >= depth) --position;
    return position;
}

/// Positions of the nodes that touch one array. The writers are in order.
struct usage {
    list<int> writers, readers;
};

constexpr void note_uses(const graph& g, list<usage>& uses, int position) {
    const node& user = g.nodes[position];
    if (user.kind == node_kind::removed || user.kind == node_kind::group) return;
    for_each_load(g, user, [&](const atom& loaded) { uses[loaded.tag].readers.push_unique(position); });
    if (!user.writes()) return;
    for (int id = 0; user.has_effects && id < uses.size(); ++id)
        if (observes(g, user, id)) uses[id].readers.push_unique(position);
    const auto note_output = [&](int memlet) {
        usage& users = uses[g.array_of(memlet)];
        if (user.accumulates) users.readers.push_unique(position);
        if (user.writes_in_tasklet && users.writers.contains(position)) return;
        int at = users.writers.push(position);
        for (; at > 0 && users.writers[at - 1] > position; --at) users.writers[at] = users.writers[at - 1];
        users.writers[at] = position;
    };
    if (user.has_one_output())
        note_output(user.write);
    else
        for (const int memlet : user.outputs()) note_output(memlet);
    for (const instruction& entry : user.body)
        if (entry.kind == instruction_kind::read) uses[g.array_of(entry.code)].readers.push_unique(position);
}

constexpr list<usage> usage_of_arrays(const graph& g) {
    list<usage> uses(g.arrays.size());
    for (int n = 0; n < g.nodes.size(); ++n) note_uses(g, uses, n);
    return uses;
}

/// Whether a read is sound even where the other axes of its node are empty.
constexpr bool reads_whole_array(const graph& g, const list<usage>& uses, int memlet, const loop_counts& counts) {
    const int id = g.array_of(memlet);
    if (!runs_over_extents(g, memlet, counts) || g.is_sized_late(id)) return false;
    if (g.arrays[id].where == storage::argument || g.arrays[id].where == storage::table) return true;
    if (uses[id].writers.empty()) return false;
    const node& first = g.nodes[uses[id].writers[0]];
    if (g.target_of(first) != id) return true;
    return is_permutation(g, first.write) && runs_over_extents(g, first.write, first.counts) &&
           (g.memlets[first.write].axes | first.reduced) == first.all_axes();
}

/// The one node that computes a transient and nothing else, if its subscripts are simply its axes; else `none`. Graphs
/// never read an element that was not written, so every read of such a transient names one point of that node.
constexpr int sole_producer(const graph& g, const list<usage>& uses, int array) {
    const bool is_own = g.arrays[array].where == storage::transient || g.arrays[array].where == storage::tile;
    if (!is_own || g.arrays[array].is_loaded || uses[array].writers.size() != 1) return none;
    const int position = uses[array].writers[0];
    const node& producer = g.nodes[position];
    const bool simple = producer.kind != node_kind::removed && producer.ordered == 0 && !producer.accumulates &&
                        producer.has_one_output() && !producer.has_effects;
    return simple && is_permutation(g, producer.write) ? position : none;
}

} // namespace memlet::detail
