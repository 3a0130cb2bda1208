#pragma once

// An axis along which nothing depends on anything, through several nodes: each of its positions is a column.

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/regions.hpp>
#include <memlet/analysis/scheduled_loops.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <utility>

namespace memlet::detail {

/// The columns of some nodes: an axis of each map, and of each array that they write.
class columns {
public:
    /// Where the columns lie in an array: a subscript is its column plus `offset`.
    struct alignment {
        int axis = none;
        affine offset;
    };

    /// Likewise in a map: a column is its place on the axis plus `shift`.
    struct placement {
        int axis = none; // `none` for a node that each tile repeats
        std::int64_t shift = 0;
    };

    node_range range;
    std::int64_t first = 0;
    affine end;
    list<placement> placements; // for each node in the range
    list<alignment> alignments; // for each array

    /// If they `may_end_apart`, each tile can leave a loop that repeats per element as soon as its own elements have.
    /// Library nodes have columns only among `products`, where the caller knows that they can be cut like maps.
    constexpr columns(graph& g, const list<usage>& uses, node_range nodes, int seed, int seed_axis,
                      bool may_end_apart = false, node_range products = {})
        : range(nodes), end(g.nodes[seed].counts[seed_axis]), placements(nodes.end - nodes.begin),
          alignments(g.arrays.size()), g_(&g), seed_(seed), seed_count_(end),
          varying_(counters_in(g, nodes) | reads_data | may_throw), touches_(written_touches(g, nodes)),
          may_end_apart_(may_end_apart), products_(products) {
        exist_ = try_axis(seed, seed_axis);
        // Such a life must then start before the tiles.
        for (const touch& used : touches_)
            exist_ = exist_ && !(escapes(uses, used.array) && g.is_sized_late(used.array));
        for (int n = range.begin; n < range.end; ++n)
            exist_ = exist_ && !g.nodes[n].is_setup() && axes_to_tile(g, g.nodes[n]) == 0;
        // Outwards from the seed, as an array that is already aligned tells where a map lies.
        for (int n = seed + 1; n < range.end && exist_; ++n) place(n);
        for (int n = seed - 1; n >= range.begin && exist_; --n) place(n);
        // A map that only fills an array learns that from a later one.
        for (int n = seed + 1; n < range.end && exist_; ++n)
            if (of(n).axis == none) place(n);
        list<bool> repeated(g.arrays.size());
        for (int n = range.begin; n < range.end && may_end_apart; ++n)
            if (is_exit_test(n)) repeated[g.target_of(g.nodes[n])] = true;
        for (int n = range.begin; n < range.end && exist_; ++n) {
            const node& entry = g.nodes[n];
            if (of(n).axis != none) continue;
            const bool is_scalar = entry.is_plain_map() && g.arrays[g.target_of(entry)].rank() == 0 &&
                                   stays_inside(uses, g.target_of(entry));
            if (is_scalar) repeated[g.target_of(entry)] = true;
            exist_ = is_scalar || (entry.is_scope() && !entry.is_parallel_loop());
            for (const touch& used : touches_) exist_ = exist_ && (used.position != n || repeated[used.array]);
        }
    }

    constexpr bool exist() const { return exist_; }
    constexpr const placement& of(int position) const { return placements[position - range.begin]; }

    /// Whether an array begins its life among the nodes, and outlives them.
    constexpr bool escapes(const list<usage>& uses, int array) const {
        return g_->arrays[array].where != storage::argument && !uses[array].writers.empty() &&
               range.holds(uses[array].writers[0]) && !stays_inside(uses, array);
    }

    constexpr bool stays_inside(const list<usage>& uses, int array) const {
        bool inside = starts_in(*g_, uses, array, range) && range.holds(uses[array].writers.back());
        for (const int reader : uses[array].readers) inside = inside && range.holds(reader);
        return inside;
    }

    /// Grows by the neighbours that have the same columns, so that what passes between them stays in cache too, as far
    /// as all their nodes are `wanted`.
    template <std::predicate<const node&> Wanted>
    constexpr void take_in_neighbours(const list<usage>& uses, const Wanted& wanted) {
        const list<node>& nodes = g_->nodes;
        const int depth = nodes[range.begin].depth;
        const auto grow_to = [&](node_range wider) {
            for (int n = wider.begin; n < wider.end; ++n)
                if (!range.holds(n) && !wanted(nodes[n])) return false;
            columns more(*g_, uses, wider, seed_, of(seed_).axis, may_end_apart_, products_);
            if (!more.exist()) return false;
            *this = std::move(more);
            return true;
        };
        for (int n = 0; n < max_neighbours && range.end < nodes.size(); ++n)
            if (nodes[range.end].depth != depth || !grow_to({range.begin, end_of(*g_, range.end)})) break;
        for (int n = 0; n < max_neighbours; ++n) {
            int before = range.begin - 1;
            while (before >= 0 && nodes[before].depth > depth) --before;
            if (before < 0 || nodes[before].depth != depth || !grow_to({before, range.end})) break;
        }
    }

private:
    /// Whether a node asks if any element of such a loop is still active.
    constexpr bool is_exit_test(int position) const {
        const node& test = g_->nodes[position];
        if (!may_end_apart_ || !test.is_reduction() || test.combiner != ops::code<ops::logical_or>) return false;
        const int scope = parent_of(*g_, position);
        return scope >= range.begin && g_->nodes[scope].has_role(scope_role::per_element) &&
               g_->arrays[g_->target_of(test)].rank() == 0 && loads(*g_, g_->nodes[scope], g_->target_of(test));
    }

