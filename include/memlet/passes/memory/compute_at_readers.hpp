#pragma once

// A reader may pick only a few elements of a transient with more axes than it has itself, such as some entries of a
// product. The call then computes just those, unless it would pick so many that computing all is cheaper.
//
//     map i, j, k: t(i, j) = sum of a(i, k) b(j, k)          map p, k: s(p) = sum of a(row(p), k) b(col(p), k)
//     map p: y(p) = f(t(row(p), col(p)))                     map p: y(p) = f(s(p))

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/split_by_divisor.hpp>

namespace memlet::detail::passes {

/// An element costs this much more on its own than as part of a whole array.
inline constexpr int cost_of_a_sample = 8;

/// The one instruction with which `reader` picks from the target of `producer`, or `none`.
constexpr int picking_read(graph& g, const node& reader, const node& producer) {
    const int transient = g.target_of(producer);
    if (reader.kind != node_kind::map || !is_rectangular(g, reader) || loads(g, reader, g.target_of(reader)))
        return none;
    int found = none;
    for (int n = 0; n < reader.body.size(); ++n) {
        if (reader.body[n].kind != instruction_kind::read || g.array_of(reader.body[n].code) != transient) continue;
        if (found != none) return none;
        found = n;
    }
    const int axes = found == none ? 0 : count_of(reader.body[found].axes);
    // It may also pick whole rows of a matrix that is widened, as an embedding does.
    bool widens = false;
    for (const instruction& entry : producer.body)
        widens = widens || (producer.is_plain_map() && is_narrow_matrix(entry, producer.body.back().type));
    return axes > 0 && axes < count_of(g.memlets[producer.write].axes) + (widens ? 1 : 0) &&
                   (g.memlets[reader.body[found].code].context & reads_data) != 0
               ? found
               : none;
}

constexpr affine points_of(algebra& symbols, const node& map) {
    affine points{1};
    for (int axis = 0; axis < map.counts.size; ++axis)
        if (!has(map.reduced, axis)) points = symbols.multiply(points, map.counts[axis]);
    return points;
}

constexpr bool compute_at_reader(graph& g, const list<usage>& uses, int position) {
    algebra& symbols = g.symbols;
    node whole = g.nodes[position];
    const int transient = g.target_of(whole);
    const array& held = g.arrays[transient];
    if (sole_producer(g, uses, transient) != position || uses[transient].readers.size() != 1 || held.is_padded ||
        held.pinned || held.wanted != wish::none || !is_rectangular(g, whole) || g.is_sized_late(transient) ||
        is_small(whole.counts, 1 << 16) || whole.named_axes.size > 0 || whole.body.back().axes != whole.all_axes())
        return false;
    const int user = uses[transient].readers[0];
    const int read = picking_read(g, g.nodes[user], whole);
    if (read == none || !can_delay(g, position, user) || (context_of(g, whole) & ~any_counter) != 0) return false;
    for (const affine& count : g.nodes[user].counts)
        if (symbols.context(count) != 0) return false;

    node picks = extract_instruction(g, g.nodes[user], read);
    substitution axes = solve_axes(g, whole.write, picks.body[0].code);
    node samples = picks;
    for (int axis = 0; axis < whole.counts.size; ++axis) {
        if (!has(whole.reduced, axis)) continue;
        axes.bind(axis, symbols.variable(samples.counts.size));
        samples.reduced |= bit(samples.counts.size);
        samples.counts.push(whole.counts[axis]);
    }
    samples.line = whole.line, samples.combiner = whole.combiner;
    tasklet_builder builder(g);
    samples.body = builder.finish(builder.copy(whole.body, axes).back());

    affine needs_all = symbols.apply(atom_kind::exceeds, symbols.scale(points_of(symbols, picks), cost_of_a_sample),
                                     points_of(symbols, whole));
    // A sum with no terms would not check the subscripts.
    for (bit_set rest = whole.reduced; rest != 0; rest &= rest - 1)
        needs_all = symbols.max(needs_all, symbols.apply(atom_kind::exceeds, {1}, whole.counts[lowest(rest)]));
    // Unused, it takes no memory.
    affine& rows = g.arrays[transient].extents[0];
    rows = symbols.multiply(rows, needs_all);
    list<node> nodes;
    nodes.push(start_of_life(g, g.target_of(picks), picks.depth, picks.line));
    nodes.push(scope_node(node_kind::branch, needs_all, whole.depth, whole.line));
    ++nodes[nodes.push(whole)].depth;
    ++nodes[nodes.push(picks)].depth;
    nodes.push(scope_node(node_kind::branch, symbols.subtract({1}, needs_all), whole.depth, whole.line));
    ++nodes[nodes.push(samples)].depth;
    g.nodes[position].kind = node_kind::removed;
    splice(g, user, user, nodes);
    sweep_removed_nodes(g);
    return true;
}

/// A matrix that is widened from blocks and reshaped can then be computed by its reader, here or in a product.
constexpr void merge_widened_blocks(graph& g) {
    for (node& map : g.nodes) {
        if (!map.is_plain_map() || g.arrays[g.target_of(map)].where != storage::transient || map.counts.size < 3 ||
            kind_of(map.body.back().type) != number_kind::real || is_scheduled(g, map) || g.asked.target.is_device)
            continue;
        // Pixels have no such scale.
        bool widens = false, is_scaled = false;
        for (const instruction& entry : map.body) {
            widens = widens || is_narrow_matrix(entry, map.body.back().type);
            is_scaled = is_scaled || (entry.kind == instruction_kind::read && entry.axes == map.all_axes() >> 1U);
        }
        if (widens && is_scaled) merge_blocks(g, map);
    }
}

constexpr int compute_at_readers(graph& g) {
    merge_widened_blocks(g);
    int changes = 0;
    list<usage> uses;
    for (int position = g.nodes.size() - 2; position >= 0 && g.has_context(); --position) {
        if (g.nodes[position].kind != node_kind::map || count_of(g.memlets[g.nodes[position].write].axes) < 2) continue;
        if (uses.empty()) uses = usage_of_arrays(g);
        if (compute_at_reader(g, uses, position)) ++changes, uses = {};
    }
    return changes;
}

} // namespace memlet::detail::passes
