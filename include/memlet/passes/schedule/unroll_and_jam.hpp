#pragma once

// Short axes, such as the channels of a pixel or the directions of a lattice, become straight code, so that vectors run
// along a long one. Maps over the same points then share one sweep: those that pass values on through such axes, sums
// that share a costly term, and scatters.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/passes/schedule/groups.hpp>
#include <memlet/passes/simplify/remove_dead_code.hpp>
#include <memlet/transform/jam.hpp>
#include <memlet/transform/seek_position.hpp>
#include <memlet/transform/simplify_subscripts.hpp>
#include <memlet/transform/split_by_divisor.hpp>
#include <memlet/transform/split_into_blocks.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::passes {

/// An axis this short would leave most of a vector empty...
inline constexpr std::int64_t max_short_count = 7;
/// ...and one up to this is unrolled too, unless whole vectors fit along it in memory.
inline constexpr std::int64_t max_unrolled_count = 32;
inline constexpr std::int64_t max_unrolled_points = 64;
/// Before repeated instructions are merged. Beyond it a tasklet spills more than it saves, and compiles slowly.
inline constexpr std::int64_t max_unrolled_instructions = 640;

/// So many steps of an iteration, as a derivative has them, would not fit in one group, and each costs a loop's start.
inline constexpr int many_steps = 10;

/// For a whole graph, which bounds the time that this pass and the later ones take.
inline constexpr int max_added_instructions = 1200;

/// Whether neighbours along an axis are neighbours in an argument that the map goes through, and those along the others
/// are not near.
constexpr bool is_contiguous_in_argument(graph& g, const node& map, int axis) {
    list<int> memlets = reads_of(g, map);
    memlets.push(map.write);
    for (const int memlet : memlets)
        if (const memlet_entry& entry = g.memlets[memlet]; g.arrays[entry.array].where == storage::argument &&
                                                           has(entry.axes, axis) && entry.axes != bit(axis) &&
                                                           stride_penalty(g, memlet, axis) == 0)
            for (const affine& subscript : entry.subscripts)
                if (const bit_set others = g.symbols.variables(subscript) & ~bit(axis);
                    has(g.symbols.variables(subscript), axis) &&
                    (others == 0 || g.symbols.coefficient(subscript, lowest(others)) > max_short_count))
                    return true;
    return false;
}

constexpr std::int64_t unrolled_size(const node& map, bit_set axes) {
    std::int64_t points = 1;
    for (bit_set rest = axes; rest != 0 && points <= max_unrolled_points; rest &= rest - 1)
        points *= map.counts[lowest(rest)].constant;
    if (points <= 16) return points * (1 + map.body.size());
    // What is made of just those indices and literals becomes a literal.
    list<bool> is_known(map.body.size());
    int size = 1;
    for (int n = 0; n < map.body.size(); ++n) {
        const instruction& entry = map.body[n];
        is_known[n] = entry.kind != instruction_kind::read && entry.kind != instruction_kind::write &&
                      (entry.axes & ~axes) == 0 && (entry.kind != instruction_kind::symbolic || entry.axes != 0);
        for (const int operand : entry.operands) is_known[n] = is_known[n] && (operand == none || is_known[operand]);
        size += is_known[n] ? 0 : 1;
    }
    return points <= max_unrolled_points ? points * size : max_unrolled_instructions + 1;
}

constexpr bool has_long_sum(const node& map) {
    for (bit_set rest = map.reduced; rest != 0; rest &= rest - 1)
        if (!is_small({{map.counts[lowest(rest)]}, 1}, max_unrolled_count)) return true;
    return false;
}

constexpr bit_set short_axes(graph& g, const node& map) {
    bit_set axes = 0;
    for (int axis = 0; axis < map.counts.size; ++axis) {
        const affine count = map.counts[axis];
        if (!count.is_constant() || count.constant < 1 || count.constant > max_unrolled_count) continue;
        // The threads of a device had better share many results than each have a total for all of them.
        if (g.asked.target.is_device && count.constant >= 12 && has_long_sum(map) && !has(map.reduced, axis)) continue;
        if (count.constant <= max_short_count || (count.constant < 12 && count.constant != 8) ||
            !is_contiguous_in_argument(g, map, axis))
            axes |= bit(axis);
    }
    if (axes == 0) return 0;
    if ((map.ordered & ~axes) != 0) axes &= ~map.ordered;
    if (unrolled_size(map, axes) > max_unrolled_instructions) axes &= map.reduced;
    return axes == map.all_axes() || unrolled_size(map, axes) > max_unrolled_instructions ? 0 : axes;
}

