#pragma once

// The dataflow graph: an ordered tree of nodes over arrays. Edges are not stored; they follow from the memlets.

#include <memlet/graph/fault.hpp>
#include <memlet/ops/registry.hpp>
#include <memlet/support/containers.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/symbolic/affine.hpp>
#include <memlet/symbolic/ranges.hpp>

#include <cstdint>
#include <string_view>

namespace memlet::detail {

inline constexpr int none = -1;

/// One form for each axis of an array.
using coordinates = small_list<affine, max_rank>;
using axis_list = small_list<int, max_axes>;

enum class storage : std::uint8_t {
    argument,
    result,    // made by the call and returned
    transient, // in the workspace
    tile,      // one tile's worth for each thread of a group
};

struct array {
    storage where = storage::transient;
    dtype type = dtype::float32;
    coordinates extents;
    int unit_axis = none;   // the axis known to have stride 1
    bool written = false;   // for an argument: the kernel assigns to it
    bool by_value = false;  // for an argument: it is a scalar, so it aliases nothing
    int number = 0;         // for an argument: its place among the caller's, from 1...
    int member = 0;         // ...and likewise inside a tuple, else 0
    bool pinned = false;    // all readers must see the very same bits, so it is never computed twice
    int slot = none;        // for a transient: its place in the workspace
    axis_list tiled_axes{}; // for a tile: the axis that each axis of its group runs along

    constexpr int rank() const { return extents.size; }
};

/// A memlet: the element of an array that a node touches at each point of its axes.
struct access {
    int array = none;
    coordinates subscripts;
    bit_set axes = 0; // those that the subscripts mention

    constexpr std::uint64_t hash() const {
        std::uint64_t hash = hash_step(0, array);
        for (const affine& form : subscripts) hash = hash_step(hash, form.constant + (form.terms * std::int64_t{31}));
        return hash;
    }
    constexpr bool operator==(const access& other) const {
        return array == other.array && subscripts == other.subscripts;
    }
};

enum class step_kind : std::uint8_t { read, constant, symbolic, apply };

/// One operation of a tasklet. Its operands are earlier steps, already in the type that it computes in.
struct step {
    step_kind kind = step_kind::constant;
    dtype type = dtype::int64;
    int code = 0; // apply: the operation; read: the memlet
    int operands[3] = {none, none, none};
    affine value;     // symbolic: the form; constant: the bits of an int64 or double, in `value.constant`
    bit_set axes = 0; // those that its value depends on

    constexpr bool is(int operation) const { return kind == step_kind::apply && code == operation; }

    constexpr std::uint64_t hash() const {
        return hash_step(hash_step(hash_step(hash_step(0, value.constant), code), operands[0]), operands[1]);
    }
    constexpr bool operator==(const step& other) const {
        return code == other.code && operands[0] == other.operands[0] && operands[1] == other.operands[1] &&
               operands[2] == other.operands[2] && kind == other.kind && type == other.type && value == other.value;
    }
};

/// A flat list of steps; the last one is the result.
using tasklet = list<step>;

enum class node_kind : std::uint8_t {
    removed, // only while a pass runs
    map,
    library,
    group, // a tiled scope: its members run one after another on each tile of its axes
};

/// All of a node but its tasklet.
struct node_header {
    node_kind kind = node_kind::map;
    int line = 0;
    loop_counts counts;

    int library = none;        // for a library node: its kind...
    small_list<int, 4> inputs; // ...and the steps of its tasklet that are its operands

    axis_list loop_order; // outermost first, the vector axis last; empty for the axes' own order
    axis_list tiled_axes; // for a member of a group: the axis that each axis of the group runs along
    int members = 0;      // for a group: how many of the following nodes it holds

    int write = none; // the memlet that takes the tasklet's result

    // The points of a map are independent, except along the axes named here.
    bit_set reduced = 0;      // their results are combined, in any order, and the write does not mention them
    int combiner = none;      // the operation that does so, starting from its identity...
    bool accumulates = false; // ...or from what the target holds
    bit_set ordered = 0;      // they run in order, and each point sees what earlier ones wrote

    constexpr bit_set all_axes() const { return first_bits(counts.size); }
    constexpr bool is_plain_map() const { return kind == node_kind::map && combiner == none && ordered == 0; }
    constexpr bool is_reduction() const { return kind == node_kind::map && combiner != none; }
};

struct node : node_header {
    tasklet body;
};

/// Where an extent came from, for messages.
struct axis_origin {
    int array = none;
    int axis = 0;
    bool whole = true; // false for a slice
};

/// Before anything runs, low <= value < high must hold at every point of `counts`.
struct check {
    fault_kind failure = fault_kind::out_of_bounds;
    int line = 0;
    loop_counts counts{};
    affine value{}, low{}, high{1};
    axis_origin origins[2]{};
    affine extents[2]{};
    bool may_broadcast = false; // the extents met in a whole-array expression
};

/// An argument that is only read, and that must be copied at the call if it overlaps a written one.
struct alias_hazard {
    int written = none;
    int read = none;
    bool safe_in_place = false; // unless the two are the very same elements
};

/// A pass, and what its count in a graph's history means.
struct pass_label {
    std::string_view name;
    std::string_view counted;
};

struct graph {
    algebra symbols;
    list<array> arrays; // arguments first, in order
    interned<access> memlets;
    list<node> nodes;
    list<check> checks;
    list<alias_hazard> hazards;
    list<int> history; // for each pass that has run, how many changes it made
    fault mistake;

    constexpr int memlet_at(int array, const coordinates& subscripts) {
        access entry{array, subscripts};
        for (const affine& form : subscripts) entry.axes |= symbols.variables(form);
        return memlets.intern(entry);
    }

    constexpr int array_of(int memlet) const { return memlets[memlet].array; }
    constexpr int target_of(const node& writer) const { return memlets[writer.write].array; }
};

} // namespace memlet::detail
