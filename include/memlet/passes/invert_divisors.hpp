#pragma once

// Where divisions by a number that no point changes would set the pace, they become multiplications by its reciprocal.

#include <memlet/graph/analysis.hpp>
#include <memlet/graph/literals.hpp>
#include <memlet/graph/tasklet_builder.hpp>
#include <memlet/library/user.hpp>

#include <bit>
#include <cstdint>
#include <optional>

namespace memlet::detail::passes {

/// For each step, whether it is such a division and only sums and products are made of it. A comparison or a rounding
/// could turn the last bit into a whole unit.
constexpr list<bool> invertible_divisions(const tasklet& body, bit_set varying) {
    list<bool> needs_bits(body.size());
    list<bool> found(body.size());
    for (int n = body.size() - 1; n >= 0; --n) {
        const step& entry = body[n];
        const bool divides = entry.is(ops::code<ops::divide>);
        const bool is_smooth = divides || entry.is(ops::code<ops::add>) || entry.is(ops::code<ops::subtract>) ||
                               entry.is(ops::code<ops::multiply>) || entry.is(ops::code<ops::negate>);
        for (const int operand : entry.operands)
            if (operand != none) needs_bits[operand] = needs_bits[operand] || needs_bits[n] || !is_smooth;
        found[n] = divides && !needs_bits[n] && (entry.axes & varying) != 0 &&
                   (body[entry.operands[1]].axes & varying) == 0 &&
                   (entry.type == dtype::float32 || entry.type == dtype::float64);
    }
    return found;
}

/// The reciprocal of a tiny or huge divisor is out of range, so both sides are first scaled by a power of two.
constexpr int quotient_by_products(tasklet_builder& builder, int dividend, int divisor, std::optional<double> literal) {
    const dtype type = builder[divisor].type;
    const auto number = [&](double value) {
        return builder.cast(builder.constant(dtype::float64, std::bit_cast<std::int64_t>(value)), type);
    };
    const double large = type == dtype::float32 ? 0x1p100 : 0x1p1000;
    if (literal && *literal >= 1 / large && *literal <= large)
        return builder.apply<ops::multiply>(dividend, builder.apply<ops::divide>(number(1), divisor));
    const int size = builder.apply<ops::abs>(divisor);
    const int is_tiny = builder.apply(ops::code<ops::less>, dtype::boolean, size, number(1 / large));
    const int is_huge = builder.apply(ops::code<ops::greater>, dtype::boolean, size, number(large));
    const int one = number(1);
    const int down = number(0x1p-60);
    const int up = number(0x1p60);
    const int unless_tiny = builder.apply(ops::code<ops::where>, type, is_huge, down, one);
    const int scale = builder.apply(ops::code<ops::where>, type, is_tiny, up, unless_tiny);
    const int reciprocal = builder.apply<ops::divide>(one, builder.apply<ops::multiply>(divisor, scale));
    return builder.apply<ops::multiply>(builder.apply<ops::multiply>(dividend, scale), reciprocal);
}

/// Whether a library node reads the map's transient: a user's, or else a product.
constexpr bool feeds_library(const graph& g, const node& map, bool is_users) {
    if (g.arrays[g.target_of(map)].where != storage::transient) return false;
    for (const node& entry : g.nodes)
        if (entry.kind == node_kind::library && library::user::is(entry) == is_users &&
            reads(g, entry, g.target_of(map)))
            return true;
    return false;
}

constexpr int invert_divisors(graph& g) {
    int changes = 0;
    for (node& map : g.nodes) {
        if (!map.is_plain_map() || g.arrays[g.target_of(map)].pinned || is_small(map.counts, 64)) continue;
        // A single sweep waits for memory, not for the divider, unless a GEMM takes its rows from the cache.
        const bool is_prologue = feeds_library(g, map, false);
        if (map.depth == 0 && !is_prologue) continue;
        // A user's node may round or compare.
        if (feeds_library(g, map, true)) continue;
        const list<bool> found =
            invertible_divisions(map.body, is_prologue ? bit(map.counts.size - 1) : map.all_axes());
        if (!found.contains(true)) continue;
        const substitution unchanged;
        tasklet_builder builder(g);
        list<int> ids(map.body.size());
        for (int n = 0; n < ids.size(); ++n) {
            const step& entry = map.body[n];
            ids[n] = found[n] ? quotient_by_products(builder, ids[entry.operands[0]], ids[entry.operands[1]],
                                                     literal_in(map.body, entry.operands[1]))
                              : builder.copy(entry, ids, unchanged);
        }
        builder.install(map, ids);
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