/// Whether a map would be slow with these axes as loops: it sums over one, or its rows are short and cannot be merged.
constexpr bool needs_unrolling(graph& g, const node& map, bit_set axes) {
    if ((axes & (map.reduced | map.ordered)) != 0) return true;
    bool has_short_rows = false;
    for (bit_set rest = axes; rest != 0; rest &= rest - 1)
        has_short_rows = has_short_rows || is_contiguous_in_argument(g, map, lowest(rest)) ||
                         stride_penalty(g, map.write, lowest(rest)) == 0;
    if (!has_short_rows || map.reduced != 0) return has_short_rows;
    for (const instruction& entry : map.body) {
        if (entry.axes == 0 || entry.kind == instruction_kind::apply) continue;
        if (entry.kind != instruction_kind::read || entry.axes != map.all_axes() || !is_permutation(g, entry.code))
            return true;
        for (bit_set rest = axes; rest != 0; rest &= rest - 1)
            if (stride_penalty(g, entry.code, lowest(rest)) != stride_penalty(g, map.write, lowest(rest))) return true;
    }
    return !is_permutation(g, map.write);
}

constexpr bool seeks_position(const node& map) {
    return ops::finds_position(map.combiner) && map.outputs().size() == 1;
}

/// Whether two maps take different results of one of the user's functions, which one tasklet gets from a single call.
constexpr bool share_a_call(const node& a, const node& b) {
    for (const instruction& first : a.body)
        for (int n = 0; first.is_result_of_call() && n < b.body.size(); ++n)
            if (const instruction& other = b.body[n];
                other.is_result_of_call() && other.code != first.code &&
                ops::extension_with(other.code) == ops::extension_with(first.code))
                return true;
    return false;
}

constexpr bool has_a_call(const node& map) {
    for (const instruction& entry : map.body)
        if (entry.is_result_of_call()) return true;
    return false;
}

constexpr bool may_be_jammed(const graph& g, const node& map) {
    return map.kind == node_kind::map && (!map.writes_in_tasklet || seeks_position(map)) && map.counts.size > 0 &&
           !map.keeps_its_loops() && map.mapping != serially && !map.is_staging() && !is_scheduled(g, map) &&
           !is_small(map.counts, 64);
}

/// Single numbers gain only by sharing a call. A copy that saves an operand of one would hide that it is the same.
constexpr bool may_be_a_member(const graph& g, const node& map) {
    if (!map.is_plain_map() || map.counts.size > 0) return may_be_jammed(g, map);
    return !g.asked.target.is_device && (has_a_call(map) || (is_copy(map) && g.arrays[g.target_of(map)].rank() == 0));
}

/// Whether a map reads an array at subscripts from data that a member reads so too.
constexpr bool share_a_gather(graph& g, const node& a, const node& b) {
    for (const instruction& first : a.body) {
        if (first.kind != instruction_kind::read || (g.memlets[first.code].context & reads_data) == 0) continue;
        if (reads(g, b, g.array_of(first.code))) return true;
    }
    return false;
}

/// Whether two maps read the same new element at each point.
constexpr bool share_a_stream(const node& a, const node& b) {
    for (const instruction& first : a.body)
        for (int n = 0; first.kind == instruction_kind::read && first.axes == a.all_axes() && n < b.body.size(); ++n)
            if (b.body[n] == first) return true;
    return false;
}

