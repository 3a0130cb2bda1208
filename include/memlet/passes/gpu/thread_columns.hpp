#pragma once

// `move_loops_inward` for a device. A tile is one column, which a thread or a thread group takes through all the
// iterations with no barrier of the grid. Its locals then fit in registers or shared memory.
//
//     loop t:                                    parallel loop i:
//         map i: s(i) = a(i) s(i) + x(t, i)          loop t:
//         map i: y(t, i) = s(i)                          s = a(i) s + x(t, i), and y(t, i) = s

#include <memlet/passes/gpu/find_regions.hpp>
#include <memlet/passes/schedule/move_loops_inward.hpp>
#include <memlet/passes/schedule/parallelise_loops.hpp>

#include <utility>

namespace memlet::detail::passes {

/// The greatest value that an extent takes in any iteration, if the call can tell.
constexpr bound largest(graph& g, affine extent) {
    const bound most = extreme(g.symbols, extent, {}, true, any_counter);
    return most.known && g.symbols.context(most.value) == 0 ? bound{g.symbols.max({}, most.value), true} : bound{};
}

/// Whether a device could run all the nodes by itself, with one set of locals for each column.
constexpr bool may_go_by_columns(graph& g, node_range range) {
    for (int n = range.begin; n < range.end; ++n) {
        if (g.nodes[n].is_parallel_loop() || g.nodes[n].is_setup() || g.nodes[n].kind == node_kind::check) return false;
        for (const int output : g.nodes[n].outputs())
            for (const affine& extent : g.arrays[g.array_of(output)].extents)
                if (g.symbols.context(extent) != 0 && !largest(g, extent).known) return false;
    }
    for (int n = range.begin; n < range.end; n = end_of(g, n))
        if (need_of_host_in(g, n).reason != obstacle::none) return false;
    return true;
}

/// The parallel loop over single columns, after the maps that start the lives of its results.
constexpr list<node> by_single_columns(graph& g, const list<usage>& uses, const columns& found, int line) {
    list<node> nodes = tile_columns(g, uses, found, {1}, line, {});
    const int first = nodes.size() - (found.range.end - found.range.begin);
    for (int n = found.range.begin; n < found.range.end; ++n)
        if (const columns::placement own = found.of(n);
            own.axis != none && own.shift == found.first &&
            g.symbols.add(g.nodes[n].counts[own.axis], {own.shift}) == found.end)
            nodes[first + n - found.range.begin].counts[own.axis] = {1};
    return nodes;
}

class column_mover {
public:
    constexpr column_mover(graph& g, int loop) : g_(g), loop_(loop), first_local_(g.arrays.size()) {}

