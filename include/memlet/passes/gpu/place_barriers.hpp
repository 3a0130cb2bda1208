#pragma once

// The threads of a persistent kernel run on from node to node, and synchronise only where one might otherwise touch
// what another has yet to finish with. Scopes are settled from the inside out, so a conflict with what precedes a loop
// costs one barrier before it, and not one in each iteration.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/dependence.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail::passes {

class barrier_placer {
public:
    constexpr explicit barrier_placer(graph& g) : g_(g), before_(g.nodes.size()), after_body_(g.nodes.size()) {}

    /// Adds the barriers of all regions so far, and returns how many there are.
    constexpr int insert() {
        list<node> nodes;
        const auto add_barrier = [&nodes](int depth) {
            node& added = nodes[nodes.push({})];
            added.become(node_kind::barrier), added.placed = placement::resident, added.depth = depth;
        };
        for (int n = 0; n < g_.nodes.size(); ++n) {
            if (before_[n]) add_barrier(g_.nodes[n].depth);
            nodes.push(g_.nodes[n]);
            for (int scope = n; g_.nodes[n].is_resident() && scope != none && end_of(g_, scope) == n + 1;
                 scope = parent_of(g_, scope))
                if (after_body_[scope]) add_barrier(g_.nodes[scope].depth + 1);
        }
        const int barriers = nodes.size() - g_.nodes.size();
        g_.nodes = std::move(nodes);
        return barriers;
    }

    constexpr void place_in_region(node_range region) {
        list<stretch> parts = stretches_in(region);
        place(parts, 0, parts.size(), {}, any_counter & ~counters_around(g_, region.begin), 0);
        commit(parts);
    }

private:
    struct shared_touch : touch {
        bool is_solo;
    };
    using touches = list<shared_touch>;

    /// A node, or the test at the end of a repeat, as its neighbours see it.
    struct stretch {
        int position = none;
        bool is_test = false;
        touches first{}, last{}; // those that may come before all its barriers, and after them
        bool always_synchronises = false;
        bool waits = false;
    };

    static constexpr void append(touches& to, const touches& more) {
        for (const shared_touch& entry : more) to.push(entry);
    }

    /// Those of the nodes in `range`; of a scope, those of its count.
    constexpr touches touches_in(node_range range, bool is_solo) {
        touches found;
        for (int n = range.begin; n < range.end; ++n) {
            const node& entry = g_.nodes[n];
            for (const int memlet : entry.outputs()) found.push({{n, memlet, g_.array_of(memlet), true}, is_solo});
            for (const int memlet : reads_of(g_, entry)) {
                const array& source = g_.arrays[g_.array_of(memlet)];
                if (!source.by_value && source.where != storage::table)
                    found.push({{n, memlet, g_.array_of(memlet), false}, is_solo});
            }
        }
        return found;
    }

    /// The call lets an input overlap an output, uncopied, where it counts on the reads being over before the writes.
    constexpr bool may_overlap(int read, int written) const {
        if (g_.arrays[read].written) return false;
        for (const alias_hazard& hazard : g_.hazards)
            if (hazard.read == read && hazard.written == written) return hazard.safe_in_place;
        return true;
    }

    constexpr bool conflict(const shared_touch& earlier, const shared_touch& later, bit_set apart) {
        if (!(earlier.writes || later.writes) || (earlier.is_solo && later.is_solo)) return false;
        if (earlier.array == later.array)
            return g_.is_sized_late(later.array) || may_conflict(g_, earlier.memlet, g_.nodes[earlier.position].counts,
                                                                 later.memlet, g_.nodes[later.position].counts, apart);
        const array& a = g_.arrays[earlier.array];
        const array& b = g_.arrays[later.array];
        if (a.where != b.where) return false;
        if (a.where == storage::transient) return a.slot == b.slot;
        return a.where == storage::argument && later.writes && may_overlap(earlier.array, later.array);
    }

    constexpr bool conflict(const touches& earlier, const touches& later, bit_set apart) {
        for (const shared_touch& a : earlier)
            for (const shared_touch& b : later)
                if (conflict(a, b, apart)) return true;
        return false;
    }

