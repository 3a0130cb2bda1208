#pragma once

// A group as the code that all groups share sees it.

#include <memlet/host/map/driver.hpp>

#include <cstddef>
#include <cstdint>
#include <span>

namespace memlet::detail::host::inline MEMLET_ISA {

/// Strips narrower than this defeat the hardware's prefetching.
inline constexpr std::int64_t narrowest_strip = 512;

/// A member along one axis of its group.
struct member_axis {
    int own;         // the member's axis
    int first, last; // how far it reaches from the ends of a tile
    bool is_row;
    std::int64_t granule;
    std::int64_t least_size, least_size_if_repacked;
    bool is_row_of_product = false; // a GEMM's needs are for all such axes together
};

/// So many bytes for each point of some axes.
struct traffic {
    bit_set axes = 0;
    double bytes = 0;
};

/// What a member is told of the tiles before the first.
struct tile_shape {
    const std::int64_t* sizes;
    bool is_whole_share; // so whatever a GEMM packs serves only once
};

struct member_code {
    const member_axis* axes;
    int depth;
    bit_set own_axes;    // those that tiles do not cut
    double point_cost;   // in additions of floats
    traffic streamed[2]; // for one point of the group
    count_reader* count;
    part_kernel* run_tile; // its `results` are the member's own memory, if it has any

    // A map.
    const map_code* map = nullptr;
    bool is_privatised = false;  // tiles cut an axis that it reduces, so each thread has totals of its own
    bool has_total_rows = false; // those totals are rows, which each tile has to go through
    bool is_read = false;        // by another member
    bool looks_ahead = false;

    // A GEMM.
    traffic packed{};        // an operand that it must pack again for each tile...
    double most_packed = 0;  // ...if it has more bytes than this
    bool may_stream = false; // it could instead read that in place, and pack its rows
    traffic totals{};        // that each thread keeps, if tiles cut its terms
    std::int64_t (*scratch_bytes)(const void* frame, int threads) = nullptr;
    void (*run_whole)(const void* frame, std::byte* scratch, int threads) = nullptr;

    // For a member with memory that each thread keeps from tile to tile.
    std::int64_t (*own_bytes)(const void* frame, tile_shape tile) = nullptr;
    void (*start)(const void* frame, tile_shape tile, std::byte* own) = nullptr;
    void (*finish)(const void* frame, const std::byte* own, int parts, std::int64_t spacing) = nullptr;
};

/// An array that holds one tile, in a thread's copy of the frame.
struct tile_array {
    void** data;
    std::int64_t *origin, *extents, *strides;
    int rank, unit_axis;
    std::int64_t element_bytes;
    const int* axes; // its own for each axis of the group
    int writer;      // which member
};

struct group_code {
    using frame_user = void(const void* context, const void* frame, std::span<const tile_array> tiles);

    int depth;
    const std::int64_t* fixed_sizes; // null unless the schedule sets them
    std::span<const member_code> members;
    count_reader* count;
    /// Calls `use` with a copy of the frame, in which the arrays of tiles have their whole extents.
    void (*with_copy)(const void* frame, frame_user* use, const void* context);
};

} // namespace memlet::detail::host::inline MEMLET_ISA
