#pragma once

// A scatter that combines many points into few elements runs on threads, each with partial results of its own that are
// combined in a fixed order. Scatters over the same points, and the maps that only feed them, go together a chunk
// at a time.

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/scattered_sums.hpp>
#include <memlet/passes/schedule/scatters.hpp>
#include <memlet/passes/schedule/totals.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/split.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::passes {

/// So few that the maps of a chunk keep all their inputs flowing from memory at once.
inline constexpr std::int64_t rows_per_chunk = 64;
/// It has fewer rows if they are long, so that what feeds the scatters stays in the cache.
inline constexpr std::int64_t points_per_chunk = 4096;

/// In elements; a larger slice of the results has none.
inline constexpr std::int64_t gap_between_parts = 512;

constexpr bool is_scatter(const graph& g, const node& map) {
    if (map.kind != node_kind::map || !has(map.ordered, 0)) return false;
    if ((g.memlets[map.write].context & reads_data) == 0 && !(needs_wider_totals(g, map) && is_rectangular(g, map)))
        return false;
    for (const affine& count : map.counts)
        if (g.symbols.variables(count) == 0 && g.symbols.context(count) != 0) return false;
    const int target = g.target_of(map);
    return g.arrays[target].rank() < max_rank && !g.is_sized_late(target) &&
           !is_small(map.counts, min_points_per_part) && update_in(g, map).combiner != none;
}

/// Whether the node before `run` can go with it, a chunk of their first axis at a time.
constexpr bool joins_scatters(graph& g, const list<usage>& uses, node_range run) {
    const node& map = g.nodes[run.begin - 1];
    const node& last = g.nodes[run.end - 1];
    if (map.kind != node_kind::map || map.depth != last.depth || map.counts.size == 0 ||
        map.counts[0] != last.counts[0])
        return false;
    const int target = g.target_of(map);
    const bool scatters = is_scatter(g, map);
    for (int n = run.begin; n < run.end; ++n) {
        const int other = g.target_of(g.nodes[n]);
        if (other == target && scatters && update_in(g, map).combiner == update_in(g, g.nodes[n]).combiner) continue;
        if (other == target || reads(g, map, other) || (scatters && reads(g, g.nodes[n], target))) return false;
    }
    if (scatters) return true;
    if (map.ordered != 0 || map.accumulates || has(map.reduced, 0) || map.is_setup() ||
        g.arrays[target].where != storage::transient || g.arrays[target].wanted == wish::kept ||
        uses[target].writers.size() != 1 || g.is_sized_late(target) || g.arrays[target].rank() == 0)
        return false;
    list<int> memlets;
    memlets.push(map.write);
    for (const int reader : uses[target].readers) {
        if (!run.holds(reader)) return false;
        for (const int memlet : reads_of(g, g.nodes[reader])) memlets.push(memlet);
    }
    for (const int memlet : memlets)
        if (g.array_of(memlet) == target && g.symbols.bare_variable(g.memlets[memlet].subscripts[0]) != 0) return false;
    return true;
}

class scatter_privatiser {
public:
    list<node> nodes;

    constexpr scatter_privatiser(graph& g, node_range run)
        : g_(g), symbols_(g.symbols), run_(run), last_(g.nodes[run.end - 1]), own_(g.arrays.size()) {
        const affine points = points_at_most(symbols_, last_.counts);
        affine needed;
        bool widens = false;
        list<int> targets;
        for (int n = run.begin; n < run.end; ++n) {
            if (!is_scatter(g, g.nodes[n])) continue;
            widens = widens || needs_wider_totals(g, g.nodes[n]);
            if (targets.contains(g.target_of(g.nodes[n]))) continue;
            targets.push(g.target_of(g.nodes[n]));
            needed = symbols_.add(needed, points_to_repay(symbols_, g.arrays[g.target_of(g.nodes[n])].extents));
        }
        // Threads clear and combine side by side, so once one set is repaid, only memory limits their number.
        parts_ =
            symbols_.min(symbols_.threads(), symbols_.min(symbols_.scale(parts_repaid(symbols_, points, needed), 2),
                                                          symbols_.floor_div(points, {min_points_per_part})));
        // Without totals, a scatter of floats must count each element's terms. That costs more, even on one thread.
        if (widens)
            parts_ = symbols_.max(
                parts_, symbols_.min({1}, symbols_.floor_div(points, symbols_.max({max_plain_terms + 1}, needed))));
        const affine pays = symbols_.min({1}, parts_);
        nodes[nodes.push(scope_node(node_kind::branch, pays, last_.depth, last_.line))].as_scope().role =
            scope_role::alternative;
        add_parts(counters_around(g, run.begin));
        list<node> in_order;
        for (int n = run.begin; n < run.end; ++n) in_order.push(g.nodes[n]);
        append_alternative(symbols_.subtract({1}, pays), in_order, nodes);
    }

private:
    struct partial_results {
        int target = none, combiner = none;
        loop_counts extents;
        int of_all = none; // a memlet over the extents and then the parts
    };

