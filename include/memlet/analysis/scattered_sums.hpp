#pragma once

// Ordered maps that add terms to their target one by one. In `float` or a half type, such a total soon stops counting.

#include <memlet/analysis/dependence.hpp>

#include <cstdint>

namespace memlet::detail {

/// So many terms may be added in `float` one by one, as each lane of a reduction does.
inline constexpr std::int64_t max_plain_terms = 255;

/// Like `update_in` for a sum of reals, which may be made in a wider type than its target's.
constexpr update sum_in(const graph& g, const node& map) {
    if (map.kind != node_kind::map || map.combiner != none || kind_of(map.body.back().type) < number_kind::real)
        return {};
    if (!map.body.back().is(ops::code<ops::cast>)) {
        const update change = update_in(g, map);
        return change.combiner == ops::code<ops::add> ? change : update{};
    }
    const int root = map.body.back().operands[0];
    const instruction& sum = map.body[root];
    const bool negated = sum.is(ops::code<ops::subtract>);
    if ((!negated && !sum.is(ops::code<ops::add>)) || loads(g, map, g.target_of(map))) return {};
    list<bool> needs_target(map.body.size());
    for (int n = 0; n < root; ++n) {
        const instruction& entry = map.body[n];
        needs_target[n] = entry.kind == instruction_kind::read && g.array_of(entry.code) == g.target_of(map);
        for (const int operand : entry.operands)
            needs_target[n] = needs_target[n] || (operand != none && needs_target[operand]);
    }
    for (int side = 0; side < (negated ? 1 : 2); ++side) {
        const instruction& held = map.body[sum.operands[side]];
        if (!held.is(ops::code<ops::cast>) || needs_target[sum.operands[1 - side]]) continue;
        const instruction& read = map.body[held.operands[0]];
        if (read.kind == instruction_kind::read && read.code == map.write)
            return {ops::code<ops::add>, sum.operands[1 - side], negated};
    }
    return {};
}

/// At most how many values of `axis` lead to one element while the other axes stand still; 0 if that is not known.
constexpr std::int64_t values_for_an_element(const graph& g, const node& map, int axis) {
    const algebra& symbols = g.symbols;
    for (const affine& subscript : g.memlets[map.write].subscripts) {
        if (!has(symbols.variables(subscript), axis)) continue;
        if (!has(symbols.opaque_variables(subscript), axis)) return 1;
        const term& only = symbols.terms[subscript.terms];
        if (only.rest != 0) continue;
        const atom& inner = symbols.atom_of(only.symbol);
        const bool divides = inner.kind == atom_kind::floor_div || inner.kind == atom_kind::truncated_div;
        if (divides && inner.b.is_constant() && inner.b.constant > 0 && inner.b.constant <= max_plain_terms &&
            !has(symbols.opaque_variables(inner.a), axis))
            return inner.b.constant;
    }
    return 0;
}

/// Whether it is known while compiling that no element gets more than `most` terms.
constexpr bool has_few_terms_each(const graph& g, const node& map, std::int64_t most) {
    for (int spread = none; spread < map.counts.size; ++spread) {
        loop_counts repeats;
        for (int axis = 0; axis < map.counts.size; ++axis)
            if (has(map.ordered, axis) && axis != spread) repeats.push(map.counts[axis]);
        const std::int64_t own = spread == none             ? 1
                                 : has(map.ordered, spread) ? values_for_an_element(g, map, spread)
                                                            : 0;
        if (own > 0 && own <= most && is_small(repeats, most / own)) return true;
    }
    return false;
}

/// How many terms an element of this type takes before its total needs a wider one; 0 for never.
constexpr std::int64_t plain_terms_in(dtype type) {
    return size_of(type) == 2 ? 1 : ops::real_part(type) == dtype::float32 ? max_plain_terms : 0;
}

constexpr bool needs_wider_totals(const graph& g, const node& map) {
    if (map.ordered == 0 || sum_in(g, map).combiner == none) return false;
    const std::int64_t most = plain_terms_in(map.body.back().type);
    return most > 0 && !has_few_terms_each(g, map, most);
}

} // namespace memlet::detail
