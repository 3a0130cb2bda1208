#pragma once

// Row groups. Maps that work on the same rows of shared arrays run one after another on a few rows at a time, so that
// those rows come from memory once; a transient that stays inside the group shrinks to one tile for each thread. A
// member may even reduce over the rows, as the second product of transpose(a) * (a * x) does, if no other needs its
// result. A GEMM joins the maps that make its rows or use them, which gives it a prologue and an epilogue, or
// those that make its terms.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/regions.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/passes/schedule/groups.hpp>

#include <utility>

namespace memlet::detail::passes {

/// One axis of a group: its count, and each member's own axis for it.
struct group_axis {
    affine count;
    small_list<int, max_group_members> of_member;
    bool privatises = false; // some member reduces over it
};

class group_builder {
public:
    list<int> members;
    list<group_axis> axes;

    constexpr group_builder(graph& owner, int first, bool takes_products)
        : g_(owner), takes_products_(takes_products), must_jam_(is_in_cache(owner, first)) {
        add_member(first);
        const node& map = g_.nodes[first];
        for (int level = 0; level < map.counts.size; ++level)
            if (const int axis = map.axis_at(level);
                is_tileable(g_, map, axis) && !(map.kind == node_kind::library && has(map.reduced, axis)))
                axes.push({map.counts[axis], {{axis}, 1}, has(map.reduced, axis)});
    }

    /// Adds the map if it shares rows with a member or `is_needed` by a later one, keeping the axes along which tiles
    /// stay independent.
    constexpr bool join(int position, bool is_needed = false) {
        const node& map = g_.nodes[position];
        const obstacle found = try_to_join(position, is_needed);
        for (int n = 0; n < members.size() && found != obstacle::none; ++n) {
            const int passed = g_.target_of(g_.nodes[members[n]]);
            if (!reads(g_, map, passed) || g_.arrays[passed].rank() == 0) continue;
            g_.note(map, attempt::grouping, found, motive::none, passed);
            break;
        }
        return found == obstacle::none;
    }

    /// Totals for each thread allow no second axis, and are worth their cost only to keep rows whole.
    constexpr void choose_axes() {
        list<group_axis> chosen;
        for (const group_axis& candidate : axes)
            if (!candidate.privatises) chosen.push(candidate);
        for (const group_axis& candidate : axes) {
            if (!candidate.privatises || cuts_any_rows(candidate)) continue;
            if (chosen.empty() || cuts_any_rows(chosen[0])) chosen = list<group_axis>(1), chosen[0] = candidate;
        }
        if (chosen.empty()) chosen.push(axes[0]);
        axes = std::move(chosen);
    }

    /// The axis of `array` on which every member's subscript is its own axis for `along`, plus one common offset.
    constexpr int aligned_axis(int array, const group_axis& along) const {
        for (int axis = 0; axis < g_.arrays[array].rank(); ++axis) {
            bool aligned = true;
            bound offset;
            for (const touch& entry : touches_) {
                if (entry.array != array || !aligned) continue;
                const bound own = offset_from_axis(g_.symbols, g_.memlets[entry.memlet].subscripts[axis],
                                                   along.of_member[entry.position]);
                aligned = own.known && (!offset.known || offset.value == own.value);
                offset = own;
            }
            if (aligned) return axis;
        }
        return none;
    }

private:
    constexpr obstacle try_to_join(int position, bool is_needed) {
        const node& map = g_.nodes[position];
        if (members.size() == max_group_members) return obstacle::full_group;
        if (!may_be_member(g_, map) && !(takes_products_ && is_product_by_rows(map))) return obstacle::untileable;
        const list<touch> earlier = touches_;
        add_member(position);
        list<group_axis> kept;
        bit_set taken = 0;
        for (const group_axis& candidate : axes) {
            for (int axis = 0; axis < map.counts.size; ++axis) {
                if (has(taken, axis) || !is_tileable(g_, map, axis) || map.counts[axis] != candidate.count) continue;
                group_axis extended = candidate;
                extended.of_member.push(axis);
                extended.privatises = extended.privatises || has(map.reduced, axis);
                if (!shares_tiles(extended, earlier.size(), is_needed || (must_jam_ && !g_.asked.target.is_device)))
                    continue;
                kept.push(extended);
                taken |= bit(axis);
                break;
            }
        }
        const obstacle found = kept.empty()                  ? obstacle::misaligned
                               : !suits_products(kept)       ? obstacle::whole_matrices
                               : spoils_tiles(kept[0], map)  ? obstacle::spoils_tiles
                               : must_jam_ && !can_jam(kept) ? obstacle::in_cache
                                                             : obstacle::none;
        if (found == obstacle::none) {
            axes = std::move(kept);
        } else {
            members.erase(position);
            touches_ = earlier;
        }
        return found;
    }

    constexpr bool can_jam(const list<group_axis>& kept) const {
        int instructions = 0;
        for (int member = 0; member < members.size(); ++member) {
            axis_list tiled;
            for (const group_axis& along : kept) tiled.push(along.of_member[member]);
            if (!runs_by_points(g_, g_.nodes[members[member]], tiled)) return false;
            instructions += g_.nodes[members[member]].body.size();
        }
        return instructions <= max_jammed_instructions;
    }

