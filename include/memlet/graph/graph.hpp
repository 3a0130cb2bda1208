#pragma once

// The dataflow graph: an ordered tree of nodes over arrays. Edges are not stored; they follow from the memlets.

#include <memlet/graph/diagnostic.hpp>
#include <memlet/graph/remark.hpp>
#include <memlet/graph/schedule.hpp>
#include <memlet/ops/combiners.hpp>
#include <memlet/support/containers.hpp>
#include <memlet/support/dtype.hpp>
#include <memlet/symbolic/affine.hpp>
#include <memlet/symbolic/ranges.hpp>

#include <cstdint>
#include <string_view>

namespace memlet::detail {

using axis_list = small_list<int, max_axes>;
using input_list = small_list<int, 15>;
inline constexpr int max_attributes = 3;
/// Of a library node.
inline constexpr int max_outputs = 4;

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

/// Only a map with several outputs has instructions that write. There the `value` of a read or a write tells accesses
/// at different times apart.
enum class instruction_kind : std::uint8_t { read, constant, symbolic, apply, write };

/// One operation of a tasklet. Its operands are earlier instructions, already in the type that it computes in.
struct instruction {
    instruction_kind kind = instruction_kind::constant;
    dtype type = dtype::int64;
    int code = 0; // apply: the operation; read or write: the memlet
    int operands[3] = {none, none, none};
    affine value;     // symbolic: the affine expression; constant: the bits of an int64 or double, in `value.constant`
    bit_set axes = 0; // those that its value depends on
    bool is_rounded = false; // it has several readers, so none may fuse it into an addition
    int combiner = none;     // write: combines its operand along the map's reduced axes, perhaps in a wider type

    constexpr bool is(int operation) const { return kind == instruction_kind::apply && code == operation; }

    constexpr bool is_result_of_call() const { return kind == instruction_kind::apply && ops::result_with(code) >= 0; }
    constexpr bool is_operand_list() const { return kind == instruction_kind::apply && ops::is_operand_list(code); }

    /// Whether a compiler could fuse its last rounding into an addition that reads it.
    constexpr bool may_be_fused() const {
        return kind == instruction_kind::apply && (type == dtype::float32 || type == dtype::float64) &&
               (code == ops::code<ops::multiply> || ops::is_user_function(code));
    }

    constexpr std::uint64_t hash() const {
        return hash_step(hash_step(hash_step(hash_step(0, value.constant), code), operands[0]), operands[1]);
    }
    constexpr bool operator==(const instruction& other) const {
        return code == other.code && operands[0] == other.operands[0] && operands[1] == other.operands[1] &&
               operands[2] == other.operands[2] && kind == other.kind && type == other.type && value == other.value;
    }
};

/// A flat list of instructions; the last one is the result.
using tasklet = list<instruction>;

using operand_list = small_list<int, ops::max_function_operands>;

/// The instructions that the one at `id` lists; or just that, if it is no list.
constexpr operand_list listed_by(const instruction* body, int id) {
    if (!body[id].is_operand_list()) return {{id}, 1};
    operand_list all = listed_by(body, body[id].operands[0]);
    all.push(body[id].operands[1]);
    return all;
}

/// Has all readers of an instruction see the same bits.
constexpr void round_once(tasklet& body, int id) {
    while (body[id].is(ops::code<ops::negate>) ||
           (body[id].is(ops::code<ops::cast>) && body[body[id].operands[0]].type == body[id].type))
        id = body[id].operands[0];
    body[id].is_rounded = body[id].may_be_fused();
}

/// Has a tasklet give the same bits wherever it is computed.
constexpr void round_all(tasklet& body) {
    for (instruction& entry : body) entry.is_rounded = entry.may_be_fused();
}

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

/// How the host runs the axes of a map. None changes a result.
enum class loop_mapping : std::uint8_t {
    automatic,   // vectors go along the innermost axis, unless the call's extents and strides suit another better
    as_ordered,  // they always do
    border,      // likewise; the map covers only a few layers of its array
    serial,      // it has so few points that neither vectors nor threads pay
    prefetching, // its loop takes long arrays in short chunks, too far apart in time for the hardware to fetch ahead
    in_cache,    // as `automatic`, on a tile that stays in the cache, so no store need pass that by
    strip,       // vectors run along a strip of a batch, of at most `max_strip_length` points
    staging_in,  // it copies rows of the batch to such a strip...
    staging_out, // ...or back
};

inline constexpr int max_strip_length = 1024;

/// How the threads of a device share the ordered axes of a map.
enum class ordering : std::uint8_t {
    in_order,  // they do not
    atomic,    // each point combines its term with the target in one indivisible instruction
    last_wins, // the last point for each element stores, since none reads the target
    scan,      // each result combines the one before it with its term
};

/// Who runs a node, and when.
enum class placement : std::uint8_t {
    call,     // each call does
    setup,    // a prepared kernel runs it once; its target is fixed
    resident, // the threads of a persistent kernel do, with its resident neighbours
    solo,     // one of those does, the same for all such nodes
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

/// All of a node but its tasklet.
struct node_header {
    node_kind kind = node_kind::map;
    placement placed = placement::call;
    int line = 0;
    int depth = 0; // how many scopes hold it

