#pragma once

// Unroll and jam: maps over the same points become one map with several outputs, and the short axes of each become
// straight code. What they pass on to each other stays in registers. Which maps and axes is for the passes to choose.
//
//     map i, k < 2: d(i, k) = x(i, k) - c(k)          map i: d0 = x(i, 0) - c(0)
//     map i, k < 2: r(i) = sum of d(i, k)^2                  d1 = x(i, 1) - c(1)
//     map i, k < 2: y(i, k) = d(i, k) / r(i)                 y(i, 0) = d0 / (d0^2 + d1^2), and y(i, 1) likewise

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/regions.hpp>
#include <memlet/analysis/scattered_sums.hpp>
#include <memlet/transform/unrolled_tasklet.hpp>

#include <algorithm>

namespace memlet::detail {

class jam {
public:
    /// The axes that are not unrolled, as the first map has them.
    node_header nest;

    constexpr explicit jam(graph& g) : g_(&g) {}

    constexpr int size() const { return members_.size(); }
    constexpr int position_of(int member) const { return members_[member].position; }

    /// Adds a later map, with the axes `unrolled`. Returns false, and changes nothing, if a result could change by
    /// running it point by point with the others. What stands between them is the caller's concern.
    constexpr bool add(int position, bit_set unrolled) {
        const node& map = g_->nodes[position];
        if (!can_unroll(map, unrolled)) return false;
        member added{position, unrolled};
        node_header joint = members_.empty() ? first_nest(added) : nest;
        if (!members_.empty() && !match_axes(added)) return false;
        const bit_set reduced = in_nest(added, map.reduced);
        if (reduced != 0) {
            if (joint.reduced != 0 && (joint.reduced != reduced || joint.accumulates != map.accumulates)) return false;
            joint.reduced = reduced, joint.accumulates = map.accumulates;
        }
        const bit_set ordered = in_nest(added, map.ordered);
        if (ordered != 0 && joint.ordered != 0 && ordered != joint.ordered) return false;
        joint.ordered |= ordered;
        if (!keeps_order(added, ordered) || !has_an_order(joint)) return false;
        for (const member& earlier : members_)
            if (!meet_within_points(earlier, added)) return false;
        nest = joint;
        members_.push(added);
        return true;
    }

    /// The arrays that only the members touch, and that would need no memory if all their reads found their writes.
    constexpr list<bool> own_arrays(const list<usage>& uses) const {
        list<bool> is_own(g_->arrays.size());
        for (const member& entry : members_) {
            const node& map = g_->nodes[entry.position];
            for (const int output : map.outputs()) {
                const int id = g_->array_of(output);
                const array& target = g_->arrays[id];
                is_own[id] = (target.where == storage::transient || target.where == storage::tile) &&
                             target.wanted != wish::kept && !target.is_loaded && in_nest(entry, map.reduced) == 0 &&
                             holds_all(uses[id].writers) && holds_all(uses[id].readers);
            }
        }
        return is_own;
    }

    /// The one map. Of the arrays that are `dropped`, those that it needs after all are taken off that list. It is
    /// `removed` if it would write nothing, or read what nothing has written.
    constexpr node build(list<bool>& dropped) const {
        for (;;) {
            unrolled_tasklet body(*g_, dropped);
            for (const member& entry : members_) body.add(g_->nodes[entry.position], entry.unrolled, axes_of(entry));
            if (!body.is_complete()) continue;
            node made{nest, {}};
            made.line = g_->nodes[members_[members_.size() - 1].position].line;
            body.install(made);
            if (reads_unwritten(made)) made.kind = node_kind::removed;
            for (const bit_set axes : {~nest.reduced, nest.reduced})
                for (int axis = 0; axis < nest.counts.size && !ends_with_reduced(nest); ++axis)
                    if (has(axes, axis)) made.loop_order.push(axis);
            return made;
        }
    }

private:
    struct member {
        int position = none;
        bit_set unrolled = 0;
        int axes[max_axes] = {}; // the nest's for each of its own, or `none`
    };

    constexpr bool holds_all(const list<int>& positions) const {
        int held = 0;
        for (const member& entry : members_) held += positions.contains(entry.position) ? 1 : 0;
        return held == positions.size();
    }

