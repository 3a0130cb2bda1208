#pragma once

// A scan of floats is lowered to running sums in an array of doubles, which its readers round. The threads of a device
// carry their total in double themselves, so the array can hold floats, and often is the result itself.
//
//     scan j: t(j + 1) = t(j) + double(x(j + 1))          scan j: y(j + 1) = y(j) + x(j + 1)
//     map j:  y(j) = float(t(j))

#include <memlet/analysis/usage.hpp>
#include <memlet/passes/simplify/remove_copies.hpp>
#include <memlet/transform/tasklet_builder.hpp>

namespace memlet::detail::passes {

constexpr bool widens_a_float(const tasklet& body, int position) {
    return body[position].is(ops::code<ops::cast>) && body[body[position].operands[0]].type == dtype::float32;
}

/// Whether all that a map does with an array of doubles is to write floats to it, or to round its elements to floats.
constexpr bool needs_only_floats(const graph& g, const node& map, int id) {
    if (map.kind != node_kind::map) return false;
    if (g.writes_to(map, id))
        return map.is_plain_map() && !reads(g, map, id) && widens_a_float(map.body, map.body.size() - 1);
    const auto reads_it = [&](const instruction& entry) {
        return entry.kind == instruction_kind::read && g.array_of(entry.code) == id;
    };
    for (const instruction& entry : map.body)
        for (const int operand : entry.operands)
            if (operand != none && reads_it(map.body[operand]) &&
                !(entry.is(ops::code<ops::cast>) && entry.type == dtype::float32))
                return false;
    return !reads_it(map.body.back());
}

/// The node at `position` must be a scan that adds the instruction `term`. Nodes may be left `removed`.
constexpr void narrow_scan(graph& g, int position, int term) {
    const node scan = g.nodes[position];
    const instruction& result = scan.body.back();
    const int id = g.target_of(scan);
    const array& sums = g.arrays[id];
    if (!result.is(ops::code<ops::add>) || sums.type != dtype::float64 || !widens_a_float(scan.body, term) ||
        sums.where != storage::transient || sums.is_loaded || sums.pinned || sums.wanted == wish::kept)
        return;
    // There a lone thread may run it as a plain loop.
    for (int scope = parent_of(g, position); scope != none; scope = parent_of(g, scope))
        if (g.nodes[scope].is_parallel_loop()) return;
    list<usage> uses = usage_of_arrays(g);
    list<int> others = uses[id].writers;
    for (const int reader : uses[id].readers) others.push_unique(reader);
    others.erase(position);
    for (const int other : others)
        if (!needs_only_floats(g, g.nodes[other], id)) return;

    g.arrays[id].type = dtype::float32;
    for (const int other : others) {
        node& map = g.nodes[other];
        tasklet_builder builder(g);
        const list<int> ids = builder.copy(map.body, {});
        map.body = builder.finish(g.writes_to(map, id) ? ids[map.body.back().operands[0]] : ids.back());
    }
    tasklet_builder builder(g);
    const list<int> ids = builder.copy(scan.body, {});
    const int held = result.operands[result.operands[0] == term ? 1 : 0];
    g.nodes[position].body = builder.finish(builder.apply<ops::add>(ids[held], ids[scan.body[term].operands[0]]));
    if (is_copy(g.nodes[others.back()]) && reads(g, g.nodes[others.back()], id)) {
        // Only a target that has the same shape keeps the scan one that threads can share.
        if (is_permutation(g, g.nodes[others.back()].write)) build_in_place(g, uses, others.back());
    }
}

} // namespace memlet::detail::passes
