#pragma once

// Removes the copy back of an array's interior by taking a loop's iterations in pairs: the first writes to a twin of
// the array, and the second from there back. Only the border is copied.
//
//     loop t < n:                             border of v = border of u
//         r(i) = f(u(i), u(i + 2))            loop t < ceil(n / 2):
//         u(i + 1) = r(i)                         v(i + 1) = f(u(i), u(i + 2))
//                                                 when 2 t + 1 < n: u(i + 1) = f(v(i), v(i + 2))
//                                             when n is odd: u(i + 1) = v(i + 1)

#include <memlet/transform/copy_back.hpp>

#include <cstdint>

namespace memlet::detail {

inline constexpr std::int64_t max_border = 16;

class iteration_pairer {
public:
    list<node> nodes; // to stand in the loop's place; none if it has no such copy, or too many maps

    /// Each iteration may have up to `most_maps`, with those for the borders that change.
    constexpr iteration_pairer(graph& g, int loop, int most_maps)
        : g_(g), symbols_(g.symbols), uses_(usage_of_arrays(g)), loop_(loop), body_(body_of(g, loop)),
          depth_(g.nodes[loop].depth) {
        int maps = body_.end - body_.begin;
        for (int n = body_.begin; n < body_.end; ++n)
            if (const update found = update_at(n); found.border.size > 0) updates_.push(found);
        for (const update& each : updates_) maps += (each.border_changes ? each.border.size : 0) - 1;
        if (updates_.empty() || maps > most_maps) return;
        for (update& each : updates_) add_twin(each);

        node pairs = g.nodes[loop];
        const affine iterations = symbols_.max({}, pairs.counts[0]);
        pairs.counts[0] = symbols_.subtract(iterations, symbols_.floor_div(iterations, {2}));
        const affine first = symbols_.scale(symbols_.counter(pairs.counter(), pairs.counts[0]), 2);
        const affine second = symbols_.add(first, {1});
        nodes.push(pairs);
        add_iteration(first, false);
        const affine has_second = symbols_.min({1}, symbols_.max({}, symbols_.subtract(iterations, second)));
        nodes.push(scope_node(node_kind::branch, has_second, depth_ + 1, pairs.line));
        add_iteration(second, true);

        const affine is_odd = symbols_.apply(atom_kind::mod, iterations, {2});
        if (is_odd.is(0)) return;
        nodes.push(scope_node(node_kind::branch, is_odd, depth_, pairs.line));
        for (const update& each : updates_) add_last_copy(each);
    }

private:
    /// Some layers of an array, across one axis.
    struct slab {
        int axis = 0;
        affine first, count;
    };

    struct update {
        int position = none; // of its copy
        int source = none, target = none, twin = none;
        small_list<slab, 2 * max_rank> border;
        bool border_changes = false;
    };

    /// A map over all of an array, which it names in `write`.
    constexpr node_header over_all(int array, int depth, int line) {
        node_header map;
        map.depth = depth, map.line = line;
        coordinates subscripts;
        for (const affine& extent : g_.arrays[array].extents) {
            subscripts.push(symbols_.variable(map.counts.size));
            map.counts.push(extent);
        }
        map.write = g_.memlet_at(array, subscripts);
        return map;
    }

    /// Whether a count is just short of an extent, unless something else cuts it shorter.
    constexpr bool nearly_spans(affine count, affine extent) {
        const affine gap = symbols_.subtract(extent, count);
        if (gap.is_constant()) return gap.constant <= max_border;
        const term first = symbols_.terms[count.terms];
        if (first.coefficient != 1 || first.rest != 0 || first.symbol < variable_count) return false;
        const atom limit = symbols_.atom_of(first.symbol);
        return (limit.kind == atom_kind::min || limit.kind == atom_kind::max) &&
               (nearly_spans(symbols_.add(limit.a, {count.constant}), extent) ||
                nearly_spans(symbols_.add(limit.b, {count.constant}), extent));
    }

    /// One with no border, unless the node copies back all of an array but that.
    constexpr update update_at(int position) {
        const node& copy = g_.nodes[position];
        if (!is_copy(copy) || is_small(copy.counts, max_small_copy) || !is_copy_back(g_, uses_, loop_, position))
            return {};
        update found;
        found.position = position, found.source = g_.array_of(copy.body[0].code), found.target = g_.target_of(copy);
        for (const update& earlier : updates_)
            if (earlier.target == found.target) return {};
        const node_header all = over_all(found.target, 0, 0);
        if (all.counts.size != copy.counts.size || g_.memlets[copy.write].axes != copy.all_axes() ||
            !reads_whole_array(g_, uses_, all.write, all.counts))
            return {};
        for (int n = 0; n < all.counts.size; ++n) {
            const affine subscript = g_.memlets[copy.write].subscripts[n];
            const affine first{subscript.constant};
            const affine extent = all.counts[n];
            const int axis = symbols_.bare_variable(symbols_.subtract(subscript, first));
            if (axis == none || first.constant < 0 || !nearly_spans(copy.counts[axis], extent) ||
                (symbols_.context(copy.counts[axis]) & bit(g_.nodes[loop_].counter())) != 0)
                return {};
            if (first.constant > 0) found.border.push({n, {}, symbols_.min(first, extent)});
            if (symbols_.add(first, unclamped(symbols_, copy.counts[axis])) == extent) continue;
            const affine end = symbols_.min(extent, symbols_.add(first, symbols_.max({}, copy.counts[axis])));
            found.border.push({n, end, symbols_.subtract(extent, end)});
        }
        for (const int writer : uses_[found.target].writers)
            found.border_changes = found.border_changes || (body_.holds(writer) && writer != position);
        return found;
    }

