#pragma once

// Puts innermost, and so on vectors, the axis along which a map's memory is contiguous, and lays out each transient
// the way its producer runs.

#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/library/conv/node.hpp>
#include <memlet/library/gemm/node.hpp>

#include <utility>

namespace memlet::detail::passes {

/// Whether a reduced axis moves a window along another, as k does in x(i + k). Windows tend to be short.
constexpr bool is_window(const graph& g, const node& map, int axis) {
    for (int n = 0; has(map.reduced, axis) && n < map.body.size(); ++n)
        if (map.body[n].kind == instruction_kind::read)
            for (const affine& subscript : g.memlets[map.body[n].code].subscripts)
                if (const bit_set others = g.symbols.variables(subscript) & ~map.reduced;
                    others != 0 && step_along(g.symbols, subscript, axis) != 0 &&
                    step_along(g.symbols, subscript, lowest(others)) == 1)
                    return true;
    return false;
}

/// Whether all its axes share one subscript, so that no layout can change which of them is contiguous.
constexpr bool mixes_axes(const graph& g, int memlet) {
    for (const affine& subscript : g.memlets[memlet].subscripts)
        if (g.memlets[memlet].axes == g.symbols.variables(subscript)) return count_of(g.memlets[memlet].axes) > 1;
    return false;
}

constexpr int axis_penalty(const graph& g, const node& map, int axis, const list<bool>& laid_out) {
    const auto of_write = [&](int memlet) {
        // Strided stores cost more than strided loads, but a reduction stores seldom.
        return laid_out[g.array_of(memlet)] ? stride_penalty(g, memlet, axis) * (map.is_reduction() ? 1 : 9) : 0;
    };
    int penalty = map.writes_in_tasklet ? 0 : of_write(map.write);
    bool crosses_rows = false;
    for (const instruction& entry : map.body) {
        if (entry.kind == instruction_kind::write) penalty += of_write(entry.code);
        if (entry.kind != instruction_kind::read || !(laid_out[g.array_of(entry.code)] || mixes_axes(g, entry.code)))
            continue;
        const int own = stride_penalty(g, entry.code, axis);
        penalty += own * (entry.axes == map.all_axes() ? 4 : 1);
        crosses_rows = crosses_rows || (own >= crossing_rows && entry.axes == map.all_axes());
    }
    // A gather costs the same along any axis, but its subscripts are read too.
    for_each_load(g, map, [&](const atom& loaded) {
        const array& held = g.arrays[loaded.tag];
        const coordinates place = g.symbols.position_of(loaded);
        for (int n = 0; n < place.size && laid_out[loaded.tag] && place.size > 1 && map.ordered == 0; ++n)
            if (n != (held.unit_axis == none ? place.size - 1 : held.unit_axis) &&
                has(g.symbols.variables(place[n]), axis))
                penalty += 2 * crossing_rows;
    });
    // Vectors that cross rows anyway had better not need reducing across their lanes as well.
    if (has(map.reduced, axis) && crosses_rows) penalty += penalty / 4;
    if (map.is_reduction() && has_few_rows(g, map, axis) && !has(map.reduced, axis)) penalty += 1000;
    if (has(map.ordered, axis)) penalty += 24;
    // Vectors gain a scatter nothing unless it writes rows, and they would take its subscripts out of their order.
    else if (map.ordered != 0 && (g.memlets[map.write].context & reads_data) != 0 &&
             stride_penalty(g, map.write, axis) >= crossing_rows)
        penalty += 1000;
    return penalty + (is_window(g, map, axis) ? 2 : 0);
}

/// `preferred` is an axis that wins a tie, or `none`.
constexpr axis_list best_order(const graph& g, const node& map, const list<bool>& laid_out, int preferred = none) {
    int penalties[max_axes] = {};
    for (int axis = 0; axis < map.counts.size; ++axis)
        penalties[axis] = (2 * axis_penalty(g, map, axis, laid_out)) - (axis == preferred ? 1 : 0);
    bit_set left = map.all_axes();
    const auto cheapest = [&](bit_set among) {
        int best = none;
        bit_set bounds = 0;
        for (bit_set rest = left; rest != 0; rest &= rest - 1) bounds |= g.symbols.variables(map.counts[lowest(rest)]);
        for (int axis = 0; axis < map.counts.size; ++axis) {
            const bool overtakes = has(map.ordered, axis) && (among & map.ordered & ~first_bits(axis + 1)) != 0;
            if (has(among, axis) && !overtakes && !has(bounds, axis) &&
                (best == none || penalties[axis] <= penalties[best]))
                best = axis;
        }
        return best;
    };
    // From the inside out: the vector axis, then reduced axes, then the others.
    axis_list order{{}, map.counts.size};
    for (int depth = map.counts.size - 1; depth >= 0; --depth) {
        const bool reduced_next = depth < map.counts.size - 1 && (left & map.reduced) != 0;
        order[depth] = cheapest(reduced_next ? left & map.reduced : left);
        left &= ~bit(order[depth]);
    }
    return order;
}

/// The filters of a convolution. Else the last, unless column-major operands suggest column-major readers.
constexpr int densest_result_axis(const graph& g, const node& product) {
    using library::gemm;
    if (library::conv::is(product)) return library::conv::filter_axis;
    const int last = count_of(product.all_axes() & ~product.reduced) - 1;
    if (!gemm::is(product) || !has(gemm::own_axes(product, gemm::a), last - 1)) return last;
    const auto runs_along = [&](gemm::input which, int axis) {
        return stride_penalty(g, library::memlet_behind(product.body, gemm::unscaled(product, which)), axis) == 0;
    };
    return runs_along(gemm::a, last - 1) && runs_along(gemm::b, last + 1) ? last - 1 : last;
}

constexpr bool has_order_to_choose(const graph& g, const node& map) {
    return map.kind == node_kind::map && map.counts.size > 1 && has_even_results(g, map) && !map.keeps_its_loops();
}

/// The axis of a map along which its target's readers would like their vectors to run, or `none`.
constexpr int axis_for_readers(const graph& g, const node& map, const list<int>& wanted) {
    int axis = wanted[g.target_of(map)] - 1;
    // The axes of a statement are in the order in which the kernel first met their indices, which says nothing.
    if (axis == none && map.is_plain_map()) axis = g.arrays[g.target_of(map)].unit_axis;
    if (axis == none) return none;
    const affine subscript = g.memlets[map.write].subscripts[axis];
    const bit_set own = g.symbols.variables(subscript);
    return is_single(own) && g.symbols.coefficient(subscript, lowest(own)) == 1 ? lowest(own) : none;
}

/// Whether a gather or scatter has fewer axes than its array. It then touches few elements, and has the last say in
/// the array's layout.
constexpr bool takes_samples(const graph& g, const node& map, int memlet) {
    return (g.memlets[memlet].context & reads_data) != 0 && map.counts.size < g.arrays[g.array_of(memlet)].rank();
}

/// For each array that has no layout yet, one more than the axis along which a reader would run anyway; else 0.
constexpr list<int> layouts_wanted(graph& g, const list<bool>& laid_out) {
    list<int> wanted(g.arrays.size());
    for (int position = g.nodes.size() - 1; position > 0; --position) {
        const node& map = g.nodes[position];
        if (!has_order_to_choose(g, map)) continue;
        int row = none;
        for (const int memlet : reads_of(g, map)) {
            const int id = g.array_of(memlet);
            if (laid_out[id] || wanted[id] != 0 || g.arrays[id].rank() < 2 || takes_samples(g, map, memlet)) continue;
            if (row == none) row = best_order(g, map, laid_out, axis_for_readers(g, map, wanted))[map.counts.size - 1];
            if (has(g.memlets[memlet].axes, row)) wanted[id] = 1 + axis_along(g, memlet, row);
        }
    }
    return wanted;
}

constexpr int order_loops(graph& g) {
    list<bool> laid_out(g.arrays.size());
    for (int id = 0; id < g.arrays.size(); ++id)
        laid_out[id] = g.arrays[id].where != storage::transient || g.arrays[id].keeps_its_layout;
    const list<int> wanted = layouts_wanted(g, laid_out);
    int changes = 0;
    // The writer that runs most often chooses an array's layout, so the deepest go first.
    list<int> writers;
    int deepest = 0;
    for (const node& entry : g.nodes) deepest = entry.depth > deepest ? entry.depth : deepest;
    for (int depth = deepest; depth >= 0; --depth)
        for (const bool samples : {false, true})
            for (int position = 0; position < g.nodes.size(); ++position)
                if (const node& entry = g.nodes[position];
                    entry.depth == depth && entry.writes() && takes_samples(g, entry, entry.write) == samples)
                    writers.push(position);
    // But not the serial maps that stand in for a convolution in rare cases.
    list<bool> is_convolved(g.arrays.size());
    for (const node& entry : g.nodes)
        if (library::conv::is(entry)) is_convolved[g.target_of(entry)] = true;
    for (const int position : writers) {
        node& entry = g.nodes[position];
        if (has_order_to_choose(g, entry)) {
            entry.loop_order = order_asked_for(g, entry);
            if (entry.loop_order.size == 0 || obstacle_to_order(g, entry, entry.loop_order) != diagnostic_kind::none)
                entry.loop_order = best_order(g, entry, laid_out, axis_for_readers(g, entry, wanted));
            bool moved = false;
            for (int depth = 0; depth < entry.counts.size; ++depth) moved = moved || entry.loop_order[depth] != depth;
            changes += moved ? 1 : 0;
        }
        for (const int output : entry.outputs()) {
            const bit_set axes = g.memlets[output].axes;
            const bool is_further = entry.kind == node_kind::library && output != entry.write;
            if (entry.kind == node_kind::map && entry.mapping == serially && is_convolved[g.array_of(output)]) continue;
            if (axes == 0 || is_further || std::exchange(laid_out[g.array_of(output)], true)) continue;
            int contiguous = entry.counts.size - 1;
            for (int depth = 0; depth < entry.loop_order.size; ++depth)
                if (has(axes, entry.loop_order[depth])) contiguous = entry.loop_order[depth];
            if (entry.kind == node_kind::library) contiguous = densest_result_axis(g, entry);
            g.arrays[g.array_of(output)].unit_axis = axis_along(g, output, contiguous);
        }
    }
    return changes;
}

} // namespace memlet::detail::passes
