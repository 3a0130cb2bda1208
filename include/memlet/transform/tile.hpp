#pragma once

// Tiling: nodes that have columns go into one parallel loop over tiles of those, and their locals shrink to a tile.
// Which nodes, axis and width is for the passes to choose.
//
//     map i < n, k: d(i, k) = f(x(i, k))          parallel loop t < ceil(n / w):
//     map i < n, k: y(i) = sum of d(i, k)             map i < min(w, n - w t), k: d(i, k) = f(x(w t + i, k))
//                                                     map i < min(w, n - w t), k: y(w t + i) = sum of d(i, k)

#include <memlet/analysis/columns.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/split.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail {

/// An array of which each tile works on a copy of its own rows.
struct staged_array {
    int array = none;
    int axis = 0; // of its columns
    bool is_read = true, is_written = false;
};

/// Whether the columns run along `axis` in all that the nodes touch of an array, and all their rows exist.
constexpr bool can_stage(graph& g, const columns& found, int array, int axis) {
    if (found.first != 0 || g.is_sized_late(array) ||
        !g.symbols.is_at_most(unclamped(g.symbols, found.end), unclamped(g.symbols, g.arrays[array].extents[axis])))
        return false;
    for (int n = found.range.begin; n < found.range.end; ++n) {
        list<int> memlets = reads_of(g, g.nodes[n]);
        for (const int output : g.nodes[n].outputs()) memlets.push(output);
        const columns::placement own = found.of(n);
        for (const int memlet : memlets)
            if (g.array_of(memlet) == array &&
                (own.axis == none || own.shift != 0 ||
                 g.symbols.bare_variable(g.memlets[memlet].subscripts[axis]) != own.axis))
                return false;
    }
    return true;
}

/// Maps that start the lives of the arrays that outlive the nodes, to stand before any scope around those.
constexpr list<node> lives_started_for(graph& g, const list<usage>& uses, const columns& found) {
    list<node> nodes;
    const node& first = g.nodes[found.range.begin];
    for (int id = 0; id < uses.size(); ++id)
        if (found.escapes(uses, id)) nodes.push(start_of_life(g, id, first.depth, first.line));
    return nodes;
}

class column_tiler {
public:
    /// A loop and its body. The nodes themselves stay as they are, since the tiles have locals of their own.
    list<node> nodes;

    /// If it `turns`, all locals have their columns side by side, and vectors run along those.
    constexpr column_tiler(graph& g, const list<usage>& uses, const columns& found, affine width, int line,
                           const list<staged_array>& staged, bool turns)
        : g_(g), symbols_(g.symbols), found_(found), width_(width), turns_(turns), locals_(uses.size()) {
        const node_range range = found.range;
        const int slot = lowest(~(counters_in(g, range) | counters_around(g, range.begin)));
        const affine tiles = tiles_in(symbols_, symbols_.add(found.end, {-found.first}), width);
        first_ = symbols_.add({found.first}, symbols_.multiply(width, symbols_.counter(slot, tiles)));
        nodes.push(scope_node(node_kind::loop, tiles, g.nodes[range.begin].depth, line, slot));
        nodes[0].mapping = on_threads, nodes[0].as_scope().role = scope_role::cached_tiles;
        for (int id = 0; id < uses.size(); ++id)
            if (found.stays_inside(uses, id)) add_local(id, found.alignments[id]);
        // Their extents may be read from each other.
        for (const local& own : locals_)
            for (int axis = 0; own.array != none && axis < g.arrays[own.array].rank(); ++axis)
                g.arrays[own.array].extents[axis] = with_loads_moved(g, g.arrays[own.array].extents[axis],
                                                                     [this](memlet_entry& place) { relocate(place); });
        for (const staged_array& copy : staged) add_local(copy.array, {copy.axis, {}});
        for (int n = range.begin; n < range.end; n = end_of(g, n)) {
            for (const staged_array& copy : staged) copy_in_before(copy, {n, end_of(g, n)});
            for (int inner = n; inner < end_of(g, n); ++inner) add_member(inner);
        }
        for (const staged_array& copy : staged)
            if (copy.is_written) add_copy(copy, false);
    }

private:
    struct local {
        int array = none;
        columns::alignment along;
        bool is_filled = false;
    };

