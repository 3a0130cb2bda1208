#pragma once

// A loop over independent columns may read its neighbours' inputs. Its mirror image would then add to its neighbours'
// cotangents, and have no columns. So each such shift of an input becomes an array of its own.
//
//     loop k: s(i, k) = f(s(i, k - 1), w(i, k), w(i + 1, k))        v(i, k) = w(i + 1, k)
//                                                                   loop k: s(i, k) = f(s(i, k - 1), w(i, k), v(i, k))

#include <memlet/analysis/columns.hpp>
#include <memlet/autodiff/activity.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::autodiff {

struct shifted_input {
    int array = none, axis = none;
    std::int64_t shift = 0;

    constexpr bool operator==(const shifted_input&) const = default;
};

/// The constant that a subscript adds to an axis of its map, or 0.
constexpr std::int64_t shift_in(const graph& g, int memlet, int axis) {
    const affine subscript = g.memlets[memlet].subscripts[axis];
    return g.symbols.bare_variable({0, subscript.terms}) != none ? subscript.constant : 0;
}

/// Those of which each iteration of a loop reads another row.
constexpr void find_shifted_inputs(graph& g, const list<usage>& uses, int loop, const derivative& wanted,
                                   list<shifted_input>& found) {
    const node_range body = body_of(g, loop);
    for (int n = body.begin; n < body.end; ++n) {
        if (!g.nodes[n].is_plain_map()) continue;
        for (const int memlet : reads_of(g, g.nodes[n])) {
            const int id = g.array_of(memlet);
            if (!wanted.inputs.contains(id) || uses[id].writers.size() != 1 || g.is_sized_late(id) ||
                !has(g.memlets[memlet].context, g.nodes[loop].counter()))
                continue;
            for (int axis = 0; axis < g.arrays[id].rank(); ++axis) {
                const shifted_input input{id, axis, shift_in(g, memlet, axis)};
                if (input.shift <= 0 || found.contains(input) || axis == g.arrays[id].rank() - 1) continue;
                const int along = lowest(g.symbols.variables(g.memlets[memlet].subscripts[axis]));
                if (columns(g, uses, {loop, body.end}, n, along).exist()) found.push(input);
            }
        }
    }
}

constexpr void separate_shifted_reads(graph& g, const derivative& wanted) {
    list<shifted_input> inputs;
    const node_range region = region_of(g, wanted);
    list<usage> uses;
    for (int position = region.begin; position < region.end; position = end_of(g, position)) {
        if (g.nodes[position].kind != node_kind::loop) continue;
        if (uses.empty()) uses = usage_of_arrays(g);
        find_shifted_inputs(g, uses, position, wanted, inputs);
    }
    list<node> copies;
    for (const shifted_input& input : inputs) {
        coordinates extents = g.arrays[input.array].extents;
        extents[input.axis] = g.symbols.max({}, g.symbols.subtract(extents[input.axis], {input.shift}));
        const int own = add_array(g, g.arrays[input.array].type, extents);
        const box all(g, own);
        coordinates from = all.position;
        from[input.axis] = g.symbols.add(from[input.axis], {input.shift});
        copies.push(map_of(all.counts, g.memlet_at(own, all.position), read_of(g, g.memlet_at(input.array, from)),
                           g.nodes[region.begin].line));
        copies.back().depth = g.nodes[region.begin].depth;
        for (int n = region.begin; n < region.end; ++n) {
            if (g.nodes[n].kind != node_kind::map) continue;
            g.nodes[n].body = with_reads(g, g.nodes[n].body, [&](int memlet) {
                if (g.array_of(memlet) != input.array || shift_in(g, memlet, input.axis) != input.shift) return memlet;
                coordinates place = g.memlets[memlet].subscripts;
                place[input.axis] = g.symbols.subtract(place[input.axis], {input.shift});
                return g.memlet_at(own, place);
            });
        }
    }
    if (!copies.empty()) splice(g, region.begin, region.begin, copies);
}

} // namespace memlet::detail::autodiff
