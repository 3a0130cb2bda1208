#pragma once

// Where a window slides one step at a time, its neighbours have most of its columns too. Each is reduced only once.
//
//     map j, m, n < 5: y(j) = sum of f(m, j + n)          map j < count + 4, m: column(j) = sum of f(m, j)
//                                                         map j, n < 5: y(j) = sum of column(j + n)

#include <memlet/analysis/cost_model.hpp>
#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/transform/edit.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::passes {

/// Whether the terms of a reduction depend on two axes only through their sum.
constexpr bool slides_along(graph& g, const node& map, int window, int axis) {
    substitution moved;
    moved.bind(window, {});
    moved.bind(axis, g.symbols.add(g.symbols.variable(axis), g.symbols.variable(window)));
    for (const instruction& entry : map.body) {
        if (entry.kind == instruction_kind::read && renamed(g, entry.code, moved) != entry.code) return false;
        if (entry.kind == instruction_kind::symbolic && g.symbols.substitute(entry.value, moved) != entry.value)
            return false;
    }
    return has(map.body.back().axes, window);
}

constexpr bool is_worth_splitting(const node& map, int window) {
    const auto length = [&map](int axis) -> double {
        return map.counts[axis].is_constant() ? static_cast<double>(map.counts[axis].constant) : typical_count;
    };
    double column = 1 + arithmetic_cost(map.body) + streams_of(map);
    for (bit_set rest = map.reduced & ~bit(window); rest != 0; rest &= rest - 1) column *= length(lowest(rest));
    // The columns may have to go through memory, and a narrow gain does not repay a second map.
    return length(window) * column > 1.25 * (column + length(window) + cost_of_a_transient);
}

/// Has `map` reduce the columns of its window, and returns the map that must make those.
constexpr node split_window(graph& g, node& map, int window, int axis) {
    algebra& symbols = g.symbols;
    node columns{map, {}};
    columns.counts = {}, columns.reduced = 0;
    substitution inner, outer;
    loop_counts counts;
    for (int n = 0; n < map.counts.size; ++n) {
        inner.bind(n, n == window ? affine{} : symbols.variable(columns.counts.size));
        if (n != window && has(map.reduced, n)) columns.reduced |= bit(columns.counts.size);
        if (n != window) columns.counts.push(map.counts[n]);
        if (n != window && has(map.reduced, n)) continue;
        outer.bind(n, symbols.variable(counts.size));
        counts.push(map.counts[n]);
    }
    // Bounds checks say nothing about a map with no points.
    const affine has_points = symbols.min({1}, symbols.min(map.counts[axis], map.counts[window]));
    columns.counts[symbols.bare_variable(inner[axis])] =
        symbols.multiply(symbols.add(map.counts[axis], symbols.add(map.counts[window], {-1})), has_points);
    tasklet_builder terms(g);
    columns.body = terms.finish(terms.copy(map.body, inner).back());
    columns.write = add_transient(g, map.body.back().type, columns.counts, ~columns.reduced);

    coordinates place;
    for (int n = 0; n < map.counts.size; ++n)
        if (!has(map.reduced, n)) place.push(n == axis ? symbols.add(outer[n], outer[window]) : outer[n]);
    tasklet_builder reader(g);
    map.body = reader.finish(reader.read(g.memlet_at(g.target_of(columns), place)));
    map.write = renamed(g, map.write, outer);
    map.counts = counts, map.reduced = bit(symbols.bare_variable(outer[window]));
    return columns;
}

constexpr bool may_hold_a_window(const graph& g, const node& map) {
    const int combiner = map.combiner;
    return map.is_reduction() && count_of(map.reduced) > 1 && map.reduced != map.all_axes() && map.ordered == 0 &&
           (combiner == ops::code<ops::add> || combiner == ops::code<ops::min> || combiner == ops::code<ops::max>) &&
           !map.accumulates && !map.writes_in_tasklet && !map.keeps_its_loops() && is_rectangular(g, map) &&
           !is_scheduled(g, map) && !is_small(map.counts, 1024);
}

constexpr int split_windows(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        node& map = g.nodes[position];
        if (!may_hold_a_window(g, map)) continue;
        // The window along the rows in memory, so that tiles of whole rows keep its columns in cache.
        int window = none, along = none, least = 0;
        for (int n = 0; n < map.counts.size; ++n) {
            if (!has(map.reduced, n) || !is_worth_splitting(map, n)) continue;
            int penalty = 0;
            for (const int memlet : reads_of(g, map)) penalty += stride_penalty(g, memlet, n);
            for (int axis = 0; axis < map.counts.size && (window == none || penalty < least); ++axis)
                if (!has(map.reduced, axis) && (g.symbols.context(map.counts[axis]) & reads_data) == 0 &&
                    (g.symbols.context(map.counts[n]) & reads_data) == 0 && slides_along(g, map, n, axis))
                    window = n, along = axis, least = penalty;
        }
        if (window == none) continue;
        list<node> columns;
        columns.push(split_window(g, map, window, along));
        splice(g, position, position, columns);
        ++changes;
        --position; // the columns may be windows too
    }
    return changes;
}

} // namespace memlet::detail::passes
