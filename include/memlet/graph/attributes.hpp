#pragma once

// The kinds of node, and what each has that the others do not.

#include <memlet/graph/schedule.hpp>
#include <memlet/support/containers.hpp>
#include <memlet/support/limits.hpp>

#include <cstdint>

namespace memlet::detail {

enum class node_kind : std::uint8_t {
    removed, // only while a pass runs
    map,
    library,
    group,   // a tiled scope: its members run one after another on each tile of its axes
    check,   // a check that could not be made before the call; its instructions are the affine expressions of one
    barrier, // the threads of a persistent kernel wait for each other
    // Scopes hold the deeper nodes that follow them. Each has one count.
    loop,
    branch, // runs once if its count is 1
    repeat, // runs, and runs again if its count is then 1
};

/// For the tile from b up to e, a member runs from b + first up to e + last, as far as its own count goes.
struct halo {
    int first = 0, last = 0;

    constexpr bool operator==(const halo&) const = default;
};

/// What a map is to the nodes around it, where that tells the host how to treat memory. None changes a result.
enum class map_role : std::uint8_t {
    plain,
    border,      // it covers only a few layers of its array
    prefetching, // its loop takes long arrays in short chunks, too far apart in time for the hardware to fetch ahead
    in_cache,    // it works on a tile that stays in the cache, so no store need pass that by
    strip,       // it works on a strip of a batch, of at most `max_strip_length` points
    staging_in,  // it copies rows of the batch to such a strip...
    staging_out, // ...or back
};

inline constexpr int max_strip_length = 1024;

/// How the threads of a device share the ordered axes of a map.
enum class ordering : std::uint8_t {
    in_order,  // they do not
    atomic,    // each point combines its term with the target in one indivisible instruction
    last_wins, // the last point for each element stores, since none reads the target
    scan,      // each result combines the one before it with its term; sums of floats carry a total in double
};

struct map_attributes {
    map_role role = map_role::plain;
    ordering shared_as = ordering::in_order;
    bool writes_each_once = false; // no two of its points meet in an element, though its subscripts may not show it
    int term = none;               // the instruction that an atomic map, a scan or a scatter combines with the target
    small_list<halo, max_tiled_axes> halos{}; // for a member of a group that computes just what its readers need

    constexpr bool operator==(const map_attributes&) const = default;
};

using input_list = small_list<int, 15>;
inline constexpr int max_attributes = 3;
inline constexpr int max_outputs = 4;

struct library_attributes {
    int tag = none;                  // of its descriptor
    input_list inputs{};             // the instructions of its tasklet that are its operands
    int constants[max_attributes]{}; // the values of its descriptor's attributes
    // Its further results. Each is all of a transient that no other node writes.
    small_list<int, max_outputs - 1> more_writes{};

    constexpr bool operator==(const library_attributes&) const = default;
};

struct group_attributes {
    int members = 0;             // how many of the following nodes it holds
    tile_size_list tile_sizes{}; // those that the schedule sets
    bool prefetches = false;     // its last member did when it was formed, so one map made of them all should

    constexpr bool operator==(const group_attributes&) const = default;
};

struct check_attributes {
    int site = none; // what its message names

    constexpr bool operator==(const check_attributes&) const = default;
};

/// Why a scope is there.
enum class scope_role : std::uint8_t {
    plain,
    cached_tiles, // all that one iteration touches fits in the cache
    time_blocks,  // time tiling made it, so its iterations depend on each other
    expansion,    // it stands for a part of a library node, so the user never wrote it
    alternative,  // one of two ways to do the same work, of which the call's extents choose
    per_element,  // it repeats while any element is active, and an iteration leaves all others as they are
};

/// Of a loop, branch or repeat.
struct scope_attributes {
    int counter = none; // a loop's slot
    scope_role role = scope_role::plain;

    constexpr bool operator==(const scope_attributes&) const = default;
};

/// The attributes of one kind. A compiler's constant evaluation pays for each member that it makes or copies, and of a
/// union only for those in use.
union node_attributes {
    map_attributes map;
    library_attributes library;
    group_attributes group;
    check_attributes check;
    scope_attributes scope;

    constexpr node_attributes() : map{} {}
    constexpr explicit node_attributes(const library_attributes& own) : library(own) {}
    constexpr explicit node_attributes(const group_attributes& own) : group(own) {}
    constexpr explicit node_attributes(const check_attributes& own) : check(own) {}
    constexpr explicit node_attributes(const scope_attributes& own) : scope(own) {}
};

} // namespace memlet::detail
