#pragma once

// When it pays to compute a transient inside its readers. Both fusion passes decide by this.

#include <memlet/graph/analysis.hpp>
#include <memlet/graph/rewrite.hpp>

#include <cstdint>

namespace memlet::detail::passes {

enum class reader_kinds : std::uint8_t { element_wise, with_reductions };

/// Larger tasklets spill registers and compile slowly, and a group joins their maps in cache anyway.
inline constexpr int max_fused_steps = 160;
/// The additions at each point that are worth a round trip through memory...
inline constexpr int cost_of_a_transient = 24;
/// ...and those worth one through the cache, which is what a group makes of a transient that several maps read.
inline constexpr int cost_of_a_tile = 4;

/// Whether a compiler could fuse the last rounding of a tasklet into a reader's addition.
constexpr bool ends_in_real_product(const tasklet& body) {
    int last = body.size() - 1;
    while (body[last].is(ops::code<ops::negate>)) last = body[last].operands[0];
    return body[last].is(ops::code<ops::multiply>) && kind_of(body[last].type) == number_kind::real;
}

constexpr bool inlining_pays(const graph& g, const list<usage>& uses, const node& producer, reader_kinds allowed) {
    const int transient = g.target_of(producer);
    const int cost = arithmetic_cost(producer.body);
    int streams = 0;
    for (const step& entry : producer.body)
        streams += entry.kind == step_kind::read && entry.axes == producer.all_axes() ? 1 : 0;

    int sites = 0;
    bool feeds_extreme = false;
    bool repeats = false; // a reader takes one element at several of its points
    for (const int position : uses[transient].readers) {
        const node& reader = g.nodes[position];
        if (reader.kind != node_kind::map || (reader.is_reduction() && allowed == reader_kinds::element_wise))
            return false;
        int own_sites = 0;
        for (const step& entry : reader.body) {
            if (entry.kind != step_kind::read || g.array_of(entry.code) != transient) continue;
            ++own_sites;
            repeats = repeats || determined_axes(g, entry.code) != reader.all_axes();
        }
        if (reader.body.size() + (own_sites * producer.body.size()) > max_fused_steps) return false;
        sites += own_sites;
        feeds_extreme =
            feeds_extreme || reader.combiner == ops::code<ops::min> || reader.combiner == ops::code<ops::max>;
    }
    if (producer.body.size() == 1 || producer.body.back().axes == 0) return !repeats || producer.body.size() <= 2;
    if (repeats) return false;
    if (sites == 1) return true;
    // In `t - max_of(t)` both must see the same t, or the largest difference is not 0 and its exp may overflow.
    if (feeds_extreme && ends_in_real_product(producer.body)) return false;
    if (uses[transient].readers.size() == 1) return (sites - 1) * (cost + streams) <= cost_of_a_transient;
    return cost <= cost_of_a_tile && streams <= 2;
}

constexpr int inline_producers(graph& g, reader_kinds allowed) {
    list<usage> uses = usage_of_arrays(g);
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        const node& producer = g.nodes[position];
        if (!producer.is_plain_map()) continue;
        const int transient = g.target_of(producer);
        if (sole_producer(g, uses, transient) != position || g.arrays[transient].pinned) continue;
        if (inlining_pays(g, uses, producer, allowed) && inline_producer(g, uses, position)) ++changes;
    }
    sweep_removed_nodes(g);
    return changes;
}

} // namespace memlet::detail::passes
