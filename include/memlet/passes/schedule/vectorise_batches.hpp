#pragma once

// Outer-loop vectorisation. Where each item of a batch has only short rows, or rows that must run in order, vectors run
// across the items instead. A strip of items is transposed into locals, goes through all the maps that work item by
// item, and is transposed back. Unless the types say how long the rows are, the call chooses.
//
//     map i, j, k: d(i, j) = sum of (x(i, k) - c(j, k))^2       parallel loop over strips of 64:
//     map i, j: y(i) = min of d(i, j)                               map k, i: s(k, i) = x(64 t + i, k)
//                                                                   map j, k, i: d(j, i) = sum of (s(k, i) - c(j, k))^2
//                                                                   map j, i: y(64 t + i) = min of d(j, i)

#include <memlet/passes/schedule/order_loops.hpp>
#include <memlet/passes/schedule/unroll_and_jam.hpp>
#include <memlet/transform/tile.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail::passes {

/// Four of the widest vectors, which hide each other's latency.
inline constexpr std::int64_t bytes_across_a_strip = 256;
/// Of the locals of a strip, which should stay in L2.
inline constexpr std::int64_t bytes_in_a_strip = 1 << 20;
/// A longer row repays the shuffles that reduce it across its lanes.
inline constexpr std::int64_t bytes_in_a_short_row = 512;
/// Of an item whose axes are all unrolled. More are transposed faster in blocks than each is picked from its row.
inline constexpr std::int64_t max_interleaved_elements = 8;

/// Why a map would be slow with its vectors along its own rows.
struct slow_rows {
    bool exist = false;
    affine length;               // they are slow only while this is short
    bit_set batches = 0;         // the axes that could take the vectors
    bool needs_its_loop = false; // the copies pay only if all iterations of the loop around it share them
};

constexpr slow_rows slow_rows_of(graph& g, const node& map) {
    if (!may_be_jammed(g, map) || !map.is_unmapped() || (map.counts.size < 2 && map.depth == 0) ||
        !is_rectangular(g, map))
        return {};
    const bit_set unrolled = short_axes(g, map), looped = map.all_axes() & ~unrolled;
    bit_set batches = looped & ~(map.reduced | map.ordered);
    if (is_single(looped)) {
        slow_rows found{false, {}, batches, true};
        for (const int memlet : reads_of(g, map)) {
            const array& data = g.arrays[g.array_of(memlet)];
            const bit_set own = g.memlets[memlet].axes;
            if (data.where != storage::argument || (own & looped) == 0 ||
                (g.memlets[memlet].context & ~any_counter) != 0 || stride_penalty(g, memlet, lowest(looped)) == 0)
                continue;
            loop_counts touched, item;
            for (bit_set rest = own & unrolled; rest != 0; rest &= rest - 1) touched.push(map.counts[lowest(rest)]);
            if (is_permutation(g, memlet) &&
                !is_small(touched, max_interleaved_elements / (kind_of(data.type) == number_kind::complex ? 2 : 1)))
                return {true, {}, batches};
            for (int axis = 0; axis < data.rank(); ++axis)
                if (axis != axis_along(g, memlet, lowest(looped))) item.push(data.extents[axis]);
            found.exist = found.exist || (map.depth > 0 && is_small(item, max_unrolled_points));
        }
        return found;
    }
    // A recurrence that all its arguments have along their rows.
    if (is_single(map.ordered & looped) && (g.memlets[map.write].context & reads_data) == 0) {
        const int along = lowest(map.ordered & looped);
        return {stride_penalty(g, map.write, along) == 0 && spread_in_arguments(g, map, along) == 0, {}, batches};
    }
    // A transposed row must serve several results.
    if ((map.reduced & looped) == 0 || count_of(looped) < 3) return {};
    list<bool> laid_out(g.arrays.size());
    for (bool& is_known : laid_out) is_known = true;
    const int row = best_order(g, map, laid_out)[map.counts.size - 1];
    if (!has(map.reduced & looped, row) || is_window(g, map, row)) return {};
    bool is_reused = false;
    for (const instruction& entry : map.body) {
        if (entry.kind != instruction_kind::read || !has(entry.axes, row)) continue;
        const affine along = g.memlets[entry.code].subscripts[axis_along(g, entry.code, row)];
        if ((g.memlets[entry.code].context & ~any_counter) != 0 || g.symbols.variables(along) != bit(row)) return {};
        is_reused = is_reused || (batches & ~entry.axes) != 0;
    }
    return {is_reused, g.symbols.scale(map.counts[row], size_of(map.body.back().type)), batches};
}