    /// Returns the position after all that it has made, or `none`.
    constexpr int move() {
        seed_ = seed_of_columns(g_, loop_);
        if (seed_ == none || !may_go_by_columns(g_, {loop_, end_of(g_, loop_)})) return none;
        const list<usage> uses = usage_of_arrays(g_);
        for (bit_set left = g_.nodes[seed_].all_axes(); left != 0;) {
            const int axis = outermost_of(g_, g_.nodes[seed_], left);
            left &= ~bit(axis);
            if (is_small({{g_.nodes[seed_].counts[axis]}, 1}, max_points_of_one_thread / 4)) continue;
            columns found(g_, uses, {loop_, end_of(g_, loop_)}, seed_, axis);
            if (found.exist() && (g_.symbols.context(found.end) & ~any_counter) == 0) return move(uses, found, left);
        }
        return none;
    }

private:
    constexpr int move(const list<usage>& uses, columns& found, bit_set left) {
        const bool is_by_threads = has_only_short_axes(found);
        const columns alone = found;
        found.take_in_neighbours(uses, [&](const node& next) {
            return next.kind != node_kind::library && !next.is_parallel_loop() && !next.is_setup() &&
                   next.kind != node_kind::check && (!next.writes() || suits_as_neighbour(next, is_by_threads));
        });
        if (!may_go_by_columns(g_, found.range)) found = alone;
        const node_range range = found.range;
        const int line = g_.nodes[loop_].line, nodes_after = g_.nodes.size() - range.end;
        list<node> lives = lives_started_for(g_, uses, found), original;
        for (int n = range.begin; n < range.end; ++n) original.push(g_.nodes[n]);
        list<node> nodes = by_single_columns(g_, uses, found, line);
        splice(g_, range.begin, range.end, nodes);
        int body = range.begin + lives.size() + 1;
        affine count = found.end;
        // Its other axes may be columns too.
        while (left != 0) {
            const int end = g_.nodes.size() - nodes_after, seed = body + seed_ - range.begin;
            const int axis = outermost_of(g_, g_.nodes[seed], left);
            left &= ~bit(axis);
            if (is_small({{g_.nodes[seed].counts[axis]}, 1}, max_points_of_one_thread / 4)) continue;
            const list<usage> now = usage_of_arrays(g_);
            const columns inner(g_, now, {body, end}, seed, axis);
            if (!inner.exist() || g_.symbols.context(inner.end) != 0 || !lives_started_for(g_, now, inner).empty() ||
                count_of(counters_in(g_, {body, end}) | counters_around(g_, body)) == max_counters)
                continue;
            nodes = by_single_columns(g_, now, inner, line);
            splice(g_, body++, end, nodes);
            count = g_.symbols.multiply(count, inner.end);
        }
        const int begin = range.begin + lives.size(), end = g_.nodes.size() - nodes_after;
        bool is_shared = false;
        for (int n = body; n < end; ++n) is_shared = is_shared || !is_for_one_thread(g_.nodes[n]);
        lay_out_locals(is_shared);
        if (is_shared) choose_at_the_call(count, {begin, end}, original);
        return g_.nodes.size() - nodes_after;
    }

    /// Whether the maps have little besides their columns.
    constexpr bool has_only_short_axes(const columns& found) const {
        for (int n = found.range.begin; n < found.range.end; ++n) {
            loop_counts others = g_.nodes[n].counts;
            if (found.of(n).axis != none) others[found.of(n).axis] = {1};
            if (g_.nodes[n].writes() && !is_small(others, max_points_of_one_thread)) return false;
        }
        return true;
    }

    /// One with a long axis of its own would cost single threads their columns.
    constexpr bool suits_as_neighbour(const node& map, bool is_by_threads) const {
        int long_axes = 0;
        for (const affine& count : map.counts) long_axes += is_small({{count}, 1}, max_points_of_one_thread) ? 0 : 1;
        return !is_by_threads || long_axes <= 1;
    }

    /// Each gets its largest extents. Single threads interleave theirs, which takes an axis of one element to be the
    /// contiguous one.
    constexpr void lay_out_locals(bool is_shared) {
        for (int id = first_local_; id < g_.arrays.size(); ++id) {
            array& local = g_.arrays[id];
            for (int axis = 0; axis < local.rank(); ++axis) {
                affine& extent = local.extents[axis];
                if (g_.symbols.context(extent) != 0) extent = largest(g_, extent).value;
                if (extent.is(1) != is_shared) local.unit_axis = axis;
            }
            local.keeps_its_layout = true;
        }
    }

    /// A few columns would leave most of the blocks idle.
    constexpr void choose_at_the_call(affine columns, node_range tiled, list<node>& original) {
        constexpr int least_columns = 64;
        const affine pays = g_.symbols.apply(atom_kind::exceeds, columns, {least_columns - 1});
        if (pays.is(1)) return;
        list<node> nodes, moved;
        for (int n = tiled.begin; n < tiled.end; ++n) moved.push(g_.nodes[n]);
        append_alternative(pays, moved, nodes);
        append_alternative(g_.symbols.subtract({1}, pays), original, nodes);
        splice(g_, tiled.begin, tiled.end, nodes);
    }

    graph& g_;
    int loop_, first_local_;
    int seed_ = none;
};

constexpr int move_loops_into_threads(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (g.nodes[position].kind != node_kind::loop) continue;
        // A loop whose own iterations are independent will be shared among the threads as it is.
        if (g.nodes[position].is_parallel_loop() ||
            (device_can_share(g, position) && carried_arrays(g, usage_of_arrays(g), position).empty()))
            position = end_of(g, position) - 1;
        else if (const int end = column_mover(g, position).move(); end != none)
            position = end - 1, ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
