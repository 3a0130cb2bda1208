#pragma once

// A sequential loop whose maps all have an axis along which nothing depends on anything, as in a solver for many
// columns, moves inside that axis: each thread takes a few columns through all the iterations, in cache and with no
// barrier.

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/regions.hpp>
#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/passes/schedule/skip_idle_trips.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/split.hpp>

#include <cstdint>

namespace memlet::detail::passes {

/// Points in a tile: where each has a cache line of its own, and where they are neighbours in memory. The first is
/// an odd number of vectors, so that the rows of its locals spread over all sets of the cache.
inline constexpr std::int64_t strided_tile = 144;
inline constexpr std::int64_t contiguous_tile = 1024;
/// And where a tile may finish early, which takes all of its points.
inline constexpr std::int64_t masked_tile = 128;
/// Bounds the time that this pass takes.
inline constexpr int max_neighbours_moved = 8;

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

    constexpr columns(graph& g, const list<usage>& uses, node_range nodes, int seed, int seed_axis)
        : range(nodes), end(g.nodes[seed].counts[seed_axis]), placements(nodes.end - nodes.begin),
          alignments(g.arrays.size()), g_(&g), seed_count_(end),
          varying_(counters_in(g, nodes) | reads_data | may_throw), touches_(written_touches(g, nodes)) {
        exist_ = try_axis(seed, seed_axis);
        // What starts its life in a tile ends it there.
        for (const touch& used : touches_)
            exist_ = exist_ && (!starts_in(g, uses, used.array, range) || stays_inside(uses, used.array));
        for (int n = range.begin; n < range.end; ++n)
            exist_ = exist_ && !g.nodes[n].is_setup() && axes_to_tile(g, g.nodes[n]) == 0;
        // Outwards from the seed, as an array that is already aligned tells where a map lies.
        for (int n = seed + 1; n < range.end && exist_; ++n) place(n);
        for (int n = seed - 1; n >= range.begin && exist_; --n) place(n);
        list<bool> repeated(g.arrays.size());
        for (int n = range.begin; n < range.end && exist_; ++n) {
            const node& entry = g.nodes[n];
            if (of(n).axis != none) continue;
            const bool is_scalar = entry.is_plain_map() && g.arrays[g.target_of(entry)].rank() == 0 &&
                                   stays_inside(uses, g.target_of(entry));
            if (is_scalar) repeated[g.target_of(entry)] = true;
            exist_ = is_scalar || (entry.is_scope() && !entry.is_parallel);
            for (const touch& used : touches_) exist_ = exist_ && (used.position != n || repeated[used.array]);
        }
    }

    constexpr bool exist() const { return exist_; }
    constexpr const placement& of(int position) const { return placements[position - range.begin]; }

    constexpr bool stays_inside(const list<usage>& uses, int array) const {
        bool inside = starts_in(*g_, uses, array, range) && range.holds(uses[array].writers.back());
        for (const int reader : uses[array].readers) inside = inside && range.holds(reader);
        return inside;
    }

private:
    constexpr void place(int position) {
        const node& entry = g_->nodes[position];
        for (int axis = 0; axis < entry.counts.size && entry.kind == node_kind::map; ++axis)
            if (try_axis(position, axis)) return;
    }

    /// Where a map would lie by the first aligned array that it touches; unknown if there is none.
    constexpr bound shift_of(int position, int axis) const {
        algebra& symbols = g_->symbols;
        for (const touch& used : touches_) {
            const alignment& known = alignments[used.array];
            if (used.position != position || known.axis == none) continue;
            const affine column = symbols.subtract(g_->memlets[used.memlet].subscripts[known.axis], known.offset);
            return {symbols.subtract(column, symbols.variable(axis)), true};
        }
        return {};
    }

