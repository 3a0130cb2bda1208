#pragma once

// A group takes a chain of products over pairs a few rows at a time, but needs rectangles and operands with strides.
// A chain that has a mask, a ragged range, or an operand such as k(n / 3, j, l) gets a loop over tiles instead,
// and so does one that a backward sweep computes again.

#include <memlet/passes/lift/triangles.hpp>
#include <memlet/transform/tile_pairs.hpp>

#include <bit>

namespace memlet::detail::passes {

/// The labels along which some operand of a product in the chain has no stride.
constexpr bit_set irregular_labels(graph& g, const pair_chain& chain) {
    bit_set found = 0;
    for (const pair_chain::member& one : chain.members) {
        if (!looks_like_product(g.nodes[one.position])) continue;
        for (const int memlet : reads_of(g, g.nodes[one.position]))
            for (const affine subscript : g.memlets[memlet].subscripts)
                for (bit_set rest = chain.shared; rest != 0; rest &= rest - 1)
                    if (!is_linear(g.symbols, subscript, bit(one.axes[lowest(rest)]))) found |= bit(lowest(rest));
    }
    return found;
}

/// The labels that the keys' own operand lacks, but for where a ragged range starts. That is an operand of the seed if
/// it is a product, and else of the first member that makes pairs, such as the offsets between points.
constexpr bit_set possible_rows(graph& g, const pair_chain& chain, int seed) {
    const pair_chain::member* origin = chain.writer_of(g.target_of(g.nodes[seed]));
    for (int n = chain.members.size() - 1; n >= 0 && !looks_like_product(g.nodes[seed]); --n)
        if (chain.writes_pairs(chain.members[n])) origin = &chain.members[n];
    bit_set with_keys = 0;
    for (const instruction& entry : g.nodes[origin->position].body)
        if (entry.kind == instruction_kind::read && has(entry.axes, origin->axes[chain.key])) with_keys |= entry.axes;
    bit_set rows = chain.shared & g.symbols.variables(chain.counts[chain.key]);
    for (bit_set rest = chain.shared; rest != 0; rest &= rest - 1)
        if (!has(with_keys, origin->axes[lowest(rest)])) rows |= bit(lowest(rest));
    return rows;
}

/// Returns whether it has tiled the chain of the product at `position`, whose keys run along `key`.
constexpr bool tile_pairs_from(graph& g, const list<usage>& uses, int position, int key, bool must_hide) {
    algebra& symbols = g.symbols;
    const pair_chain chain(g, uses, position, key);
    if (chain.members.empty()) return false;
    const hidden_pairs hidden(g, chain);
    if (must_hide && !hidden.exist()) return false;
    const affine seen = symbols.subtract(hidden.end, hidden.begin);
    const bit_set bounding = symbols.variables(hidden.begin) | symbols.variables(hidden.end);

    bit_set rows = possible_rows(g, chain, position);
    for (const pair_chain::member& one : chain.members)
        if (chain.is_total(one)) rows &= chain.summed_by(one);
    if (rows == 0) return false;
    const int row = static_cast<int>(std::bit_width((rows & bounding) != 0 ? rows & bounding : rows)) - 1;
    const bit_set irregular = irregular_labels(g, chain) & ~bit(row);
    const bool is_backward = g.arrays[g.target_of(g.nodes[position])].is_recomputed;
    const bool is_masked = hidden.exist() || hidden.must_be_checked;
    if (!is_masked && !is_backward && irregular == 0 && symbols.variables(chain.counts[key]) == 0) return false;

    // Taller strips hold more hidden pairs and outgrow the cache, and lower ones pack the keys more often.
    const auto keys_of = [&](bool is_last_row) {
        substitution place;
        for (bit_set rest = chain.shared; rest != 0; rest &= rest - 1)
            place.bind(lowest(rest), symbols.floor_div(chain.counts[lowest(rest)], {is_last_row ? 1 : 2}));
        const affine count = symbols.substitute(hidden.exist() ? seen : chain.counts[key], place);
        return symbols.max({1}, (symbols.context(count) & ~any_counter) == 0 ? count : chain.counts[key]);
    };
    const affine keys = keys_of(false);
    loop_counts sizes = chain.counts;
    for (affine& size : sizes) size = {1};
    const affine in_cache = symbols.max({2}, symbols.floor_div({8704}, symbols.max(keys, keys_of(true))));
    const affine units = symbols.min(in_cache, symbols.add({2}, symbols.floor_div(keys, {256})));
    sizes[row] = symbols.min({tallest_strip}, symbols.scale(units, 24));
    // Items that are small by themselves go several to a tile.
    if (bit_set batch = chain.shared & ~bit(row) & ~irregular & ~bounding; batch != 0) {
        if ((batch & rows) != 0) batch &= rows; // those share their keys
        const affine pairs = symbols.multiply(symbols.max({1}, symbols.min(sizes[row], chain.counts[row])), keys);
        sizes[static_cast<int>(std::bit_width(batch)) - 1] = symbols.max({1}, symbols.floor_div({8192}, pairs));
    }
    pair_tiler tiled(g, uses, chain, hidden, sizes, row);
    for (const pair_chain::member& one : chain.members) g.nodes[one.position].kind = node_kind::removed;
    for (const int other : chain.behind) tiled.nodes.push(g.nodes[other]), g.nodes[other].kind = node_kind::removed;
    splice(g, chain.members.back().position, chain.members.back().position, tiled.nodes);
    sweep_removed_nodes(g);
    return true;
}

constexpr int tile_pairs(graph& g) {
    if (g.asked.expanded == expansion::maps) return 0;
    int changes = 0;
    list<usage> uses;
    for (int position = 0; position < g.nodes.size(); ++position) {
        const node& product = g.nodes[position];
        if (product.kind == node_kind::loop && product.has_role(scope_role::expansion))
            position = end_of(g, position) - 1;
        const bool is_backward = product.is_reduction() && g.arrays[g.target_of(product)].is_recomputed;
        if (!(is_backward || looks_like_product(product)) || product.counts.size < count_of(product.reduced) + 2 ||
            g.arrays[g.target_of(product)].where != storage::transient ||
            count_of(counters_around(g, position)) + 3 > max_counters)
            continue;
        // Short sums are better unrolled into their readers.
        loop_counts terms;
        for (bit_set rest = product.reduced; rest != 0; rest &= rest - 1) terms.push(product.counts[lowest(rest)]);
        if ((!is_backward && is_small(terms, max_unrolled_terms)) || is_small(product.counts, 1 << 16)) continue;
        if (uses.empty()) uses = usage_of_arrays(g);
        const auto tile = [&](bool must_hide) {
            for (int key = product.counts.size - 1; key >= 0; --key)
                if (!has(product.reduced, key) && tile_pairs_from(g, uses, position, key, must_hide)) return true;
            return false;
        };
        // With totals, either side of the pairs may serve as the keys, but a mask saves work for only one.
        if ((is_backward && tile(true)) || tile(false)) ++changes, uses = {}, position = -1;
    }
    return changes;
}

} // namespace memlet::detail::passes
