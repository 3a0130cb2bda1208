#pragma once

// The passes, in order. Each takes a valid graph, leaves a valid one with the same results, and counts its changes.

#include <memlet/passes/lift/attach_epilogues.hpp>
#include <memlet/passes/lift/expand_convolutions.hpp>
#include <memlet/passes/lift/fold_gemm_scaling.hpp>
#include <memlet/passes/lift/lift_conv.hpp>
#include <memlet/passes/lift/lift_gemm.hpp>
#include <memlet/passes/lift/order_contractions.hpp>
#include <memlet/passes/lift/pack_weights.hpp>
#include <memlet/passes/lift/reuse_outputs.hpp>
#include <memlet/passes/lift/tile_pairs.hpp>
#include <memlet/passes/memory/assign_slots.hpp>
#include <memlet/passes/memory/bufferize.hpp>
#include <memlet/passes/memory/cache_read.hpp>
#include <memlet/passes/memory/compute_at_readers.hpp>
#include <memlet/passes/memory/find_alias_hazards.hpp>
#include <memlet/passes/memory/find_setup.hpp>
#include <memlet/passes/memory/fold_recurrences.hpp>
#include <memlet/passes/schedule/apply_schedule.hpp>
#include <memlet/passes/schedule/block_growing_sums.hpp>
#include <memlet/passes/schedule/compact_streams.hpp>
#include <memlet/passes/schedule/form_groups.hpp>
#include <memlet/passes/schedule/guess_extents.hpp>
#include <memlet/passes/schedule/jam_groups.hpp>
#include <memlet/passes/schedule/move_loops_inward.hpp>
#include <memlet/passes/schedule/narrow_integers.hpp>
#include <memlet/passes/schedule/order_loops.hpp>
#include <memlet/passes/schedule/parallelise_loops.hpp>
#include <memlet/passes/schedule/privatise_scatters.hpp>
#include <memlet/passes/schedule/pull_producers.hpp>
#include <memlet/passes/schedule/skip_idle_trips.hpp>
#include <memlet/passes/schedule/tile_time.hpp>
#include <memlet/passes/schedule/unroll_and_jam.hpp>
#include <memlet/passes/schedule/vectorise_batches.hpp>
#include <memlet/passes/simplify/fuse_maps.hpp>
#include <memlet/passes/simplify/fuse_reductions.hpp>
#include <memlet/passes/simplify/fuse_states.hpp>
#include <memlet/passes/simplify/gather_factors.hpp>
#include <memlet/passes/simplify/hoist.hpp>
#include <memlet/passes/simplify/hoist_from_maps.hpp>
#include <memlet/passes/simplify/loops_to_maps.hpp>
#include <memlet/passes/simplify/masks_to_ranges.hpp>
#include <memlet/passes/simplify/remove_copies.hpp>
#include <memlet/passes/simplify/remove_dead_code.hpp>
#include <memlet/passes/simplify/remove_dead_stores.hpp>
#include <memlet/passes/simplify/share.hpp>
#include <memlet/passes/simplify/split_states.hpp>
#include <memlet/passes/simplify/split_windows.hpp>
#include <memlet/passes/simplify/substitute_symbols.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>

namespace memlet::detail::passes {

enum class side : std::uint8_t { any, host, device };

struct pass {
    std::string_view name;
    pass_function run;        // a device brings its own, so that programs without one need not parse them
    std::string_view counted; // what its count of changes means
    side served = side::any;
    bool optimises = true; // the others cannot be turned off