    constexpr node& add_map(const loop_counts& counts, int write, tasklet&& body, int deeper) {
        node map;
        map.line = last_.line;
        map.depth = last_.depth + deeper;
        map.counts = counts;
        map.write = write;
        map.body = static_cast<tasklet&&>(body);
        return nodes[nodes.push(map)];
    }

    constexpr loop_counts with_parts(loop_counts extents) const {
        extents.push(parts_);
        return extents;
    }

    constexpr void add_clearing(const partial_results& results, const loop_counts& counts, int write, int deeper) {
        tasklet_builder builder(g_);
        add_map(counts, write,
                builder.finish(identity_instruction(builder, results.combiner, g_.arrays[g_.array_of(write)].type)),
                deeper);
    }

    constexpr partial_results make_results(const node& scatter) {
        partial_results results{g_.target_of(scatter), update_in(g_, scatter).combiner, {}};
        for (const affine& extent : g_.arrays[results.target].extents) results.extents.push(extent);
        const dtype wide = type_of_totals(results.combiner, g_.arrays[results.target].type);
        // They are laid out as the target is, with one part after another.
        const int rank = results.extents.size;
        const bool is_column_major = g_.arrays[results.target].unit_axis == 0 && rank > 1;
        array all{.type = wide,
                  .extents = g_.arrays[results.target].extents,
                  .unit_axis = is_column_major ? 0 : rank,
                  .keeps_its_layout = true};
        coordinates place;
        affine slice{1};
        const int outermost = is_column_major ? rank - 1 : 0;
        for (int axis = 0; axis < rank; ++axis) {
            place.push(symbols_.variable(axis));
            if (axis != outermost) slice = symbols_.multiply(slice, all.extents[axis]);
        }
        // Threads that add to few elements must not share their cache lines.
        all.extents[outermost] =
            symbols_.add(all.extents[outermost], symbols_.floor_div({gap_between_parts}, symbols_.max({1}, slice)));
        add_part_axis(all, all.extents, parts_), add_part_axis(all, place, symbols_.variable(rank));
        own_[results.target] = g_.arrays.push(all);
        results.of_all = g_.memlet_at(own_[results.target], place);
        return results;
    }

    static constexpr void add_part_axis(const array& all, coordinates& entries, affine entry) {
        entries.push(entry);
        for (int axis = entries.size - 1; axis > 0 && all.unit_axis > 0; --axis)
            std::swap(entries[axis], entries[axis - 1]);
    }