    /// Tiles must cut the matrices of each GEMM, unless those are known to be small.
    constexpr bool suits_products(const list<group_axis>& kept) const {
        for (int member = 0; member < members.size(); ++member) {
            const node& product = g_.nodes[members[member]];
            if (product.kind != node_kind::library || library::gemm::unrolled_axes(product) != 0) continue;
            bit_set tiled = 0;
            for (const group_axis& along : kept) tiled |= bit(along.of_member[member]);
            if ((tiled &
                 (axes_of_product(g_, product, false) | axes_of_product(g_, product, true) | product.reduced)) == 0)
                return false;
        }
        return true;
    }

    constexpr bool is_product(const touch& entry) const {
        return g_.nodes[members[entry.position]].kind == node_kind::library;
    }

    constexpr bool cuts_any_rows(const group_axis& along) const {
        for (int member = 0; member < along.of_member.size; ++member)
            if (cuts_rows(g_.nodes[members[member]], along.of_member[member])) return true;
        return false;
    }

    /// Whether a new member would cost the group its outermost axis. Only a reduction over that axis is worth it, and
    /// then not for a small map at the end of a group that has its gain already. Nor are small maps worth strips.
    constexpr bool spoils_tiles(const group_axis& outermost_left, const node& map) const {
        bool is_widest = true;
        for (int member = 0; member + 1 < members.size(); ++member)
            is_widest = is_widest && g_.nodes[members[member]].counts.size < map.counts.size;
        if (is_widest && cuts_rows(map, outermost_left.of_member[members.size() - 1])) return true;
        if (outermost_left.of_member[0] == axes[0].of_member[0]) return false;
        return !axes[0].privatises || (members.size() > 2 && map.counts.size < g_.nodes[members[0]].counts.size);
    }

    constexpr void add_member(int position) {
        const node& map = g_.nodes[position];
        const int member = members.push(position);
        for (const int memlet : map.outputs()) touches_.push({member, memlet, g_.array_of(memlet), true});
        for (const int memlet : reads_of(g_, map)) touches_.push({member, memlet, g_.array_of(memlet), false});
    }

    /// Whether all members that read an input are stencils on the same axis of it, and so mostly need the same rows.
    constexpr bool share_neighbours(int array, const group_axis& along) const {
        for (int axis = 0; axis < g_.arrays[array].rank() && !g_.asked.target.is_device; ++axis) {
            bool follows = true;
            for (const touch& entry : touches_) {
                if (entry.array != array || !follows) continue;
                const affine subscript = g_.memlets[entry.memlet].subscripts[axis];
                const int own = along.of_member[entry.position];
                follows = g_.nodes[members[entry.position]].is_plain_map() &&
                          g_.symbols.variables(subscript) == bit(own) && step_along(g_.symbols, subscript, own) == 1;
            }
            if (follows) return true;
        }
        return false;
    }

    /// Whether two touches run along the axis through members of one array of structs, which share cache lines.
    constexpr bool share_structs(const touch& a, const touch& b, const group_axis& along) const {
        const int first = g_.arrays[a.array].first_sibling;
        const auto runs_along = [&](const touch& entry) {
            return !is_product(entry) &&
                   g_.symbols.bare_variable(g_.memlets[entry.memlet].subscripts[0]) == along.of_member[entry.position];
        };
        return first != none && first == g_.arrays[b.array].first_sibling && runs_along(a) && runs_along(b);
    }

    /// Whether the newest member, whose touches start at `first`, meets the others in some array along this axis, and
    /// in every array where a write is involved.
    constexpr bool shares_tiles(const group_axis& along, int first, bool meets) const {
        list<bool> seen(g_.arrays.size());
        for (int n = first; n < touches_.size(); ++n) {
            // Writes come first, so an array's first touch says the most.
            if (seen[touches_[n].array]) continue;
            seen[touches_[n].array] = true;
            bool shared = false;
            bool written = touches_[n].writes;
            bool among_maps = false;
            for (int other = 0; other < first; ++other) {
                meets = meets || share_structs(touches_[n], touches_[other], along);
                if (touches_[other].array != touches_[n].array) continue;
                shared = true;
                written = written || touches_[other].writes;
                among_maps = among_maps || !(is_product(touches_[n]) || is_product(touches_[other]));
            }
            if (!shared) continue;
            const bool aligned = aligned_axis(touches_[n].array, along) != none;
            if (written && !aligned) return false;
            // Beside its arithmetic, a GEMM gains nothing by sharing an input.
            meets = meets || (aligned && (written || among_maps)) ||
                    (among_maps && share_neighbours(touches_[n].array, along));
        }
        return meets;
    }

