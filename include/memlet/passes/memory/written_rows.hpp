#pragma once

// A tile of rows that loops sweep in place from end to end would gather and scatter every vector. So it is transposed
// into a local first, and back afterwards.

#include <memlet/analysis/dependence.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail::passes {

/// A map in `body` that stands for all that touch an array; `none` unless each has the same rows of it to itself, one
/// for each point, and one of them is in a loop as long as those.
constexpr int sweep_along_rows(graph& g, node_range body, int id) {
    const array data = g.arrays[id];
    const bit_set inner = counters_in(g, body);
    int model = none;
    memlet_entry rows;
    bool sweeps = false;
    for (int n = body.begin; n < body.end; ++n) {
        const node& map = g.nodes[n];
        if (map.kind == node_kind::check || map.kind == node_kind::group || (context_of(g, map) & ~any_counter) != 0)
            return none;
        list<int> memlets = reads_of(g, map);
        for (const int output : map.outputs()) memlets.push(output);
        for (const int memlet : memlets) {
            if (g.array_of(memlet) != id) continue;
            memlet_entry place = g.memlets[memlet];
            const affine along = std::exchange(place.subscripts[data.unit_axis], affine{});
            if (model == none) model = n, rows = place;
            if (!map.is_plain_map() || map.counts != g.nodes[model].counts || !(place == rows) ||
                g.symbols.variables(along) != 0 || determined_axes(g, memlet) != map.all_axes())
                return none;
            const node& loop = g.nodes[parent_of(g, n)];
            sweeps = sweeps || (loop.depth == g.nodes[body.begin].depth && loop.kind == node_kind::loop &&
                                unclamped(g.symbols, loop.counts[0]).terms == data.extents[data.unit_axis].terms);
        }
    }
    if (!sweeps || g.nodes[model].counts.size == 0 || g.nodes[model].counts.size >= max_rank) return none;
    for (const affine& count : g.nodes[model].counts)
        if ((g.symbols.context(count) & inner) != 0 || g.symbols.variables(count) != 0) return none;
    for (const affine& subscript : rows.subscripts)
        if ((g.symbols.context(subscript) & inner) != 0) return none;
    return model;
}

/// For the loop over tiles at `position`. Returns how many arrays it now stages.
constexpr int cache_written_rows(graph& g, int position) {
    algebra& symbols = g.symbols;
    int changes = 0;
    for (int id = 0; id < g.arrays.size() && g.arrays[id].where == storage::argument; ++id) {
        const node_range body = body_of(g, position);
        const int along = g.arrays[id].unit_axis;
        if (along == none || !g.arrays[id].written || !g.nodes[position].is_parallel_loop() ||
            !arrays_written_in(g, body)[id])
            continue;
        const int model = sweep_along_rows(g, body, id);
        if (model == none) continue;
        const node map = g.nodes[model];
        const int length = map.counts.size;
        const int inner = map.axis_at(length - 1);
        coordinates rows;
        for (const int memlet : reads_of(g, map))
            if (g.array_of(memlet) == id) rows = g.memlets[memlet].subscripts;
        if (g.target_of(map) == id) rows = g.memlets[map.write].subscripts;
        rows[along] = symbols.variable(length);
        // Bounds checks say nothing about a loop with no iterations.
        bool is_inside = true;
        for (int axis = 0; axis < rows.size; ++axis) {
            const affine last = symbols.add(g.arrays[id].extents[axis], {-1});
            is_inside = is_inside && (axis == along ||
                                      (proves_nonnegative(symbols, rows[axis], map.counts) &&
                                       proves_nonnegative(symbols, symbols.subtract(last, rows[axis]), map.counts)));
        }
        if (!is_inside) continue;

        node in = scope_node(node_kind::map, {}, g.nodes[body.begin].depth, map.line);
        in.counts = map.counts;
        in.counts.push(g.arrays[id].extents[along]);
        loop_counts room = in.counts;
        for (affine& count : room)
            if (const bound most = extreme(symbols, count, {}, true, any_counter); most.known)
                count = symbols.max({}, most.value);
        in.write = add_transient(g, g.arrays[id].type, room, in.all_axes());
        const int local = g.target_of(in);
        g.arrays[local].unit_axis = inner;
        node out = in;
        out.write = g.memlet_at(id, rows);
        tasklet_builder builder(g);
        in.body = builder.finish(builder.read(out.write));
        out.body = builder.finish(builder.read(in.write));
        for (int level = 0; level + 1 < length; ++level) in.loop_order.push(map.axis_at(level));
        out.loop_order = in.loop_order;
        in.loop_order.push(length), in.loop_order.push(inner);
        out.loop_order.push(inner), out.loop_order.push(length);

        list<node> nodes;
        nodes.push(std::move(in));
        for (int n = body.begin; n < body.end; ++n) {
            const auto relocate = [&](memlet_entry& place) {
                if (place.array != id) return;
                const affine step = place.subscripts[along];
                place = g.memlets[nodes[0].write];
                place.subscripts[length] = step;
            };
            nodes.push(g.nodes[n]);
            if (reads(g, g.nodes[n], id) || g.writes_to(g.nodes[n], id))
                nodes.back() = rewritten(g, g.nodes[n], {}, relocate);
        }
        nodes.push(std::move(out));
        splice(g, body.begin, body.end, nodes);
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
