#pragma once

// The backward sweep runs after the whole forward one. What it needs of an array that is overwritten by then is copied
// first, and the forward node reads that copy too.

#include <memlet/autodiff/stencil.hpp>

#include <utility>

namespace memlet::detail::autodiff {

/// A memlet of the node at a position.
struct access {
    int position = none, memlet = none;
};

class saved_values {
public:
    constexpr saved_values(graph& g, node_range region, const list<usage>& uses)
        : g_(g), region_(region), uses_(uses), before_(region.end - region.begin), kept_(region.end - region.begin) {}

    /// The copies that stand before a node.
    constexpr list<node>& copies_before(int position) { return before_[position - region_.begin]; }

    /// False only if `second` never touches an element after `first` has, while their array lives.
    constexpr bool may_follow(access first, access second) const {
        const loop_counts& first_counts = g_.nodes[first.position].counts;
        const loop_counts& second_counts = g_.nodes[second.position].counts;
        const int home = home_of(g_.array_of(first.memlet));
        bit_set inner = counters_around(g_, first.position) | counters_around(g_, second.position);
        list<int> loops;
        for (int scope = parent_of(g_, first.position); scope != none; scope = parent_of(g_, scope)) {
            if (!body_of(g_, scope).holds(second.position)) continue;
            if (g_.nodes[scope].kind == node_kind::loop) inner &= ~bit(g_.nodes[scope].counter());
            if (g_.nodes[scope].kind != node_kind::branch && g_.nodes[scope].depth >= home) loops.push(scope);
        }
        if (second.position > first.position &&
            may_conflict(g_, first.memlet, first_counts, second.memlet, second_counts, inner))
            return true;
        for (const int scope : loops) {
            const node& loop = g_.nodes[scope];
            substitution later;
            substitution now;
            if (loop.kind == node_kind::loop) {
                now.bind_counter(loop.counter(), g_.symbols.counter(loop.counter(), loop.counts[0]));
                const affine unbounded = g_.symbols.rebuilt({atom_kind::counter, {}, {}, spare_counter}, {}, {});
                const affine distance = g_.symbols.add(unbounded, {1});
                later.bind_counter(loop.counter(), g_.symbols.add(now.counter_value, distance));
            }
            loop_counts counts = second_counts;
            for (affine& count : counts) count = g_.symbols.substitute(count, later);
            if (may_conflict(g_, renamed(g_, first.memlet, now), first_counts, renamed(g_, second.memlet, later),
                             counts, inner | bit(spare_counter)))
                return true;
            if (loop.kind == node_kind::loop) inner |= bit(loop.counter());
        }
        return false;
    }

    constexpr bool is_overwritten(access read) const {
        const int array = g_.array_of(read.memlet);
        if (!may_change(array, read.position)) return false;
        for (const int writer : uses_[array].writers) {
            const node& other = g_.nodes[writer];
            if (writer == read.position && may_conflict(g_, read.memlet, other.counts, other.write, other.counts))
                return true;
            if (region_.holds(writer) && may_follow(read, {writer, other.write})) return true;
        }
        return false;
    }

    /// Whether an array is written again once the node at `position` has begun.
    constexpr bool may_change(int array, int position) const {
        if (array >= uses_.size() || uses_[array].writers.empty()) return false;
        while (g_.nodes[position].depth > home_of(array)) position = parent_of(g_, position);
        for (const int writer : uses_[array].writers)
            if (writer >= position && region_.holds(writer)) return true;
        return false;
    }

    /// Makes the subscripts and counts of a node last.
    constexpr void keep_loads(int position) {
        while (true) {
            int found = none;
            for_each_load(g_, g_.nodes[position], [&](const atom& loaded) {
                if (found != none || !may_change(loaded.tag, position)) return;
                const int memlet = g_.memlet_at(loaded.tag, g_.symbols.position_of(loaded));
                if (is_overwritten({position, memlet})) found = memlet;
            });
            if (found == none) break;
            const memlet_entry old = g_.memlets[found];
            const memlet_entry saved = g_.memlets[copy_for({position, found}, true)];
            node& reader = g_.nodes[position];
            const int write = reader.write;
            reader = rewritten(g_, reader, {}, [&](memlet_entry& place) { place = place == old ? saved : place; });
            if (write == found) reader.write = write;
        }
    }