/// What it takes to run some nodes across their columns.
class strip_plan {
public:
    list<staged_array> staged;
    affine elements; // in the locals of one column; beyond what fits, it says only that
    bool is_sound = true;

    constexpr strip_plan(graph& g, const list<usage>& uses, const columns& found) : g_(g) {
        list<bool> is_seen(g.arrays.size());
        for (int n = found.range.begin; n < found.range.end; ++n) {
            const node& map = g.nodes[n];
            list<int> memlets = reads_of(g, map);
            for (const int output : map.outputs()) memlets.push(output);
            for (const int memlet : memlets) {
                const int id = g.array_of(memlet), axis = found.of(n).axis;
                if (axis == none || !has(g.memlets[memlet].axes, axis) || std::exchange(is_seen[id], true)) continue;
                const int along = axis_along(g, memlet, axis);
                const bool is_local = found.stays_inside(uses, id), escapes = found.escapes(uses, id);
                // Without the strips, a group might have kept it to a tile.
                if (escapes && g.arrays[id].where == storage::transient && !elements_of(id, along).is_constant())
                    is_sound = false;
                if (!is_local && stride_penalty(g, memlet, axis) < crossing_rows) continue;
                if (!is_local) {
                    is_sound = is_sound && can_stage(g, found, id, along) && g.arrays[id].unit_axis != none;
                    const bool is_replaced = map.depth == g.nodes[found.range.begin].depth && memlet == map.write &&
                                             !reads(g, map, id) && covers(map);
                    staged.push({id, along, !escapes && !is_replaced, arrays_written_in(g, found.range)[id]});
                    // The copies take whole rows, so those must hold something.
                    if (escapes || !is_replaced)
                        is_sound =
                            is_sound && is_whole(uses[id], id, escapes ? found.range.end : found.range.begin, escapes);
                }
                is_sound = is_sound && !g.is_sized_late(id);
                elements = g.symbols.add(elements, elements_of(id, along));
            }
        }
    }

private:
    constexpr bool covers(const node& map) const {
        return is_permutation(g_, map.write) && runs_over_extents(g_, map.write, map.counts) &&
               (g_.memlets[map.write].axes | map.reduced) == map.all_axes();
    }

    /// Whether all elements of an array are written before `position`. Strips finish one that `is_made_here`, unless
    /// more follows.
    constexpr bool is_whole(const usage& used, int id, int position, bool is_made_here) const {
        const storage where = g_.arrays[id].where;
        if (where == storage::argument || used.writers.empty()) return true;
        for (const int writer : used.writers) {
            const node& map = g_.nodes[writer];
            if (writer < position && g_.target_of(map) == id && (covers(map) || map.has_role(map_role::staging_out)))
                return true;
        }
        return used.writers.back() < position && (where == storage::result || is_made_here);
    }

    constexpr affine elements_of(int id, int along) const {
        affine count{1};
        for (int axis = 0; axis < g_.arrays[id].rank(); ++axis) {
            if (axis == along) continue;
            const affine extent = g_.symbols.min({bytes_in_a_strip}, g_.arrays[id].extents[axis]);
            count = count.is(1) ? extent : g_.symbols.min({bytes_in_a_strip}, g_.symbols.multiply(count, extent));
        }
        return count;
    }

    graph& g_;
};

