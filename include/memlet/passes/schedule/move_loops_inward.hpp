#pragma once

// A sequential loop whose maps all have an axis along which nothing depends on anything, as in a solver for many
// columns, moves inside that axis: each thread takes a few columns through all the iterations, in cache and with no
// barrier.

#include <memlet/analysis/dependence.hpp>
#include <memlet/passes/schedule/order_loops.hpp>
#include <memlet/passes/schedule/skip_idle_trips.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/tile.hpp>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace memlet::detail::passes {

/// Points in a tile: where each has a cache line of its own, and where they are neighbours in memory. The first is
/// an odd number of vectors, so that the rows of its locals spread over all sets of the cache.
inline constexpr std::int64_t strided_tile = 144;
inline constexpr std::int64_t contiguous_tile = max_strip_length;
/// And where a tile may finish early, which takes all of its points.
inline constexpr std::int64_t masked_tile = 128;
/// What a tile sweeps again and again should stay in L2.
inline constexpr std::int64_t swept_bytes = 1 << 18;
/// GEMMs with more multiply-adds than this in each iteration repay threads of their own.
inline constexpr std::int64_t max_tiled_product = 1 << 20;

constexpr std::int64_t points_in_a_tile(graph& g, const list<usage>& uses, int loop, const node& seed) {
    bool is_contiguous = false;
    for (int axis = 0; axis < seed.counts.size; ++axis)
        is_contiguous = is_contiguous || spread_in_arguments(g, seed, axis) == 0;
    if (!is_contiguous) return strided_tile;
    return g.nodes[loop].kind == node_kind::repeat || masked_map_in(g, uses, loop) != none ? masked_tile
                                                                                           : contiguous_tile;
}

/// Whether gathers will have their vectors run across the columns, which must then fill whole ones.
constexpr bool takes_the_vectors(graph& g, const columns& found) {
    list<bool> laid_out(g.arrays.size());
    for (int id = 0; id < laid_out.size(); ++id) laid_out[id] = g.arrays[id].where != storage::transient;
    // A gather of a few samples from a grid has no say.
    int most_axes = 0;
    for (int n = found.range.begin; n < found.range.end; ++n)
        if (const node& map = g.nodes[n]; map.kind == node_kind::map && map.depth > g.nodes[found.range.begin].depth)
            most_axes = std::max(most_axes, map.counts.size);
    for (int n = found.range.begin; n < found.range.end; ++n)
        if (const node& map = g.nodes[n]; has_order_to_choose(g, map) && (context_of(g, map) & reads_data) != 0 &&
                                          map.counts.size >= most_axes &&
                                          best_order(g, map, laid_out)[map.counts.size - 1] == found.of(n).axis)
            return true;
    return false;
}

/// For each column, the bytes of the arrays that a loop sweeps again and again; beyond what fits, it says only that.
constexpr affine bytes_swept_again(graph& g, const columns& found) {
    algebra& symbols = g.symbols;
    const bit_set loops = counters_in(g, found.range);
    list<bool> is_counted(g.arrays.size());
    affine total;
    for (const touch& used : written_touches(g, found.range)) {
        const array& data = g.arrays[used.array];
        const bit_set around = counters_around(g, used.position) & loops, own = g.memlets[used.memlet].context;
        if ((around & own) == 0 || (around & ~own) == 0 || data.rank() < 2 || g.is_sized_late(used.array) ||
            std::exchange(is_counted[used.array], true))
            continue;
        affine bytes{size_of(data.type)};
        for (int axis = 0; axis < data.rank(); ++axis)
            if (axis != found.alignments[used.array].axis)
                bytes =
                    symbols.min({swept_bytes}, symbols.multiply(bytes, symbols.min({swept_bytes}, data.extents[axis])));
        total = symbols.add(total, bytes);
    }
    return total;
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
    if (map.counts.size > 1 && takes_the_vectors(g, found))
        return symbols.scale(tiles_in(symbols, symbols.max({1}, fitting), {16}), 16);
    if (symbols.context(found.end) != 0 || map.counts.size > 1) return symbols.max({1}, fitting);
    const affine share = symbols.max({1}, tiles_in(symbols, found.end, symbols.scale(symbols.threads(), 16)));
    const affine width = symbols.min(fitting, symbols.scale(share, 16));
    const affine swept = bytes_swept_again(g, found);
    if (swept.is(0)) return width;
    return symbols.min(
        width, symbols.scale(symbols.max({1}, symbols.floor_div({swept_bytes / 64}, symbols.max({1}, swept))), 64));
}

