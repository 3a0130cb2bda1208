#pragma once

// A scatter that combines many points into few elements runs on threads, each with partial results of its own that are
// combined in a fixed order.

#include <memlet/graph/dependence.hpp>
#include <memlet/graph/rewrite.hpp>
#include <memlet/passes/totals.hpp>

#include <cstdint>

namespace memlet::detail::passes {

inline constexpr std::int64_t min_points_per_part = 16384;
/// Partial results must be cleared and combined, which these many points for each of their elements repay.
inline constexpr std::int64_t min_points_per_element = 4;

class scatter_privatiser {
public:
    list<node> nodes;

    constexpr scatter_privatiser(graph& g, int position, update change)
        : g_(g), scatter_(g.nodes[position]), change_(change), type_(scatter_.body.back().type) {
        algebra& symbols = g.symbols;
        affine points{1};
        for (const affine& count : scatter_.counts)
            if (symbols.variables(count) == 0) points = symbols.multiply(points, count);
        affine elements{1};
        for (const affine& extent : g.arrays[g.target_of(scatter_)].extents) {
            elements = symbols.multiply(elements, extent);
            extents_.push(extent);
        }
        const affine affordable = symbols.floor_div(
            points, symbols.max({min_points_per_part}, symbols.scale(elements, min_points_per_element)));
        const affine parts = symbols.min(symbols.threads(), affordable);
        const affine pays = symbols.min({1}, parts);
        // Unused, they take no memory.
        extents_[0] = symbols.multiply(extents_[0], pays);

        nodes.push(scope_node(node_kind::branch, pays, scatter_.depth, scatter_.line));
        add_parts(parts, lowest(~counters_around(g, position)));
        nodes.push(scope_node(node_kind::branch, symbols.subtract({1}, pays), scatter_.depth, scatter_.line));
        ++nodes[nodes.push(scatter_)].depth;
    }

private:
    constexpr node& add_map(const loop_counts& counts, int write, tasklet&& body, int deeper) {
        node map;
        map.line = scatter_.line;
        map.depth = scatter_.depth + deeper;
        map.counts = counts;
        map.write = write;
        map.body = static_cast<tasklet&&>(body);
        return nodes[nodes.push(map)];
    }

    constexpr void add_parts(affine parts, int slot) {
        algebra& symbols = g_.symbols;
        const dtype wide = type_of_totals(change_.combiner, type_);
        loop_counts with_parts = extents_;
        with_parts.push(parts);
        const int rank = extents_.size;
        const int all_parts = add_transient(g_, wide, with_parts, first_bits(rank + 1));
        const int own = add_transient(g_, wide, extents_, first_bits(rank));
        tasklet_builder builder(g_);
        const int identity = identity_step(builder, change_.combiner, wide);
        add_map(with_parts, all_parts, builder.finish(identity), 1);

        nodes[nodes.push(scope_node(node_kind::loop, parts, scatter_.depth + 1, scatter_.line, slot))].is_parallel =
            true;
        const affine part = symbols.counter(slot, parts);
        add_map(extents_, own, builder.finish(identity), 2);
        add_share(part, parts, own, wide);
        substitution this_part;
        this_part.bind(rank, part);
        add_map(extents_, renamed(g_, all_parts, this_part), builder.finish(builder.read(own)), 2);

        const int target = g_.memlet_at(g_.target_of(scatter_), coordinates(g_.memlets[own].subscripts));
        node& merge = add_map(with_parts, target, builder.finish(builder.cast(builder.read(all_parts), type_)), 1);
        merge.reduced = bit(rank);
        merge.combiner = change_.combiner;
        merge.accumulates = true;
    }

    /// The scatter over one part of its first axis.
    constexpr void add_share(affine part, affine parts, int own, dtype wide) {
        algebra& symbols = g_.symbols;
        const affine length = symbols.add(symbols.floor_div(scatter_.counts[0], parts), {1});
        const affine first = symbols.multiply(length, part);
        substitution shifted;
        shifted.bind(0, symbols.add(first, symbols.variable(0)));
        loop_counts counts = scatter_.counts;
        for (affine& count : counts) count = symbols.substitute(count, shifted);
        counts[0] = symbols.max({}, symbols.min(length, symbols.subtract(counts[0], first)));

        const int moved = renamed(g_, scatter_.write, shifted);
        const int write = g_.memlet_at(g_.array_of(own), coordinates(g_.memlets[moved].subscripts));
        tasklet_builder builder(g_);
        const int term = builder.cast(builder.copy(scatter_.body, shifted)[change_.term], wide);
        const int result = builder.apply(change_.negated ? ops::code<ops::subtract> : change_.combiner, wide,
                                         builder.read(write), term);
        add_map(counts, write, builder.finish(result), 2).ordered = scatter_.ordered;
    }

    graph& g_;
    node scatter_;
    update change_;
    dtype type_;
    loop_counts extents_;
};

constexpr bool is_scatter(const graph& g, const node& map) {
    if (map.kind != node_kind::map || !has(map.ordered, 0) || (g.memlets[map.write].context & reads_data) == 0)
        return false;
    for (const affine& count : map.counts)
        if (g.symbols.variables(count) == 0 && g.symbols.context(count) != 0) return false;
    const int target = g.target_of(map);
    return g.arrays[target].rank() < max_rank && !g.is_sized_late(target) && !is_small(map.counts, min_points_per_part);
}

constexpr int privatise_scatters(graph& g) {
    int changes = 0;
    for (int position = g.nodes.size() - 1; position >= 0; --position) {
        if (!is_scatter(g, g.nodes[position])) continue;
        const update change = update_in(g, g.nodes[position]);
        if (change.combiner == none) continue;
        scatter_privatiser made(g, position, change);
        splice(g, position, position + 1, made.nodes);
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