    constexpr void add_border(const update& each, int to, int from, int depth) {
        const bool is_reversed = g_.arrays[each.twin].unit_axis == 0;
        for (const slab& side : each.border) {
            node_header map = over_all(to, depth, g_.nodes[each.position].line);
            coordinates subscripts = g_.memlets[map.write].subscripts;
            subscripts[side.axis] = symbols_.add(side.first, subscripts[side.axis]);
            map.counts[side.axis] = side.count;
            // Its thin axis would make poor rows, even if it is contiguous.
            map.run_as(in_vectors, map_role::border);
            map.loop_order.push(side.axis);
            for (int n = 0; n < map.counts.size; ++n)
                if (const int axis = is_reversed ? map.counts.size - 1 - n : n; axis != side.axis)
                    map.loop_order.push(axis);
            const int written = g_.memlet_at(to, subscripts);
            nodes.push(copy_between(g_, map, written, g_.memlet_at(from, subscripts)));
        }
    }

    constexpr void add_twin(update& each) {
        array twin;
        twin.type = g_.arrays[each.target].type;
        twin.extents = g_.arrays[each.target].extents;
        twin.unit_axis = g_.arrays[each.target].unit_axis == 0 ? 0 : twin.rank() - 1;
        twin.is_padded = g_.arrays[each.target].is_padded;
        twin.keeps_its_layout = true;
        each.twin = g_.arrays.push(twin);
        if (each.border_changes)
            nodes.push(start_of_life(g_, each.twin, depth_, g_.nodes[loop_].line));
        else
            add_border(each, each.twin, each.target, depth_);
    }

    constexpr void add_iteration(affine iteration, bool is_second) {
        substitution changes;
        changes.bind_counter(g_.nodes[loop_].counter(), iteration);
        const int depth = depth_ + (is_second ? 2 : 1);
        list<int> own_locals(uses_.size()); // plus one
        for (int n = body_.begin; n < body_.end; ++n) {
            const auto relocate = [&](memlet_entry& place) {
                for (const update& each : updates_) {
                    if (place.array != each.source && place.array != each.target) continue;
                    const bool is_new = place.array == each.source || n > each.position;
                    if (place.array == each.source)
                        place.subscripts = destination_of(g_, g_.nodes[each.position], place.subscripts);
                    place.array = is_new == is_second ? each.target : each.twin;
                    return;
                }
                if (!is_second || !starts_in(g_, uses_, place.array, body_)) return;
                if (own_locals[place.array] == 0)
                    own_locals[place.array] = 1 + g_.arrays.push(array(g_.arrays[place.array]));
                place.array = own_locals[place.array] - 1;
            };
            bool is_replaced = false;
            for (const update& each : updates_) {
                if (each.position != n) continue;
                is_replaced = true;
                if (each.border_changes)
                    add_border(each, is_second ? each.target : each.twin, is_second ? each.twin : each.target, depth);
            }
            if (!is_replaced) nodes[nodes.push(rewritten(g_, g_.nodes[n], changes, relocate))].depth = depth;
        }
    }

    constexpr void add_last_copy(const update& each) {
        node_header map = g_.nodes[each.position];
        if (each.border_changes) map = over_all(each.target, depth_ + 1, map.line);
        const coordinates subscripts = g_.memlets[map.write].subscripts;
        nodes.push(copy_between(g_, map, map.write, g_.memlet_at(each.twin, subscripts)));
    }

    graph& g_;
    algebra& symbols_;
    list<usage> uses_;
    int loop_;
    node_range body_;
    int depth_;
    list<update> updates_;
};

/// Whether a loop holds only maps that are the same in every iteration but for its counter.
constexpr bool can_pair_iterations(const graph& g, int loop) {
    for (int n = loop + 1, end = end_of(g, loop); n < end; ++n) {
        const node& map = g.nodes[n];
        if (map.kind != node_kind::map || (context_of(g, map) & ~any_counter) != 0 || g.is_sized_late(g.target_of(map)))
            return false;
    }
    return has_fixed_iterations(g, loop);
}

/// Returns false, and changes nothing, if that could change a result or would remove no copy.
constexpr bool unroll_for_twin(graph& g, int loop, int most_maps) {
    if (!can_pair_iterations(g, loop)) return false;
    iteration_pairer paired(g, loop, most_maps);
    if (paired.nodes.empty()) return false;
    splice(g, loop, end_of(g, loop), paired.nodes);
    return true;
}

} // namespace memlet::detail