/// Whether two maps write between each other's elements, as the even and the odd ones of a row.
constexpr bool interleave(const graph& g, const node& a, const node& b) {
    if (!a.is_plain_map() || !b.is_plain_map() || g.target_of(a) != g.target_of(b) || a.counts != b.counts)
        return false;
    const int axis = g.arrays[g.target_of(a)].unit_axis;
    if (axis == none) return false;
    coordinates place = g.memlets[a.write].subscripts;
    const affine other = g.memlets[b.write].subscripts[axis];
    const bool is_beside = place[axis].terms == other.terms && place[axis].constant != other.constant;
    place[axis] = other;
    return is_beside && place == g.memlets[b.write].subscripts;
}

/// The maps from `seed` on that can share its sweep, and whether that pays.
class jam_planner {
public:
    jam all;
    list<int> behind; // nodes among the members that need one of them, and so must follow the jam

    constexpr jam_planner(graph& g, int seed) : all(g), g_(g) {
        if (!try_to_add(seed)) return;
        list<int> waiting;
        for (int n = seed + 1; n < g.nodes.size() && n <= all.position_of(all.size() - 1) + group_lookahead; ++n) {
            const node& map = g.nodes[n];
            if (!map.writes() || map.depth != all.nest.depth) break;
            bool must_wait = false;
            for (const int other : waiting) must_wait = must_wait || may_conflict(g, g.nodes[other], map);
            if (!must_wait && may_be_a_member(g, map) && is_related(map) && try_to_add(n)) {
                behind = waiting;
                continue;
            }
            // The members will run in the place of the last, and so after this node.
            for (int member = 0; member < all.size(); ++member)
                must_wait = must_wait || may_conflict(g, g.nodes[all.position_of(member)], map);
            // On the host, the tiles of a group keep in cache what other maps share.
            if (must_wait && !g.asked.target.is_device && sums_ == 0) return;
            if (must_wait) waiting.push(n);
        }
    }

    constexpr bool may_pay() const { return gains_ || (all.size() > 1 && (unrolls_ || all.nest.reduced != 0)); }

    /// A lone sum is better off in tiles with what feeds it, unless that spares it a sweep of short axes.
    constexpr bool pays(const list<bool>& dropped) const {
        return gains_ || (dropped.contains(true) && (unrolls_ || sums_ > 1));
    }

private:
    constexpr bool is_related(const node& map) {
        if (map.counts.size == 0 && all.nest.counts.size == 0 && has_a_call(map)) return true;
        for (int member = 0; member < all.size(); ++member) {
            const node& earlier = g_.nodes[all.position_of(member)];
            if ((earlier.ordered != 0 && map.ordered != 0) || interleave(g_, earlier, map) ||
                share_a_call(earlier, map) || reads(g_, map, g_.target_of(earlier)))
                return true;
            for (const instruction& entry : earlier.body)
                if (entry.kind == instruction_kind::read && entry.axes != 0 && reads(g_, map, g_.array_of(entry.code)))
                    return true;
        }
        return false;
    }

    constexpr bool try_to_add(int position) {
        const node& map = g_.nodes[position];
        const bit_set unrolled = short_axes(g_, map);
        const std::int64_t size = size_ + unrolled_size(map, unrolled);
        // Scatters go one point at a time, which must not cost another map its vectors.
        const bool scatters = (map.ordered & ~unrolled) != 0;
        if (scatters && (g_.asked.target.has_atomics || update_in(g_, map).combiner == none)) return false;
        if (all.size() > 0 && (scatters != (all.nest.ordered != 0) || size > max_unrolled_instructions)) return false;
        if (!all.add(position, unrolled)) return false;
        size_ = size;
        unrolls_ = unrolls_ || unrolled != 0;
        gains_ = gains_ || (scatters && all.size() > 1) || (unrolled != 0 && needs_unrolling(g_, map, unrolled));
        for (int member = 0; member + 1 < all.size(); ++member)
            if (const node& earlier = g_.nodes[all.position_of(member)];
                interleave(g_, earlier, map) || share_a_call(earlier, map))
                gains_ = true;
        gains_ = gains_ || (all.size() >= many_steps && map.depth > 0);
        // No cache of a device keeps what one sweep passes to the next.
        gains_ = gains_ || (all.size() > 1 && g_.asked.target.is_device);
        if ((map.reduced & ~unrolled) == 0) return true;
        for (int member = 0; member + 1 < all.size(); ++member) {
            const node& earlier = g_.nodes[all.position_of(member)];
            gains_ = gains_ || seeks_position(map) ||
                     (sums_ > 0 && (share_a_gather(g_, earlier, map) || share_a_stream(earlier, map)));
        }
        ++sums_;
        return true;
    }

