#pragma once

// A node: its axes, outputs and tasklet, and the attributes of its kind.

#include <memlet/graph/attributes.hpp>
#include <memlet/graph/axis.hpp>
#include <memlet/graph/tasklet.hpp>
#include <memlet/support/containers.hpp>
#include <memlet/symbolic/ranges.hpp>

#include <cstdint>
#include <cstdlib>

namespace memlet::detail {

/// Who runs a node, and when.
enum class placement : std::uint8_t {
    call,     // each call does
    setup,    // a prepared kernel runs it once; its target is fixed
    resident, // the threads of a persistent kernel do, with its resident neighbours
    solo,     // one of those does, the same for all such nodes
};

/// Asking a node for the attributes of another kind is a bug in memlet.
[[noreturn]] inline void refuse_attributes() { std::abort(); }

/// All of a node but its tasklet.
class node_header {
public:
    node_kind kind = node_kind::map; // `become` changes it; only `removed` may be assigned
    placement placed = placement::call;
    int line = 0;
    int depth = 0; // how many scopes hold it

    // Its axes. Passes ask about sets of them, so they are stored by property; `axis` gathers those of one.
    loop_counts counts{};
    bit_set reduced = 0;    // their results are combined, in any order, and the write does not mention them
    bit_set ordered = 0;    // they run in order, and each point sees what earlier ones wrote
    axis_list loop_order{}; // outermost first; empty for the axes' own order
    loop_mapping mapping{};
    axis_list named_axes{}; // the axis, or `none`, for each index that the schedule tiles, then for each that it orders
    axis_list tiled_axes{}; // in a group: the axis that each axis of the group runs along

    // Its outputs.
    int write = none; // the memlet that takes the tasklet's result
    // A map's outputs are all instructions of its tasklet. That ends with `write`, which combines if any does.
    bool writes_in_tasklet = false;
    int combiner = none;      // the operation that combines along reduced axes, starting from its identity...
    bool accumulates = false; // ...or from what the target holds, which it leaves alone if it has no terms

    // The caller can tell that it runs. So it runs as often as written, in order and on the calling thread, and finds
    // every argument as the statements before it have left that.
    bool has_effects = false;

    /// Changes its kind, and gives it that kind's default attributes.
    constexpr void become(node_kind other) {
        kind = made_as_ = other;
        if (other == node_kind::map) attributes_ = node_attributes();
        if (other == node_kind::library) attributes_ = node_attributes(library_attributes{});
        if (other == node_kind::group) attributes_ = node_attributes(group_attributes{});
        if (other == node_kind::check) attributes_ = node_attributes(check_attributes{});
        if (other >= node_kind::loop) attributes_ = node_attributes(scope_attributes{});
    }
    constexpr void become_library(int tag) {
        become(node_kind::library);
        attributes_.library.tag = tag;
    }

    // The attributes of its kind. A removed node keeps them.
    constexpr map_attributes& as_map() {
        if (made_as_ != node_kind::map) refuse_attributes();
        return attributes_.map;
    }
    constexpr const map_attributes& as_map() const {
        if (made_as_ != node_kind::map) refuse_attributes();
        return attributes_.map;
    }
    constexpr library_attributes& as_library() {
        if (made_as_ != node_kind::library) refuse_attributes();
        return attributes_.library;
    }
    constexpr const library_attributes& as_library() const {
        if (made_as_ != node_kind::library) refuse_attributes();
        return attributes_.library;
    }
    constexpr group_attributes& as_group() {
        if (made_as_ != node_kind::group) refuse_attributes();
        return attributes_.group;
    }
    constexpr const group_attributes& as_group() const {
        if (made_as_ != node_kind::group) refuse_attributes();
        return attributes_.group;
    }
    constexpr check_attributes& as_check() {
        if (made_as_ != node_kind::check) refuse_attributes();
        return attributes_.check;
    }
    constexpr const check_attributes& as_check() const {
        if (made_as_ != node_kind::check) refuse_attributes();
        return attributes_.check;
    }
    constexpr scope_attributes& as_scope() {
        if (made_as_ < node_kind::loop) refuse_attributes();
        return attributes_.scope;
    }
    constexpr const scope_attributes& as_scope() const {
        if (made_as_ < node_kind::loop) refuse_attributes();
        return attributes_.scope;
    }

    /// The instruction that is one operand of a library node.
    constexpr int input(int which) const { return as_library().inputs.items[which]; }