    /// Unrolling can expose a read that misses every write of the members, as one past the end of their array does.
    /// A check then refuses the call, but the graph must still be valid.
    constexpr bool reads_unwritten(const node& made) const {
        for (const instruction& entry : made.body) {
            if (entry.kind != instruction_kind::read || !entry.value.is(0)) continue;
            const int id = g_->array_of(entry.code);
            const auto writes_it = [&](const node& other) { return other.writes() && g_->writes_to(other, id); };
            if (g_->arrays[id].where == storage::argument || !writes_it(made)) continue;
            int first = 0;
            while (!writes_it(g_->nodes[first])) ++first;
            for (const member& one : members_)
                if (one.position == first) return true;
        }
        return false;
    }

    constexpr bool can_unroll(const node& map, bit_set unrolled) const {
        if (map.kind != node_kind::map || map.shares_ordered_axes() || map.has_halos() ||
            map.as_map().writes_each_once ||
            (map.writes_in_tasklet && (unrolled != 0 || (map.reduced != 0 && !ops::finds_position(map.combiner)))) ||
            needs_wider_totals(*g_, map))
            return false;
        // Points that run in order must not overtake each other, nor change a subscript for a later one.
        if ((map.ordered & unrolled) != 0 && (map.ordered & ~unrolled) != 0) return false;
        for (const int output : map.outputs())
            if (loads(*g_, map, g_->array_of(output))) return false;
        for (int axis = 0; axis < map.counts.size; ++axis) {
            const affine count = map.counts[axis];
            if (has(unrolled, axis) ? !count.is_constant() || count.constant < 1
                                    : (g_->symbols.variables(count) & unrolled) != 0)
                return false;
        }
        return members_.empty() || (map.depth == nest.depth && map.placed == nest.placed &&
                                    map.counts.size - count_of(unrolled) == nest.counts.size);
    }

    constexpr substitution axes_of(const member& entry) const {
        substitution axes;
        for (int axis = 0; axis < g_->nodes[entry.position].counts.size; ++axis)
            if (entry.axes[axis] != none) axes.bind(axis, g_->symbols.variable(entry.axes[axis]));
        return axes;
    }

    static constexpr bit_set in_nest(const member& entry, bit_set own) {
        bit_set axes = 0;
        for (own &= ~entry.unrolled; own != 0; own &= own - 1) axes |= bit(entry.axes[lowest(own)]);
        return axes;
    }

    constexpr node_header first_nest(member& first) const {
        const node& map = g_->nodes[first.position];
        node_header made;
        made.depth = map.depth, made.placed = map.placed;
        made.run_as(map.mapping, map.as_map().role);
        for (int axis = 0; axis < map.counts.size; ++axis)
            first.axes[axis] = has(first.unrolled, axis) ? none : made.counts.size++;
        const substitution axes = axes_of(first);
        for (int axis = 0; axis < map.counts.size; ++axis)
            if (first.axes[axis] != none)
                made.counts[first.axes[axis]] = g_->symbols.substitute(map.counts[axis], axes);
        return made;
    }

    /// Axes go together if they subscript a member's output alike, and else by their counts.
    constexpr bool match_axes(member& added) const {
        graph& g = *g_;
        const node& map = g.nodes[added.position];
        bit_set taken = 0;
        for (int& axis : added.axes) axis = none;
        list<int> memlets = reads_of(g, map);
        memlets.push(map.write);
        for (const member& earlier : members_) {
            const memlet_entry& written = g.memlets[g.nodes[earlier.position].write];
            for (const int memlet : memlets) {
                for (int n = 0; n < written.subscripts.size && g.array_of(memlet) == written.array; ++n) {
                    const bit_set own = g.symbols.variables(g.memlets[memlet].subscripts[n]) & ~added.unrolled;
                    const bit_set other = in_nest(earlier, g.symbols.variables(written.subscripts[n]));
                    if (!is_single(own) || !is_single(other & ~taken) || added.axes[lowest(own)] != none) continue;
                    added.axes[lowest(own)] = lowest(other & ~taken);
                    taken |= bit(added.axes[lowest(own)]);
                }
            }
        }
        for (int axis = 0; axis < map.counts.size; ++axis) {
            if (has(added.unrolled, axis)) continue;
            const affine count = g.symbols.substitute(map.counts[axis], axes_of(added));
            for (int other = 0; other < nest.counts.size && added.axes[axis] == none; ++other)
                if (!has(taken, other) && nest.counts[other] == count) added.axes[axis] = other, taken |= bit(other);
            if (added.axes[axis] == none || nest.counts[added.axes[axis]] != count) return false;
        }
        return true;
    }

