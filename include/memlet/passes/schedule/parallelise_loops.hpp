#pragma once

// A loop that could not become maps is still shared among threads if its iterations are independent. On the host, a
// large nest with dependences along both its axes runs as a wavefront.

#include <memlet/analysis/dependence.hpp>
#include <memlet/transform/skew.hpp>

#include <cstdint>

namespace memlet::detail::passes {

/// The host calls a library for one iteration after another. And the threads of a device each read the count for
/// themselves, so no iteration may change it.
constexpr bool device_can_share(const graph& g, int loop) {
    const node_range body = body_of(g, loop);
    for (int n = body.begin; n < body.end; ++n) {
        const node& entry = g.nodes[n];
        if (entry.kind == node_kind::library || (entry.writes() && loads(g, g.nodes[loop], g.target_of(entry))))
            return false;
    }
    return true;
}

inline constexpr std::int64_t rows_in_a_wave_tile = 32;
/// Enough to hide the latency of a point, and few enough for the ways of the L1 cache.
inline constexpr std::int64_t rows_in_a_diagonal = 8;
/// A costlier point repays the loads and stores that its vectors make lane by lane.
inline constexpr int max_cost_without_vectors = 24;

/// Returns the position after what has taken the loop's place, or `none`.
constexpr int run_as_wavefront(graph& g, const list<usage>& uses, int loop) {
    wavefront nest(g, uses, loop);
    if (!nest.exists()) return none;
    algebra& symbols = g.symbols;
    // Integers pass from point to point so quickly that rows gain nothing by running together.
    bool waits = false;
    for (int n = nest.points.begin; n < nest.points.end; ++n)
        waits = waits || kind_of(g.nodes[n].body.back().type) >= number_kind::real;
    waits = waits && !nest.has_locals;
    const auto exceeds = [&](affine count, std::int64_t limit) {
        return symbols.apply(atom_kind::exceeds, count, {limit});
    };
    affine pays = symbols.min(exceeds(nest.rows, waits ? rows_in_a_diagonal : 2 * rows_in_a_wave_tile),
                              exceeds(nest.columns, waits ? 127 : 511));
    if (!waits) pays = symbols.min(pays, exceeds(symbols.threads(), 1));
    if (pays.is(0)) return none;

    // Each diagonal has a few tiles for each thread.
    const affine width =
        symbols.min({1024}, symbols.max({64}, symbols.floor_div(nest.columns, symbols.scale(symbols.threads(), 4))));
    list<node> wave = nest.in_tiles(uses, rows_in_a_wave_tile, width, waits ? rows_in_a_diagonal : 1);
    for (node& map : wave) {
        if (!waits || map.kind != node_kind::map) continue;
        if (arithmetic_cost(map.body) > max_cost_without_vectors)
            map.run_as(in_vectors, map_role::strip);
        else
            map.run_as(serially);
    }
    list<node> plain, nodes;
    const int end = end_of(g, loop);
    for (int n = loop; n < end; ++n) plain.push(g.nodes[n]);
    append_alternative(pays, wave, nodes);
    if (!pays.is(1)) append_alternative(symbols.subtract({1}, pays), plain, nodes);
    const int after = loop + nodes.size();
    splice(g, loop, end, nodes);
    return after;
}

constexpr int parallelise_loops(graph& g) {
    if (counters_in(g, {0, g.nodes.size()}) == 0) return 0;
    list<usage> uses = usage_of_arrays(g);
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        if (g.nodes[position].kind != node_kind::loop || g.nodes[position].has_role(scope_role::time_blocks)) continue;
        if (g.asked.target.is_device && !device_can_share(g, position)) continue;
        if (!g.nodes[position].is_parallel_loop()) {
            const list<int> carried = carried_arrays(g, uses, position);
            if (!carried.empty()) {
                if (const int after = g.asked.target.is_device ? none : run_as_wavefront(g, uses, position);
                    after != none) {
                    position = after - 1, uses = usage_of_arrays(g), ++changes;
                    continue;
                }
                g.remarks.push_unique(
                    {attempt::loop_to_map, obstacle::carried_value, g.nodes[position].line, carried[0]});
                continue;
            }
            g.nodes[position].mapping = on_threads;
            ++changes;
        }
        position = end_of(g, position) - 1;
    }
    return changes;
}

} // namespace memlet::detail::passes