constexpr bool writes_along_rows(const graph& g, const node& map) {
    for (bit_set rest = g.memlets[map.write].axes; rest != 0; rest &= rest - 1)
        if (stride_penalty(g, map.write, lowest(rest)) == 0)
            return g.arrays[g.target_of(map)].where == storage::argument;
    return false;
}

/// Only those have a layout yet.
constexpr bool touches_argument(const graph& g, const node& map) {
    for (const instruction& entry : map.body)
        if (entry.kind == instruction_kind::read && entry.axes != 0 &&
            g.arrays[g.array_of(entry.code)].where == storage::argument)
            return true;
    return g.arrays[g.target_of(map)].where == storage::argument;
}

constexpr bool is_plain_product(const graph& g, const node& entry) {
    using library::gemm;
    return gemm::is(entry) && !gemm::is_lower_triangle(entry) && gemm::unrolled_axes(entry) == 0 &&
           !g.asked.target.is_device;
}

/// How many columns a tile has if a loop holds GEMMs, as that of a batch of recurrent networks does; 0 if those should
/// not be cut so. Each thread gets a tile if they are small, and otherwise there is just one.
constexpr affine width_for_products(graph& g, const columns& found) {
    using library::gemm;
    algebra& symbols = g.symbols;
    const affine too_many{max_tiled_product + 1};
    affine work;
    for (int n = found.range.begin; n < found.range.end; ++n) {
        const node& product = g.nodes[n];
        if (product.kind != node_kind::library) continue;
        const int axis = found.of(n).axis;
        if (gemm::own_axes(product, gemm::a) != bit(axis) && gemm::own_axes(product, gemm::b) != bit(axis)) return {};
        if (stride_penalty(g, product.write, axis) == 0) return {}; // its vectors run along the columns
        affine own{1};
        for (int other = 0; other < product.counts.size; ++other) {
            if (symbols.context(product.counts[other]) != 0) return {};
            own = symbols.min(too_many, symbols.multiply(own, symbols.min(too_many, product.counts[other])));
        }
        work = symbols.add(work, own);
    }
    const affine share = symbols.scale(tiles_in(symbols, found.end, symbols.scale(symbols.threads(), 16)), 16);
    const affine are_large = symbols.min({1}, symbols.floor_div(work, too_many));
    return symbols.max({1}, symbols.min(found.end, symbols.max(share, symbols.multiply(are_large, found.end))));
}

/// The map in whose axes to look for the columns of a loop, or `none`.
constexpr int seed_of_columns(const graph& g, int loop) {
    const node_range body = body_of(g, loop);
    int seed = none;
    for (int n = body.begin; n < body.end; ++n) {
        if ((g.nodes[n].kind == node_kind::library && !is_plain_product(g, g.nodes[n])) ||
            g.nodes[n].is_parallel_loop())
            return none;
        if (g.nodes[n].kind != node_kind::map || g.nodes[n].counts.size == 0) continue;
        if (seed == none || (!touches_argument(g, g.nodes[seed]) && touches_argument(g, g.nodes[n]) &&
                             g.nodes[n].counts.size == g.nodes[seed].counts.size))
            seed = n;
    }
    return seed == none || is_small(g.nodes[seed].counts, strided_tile) ? none : seed;
}

/// The one that is outermost in memory goes first, which leaves the vectors or neighbouring threads the others.
constexpr int outermost_of(graph& g, const node& map, bit_set axes) {
    int axis = lowest(axes);
    for (int other = axis + 1; other < map.counts.size; ++other)
        if (has(axes, other) && spread_in_arguments(g, map, other) > spread_in_arguments(g, map, axis)) axis = other;
    return axis;
}

