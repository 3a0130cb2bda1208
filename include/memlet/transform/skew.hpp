#pragma once

// Skewing: a nest with dependences along both its axes runs as a wavefront. Each row starts a little after the one
// above it, and the tiles of one diagonal are independent. So are the points of a diagonal inside a tile. Which nest
// and what sizes is for the passes to choose.
//
//     loop r:                                        loop over diagonals of tiles:
//         loop c:                                        parallel loop over the tiles of one:
//             d(r, c) = f(d(r - 1, c), d(r, c - 1))          loop w: map k: d(k, w - k) = f(d(k - 1, w - k), ...)

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/scattered_sums.hpp>
#include <memlet/transform/split.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail {

/// A loop over rows that holds nothing but one ordered map along the row, or one loop of maps without axes.
class wavefront {
public:
    static constexpr std::int64_t max_skew = 4;

    affine rows, columns;
    node_range points{}; // the maps
    bool has_locals = false;

    constexpr wavefront(graph& g, const list<usage>& uses, int loop) : g_(g), symbols_(g.symbols), loop_(loop) {
        const node_range body = body_of(g, loop);
        if (body.begin == body.end || end_of(g, body.begin) != body.end) return;
        const node& inner = g.nodes[body.begin];
        is_one_map_ = inner.kind == node_kind::map;
        if (inner.counts.size != 1 ||
            (is_one_map_ ? inner.ordered == 0 || needs_wider_totals(g, inner) : inner.kind != node_kind::loop))
            return;
        rows = g.nodes[loop].counts[0], columns = inner.counts[0];
        points = {is_one_map_ ? body.begin : body.begin + 1, body.end};
        row_slot_ = g.nodes[loop].counter();
        taken_ = counters_around(g, loop) | counters_in(g, {loop, body.end});
        if (count_of(any_counter & ~taken_) < 6 ||
            ((symbols_.context(rows) | symbols_.context(columns)) & (~any_counter | bit(row_slot_))) != 0)
            return;
        column_slot_ = is_one_map_ ? new_slot() : inner.counter();
        for (int n = points.begin; n < points.end; ++n) {
            const node& map = g.nodes[n];
            if (map.kind != node_kind::map || map.combiner != none || !map.has_one_output() ||
                map.counts.size != int{is_one_map_})
                return;
            const int target = g.target_of(map);
            if (!starts_in(g, uses, target, points)) continue;
            if (is_one_map_ || g.arrays[target].rank() > 0) return;
            has_locals = true;
        }
        exists_ = find_skew(uses);
    }

    /// False unless all dependences have constant distances.
    constexpr bool exists() const { return exists_; }

    /// What can stand in the loop's place. Tiles are `height` rows of `width` points. With a `depth` above 1, which
    /// must divide the height, that many rows run together, by maps along their diagonals; that allows no locals.
    constexpr list<node> in_tiles(const list<usage>& uses, std::int64_t height, affine width, std::int64_t depth) {
        const std::int64_t skew = depth > 1 ? skew_ + 1 : skew_;
        // A tile then needs no more of the band above than the tile that follows its own.
        width = symbols_.max(width, {std::max<std::int64_t>(skew * height, 1)});
        const std::int64_t lag = skew == 0 ? 1 : 2;
        const affine bands = tiles_in(symbols_, rows, {height});
        const affine tiles = tiles_in(symbols_, symbols_.add(columns, {skew * (height - 1)}), width);
        list<node> nodes;
        const affine step = add_loop(nodes, symbols_.add(tiles, symbols_.scale(bands, lag)));
        const strip busy = within(step, lag, tiles, bands);
        const affine band = symbols_.add(busy.first, add_loop(nodes, busy.length));
        nodes.back().mapping = on_threads;
        const affine start = symbols_.multiply(width, symbols_.subtract(step, symbols_.scale(band, lag)));
        const strip own = strip_of(symbols_, band, {height}, rows);
        const affine down = symbols_.scale(add_loop(nodes, tiles_in(symbols_, own.length, {depth})), depth);
        const affine row = symbols_.add(own.first, down), column = symbols_.subtract(start, symbols_.scale(down, skew));
        const affine along = symbols_.variable(0);
        if (depth > 1) {
            const affine front = symbols_.add(column, add_loop(nodes, width));
            const strip part = within(front, skew, columns, strip_from(symbols_, down, {depth}, own.length).length);
            const affine lane = symbols_.add(part.first, along);
            add_maps(nodes, uses, symbols_.add(row, lane), symbols_.subtract(front, symbols_.scale(lane, skew)),
                     {{part.length}, 1}, 0);
            return nodes;
        }
        const affine first = symbols_.max({}, column);
        const affine length =
            strip_from(symbols_, first, symbols_.subtract(symbols_.add(column, width), first), columns).length;
        if (is_one_map_)
            add_maps(nodes, uses, row, symbols_.add(first, along), {{length}, 1}, 1);
        else
            add_maps(nodes, uses, row, symbols_.add(first, add_loop(nodes, length)), {}, 0);
        return nodes;
    }

private:
    constexpr int new_slot() {
        const int slot = lowest(~taken_);
        taken_ |= bit(slot);
        return slot;
    }

