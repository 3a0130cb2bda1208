#pragma once

// Workspace by liveness: transients that are never needed at the same time share a slot.

#include <memlet/graph/analysis.hpp>
#include <memlet/graph/graph.hpp>

namespace memlet::detail::passes {

/// Only the call knows which of two transients is larger, so slots go to arrays that look alike.
constexpr int likeness(const array& a, const array& b) {
    return int{a.rank() == b.rank()} + (2 * int{a.extents == b.extents});
}

/// Returns how many transients reuse a slot.
constexpr int assign_slots(graph& g) {
    // The members of a group interleave, so they all count as running at the group's own time.
    list<int> time(g.nodes.size());
    for (int position = 0; position < g.nodes.size(); position += 1 + g.nodes[position].members)
        for (int n = 0; n <= g.nodes[position].members; ++n) time[position + n] = position;

    struct slot {
        int last_tenant;
        int busy_until;
    };
    list<slot> slots;
    const list<usage> uses = usage_of_arrays(g);
    int reused = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (g.nodes[position].kind == node_kind::group) continue;
        const int id = g.target_of(g.nodes[position]);
        array& entry = g.arrays[id];
        if (entry.where != storage::transient || uses[id].writers[0] != position) continue;
        int until = time[uses[id].writers.back()];
        for (const int reader : uses[id].readers) until = time[reader] > until ? time[reader] : until;

        entry.slot = none;
        for (int n = 0; n < slots.size(); ++n) {
            if (slots[n].busy_until >= time[position]) continue;
            if (entry.slot == none || likeness(entry, g.arrays[slots[n].last_tenant]) >
                                          likeness(entry, g.arrays[slots[entry.slot].last_tenant]))
                entry.slot = n;
        }
        if (entry.slot == none)
            entry.slot = slots.push({});
        else
            ++reused;
        slots[entry.slot] = {id, until};
    }
    return reused;
}

} // namespace memlet::detail::passes
