#pragma once

// What every iteration of a loop would compute alike is computed once, before the loop: a whole map, or a costly part
// of one.

#include <memlet/analysis/dependence.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail::passes {

/// A loop, as something to move out of.
class invariance {
public:
    constexpr invariance(graph& g, int loop)
        : g_(g), varying_(counters_in(g, {loop, end_of(g, loop)}) | reads_data | may_throw),
          written_(arrays_written_in(g, body_of(g, loop))) {}

    constexpr bool holds_for(affine expr) const { return (g_.symbols.context(expr) & varying_) == 0; }

    /// For each instruction of a map whose counts are invariant, whether it is too. The loop may not run at all, and
    /// the checks of its accesses then say nothing, so a read must be provably inside its array.
    constexpr list<bool> of_instructions(const node& map) const {
        list<bool> fixed(map.body.size());
        for (int n = 0; n < map.body.size(); ++n) {
            const instruction& entry = map.body[n];
            fixed[n] =
                entry.kind == instruction_kind::read ? is_fixed_read(entry.code, map.counts) : holds_for(entry.value);
            for (const int operand : entry.operands) fixed[n] = fixed[n] && (operand == none || fixed[operand]);
        }
        return fixed;
    }

private:
    constexpr bool is_fixed_read(int memlet, const loop_counts& counts) const {
        const memlet_entry entry = g_.memlets[memlet];
        if (written_[entry.array] || (entry.context & varying_) != 0) return false;
        for (int axis = 0; axis < entry.subscripts.size; ++axis) {
            const affine last = g_.symbols.add(g_.arrays[entry.array].extents[axis], {-1});
            if (!proves_nonnegative(g_.symbols, entry.subscripts[axis], counts) ||
                !proves_nonnegative(g_.symbols, g_.symbols.subtract(last, entry.subscripts[axis]), counts))
                return false;
        }
        return true;
    }

    graph& g_;
    bit_set varying_;
    list<bool> written_;
};

/// The loop that the node at `position` runs in on every iteration, or `none`.
constexpr int loop_around(const graph& g, int position) {
    const int scope = parent_of(g, position);
    if (scope == none || g.nodes[scope].kind != node_kind::branch) return scope;
    const int outer = parent_of(g, scope);
    const bool is_while_body =
        outer != none && g.nodes[outer].kind == node_kind::repeat && g.nodes[outer].counts == g.nodes[scope].counts;
    return is_while_body ? outer : none;
}

/// The costliest invariant instruction that is worth a map of its own, or `none`.
constexpr int instruction_to_hoist(const node& map, const list<bool>& fixed) {
    int best = none;
    int most = min_hoisted_cost;
    for (int n = 0; n < map.body.size() && map.counts.size <= max_rank; ++n) {
        if (!fixed[n] || map.body[n].kind != instruction_kind::apply) continue;
        if (const int cost = cost_of_instruction(map.body, n); cost > most) best = n, most = cost;
    }
    return best;
}

/// Moves something from the map at `position` to just before its loop. Returns the loop's old position, or `none`.
constexpr int hoist_once(graph& g, int position) {
    const int loop = g.nodes[position].kind == node_kind::map ? loop_around(g, position) : none;
    if (loop == none) return none;
    const invariance invariant(g, loop);
    node& map = g.nodes[position];
    for (const affine& count : map.counts)
        if (!invariant.holds_for(count)) return none;
    const list<bool> fixed = invariant.of_instructions(map);
    const int target = g.target_of(map);
    int writers = 0;
    for (const node& entry : g.nodes) writers += g.writes_to(entry, target) ? 1 : 0;
    bool is_whole = fixed.back() && writers == 1 && g.arrays[target].where == storage::transient && !map.accumulates;
    for (const affine& expr : g.memlets[map.write].subscripts) is_whole = is_whole && invariant.holds_for(expr);
    for (const affine& extent : g.arrays[target].extents) is_whole = is_whole && invariant.holds_for(extent);

    list<node> moved;
    if (is_whole) {
        moved.push(map);
        map.kind = node_kind::removed;
    } else {
        const int id = is_rectangular(g, map) && map.is_plain_map() ? instruction_to_hoist(map, fixed) : none;
        if (id == none) return none;
        moved.push(extract_instruction(g, map, id));
    }
    moved[0].depth = g.nodes[loop].depth;
    splice(g, loop, loop, moved);
    sweep_removed_nodes(g);
    return loop;
}

constexpr int hoist(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (g.nodes[position].depth == 0) continue;
        const int before = g.nodes.size();
        int moved = hoist_once(g, position);
        if (moved == none) continue;
        ++changes;
        // What has moved may move on, and a map that has only lost a part may have another.
        const bool remains = g.nodes.size() > before;
        while (moved != none && g.nodes[moved].depth > 0) moved = hoist_once(g, moved);
        position += g.nodes.size() - before - (remains ? 1 : 0);
    }
    return changes;
}

} // namespace memlet::detail::passes
