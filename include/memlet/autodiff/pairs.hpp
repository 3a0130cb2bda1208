#pragma once

// Which values the backward sweep computes again rather than stores: those with an element for each pair of points,
// which the forward sweep only reduces. Storing the scores of attention, or all distances, takes quadratic memory.

#include <memlet/analysis/cost_model.hpp>
#include <memlet/autodiff/nodes.hpp>

namespace memlet::detail::autodiff {

/// The axes of a map along which it touches pairs: all, and those of the two sides.
struct pair_axes {
    bit_set all = 0, sides = 0;
};

class pairwise_values {
public:
    constexpr pairwise_values(const graph& g, node_range region, const list<usage>& uses)
        : g_(g), uses_(uses), region_(region), members_(g.arrays.size()) {
        for (int position = region.begin; position < region.end; ++position)
            if (g.nodes[position].writes()) visit(position);
    }

    constexpr bool holds(int array) const {
        if (array >= members_.size() || members_[array].chain == none) return false;
        const chain& own = chains_[members_[array].chain];
        return !own.escapes && (members_[array].is_cheap || own.is_square || own.is_distance ||
                                (own.has_exp && (own.has_weights || (own.has_sum && own.has_product))));
    }

    /// None if the map touches no such value.
    constexpr pair_axes axes_in(const node& map) const {
        int memlet = map.write;
        for (const instruction& entry : map.body)
            if (entry.kind == instruction_kind::read && !holds(g_.array_of(memlet))) memlet = entry.code;
        if (!holds(g_.array_of(memlet))) return {};
        pair_axes axes{g_.memlets[memlet].axes};
        for (const int side : members_[g_.array_of(memlet)].sides)
            if (side != none) axes.sides |= g_.symbols.variables(g_.memlets[memlet].subscripts[side]);
        return axes;
    }

private:
    /// Maps that pass each other the same pairs. A hidden layer is one too, but is no larger than its data and costs a
    /// product to make, so it takes a softmax between two products to tell attention from it.
    struct chain {
        bool is_square = false;
        bool is_distance = false; // its first map sums squares
        bool has_exp = false, has_sum = false, has_product = false;
        bool has_weights = false; // a sum weighs the pairs by a vector, as a kernel method does
        bool escapes = false;     // something of that size is stored anyway
    };

    struct member {
        int chain = none;
        int sides[2] = {};     // the axes of the array that run over the two of a pair
        bool is_cheap = false; // no long sum leads to it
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

    constexpr member member_for(const node& map, int chain_id, int first, int second, bool is_cheap) const {
        return {chain_id,
                {axis_along(g_, map.write, first), axis_along(g_, map.write, second)},
                is_cheap && (long_axes(map) & map.reduced) == 0};
    }

    static constexpr bool is_weighted(const node& sum) {
        const instruction& term = sum.body.back();
        if (sum.reduced == 0 || !term.is(ops::code<ops::multiply>)) return false;
        return sum.body[term.operands[0]].axes == sum.reduced || sum.body[term.operands[1]].axes == sum.reduced;
    }

    constexpr void visit(int position) {
        const node& map = g_.nodes[position];
        const bit_set written = g_.memlets[map.write].axes;
        member joined;
        for (const instruction& entry : map.body) {
            if (entry.kind != instruction_kind::read || members_[g_.array_of(entry.code)].chain == none) continue;
            const member& source = members_[g_.array_of(entry.code)];
            const auto side = [&](int n) {
                return g_.symbols.variables(g_.memlets[entry.code].subscripts[source.sides[n]]);
            };
            const bool keeps_pairs = (side(0) & written) != 0 && (side(1) & written) != 0 && side(0) != side(1);
            const bool gains_axes = (written & ~entry.axes) != 0;
            chain& own = chains_[source.chain];
            own.has_exp = own.has_exp || find_operation(map.body, ops::code<ops::exp>) != none;
            own.has_product = own.has_product || (!keeps_pairs && gains_axes);
            own.has_sum = own.has_sum || (!keeps_pairs && !gains_axes);
            own.has_weights = own.has_weights || (!keeps_pairs && !gains_axes && is_weighted(map));
            own.escapes = own.escapes || map.kind != node_kind::map || (keeps_pairs && !can_recompute(position));
            // A product that gains an axis, as scores do from queries, has other pairs than its factors.
            const bool starts_anew = gains_axes && (entry.axes & map.reduced) != 0;
            if (keeps_pairs && !starts_anew && (joined.chain == none || !source.is_cheap))
                joined = member_for(map, source.chain, lowest(side(0) & written), lowest(side(1) & written),
                                    source.is_cheap);
        }
        if (can_recompute(position)) members_[g_.target_of(map)] = joined.chain != none ? joined : first_member(map);
    }

    /// Without those that only say where a ragged range starts.
    constexpr bit_set axes_read(const node& map, int memlet) const {
        bit_set axes = 0;
        for (const affine subscript : g_.memlets[memlet].subscripts) {
            bit_set own = g_.symbols.variables(subscript);
            for (bit_set rest = own; rest != 0; rest &= rest - 1)
                own &= ~g_.symbols.variables(map.counts[lowest(rest)]);
            axes |= own;
        }
        return axes;
    }

    /// A map starts a chain if it has two long axes that it reads along, but never together.
    constexpr member first_member(const node& map) {
        bit_set read = 0;
        for (const instruction& entry : map.body) read |= entry.kind == instruction_kind::read ? entry.axes : 0;
        const bit_set kept = long_axes(map) & ~map.reduced & read;
        for (bit_set firsts = kept; firsts != 0; firsts &= firsts - 1) {
            const int first = lowest(firsts);
            bit_set apart = kept;
            for (const instruction& entry : map.body)
                if (entry.kind == instruction_kind::read && has(axes_read(map, entry.code), first))
                    apart &= ~axes_read(map, entry.code);
            if (apart == 0) continue;
            const int second = lowest(apart);
            bool is_square = map.counts[first] == map.counts[second] && !map.counts[first].is_constant();
            for (bit_set rest = map.reduced; rest != 0; rest &= rest - 1)
                is_square = is_square && map.counts[lowest(rest)] != map.counts[first];
            const bit_set pair = bit(first) | bit(second);
            const instruction& term = map.body.back();
            const bool is_distance = map.reduced != 0 && term.is(ops::code<ops::multiply>) &&
                                     term.operands[0] == term.operands[1] && (term.axes & pair) == pair;
            return member_for(
                map, chains_.push({is_square, is_distance, find_operation(map.body, ops::code<ops::exp>) != none}),
                first, second, true);
        }
        return {};
    }

    const graph& g_;
    const list<usage>& uses_;
    node_range region_;
    list<member> members_; // for each array
    list<chain> chains_;
};

} // namespace memlet::detail::autodiff