    graph& g_;
    bool takes_products_;
    bool must_jam_;       // in cache, tiles gain nothing, but one loop for several maps does
    list<touch> touches_; // their positions are those among the members
};

/// The axes along which an output of a member need be no larger than a tile. Empty unless only members touch it.
constexpr axis_list axes_to_shrink(const graph& g, const list<usage>& uses, const group_builder& group, int output) {
    const int id = g.array_of(output);
    bool inside = g.arrays[id].where == storage::transient && g.arrays[id].wanted != wish::kept;
    for (const int user : uses[id].writers) inside = inside && group.members.contains(user);
    for (const int user : uses[id].readers) inside = inside && group.members.contains(user);
    axis_list tiled;
    for (const group_axis& along : group.axes) {
        const int axis = inside ? group.aligned_axis(id, along) : none;
        if (axis == none || g.symbols.bare_variable(g.memlets[output].subscripts[axis]) == none) return {};
        tiled.push(axis);
    }
    return tiled;
}

constexpr bool conflicts_with_any(graph& g, int position, const list<int>& others) {
    for (const int other : others)
        if (may_conflict(g, g.nodes[other], g.nodes[position])) return true;
    return false;
}

constexpr bool is_time_tiled(const graph& g, int position) {
    while (position != none && !g.nodes[position].has_role(scope_role::time_blocks)) position = parent_of(g, position);
    return position != none;
}

/// The first node that takes subscripts from a map's result, or from what a map over the same points makes of that.
constexpr int gather_fed_by(const graph& g, int position, int steps = 1) {
    const int own = g.target_of(g.nodes[position]);
    for (int n = position + 1; n < g.nodes.size() && n <= position + group_lookahead; ++n) {
        const node& next = g.nodes[n];
        if (g.arrays[own].is_loaded && loads(g, next, own)) return n;
        if (steps == 0 || !next.writes() || !g.arrays[g.target_of(next)].is_loaded || !reads(g, next, own)) continue;
        if (next.counts == g.nodes[position].counts) return gather_fed_by(g, n, steps - 1);
    }
    return none;
}

/// Brings together the nodes that can share tiles. `append(group, nodes)` adds what takes the place of each group's
/// members, and says whether that is a change.
template <class Append> constexpr int for_each_group(graph& g, bool takes_products, const Append& append) {
    list<int> waiting;
    for (int position = 0; position < g.nodes.size(); ++position) waiting.push(position);
    list<node> nodes;
    int groups = 0;
    while (!waiting.empty()) {
        const int first = waiting[0];
        const node& seed = g.nodes[first];
        if (!may_start_group(g, first) && !(takes_products && is_product_by_rows(seed))) {
            waiting.erase(first);
            nodes.push(seed);
            continue;
        }
        group_builder group(g, first, takes_products);
        // A node that a member further on depends on moves ahead of the group, if it does not depend on the group.
        list<int> ahead;
        list<int> behind;
        list<int> independent;
        // The rows of a wave are such long affine expressions that proofs about them would exhaust the compiler.
        const bool keeps_order = is_time_tiled(g, first);
        // The rows and the columns of one gather may be made by maps that share nothing else.
        const int gather = gather_fed_by(g, first);
        for (int n = 1; n < waiting.size() && n <= group_lookahead; ++n) {
            const int position = waiting[n];
            if (!g.nodes[position].writes() || g.nodes[position].is_resident() || g.nodes[position].depth != seed.depth)
                break;
            if (keeps_order) {
                if (!group.join(position)) break;
            } else if (conflicts_with_any(g, position, behind)) {
                behind.push(position);
            } else if (group.join(position, gather != none && g.nodes[position].counts == seed.counts &&
                                                gather_fed_by(g, position) == gather)) {
                if (conflicts_with_any(g, position, independent)) ahead = independent;
            } else {
                (conflicts_with_any(g, position, group.members) ? behind : independent).push(position);
            }
        }
        for (const int position : group.members) waiting.erase(position);
        if (group.members.size() == 1) {
            nodes.push(g.nodes[first]);
            continue;
        }
        for (const int position : ahead) {
            waiting.erase(position);
            nodes.push(g.nodes[position]);
        }
        group.choose_axes();
        groups += append(group, nodes) ? 1 : 0;
    }
    if (groups > 0) g.nodes = std::move(nodes);
    return groups;
}

constexpr int form_groups(graph& g) {
    const list<usage> uses = usage_of_arrays(g);
    return for_each_group(g, g.asked.may_use_engine(), [&](const group_builder& group, list<node>& nodes) {
        const int start = nodes.push({});
        for (int member = 0, tiles = 0; member < group.members.size(); ++member) {
            const int position = group.members[member];
            for (const int output : g.nodes[position].outputs()) {
                const axis_list tiled =
                    tiles < max_group_members ? axes_to_shrink(g, uses, group, output) : axis_list{};
                if (tiled.size == 0) continue;
                array& target = g.arrays[g.array_of(output)];
                target.where = storage::tile, target.tiled_axes = tiled;
                ++tiles;
            }
            nodes.push(g.nodes[position]);
            for (const group_axis& along : group.axes) nodes.back().tiled_axes.push(along.of_member[member]);
            if (member > 0) g.note(nodes.back(), attempt::grouping, obstacle::none, motive::shared_rows);
        }
        nodes[start] = group_node(nodes.back(), group.members.size());
        return true;
    });
}

} // namespace memlet::detail::passes