    constexpr bool try_axis(int position, int axis) {
        graph& g = *g_;
        const node& map = g.nodes[position];
        if ((g.symbols.context(map.counts[axis]) & varying_) != 0 || has(map.reduced | map.ordered, axis) ||
            !is_rectangular(g, map))
            return false;
        const bound shift = shift_of(position, axis);
        if (!shift.known && map.counts[axis] != seed_count_) return false;
        if (!shift.value.is_constant() || shift.value.constant > max_shift || shift.value.constant < -max_shift)
            return false;
        list<alignment> found = alignments;
        for (const touch& used : touches_) {
            if (used.position != position || (g.arrays[used.array].rank() == 0 && !used.writes)) continue;
            alignment& known = found[used.array];
            bool fits = false;
            for (int n = 0; n < g.arrays[used.array].rank() && !fits; ++n) {
                const bound own = offset_from_axis(g.symbols, g.memlets[used.memlet].subscripts[n], axis);
                if (!own.known) continue;
                const affine offset = g.symbols.subtract(own.value, shift.value);
                fits = known.axis == none ? (g.symbols.context(offset) & varying_) == 0
                                          : known.axis == n && known.offset == offset;
                if (fits) known = {n, offset};
            }
            if (!fits) return false;
        }
        alignments = static_cast<list<alignment>&&>(found);
        placements[position - range.begin] = {axis, shift.value.constant};
        first = shift.value.constant < first ? shift.value.constant : first;
        if (const affine own_end = g.symbols.add(map.counts[axis], shift.value); !ends_.contains(own_end)) {
            ends_.push(own_end);
            end = g.symbols.max(end, own_end);
        }
        return true;
    }

    static constexpr std::int64_t max_shift = 8;