/// The arguments of which each iteration rewrites the same elements. A tile's own copy is aligned, and shares no cache
/// line with another thread.
constexpr list<staged_array> state_of(graph& g, const columns& found, int loop) {
    list<staged_array> state;
    list<bool> is_seen(g.arrays.size());
    for (const touch& used : written_touches(g, body_of(g, loop)))
        if (const array& data = g.arrays[used.array]; used.writes && data.where == storage::argument &&
                                                      data.rank() == 1 && found.alignments[used.array].axis == 0 &&
                                                      !std::exchange(is_seen[used.array], true) &&
                                                      can_stage(g, found, used.array, 0))
            state.push({used.array, 0, true, true});
    return state;
}

constexpr bool may_move_inward(const node& scope) {
    return scope.kind == node_kind::loop || scope.has_role(scope_role::per_element);
}

/// Returns the position of the outermost new loop, or `none`. One that `is_in_tile` has had an axis tiled already.
constexpr int move_inward(graph& g, int loop, bool is_in_tile = false) {
    const node_range body = body_of(g, loop);
    const int seed = seed_of_columns(g, loop);
    if (seed == none) return none;
    const list<usage> uses = usage_of_arrays(g);
    const std::int64_t points = points_in_a_tile(g, uses, loop, g.nodes[seed]);
    if (is_in_tile && points == contiguous_tile) return none;
    if (g.nodes[loop].kind == node_kind::loop && carried_arrays(g, uses, loop).empty()) return none;
    bool multiplies = false;
    for (int n = body.begin; n < body.end; ++n) multiplies = multiplies || g.nodes[n].kind == node_kind::library;
    if (multiplies && is_in_tile) return none;
    bit_set tiled = 0;
    for (int axis = 0; is_in_tile && axis < g.nodes[seed].counts.size; ++axis)
        if (has(g.symbols.context(g.nodes[seed].counts[axis]), g.nodes[parent_of(g, loop)].counter()))
            tiled |= bit(axis);
    for (bit_set left = g.nodes[seed].all_axes() & ~tiled; left != 0;) {
        const int axis = outermost_of(g, g.nodes[seed], left);
        left &= ~bit(axis);
        columns found(g, uses, {loop, body.end}, seed, axis, true, body);
        if (!found.exist() || (multiplies && width_for_products(g, found).is(0))) continue;
        // Strided columns take in no loop whose vectors run along memory as it is.
        found.take_in_neighbours(uses, [&, depth = g.nodes[loop].depth](const node& next) {
            return !is_in_tile || points != strided_tile || next.depth == depth || next.kind != node_kind::map ||
                   !writes_along_rows(g, next);
        });
        const affine width = multiplies ? width_for_products(g, found) : tile_width(g, found, seed, points, tiled);
        list<node> nodes = tile_columns(g, uses, found, width, g.nodes[loop].line, state_of(g, found, loop));
        splice(g, found.range.begin, found.range.end, nodes);
        int tiles = found.range.begin;
        while (!g.nodes[tiles].is_parallel_loop()) ++tiles;
        // Such a tile may be far larger than the cache.
        if (multiplies) g.nodes[tiles].as_scope().role = scope_role::plain;
        // One row may be far more than a small tile.
        for (int n = tiles + 1; !is_in_tile && n < end_of(g, tiles); n = end_of(g, n))
            if (may_move_inward(g.nodes[n]) && !g.nodes[n].is_parallel_loop())
                if (const int inner = move_inward(g, n, true); inner != none) n = inner;
        return tiles;
    }
    return none;
}

constexpr int move_loops_inward(graph& g) {
    if (g.asked.target.is_device) return g.asked.target.pass_named("move_loops_inward")(g);
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (!may_move_inward(g.nodes[position])) continue;
        if (!g.nodes[position].is_parallel_loop()) {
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
