#pragma once

// Stream compaction. A nest of loops that only pushes becomes a scan of its mask, which gives each value its place,
// maps that store them all, and an update of the stream's size. The values end up in index order. A device scans all
// points. The host scans only the counts of blocks, and each thread then lists the chosen points of its own.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/pushes.hpp>
#include <memlet/passes/simplify/remove_dead_code.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/split.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::passes {

/// One thread pushes this many sooner than all can agree on places.
inline constexpr int max_serial_pushes = 32;
/// Their list stays in the L1 cache.
inline constexpr std::int64_t pushes_in_a_block = 2048;

class stream_compactor {
public:
    list<node> nodes; // to stand in the place of the nest; none if that is better left as it is

    constexpr stream_compactor(graph& g, const push_nest& nest)
        : g_(g), symbols_(g.symbols), nest_(nest), depth_(g.nodes[nest.range.begin].depth), builder_(g) {
        const bool is_listed = !g.asked.target.is_device && !nest.mask.is(1);
        if (is_listed && mask_array() == none) return;
        const affine pushed = is_listed ? store_by_blocks() : store_by_points();
        const int before = builder_.read(nest.growth().write);
        add_map({}, nest.growth().write, builder_.apply<ops::add>(before, builder_.symbolic(pushed)));
        if (!is_listed || nest.counts.size == 1) return;
        // Short rows would make a block of every few points.
        const affine is_long =
            symbols_.apply(atom_kind::exceeds, nest.counts[nest.counts.size - 1], {max_serial_pushes});
        list<node> by_blocks = std::move(nodes), one_by_one;
        for (int n = nest.range.begin; n < nest.range.end; ++n) one_by_one.push(g.nodes[n]);
        nodes = {};
        if (symbols_.context(is_long) != 0 || is_long.is(0)) return;
        append_alternative(is_long, by_blocks, nodes);
        append_alternative(symbols_.subtract({1}, is_long), one_by_one, nodes);
    }

private:
    constexpr node& add_map(const loop_counts& counts, int write, int result) {
        node map;
        map.line = nest_.store().line;
        map.depth = depth_;
        map.counts = counts;
        map.write = write;
        map.body = builder_.finish(result);
        return nodes[nodes.push(std::move(map))];
    }

    constexpr int element(int array, affine position) { return g_.memlet_at(array, {{position}, 1}); }

    constexpr int add_list(dtype type, affine length) {
        return g_.array_of(add_transient(g_, type, {{symbols_.add(length, {1})}, 1}, bit(0)));
    }

    /// Fills a list with the sums of `term` over the points before each of `count`, and before the end.
    constexpr void add_scan(int sums, affine count, int term) {
        const affine point = symbols_.variable(0);
        add_map({}, element(sums, {}), builder_.number(0, g_.arrays[sums].type));
        const int held = builder_.read(element(sums, point));
        add_map({{count}, 1}, element(sums, symbols_.add(point, {1})), builder_.apply<ops::add>(held, term)).ordered =
            bit(0);
    }

    /// The first `axes` of the nest, as the digits of a number.
    constexpr substitution digits_of(affine number, int axes) {
        substitution digits;
        for (int axis = axes - 1; axis > 0; --axis) {
            digits.bind(axis, symbols_.apply(atom_kind::mod, number, nest_.counts[axis]));
            number = symbols_.floor_div(number, nest_.counts[axis]);
        }
        if (axes > 0) digits.bind(0, number);
        return digits;
    }

    /// `store` is over the axes of the nest, and now writes `offset` elements further on.
    constexpr void add_store(node store, const loop_counts& counts, affine offset) {
        const atom place = *nest_.checked_place();
        memlet_entry target = g_.memlets[store.write];
        target.subscripts[target.subscripts.size - 1] =
            symbols_.inside(symbols_.add(place.a, offset), place.b, place.tag);
        store.write = g_.memlet_at(target.array, target.subscripts);
        store.counts = counts, store.depth = depth_, store.as_map().writes_each_once = true;
        nodes.push(std::move(store));
    }

    constexpr node store_in_axes() {
        return with_affines(g_, nest_.store(), [this](affine expr) { return nest_.in_axes(expr); }, stay);
    }

    /// Each returns how many values it pushes.
    constexpr affine store_by_points() {
        affine points{1}, offset;
        loop_counts counts = nest_.counts;
        for (int axis = 0; axis < counts.size; ++axis) {
            points = symbols_.multiply(points, counts[axis]);
            offset = symbols_.add(symbols_.multiply(offset, counts[axis]), symbols_.variable(axis));
        }
        if (!nest_.mask.is(1)) {
            const int before = add_list(dtype::int64, points);
            const substitution digits = digits_of(symbols_.variable(0), counts.size);
            add_scan(before, points, builder_.symbolic(symbols_.substitute(nest_.mask, digits)));
            offset = g_.load(element(before, offset)), points = g_.load(element(before, points));
            counts.push(nest_.mask);
        }
        add_store(store_in_axes(), counts, offset);
        return points;
    }

