#pragma once

// State fusion. Neighbouring branches on one condition become one, and so do neighbouring loops over the same data,
// unless that would reorder a dependence. Their maps can then fuse.

#include <memlet/analysis/dependence.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

/// Why the scope at `first` cannot take in the one of the same kind that follows it.
constexpr remark obstacle_to_fusion(graph& g, int first) {
    const int second = end_of(g, first);
    const node& scope = g.nodes[second];
    const auto refusal = [&](obstacle reason, int array) {
        return remark{attempt::state_fusion, reason, scope.line, array};
    };
    if (g.nodes[first].counts != scope.counts || g.nodes[first].counter() != scope.counter())
        return refusal(obstacle::other_iterations, none);
    for (int n = first + 1; n < second; ++n)
        for (const int memlet : g.nodes[n].outputs())
            if (loads(g, scope, g.array_of(memlet))) return refusal(obstacle::other_iterations, none);
    if (scope.kind == node_kind::branch) return {};
    const node_range both{first + 1, end_of(g, second)};
    const int array = reordered_array(g, both, written_touches(g, both), second, scope.counter());
    return refusal(array == none ? obstacle::none : obstacle::reordered_access, array);
}

constexpr bool share_an_array(graph& g, node_range first, node_range second) {
    list<bool> touched(g.arrays.size());
    for (int n = first.begin; n < second.end; ++n) {
        list<int> memlets = reads_of(g, g.nodes[n]);
        if (g.nodes[n].writes()) memlets.push(g.nodes[n].write);
        for (const int memlet : memlets) {
            const int array = g.array_of(memlet);
            if (second.holds(n) && touched[array] && g.arrays[array].rank() > 0) return true;
            touched[array] = touched[array] || first.holds(n);
        }
    }
    return false;
}

constexpr bool fusion_pays(graph& g, int first, int second) {
    if (g.nodes[first].kind == node_kind::branch) return g.nodes[first].counts == g.nodes[second].counts;
    if (!share_an_array(g, body_of(g, first), body_of(g, second))) return false;
    // A loop that threads can share would lose that to one that they cannot.
    const list<usage> uses = usage_of_arrays(g);
    return carried_arrays(g, uses, first).empty() == carried_arrays(g, uses, second).empty();
}

constexpr int fuse_states(graph& g) {
    int changes = 0;
    for (int first = 0; first < g.nodes.size(); ++first) {
        const node_kind kind = g.nodes[first].kind;
        if (kind != node_kind::loop && kind != node_kind::branch) continue;
        const int second = end_of(g, first);
        if (second == g.nodes.size() || g.nodes[second].kind != kind || g.nodes[second].depth != g.nodes[first].depth ||
            !fusion_pays(g, first, second))
            continue;
        if (const remark refusal = obstacle_to_fusion(g, first); refusal.reason != obstacle::none) {
            g.remarks.push_unique(refusal);
            continue;
        }
        g.remarks.push_unique({attempt::state_fusion, obstacle::none, g.nodes[second].line, none, motive::same_data});
        g.nodes[second].kind = node_kind::removed;
        sweep_removed_nodes(g);
        ++changes;
        --first;
    }
    return changes;
}

} // namespace memlet::detail::passes
