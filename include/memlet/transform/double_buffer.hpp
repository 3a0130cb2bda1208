#pragma once

// Removes the copy back of a whole array. The array moves into one half of a transient twice its size, and each
// iteration writes the half that it does not read.
//
//     loop t < n:                     h(0, i) = u(i)
//         r(i) = f(u(m - i))          loop t < n: h(1 - t % 2, i) = f(h(t % 2, m - i))
//         u(i) = r(i)                 u(i) = h(n % 2, i)

#include <memlet/transform/copy_back.hpp>

namespace memlet::detail {

constexpr bool replaces_whole_array(const graph& g, const list<usage>& uses, int loop, int position) {
    const node& copy = g.nodes[position];
    return spans_array(g, copy.write, copy.counts) && reads_whole_array(g, uses, copy.write, copy.counts) &&
           g.arrays[g.target_of(copy)].rank() < max_rank && is_copy_back(g, uses, loop, position);
}

/// The map before the loop that fills all of an array for nothing but the loop, or `none`.
constexpr int initialiser_of(const graph& g, int array, int loop) {
    for (int n = loop - 1; n >= 0 && g.nodes[n].depth == g.nodes[loop].depth; --n) {
        const node& entry = g.nodes[n];
        if (g.writes_to(entry, array))
            return entry.is_plain_map() && !entry.is_setup() && spans_array(g, entry.write, entry.counts) ? n : none;
        if (reads(g, entry, array)) break;
    }
    return none;
}

/// For the copy at `position`. Returns false, and changes nothing, if that could change a result.
constexpr bool double_buffer(graph& g, int position) {
    const int loop = parent_of(g, position);
    if (loop == none || !has_fixed_iterations(g, loop) || !replaces_whole_array(g, usage_of_arrays(g), loop, position))
        return false;
    algebra& symbols = g.symbols;
    const node copy = g.nodes[position];
    const int source = g.array_of(copy.body[0].code);
    const int target = g.target_of(copy);
    // The halves lie furthest apart.
    const bool half_comes_last = g.arrays[target].rank() > 1 && g.arrays[target].unit_axis == 0;
    const auto with_half = [half_comes_last](const coordinates& others, affine half) {
        coordinates all;
        if (!half_comes_last) all.push(half);
        for (const affine& expr : others) all.push(expr);
        if (half_comes_last) all.push(half);
        return all;
    };
    array halves;
    halves.type = g.arrays[target].type;
    halves.extents = with_half(g.arrays[target].extents, {2});
    halves.unit_axis = half_comes_last ? 0 : halves.rank() - 1;
    const int both = g.arrays.push(halves);

    const affine iterations = g.nodes[loop].counts[0];
    node_header outside = copy;
    --outside.depth;
    const auto half_after = [&](affine done, int memlet) {
        return g.memlet_at(both, with_half(g.memlets[memlet].subscripts, symbols.apply(atom_kind::mod, done, {2})));
    };
    list<node> nodes;
    if (const int first = initialiser_of(g, target, loop); first != none)
        g.nodes[first].write = half_after({}, g.nodes[first].write);
    else
        nodes.push(copy_between(g, outside, half_after({}, copy.write), copy.write));
    nodes.push(g.nodes[loop]);

    const affine old_half = symbols.apply(atom_kind::mod, symbols.counter(g.nodes[loop].counter(), iterations), {2});
    const affine new_half = symbols.subtract({1}, old_half);
    const int end = end_of(g, loop);
    for (int n = loop + 1; n < end; ++n) {
        const auto relocate = [&](memlet_entry& place) {
            if (place.array == source) {
                place = {both, with_half(destination_of(g, copy, place.subscripts), new_half)};
            } else if (place.array == target) {
                place = {both, with_half(place.subscripts, n < position ? old_half : new_half)};
            }
        };
        if (n != position) nodes.push(with_affines(g, g.nodes[n], [](affine expr) { return expr; }, relocate));
    }
    nodes.push(copy_between(g, outside, copy.write, half_after(symbols.max({}, iterations), copy.write)));
    splice(g, loop, end, nodes);
    return true;
}

} // namespace memlet::detail