    constexpr bool serves(const pass_options& asked) const {
        return served != (asked.target.is_device ? side::host : side::device);
    }
};

inline constexpr pass pipeline[] = {
    {"substitute_symbols", substitute_symbols, "symbols and scopes made constant"},
    {"remove_dead_code", remove_dead_code, "unused maps dropped"},
    {"remove_copies", remove_copies, "copies removed"},
    {"remove_dead_stores", remove_dead_stores, "unread writes dropped"},
    {"hoist", hoist, "maps moved out of loops"},
    {"share", share, "repeated maps shared, and unread rows dropped"},
    {"split_states", split_states, "loops split"},
    {"loops_to_maps", loops_to_maps, "loops made maps"},
    {"fuse_states", fuse_states, "loops and branches fused"},
    {"compute_at_readers", compute_at_readers, "transients of which only the picked elements may be computed"},
    {"masks_to_ranges", masks_to_ranges, "masked terms left out", side::host},
    {"lift_attention", nullptr, "attention made one node", side::device},
    {"lift_conv", lift_conv, "sums lifted to convolutions"},
    {"order_contractions", order_contractions, "sums of products put in order"},
    {"tile_pairs", tile_pairs, "chains of products over pairs run by tiles", side::host},
    {"lift_gemm", lift_gemm, "sums lifted to GEMM"},
    {"fuse_maps", fuse_maps, "maps fused into their readers"},
    {"fuse_reductions", fuse_reductions, "maps fused with reductions"},
    {"split_windows", split_windows, "windows that share their columns", side::host},
    {"guess_extents", guess_extents, "extents worth a plan of their own", side::host},
    {"fold_gemm_scaling", fold_gemm_scaling, "scalings folded into GEMM"},
    {"reuse_outputs", reuse_outputs, "GEMM results transformed in place"},
    {"expand_convolutions", expand_convolutions, "convolutions made GEMMs or maps", side::any, false},
    {"hoist_from_maps", hoist_from_maps, "parts of maps tabulated"},
    {"find_setup", find_setup, "nodes that need only fixed arguments"},
    {"vectorise_batches", vectorise_batches, "batches whose vectors may run across their items", side::host},
    {"privatise_scatters", privatise_scatters, "scatters given partial results", side::host},
    {"move_loops_inward", move_loops_inward, "loops moved inside parallel axes"},
    {"skip_idle_trips", skip_idle_trips, "loops that end once their mask is empty", side::host},
    {"bufferize", bufferize, "copies back removed"},
    {"tile_time", tile_time, "time loops tiled", side::host},
    {"compact_streams", compact_streams, "loops of pushes made parallel"},
    {"parallelise_loops", parallelise_loops, "loops shared among threads"},
    {"block_growing_sums", block_growing_sums, "sums whose old terms are taken a block of iterations ahead",
     side::host},
    {"fold_recurrences", fold_recurrences, "recurrences that keep only a strip", side::host},
    {"unroll_and_jam", unroll_and_jam, "short axes unrolled, and maps that share a sweep"},
    {"order_loops", order_loops, "loop nests reordered"},
    {"gather_factors", gather_factors, "sums whose steady factors are multiplied first", side::host},
    {"narrow_integers", narrow_integers, "transients and maps in narrower integers"},
    {"apply_schedule", apply_schedule, "maps tiled or ordered as asked", side::host, false},
    {"pack_weights", pack_weights, "fixed operands packed once", side::host},
    {"attach_epilogues", attach_epilogues, "convolutions given an epilogue", side::host},
    {"share_ordered_maps", nullptr, "ordered maps shared among threads", side::device},
    {"split_product_groups", nullptr, "products run by strips with their neighbours", side::device},
    {"attach_product_epilogues", nullptr, "GEMMs given an epilogue", side::device},
    {"find_regions", nullptr, "persistent kernels", side::device},
    {"form_groups", form_groups, "groups formed"},
    {"cache_read", cache_read, "reads transposed first", side::host},
    {"pull_producers", pull_producers, "producers computed by tiles", side::host},
    {"jam_groups", jam_groups, "groups made one loop"},
    {"assign_slots", assign_slots, "transients that reuse workspace", side::any, false},
    {"find_alias_hazards", find_alias_hazards, "pairs of arguments to test for overlap", side::any, false},
    {"place_barriers", nullptr, "barriers", side::device, false},
};

inline constexpr int pass_count = static_cast<int>(std::size(pipeline));
static_assert(pipeline[0].served == side::any);

/// Apart from `pipeline`, so that printing them does not put the passes into the user's program.
inline constexpr auto labels = [] {
    std::array<pass_label, std::size(pipeline)> all{};
    for (std::size_t n = 0; n < all.size(); ++n) all[n] = {pipeline[n].name, pipeline[n].counted};
    return all;
}();

/// The pass with this name, if a schedule may turn it off, or `none`.
constexpr int optional_pass(std::string_view name) {
    for (int n = 0; n < pass_count; ++n)
        if (pipeline[n].optimises && pipeline[n].name == name) return n;
    return none;
}

constexpr void skip_optional_passes(schedule& asked) {
    asked.skipped_passes = {};
    for (int n = 0; n < pass_count; ++n)
        if (pipeline[n].optimises) asked.skipped_passes.push(n);
}

/// The pass with this name, if a user's rewrite may follow it, or `none`. Later ones fix the shape of tasklets.
constexpr int place_for_rewrite(std::string_view name) {
    for (int n = 0; pipeline[n].name != "apply_schedule"; ++n)
        if (pipeline[n].name == name) return n;
    return none;
}

constexpr bool is_finished(const graph& g) { return g.history.size() == pass_count; }

/// Whether the next pass may take far more work than the size of the graph suggests.
constexpr bool may_outgrow(const graph& g) {
    return pipeline[g.history.size()].name == "unroll_and_jam" && has_short_axes(g);
}

/// Returns its count of changes. The passes of the other target that follow it are passed over.
constexpr int run_next_pass(graph& g) {
    const int first = g.history.size();
    int next = first;
    const pass& step = pipeline[next];
    const pass_function run = step.served == side::device ? g.asked.target.pass_named(step.name) : step.run;
    const int changes = g.skipped_passes.contains(next) ? 0 : run(g);
    g.history.push(changes);
    while (++next < pass_count && !pipeline[next].serves(g.asked)) g.history.push(none);
    for (int pass = first; pass < next && !g.extensions.empty(); ++pass) {
        for (int n = 0; n < g.extensions.size(); ++n) {
            if (g.extensions[n].after != pass) continue;
            const int rewritten = g.extensions[n].rewrite(g);
            g.extensions[n].changes = rewritten;
        }
    }
    return changes;
}

} // namespace memlet::detail::passes
