#pragma once

// A region is a run of siblings that a device can run by itself, as one persistent kernel. It is worth that only if it
// holds a scope or a check, for which the host would otherwise have to launch again and again, or wait for data. A
// parallel loop is a launch of its own, unless it stands in such a region.

#include <memlet/analysis/dependence.hpp>

namespace memlet::detail::passes {

/// Why the host must see to a node.
struct need_of_host {
    obstacle reason = obstacle::none;
    int array = none;
};

/// `open` are the counters in the region that the host cannot bound before the launch.
constexpr need_of_host need_of_host_in(const graph& g, int position, bit_set open = 0) {
    const node& entry = g.nodes[position];
    if (entry.kind == node_kind::library || entry.kind == node_kind::group) return {obstacle::calls_library};
    if (entry.kind == node_kind::map) {
        for (const int output : entry.outputs()) {
            const int target = g.array_of(output);
            bit_set context = 0;
            for (const affine& extent : g.arrays[target].extents) context |= g.symbols.context(extent);
            if ((context & ~any_counter) != 0) return {obstacle::sized_by_data, target};
            if ((context & open) != 0) return {obstacle::sized_by_open_loop, target};
        }
        return {};
    }
    if (entry.kind == node_kind::loop && (g.symbols.context(entry.counts[0]) & (~any_counter | open)) != 0)
        open |= bit(entry.counter());
    const node_range body = body_of(g, position);
    for (int n = body.begin; n < body.end; n = end_of(g, n))
        if (const need_of_host need = need_of_host_in(g, n, open); need.reason != obstacle::none) return need;
    return {};
}

constexpr bool is_serial_map(const node& map) {
    return map.kind == node_kind::map && map.ordered == map.all_axes() && !map.shares_ordered_axes();
}

/// In an iteration of a parallel loop, a map of so few points is not worth a barrier.
inline constexpr int max_points_of_one_thread = 64;

constexpr bool is_for_one_thread(const node& entry) {
    if (!entry.writes() || is_serial_map(entry)) return !entry.is_parallel_loop();
    loop_counts shared;
    for (int axis = 0; axis < entry.counts.size; ++axis)
        if (!has(entry.ordered, axis) || entry.shares_ordered_axes()) shared.push(entry.counts[axis]);
    return is_small(shared, max_points_of_one_thread);
}

/// Marks a node and all that it holds.
constexpr void make_resident(graph& g, int position, bool is_in_parallel = false) {
    const int end = end_of(g, position);
    bool is_solo = g.nodes[position].kind != node_kind::check;
    for (int n = position; n < end; ++n) {
        const node& entry = g.nodes[n];
        is_solo = is_solo && (is_in_parallel ? is_for_one_thread(entry)
                                             : !entry.is_parallel_loop() && (!entry.writes() || is_serial_map(entry)));
    }
    g.nodes[position].placed = placement::resident;
    for (int n = position; n < end && is_solo; ++n) g.nodes[n].placed = placement::solo;
    for (int n = position + 1; n < end && !is_solo; n = end_of(g, n))
        make_resident(g, n, is_in_parallel || g.nodes[position].is_parallel_loop());
}

/// Returns how many regions there are among the siblings in `block` and inside them.
constexpr int find_regions_in(graph& g, node_range block) {
    list<int> siblings;
    list<bool> is_able;
    int regions = 0;
    int last_unable = none;
    for (int n = block.begin; n < block.end; n = end_of(g, n)) {
        const node& entry = g.nodes[n];
        const need_of_host need = need_of_host_in(g, n);
        siblings.push(n);
        // Each way would add its registers and its threads to those of the other.
        const bool is_choice = entry.has_role(scope_role::alternative) && entry.depth == 0;
        is_able.push(need.reason == obstacle::none && !entry.is_setup() && !is_choice);
        if (is_able.back()) continue;
        last_unable = n;
        if (!entry.is_scope()) continue;
        const attempt tried = entry.kind == node_kind::branch ? attempt::persistent_branch : attempt::persistence;
        if (!entry.has_role(scope_role::expansion) && !is_choice)
            g.remarks.push_unique({tried, need.reason, entry.line, need.array});
        regions += find_regions_in(g, body_of(g, n));
    }
    // What follows a check may rely on it, and the host would not wait to hear.
    for (int n = 0; n < siblings.size(); ++n)
        if (g.nodes[siblings[n]].kind == node_kind::check && siblings[n] < last_unable) is_able[n] = false;

    for (int first = 0, end = 0; first < siblings.size(); first = ++end) {
        bool has_control = false;
        for (; end < siblings.size() && is_able[end]; ++end)
            has_control =
                has_control || (!g.nodes[siblings[end]].writes() && !g.nodes[siblings[end]].is_parallel_loop());
        for (int n = first; n < end; ++n) {
            if (!has_control && !g.nodes[siblings[n]].is_parallel_loop()) continue;
            make_resident(g, siblings[n]);
            regions += has_control ? 0 : 1;
        }
        regions += has_control ? 1 : 0;
    }
    return regions;
}

constexpr int find_regions(graph& g) { return find_regions_in(g, {0, g.nodes.size()}); }

} // namespace memlet::detail::passes
