#pragma once

// Removes the copy that ends a statement which reads a row or column of its own target. It works in place, from copies
// of just those.
//
//     r(i, j) = f(a(i, j), a(k, j))           s(j) = a(k, j)
//     a(i, j) = r(i, j)                       a(i, j) = f(a(i, j), s(j))

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail {

/// A read that is in the way of working in place, or `none`.
constexpr int read_to_save(graph& g, const node& map) {
    for (int n = 0; n < map.body.size(); ++n) {
        const instruction& entry = map.body[n];
        if (entry.kind == instruction_kind::read && entry.code != map.write && may_read_own_write(g, map, entry.code))
            return n;
    }
    return none;
}

/// For the copy at `position`. Returns false, and changes no node, if it would have to save a whole array.
constexpr bool work_in_place(graph& g, const list<usage>& uses, int position) {
    redirected_producer producer = producer_at_destination(g, uses, position, g.nodes[position].body[0].code);
    node& map = producer.writer;
    if (producer.position == none || !map.is_plain_map() || !is_rectangular(g, map) ||
        loads(g, map, g.target_of(map)) || g.arrays[g.target_of(map)].is_loaded || read_to_save(g, map) == none)
        return false;
    // Bounds checks say nothing about a map with no points, so the copies are made only if it has some.
    affine has_points{1};
    for (const affine& count : map.counts) has_points = g.symbols.min(has_points, count);
    list<node> nodes;
    nodes.push(scope_node(node_kind::branch, has_points, map.depth++, map.line));
    for (int id = read_to_save(g, map); id != none; id = read_to_save(g, map)) {
        if (map.body[id].axes == map.all_axes() || count_of(map.body[id].axes) > max_rank) return false;
        nodes.push(extract_instruction(g, map, id, false));
    }
    nodes.push(std::move(map));
    g.nodes[producer.position].kind = node_kind::removed;
    splice(g, position, position + 1, nodes);
    sweep_removed_nodes(g);
    return true;
}

} // namespace memlet::detail
