#pragma once

// A map that would read an array across its rows reads a transposed copy instead. Back ends transpose a plain copy in
// blocks. In a tile of columns the copy is made before the loop that walks along the rows. Any other is made before the
// map's group, and `pull_producers` then shrinks it to a tile.

#include <memlet/passes/memory/column_stager.hpp>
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
    if (group == none ? is_copy(map) || !may_start_group(g, position) : g.nodes[group].tile_sizes.size > 0) return copy;
    if (is_in_cache(g, position) || is_convolution_group(g, group)) return copy;
    const int id = transposed_read(g, map, group == none ? axes_of_lone_group(g, map) : map.tiled_axes);
    const int start = group == none ? position : group;
    if (id == none || arrays_written_in(g, {start, end_of(g, start)})[g.array_of(map.body[id].code)]) return copy;
    copy.push(extract_instruction(g, map, id));
    copy[0].loop_order = map.loop_order;
    g.arrays[g.target_of(copy[0])].unit_axis = map.axis_at(map.counts.size - 1);
    return copy;
}

constexpr list<node> copies_for_loop(graph& g, int position) {
    const node& loop = g.nodes[position];
    if (loop.is_parallel || loop.depth == 0 || is_small(loop.counts, min_transposed_count - 1) ||
        g.nodes[parent_of(g, position)].role != scope_role::cached_tiles ||
        (g.symbols.context(loop.counts[0]) & ~any_counter) != 0)
        return {};
    return column_stager(g, position).copies;
}

constexpr int cache_read(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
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
