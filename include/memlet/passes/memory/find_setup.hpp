#pragma once

// Marks the work that needs only fixed arguments, which a prepared kernel does once: whole nodes, and costly parts of
// maps.

#include <memlet/analysis/usage.hpp>
#include <memlet/library/gemm/node.hpp>
#include <memlet/transform/edit.hpp>

namespace memlet::detail::passes {

/// For each instruction, whether it is the same in every run. Affine expressions count as such, since a change in their
/// symbols makes the setup run again.
constexpr list<bool> fixed_instructions(const graph& g, const node& user) {
    list<bool> fixed(user.body.size());
    for (int n = 0; n < user.body.size(); ++n) {
        const instruction& entry = user.body[n];
        fixed[n] = g.symbols.context(entry.value) == 0;
        if (entry.kind == instruction_kind::read) {
            const array& source = g.arrays[g.array_of(entry.code)];
            fixed[n] = (source.is_fixed || source.where == storage::table) && g.memlets[entry.code].context == 0;
        }
        for (const int operand : entry.operands) fixed[n] = fixed[n] && (operand == none || fixed[operand]);
    }
    return fixed;
}

/// The costliest fixed instruction whose table would be no larger than an array that the map reads, or `none`.
constexpr int instruction_to_set_up(const graph& g, const node& map, const list<bool>& fixed) {
    int best = none;
    int most = min_hoisted_cost;
    for (int n = 0; n < map.body.size(); ++n) {
        bool fits = false;
        for (const instruction& entry : map.body)
            fits = fits ||
                   (entry.kind == instruction_kind::read && (map.body[n].axes & ~determined_axes(g, entry.code)) == 0);
        if (const int cost = fixed[n] && fits ? cost_of_instruction(map.body, n) : 0; cost > most)
            best = n, most = cost;
    }
    return best;
}

/// Has a library node write a new transient, and returns the map that copies this to where it wrote before.
constexpr node detach_from_target(graph& g, node& producer) {
    const bit_set written = g.memlets[producer.write].axes;
    substitution compacted;
    node copy = producer_over(g, producer, written, false, compacted);
    copy.write = renamed(g, producer.write, compacted);
    producer.write = add_transient(g, g.arrays[g.target_of(producer)].type, producer.counts, written);
    tasklet_builder builder(g);
    copy.body = builder.finish(builder.read(renamed(g, producer.write, compacted)));
    return copy;
}

constexpr int find_setup(graph& g) {
    bool any_fixed = false;
    for (const array& entry : g.arrays) any_fixed = any_fixed || entry.is_fixed;
    int changes = 0;
    for (int position = 0; position < g.nodes.size() && any_fixed; ++position) {
        node& user = g.nodes[position];
        // What follows a check may rely on it.
        if (user.kind == node_kind::check && user.depth == 0) break;
        if (!user.writes() || user.has_effects || user.depth > 0 || context_of(g, user) != 0) continue;
        const list<bool> fixed = fixed_instructions(g, user);
        const int target = g.target_of(user);
        const bool is_fixed = !fixed.contains(false) && !user.accumulates;
        if (is_fixed && g.arrays[target].where == storage::transient &&
            usage_of_arrays(g)[target].writers.size() == 1) {
            user.placed = placement::setup;
            for (const int memlet : user.outputs()) g.arrays[g.array_of(memlet)].is_fixed = true;
            ++changes;
            continue;
        }
        if (is_fixed && user.kind == node_kind::library && !library::gemm::is_lower_triangle(user)) {
            list<node> copy;
            copy.push(detach_from_target(g, user));
            splice(g, position + 1, position + 1, copy);
            --position;
            continue;
        }
        const int id =
            user.kind == node_kind::map && is_rectangular(g, user) ? instruction_to_set_up(g, user, fixed) : none;
        if (id == none) continue;
        list<node> producer;
        producer.push(extract_instruction(g, user, id));
        splice(g, position, position, producer);
        --position;
    }
    return changes;
}

} // namespace memlet::detail::passes
