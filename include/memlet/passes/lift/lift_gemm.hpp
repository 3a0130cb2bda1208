#pragma once

// Sums of products become GEMMs, over rectangles or triangles. Matrix-vector products stay maps, which can fuse with
// their neighbours.

#include <memlet/passes/lift/as_gemm.hpp>
#include <memlet/passes/lift/block_sums.hpp>
#include <memlet/passes/lift/guarded_products.hpp>
#include <memlet/passes/lift/invert_scale.hpp>
#include <memlet/passes/lift/narrow_operands.hpp>
#include <memlet/passes/lift/triangles.hpp>
#include <memlet/passes/simplify/inlining.hpp>

#include <initializer_list>
#include <utility>

namespace memlet::detail::passes {

/// Like `append_as_gemm`, in any of its ways. A sum of several products is one sum for each.
constexpr obstacle append_as_products(graph& g, const node& sum, bit_set counters, list<node>& nodes, int splits = 3) {
    const obstacle found = append_as_gemm(g, sum, nodes);
    if (found == obstacle::none || append_as_triangle(g, sum, nodes)) return obstacle::none;
    if (found == obstacle::ragged && banded_product(g, sum).append_to(nodes, counters)) return obstacle::none;
    const instruction& last = sum.body.back();
    if (!(last.is(ops::code<ops::add>) || last.is(ops::code<ops::subtract>)) || sum.combiner != ops::code<ops::add> ||
        sum.accumulates || splits == 0 ||
        (found != obstacle::no_semiring && found != obstacle::ragged && found != obstacle::no_two_matrices &&
         found != obstacle::unsuited_to_cublas))
        return found;
    list<node> parts;
    node total = sum;
    total.counts.size -= count_of(sum.reduced);
    total.reduced = 0, total.combiner = none;
    if (total.all_axes() != (sum.all_axes() & ~sum.reduced)) return found;
    for (const affine& count : total.counts)
        if (!extreme(g.symbols, count, total.counts, true).known) return found;
    tasklet_builder builder(g);
    const list<int> ids = builder.copy(sum.body, {});
    int halves[2] = {};
    for (const int side : {0, 1}) {
        const instruction& term = sum.body[last.operands[side]];
        if (term.kind != instruction_kind::apply || term.axes != last.axes) return found;
        node part = sum;
        part.body = builder.finish(ids[last.operands[side]]);
        part.write = add_transient(g, last.type, sum.counts, ~sum.reduced);
        if (append_as_products(g, part, counters, parts, splits - 1) != obstacle::none) return found;
        halves[side] = builder.read(part.write);
    }
    total.body = builder.finish(builder.apply(last.code, last.type, halves[0], halves[1]));
    for (node& part : parts) nodes.push(std::move(part));
    nodes.push(std::move(total));
    return obstacle::none;
}

constexpr bool is_ragged_scatter(graph& g, const node& map) {
    return map.kind == node_kind::map && map.ordered != 0 && map.counts.size > 2 && map.has_one_output() &&
           !is_rectangular(g, map);
}

/// The right side of a user's scatter is a map of its own, which hides that it is a product.
constexpr void take_in_scattered_products(graph& g) {
    for (int position = 0; position + 1 < g.nodes.size(); ++position) {
        const node &terms = g.nodes[position], &scatter = g.nodes[position + 1];
        if (!terms.is_plain_map() || !is_ragged_scatter(g, scatter) || !terms.body.back().is(ops::code<ops::multiply>))
            continue;
        list<usage> uses = usage_of_arrays(g);
        const list<int>& readers = uses[g.target_of(terms)].readers;
        if (sole_producer(g, uses, g.target_of(terms)) == position && readers.size() == 1 &&
            readers[0] == position + 1 &&
            weigh_inlining(g, terms, readership(g, readers, terms), 1).reason == obstacle::none)
            inline_producer(g, uses, position);
    }
    sweep_removed_nodes(g);
}

/// Appends what a sum or a ragged scatter is lifted to; or says why it stays a map.
constexpr obstacle append_lifted(graph& g, const node& sum, bit_set counters, list<node>& nodes) {
    if (sum.ordered != 0) return banded_product(g, sum).append_to(nodes, counters) ? obstacle::none : obstacle::ragged;
    list<node> made;
    const obstacle found = append_as_products(g, sum, counters, made);
    if (found == obstacle::none) append_with_narrow_operand(g, sum, counters, made, nodes);
    return found;
}

constexpr obstacle append_lifted_behind_guard(graph& g, const node& sum, bit_set counters, list<node>& nodes) {
    const guarded_product guarded(g, sum);
    if (!guarded.exists()) return append_lifted(g, sum, counters, nodes);
    list<node> fast;
    const obstacle found = append_lifted(g, guarded.unguarded(), counters, fast);
    if (found == obstacle::none) guarded.append_to(nodes, std::move(fast));
    return found;
}

constexpr int lift_gemm(graph& g) {
    if (g.asked.expanded == expansion::maps) return 0;
    list<node> nodes;
    nodes.reserve(g.nodes.size());
    int changes = 0;
    take_in_widened_operands(g);
    take_in_scattered_products(g);
    for (int position = 1; position < g.nodes.size(); ++position) position += take_in_block_sums(g, position);
    for (int position = 0; position < g.nodes.size(); ++position) {
        node& entry = g.nodes[position];
        if (!nodes.empty()) invert_scale(g, nodes.back(), entry);
        if ((entry.is_reduction() && entry.reduced != 0) || is_ragged_scatter(g, entry)) {
            const obstacle found = append_lifted_behind_guard(g, entry, counters_around(g, position), nodes);
            if (found == obstacle::none) {
                ++changes;
                continue;
            }
            if (looks_like_product(entry)) g.note(entry, attempt::lifting, found);
        }
        nodes.push(std::move(entry));
    }
    g.nodes = std::move(nodes);
    return changes;
}

} // namespace memlet::detail::passes
