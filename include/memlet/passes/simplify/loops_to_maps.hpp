#pragma once

// Loop to map. A loop whose iterations are independent, or only add to the same elements, becomes one more axis of each
// map in it, so that it can run on vectors and threads, fuse, and be lifted to a GEMM.

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/scattered_sums.hpp>
#include <memlet/passes/simplify/loop_totals.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/split.hpp>

#include <utility>

namespace memlet::detail::passes {

/// Extents up to this add nothing that matters to the size of an array.
inline constexpr int max_negligible_extent = 8;

/// Fewer iterations would leave vectors too empty to beat scalar code.
inline constexpr int min_iterations_in_strips = 16;
inline constexpr int iterations_in_a_strip = 64;

/// Whether a copy of `local` for each iteration would be no larger than an array that the iterations go through anyway,
/// or would be fused away.
constexpr bool is_cheap_to_widen(graph& g, const usage& users, int local, node_range body, int slot) {
    coordinates wanted;
    for (const affine& extent : g.arrays[local].extents)
        if (!extent.is_constant() || extent.constant > max_negligible_extent) wanted.push(unclamped(g.symbols, extent));
    if (g.arrays[local].rank() == max_rank || g.is_sized_late(local)) return false;
    const auto covers = [&](int memlet) {
        const memlet_entry& entry = g.memlets[memlet];
        bit_set found = 0;
        for (int axis = 0; axis < entry.subscripts.size; ++axis) {
            if (has(g.symbols.context(entry.subscripts[axis]), slot)) continue;
            int n = 0;
            const affine extent = unclamped(g.symbols, g.arrays[entry.array].extents[axis]);
            while (n < wanted.size && (has(found, n) || !g.symbols.is_at_most(wanted[n], extent))) ++n;
            found |= bit(n);
        }
        return has(entry.context, slot) && (found & first_bits(wanted.size)) == first_bits(wanted.size);
    };
    for (int n = body.begin; n < body.end; ++n) {
        if (g.nodes[n].writes() && covers(g.nodes[n].write)) return true;
        for (const int memlet : reads_of(g, g.nodes[n]))
            if (covers(memlet)) return true;
    }
    return wanted.size == 0 && users.writers.size() == 1 && users.readers.size() == 1 &&
           g.nodes[users.readers[0]].depth == g.nodes[users.writers[0]].depth && !g.arrays[local].is_loaded;
}

/// Whether what iterations pass on through an array survives running each node for all iterations in turn: the array is
/// touched only by updates of one kind, or only by one node that can take its points in order.
constexpr bool survives_spreading(const graph& g, int array, const list<touch>& touches, int depth) {
    const auto combiner_of = [&g](const node& map) {
        return sum_in(g, map).combiner != none ? ops::code<ops::add> : update_in(g, map).combiner;
    };
    int first = none;
    bool alone = true;
    bool all_update = true;
    for (const touch& entry : touches) {
        if (entry.array != array) continue;
        if (first == none) first = entry.position;
        const node& user = g.nodes[entry.position];
        const int combiner = combiner_of(user);
        alone = alone && entry.position == first;
        all_update =
            all_update && combiner != none && g.target_of(user) == array && combiner == combiner_of(g.nodes[first]);
    }
    const node& user = g.nodes[first];
    return all_update || (alone && user.counts.size == 0 && user.depth == depth + 1 && user.kind == node_kind::map);
}

/// Whether `loop` could become maps if it held just `body`. One that `is_short` may multiply the size of any local.
constexpr bool can_spread(graph& g, const list<usage>& uses, int loop, node_range body, bool is_short = false) {
    const int slot = g.nodes[loop].counter();
    // Where counts follow the counter, each iteration is better off choosing its own loop order.
    for (int n = body.begin; n < body.end; ++n) {
        const node& entry = g.nodes[n];
        if (entry.kind == node_kind::check || entry.kind == node_kind::library || entry.counts.size == max_axes)
            return false;
        for (const affine& count : entry.counts)
            if ((g.symbols.context(count) & (bit(slot) | reads_data)) != 0) return false;
    }
    const list<touch> touches = written_touches(g, body);
    for (const int array : carried_arrays(g, uses, body, touches, slot))
        if (!survives_spreading(g, array, touches, g.nodes[loop].depth)) return false;
    for (int n = body.begin; n < body.end; ++n) {
        const int target = g.nodes[n].writes() ? g.target_of(g.nodes[n]) : none;
        if (target != none && starts_in(g, uses, target, {n, n + 1}) &&
            (is_short ? g.arrays[target].rank() == max_rank || g.is_sized_late(target)
                      : !is_cheap_to_widen(g, uses[target], target, body, slot)))
            return false;
    }
    return true;
}

/// Says how the points along the new first axis of a map depend on each other.
constexpr void settle_new_axis(graph& g, node& map, bool is_carried) {
    map.reduced <<= 1;
    map.ordered <<= 1;
    for (int& axis : map.named_axes) axis += axis == none ? 0 : 1;
    const bit_set unclear = map.all_axes() & ~(determined_axes(g, map.write, map.counts) | map.reduced);
    const update change = update_in(g, map);
    if (!is_carried || (change.combiner != none && unclear == 0)) return;
    const bool is_sum =
        change.combiner != none && unclear == 1 && !has(g.memlets[map.write].axes, 0) && is_rectangular(g, map);
    if (!is_sum) return static_cast<void>(map.ordered |= unclear | 1);
    tasklet_builder builder(g);
    const int term = builder.copy(map.body, {})[change.term];
    map.body = builder.finish(change.negated ? builder.apply<ops::negate>(term) : term);
    map.reduced = 1;
    map.combiner = change.combiner;
    map.accumulates = true;
}

constexpr void spread_loop(graph& g, const list<usage>& uses, int loop) {
    const node_range body = body_of(g, loop);
    const affine iterations = g.nodes[loop].counts[0];
    const list<int> carried = carried_arrays(g, uses, loop);
    substitution changes;
    changes.bind_counter(g.nodes[loop].counter(), g.symbols.variable(0));
    for (int axis = 0; axis + 1 < max_axes; ++axis) changes.bind(axis, g.symbols.variable(axis + 1));
    const auto with_first = [](affine first, auto& exprs) {
        for (int n = exprs.size++; n > 0; --n) exprs[n] = exprs[n - 1];
        exprs[0] = first;
    };
    const auto widen = [&](memlet_entry& place) {
        if (starts_in(g, uses, place.array, body)) with_first(g.symbols.variable(0), place.subscripts);
    };
    for (int n = body.begin; n < body.end; ++n) {
        const bool is_map = g.nodes[n].writes();
        if (is_map && starts_in(g, uses, g.target_of(g.nodes[n]), {n, n + 1})) {
            array& local = g.arrays[g.target_of(g.nodes[n])];
            with_first(iterations, local.extents);
            local.unit_axis = local.rank() - 1;
        }
        if (is_map) {
            node map = rewritten(g, g.nodes[n], changes, widen);
            with_first(iterations, map.counts);
            settle_new_axis(g, map, carried.contains(g.target_of(map)));
            g.nodes[n] = std::move(map);
        }
        --g.nodes[n].depth;
    }
    g.nodes[loop].kind = node_kind::removed;
    sweep_removed_nodes(g);
}

/// Whether nothing in a loop uses its counter.
constexpr bool is_time_loop(const graph& g, int loop) {
    const node_range body = body_of(g, loop);
    for (int n = body.begin; n < body.end; ++n)
        if (has(context_of(g, g.nodes[n]), g.nodes[loop].counter())) return false;
    return true;
}

/// Whether most of a loop's work would run one point at a time: that of its most deeply nested maps.
constexpr bool is_scalar_inside(const graph& g, node_range body) {
    int deepest = 0;
    bool is_scalar = false;
    for (int n = body.begin; n < body.end; ++n) {
        const node& map = g.nodes[n];
        const int nesting = map.depth - g.nodes[body.begin].depth + map.counts.size;
        if (!map.writes() || nesting < deepest) continue;
        const bool own = map.ordered == map.all_axes() && (g.memlets[map.write].context & reads_data) == 0;
        // Where the two tie, the scalar map takes by far the longer.
        is_scalar = nesting > deepest ? own : is_scalar || own;
        deepest = nesting;
    }
    return is_scalar && deepest > 0;
}

/// Has vectors run across the independent iterations of a loop, a strip of them at a time, if there are enough.
constexpr void spread_in_strips(graph& g, int loop) {
    algebra& symbols = g.symbols;
    const node old = g.nodes[loop];
    const node_range body = body_of(g, loop);
    const list<usage> uses = usage_of_arrays(g);
    const int slot = lowest(~(counters_around(g, loop) | counters_in(g, {loop, body.end})));
    const affine is_many = symbols.apply(atom_kind::exceeds, old.counts[0], {min_iterations_in_strips - 1});
    const affine size =
        symbols.max({min_iterations_in_strips},
                    symbols.min({iterations_in_a_strip}, tiles_in(symbols, old.counts[0], symbols.threads())));
    const affine strips = symbols.multiply(is_many, tiles_in(symbols, old.counts[0], size));
    const strip part = strip_of(symbols, symbols.counter(slot, strips), size, old.counts[0]);
    list<int> copy_of(g.arrays.size());
    for (int id = 0; id < copy_of.size(); ++id)
        copy_of[id] = starts_in(g, uses, id, body) ? g.arrays.push(array(g.arrays[id])) : id;
    substitution within;
    within.bind_counter(old.counter(), symbols.add(part.first, symbols.counter(old.counter(), part.length)));
    list<node> nodes;
    nodes.push(scope_node(node_kind::loop, strips, old.depth, old.line, slot));
    nodes[0].mapping = on_threads, nodes[0].as_scope().role = scope_role::cached_tiles;
    nodes.push(scope_node(node_kind::loop, part.length, old.depth + 1, old.line, old.counter()));
    for (int n = body.begin; n < body.end; ++n)
        ++nodes[nodes.push(rewritten(g, g.nodes[n], within, [&](memlet_entry& place) {
              place.array = copy_of[place.array];
          }))].depth;
    g.nodes[loop].counts[0] = symbols.multiply(symbols.subtract({1}, is_many), old.counts[0]);
    splice(g, loop, loop, nodes);
    spread_loop(g, usage_of_arrays(g), loop + 1);
    for (int id = 0; id < copy_of.size(); ++id) {
        if (copy_of[id] == id) continue;
        array& local = g.arrays[copy_of[id]];
        local.extents[0] = symbols.multiply(is_many, size);
        local.unit_axis = 0, local.keeps_its_layout = true;
    }
}

constexpr int loops_to_maps(graph& g) {
    int changes = 0;
    for (int position = g.nodes.size() - 1; position >= 0; --position) {
        if (g.nodes[position].kind != node_kind::loop || is_time_loop(g, position)) continue;
        const list<usage> uses = usage_of_arrays(g);
        const node_range body = body_of(g, position);
        if (can_spread(g, uses, position, body))
            spread_loop(g, uses, position);
        else if (!g.asked.target.is_device && g.nodes[position].depth == 0 && is_scalar_inside(g, body) &&
                 g.symbols.context(g.nodes[position].counts[0]) == 0 &&
                 !is_small(g.nodes[position].counts, min_iterations_in_strips - 1) &&
                 can_spread(g, uses, position, body, true) && carried_arrays(g, uses, position).empty())
            spread_in_strips(g, position);
        else
            continue;
        ++changes;
    }
    give_loops_totals(g);
    return changes;
}

} // namespace memlet::detail::passes
