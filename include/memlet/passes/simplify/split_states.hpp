#pragma once

// State fission. A loop is cut in two where one part can then become maps, unless that would reorder a dependence.

#include <memlet/analysis/dependence.hpp>
#include <memlet/passes/simplify/loops_to_maps.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

/// Why the body of a loop cannot be cut before the node at `cut`.
constexpr remark obstacle_to_split(graph& g, const list<usage>& uses, int loop, int cut) {
    const node_range body = body_of(g, loop);
    const list<touch> touches = written_touches(g, body);
    const int line = g.nodes[loop].line;
    for (const touch& entry : touches)
        if (entry.position >= cut && starts_in(g, uses, entry.array, {body.begin, cut}))
            return {attempt::state_fission, obstacle::shared_local, line, entry.array};
    const int array = reordered_array(g, body, touches, cut, g.nodes[loop].counter());
    return {attempt::state_fission, array == none ? obstacle::none : obstacle::reordered_access, line, array};
}

constexpr void split_state(graph& g, int loop, int cut) {
    list<node> second;
    second.push(g.nodes[loop]);
    splice(g, cut, cut, second);
}

/// Whether a map has vectors as it is, and shares its target with a node that stays in the loop. Apart from that, it
/// would only sweep the array once more.
constexpr bool is_better_kept(const graph& g, int loop, node_range part, const node& map) {
    if (!map.is_plain_map() || is_small(map.counts, max_negligible_extent)) return false;
    const node_range body = body_of(g, loop);
    for (int n = body.begin; n < body.end; ++n)
        if (!part.holds(n) && g.nodes[n].is_plain_map() && g.nodes[n].counts == map.counts &&
            reads(g, g.nodes[n], g.target_of(map)))
            return true;
    return false;
}

/// Whether the nodes would gain by becoming maps: one alone that passes a value from iteration to iteration does not.
constexpr bool is_worth_spreading(graph& g, const list<usage>& uses, int loop, node_range part) {
    if (!can_spread(g, uses, loop, part)) return false;
    const list<int> carried = carried_arrays(g, uses, part, written_touches(g, part), g.nodes[loop].counter());
    for (int n = part.begin; n < part.end; ++n) {
        const node& entry = g.nodes[n];
        if (entry.writes() && !carried.contains(g.target_of(entry)) &&
            has(g.memlets[entry.write].context, g.nodes[loop].counter()) && !is_better_kept(g, loop, part, entry))
            return true;
    }
    return false;
}

/// A check that fails on a device stops only its own scope, so what it guards must stay there.
constexpr bool holds_check(const graph& g, node_range siblings) {
    for (int n = siblings.begin; n < siblings.end; n = end_of(g, n))
        if (g.nodes[n].kind == node_kind::check) return true;
    return false;
}

/// Bounds the time that this pass takes.
inline constexpr int max_split_nodes = 12;

constexpr int split_states(graph& g) {
    int changes = 0;
    for (int loop = 0; loop < g.nodes.size(); ++loop) {
        if (g.nodes[loop].kind != node_kind::loop || is_time_loop(g, loop)) continue;
        const node_range body = body_of(g, loop);
        const list<usage> uses = usage_of_arrays(g);
        if (body.end - body.begin > max_split_nodes || body.begin == body.end || can_spread(g, uses, loop, body))
            continue;
        remark refusal;
        for (int cut = end_of(g, body.begin); cut < body.end; cut = end_of(g, cut)) {
            if (g.asked.target.is_device && holds_check(g, {body.begin, cut})) break;
            if (!is_worth_spreading(g, uses, loop, {body.begin, cut}) &&
                !is_worth_spreading(g, uses, loop, {cut, body.end}))
                continue;
            refusal = obstacle_to_split(g, uses, loop, cut);
            if (refusal.reason != obstacle::none) continue;
            split_state(g, loop, cut);
            ++changes;
            break;
        }
        if (refusal.reason != obstacle::none) g.remarks.push_unique(refusal);
    }
    return changes;
}

} // namespace memlet::detail::passes