    // Its axes. The points of a map are independent, except along the axes named here.
    loop_counts counts;
    bit_set reduced = 0;  // their results are combined, in any order, and the write does not mention them
    bit_set ordered = 0;  // they run in order, and each point sees what earlier ones wrote
    axis_list loop_order; // outermost first, the vector axis last; empty for the axes' own order
    axis_list named_axes; // the axis, or `none`, for each index that the schedule tiles, then for each that it orders

    // Its outputs.
    int write = none; // the memlet that takes the tasklet's result
    // A map's outputs are all instructions of its tasklet. That ends with `write`, which combines if any does.
    bool writes_in_tasklet = false;
    // A library node's further results. Each is all of a transient that no other node writes.
    small_list<int, max_outputs - 1> more_writes;
    int combiner = none;      // the operation that combines along reduced axes, starting from its identity...
    bool accumulates = false; // ...or from what the target holds, which it leaves alone if it has no terms

    // The caller can tell that it runs. So it runs as often as written, in order and on the calling thread, and finds
    // every argument as the statements before it have left that.
    bool has_effects = false;

    // For a map.
    loop_mapping mapping = loop_mapping::automatic;
    ordering shared_as = ordering::in_order;
    bool writes_each_once = false; // no two of its points meet in an element, though its subscripts may not show it
    int term = none;               // the instruction that an atomic map, a scan or a scatter combines with the target

    // For a library node.
    int library = none;                  // its kind
    input_list inputs;                   // the instructions of its tasklet that are its operands
    int attributes[max_attributes] = {}; // the constants that its kind's descriptor lists

    // For a scope.
    int counter = none;       // a loop's slot
    bool is_parallel = false; // a loop's iterations are independent
    scope_role role = scope_role::plain;

    // For a group, and for its members.
    int members = 0;                        // how many of the following nodes it holds
    tile_size_list tile_sizes;              // those that the schedule sets
    axis_list tiled_axes;                   // the member's axis that each axis of the group runs along
    small_list<halo, max_tiled_axes> halos; // for a member that computes just what its readers need of a tile

    int site = none; // for a check

    constexpr bool operator==(const node_header&) const = default;
    constexpr bool is_setup() const { return placed == placement::setup; }
    constexpr bool is_resident() const { return placed >= placement::resident; }
    constexpr bool is_solo() const { return placed == placement::solo; }
    constexpr bit_set all_axes() const { return first_bits(counts.size); }
    constexpr int axis_at(int level) const { return loop_order.size == 0 ? level : loop_order[level]; }
    constexpr bool keeps_its_loops() const {
        return mapping == loop_mapping::as_ordered || mapping == loop_mapping::border;
    }
    constexpr bool is_staging() const { return mapping >= loop_mapping::staging_in; }
    constexpr halo halo_along(int group_axis) const { return halos.size == 0 ? halo{} : halos[group_axis]; }
    constexpr bool is_scope() const { return kind >= node_kind::loop; }
    constexpr bool writes() const { return kind == node_kind::map || kind == node_kind::library; }
    constexpr bool has_one_output() const { return !writes_in_tasklet && more_writes.size == 0; }
    constexpr bool is_plain_map() const {
        return kind == node_kind::map && combiner == none && ordered == 0 && !writes_in_tasklet;
    }
    constexpr bool is_reduction() const { return kind == node_kind::map && combiner != none; }
};

struct node : node_header {
    tasklet body;

    constexpr bool operator==(const node&) const = default;

    /// All memlets that a map or library node writes; nothing for other nodes.
    constexpr list<int> outputs() const {
        list<int> all(writes() && !writes_in_tasklet ? 1 + more_writes.size : 0);
        for (int n = 0; n < all.size(); ++n) all[n] = n == 0 ? write : more_writes[n - 1];
        for (int n = 0; writes_in_tasklet && writes() && n < body.size(); ++n)
            if (body[n].kind == instruction_kind::write) all.push(body[n].code);
        return all;
    }
};

inline constexpr int result_of_conv = -2;

/// Where an extent came from, for messages: an argument, `result_of_conv` or `none`.
struct axis_origin {
    int array = none;
    int axis = 0;
    bool whole = true; // false for a slice