    // What may be asked of a node of any kind.
    constexpr int members() const { return made_as_ == node_kind::group ? attributes_.group.members : 0; }
    constexpr int counter() const { return made_as_ == node_kind::loop ? attributes_.scope.counter : none; }
    constexpr int library_tag() const { return made_as_ == node_kind::library ? attributes_.library.tag : none; }
    constexpr bool has_role(scope_role role) const {
        return (made_as_ >= node_kind::loop ? attributes_.scope.role : scope_role::plain) == role;
    }
    constexpr bool has_role(map_role role) const {
        return (made_as_ == node_kind::map ? attributes_.map.role : map_role::plain) == role;
    }
    constexpr bool is_staging() const {
        return made_as_ == node_kind::map && attributes_.map.role >= map_role::staging_in;
    }
    constexpr bool has_halos() const { return made_as_ == node_kind::map && attributes_.map.halos.size > 0; }
    constexpr halo halo_along(int group_axis) const { return has_halos() ? attributes_.map.halos[group_axis] : halo{}; }
    constexpr bool has_one_output() const {
        return made_as_ == node_kind::library ? attributes_.library.more_writes.size == 0 : !writes_in_tasklet;
    }
    constexpr bool is_setup() const { return placed == placement::setup; }
    constexpr bool is_resident() const { return placed >= placement::resident; }
    constexpr bool is_solo() const { return placed == placement::solo; }
    constexpr bool is_scope() const { return kind >= node_kind::loop; }
    constexpr bool writes() const { return kind == node_kind::map || kind == node_kind::library; }
    constexpr bool is_plain_map() const {
        return kind == node_kind::map && combiner == none && ordered == 0 && !writes_in_tasklet;
    }
    constexpr bool is_reduction() const { return kind == node_kind::map && combiner != none; }

    constexpr bit_set all_axes() const { return first_bits(counts.size); }
    constexpr int axis_at(int level) const { return loop_order.size == 0 ? level : loop_order[level]; }

    constexpr axis_entry axis(int id) const {
        const mapping_kind by_level = id == axis_at(counts.size - 1) ? mapping.innermost : mapping.outer;
        if (is_scope() && !is_parallel_loop()) return {counts[id], iterator_kind::sequential, mapping_kind::serial};
        if (has(ordered, id))
            return {counts[id], iterator_kind::sequential, shares_ordered_axes() ? mapping_kind::thread : by_level};
        return {counts[id], has(reduced, id) ? iterator_kind::reduction : iterator_kind::parallel, by_level};
    }

    constexpr bool is_parallel_loop() const {
        return made_as_ == node_kind::loop && mapping.outer == mapping_kind::thread;
    }
    constexpr bool shares_ordered_axes() const {
        return made_as_ == node_kind::map && attributes_.map.shared_as != ordering::in_order;
    }
    /// Whether no pass has said how it runs.
    constexpr bool is_unmapped() const { return mapping == loop_mapping{} && has_role(map_role::plain); }
    /// Whether its loop order is settled for good, as by the user. That of a strip is not.
    constexpr bool keeps_its_loops() const {
        return mapping.innermost == mapping_kind::vector && (has_role(map_role::plain) || has_role(map_role::border));
    }

    /// For a map.
    constexpr void run_as(loop_mapping how, map_role role = map_role::plain) { mapping = how, as_map().role = role; }

    constexpr bool operator==(const node_header& other) const {
        return kind == other.kind && write == other.write && counts == other.counts && placed == other.placed &&
               line == other.line && depth == other.depth && reduced == other.reduced && ordered == other.ordered &&
               loop_order == other.loop_order && mapping == other.mapping && named_axes == other.named_axes &&
               tiled_axes == other.tiled_axes && writes_in_tasklet == other.writes_in_tasklet &&
               combiner == other.combiner && accumulates == other.accumulates && has_effects == other.has_effects &&
               has_the_attributes_of(other);
    }

private:
    constexpr bool has_the_attributes_of(const node_header& other) const {
        if (made_as_ != other.made_as_) return false;
        if (made_as_ == node_kind::map) return as_map() == other.as_map();
        if (made_as_ == node_kind::library) return as_library() == other.as_library();
        if (made_as_ == node_kind::group) return as_group() == other.as_group();
        if (made_as_ == node_kind::check) return as_check() == other.as_check();
        return made_as_ < node_kind::loop || as_scope() == other.as_scope();
    }

    node_kind made_as_ = node_kind::map; // its kind, or what that was before it was removed
    node_attributes attributes_;
};

struct node : node_header {
    tasklet body;

    constexpr bool operator==(const node&) const = default;

    /// All memlets that a map or library node writes; nothing for other nodes.
    constexpr list<int> outputs() const {
        const int further = kind == node_kind::library ? as_library().more_writes.size : 0;
        list<int> all(writes() && !writes_in_tasklet ? 1 + further : 0);
        for (int n = 0; n < all.size(); ++n) all[n] = n == 0 ? write : as_library().more_writes[n - 1];
        for (int n = 0; writes_in_tasklet && writes() && n < body.size(); ++n)
            if (body[n].kind == instruction_kind::write) all.push(body[n].code);
        return all;
    }
};

} // namespace memlet::detail