    /// Moves an entry to the end.
    static constexpr void turn(coordinates& entries, int axis) {
        for (; axis + 1 < entries.size; ++axis) std::swap(entries[axis], entries[axis + 1]);
    }

    constexpr void add_local(int id, columns::alignment along) {
        const array& source = g_.arrays[id];
        array own = source;
        if (source.where != storage::transient)
            own = {.type = source.type,
                   .extents = source.extents,
                   .unit_axis = source.rank() - 1,
                   .is_loaded = source.is_loaded};
        if (along.axis != none) own.extents[along.axis] = width_;
        if (turns_ && along.axis != none) {
            turn(own.extents, along.axis);
            own.unit_axis = own.rank() - 1, own.keeps_its_layout = true;
        }
        locals_[id] = {g_.arrays.push(own), along};
    }

    constexpr void relocate(memlet_entry& place) const {
        const local& own = locals_[place.array];
        if (own.array == none) return;
        place.array = own.array;
        if (own.along.axis == none) return;
        affine& column = place.subscripts[own.along.axis];
        column = symbols_.subtract(column, symbols_.add(first_, own.along.offset));
        if (turns_) turn(place.subscripts, own.along.axis);
    }

    constexpr void add_member(int position) {
        const auto move = [this](memlet_entry& place) { relocate(place); };
        const columns::placement own = found_.of(position);
        const node& source = g_.nodes[position];
        if (own.axis == none) {
            nodes.push(rewritten(g_, source, {}, move));
        } else {
            const affine start = symbols_.add(first_, {-own.shift});
            const affine begin = own.shift == found_.first ? start : symbols_.max({}, start);
            const affine room = symbols_.subtract(symbols_.add(start, width_), begin);
            nodes.push(
                on_strip(g_, source, own.axis, strip_from(symbols_, begin, room, source.counts[own.axis]), move));
            if (turns_ && source.kind == node_kind::map) nodes.back().run_as(in_vectors, map_role::strip);
        }
        ++nodes.back().depth;
    }

    /// Just before its first use, so that it is still in the cache then.
    constexpr void copy_in_before(const staged_array& staged, node_range users) {
        bool is_used = false;
        for (int n = users.begin; n < users.end; ++n)
            is_used = is_used || reads(g_, g_.nodes[n], staged.array) || g_.writes_to(g_.nodes[n], staged.array);
        if (!is_used || std::exchange(locals_[staged.array].is_filled, true)) return;
        if (staged.is_read)
            add_copy(staged, true);
        else if (g_.nodes[users.begin].is_scope())
            nodes.push(start_of_life(g_, locals_[staged.array].array, nodes[0].depth + 1, nodes[0].line));
    }

    constexpr void add_copy(const staged_array& staged, bool is_inward) {
        node copy;
        copy.line = nodes[0].line, copy.depth = nodes[0].depth + 1;
        if (turns_) copy.run_as(in_vectors, is_inward ? map_role::staging_in : map_role::staging_out);
        memlet_entry place{staged.array, g_.arrays[staged.array].extents};
        for (int axis = 0; axis < place.subscripts.size; ++axis)
            copy.counts.push(std::exchange(place.subscripts[axis], symbols_.variable(axis)));
        copy.counts[staged.axis] = strip_from(symbols_, first_, width_, found_.end).length;
        place.subscripts[staged.axis] = symbols_.add(first_, symbols_.variable(staged.axis));
        const int rows = g_.memlet_at(place.array, place.subscripts);
        relocate(place);
        const int tile = g_.memlet_at(place.array, place.subscripts);
        tasklet_builder builder(g_);
        copy.body = builder.finish(builder.read(is_inward ? rows : tile));
        copy.write = is_inward ? tile : rows;
        nodes.push(std::move(copy));
    }

    graph& g_;
    algebra& symbols_;
    const columns& found_;
    affine width_, first_;
    bool turns_;
    list<local> locals_; // for each array
};

/// What can stand in the place of the nodes.
constexpr list<node> tile_columns(graph& g, const list<usage>& uses, const columns& found, affine width, int line,
                                  const list<staged_array>& staged) {
    list<node> nodes = lives_started_for(g, uses, found);
    column_tiler tiled(g, uses, found, width, line, staged, false);
    for (node& entry : tiled.nodes) nodes.push(std::move(entry));
    return nodes;
}

} // namespace memlet::detail
