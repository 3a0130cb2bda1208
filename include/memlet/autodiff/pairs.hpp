#pragma once

// Which values the backward sweep computes again rather than stores: those with an element for each pair of points,
// which the forward sweep only reduces. Storing the scores of attention, or all distances, takes quadratic memory.

#include <memlet/analysis/cost_model.hpp>
#include <memlet/autodiff/nodes.hpp>

namespace memlet::detail::autodiff {

class pairwise_values {
public:
    constexpr pairwise_values(const graph& g, node_range region, const list<usage>& uses)
        : g_(g), uses_(uses), region_(region), chain_of_(g.arrays.size()) {
        for (int& id : chain_of_) id = none;
        for (int position = region.begin; position < region.end; ++position)
            if (g.nodes[position].writes()) visit(position);
    }

    constexpr bool holds(int array) const {
        if (array >= chain_of_.size() || chain_of_[array] == none) return false;
        const chain& own = chains_[chain_of_[array]];
        return !own.escapes && (own.is_cheap || own.is_square || (own.has_exp && own.has_sum && own.has_product));
    }

private:
    /// Maps that pass each other the same pairs. A hidden layer is one too, but is no larger than its data and costs a
    /// product to make, so it takes a softmax between two products to tell attention from it.
    struct chain {
        int axes = 0;
        bool is_cheap = false, is_square = false;
        bool has_exp = false, has_sum = false, has_product = false;
        bool escapes = false; // something of that size is stored anyway
    };

    constexpr bit_set long_axes(const node& map) const {
        bit_set axes = 0;
        for (int axis = 0; axis < map.counts.size; ++axis)
            if (!map.counts[axis].is_constant() || map.counts[axis].constant > typical_count) axes |= bit(axis);
        return axes;
    }

    constexpr bool can_recompute(int position) const {
        const node& map = g_.nodes[position];
        const int target = g_.target_of(map);
        bool can = map.kind == node_kind::map && sole_producer(g_, uses_, target) == position &&
                   !uses_[target].readers.empty() && g_.arrays[target].wanted != wish::kept;
        for (const int reader : uses_[target].readers)
            can = can && region_.holds(reader) && g_.nodes[reader].depth == map.depth;
        return can;
    }

    constexpr void visit(int position) {
        const node& map = g_.nodes[position];
        const bit_set kept = long_axes(map) & ~map.reduced;
        bit_set read_axes = 0;
        bool is_covered = false;
        int joined = none;
        for (const instruction& entry : map.body) {
            if (entry.kind != instruction_kind::read) continue;
            const bool covers = (entry.axes & kept) == kept;
            read_axes |= entry.axes, is_covered = is_covered || covers;
            const int source = chain_of_[g_.array_of(entry.code)];
            if (source == none) continue;
            chain& own = chains_[source];
            own.has_exp = own.has_exp || find_operation(map.body, ops::code<ops::exp>) != none;
            own.has_product = own.has_product || (!covers && map.reduced != 0);
            own.has_sum = own.has_sum || (covers && map.reduced != 0);
            const bool is_as_large = covers && count_of(kept & g_.memlets[map.write].axes) >= own.axes;
            own.escapes = own.escapes || map.kind != node_kind::map || (is_as_large && !can_recompute(position));
            if (is_as_large && joined == none) joined = source;
        }
        if (count_of(kept) < 2 || !can_recompute(position)) return;
        if (!is_covered && (read_axes & kept) == kept) joined = chains_.push(chain_from(map, kept));
        chain_of_[g_.target_of(map)] = joined;
    }

    constexpr chain chain_from(const node& map, bit_set kept) const {
        chain made{count_of(kept), (long_axes(map) & map.reduced) == 0};
        for (int axis = 0; axis < map.counts.size; ++axis) {
            int equal = 0;
            for (int other = 0; other < map.counts.size; ++other)
                if (map.counts[other] == map.counts[axis]) equal += has(kept, other) ? 1 : -max_axes;
            made.is_square = made.is_square || (equal > 1 && has(kept, axis) && !map.counts[axis].is_constant());
        }
        made.has_exp = find_operation(map.body, ops::code<ops::exp>) != none;
        return made;
    }

    const graph& g_;
    const list<usage>& uses_;
    node_range region_;
    list<int> chain_of_; // for each array
    list<chain> chains_;
};

} // namespace memlet::detail::autodiff
