#pragma once

// When it pays to compute a transient inside its readers. Both fusion passes decide by this.

#include <memlet/analysis/usage.hpp>
#include <memlet/passes/simplify/remove_dead_code.hpp>
#include <memlet/transform/edit.hpp>

#include <cstdint>

namespace memlet::detail::passes {

enum class reader_kinds : std::uint8_t { element_wise, with_reductions };

/// Larger tasklets spill registers and compile slowly, and a group joins their maps in cache anyway.
inline constexpr int max_fused_instructions = 160;
/// Where the schedule asks for it.
inline constexpr int max_forced_instructions = 640;

/// One of the two is `none`.
struct verdict {
    obstacle reason = obstacle::none;
    motive gain = motive::none;
};

/// How the readers of a transient use it.
struct readership {
    int sites = 0;
    int largest_tasklet = 0; // after inlining
    bool has_library = false, has_reduction = false;
    bool repeats = false; // a reader takes one element at several of its points

    constexpr readership(const graph& g, const list<int>& readers, const node& producer) {
        for (const int position : readers) {
            const node& reader = g.nodes[position];
            int size = reader.body.size();
            for (const instruction& entry : reader.body) {
                if (entry.kind != instruction_kind::read || g.array_of(entry.code) != g.target_of(producer)) continue;
                ++sites;
                size += producer.body.size();
                repeats = repeats || determined_axes(g, entry.code) != reader.all_axes();
            }
            largest_tasklet = size > largest_tasklet ? size : largest_tasklet;
            has_library = has_library || reader.kind != node_kind::map;
            has_reduction = has_reduction || reader.is_reduction();
        }
    }
};

constexpr verdict weigh_inlining(const graph& g, const node& producer, const readership& users, int readers) {
    const array& transient = g.arrays[g.target_of(producer)];
    const auto because = [](motive gain) { return verdict{obstacle::none, gain}; };
    if (transient.wanted == wish::kept) return {obstacle::kept};
    if (users.has_library) return {obstacle::library_operand};
    if (users.largest_tasklet > (transient.wanted == wish::inlined ? max_forced_instructions : max_fused_instructions))
        return {obstacle::large_tasklet};
    const bool is_trivial = producer.body.size() == 1 || producer.body.back().axes == 0;
    if (transient.pinned) return {obstacle::exact_bits};
    if (transient.wanted == wish::inlined) return because(motive::asked_for);
    if (users.repeats && (!is_trivial || producer.body.size() > 2)) return {obstacle::read_repeatedly};
    if (users.sites == 1 && !users.repeats) return because(motive::read_once);
    const int cost = arithmetic_cost(producer.body);
    const bool is_cheap = readers == 1 ? (users.sites - 1) * (cost + streams_of(producer)) <= cost_of_a_transient
                                       : cost <= cost_of_a_tile && streams_of(producer) <= 2;
    return is_trivial || is_cheap ? because(motive::cheap) : verdict{obstacle::costly};
}

constexpr int inline_producers(graph& g, reader_kinds allowed) {
    list<usage> uses = usage_of_arrays(g);
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        const node& producer = g.nodes[position];
        if (!producer.is_plain_map() || sole_producer(g, uses, g.target_of(producer)) != position) continue;
        const list<int>& readers = uses[g.target_of(producer)].readers;
        const readership users(g, readers, producer);
        if (users.has_reduction && allowed == reader_kinds::element_wise) continue;
        verdict found = weigh_inlining(g, producer, users, readers.size());
        if (found.reason == obstacle::none) found.reason = inline_producer(g, uses, position);
        if (found.reason == obstacle::none) {
            g.note(producer, attempt::inlining, obstacle::none, found.gain);
            ++changes;
        } else if (allowed == reader_kinds::with_reductions) { // the last chance
            g.note(producer, attempt::inlining, found.reason);
        }
    }
    sweep_removed_nodes(g);
    // The sizes of transients that are gone may have been computed by maps.
    if (changes > 0 && g.has_context()) remove_dead_code(g);
    return changes;
}

} // namespace memlet::detail::passes
