#pragma once

// The arrays of a graph, and the memlets that name their elements.

#include <memlet/graph/axis.hpp>
#include <memlet/support/containers.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/symbolic/affine.hpp>

#include <cstdint>

namespace memlet::detail {

enum class storage : std::uint8_t {
    argument,
    result,    // made by the call and returned
    transient, // in the workspace
    tile,      // one tile's worth for each thread of a group
    table,     // constant
};

/// What the schedule asks for a transient.
enum class wish : std::uint8_t { none, kept, inlined };

/// A transient lives from its first writer to the end of the scope around that, and its extents are evaluated there.
struct array {
    storage where = storage::transient;
    dtype type = dtype::float32;
    coordinates extents;
    int unit_axis = none;   // the axis known to have stride 1
    bool written = false;   // for an argument: the kernel assigns to it
    bool by_value = false;  // for an argument: it is a scalar, so it aliases nothing
    int number = 0;         // for an argument: its place among the caller's, from 1...
    int member = 0;         // ...and likewise among the leaves of a tuple or struct, else 0
    bool pinned = false;    // all readers must see the very same bits, so it is never computed twice
    bool is_fixed = false;  // it is the same in every run of a prepared kernel
    bool is_loaded = false; // affine expressions read it, so it is neither inlined nor replaced by another
    bool is_padded = false; // it may be read at 0 along an empty axis, where it holds any value
    bool keeps_its_layout = false;
    bool is_recomputed = false; // so that an equal one need not be kept; the two are never merged
    wish wanted = wish::none;
    int slot = none;          // for a transient: its place in the workspace; for a table: in the graph's constants
    axis_list tiled_axes{};   // for a tile: the axis that each axis of its group runs along
    int name = none;          // which of the program's named values it holds
    int first_sibling = none; // for a member of an array of structs: the array of the first

    constexpr int rank() const { return extents.size; }
    constexpr bool operator==(const array&) const = default;
};

/// A memlet: the element of an array that a node touches at each point of its axes.
struct memlet_entry {
    int array = none;
    coordinates subscripts;
    bit_set axes = 0; // those that the subscripts mention
    bit_set context = 0;

    constexpr std::uint64_t hash() const {
        std::uint64_t hash = hash_step(0, array);
        for (const affine& expr : subscripts)
            hash = hash_step(hash, expr.constant) + (static_cast<std::uint64_t>(expr.terms) * 31);
        return hash;
    }
    constexpr bool operator==(const memlet_entry& other) const {
        return array == other.array && subscripts == other.subscripts;
    }
};

} // namespace memlet::detail
