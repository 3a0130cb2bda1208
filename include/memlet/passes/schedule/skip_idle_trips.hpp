#pragma once

// A loop that changes elements only where a mask holds, as an iteration that some points leave early does, is over
// once the mask holds nowhere: nothing has changed, so it never will again.

#include <memlet/analysis/dependence.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

/// The instruction that says where a map changes its target, or `none`.
constexpr int mask_in(const node& map) {
    if (!map.is_plain_map() || !map.body.back().is(ops::code<ops::where>)) return none;
    const instruction& otherwise = map.body[map.body.back().operands[2]];
    return otherwise.kind == instruction_kind::read && otherwise.code == map.write ? map.body.back().operands[0] : none;
}

/// Whether an instruction is the same in every iteration that finds the arrays as they were. `fickle` arrays are not.
constexpr bool is_invariant(const graph& g, const node& map, int id, int slot, const list<bool>& fickle) {
    list<bool> invariant(id + 1);
    for (int n = 0; n <= id; ++n) {
        const instruction& entry = map.body[n];
        const bool is_read = entry.kind == instruction_kind::read;
        const bit_set context = is_read ? g.memlets[entry.code].context : g.symbols.context(entry.value);
        invariant[n] = (context & (bit(slot) | ~any_counter)) == 0 && !(is_read && fickle[g.array_of(entry.code)]);
        for (const int operand : entry.operands) invariant[n] = invariant[n] && (operand == none || invariant[operand]);
    }
    return invariant[id];
}

/// The last map of such a loop whose mask stands for all, or `none`. Several must read theirs from one local.
constexpr int masked_map_in(graph& g, const list<usage>& uses, int loop) {
    const node_range body = body_of(g, loop);
    const int slot = g.nodes[loop].counter();
    list<bool> fickle(g.arrays.size());
    int found = none;
    for (int n = body.begin; n < body.end; ++n) {
        const node& map = g.nodes[n];
        if (map.kind != node_kind::map || !is_rectangular(g, map) || (context_of(g, map) & ~any_counter) != 0)
            return none;
        for (const affine& count : map.counts)
            if (has(g.symbols.context(count), slot)) return none;
        const int target = g.target_of(map);
        if (starts_in(g, uses, target, body)) {
            if (uses[target].writers.size() > 1) return none;
            fickle[target] =
                has(g.memlets[map.write].context, slot) || !is_invariant(g, map, map.body.size() - 1, slot, fickle);
            continue;
        }
        const int mask = mask_in(map);
        if (mask == none || map.counts.size == 0 || map.counts.size > max_rank ||
            !is_invariant(g, map, mask, slot, fickle))
            return none;
        if (found != none) {
            const node& earlier = g.nodes[found];
            const instruction& own = map.body[mask];
            if (own.kind != instruction_kind::read || !(own == earlier.body[mask_in(earlier)]) ||
                map.counts != earlier.counts || !starts_in(g, uses, g.array_of(own.code), body))
                return none;
        }
        found = n;
    }
    return found;
}

constexpr void guard_iterations(graph& g, const list<usage>& uses, int loop, int masked) {
    const node_range body = body_of(g, loop);
    const int flag = add_transient(g, dtype::boolean, {}, 0);
    tasklet_builder builder(g);
    list<node> nodes(1);
    nodes[0].line = g.nodes[loop].line;
    nodes[0].depth = g.nodes[loop].depth;
    nodes[0].write = flag;
    nodes[0].body = builder.finish(builder.constant(dtype::boolean, 1));
    nodes.push(g.nodes[loop]);
    nodes.push(scope_node(node_kind::branch, g.symbols.differs(g.load(flag), {}), nodes[0].depth + 1, nodes[0].line));
    node any = nodes[0];
    for (int n = body.begin; n < body.end; ++n) {
        node map = g.nodes[n];
        ++map.depth;
        if (n == masked) {
            const instruction mask = map.body[mask_in(map)];
            if (mask.kind != instruction_kind::read || !starts_in(g, uses, g.array_of(mask.code), body))
                nodes.push(extract_instruction(g, map, mask_in(map), mask.axes != map.all_axes()));
            any.depth = map.depth;
            any.counts = map.counts;
            any.body = builder.finish(builder.read(map.body[mask_in(map)].code));
        }
        nodes.push(static_cast<node&&>(map));
    }
    any.reduced = any.all_axes();
    any.combiner = ops::code<ops::logical_or>;
    nodes.push(static_cast<node&&>(any));
    splice(g, loop, body.end, nodes);
}

constexpr int skip_idle_trips(graph& g) {
    int changes = 0;
    for (int position = g.nodes.size() - 2; position >= 0; --position) {
        if (g.nodes[position].kind != node_kind::loop || g.nodes[position].is_parallel_loop()) continue;
        const int last = mask_in(g.nodes[end_of(g, position) - 1]);
        if (last == none || g.nodes[end_of(g, position) - 1].body[last].axes == 0) continue;
        const list<usage> uses = usage_of_arrays(g);
        const int masked = masked_map_in(g, uses, position);
        if (masked == none || g.nodes[masked].body[mask_in(g.nodes[masked])].axes == 0) continue;
        guard_iterations(g, uses, position, masked);
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
