#pragma once

// Time tiling. Where every map of a loop touches only rows within a constant distance of the one that it writes, a few
// iterations at a time go over the rows together, each map just far enough behind the others, so that a row comes from
// memory once for all of them. Each thread takes a band of rows, which narrows from map to map; the wedges left between
// the bands are filled afterwards.

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/regions.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/split.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::passes {

inline constexpr std::int64_t max_skew = 8;
/// More maps in a block gain little, and widen the wedges.
inline constexpr std::int64_t max_maps_per_block = 16;
/// With the branches, and the maps that write only a border, which take little time.
inline constexpr int max_nodes_per_iteration = 28;
/// What one thread's wave may span, and what one of its steps should.
inline constexpr std::int64_t bytes_per_wave = 4 << 20;
inline constexpr std::int64_t bytes_per_step = 128 << 10;

/// The rows of the maps in a loop.
class row_structure {
public:
    /// A map writes `count` rows from `first`, along `axis`; or, if that is `none`, just the one.
    struct rows {
        int axis = none;
        affine first, count{1};
        affine extent{}; // of its target
    };

    /// How many rows short of one edge of a band each map must stop, so that all that it depends on is inside.
    struct margins {
        list<std::int64_t> of_map; // in the first iteration
        std::int64_t per_trip = 0;
    };

    list<rows> of_map; // a branch has none
    int sweeps = 0;    // the maps that write more than a border
    margins top, bottom;
    std::int64_t skew = 0; // the most that one iteration adds to a margin; 0 if there is no such bound
    affine row_bytes;

    constexpr row_structure(graph& g, int loop) : g_(g), row_axis_(g.arrays.size()) {
        const node_range body = body_of(g, loop);
        const bit_set varying = bit(g.nodes[loop].counter()) | ~any_counter;
        for (int n = body.begin; n < body.end; ++n)
            if (!is_plain(g.nodes[n], varying)) return;
        for (int n = body.begin; n < body.end; ++n)
            if (!add_map(g.nodes[n], varying)) return;
        for (const touch& used : written_touches(g, body)) {
            const affine row =
                g.memlets[g.nodes[used.position].write].subscripts[axis_of(g.target_of(g.nodes[used.position]))];
            const affine distance = g.symbols.subtract(g.memlets[used.memlet].subscripts[axis_of(used.array)], row);
            if (!distance.is_constant() || distance.constant > max_skew || distance.constant < -max_skew) return;
            touches_.push({used.position - body.begin, used.array, used.writes, distance.constant});
        }
        top = margins_towards(-1);
        bottom = margins_towards(1);
    }

private:
    struct row_touch {
        int map = 0, array = none;
        bool writes = false;
        std::int64_t distance = 0; // from the row that the map writes
    };

    static constexpr void raise(std::int64_t& value, std::int64_t least) { value = least > value ? least : value; }

    constexpr margins margins_towards(std::int64_t direction) {
        // For each array, how far from the edge the rows begin that earlier maps have yet to write, or to touch at all.
        constexpr std::int64_t nowhere = -4 * max_skew;
        list<std::int64_t> unwritten(g_.arrays.size());
        for (std::int64_t& rows_left : unwritten) rows_left = nowhere;
        list<std::int64_t> untouched = unwritten;
        const auto margin_for = [&](const row_touch& used) {
            return (used.writes ? untouched : unwritten)[used.array] + (direction * used.distance);
        };
        margins found{list<std::int64_t>(of_map.size())};
        for (int begin = 0, end = 0; begin < touches_.size(); begin = end) {
            std::int64_t& margin = found.of_map[touches_[begin].map];
            for (; end < touches_.size() && touches_[end].map == touches_[begin].map; ++end)
                raise(margin, margin_for(touches_[end]));
            for (int n = begin; n < end; ++n) {
                raise(untouched[touches_[n].array], margin - (direction * touches_[n].distance));
                if (touches_[n].writes) raise(unwritten[touches_[n].array], margin);
            }
            raise(skew, margin);
        }
        for (const row_touch& used : touches_) raise(found.per_trip, margin_for(used) - found.of_map[used.map]);
        raise(skew, found.per_trip);
        return found;
    }

    constexpr int axis_of(int array) const { return row_axis_[array] - 1; }

    constexpr bool is_plain(const node& map, bit_set varying) const {
        if (map.kind == node_kind::branch) return (context_of(g_, map) & ~any_counter) == 0;
        if (map.kind != node_kind::map || map.ordered != 0 || !is_rectangular(g_, map)) return false;
        for (const affine& count : map.counts)
            if ((g_.symbols.context(count) & varying) != 0) return false;
        return g_.arrays[g_.target_of(map)].rank() > 0 && (context_of(g_, map) & ~any_counter) == 0;
    }

    constexpr bool add_map(const node& map, bit_set varying) {
        if (map.kind == node_kind::branch) return of_map.push({none, {}, {}}), true;
        algebra& symbols = g_.symbols;
        const int id = g_.target_of(map);
        const array target = g_.arrays[id];
        sweeps += map.counts.size >= target.rank() && !map.has_role(map_role::border) ? 1 : 0;
        if (row_axis_[id] == 0) {
            row_axis_[id] = 1 + (target.unit_axis == 0 ? target.rank() - 1 : 0);
            affine bytes{size_of(target.type)};
            for (int axis = 0; axis < target.rank(); ++axis)
                if (axis != axis_of(id)) bytes = symbols.multiply(bytes, target.extents[axis]);
            row_bytes = symbols.add(row_bytes, bytes);
        }
        rows own{none, g_.memlets[map.write].subscripts[axis_of(id)]};
        if (const bit_set axes = symbols.variables(own.first); axes != 0) {
            const bound offset = offset_from_axis(symbols, own.first, lowest(axes));
            if (!offset.known) return false;
            own = {lowest(axes), offset.value, map.counts[lowest(axes)]};
        }
        own.extent = target.extents[axis_of(id)];
        of_map.push(own);
        return (symbols.context(own.first) & varying) == 0 && !g_.is_sized_late(id);
    }

    graph& g_;
    list<int> row_axis_; // plus one
    list<row_touch> touches_;
};

class time_tiler {
    // These come first, as Clang cannot evaluate a member template that is defined after its use.
    struct span {
        affine begin, end;
    };

    constexpr affine at_least_one(affine expr) { return symbols_.max({1}, expr); }

    /// A local of one iteration must now outlast many, so a map with no points starts its life before the loop.
    constexpr void start_locals_early(int loop) {
        const list<usage> uses = usage_of_arrays(g_);
        for (int n = loop + 1; n < end_of(g_, loop); ++n) {
            if (!g_.nodes[n].writes()) continue;
            const int local = g_.target_of(g_.nodes[n]);
            if (starts_in(g_, uses, local, {n, n + 1})) nodes.push(start_of_life(g_, local, loop_.depth, loop_.line));
        }
    }

    constexpr affine open_loop(affine count, int deeper, bool is_parallel = false) {
        const int slot = lowest(~taken_);
        taken_ |= bit(slot);
        node& opened = nodes[nodes.push(scope_node(node_kind::loop, count, loop_.depth + deeper, loop_.line, slot))];
        if (is_parallel) opened.mapping = on_threads, opened.as_scope().role = scope_role::cached_tiles;
        return symbols_.counter(slot, count);
    }

    /// The iterations of one block, with each map on the rows that `rows_at` gives for its top and bottom margins.
    template <class RowsAt> constexpr void add_iterations(int deeper, const RowsAt& rows_at) {
        const affine done = symbols_.multiply(block_, block_length_);
        const affine iteration =
            open_loop(symbols_.min(block_length_, symbols_.subtract(loop_.counts[0], done)), deeper);
        for (int n = 0; n < found_.of_map.size(); ++n) {
            const row_structure::rows& own = found_.of_map[n];
            const span wanted = rows_at(symbols_.add({found_.top.of_map[n]}, iteration, found_.top.per_trip),
                                        symbols_.add({found_.bottom.of_map[n]}, iteration, found_.bottom.per_trip));
            const affine skipped = symbols_.max({}, symbols_.subtract(wanted.begin, own.first));
            const affine count = symbols_.max(
                {}, symbols_.subtract(symbols_.min(own.count, symbols_.subtract(wanted.end, own.first)), skipped));
            substitution changes;
            changes.bind_counter(loop_.counter(), symbols_.add(done, iteration));
            if (own.axis != none) changes.bind(own.axis, symbols_.add(skipped, symbols_.variable(own.axis)));
            node map = rewritten(g_, g_.nodes[first_map_ + n], changes, stay);
            map.depth += deeper;
            if (own.axis != none)
                map.counts[own.axis] = count;
            else if (map.writes())
                nodes.push(scope_node(node_kind::branch, count, map.depth++, map.line));
            nodes.push(static_cast<node&&>(map));
        }
    }

public:
    list<node> nodes;

    constexpr time_tiler(graph& g, int loop, const row_structure& found)
        : g_(g), symbols_(g.symbols), loop_(g.nodes[loop]), first_map_(loop + 1), found_(found),
          taken_(counters_around(g, loop) | bit(loop_.counter())) {
        const std::int64_t per_trip = found.skew;
        affine rows;
        for (const row_structure::rows& own : found.of_map)
            rows = symbols_.max(rows, symbols_.min(own.extent, symbols_.add(own.first, own.count)));
        const affine row_bytes = symbols_.max({1}, found.row_bytes);
        // A band must hold the wedges on both its sides, and is best much taller.
        const affine bands = at_least_one(symbols_.min(symbols_.threads(), symbols_.floor_div(rows, {4 * per_trip})));
        const affine height = symbols_.floor_div(rows, bands);
        // Threads meet once for each block of iterations. A short band has little work between meetings, so it gets
        // relatively longer blocks, at the price of wider wedges.
        const affine widest_wedge =
            symbols_.min(symbols_.floor_div(height, {8}), symbols_.add(symbols_.floor_div(height, {16}), {4}));
        const affine affordable = symbols_.min(widest_wedge, symbols_.floor_div({bytes_per_wave}, row_bytes));
        block_length_ = at_least_one(
            symbols_.min({max_maps_per_block / std::max(found.sweeps, 1)}, symbols_.floor_div(affordable, {per_trip})));
        const affine step = symbols_.max({2}, symbols_.floor_div({bytes_per_step}, row_bytes));
        const affine tallest = symbols_.subtract(rows, symbols_.multiply(symbols_.add(bands, {-1}), height));

        start_locals_early(loop);
        block_ = open_loop(tiles_in(symbols_, loop_.counts[0], block_length_), 0);
        nodes.back().as_scope().role = scope_role::time_blocks;
        // First the bands, then the wedge below each but the last. Both use one copy of the maps, to compile faster.
        const affine in_wedge = open_loop(symbols_.min({2}, bands), 1);
        nodes.back().as_scope().role = scope_role::time_blocks;
        const affine band = open_loop(symbols_.subtract(bands, in_wedge), 2, true);
        const affine waves = tiles_in(symbols_, symbols_.add(tallest, block_length_, per_trip), step);
        const affine wave = open_loop(at_least_one(symbols_.multiply(symbols_.subtract({1}, in_wedge), waves)), 3);

        const affine top = symbols_.multiply(band, height);
        const affine narrows_at_top = symbols_.max({}, symbols_.subtract(symbols_.min({1}, band), in_wedge));
        const affine is_last = symbols_.apply(atom_kind::exceeds, symbols_.add(band, {2}), bands);
        const affine open_end = symbols_.multiply(symbols_.max(is_last, in_wedge), rows);
        const affine front =
            symbols_.add(top, symbols_.add(symbols_.multiply(wave, step), symbols_.multiply(in_wedge, height)));
        add_iterations(4, [&](affine lead, affine lag) {
            const affine begin = symbols_.multiply(narrows_at_top, symbols_.add(top, lead));
            const affine end = symbols_.max(symbols_.subtract(symbols_.add(top, height), lag), open_end);
            const affine behind = symbols_.subtract(front, lag);
            const affine wider = symbols_.multiply(in_wedge, symbols_.subtract(symbols_.add(lead, lag), step));
            return span{symbols_.max(begin, behind),
                        symbols_.min(end, symbols_.add(behind, symbols_.add(step, wider)))};
        });
    }

private:
    graph& g_;
    algebra& symbols_;
    node loop_;
    int first_map_;
    const row_structure& found_;
    bit_set taken_;
    affine block_, block_length_;
};

constexpr bool may_tile_time(const graph& g, int position) {
    const node& loop = g.nodes[position];
    if (loop.kind != node_kind::loop || loop.is_parallel_loop() ||
        (g.symbols.context(loop.counts[0]) & ~any_counter) != 0)
        return false;
    for (int n = end_of(g, position) - 1; n > position; --n)
        if (g.nodes[n].writes() && !is_small(g.nodes[n].counts, 1 << 16))
            return end_of(g, position) - position - 1 <= max_nodes_per_iteration;
    return false;
}

constexpr int tile_time(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (g.nodes[position].is_parallel_loop()) position = end_of(g, position) - 1;
        if (!may_tile_time(g, position)) continue;
        const row_structure found(g, position);
        if (found.skew == 0 || found.sweeps > max_maps_per_block) continue;
        time_tiler tiled(g, position, found);
        const int added = tiled.nodes.size();
        splice(g, position, end_of(g, position), tiled.nodes);
        position += added - 1;
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