/// The most nodes around `seed` that have the columns of one of its axes.
constexpr columns widest_columns(graph& g, const list<usage>& uses, int seed, int axis) {
    const auto is_wanted = [&g](const node& entry) {
        return !entry.is_parallel_loop() && entry.has_role(scope_role::plain) && entry.kind != node_kind::repeat &&
               (!entry.writes() || (entry.is_unmapped() && !is_scheduled(g, entry)));
    };
    columns found(g, uses, {seed, seed + 1}, seed, axis);
    for (int scope = parent_of(g, seed); scope != none && found.exist(); scope = parent_of(g, scope)) {
        bool fits = true;
        for (int n = scope; n < end_of(g, scope); ++n) fits = fits && is_wanted(g.nodes[n]);
        if (!fits) break;
        const columns wider(g, uses, {scope, end_of(g, scope)}, seed, axis);
        if (!wider.exist()) break;
        found = wider;
    }
    if (found.exist()) found.take_in_neighbours(uses, is_wanted);
    return found;
}

/// Returns the position after the nodes that it has put in strips, or `none`.
constexpr int vectorise_batch(graph& g, int seed, const slow_rows& slow) {
    algebra& symbols = g.symbols;
    const list<usage> uses = usage_of_arrays(g);
    const node& map = g.nodes[seed];
    // The first axis of the results is the likeliest to be long.
    int axis = none;
    for (const affine& subscript : g.memlets[map.write].subscripts)
        if (const int own = symbols.bare_variable(subscript); axis == none && own != none && has(slow.batches, own))
            axis = own;
    if (axis == none || symbols.context(map.counts[axis]) != 0 || symbols.context(slow.length) != 0) return none;
    const columns found = widest_columns(g, uses, seed, axis);
    if (!found.exist()) return none;
    bool has_its_loop = false;
    for (int scope = parent_of(g, seed); scope >= found.range.begin; scope = parent_of(g, scope))
        has_its_loop = has_its_loop || (g.nodes[scope].kind == node_kind::loop && !is_small(g.nodes[scope].counts, 2));
    if (slow.needs_its_loop && !has_its_loop) return none;
    strip_plan plan(g, uses, found);
    if (!plan.is_sound) return none;

    const std::int64_t size = std::max(size_of(ops::real_part(map.body.back().type)), 4),
                       width = bytes_across_a_strip / size;
    const auto at_most = [&](affine a, affine b) { return symbols.apply(atom_kind::exceeds, symbols.add(b, {1}), a); };
    affine pays = symbols.min(at_most(plan.elements, {bytes_in_a_strip / bytes_across_a_strip}),
                              at_most(slow.length, {bytes_in_a_short_row}));
    // An item of a fixed size is small, so a short batch loses little.
    if (!pays.is_constant() || is_small({{found.end}, 1}, width))
        pays = symbols.min(pays, at_most(symbols.scale(symbols.threads(), width / 2), found.end));
    if (pays.is(0) || is_small({{found.end}, 1}, width / 2)) return none;

    list<node> nodes = lives_started_for(g, uses, found);
    column_tiler strips(g, uses, found, {width}, map.line, plan.staged, true);
    if (pays.is(1)) {
        for (node& entry : strips.nodes) nodes.push(std::move(entry));
    } else {
        list<node> rows;
        for (int n = found.range.begin; n < found.range.end; ++n) rows.push(g.nodes[n]);
        append_alternative(pays, strips.nodes, nodes);
        append_alternative(symbols.subtract({1}, pays), rows, nodes);
    }
    const int end = found.range.begin + nodes.size();
    splice(g, found.range.begin, found.range.end, nodes);
    return end;
}

constexpr int vectorise_batches(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (g.nodes[position].is_parallel_loop())
            position = end_of(g, position) - 1;
        else if (const slow_rows slow = slow_rows_of(g, g.nodes[position]); slow.exist)
            if (const int end = vectorise_batch(g, position, slow); end != none) position = end - 1, ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
