#pragma once

// Which parts of its arguments a call touches, so that only those travel to a device and back.

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/intervals.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace memlet::detail::runtime {

/// The elements from `begin` up to `end` on each axis.
struct touched_box {
    bool is_empty = true;
    std::int64_t begin[max_rank]{}, end[max_rank]{};
};

struct touched_argument {
    touched_box all, written;
    bool needs_old_values = true; // false only if a run that ends well writes each element of `all` before reading it
    bool is_fixed = false;
};

class touch_finder {
public:
    std::vector<touched_argument> found;

    touch_finder(const graph& g, const std::int64_t* symbols, std::span<const std::int64_t* const> extents)
        : g_(g), extents_(extents), values_(g.symbols, symbols) {
        for (const array& entry : g.arrays)
            if (entry.where == storage::argument) found.push_back({{}, {}, false, entry.is_fixed});
        filled_.resize(found.size());
        visit_block({0, g.nodes.size()}, true);
        for (std::size_t id = 0; id < found.size(); ++id)
            found[id].needs_old_values = found[id].needs_old_values || !holds(filled_[id], found[id].all);
    }

private:
    // A box is 0 on the axes that its array lacks, so these need no rank.

    static bool holds(const touched_box& outer, const touched_box& inner) {
        if (inner.is_empty || outer.is_empty) return inner.is_empty;
        for (int axis = 0; axis < max_rank; ++axis)
            if (inner.begin[axis] < outer.begin[axis] || inner.end[axis] > outer.end[axis]) return false;
        return true;
    }

    static touched_box around(touched_box a, const touched_box& b) {
        if (a.is_empty || b.is_empty) return a.is_empty ? b : a;
        for (int axis = 0; axis < max_rank; ++axis) {
            a.begin[axis] = std::min(a.begin[axis], b.begin[axis]);
            a.end[axis] = std::max(a.end[axis], b.end[axis]);
        }
        return a;
    }

    /// Whether the box around two has no other elements.
    static bool make_a_box(const touched_box& a, const touched_box& b) {
        if (holds(a, b) || holds(b, a)) return true;
        int differing = 0;
        for (int axis = 0; axis < max_rank; ++axis) {
            if (a.begin[axis] > b.end[axis] || b.begin[axis] > a.end[axis]) return false;
            differing += a.begin[axis] != b.begin[axis] || a.end[axis] != b.end[axis] ? 1 : 0;
        }
        return differing == 1;
    }

    bool is_argument(int id) const { return g_.arrays[id].where == storage::argument; }

    touched_box box_of(int id, const coordinates& subscripts) const {
        touched_box box{false};
        for (int axis = 0; axis < subscripts.size; ++axis) {
            const interval range = values_.of(subscripts[axis]);
            box.begin[axis] = std::max<std::int64_t>(range.low, 0);
            box.end[axis] = std::min(range.high, extents_[static_cast<std::size_t>(id)][axis] - 1) + 1;
            if (box.begin[axis] >= box.end[axis]) return {};
        }
        return box;
    }

    void note_read(int id, const coordinates& subscripts) {
        if (!is_argument(id)) return;
        const touched_box box = box_of(id, subscripts);
        touched_argument& argument = found[static_cast<std::size_t>(id)];
        argument.all = around(argument.all, box);
        if (!holds(filled_[static_cast<std::size_t>(id)], box)) argument.needs_old_values = true;
    }

    void note_loads(affine expr) {
        g_.symbols.for_each_load(expr,
                                 [this](const atom& loaded) { note_read(loaded.tag, g_.symbols.position_of(loaded)); });
    }

    /// Whether a node with points writes every element of the box around its write.
    bool fills_its_box(const node& writer, int output) const {
        for (int axis = 0; axis < writer.counts.size; ++axis)
            if (!has(writer.reduced, axis) && !values_.of(writer.counts[axis]).is_point()) return false;
        bit_set seen = 0;
        for (const affine& subscript : g_.memlets[output].subscripts) {
            if (values_.of(subscript).is_point()) continue;
            // Axes sort first.
            const term& first = g_.symbols.terms[subscript.terms];
            if (first.symbol >= max_axes || has(seen, first.symbol) ||
                (first.coefficient != 1 && first.coefficient != -1) || !values_.of({0, first.rest}).is_point())
                return false;
            seen |= bit(first.symbol);
        }
        return true;
    }

    void note_write(const node& writer, int output, bool surely_runs) {
        const memlet_entry& place = g_.memlets[output];
        for (const affine& subscript : place.subscripts) note_loads(subscript);
        if (!is_argument(place.array)) return;
        if (writer.accumulates) note_read(place.array, place.subscripts);
        const touched_box box = box_of(place.array, place.subscripts);
        touched_argument& argument = found[static_cast<std::size_t>(place.array)];
        argument.all = around(argument.all, box);
        argument.written = around(argument.written, box);
        touched_box& filled = filled_[static_cast<std::size_t>(place.array)];
        if (surely_runs && fills_its_box(writer, output) && make_a_box(filled, box)) filled = around(filled, box);
    }

    /// A reduction with no terms still writes, and may read what does not depend on them.
    void visit_points(const node& user, bool surely_runs) {
        bit_set empty = 0;
        for (int axis = 0; axis < user.counts.size; ++axis) {
            note_loads(user.counts[axis]);
            const std::int64_t most = values_.of(user.counts[axis]).high;
            empty |= most <= 0 ? bit(axis) : 0;
            values_.axes[axis] = {0, std::max<std::int64_t>(most, 1) - 1};
        }
        for (const int output : user.outputs())
            for (const affine& extent : g_.arrays[g_.array_of(output)].extents) note_loads(extent);
        if ((empty & ~user.reduced) != 0) return;
        for (const instruction& entry : user.body) {
            if ((entry.axes & empty) != 0) continue;
            if (entry.kind == instruction_kind::symbolic) note_loads(entry.value);
            if (entry.kind != instruction_kind::read) continue;
            for (const affine& subscript : g_.memlets[entry.code].subscripts) note_loads(subscript);
            note_read(g_.array_of(entry.code), g_.memlets[entry.code].subscripts);
        }
        for (const int output : user.outputs()) note_write(user, output, surely_runs);
    }

    void visit_scope(int position, bool surely_runs) {
        const node& scope = g_.nodes[position];
        note_loads(scope.counts[0]);
        const interval iterations = scope.kind == node_kind::repeat ? interval{1, 1} : values_.of(scope.counts[0]);
        if (iterations.high <= 0) return;
        if (scope.kind == node_kind::loop) values_.counters[scope.counter()] = {0, iterations.high - 1};
        visit_block(body_of(g_, position), surely_runs && iterations.low > 0);
    }

    /// The members of a group count as nodes of their own.
    void visit_block(node_range block, bool surely_runs) {
        for (int n = block.begin; n < block.end; n = g_.nodes[n].is_scope() ? end_of(g_, n) : n + 1) {
            if (g_.nodes[n].is_scope())
                visit_scope(n, surely_runs);
            else if (g_.nodes[n].kind != node_kind::group)
                visit_points(g_.nodes[n], surely_runs);
        }
    }

    const graph& g_;
    std::span<const std::int64_t* const> extents_;
    interval_evaluator values_;
    std::vector<touched_box> filled_; // for each argument, elements that have surely been written by now
};

/// For each argument, by its id. `symbols` holds each atom's value for the call, and `extents` those of each argument.
inline std::vector<touched_argument> touched_ranges(const graph& compacted, const std::int64_t* symbols,
                                                    std::span<const std::int64_t* const> extents) {
    return touch_finder(compacted, symbols, extents).found;
}

} // namespace memlet::detail::runtime
