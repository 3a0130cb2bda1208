#pragma once

// Workspace by liveness: transients that are never needed at the same time share a slot.

#include <memlet/analysis/usage.hpp>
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
    for (int position = 0; position < g.nodes.size(); position += 1 + g.nodes[position].members())
        for (int n = 0; n <= g.nodes[position].members(); ++n) time[position + n] = position;

    struct slot {
        int last_tenant;
        int busy_until;
    };
    list<slot> slots;
    const list<usage> uses = usage_of_arrays(g);
    int reused = 0;
    list<int> transients; // in the order in which their lives start
    for (int position = 0; position < g.nodes.size(); ++position)
        for (const int memlet : g.nodes[position].outputs())
            if (const int id = g.array_of(memlet);
                g.arrays[id].where == storage::transient && uses[id].writers[0] == position)
                transients.push_unique(id);
    for (const int id : transients) {
        array& entry = g.arrays[id];
        const int position = uses[id].writers[0];
        for (int scope = parent_of(g, position); scope != none && entry.rank() > 0; scope = parent_of(g, scope))
            if (g.nodes[scope].has_role(scope_role::alternative) && uses[id].writers.back() < end_of(g, scope))
                entry.extents[0] = g.symbols.multiply(entry.extents[0], g.nodes[scope].counts[0]);
        int until = uses[id].writers.back();
        for (const int reader : uses[id].readers) {
            // A repeat reads its count once all that it holds has run.
            const int last = g.nodes[reader].kind == node_kind::repeat ? end_of(g, reader) - 1 : reader;
            until = last > until ? last : until;
        }
        // What a scope uses from outside must last through all its iterations.
        while (until + 1 < g.nodes.size() && g.nodes[until + 1].depth > g.nodes[position].depth) ++until;
        // Sharing would save a persistent kernel a few bytes, and might cost it a barrier.
        const bool stays_alone = entry.is_fixed || (g.nodes[position].is_resident() && entry.rank() == 0);
        until = stays_alone ? g.nodes.size() : time[until];

        entry.slot = none;
        // What the setup has made lasts through all runs, so it shares with nothing before it either.
        for (int n = 0; n < slots.size() && !stays_alone; ++n) {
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
    // What the setup makes comes first, so that it stays in place when other sizes change.
    list<int> places(slots.size());
    int next = 0;
    for (const bool is_fixed : {true, false})
        for (int n = 0; n < slots.size(); ++n)
            if (g.arrays[slots[n].last_tenant].is_fixed == is_fixed) places[n] = next++;
    for (int id = 0; id < g.arrays.size(); ++id)
        if (g.arrays[id].where == storage::transient && !uses[id].writers.empty() && g.arrays[id].slot != none)
            g.arrays[id].slot = places[g.arrays[id].slot];
    return reused;
}

} // namespace memlet::detail::passes
