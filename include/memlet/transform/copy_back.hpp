#pragma once

// The copy with which each iteration of a loop puts its results over the array that it computed them from.

#include <memlet/analysis/dependence.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail {

/// A copy of so few elements is left alone.
inline constexpr int max_small_copy = 1024;

/// Whether a node is a sequential loop whose count reads no data.
constexpr bool has_fixed_iterations(const graph& g, int position) {
    const node& scope = g.nodes[position];
    return scope.kind == node_kind::loop && !scope.is_parallel_loop() &&
           (g.symbols.context(scope.counts[0]) & ~any_counter) == 0;
}

/// Whether the copy at `position` ends the life of a local of one iteration, and an older array takes all of that. Only
/// maps touch the two, so both could move elsewhere.
constexpr bool is_copy_back(const graph& g, const list<usage>& uses, int loop, int position) {
    const node& copy = g.nodes[position];
    const int source = g.array_of(copy.body[0].code);
    const int target = g.target_of(copy);
    if (!spans_array(g, copy.body[0].code, copy.counts) || !starts_in(g, uses, source, body_of(g, loop)) ||
        starts_in(g, uses, target, body_of(g, loop)) || g.arrays[target].is_loaded || g.arrays[source].is_loaded ||
        g.arrays[source].wanted == wish::kept)
        return false;
    if (g.arrays[target].where != storage::argument && uses[target].writers[0] > loop) return false;
    for (int n = loop + 1; n < end_of(g, loop); ++n) {
        const node& user = g.nodes[n];
        if (!user.writes()) continue;
        const auto touches = [&](int array) { return g.writes_to(user, array) || reads(g, user, array); };
        if (touches(source) ? n > position || user.kind != node_kind::map
                            : touches(target) && user.kind != node_kind::map)
            return false;
    }
    return true;
}

/// Where in its target a copy puts the element of its source at `subscripts`.
constexpr coordinates destination_of(graph& g, const node& copy, const coordinates& subscripts) {
    const int read = copy.body[0].code;
    const substitution axes = solve_axes(g, read, g.memlet_at(g.array_of(read), subscripts));
    const int written = renamed(g, copy.write, axes);
    return g.memlets[written].subscripts;
}

/// A map like `model` that copies from one memlet to another.
constexpr node copy_between(graph& g, const node_header& model, int to, int from) {
    node map{model, {}};
    tasklet_builder builder(g);
    map.body = builder.finish(builder.read(from));
    map.write = to;
    return map;
}

} // namespace memlet::detail
