#pragma once

// Removes a copy by having its producers write to the destination, or else by having its readers use the source.

#include <memlet/analysis/cost_model.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/library/operands.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

/// Has an array that is built in several steps and then only copied be built at the destination instead.
constexpr bool build_in_place(graph& g, list<usage>& uses, int position) {
    const node copy = g.nodes[position];
    const int read = copy.body[0].code;
    const int source = g.array_of(read);
    const int target = g.target_of(copy);
    const array& built = g.arrays[source];
    if (built.where != storage::transient || built.is_loaded || built.pinned || built.is_padded || source == target ||
        sole_producer(g, uses, source) != none || !spans_array(g, read, copy.counts) || g.is_sized_late(target) ||
        g.memlets[copy.write].context != 0 || !library::can_address(g, copy.write))
        return false;
    const int first = uses[source].writers[0];
    for (const int user : uses[source].readers)
        if (user > position) return false;
    if (uses[source].writers.back() > position || g.nodes[first].depth != copy.depth ||
        !g.nodes[first].has_one_output())
        return false;
    for (int n = first; n < position; ++n) {
        const node& between = g.nodes[n];
        if (between.kind == node_kind::removed) continue;
        if (between.kind == node_kind::check || reads(g, between, target) || g.writes_to(between, target)) return false;
    }
    // One strided copy is cheaper than strided accesses in every iteration of a loop.
    bool is_strided = copy.counts.size > 0 && g.arrays[target].where != storage::transient;
    for (int axis = 0; axis < copy.counts.size; ++axis)
        is_strided = is_strided && stride_penalty(g, copy.write, axis) >= crossing_rows;
    for (const int writer : uses[source].writers)
        if (is_strided && g.nodes[writer].depth > copy.depth &&
            count_of(g.memlets[g.nodes[writer].write].axes) == copy.counts.size)
            return false;
    const auto relocate = [&](memlet_entry& place) {
        if (place.array != source) return;
        const substitution axes = solve_axes(g, read, g.memlet_at(source, place.subscripts));
        place = g.memlets[renamed(g, copy.write, axes)];
    };
    for (int n = first; n < position; ++n)
        if (g.nodes[n].writes() && (g.target_of(g.nodes[n]) == source || reads(g, g.nodes[n], source)))
            g.nodes[n] = rewritten(g, g.nodes[n], {}, relocate);
    g.nodes[position].kind = node_kind::removed;
    uses = usage_of_arrays(g);
    return true;
}

/// Whether those among `readers` that need strides would find them in the source of a copy.
constexpr bool suits_libraries(const graph& g, const list<int>& readers, const node& copy) {
    for (const int reader : readers)
        if (g.nodes[reader].kind == node_kind::library) return library::is_operand(g, copy.body, 0);
    return true;
}

constexpr int remove_copies(graph& g) {
    list<usage> uses = usage_of_arrays(g);
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (!is_copy(g.nodes[position])) continue;
        const int target = g.target_of(g.nodes[position]);
        redirected_producer producer = redirect_producer(g, uses, position, g.nodes[position].body[0].code);
        if (producer.position != none &&
            (producer.writer.kind == node_kind::map || library::can_address(g, producer.writer.write))) {
            replace_consumer(g, uses, position, producer);
            ++changes;
        } else if (build_in_place(g, uses, position)) {
            ++changes;
            continue;
        }
        const bool has_readers_only = is_copy(g.nodes[position]) && sole_producer(g, uses, target) == position;
        if (has_readers_only && !g.arrays[target].pinned && g.arrays[target].wanted != wish::kept &&
            suits_libraries(g, uses[target].readers, g.nodes[position]) &&
            inline_producer(g, uses, position) == obstacle::none)
            ++changes;
    }
    sweep_removed_nodes(g);
    return changes;
}

} // namespace memlet::detail::passes