    /// Has each of the parts from `begin` up to `end` wait only if it must. The counters `inner` differ between them,
    /// and `own` also differs for the touches `carried` in from another iteration.
    constexpr void place(list<stretch>& parts, int begin, int end, touches carried, bit_set inner, bit_set own) {
        touches pending;
        for (int n = begin; n < end; ++n) {
            stretch& part = parts[n];
            part.waits = conflict(pending, part.first, inner) || conflict(carried, part.first, inner | own);
            if (part.waits || part.always_synchronises) pending = {}, carried = {};
            append(pending, part.last);
        }
    }

    /// Likewise for parts that run again and again, after the touches of their `count`.
    constexpr void place_in_cycle(list<stretch>& parts, const touches& count, bit_set inner, bit_set own) {
        place(parts, 0, parts.size(), count, inner, own);
        const touches left = joined(parts, 0).last;
        for (int cut = 0; cut < parts.size() && !parts[cut].waits; ++cut) {
            if (conflict(left, parts[cut].first, inner | own)) {
                // This barrier may make others needless, so the rest are chosen anew, once around from here.
                place(parts, cut, parts.size(), {}, inner, own);
                touches carried = joined(parts, cut).last;
                append(carried, count);
                place(parts, 0, cut, std::move(carried), inner, own);
                parts[cut].waits = true;
                return;
            }
            if (parts[cut].always_synchronises) return;
        }
    }

    /// The parts from `begin` on, as one.
    static constexpr stretch joined(const list<stretch>& parts, int begin) {
        stretch whole;
        for (int n = begin; n < parts.size(); ++n) {
            const stretch& part = parts[n];
            if (!whole.always_synchronises && !part.waits) append(whole.first, part.first);
            if (part.waits || part.always_synchronises) whole.always_synchronises = true, whole.last = {};
            append(whole.last, part.last);
        }
        return whole;
    }

    constexpr void commit(const list<stretch>& parts) {
        for (const stretch& part : parts) (part.is_test ? after_body_ : before_)[part.position] = part.waits;
    }

    constexpr list<stretch> stretches_in(node_range block) {
        list<stretch> parts;
        for (int n = block.begin; n < block.end; n = end_of(g_, n)) {
            if (g_.nodes[n].is_scope() && !g_.nodes[n].is_solo())
                parts.push(place_in_scope(n));
            else
                parts.push(leaf(n, end_of(g_, n)));
        }
        return parts;
    }

    constexpr stretch leaf(int position, int end) {
        stretch part{position};
        part.first = touches_in({position, end}, g_.nodes[position].is_solo());
        part.last = part.first;
        return part;
    }

    constexpr stretch place_in_scope(int position) {
        const node& scope = g_.nodes[position];
        const node_range body = body_of(g_, position);
        const bit_set own = scope.kind == node_kind::loop ? bit(scope.counter()) : 0;
        const bit_set inner = any_counter & ~(counters_around(g_, position) | own);
        list<stretch> parts = stretches_in(body);
        touches count;
        if (scope.kind == node_kind::repeat)
            parts[parts.push(leaf(position, body.begin))].is_test = true;
        else
            count = touches_in({position, body.begin}, false);
        if (scope.kind == node_kind::branch)
            place(parts, 0, parts.size(), count, inner, own);
        else
            place_in_cycle(parts, count, inner, own);
        commit(parts);
        // The barriers of a parallel loop may hold only the threads of one iteration.
        if (scope.is_parallel_loop()) return leaf(position, body.end);

        stretch whole = joined(parts, 0);
        whole.position = position;
        const bool always_runs = scope.kind == node_kind::repeat || g_.symbols.is_at_most({1}, scope.counts[0]);
        whole.always_synchronises = whole.always_synchronises && always_runs;
        append(whole.first, count);
        if (!whole.always_synchronises) append(whole.last, count);
        return whole;
    }

    graph& g_;
    list<bool> before_, after_body_; // for each node, whether a barrier goes there
};

constexpr int place_barriers(graph& g) {
    barrier_placer placer(g);
    for (int begin = 0; begin < g.nodes.size(); ++begin) {
        if (!g.nodes[begin].is_resident()) continue;
        int end = begin;
        while (end < g.nodes.size() && g.nodes[end].is_resident() && g.nodes[end].depth == g.nodes[begin].depth)
            end = end_of(g, end);
        placer.place_in_region({begin, end});
        begin = end - 1;
    }
    return placer.insert();
}

} // namespace memlet::detail::passes