    constexpr affine store_by_blocks() {
        const int last = nest_.counts.size - 1, slot = lowest(~counters_around(g_, nest_.range.begin));
        const affine in_a_row = tiles_in(symbols_, nest_.counts[last], {pushes_in_a_block});
        affine blocks = in_a_row;
        for (int axis = 0; axis < last; ++axis) blocks = symbols_.multiply(blocks, nest_.counts[axis]);
        const affine block = symbols_.counter(slot, blocks), point = symbols_.variable(0);
        const affine in_row = last == 0 ? block : symbols_.apply(atom_kind::mod, block, in_a_row);
        const strip part = strip_of(symbols_, in_row, {pushes_in_a_block}, nest_.counts[last]);
        const auto at = [&](affine offset) {
            substitution axes = digits_of(symbols_.floor_div(block, in_a_row), last);
            axes.bind(last, symbols_.add(part.first, offset));
            if (last + 1 < max_axes) axes.bind(last + 1, {});
            return axes;
        };
        const auto open_loop = [&] {
            node& loop = nodes[nodes.push(scope_node(node_kind::loop, blocks, depth_++, nest_.store().line, slot))];
            loop.mapping = on_threads, loop.as_scope().role = scope_role::cached_tiles;
        };
        const int is_chosen = builder_.read(renamed(g_, mask_array(), at(point)));

        const int chosen = add_list(dtype::int64, blocks), before = add_list(dtype::int64, blocks);
        nodes.push(start_of_life(g_, chosen, depth_, nest_.store().line));
        open_loop();
        node& count = add_map({{part.length}, 1}, element(chosen, block), builder_.cast(is_chosen, dtype::int64));
        count.reduced = bit(0), count.combiner = ops::code<ops::add>;
        --depth_;
        add_scan(before, blocks, builder_.read(element(chosen, point)));

        // Each point is written to the list, where the next one replaces it unless it is chosen. That takes no branch.
        open_loop();
        const int places = add_list(dtype::int32, {pushes_in_a_block}),
                  listed = add_list(dtype::int32, {pushes_in_a_block});
        add_scan(places, part.length, builder_.cast(is_chosen, dtype::int32));
        add_map({{part.length}, 1}, element(listed, g_.load(element(places, point))),
                builder_.cast(builder_.symbolic(point), dtype::int32))
            .ordered = bit(0);
        add_store(rewritten(g_, with_value_inlined(store_in_axes()), at(g_.load(element(listed, point))), stay),
                  {{g_.load(element(chosen, block))}, 1}, symbols_.add(g_.load(element(before, block)), point));
        --depth_;
        return g_.load(element(before, blocks));
    }

    /// The memlet of the booleans that are the mask, or `none`.
    constexpr int mask_array() {
        int found = none;
        symbols_.for_each_load(
            nest_.mask, [&](const atom& loaded) { found = g_.memlet_at(loaded.tag, symbols_.position_of(loaded)); });
        return found != none && g_.arrays[g_.array_of(found)].type == dtype::boolean &&
                       symbols_.differs(g_.load(found), {}) == nest_.mask
                   ? found
                   : none;
    }

    /// Values that a map has made for the chosen points alone are better computed from the list, on vectors.
    constexpr node with_value_inlined(const node& store) {
        if (store.body.size() != 1 || store.body[0].kind != instruction_kind::read) return store;
        const list<usage> uses = usage_of_arrays(g_);
        const int values = g_.array_of(store.body[0].code), source = sole_producer(g_, uses, values);
        if (source == none || uses[values].readers.size() != 1 || g_.arrays[values].wanted == wish::kept) return store;
        const node& producer = g_.nodes[source];
        if (!producer.is_plain_map() || !can_delay(g_, source, nest_.range.begin) || g_.arrays[values].is_padded ||
            reads(g_, producer, g_.target_of(store)) || reads(g_, producer, g_.target_of(nest_.growth())))
            return store;
        return with_producer_inlined(g_, store, producer);
    }

    graph& g_;
    algebra& symbols_;
    const push_nest& nest_;
    int depth_;
    tasklet_builder builder_;
};

constexpr int compact_streams(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size() && !g.sites.empty(); ++position) {
        if (g.nodes[position].kind != node_kind::loop) continue;
        const push_nest nest(g, position);
        if (!nest.exists() || is_small(nest.counts, max_serial_pushes)) continue;
        // In a loop of the host, a few pushes at a time are likelier than many.
        if (!g.asked.target.is_device && counters_around(g, position) != 0) continue;
        stream_compactor compacted(g, nest);
        if (compacted.nodes.empty()) continue;
        const int added = compacted.nodes.size();
        splice(g, position, nest.range.end, compacted.nodes);
        position += added - 1;
        ++changes;
    }
    if (changes > 0) remove_dead_code(g);
    return changes;
}

} // namespace memlet::detail::passes
