#pragma once

// What the passes that work on the epilogue of a convolution or GEMM share.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/library/conv/node.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

/// The plain map that alone reads the result of a library node, each element once.
struct epilogue {
    int position = none; // `none` if there is no such map
    int read = none;     // the memlet through which it does
};

constexpr epilogue epilogue_of(graph& g, const list<usage>& uses, int position) {
    const int result = g.target_of(g.nodes[position]);
    if (sole_producer(g, uses, result) != position || uses[result].readers.size() != 1) return {};
    epilogue found{uses[result].readers[0]};
    const node& map = g.nodes[found.position];
    if (!map.is_plain_map() || map.tiled_axes.size > 0) return {};
    for (const instruction& entry : map.body) {
        if (entry.kind != instruction_kind::read || g.array_of(entry.code) != result) continue;
        if (found.read != none) return {};
        found.read = entry.code;
    }
    return reads_each_once(g, map, found.read, g.nodes[position]) ? found : epilogue{};
}

/// Likewise, if it can run on a part of the results as soon as that is done.
constexpr epilogue fusable_epilogue_of(graph& g, const list<usage>& uses, int position) {
    const epilogue found = epilogue_of(g, uses, position);
    if (found.position == none) return found;
    const node& sum = g.nodes[position];
    const node& map = g.nodes[found.position];
    const bool is_free = g.arrays[g.target_of(sum)].wanted != wish::kept && !map.keeps_its_loops() && !sum.is_setup() &&
                         !map.is_setup() && (context_of(g, map) & ~any_counter) == 0 &&
                         library::can_address(g, map.write);
    return is_free && can_delay(g, position, found.position) && !overwrites_input(g, map, sum) ? found : epilogue{};
}

/// The epilogue's axis for one of the convolution's, or `none` if that has a count of 1.
constexpr int axis_in_epilogue(const graph& g, const node& sum, const epilogue& after, int axis) {
    const coordinates& written = g.memlets[sum.write].subscripts;
    for (int n = 0; n < written.size; ++n)
        if (g.symbols.bare_variable(written[n]) == axis)
            return g.symbols.bare_variable(g.memlets[after.read].subscripts[n]);
    return none;
}

} // namespace memlet::detail::passes