    /// By how many columns a row must stay behind the one above it.
    constexpr bool find_skew(const list<usage>& uses) {
        list<touch> touches = written_touches(g_, points);
        substitution counted;
        counted.bind(0, symbols_.counter(column_slot_, columns));
        for (touch& used : touches)
            if (is_one_map_) used.memlet = renamed(g_, used.memlet, counted);
        for (const touch& write : touches) {
            if (!write.writes || starts_in(g_, uses, write.array, points)) continue;
            for (const touch& other : touches) {
                if (other.array != write.array) continue;
                const dependence down = dependence_of(g_, write, other, row_slot_, bit(column_slot_));
                const dependence across = dependence_of(g_, write, other, column_slot_, bit(row_slot_));
                if (!down.exists || !across.exists) continue;
                if (!down.has_distance || !across.has_distance) return false;
                if (down.distance == 0 || (down.distance > 0) == (across.distance > 0)) continue;
                if (across.distance > max_skew || across.distance < -max_skew) return false;
                skew_ = std::max({skew_, across.distance, -across.distance});
            }
        }
        return true;
    }

    /// The k below `count` for which `position - step * k` is from 0 up to `extent`.
    constexpr strip within(affine position, std::int64_t step, affine extent, affine count) {
        const affine first =
            symbols_.max({}, symbols_.add(symbols_.floor_div(symbols_.subtract(position, extent), {step}), {1}));
        const affine end = symbols_.min(count, symbols_.add(symbols_.floor_div(position, {step}), {1}));
        return {first, symbols_.max({}, symbols_.subtract(end, first))};
    }

    /// Inside the last one. Returns its counter.
    constexpr affine add_loop(list<node>& nodes, affine count) {
        const int slot = new_slot();
        nodes.push(
            scope_node(node_kind::loop, count, g_.nodes[loop_].depth + nodes.size(), g_.nodes[loop_].line, slot));
        return symbols_.counter(slot, count);
    }

    constexpr void add_maps(list<node>& nodes, const list<usage>& uses, affine row, affine column,
                            const loop_counts& counts, bit_set ordered) {
        list<int> copy_of(uses.size());
        for (int id = 0; id < copy_of.size(); ++id)
            copy_of[id] = starts_in(g_, uses, id, points) ? g_.arrays.push(array(g_.arrays[id])) : id;
        substitution to_row, to_column;
        to_row.bind_counter(row_slot_, row);
        is_one_map_ ? to_column.bind(0, column) : to_column.bind_counter(column_slot_, column);
        const int depth = nodes.back().depth + 1;
        for (int n = points.begin; n < points.end; ++n) {
            node map = rewritten(g_, rewritten(g_, g_.nodes[n], to_column, stay), to_row,
                                 [&](memlet_entry& place) { place.array = copy_of[place.array]; });
            map.counts = counts, map.ordered = ordered, map.depth = depth, map.named_axes = {};
            nodes.push(std::move(map));
        }
    }

    graph& g_;
    algebra& symbols_;
    int loop_, row_slot_ = none, column_slot_ = none;
    bit_set taken_ = 0; // the slots of counters
    std::int64_t skew_ = 0;
    bool is_one_map_ = false, exists_ = false;
};

} // namespace memlet::detail