    graph* g_;
    affine seed_count_;
    list<affine> ends_;
    bit_set varying_;
    list<touch> touches_;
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

constexpr std::int64_t points_in_a_tile(graph& g, const list<usage>& uses, int loop, const node& seed) {
    bool is_contiguous = false;
    for (int axis = 0; axis < seed.counts.size; ++axis)
        is_contiguous = is_contiguous || spread_in_arguments(g, seed, axis) == 0;
    return !is_contiguous ? strided_tile : masked_map_in(g, uses, loop) != none ? masked_tile : contiguous_tile;
}

/// How many columns a tile has. It depends on the threads, but no result depends on it.
constexpr affine tile_width(graph& g, const columns& found, int seed, std::int64_t points, bit_set tiled) {
    algebra& symbols = g.symbols;
    const node& map = g.nodes[seed];
    affine others{1};
    for (int axis = 0; axis < map.counts.size; ++axis)
        if (axis != found.of(seed).axis && !has(tiled, axis))
            others = symbols.multiply(others, symbols.context(map.counts[axis]) == 0 ? map.counts[axis] : affine{16});
    const affine fitting = symbols.floor_div({points}, symbols.max({1}, others));
    if (symbols.context(found.end) != 0 || map.counts.size > 1) return symbols.max({1}, fitting);
    const affine share = symbols.add(symbols.floor_div(found.end, symbols.scale(symbols.threads(), 16)), {1});
    return symbols.min(fitting, symbols.scale(share, 16));
}

/// Puts the nodes into a parallel loop over tiles of their columns.
constexpr void tile_columns(graph& g, const list<usage>& uses, const columns& found, affine width, int line) {
    algebra& symbols = g.symbols;
    const node_range range = found.range;
    const int slot = lowest(~(counters_in(g, range) | counters_around(g, range.begin)));
    const affine tiles = tiles_in(symbols, symbols.add(found.end, {-found.first}), width);
    const affine first = symbols.add({found.first}, symbols.multiply(width, symbols.counter(slot, tiles)));
    const auto shrink = [&](memlet_entry& place) {
        const columns::alignment& along = found.alignments[place.array];
        if (along.axis == none || !found.stays_inside(uses, place.array)) return;
        place.subscripts[along.axis] = symbols.subtract(place.subscripts[along.axis], symbols.add(first, along.offset));
        g.arrays[place.array].extents[along.axis] = width;
    };
    list<node> nodes;
    nodes.push(scope_node(node_kind::loop, tiles, g.nodes[range.begin].depth, line, slot));
    nodes[0].is_parallel = true, nodes[0].role = scope_role::cached_tiles;
    for (int n = range.begin; n < range.end; ++n) {
        const columns::placement own = found.of(n);
        if (own.axis == none) {
            nodes.push(g.nodes[n]);
        } else {
            const affine start = symbols.add(first, {-own.shift});
            const affine begin = own.shift == found.first ? start : symbols.max({}, start);
            const affine room = symbols.subtract(symbols.add(start, width), begin);
            nodes.push(on_strip(g, g.nodes[n], own.axis, strip_from(symbols, begin, room, g.nodes[n].counts[own.axis]),
                                shrink));
        }
        ++nodes.back().depth;
    }
    splice(g, range.begin, range.end, nodes);
}

constexpr bool writes_along_rows(const graph& g, const node& map) {
    for (bit_set rest = g.memlets[map.write].axes; rest != 0; rest &= rest - 1)
        if (stride_penalty(g, map.write, lowest(rest)) == 0)
            return g.arrays[g.target_of(map)].where == storage::argument;
    return false;
}

/// Takes in the neighbours that have the same columns, so that what passes between them stays in cache too. Columns
/// that `are_strided` take in no loop whose vectors run along memory as it is.
constexpr void add_neighbours(graph& g, const list<usage>& uses, columns& found, int seed, int axis, bool are_strided) {
    const int depth = g.nodes[found.range.begin].depth;
    const auto try_range = [&](node_range wider) {
        for (int n = wider.begin; n < wider.end && are_strided; ++n)
            if (g.nodes[n].depth > depth && !found.range.holds(n) && g.nodes[n].kind == node_kind::map &&
                writes_along_rows(g, g.nodes[n]))
                return false;
        const columns more(g, uses, wider, seed, axis);
        if (more.exist()) found = more;
        return more.exist();
    };
    for (int n = 0; n < max_neighbours_moved && found.range.end < g.nodes.size(); ++n)
        if (g.nodes[found.range.end].depth != depth || !try_range({found.range.begin, end_of(g, found.range.end)}))
            break;
    for (int n = 0; n < max_neighbours_moved; ++n) {
        int before = found.range.begin - 1;
        while (before >= 0 && g.nodes[before].depth > depth) --before;
        if (before < 0 || g.nodes[before].depth != depth || !try_range({before, found.range.end})) break;
    }
}

/// Returns the position of the outermost new loop, or `none`. One that `is_in_tile` has had an axis tiled already.
constexpr int move_inward(graph& g, int loop, bool is_in_tile = false) {
    const node_range body = body_of(g, loop);
    int seed = none;
    for (int n = body.begin; n < body.end; ++n) {
        if (g.nodes[n].kind == node_kind::library || g.nodes[n].is_parallel) return none;
        if (g.nodes[n].kind == node_kind::map && g.nodes[n].counts.size > 0 && seed == none) seed = n;
    }
    if (seed == none || is_small(g.nodes[seed].counts, strided_tile)) return none;
    const list<usage> uses = usage_of_arrays(g);
    const std::int64_t points = points_in_a_tile(g, uses, loop, g.nodes[seed]);
    if ((is_in_tile && points == contiguous_tile) || carried_arrays(g, uses, loop).empty()) return none;
    bit_set tiled = 0;
    for (int axis = 0; is_in_tile && axis < g.nodes[seed].counts.size; ++axis)
        if (has(g.symbols.context(g.nodes[seed].counts[axis]), g.nodes[parent_of(g, loop)].counter)) tiled |= bit(axis);
    // The axis that is outermost in memory goes first, which leaves the vectors the others.
    for (bit_set left = g.nodes[seed].all_axes() & ~tiled; left != 0;) {
        int axis = lowest(left);
        for (int other = axis + 1; other < g.nodes[seed].counts.size; ++other)
            if (has(left, other) &&
                spread_in_arguments(g, g.nodes[seed], other) > spread_in_arguments(g, g.nodes[seed], axis))
                axis = other;
        left &= ~bit(axis);
        columns found(g, uses, {loop, body.end}, seed, axis);
        if (!found.exist()) continue;
        add_neighbours(g, uses, found, seed, axis, is_in_tile && points == strided_tile);
        tile_columns(g, uses, found, tile_width(g, found, seed, points, tiled), g.nodes[loop].line);
        // One row may be far more than a small tile.
        for (int n = found.range.begin + 1; !is_in_tile && n < end_of(g, found.range.begin); n = end_of(g, n))
            if (g.nodes[n].kind == node_kind::loop && !g.nodes[n].is_parallel)
                if (const int inner = move_inward(g, n, true); inner != none) n = inner;
        return found.range.begin;
    }
    return none;
}

constexpr int move_loops_inward(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (g.nodes[position].kind != node_kind::loop) continue;
        if (!g.nodes[position].is_parallel) {
            const int outermost = move_inward(g, position);
            if (outermost == none) continue;
            ++changes;
            position = outermost;
        }
        position = end_of(g, position) - 1;
    }
    return changes;
}

} // namespace memlet::detail::passes
