#pragma once

// Finds the maps whose ordered axes the threads of a device can share all the same: by atomic updates, by electing the
// last writer of each element, or as a parallel scan.

#include <memlet/analysis/dependence.hpp>
#include <memlet/passes/gpu/narrow_scans.hpp>
#include <memlet/passes/gpu/widen_scatters.hpp>
#include <memlet/transform/tasklet_builder.hpp>

namespace memlet::detail::passes {

/// A real or an integer of 32 or 64 bits.
constexpr bool is_machine_word(dtype type) { return size_of(type) >= 4 && kind_of(type) != number_kind::complex; }

constexpr bool has_ordered_axes(const node& map) {
    return map.kind == node_kind::map && map.ordered != 0 && map.combiner == none;
}

/// The instruction that each point could combine with the target atomically, or `none`.
constexpr int term_of_atomic(const graph& g, const node& map) {
    const update change = update_in(g, map);
    const dtype type = map.body.back().type;
    const bool adds_parts = kind_of(type) == number_kind::complex && change.combiner == ops::code<ops::add>;
    return is_machine_word(type) || adds_parts ? change.term : none;
}

/// The instruction that each point combines with the result of the point before it, or `none`.
constexpr int term_of_scan(graph& g, const node& map) {
    const instruction& result = map.body.back();
    const int target = g.target_of(map);
    if (!is_single(map.ordered) || !is_rectangular(g, map) || result.kind != instruction_kind::apply ||
        !may_regroup(result.code, result.type) || !is_machine_word(result.type) ||
        (g.memlets[map.write].context & ~any_counter) != 0 || loads(g, map, target) ||
        determined_axes(g, map.write, map.counts) != map.all_axes())
        return none;
    substitution back;
    back.bind(lowest(map.ordered), g.symbols.add(g.symbols.variable(lowest(map.ordered)), {-1}));
    const int previous = renamed(g, map.write, back);
    int held = none;
    for (int n = 0; n + 1 < map.body.size(); ++n) {
        const instruction& entry = map.body[n];
        for (const int operand : entry.operands)
            if (held != none && operand == held) return none;
        if (entry.kind != instruction_kind::read || g.array_of(entry.code) != target) continue;
        if (entry.code != previous) return none;
        held = n;
    }
    if (held == none || result.operands[0] == result.operands[1]) return none;
    return result.operands[result.operands[0] == held ? 1 : 0];
}

constexpr void choose_sharing(graph& g, node& map) {
    if (!reads(g, map, g.target_of(map))) {
        map.as_map().shared_as = ordering::last_wins;
    } else if (map.as_map().term = term_of_atomic(g, map); map.as_map().term != none) {
        map.as_map().shared_as = ordering::atomic;
    } else if (map.as_map().term = term_of_scan(g, map); map.as_map().term != none) {
        map.as_map().shared_as = ordering::scan;
    }
}

constexpr int share_ordered_maps(graph& g) {
    for (int position = g.nodes.size() - 1; position >= 0; --position)
        if (has_ordered_axes(g.nodes[position])) widen_scatter(g, position);
    for (int position = 0; position < g.nodes.size(); ++position)
        if (node& map = g.nodes[position]; has_ordered_axes(map) && term_of_scan(g, map) != none)
            narrow_scan(g, position, term_of_scan(g, map));
    sweep_removed_nodes(g);
    int changes = 0;
    for (node& map : g.nodes) {
        if (has_ordered_axes(map)) choose_sharing(g, map);
        changes += map.shares_ordered_axes() ? 1 : 0;
    }
    return changes;
}

} // namespace memlet::detail::passes
