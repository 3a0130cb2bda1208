#pragma once

// A map that would read an array across its rows reads a transposed copy instead. Back ends transpose a plain copy in
// blocks. In a tile of columns the copy is made before the loop that walks along the rows. Any other is made before the
// map's group, and `pull_producers` then shrinks it to a tile.

#include <memlet/passes/memory/column_stager.hpp>
#include <memlet/passes/memory/written_rows.hpp>
#include <memlet/passes/schedule/groups.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

/// Below this count, known while compiling, a whole block never fits.
inline constexpr int min_transposed_count = 8;

/// A read that runs along one of the `tiled` axes in memory, and across rows along the map's innermost; else `none`.
constexpr int transposed_read(const graph& g, const node& map, const axis_list& tiled) {
    const int inner = map.axis_at(map.counts.size - 1);
    const auto is_long = [&](int axis) { return !is_small({{map.counts[axis]}, 1}, min_transposed_count - 1); };
    for (int n = 0; n < map.body.size() && is_long(inner); ++n) {
        const instruction& entry = map.body[n];
        if (entry.kind != instruction_kind::read || entry.axes != map.all_axes() || size_of(entry.type) > 8 ||
            g.arrays[g.array_of(entry.code)].unit_axis == none ||
            stride_penalty(g, entry.code, inner) < crossing_rows || (g.memlets[entry.code].context & ~any_counter) != 0)
            continue;
        bool is_plain = true;
        for (const affine& expr : g.memlets[entry.code].subscripts)
            is_plain = is_plain && g.symbols.opaque_variables(expr) == 0;
        for (const int axis : tiled)
            if (is_plain && stride_penalty(g, entry.code, axis) == 0 && is_long(axis)) return n;
    }
    return none;
}

/// Each returns the copies that the node at `position` is now to have before it, or before its group.
constexpr list<node> copies_for_map(graph& g, int position) {
    list<node> copy;
    node& map = g.nodes[position];
    if (map.counts.size < 2 || map.counts.size > max_tiled_axes || map.ordered != 0 || map.keeps_its_loops())
        return copy;
    const int group = group_of(g, position);
    if (group == none ? is_copy(map) || !may_start_group(g, position) : g.nodes[group].as_group().tile_sizes.size > 0)
        return copy;
    if (is_in_cache(g, position) || is_convolution_group(g, group)) return copy;
    const int id = transposed_read(g, map, group == none ? axes_of_lone_group(g, map) : map.tiled_axes);
    const int start = group == none ? position : group;
    if (id == none || arrays_written_in(g, {start, end_of(g, start)})[g.array_of(map.body[id].code)]) return copy;
    copy.push(extract_instruction(g, map, id));
    copy[0].loop_order = map.loop_order;
    g.arrays[g.target_of(copy[0])].unit_axis = map.axis_at(map.counts.size - 1);
    return copy;
}

/// A read across rows that a map repeats, along another of its axes or in each iteration of its loop, gets a transposed
/// copy before that. Returns whether there was one.
constexpr bool cache_repeated_read(graph& g, int position) {
    node& map = g.nodes[position];
    if (map.counts.size == 0 || !is_rectangular(g, map) || map.keeps_its_loops() || map.is_setup()) return false;
    const int inner = map.axis_at(map.counts.size - 1);
    const int group = group_of(g, position);
    const int start = group == none ? position : group;
    if (has(map.ordered, inner) || is_small({{map.counts[inner]}, 1}, min_transposed_count - 1) ||
        is_convolution_group(g, group))
        return false;
    const int scope = parent_of(g, start);
    const bool is_in_loop = scope != none && g.nodes[scope].kind == node_kind::loop &&
                            !g.nodes[scope].is_parallel_loop() &&
                            (g.symbols.context(g.nodes[scope].counts[0]) & ~any_counter) == 0;
    for (int id = 0; id < map.body.size(); ++id) {
        const instruction& entry = map.body[id];
        if (entry.kind != instruction_kind::read || !has(entry.axes, inner) || size_of(entry.type) > 8) continue;
        const memlet_entry place = g.memlets[entry.code];
        if (g.arrays[place.array].where != storage::argument || g.arrays[place.array].unit_axis == none ||
            (place.context & ~any_counter) != 0 || stride_penalty(g, entry.code, inner) < crossing_rows ||
            (determined_axes(g, entry.code) & entry.axes) != entry.axes || count_of(entry.axes) > max_rank)
            continue;
        bit_set context = place.context;
        for (const affine& count : map.counts) context |= g.symbols.context(count);
        if ((context & ~any_counter) != 0) continue;
        const bool leaves_loop = is_in_loop && !has(context, g.nodes[scope].counter()) &&
                                 !arrays_written_in(g, body_of(g, scope))[place.array];
        bool repeats = false;
        for (int axis = 0; axis < map.counts.size; ++axis)
            repeats =
                repeats || (!has(entry.axes, axis) && !is_small({{map.counts[axis]}, 1}, min_transposed_count - 1));
        if (!leaves_loop && (!repeats || arrays_written_in(g, {start, end_of(g, start)})[place.array])) continue;

        const int vector_axis = count_of(entry.axes & first_bits(inner));
        list<node> copy;
        copy.push(extract_instruction(g, map, id));
        for (int axis = 0; axis < copy[0].counts.size; ++axis)
            if (axis != vector_axis) copy[0].loop_order.push(axis);
        copy[0].loop_order.push(g.arrays[g.target_of(copy[0])].unit_axis = vector_axis);
        if (leaves_loop) {
            // Bounds checks say nothing about a loop with no iterations.
            const affine runs = g.symbols.max({}, g.symbols.min({1}, g.nodes[scope].counts[0]));
            copy[0].counts[0] = g.symbols.multiply(copy[0].counts[0], runs);
            --copy[0].depth;
        }
        const int before = leaves_loop ? scope : start;
        splice(g, before, before, copy);
        return true;
    }
    return false;
}

constexpr list<node> copies_for_loop(graph& g, int position) {
    const node& loop = g.nodes[position];
    if (loop.is_parallel_loop() || loop.depth == 0 || is_small(loop.counts, min_transposed_count - 1) ||
        !g.nodes[parent_of(g, position)].has_role(scope_role::cached_tiles) ||
        (g.symbols.context(loop.counts[0]) & ~any_counter) != 0)
        return {};
    return column_stager(g, position).copies;
}

constexpr int cache_read(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (g.nodes[position].has_role(scope_role::cached_tiles)) changes += cache_written_rows(g, position);
        // The copy stands before it, so the map comes up again.
        if (g.nodes[position].kind == node_kind::map && cache_repeated_read(g, position)) {
            ++changes;
            continue;
        }
        list<node> copies;
        if (g.nodes[position].kind == node_kind::map) copies = copies_for_map(g, position);
        if (g.nodes[position].kind == node_kind::loop) copies = copies_for_loop(g, position);
        if (copies.empty()) continue;
        changes += copies.size();
        const int group = group_of(g, position);
        const int start = group == none ? position : group;
        // A map may have another such read.
        position += copies.size() - (g.nodes[position].kind == node_kind::map ? 1 : 0);
        splice(g, start, start, copies);
    }
    return changes;
}

} // namespace memlet::detail::passes