    /// A memlet that gives the backward sweep what a read gave. The node's loads must have been kept.
    constexpr int lasting(access read) {
        list<kept_read>& known = kept_[read.position - region_.begin];
        for (const kept_read& entry : known)
            if (entry.original == read.memlet) return entry.lasting;
        const int memlet = is_overwritten(read) ? copy_for(read, false) : read.memlet;
        known.push({read.memlet, memlet});
        return memlet;
    }

    /// A node as the forward sweep runs it.
    constexpr node forward_node(int position) const {
        node reader = g_.nodes[position];
        for (const kept_read& entry : kept_[position - region_.begin])
            if (entry.original != entry.lasting && reader.kind != node_kind::library)
                reader.body = with_reads(g_, reader.body,
                                         [&](int memlet) { return memlet == entry.original ? entry.lasting : memlet; });
        return reader;
    }

    /// A copy of all that an array holds when the node at `position` begins.
    constexpr int snapshot(int array, int position) {
        position = since_last_change(array, position);
        for (const snapshot_entry& made : snapshots_)
            if (made.array == array && made.position == position) return made.copy;
        const int copy = add_array_like(g_, array, g_.arrays[array].type);
        g_.arrays[copy].is_padded = g_.arrays[array].is_padded;
        copies_before(position).push(copy_of_array(g_, copy, array, g_.nodes[position].line));
        snapshots_.push({array, position, copy});
        return copy;
    }

private:
    /// No loop of a derivative takes it.
    static constexpr int spare_counter = max_counters - 1;

    struct kept_read {
        int original = none, lasting = none;
    };

    struct snapshot_entry {
        int array = none, position = none, copy = none;
    };

    /// The depth of the outermost loops whose iterations share an array.
    constexpr int home_of(int array) const {
        const int first = uses_[array].writers[0];
        return g_.nodes[region_.holds(first) ? first : region_.end].depth;
    }

    constexpr bool writes_between(int array, int begin, int end) const {
        for (const int writer : uses_[array].writers)
            if (writer >= begin && writer < end) return true;
        return false;
    }

    /// The first node from which on an array holds what the one at `position` finds.
    constexpr int since_last_change(int array, int position) const {
        for (int scope = parent_of(g_, position);
             region_.holds(scope) && !writes_between(array, scope, end_of(g_, scope));)
            position = scope, scope = parent_of(g_, scope);
        const int parent = parent_of(g_, position);
        int first = parent < region_.begin ? region_.begin : parent + 1;
        for (int n = first; n < position; n = end_of(g_, n))
            if (writes_between(array, n, end_of(g_, n))) first = end_of(g_, n);
        return first;
    }

    /// Copying all of an array for a small part of it would make a linear loop quadratic.
    constexpr int copy_for(access read, bool is_load) {
        const node& reader = g_.nodes[read.position];
        const int array = g_.array_of(read.memlet);
        const int depth = g_.nodes[since_last_change(array, read.position)].depth;
        const bool leaves_loops = depth < reader.depth && depth == g_.nodes[region_.end].depth;
        const bool may_stray = g_.arrays[array].is_padded || reader.kind == node_kind::library;
        if (!leaves_loops && !may_stray && !stencil(g_, reader.counts, read.memlet).exists) {
            const projection parts(g_, reader.is_scope() ? loop_counts{} : reader.counts, read.memlet);
            if (parts.exists && !(is_load && !parts.has_points.is(1))) {
                const loop_counts counts = parts.guarded(g_.symbols);
                const int write = add_transient(g_, g_.arrays[array].type, counts, first_bits(counts.size));
                copies_before(read.position)
                    .push(map_of(counts, write, read_of(g_, renamed(g_, read.memlet, parts.axes)), reader.line));
                substitution back = parts.back;
                if (parts.kept == 0) back.bind(0, {});
                return renamed(g_, write, back);
            }
        }
        return in_array(g_, read.memlet, snapshot(array, read.position));
    }

    graph& g_;
    node_range region_;
    const list<usage>& uses_;
    list<list<node>> before_;
    list<list<kept_read>> kept_;
    list<snapshot_entry> snapshots_;
};

} // namespace memlet::detail::autodiff
