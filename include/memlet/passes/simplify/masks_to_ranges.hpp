#pragma once

// A mask that amounts to a range of terms saves the work that it hides. The loops then cannot change places or share
// tiles, so this is done only where they need not.

#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/transform/mask_to_range.hpp>

namespace memlet::detail::passes {

constexpr bool may_become_ragged(graph& g, const node& map) {
    const int axis = map.counts.size - 1;
    if (!is_rectangular(g, map) || is_scheduled(g, map) || is_small({{map.counts[axis]}, 1}, 32)) return false;
    bool crosses_rows = false;
    for (const int memlet : reads_of(g, map)) {
        const memlet_entry& entry = g.memlets[memlet];
        // Tiles may be what keeps a transient of pairs small.
        if (has(entry.axes, axis) && count_of(entry.axes) > 1 && g.arrays[entry.array].where == storage::transient)
            return false;
        crosses_rows = crosses_rows || stride_penalty(g, memlet, axis) >= crossing_rows;
    }
    if (!crosses_rows) return true;
    // A product over a triangle has its own order.
    const instruction& last = map.body.back();
    return map.combiner == ops::code<ops::add> && map.counts.size > 2 && last.is(ops::code<ops::where>) &&
           (map.body[last.operands[1]].is(ops::code<ops::multiply>) ||
            map.body[last.operands[2]].is(ops::code<ops::multiply>));
}

constexpr int masks_to_ranges(graph& g) {
    int changes = 0;
    for (node& map : g.nodes) {
        if (!map.is_reduction() || map.reduced == 0) continue;
        bool chooses = false;
        for (const instruction& entry : map.body) chooses = chooses || entry.is(ops::code<ops::where>);
        changes += chooses && may_become_ragged(g, map) && mask_to_range(g, map) ? 1 : 0;
    }
    return changes;
}

} // namespace memlet::detail::passes