    /// Whether a map in such a loop is ragged only by guards after `axis`, as one that gathers under its condition is.
    constexpr bool is_guarded_step(int position, int axis) const {
        const node& map = g_->nodes[position];
        for (int other = 0; other < map.counts.size; ++other) {
            if (g_->symbols.variables(map.counts[other]) == 0) continue;
            const bound most = extreme(g_->symbols, map.counts[other], map.counts, true);
            if (other <= axis || !most.known || !most.value.is(1)) return false;
        }
        int scope = parent_of(*g_, position);
        while (scope >= range.begin && !g_->nodes[scope].has_role(scope_role::per_element))
            scope = parent_of(*g_, scope);
        return may_end_apart_ && scope >= range.begin && !g_->asked.target.is_device;
    }

    constexpr void place(int position) {
        const node& entry = g_->nodes[position];
        const bool splits =
            entry.kind == node_kind::map || (entry.kind == node_kind::library && products_.holds(position));
        for (int axis = 0; axis < entry.counts.size && splits; ++axis)
            if (try_axis(position, axis)) return;
    }

    /// Touches are in the order of their nodes.
    constexpr int first_touch_of(int position) const {
        const auto is_earlier = [&](const touch& used) { return used.position < position; };
        return static_cast<int>(std::partition_point(touches_.begin(), touches_.end(), is_earlier) - touches_.begin());
    }

    /// Where a map would lie by the first aligned array that it touches; unknown if there is none.
    constexpr bound shift_of(int position, int axis) const {
        algebra& symbols = g_->symbols;
        for (int at = first_touch_of(position); at < touches_.size() && touches_[at].position == position; ++at) {
            const touch& used = touches_[at];
            const alignment& known = alignments[used.array];
            if (known.axis == none) continue;
            const affine column = symbols.subtract(g_->memlets[used.memlet].subscripts[known.axis], known.offset);
            return {symbols.subtract(column, symbols.variable(axis)), true};
        }
        return {};
    }

    constexpr bool try_axis(int position, int axis) {
        graph& g = *g_;
        const node& map = g.nodes[position];
        const bool is_exit = is_exit_test(position);
        if ((g.symbols.context(map.counts[axis]) & varying_) != 0 ||
            (has(map.reduced | map.ordered, axis) && !is_exit) ||
            !(is_rectangular(g, map) || is_guarded_step(position, axis)))
            return false;
        const bound shift = shift_of(position, axis);
        if (!shift.known && map.counts[axis] != seed_count_) return false;
        if (!shift.value.is_constant() || shift.value.constant > max_shift || shift.value.constant < -max_shift)
            return false;
        list<int> newly_aligned;
        for (int at = first_touch_of(position); at < touches_.size() && touches_[at].position == position; ++at) {
            const touch& used = touches_[at];
            if (g.arrays[used.array].rank() == 0 && (is_exit || !used.writes)) continue;
            alignment& known = alignments[used.array];
            if (known.axis == none) newly_aligned.push(used.array);
            bool fits = false;
            for (int n = 0; n < g.arrays[used.array].rank() && !fits; ++n) {
                const bound own = offset_from_axis(g.symbols, g.memlets[used.memlet].subscripts[n], axis);
                if (!own.known) continue;
                const affine offset = g.symbols.subtract(own.value, shift.value);
                fits = known.axis == none ? (g.symbols.context(offset) & varying_) == 0
                                          : known.axis == n && known.offset == offset;
                if (fits) known = {n, offset};
            }
            if (fits) continue;
            for (const int array : newly_aligned) alignments[array] = {};
            return false;
        }
        placements[position - range.begin] = {axis, shift.value.constant};
        first = shift.value.constant < first ? shift.value.constant : first;
        if (const affine own_end = g.symbols.add(map.counts[axis], shift.value); !ends_.contains(own_end)) {
            ends_.push(own_end);
            end = g.symbols.max(end, own_end);
        }
        return true;
    }

    static constexpr std::int64_t max_shift = 8;
    /// On each side; bounds the time that the search takes.
    static constexpr int max_neighbours = 8;

    graph* g_;
    int seed_;
    affine seed_count_;
    list<affine> ends_;
    bit_set varying_;
    list<touch> touches_;
    bool may_end_apart_;
    node_range products_;
    bool exist_ = false;
};

/// How far apart the neighbours along an axis of a map lie in the arguments that it touches.
constexpr int spread_in_arguments(graph& g, const node& map, int axis) {
    list<int> memlets = reads_of(g, map);
    memlets.push(map.write);
    int penalty = 0;
    for (const int memlet : memlets)
        if (g.arrays[g.array_of(memlet)].where == storage::argument) penalty += stride_penalty(g, memlet, axis);
    return penalty;
}

} // namespace memlet::detail
