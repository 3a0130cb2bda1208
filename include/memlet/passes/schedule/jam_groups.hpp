#pragma once

// A group of element-wise maps over the very same points needs no tiles: it gets one tasklet with several writes, and
// what its members pass on stays in registers. The members remain, for those who ask what the group touches.
// Scatters into different locals make such a group too, and so work out a subscript that they share only once.

#include <memlet/analysis/scattered_sums.hpp>
#include <memlet/passes/schedule/groups.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

class group_jammer {
public:
    constexpr explicit group_jammer(graph& g) : g_(g), builder_(g), latest_(g.arrays.size()) {}

    /// Returns false if a tile would still be needed.
    constexpr bool jam(int group) {
        const int last = group + g_.nodes[group].members;
        const bool scatters = g_.nodes[group].ordered != 0;
        for (int position = group + 1; position <= last; ++position) {
            const node& member = g_.nodes[position];
            substitution axes;
            for (int n = 0; n < member.tiled_axes.size; ++n) axes.bind(member.tiled_axes[n], g_.symbols.variable(n));
            list<int> ids(member.body.size());
            for (int n = 0; n < ids.size(); ++n) {
                const instruction& entry = member.body[n];
                ids[n] = entry.kind == instruction_kind::read ? value_at(renamed(g_, entry.code, axes))
                                                              : builder_.copy(entry, ids, axes);
                if (ids[n] == none) return false;
            }
            const int write = renamed(g_, member.write, axes);
            const bool is_tile = g_.arrays[g_.array_of(write)].where == storage::tile;
            latest_[g_.array_of(write)] = {write, ids.back(), position};
            if (position < last && !is_tile && !scatters) builder_.write(write, ids.back(), position);
            if (position < last) continue;
            if (is_tile) return false;
            // After a store, a subscript would have to be loaded again.
            for (int n = group + 1; n < last && scatters; ++n)
                builder_.write(g_.nodes[n].write, latest_[g_.target_of(g_.nodes[n])].value, n);
            g_.nodes[group].body = builder_.finish(builder_.repeat(ids.back()));
            g_.nodes[group].write = write;
        }
        return true;
    }

private:
    struct store {
        int memlet = none, value = none;
        int time = 0;
    };

    constexpr int value_at(int memlet) {
        const store& last = latest_[g_.array_of(memlet)];
        if (last.memlet == memlet) return last.value;
        return g_.arrays[g_.array_of(memlet)].where == storage::tile ? none : builder_.read(memlet, last.time);
    }

    graph& g_;
    tasklet_builder builder_;
    list<store> latest_; // for each array
};

/// Whether the node at `position` updates a local at subscripts from data, along its one axis.
constexpr bool is_local_scatter(const graph& g, int position) {
    const node& map = g.nodes[position];
    return map.ordered != 0 && map.kind == node_kind::map && map.counts.size == 1 && map.tiled_axes.size == 0 &&
           !map.is_setup() && (g.memlets[map.write].context & reads_data) != 0 &&
           g.arrays[g.target_of(map)].where == storage::transient && update_in(g, map).combiner != none &&
           !needs_wider_totals(g, map);
}

/// Makes a group of the scatters from `first` on that have nothing to do with each other's targets.
constexpr void group_scatters(graph& g, int first) {
    int end = first + 1;
    for (int instructions = g.nodes[first].body.size(); end < g.nodes.size() && is_local_scatter(g, end); ++end) {
        const node& next = g.nodes[end];
        instructions += next.body.size();
        bool joins = next.depth == g.nodes[first].depth && next.counts == g.nodes[first].counts &&
                     instructions <= max_jammed_instructions;
        for (int n = first; n < end; ++n)
            joins = joins && !reads(g, next, g.target_of(g.nodes[n])) && !reads(g, g.nodes[n], g.target_of(next));
        if (!joins) break;
    }
    if (end == first + 1) return;
    for (int n = first; n < end; ++n) g.nodes[n].tiled_axes.push(0);
    list<node> group;
    group[group.push(group_node(g.nodes[end - 1], end - first))].ordered = bit(0);
    splice(g, first, first, group);
}

constexpr int jam_groups(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (!g.asked.target.has_atomics && is_local_scatter(g, position)) group_scatters(g, position);
        if (g.nodes[position].kind != node_kind::group || g.nodes[position].tile_sizes.size > 0) continue;
        int instructions = 0;
        bool fits = true;
        for (int n = 1; n <= g.nodes[position].members; ++n) {
            const node& member = g.nodes[position + n];
            instructions += member.body.size();
            fits = fits && runs_by_points(g, member, member.tiled_axes);
        }
        if ((fits || g.nodes[position].ordered != 0) && instructions <= max_jammed_instructions &&
            group_jammer(g).jam(position))
            ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
