#pragma once

// Leaves only maps that the chain rule applies to point by point: their points are independent, are summed, give an
// extreme, or only add to their target. Recurrences and products become loops. Library nodes stay if they have a rule.
//
//     map k in order: s(k + 1) = f(s(k), x(k))        loop k: s(k + 1) = f(s(k), x(k))

#include <memlet/analysis/cost_model.hpp>
#include <memlet/autodiff/activity.hpp>
#include <memlet/autodiff/extremes.hpp>
#include <memlet/library/gradients.hpp>
#include <memlet/transform/share.hpp>

#include <utility>

namespace memlet::detail::autodiff {

/// Has a statement that computes into a transient and copies that write to its target, where that changes nothing.
/// `own_arrays` counts those of the program, which other derivatives may name.
constexpr void merge_copies(graph& g, node_range region, int own_arrays) {
    list<usage> uses = usage_of_arrays(g);
    for (int position = region.begin; position < region.end; ++position) {
        const node& copy = g.nodes[position];
        if (!is_copy(copy) || g.array_of(copy.body[0].code) < own_arrays) continue;
        redirected_producer producer = redirect_producer(g, uses, position, copy.body[0].code);
        if (producer.position >= region.begin && producer.writer.is_plain_map())
            replace_consumer(g, uses, position, producer);
    }
    sweep_removed_nodes(g);
}

/// `taken` are the counters around the map.
constexpr void append_as_loops(graph& g, const node& map, bit_set taken, list<node>& nodes) {
    bit_set outer = map.ordered;
    for (int axis = map.counts.size - 1; axis >= 0; --axis)
        if (has(outer, axis)) outer |= g.symbols.variables(map.counts[axis]);
    substitution changes;
    loop_counts counts;
    int depth = map.depth;
    for (int axis = 0; axis < map.counts.size; ++axis) {
        const affine count = g.symbols.substitute(map.counts[axis], changes);
        if (!has(outer, axis)) {
            changes.bind(axis, g.symbols.variable(counts.size));
            counts.push(count);
            continue;
        }
        const int slot = lowest(~taken);
        if (slot >= max_counters - 1) return refuse(g, diagnostic_kind::too_deep, map.line);
        taken |= bit(slot);
        nodes.push(scope_node(node_kind::loop, g.symbols.max({}, count), depth++, map.line, slot));
        changes.bind(axis, g.symbols.counter(slot, nodes.back().counts[0]));
    }
    const node inner = rewritten(g, map, changes, stay);
    nodes[nodes.push(map_of(counts, inner.write, inner.body, map.line))].depth = depth;
}

/// A reduction as a map that updates its target in order. Unlike a quotient of the whole, that also serves a product
/// with zeros among its factors.
constexpr void append_as_fold(graph& g, const node& map, bit_set taken, list<node>& nodes) {
    tasklet_builder builder(g);
    const dtype type = map.body.back().type;
    loop_counts results = map.counts;
    results.size -= count_of(map.reduced);
    nodes[nodes.push(map_of(results, map.write, builder.finish(builder.number(1, type)), map.line))].depth = map.depth;
    const int factor = builder.copy(map.body, {}).back();
    node fold = map_of(map.counts, map.write,
                       builder.finish(builder.apply<ops::multiply>(builder.read(map.write), factor)), map.line);
    fold.depth = map.depth, fold.ordered = map.reduced;
    append_as_loops(g, fold, taken, nodes);
}

constexpr void append_expanded(graph& g, const node& entry, list<node>& nodes) {
    if (library::user::is(entry) && !library::user::can_expand(g, entry))
        return refuse(g, diagnostic_kind::no_derivative, entry.line);
    list<node> maps;
    library::visit(entry.library_tag(), [&](auto kind) { maps = kind.expand(g, entry); });
    for (node& map : maps) {
        drop_single_axes(g, map);
        if (!map.accumulates) {
            nodes.push(std::move(map));
            continue;
        }
        const int terms = nodes.push(stored(g, map.counts, map.body, map.line, map.reduced));
        tasklet_builder builder(g);
        const int old = builder.read(map.write);
        map.counts.size -= count_of(map.reduced);
        nodes.push(map_of(map.counts, map.write,
                          builder.finish(builder.apply<ops::add>(old, builder.read(nodes[terms].write))), map.line));
        nodes[terms].depth = nodes.back().depth = map.depth;
    }
}

/// For each instruction, whether it is a sum of reads with factors that are the same at all points, perhaps under a
/// mask.
constexpr list<bool> linear_instructions(const tasklet& body) {
    list<bool> linear(body.size());
    for (int n = 0; n < body.size(); ++n) {
        const instruction& entry = body[n];
        const application op{entry.code, {}, {}, {}, {}};
        const auto is_linear = [&](int k) { return entry.operands[k] == none || linear[entry.operands[k]]; };
        const auto is_invariant = [&](int k) { return body[entry.operands[k]].axes == 0; };
        if (entry.kind != instruction_kind::apply || entry.axes == 0)
            linear[n] = true;
        else if (op.is<ops::where>())
            linear[n] = is_linear(1) && is_linear(2);
        else if (op.is<ops::multiply, ops::divide>())
            linear[n] =
                (is_invariant(1) && is_linear(0)) || (op.is<ops::multiply>() && is_invariant(0) && is_linear(1));
        else
            linear[n] =
                op.is<ops::add, ops::subtract, ops::negate, ops::cast, ops::conj>() && is_linear(0) && is_linear(1);
    }
    return linear;
}

/// A part of a tasklet that lacks a long axis of its map, or `none`. In a map of its own, its cotangent is summed along
/// that axis before the chain rule goes on, and the gradient of a product stays a product.
constexpr int part_with_fewer_axes(graph& g, const node& map, const list<bool>& active) {
    if (map.ordered != 0 || finds_extreme(map) || (context_of(g, map) & ~any_counter) != 0 || !can_store(g, map.counts))
        return none;
    bit_set ragged = 0; // with the axes that bound those
    for (int axis = 0; axis < map.counts.size; ++axis)
        if (const bit_set bounds = g.symbols.variables(map.counts[axis]); bounds != 0) ragged |= bounds | bit(axis);
    bit_set long_axes = 0;
    for (int axis = 0; axis < map.counts.size; ++axis)
        long_axes |= is_small({{map.counts[axis]}, 1}, typical_count) ? 0 : bit(axis);
    const list<bool> varies = varying_instructions(g, map.body, active);
    const list<bool> linear = linear_instructions(map.body);
    for (int n = map.body.size() - 2; n >= 0; --n)
        if (const instruction& entry = map.body[n]; varies[n] && entry.axes != 0 && (ragged & ~entry.axes) == 0 &&
                                                    (long_axes & ~entry.axes) != 0 && !entry.is_operand_list() &&
                                                    !linear[n])
            return n;
    return none;
}

/// Returns false if the map has no such part.
constexpr bool append_in_parts(graph& g, node map, activity& active, list<node>& nodes) {
    bool has_parts = false;
    for (int part = 0; (part = part_with_fewer_axes(g, map, active.active)) != none; has_parts = true) {
        bool is_guarded = false;
        for (const instruction& entry : map.body)
            is_guarded =
                is_guarded || (entry.kind == instruction_kind::read && (entry.axes & ~map.body[part].axes) == 0 &&
                               !is_inside_anyway(g, entry.code, map.counts));
        node producer = extract_instruction(g, map, part, is_guarded);
        while (active.active.size() < g.arrays.size()) active.active.push(true);
        if (!append_in_parts(g, producer, active, nodes)) nodes.push(std::move(producer));
    }
    if (has_parts) nodes.push(std::move(map));
    return has_parts;
}

/// The place in the tape of a while is read from an array, and a library cannot follow that.
constexpr void expand_where_data_decides(graph& g) {
    for (int position = g.nodes.size() - 1; position >= 0; --position) {
        const node& entry = g.nodes[position];
        if (entry.kind != node_kind::library || library::user::is(entry) || (context_of(g, entry) & ~any_counter) == 0)
            continue;
        list<node> nodes;
        append_expanded(g, entry, nodes);
        splice(g, position, position + 1, nodes);
    }
}

/// Checkpoints copy whole arrays, so one that starts ragged and then changes in a loop is filled first.
constexpr void fill_ragged_states(graph& g, node_range region) {
    list<usage> uses;
    for (int position = region.end - 1; position >= region.begin; --position) {
        const node& map = g.nodes[position];
        if (map.kind != node_kind::map || is_rectangular(g, map)) continue;
        if (uses.empty()) uses = usage_of_arrays(g);
        const list<int>& writers = uses[g.target_of(map)].writers;
        if (writers[0] != position || g.nodes[writers.back()].depth <= map.depth) continue;
        list<node> zeros;
        zeros[zeros.push(zeros_in(g, g.target_of(map), map.line))].depth = map.depth;
        splice(g, position, position, zeros);
        uses = {};
    }
}

constexpr void normalise(graph& g, const derivative& wanted, int own_arrays) {
    merge_copies(g, region_of(g, wanted), own_arrays);
    node_range region = region_of(g, wanted);
    // Lowering computes a value anew for each reduction over a ragged range, and for the maximum of a softmax if that
    // may have more rows. Each copy would get a cotangent.
    bool may_repeat = false;
    for (int n = region.begin; n < region.end; ++n)
        may_repeat = may_repeat || !is_rectangular(g, g.nodes[n]) || finds_extreme(g.nodes[n]);
    const auto is_unnamed = [&](int array) { return array >= own_arrays && !wanted.outputs.contains(array); };
    if (may_repeat && share_maps(g, region, is_unnamed) > 0) region = region_of(g, wanted);
    activity active(g, region, wanted);
    for (int position = region.end - 1; position >= region.begin; --position) {
        if (!active.writes_active(g.nodes[position])) continue;
        const node& entry = g.nodes[position];
        list<node> nodes;
        if (entry.kind == node_kind::library ? library::has_own_rule(g, entry)
                                             : library::lift_for_rule(g, g.nodes[position]))
            continue;
        if (entry.kind == node_kind::library)
            append_expanded(g, entry, nodes);
        else if (entry.combiner == ops::code<ops::multiply>)
            append_as_fold(g, entry, counters_around(g, position), nodes);
        else if (entry.ordered != 0 && read_that_passes(g, entry) == none)
            append_as_loops(g, entry, counters_around(g, position), nodes);
        else if (entry.counts.size > 1)
            append_in_parts(g, entry, active, nodes);
        if (!nodes.empty()) splice(g, position, position + 1, nodes);
    }
    if (!wanted.is_forward) fill_ragged_states(g, region_of(g, wanted));
}

} // namespace memlet::detail::autodiff