    graph& g_;
    std::int64_t size_ = 0;
    int sums_ = 0;
    bool unrolls_ = false, gains_ = false;
};

constexpr bool has_short_axes(const graph& g) {
    for (const node& entry : g.nodes)
        for (int axis = 0; entry.kind == node_kind::map && axis < entry.counts.size; ++axis)
            if (entry.counts[axis].is_constant() && entry.counts[axis].constant <= max_unrolled_count) return true;
    return false;
}

/// Spares the search where it could find nothing.
constexpr bool has_work_to_jam(const graph& g) {
    int sums = 0;
    for (const node& entry : g.nodes)
        sums += entry.kind == node_kind::map && (entry.reduced | entry.ordered) != 0 ? 1 : 0;
    for (int n = 1, steps = 0; n < g.nodes.size(); ++n) {
        steps = g.nodes[n].depth > 0 && g.nodes[n].writes() ? steps + 1 : 0;
        if (interleave(g, g.nodes[n - 1], g.nodes[n]) || has_a_call(g.nodes[n]) || steps == many_steps) return true;
    }
    return sums > 1 || has_short_axes(g) || (g.asked.target.is_device && g.nodes.size() > 1);
}

/// Whether a map widens a matrix whose rows run along its last axis.
constexpr bool has_narrow_rows(const graph& g, const node& map) {
    for (const instruction& entry : map.body)
        if (is_narrow_matrix(entry, map.body.back().type)) {
            const memlet_entry& read = g.memlets[entry.code];
            const int unit = g.arrays[read.array].unit_axis;
            if (has(g.symbols.variables(read.subscripts[unit == none ? read.subscripts.size - 1 : unit]),
                    map.counts.size - 1))
                return true;
        }
    return false;
}

constexpr int unroll_and_jam(graph& g) {
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (!may_be_jammed(g, g.nodes[position])) continue;
        if (g.nodes[position].is_plain_map())
            position += split_at_quotients(g, position);
        else if (!g.asked.target.is_device && has_narrow_rows(g, g.nodes[position]))
            position += split_sum_into_blocks(g, position);
    }
    if (!has_work_to_jam(g)) return 0;
    int changes = 0;
    for (int position = 0; position < g.nodes.size() && !g.asked.target.is_device; ++position)
        if (const node& map = g.nodes[position];
            map.combiner == ops::code<ops::min> && may_be_jammed(g, map) && short_axes(g, map) == 0)
            changes += seek_position(g, position) ? 1 : 0;
    if (changes > 0) remove_dead_code(g);
    for (int position = 0, added = 0; position < g.nodes.size() && added < max_added_instructions; ++position) {
        if (!may_be_a_member(g, g.nodes[position])) continue;
        const jam_planner plan(g, position);
        if (!plan.may_pay()) continue;
        list<bool> dropped = plan.all.own_arrays(usage_of_arrays(g));
        if (!plan.pays(dropped)) continue;
        node made = plan.all.build(dropped);
        if (made.kind == node_kind::removed || !plan.pays(dropped)) continue;
        simplify_subscripts(g, made);
        added += made.body.size();
        for (int member = 0; member < plan.all.size(); ++member)
            g.nodes[plan.all.position_of(member)].kind = node_kind::removed;
        list<node> nodes;
        nodes.push(std::move(made));
        for (const int other : plan.behind) nodes.push(g.nodes[other]), g.nodes[other].kind = node_kind::removed;
        const int last = plan.all.position_of(plan.all.size() - 1);
        if (nodes.size() == 1)
            g.nodes[last] = std::move(nodes[0]);
        else
            splice(g, last, last, nodes);
        sweep_removed_nodes(g);
        if (plan.all.size() > 1) --position;
        ++changes;
    }
    // The sizes of transients that are gone may have been computed by maps.
    if (changes > 0) remove_dead_code(g);
    return changes;
}

} // namespace memlet::detail::passes