    /// Whether the axes that a member runs in order stand in the nest as they do in its map.
    constexpr bool keeps_order(const member& entry, bit_set ordered) const {
        for (int axis = 0; axis < g_->nodes[entry.position].counts.size; ++axis) {
            if (entry.axes[axis] == none || !has(ordered, entry.axes[axis])) continue;
            if (entry.axes[axis] != lowest(ordered)) return false;
            ordered &= ordered - 1;
        }
        return true;
    }

    static constexpr bool ends_with_reduced(const node_header& loops) {
        return loops.reduced == 0 || (loops.reduced | first_bits(lowest(loops.reduced))) == loops.all_axes();
    }

    /// Reduced axes go inside the others, and ragged loops cannot change places.
    constexpr bool has_an_order(const node_header& loops) const {
        if (loops.reduced != 0 && loops.ordered != 0) return false;
        return ends_with_reduced(loops) || is_rectangular(*g_, {loops, {}});
    }

    /// Whether two memlets can touch the same element only at the same point of the nest.
    constexpr bool are_aligned(const member& first, int a, const member& second, int b) const {
        bit_set aligned = 0;
        for (int n = 0; n < g_->memlets[a].subscripts.size; ++n) {
            const affine x = g_->memlets[a].subscripts[n];
            const affine y = g_->memlets[b].subscripts[n];
            const int own = lowest(g_->symbols.variables(x));
            const int other = lowest(g_->symbols.variables(y));
            const bound from_own = offset_from_axis(g_->symbols, x, own);
            const bound from_other = offset_from_axis(g_->symbols, y, other);
            if (from_own.known && from_other.known && from_own.value == from_other.value &&
                first.axes[own] == second.axes[other] && first.axes[own] != none)
                aligned |= bit(first.axes[own]);
        }
        return aligned == nest.all_axes();
    }

    /// Whether all that one member writes and the other touches, they do at the same point; or both only update it.
    constexpr bool meet_within_points(const member& earlier, const member& later) const {
        graph& g = *g_;
        const node& first = g.nodes[earlier.position];
        const node& second = g.nodes[later.position];
        const int combiner = update_in(g, first).combiner;
        const bool commute = combiner != none && combiner == update_in(g, second).combiner &&
                             g.target_of(first) == g.target_of(second) && in_nest(earlier, first.ordered) != 0 &&
                             in_nest(earlier, first.ordered) == in_nest(later, second.ordered);
        const auto is_safe = [&](const member& writer, const member& user) {
            const node& source = g.nodes[writer.position];
            const node& other = g.nodes[user.position];
            const bool is_shared =
                (in_nest(writer, source.reduced) | in_nest(user, other.ordered & source.ordered)) != 0;
            for (const int output : source.outputs()) {
                const int id = g.array_of(output);
                if (loads(g, other, id)) return false;
                list<int> touched = reads_of(g, other);
                for (const int memlet : other.outputs()) touched.push(memlet);
                for (const int memlet : touched) {
                    if (g.array_of(memlet) != id || (!is_shared && are_aligned(writer, output, user, memlet))) continue;
                    // Updates commute, but the axes that are not in order must still keep their points apart.
                    if (commute ? (source.all_axes() & ~(source.ordered | writer.unrolled)) != 0 ||
                                      (other.all_axes() & ~(other.ordered | user.unrolled)) != 0
                                : may_conflict(g, output, source.counts, memlet, other.counts))
                        return false;
                }
            }
            return true;
        };
        return is_safe(earlier, later) && is_safe(later, earlier);
    }

    graph* g_;
    list<member> members_;
};

} // namespace memlet::detail
