#pragma once

// What a pass decided, and why, for `explain`.

#include <memlet/support/isa.hpp>

#include <cstdint>

namespace memlet::detail {

enum class attempt : std::uint8_t {
    loop_to_map,
    state_fusion,
    state_fission,
    inlining,
    grouping,
    tiling,
    persistence,
    persistent_branch,
    lifting,
};

/// Why something was left as it was.
enum class obstacle : std::uint8_t {
    none,
    carried_value,
    reordered_access,
    other_iterations,
    shared_local,
    library_operand,
    large_tasklet,
    read_repeatedly,
    costly,
    exact_bits,
    input_changes,
    other_scope,
    kept,
    other_rows,
    other_readers,
    wide_halo,
    calls_library,
    sized_by_data,
    sized_by_open_loop,
    may_be_empty,
    scheduled,
    ragged,
    tiny,
    irregular_target,
    no_semiring,
    unsuited_to_cublas,
    no_two_matrices,
    full_group,
    untileable,
    misaligned,
    whole_matrices,
    spoils_tiles,
    in_cache,
};

/// Why it was not.
enum class motive : std::uint8_t { none, same_data, read_once, cheap, asked_for, shared_rows, near_rows };

struct remark {
    attempt tried = attempt::loop_to_map;
    obstacle reason = obstacle::none;
    int line = 0;
    int array = -1; // that the reason is about
    motive gain = motive::none;
    int operation = -1; // of a map: its last, or its combiner
    bool is_reduction = false;
    bool is_library = false;

    constexpr bool operator==(const remark&) const = default;
};

} // namespace memlet::detail
