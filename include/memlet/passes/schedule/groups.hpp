#pragma once

// What the passes that make groups share: which maps may be members, and along which axes.

#include <memlet/analysis/dependence.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/library/conv/node.hpp>
#include <memlet/library/gemm/node.hpp>

#include <initializer_list>

namespace memlet::detail::passes {

/// How far a group looks for members; bounds the time that the passes take.
inline constexpr int group_lookahead = 24;
/// Larger tasklets spill registers.
inline constexpr int max_jammed_instructions = 200;
/// Work known to be this small is in cache anyway.
inline constexpr int max_ungrouped_points = 1024;

/// Tiles would divide a triangle unevenly among the threads. Nothing is known of sparse rows anyway.
constexpr bool has_even_tiles(const graph& g, const node& map) {
    for (const affine& count : map.counts)
        if (g.symbols.variables(count) != 0 && (g.symbols.context(count) & reads_data) == 0) return false;
    return has_even_results(g, map);
}

constexpr bool may_be_member(const graph& g, const node& map) {
    return map.kind == node_kind::map && !map.is_setup() && !map.is_resident() && !map.is_staging() &&
           !map.shares_ordered_axes() && map.all_axes() != map.ordered && has_even_tiles(g, map);
}

/// Whether a GEMM can run on some of its rows, or some of its batch, at a time.
constexpr bool is_product_by_rows(const node& product) {
    return library::gemm::is(product) && !product.is_setup() && !library::gemm::is_lower_triangle(product);
}

/// The axes of a GEMM's columns, along which its vectors run, or else those of its rows.
constexpr bit_set axes_of_product(const graph& g, const node& product, bool of_columns) {
    using library::gemm;
    const bool is_b = gemm::b_is_packed(product) || gemm::column_operand(g, product) == gemm::b;
    return gemm::own_axes(product, is_b == of_columns ? gemm::b : gemm::a);
}

constexpr bool is_in_cache(const graph& g, int position) {
    while (position != none && !g.nodes[position].has_role(scope_role::cached_tiles)) position = parent_of(g, position);
    return position != none;
}

/// Whether a node that is in no group could gain by starting one.
constexpr bool may_start_group(const graph& g, int position) {
    const node& map = g.nodes[position];
    return may_be_member(g, map) && map.tiled_axes.size == 0 && !is_small(map.counts, max_ungrouped_points);
}

/// Whether a member could run in one loop with others: it is element-wise, and the `tiled` axes are its loops.
constexpr bool runs_by_points(const graph& g, const node& map, const axis_list& tiled) {
    bool fits = map.kind == node_kind::map && map.combiner == none && map.ordered == 0 && !map.has_halos() &&
                tiled.size == map.counts.size && !map.keeps_its_loops() &&
                (g.memlets[map.write].context & ~any_counter) == 0 && !g.arrays[g.target_of(map)].is_loaded;
    for (int level = 0; level < tiled.size; ++level) fits = fits && map.axis_at(level) == tiled[level];
    return fits;
}

/// The group that holds the node at `position`, or `none`.
constexpr int group_of(const graph& g, int position) {
    if (g.nodes[position].tiled_axes.size == 0) return none;
    while (g.nodes[position].kind != node_kind::group) --position;
    return position;
}

/// Such a group is a convolution and its epilogue, and takes no other member.
constexpr bool is_convolution_group(const graph& g, int position) {
    return position != none && g.nodes[position].kind == node_kind::group && library::conv::is(g.nodes[position + 1]);
}

/// Whether the terms of a GEMM are the rows of both its operands, as the samples are in transpose(x) * y.
constexpr bool sums_over_rows(const graph& g, const node& product) {
    using library::gemm;
    const dtype type = g.arrays[g.target_of(product)].type;
    bool fits = !g.asked.target.is_device && product.counts.size == 3 && product.reduced == bit(2) &&
                gemm::scales(product) && !gemm::b_is_packed(product) &&
                (type == dtype::float32 || type == dtype::float64);
    for (const gemm::input which : {gemm::a, gemm::b})
        fits =
            fits && is_single(gemm::own_axes(product, which)) &&
            stride_penalty(g, library::memlet_behind(product.body, gemm::unscaled(product, which)), 2) >= crossing_rows;
    return fits;
}

/// A reduced axis counts only if its tiles are whole rows of something that the map streams through.
constexpr bool is_tileable(const graph& g, const node& map, int axis) {
    if (map.kind == node_kind::library) {
        const bit_set columns = axes_of_product(g, map, true);
        if (const bit_set unrolled = library::gemm::unrolled_axes(map); unrolled != 0)
            return !has(unrolled, axis) && (!has(columns, axis) || axis == lowest(columns));
        if (has(map.reduced, axis)) return sums_over_rows(g, map);
        // Where a small matrix acts on an inner axis of a large array, the outer axes are columns too.
        return !has(columns, axis) || (count_of(columns) > 2 && axis == lowest(columns));
    }
    if (!has(map.reduced, axis)) return !has(map.ordered, axis);
    if (g.asked.target.has_atomics || map.writes_in_tasklet || !is_rectangular(g, map)) return false;
    for (const instruction& entry : map.body) {
        if (entry.kind != instruction_kind::read || entry.axes != map.all_axes()) continue;
        bool is_outermost = true;
        for (int other = 0; other < map.counts.size; ++other)
            is_outermost = is_outermost && (other == axis ||
                                            stride_penalty(g, entry.code, other) < stride_penalty(g, entry.code, axis));
        if (is_outermost) return true;
    }
    return false;
}

/// Whether tiles along an axis are strips of the map's rows.
constexpr bool cuts_rows(const node& map, int axis) {
    return map.kind == node_kind::map && map.counts.size > 1 && axis == map.axis_at(map.counts.size - 1);
}

/// The axes of a group of just this map, outermost first. Totals for each thread allow no second axis, and are worth
/// their cost only to keep rows whole.
constexpr axis_list axes_of_lone_group(const graph& g, const node& map) {
    axis_list plain;
    axis_list reduced;
    for (int level = 0; level < map.counts.size; ++level) {
        const int axis = map.axis_at(level);
        if (is_tileable(g, map, axis) && (reduced.size == 0 || !has(map.reduced, axis)))
            (has(map.reduced, axis) ? reduced : plain).push(axis);
    }
    return reduced.size > 0 && (plain.size == 0 || cuts_rows(map, plain[0])) ? reduced : plain;
}

constexpr node group_node(const node& last_member, int members) {
    node group;
    group.become(node_kind::group);
    group.line = last_member.line;
    group.depth = last_member.depth;
    group.as_group().members = members;
    group.as_group().prefetches = last_member.has_role(map_role::prefetching);
    for (const int axis : last_member.tiled_axes) group.counts.push(last_member.counts[axis]);
    return group;
}

} // namespace memlet::detail::passes
