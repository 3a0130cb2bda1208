#pragma once

// The decisions of the passes, as sentences.

#include <memlet/inspect/subject.hpp>

#include <string>

namespace memlet::detail {

std::string obstacle_text(const a_subject auto& shown, const remark& note) {
    const std::string name = note.array == none ? "a local" : shown.array_names[note.array];
    switch (note.reason) {
    case obstacle::carried_value: return "one iteration may depend on another through " + name;
    case obstacle::reordered_access: return "that would reorder accesses to " + name;
    case obstacle::other_iterations: return "their iterations may differ";
    case obstacle::shared_local: return "both parts use " + name;
    case obstacle::library_operand: return "a library node needs it in memory";
    case obstacle::large_tasklet: return "the tasklet would be too large";
    case obstacle::read_repeatedly: return "each element is read at many points";
    case obstacle::costly: return "computing it for each use costs more than storing it";
    case obstacle::exact_bits: return "all its readers must see the very same bits";
    case obstacle::input_changes: return "its input is overwritten before it has been read";
    case obstacle::other_scope: return "it is read inside a loop or branch";
    case obstacle::kept: return "the schedule stores it";
    case obstacle::other_rows: return "its readers need rows at no fixed distance from their own";
    case obstacle::other_readers: return "it is also read elsewhere";
    case obstacle::wide_halo: return "too much of it would be computed twice";
    case obstacle::calls_library: return "it calls cuBLAS from the host";
    case obstacle::sized_by_data: return "the size of " + name + " comes from data";
    case obstacle::sized_by_open_loop: return "the size of " + name + " follows a loop whose count comes from data";
    case obstacle::may_be_empty: return "it is padded, and so read even if it has no elements";
    case obstacle::scheduled: return "the schedule tiles or orders its loops";
    case obstacle::ragged: return "the range of one index depends on another";
    case obstacle::tiny: return "it is known to be so small that a map is faster";
    case obstacle::irregular_target: return "its results do not lie at even strides";
    case obstacle::no_semiring: return "no GEMM has its operations in its type";
    case obstacle::unsuited_to_cublas: return "cuBLAS only sums products of reals and complex numbers";
    case obstacle::no_two_matrices: return "it lacks two factors that each have an index of the result to themselves";
    case obstacle::full_group: return "the group is full";
    case obstacle::untileable: return "it cannot run a tile at a time";
    case obstacle::misaligned: return "it does not go through " + name + " row by row as they do";
    case obstacle::whole_matrices: return "the tiles would not cut the rows of a GEMM";
    case obstacle::spoils_tiles: return "the tiles would no longer be whole rows";
    case obstacle::in_cache: return "its data are in cache already";
    case obstacle::none: break;
    }
    return "";
}

inline std::string motive_text(motive gain) {
    switch (gain) {
    case motive::same_data: return "they run alike, over the same data or on the same condition";
    case motive::read_once: return "each element is read once";
    case motive::cheap: return "computing it for each use costs less than storing it";
    case motive::asked_for: return "the schedule asks for it";
    case motive::shared_rows: return "they go through the same rows";
    case motive::near_rows: return "they need only rows near their own";
    case motive::none: break;
    }
    return "";
}

std::string outcome_text(const a_subject auto& shown, const remark& note) {
    const bool is_made = note.reason == obstacle::none;
    const std::string operation = note.operation == none ? "" : shown.name_of_operation(note.operation);
    const std::string map = note.is_library     ? "the library node"
                            : operation.empty() ? "a map"
                            : note.is_reduction ? "the reduction by " + operation
                                                : "the map that ends in " + operation;
    switch (note.tried) {
    case attempt::loop_to_map: return "the loop stays sequential";
    case attempt::state_fusion:
        return is_made ? "the loop or branch is fused with the one before it"
                       : "the loop is not fused with the one before it";
    case attempt::state_fission: return "the loop is not split";
    case attempt::inlining: return map + (is_made ? " is" : " is not") + " inlined into its readers";
    case attempt::grouping: return map + (is_made ? " shares" : " does not share") + " tiles with the maps before it";
    case attempt::lifting: return map + " is not a GEMM";
    case attempt::persistence: return "the loop is not one persistent kernel";
    case attempt::persistent_branch: return "the branch is not in a persistent kernel";
    case attempt::tiling: break;
    }
    return map + (is_made ? " is" : " is not") + " computed in the tiles of its readers";
}

std::string remark_text(const a_subject auto& shown, const remark& note) {
    return (note.line == 0 ? "" : "line " + std::to_string(note.line) + ": ") + outcome_text(shown, note) + ": " +
           obstacle_text(shown, note) + motive_text(note.gain);
}

} // namespace memlet::detail
