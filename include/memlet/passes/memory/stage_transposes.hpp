#pragma once

// A map that would read an array across its rows reads a transposed copy instead, which `pull_producers` then shrinks
// to a tile. Back ends transpose a plain copy in blocks.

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

constexpr int stage_transposes(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        node& map = g.nodes[position];
        if (map.kind != node_kind::map || map.counts.size < 2 || map.counts.size > max_tiled_axes || map.ordered != 0 ||
            map.keeps_its_loops())
            continue;
        const int group = group_of(g, position);
        if (group == none ? is_copy(map) || !may_start_group(g, position) : g.nodes[group].tile_sizes.size > 0)
            continue;
        if (is_in_cache(g, position) || is_convolution_group(g, group)) continue;
        const int id = transposed_read(g, map, group == none ? axes_of_lone_group(g, map) : map.tiled_axes);
        const int start = group == none ? position : group;
        bool is_written = id == none;
        for (int n = start; n < end_of(g, start) && !is_written; ++n)
            is_written = g.writes_to(g.nodes[n], g.array_of(map.body[id].code));
        if (is_written) continue;
        list<node> copy;
        copy.push(extract_instruction(g, map, id));
        copy[0].loop_order = map.loop_order;
        g.arrays[g.target_of(copy[0])].unit_axis = map.axis_at(map.counts.size - 1);
        splice(g, start, start, copy);
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
