#pragma once

// A recurrence needs only its last value. So where one map uses its results in the same order, as when the running sums
// of floats are rounded, the two take turns on strips, and the transient between them shrinks to one strip.
//
//     map i < n - 1, in order: s(i + 1) = s(i) + x(i + 1)        loop t:
//     map i < n: y(i) = f(s(i))                                      s(i + 1) = s(i) + x(b t + i + 1)
//                                                                    y(b t + i) = f(s(i))
//                                                                    s(0) = s(b)

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/transform/split.hpp>

#include <utility>

namespace memlet::detail::passes {

/// Whether `next` runs in order along its last axis, and makes each element of `target` there from the one before.
constexpr bool is_first_order_recurrence(graph& g, const node& next, int target) {
    const int last = next.counts.size - 1;
    if (next.kind != node_kind::map || last < 0 || next.ordered != bit(last) || next.reduced != 0 ||
        g.arrays[target].rank() != next.counts.size)
        return false;
    coordinates own;
    for (int axis = 0; axis <= last; ++axis) own.push(g.symbols.variable(axis));
    for (const int memlet : reads_of(g, next))
        if (g.array_of(memlet) == target && g.memlets[memlet].subscripts != own) return false;
    own[last] = g.symbols.add(own[last], {1});
    return g.memlets[next.write].subscripts == own;
}

/// The axis of the plain map `user` that runs along the last one of `target`, if it goes through all of that array and
/// strips would not cut its rows short; else `none`.
constexpr int axis_for_strips(graph& g, const node& user, int target) {
    int read = none;
    for (const int memlet : reads_of(g, user)) {
        if (g.array_of(memlet) != target) continue;
        if (read != none) return none;
        read = memlet;
    }
    if (!is_permutation(g, read) || g.memlets[read].axes != user.all_axes() || !runs_over_extents(g, read, user.counts))
        return none;
    const int axis = g.symbols.bare_variable(g.memlets[read].subscripts[g.arrays[target].rank() - 1]);
    return axis != none && (user.counts.size == 1 || stride_penalty(g, user.write, axis) > 0) ? axis : none;
}

constexpr bool fold_recurrence(graph& g, const list<usage>& uses, int position) {
    constexpr int elements = 1024; // in a strip, which then stays in the L1 cache
    algebra& symbols = g.symbols;
    const node &next = g.nodes[position], &user = g.nodes[position + 1];
    const auto is_free = [&](const node& map) {
        return map.depth == next.depth && !map.is_setup() && !map.keeps_its_loops() && is_rectangular(g, map) &&
               (context_of(g, map) & ~any_counter) == 0;
    };
    if (next.ordered == 0 || !next.writes() || !user.is_plain_map() || !is_free(next) || !is_free(user)) return false;
    const int id = g.target_of(next), last = next.counts.size - 1;
    const array held = g.arrays[id];
    if (held.where != storage::transient || held.wanted == wish::kept || held.is_loaded || g.is_sized_late(id) ||
        !is_first_order_recurrence(g, next, id) || uses[id].writers.size() != 2 || uses[id].writers[1] != position ||
        !reads(g, user, id) || reads(g, next, g.target_of(user)) || reads(g, user, g.target_of(user)))
        return false;
    for (const int reader : uses[id].readers)
        if (reader != position && reader != position + 1) return false;
    const node& first = g.nodes[uses[id].writers[0]];
    const affine length = held.extents[last];
    const affine start = g.memlets[first.write].subscripts[last];
    const bool starts_it =
        start.is(0) || (symbols.bare_variable(start) == last && first.counts[last] == symbols.min({1}, length));
    const int axis = axis_for_strips(g, user, id);
    const bit_set taken = counters_around(g, position);
    if (!starts_it || first.depth != next.depth || axis == none || count_of(taken) == max_counters ||
        next.counts[last] != symbols.max({}, symbols.add(unclamped(symbols, length), {-1})) ||
        is_small(held.extents, elements))
        return false;

    affine width{1};
    for (int n = 0; n < last; ++n) width = symbols.multiply(width, held.extents[n]);
    const affine size = symbols.max({2}, symbols.floor_div({elements}, symbols.max({1}, width)));
    const affine count = symbols.max({}, tiles_in(symbols, length, size));
    const int slot = lowest(~taken);
    const strip steps = strip_of(symbols, symbols.counter(slot, count), size, next.counts[last]);
    const auto into_strip = [&](memlet_entry& place) {
        if (place.array == id) place.subscripts[last] = symbols.subtract(place.subscripts[last], steps.first);
    };
    list<node> nodes;
    const int output = g.target_of(user);
    if (g.arrays[output].where != storage::argument && uses[output].writers[0] == position + 1)
        nodes.push(start_of_life(g, output, user.depth, user.line));
    const int loop = nodes.push(scope_node(node_kind::loop, count, next.depth, next.line, slot));
    nodes.push(on_strip(g, next, last, steps, into_strip));
    nodes.push(on_strip(g, user, axis, strip_from(symbols, steps.first, size, length), into_strip));

    node carry = scope_node(node_kind::map, {}, next.depth, next.line);
    carry.counts = held.extents;
    carry.counts.size = last;
    coordinates place = g.memlets[next.write].subscripts;
    tasklet_builder builder(g);
    place[last] = steps.length;
    carry.body = builder.finish(builder.read(g.memlet_at(id, place)));
    place[last] = {};
    carry.write = g.memlet_at(id, place);
    nodes.push(std::move(carry));

    for (int n = loop + 1; n < nodes.size(); ++n) ++nodes[n].depth;
    g.arrays[id].extents[last] = symbols.min(length, symbols.add(size, {1}));
    splice(g, position, position + 2, nodes);
    return true;
}

constexpr int fold_recurrences(graph& g) {
    int changes = 0;
    for (int position = g.nodes.size() - 2; position >= 0; --position)
        if (g.nodes[position].ordered != 0 && fold_recurrence(g, usage_of_arrays(g), position)) ++changes;
    return changes;
}

} // namespace memlet::detail::passes