    constexpr void add_parts(bit_set counters) {
        list<partial_results> all;
        for (int n = run_.begin; n < run_.end; ++n)
            if (is_scatter(g_, g_.nodes[n]) && own_[g_.target_of(g_.nodes[n])] == 0)
                all.push(make_results(g_.nodes[n]));
        for (const partial_results& results : all)
            nodes.push(start_of_life(g_, g_.array_of(results.of_all), last_.depth + 1, last_.line));

        const int slot = lowest(~counters);
        nodes[nodes.push(scope_node(node_kind::loop, parts_, last_.depth + 1, last_.line, slot))].mapping = on_threads;
        const affine part = symbols_.counter(slot, parts_);
        for (const partial_results& results : all) {
            substitution this_part;
            this_part.bind(results.extents.size, part);
            add_clearing(results, results.extents, renamed(g_, results.of_all, this_part), 2);
        }
        add_share(part, lowest(~(counters | bit(slot))));

        tasklet_builder builder(g_);
        for (const partial_results& results : all) {
            coordinates place;
            while (place.size < results.extents.size) place.push(symbols_.variable(place.size));
            const int target = g_.memlet_at(results.target, place);
            const int total = builder.cast(builder.read(results.of_all), g_.arrays[results.target].type);
            node& merge = add_map(with_parts(results.extents), target, builder.finish(total), 1);
            merge.reduced = bit(results.extents.size);
            merge.combiner = results.combiner;
            merge.accumulates = true;
        }
    }

    /// The run over one part of its first axis.
    constexpr void add_share(affine part, int slot) {
        const affine rows = last_.counts[0];
        const affine row = symbols_.max({1}, points_at_most(symbols_, last_.counts, 1));
        const affine size =
            symbols_.max({1}, symbols_.min({rows_per_chunk}, symbols_.floor_div({points_per_chunk}, row)));
        // The rows of a triangle grow, so the parts take its chunks in turn.
        bool is_sloped = false;
        for (const affine& count : last_.counts) is_sloped = is_sloped || symbols_.coefficient(count, 0) != 0;
        strip share = is_sloped ? strip{{}, rows}
                                : strip_of(symbols_, part, symbols_.add(symbols_.floor_div(rows, parts_), {1}), rows);
        const bool is_chunked = run_.end - run_.begin > 1 || is_sloped;
        if (is_chunked) {
            const affine turn = is_sloped ? parts_ : affine{1};
            const affine chunks = tiles_in(symbols_, tiles_in(symbols_, share.length, size), turn);
            node& loop = nodes[nodes.push(scope_node(node_kind::loop, chunks, last_.depth + 2, last_.line, slot))];
            loop.as_scope().role = scope_role::cached_tiles;
            const affine number = symbols_.multiply(turn, symbols_.counter(slot, chunks));
            const strip chunk = strip_of(symbols_, is_sloped ? symbols_.add(number, part) : number, size, share.length);
            share = {symbols_.add(share.first, chunk.first), chunk.length};
        }
        list<int> chunk_of(own_.size()); // for each array that feeds the scatters; else 0
        const auto relocate = [&](memlet_entry& place) {
            if (chunk_of[place.array] == 0) return;
            place.array = chunk_of[place.array];
            place.subscripts[0] = symbols_.variable(0);
        };
        for (int n = run_.begin; n < run_.end; ++n) {
            const int target = g_.target_of(g_.nodes[n]);
            if (own_[target] == 0) {
                array chunk = g_.arrays[target];
                chunk.extents[0] = size;
                chunk_of[target] = g_.arrays.push(chunk);
            }
            node map = on_strip(g_, g_.nodes[n], 0, share, relocate);
            map.depth += is_chunked ? 3 : 2;
            if (is_chunked && map.reduced == 0 && row.is(1)) map.run_as({}, map_role::prefetching);
            if (own_[target] != 0) {
                coordinates place = g_.memlets[map.write].subscripts;
                add_part_axis(g_.arrays[own_[target]], place, part);
                redirect_update(g_, map, g_.memlet_at(own_[target], place));
            }
            nodes.push(static_cast<node&&>(map));
        }
    }

    graph& g_;
    algebra& symbols_;
    node_range run_;
    node_header last_;
    affine parts_;
    list<int> own_; // for each target of a scatter, the array of all threads' results; else 0
};

constexpr int privatise_scatters(graph& g) {
    int changes = 0;
    for (int position = g.nodes.size() - 1; position >= 0; --position) {
        if (!is_scatter(g, g.nodes[position])) continue;
        const list<usage> uses = usage_of_arrays(g);
        node_range run{position, position + 1};
        while (run.begin > 0 && joins_scatters(g, uses, run)) --run.begin;
        scatter_privatiser made(g, run);
        splice(g, run.begin, run.end, made.nodes);
        position = run.begin;
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