    constexpr bool operator==(const axis_origin&) const = default;
};

/// What the message of a failed check names.
struct check_site {
    diagnostic_kind failure = diagnostic_kind::out_of_bounds;
    int line = 0;
    axis_origin first{}, second{};
    bool may_broadcast = false;

    constexpr bool operator==(const check_site&) const = default;
};

/// Before anything runs, low <= value < high must hold at every point of `counts`.
struct check {
    diagnostic_kind failure = diagnostic_kind::out_of_bounds;
    int line = 0;
    loop_counts counts{};
    affine value{}, low{}, high{1};
    axis_origin origins[2]{};
    affine extents[2]{};
    bool may_broadcast = false; // the extents met in a whole-array expression
    affine margin{-1};          // where this is not negative, the check is known to hold

    constexpr check_site site() const { return {failure, line, origins[0], origins[1], may_broadcast}; }
    constexpr bool operator==(const check&) const = default;
};

template <class Visitor> constexpr void for_each_affine(check& condition, const Visitor& visitor) {
    for (affine& count : condition.counts) visitor(count);
    visitor(condition.value), visitor(condition.low), visitor(condition.high);
    visitor(condition.extents[0]), visitor(condition.extents[1]), visitor(condition.margin);
}

/// An argument that is only read, and that must be copied at the call if it overlaps a written one.
struct alias_hazard {
    int written = none;
    int read = none;
    bool safe_in_place = false; // unless the two are the very same elements

    constexpr bool operator==(const alias_hazard&) const = default;
};

/// A pass, and what its count in a graph's history means.
struct pass_label {
    std::string_view name;
    std::string_view counted;
};

struct graph {
    algebra symbols;
    list<array> arrays; // arguments first, in order
    interned<memlet_entry> memlets;
    list<node> nodes;
    list<check> checks;
    list<check_site> sites;       // of the checks that are made while the graph runs
    list<std::int64_t> constants; // the elements of tables, each as the bits of one or two int64s or doubles
    list<alias_hazard> hazards;
    list<remark> remarks;
    list<extension> extensions;
    list<int> history; // for each pass that has run, how many changes it made; `none` if it serves another target
    list<int> skipped_passes;
    pass_options asked;
    diagnostic diagnosed;

    constexpr int memlet_at(int array, const coordinates& subscripts) {
        memlet_entry entry{array, subscripts};
        for (const affine& expr : subscripts) {
            entry.axes |= symbols.terms[expr.terms].variables;
            entry.context |= symbols.terms[expr.terms].context;
        }
        return memlets.intern(entry);
    }

    /// The element that a memlet touches, as an affine expression.
    constexpr affine load(int memlet) {
        arrays[array_of(memlet)].is_loaded = true;
        return symbols.load(array_of(memlet), memlets[memlet].subscripts);
    }

    constexpr int number_of(const check_site& site) {
        for (int n = 0; n < sites.size(); ++n)
            if (sites[n] == site) return n;
        return sites.push(site);
    }

    /// Records a decision about a map.
    constexpr void note(const node& map, attempt tried, obstacle reason, motive gain = motive::none, int array = none) {
        const instruction& last = map.body.back();
        const int operation = map.combiner != none ? ops::extreme_behind(map.combiner)
                              : last.kind == instruction_kind::apply && last.code != ops::code<ops::cast> ? last.code
                                                                                                          : none;
        remarks.push_unique(
            {tried, reason, map.line, array, gain, operation, map.combiner != none, map.kind == node_kind::library});
    }

    /// False spares a graph without loops or data in its affine expressions the search for them.
    constexpr bool has_context() const { return symbols.any_context; }

    /// Whether the extents of an array are known only once the graph has run up to it.
    constexpr bool is_sized_late(int id) const {
        for (const affine& extent : arrays[id].extents)
            if (symbols.context(extent) != 0) return true;
        return false;
    }

    constexpr int array_of(int memlet) const { return memlets[memlet].array; }
    /// The array of a node's `write`.
    constexpr int target_of(const node& writer) const { return memlets[writer.write].array; }

    constexpr bool writes_to(const node& user, int array) const {
        if (user.has_one_output()) return user.writes() && target_of(user) == array;
        for (const int memlet : user.outputs())
            if (array_of(memlet) == array) return true;
        return false;
    }
};

} // namespace memlet::detail
