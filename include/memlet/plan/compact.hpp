#pragma once

// The last form of a graph: axes numbered in loop order, and only the arrays and symbols that are still in use.

#include <memlet/analysis/scattered_sums.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <initializer_list>
#include <utility>

namespace memlet::detail {

/// Whether an instruction multiplies by a small power of 2, which short of overflow leaves nothing to round.
constexpr bool is_exact_product(const tasklet& body, const instruction& entry) {
    if (!entry.is(ops::code<ops::multiply>)) return false;
    for (const int factor : {2, -2, 4, -4, 8, -8})
        if (is_literal(body, entry.operands[0], factor) || is_literal(body, entry.operands[1], factor)) return true;
    return false;
}

class compactor {
public:
    constexpr explicit compactor(const graph& source)
        : old_(source), array_ids_(source.arrays.size()), copies_(source.symbols.atoms.size()) {
        for (int id = 0; id < old_.arrays.size(); ++id) array_ids_[id] = none;
        for (const storage where : {storage::argument, storage::result})
            for (int id = 0; id < old_.arrays.size(); ++id)
                if (old_.arrays[id].where == where) copy_array(id);
        for (const check& condition : old_.checks) copy_check(condition);
        for (const node& entry : old_.nodes) copy_node(entry);
        new_.hazards = old_.hazards;
        new_.extensions = old_.extensions;
        new_.history = old_.history;
        new_.skipped_passes = old_.skipped_passes;
        new_.asked = old_.asked;
        new_.sites = old_.sites;
        new_.constants = old_.constants;
        for (remark note : old_.remarks) {
            if (note.array != none) note.array = array_ids_[note.array];
            new_.remarks.push(note);
        }
    }

    constexpr graph result() && { return std::move(new_); }

private:
    constexpr affine copy_affine(affine expr, const int* axes = nullptr) {
        algebra& symbols = new_.symbols;
        affine result{expr.constant};
        for (int at = expr.terms; at != 0; at = old_.symbols.terms[at].rest) {
            const term& entry = old_.symbols.terms[at];
            const affine value = entry.symbol < variable_count
                                     ? symbols.variable(axes == nullptr ? entry.symbol : axes[entry.symbol])
                                     : copy_atom(entry.symbol, axes);
            result = symbols.add(result, value, entry.coefficient);
        }
        return result;
    }

    constexpr affine copy_atom(int symbol, const int* axes) {
        if (copies_[symbol - variable_count].known) return copies_[symbol - variable_count].value;
        atom inner = old_.symbols.atom_of(symbol);
        const bool is_same_in_all_nodes = (old_.symbols.variables(inner.a) | old_.symbols.variables(inner.b)) == 0;
        if (inner.kind == atom_kind::load) inner.tag = copy_array(inner.tag);
        const affine a = copy_affine(inner.a, axes);
        const affine copy = new_.symbols.rebuilt(inner, a, copy_affine(inner.b, axes));
        copies_[symbol - variable_count] = {copy, is_same_in_all_nodes};
        return copy;
    }

    constexpr int copy_array(int id) {
        if (array_ids_[id] != none) return array_ids_[id];
        array entry = old_.arrays[id];
        for (affine& extent : entry.extents) extent = copy_affine(extent);
        // An argument gets room to be read at the call.
        if (entry.is_padded && entry.where != storage::argument)
            for (affine& extent : entry.extents) extent = new_.symbols.max(extent, {1});
        return array_ids_[id] = new_.arrays.push(entry);
    }

    constexpr int copy_memlet(int id, const int* axes) {
        memlet_entry entry = old_.memlets[id];
        for (affine& expr : entry.subscripts) expr = copy_affine(expr, axes);
        return new_.memlet_at(copy_array(entry.array), entry.subscripts);
    }

    constexpr void copy_check(check condition) {
        for_each_affine(condition, [this](affine& expr) { expr = copy_affine(expr); });
        new_.checks.push(condition);
    }

    constexpr bool is_one_short_row(const node& copy) {
        return copy.counts.size == 1 && (copy.reduced | copy.ordered) == 0 && copy.tiled_axes.size == 0 &&
               is_capped_at(new_.symbols, copy.counts[0], max_strip_length);
    }

    constexpr void copy_node(const node& source) {
        node copy = source;
        int axes[max_axes] = {};
        for (int depth = 0; depth < source.counts.size; ++depth) axes[source.axis_at(depth)] = depth;
        const auto renumbered = [&](bit_set set) {
            bit_set result = 0;
            for (int axis = 0; axis < source.counts.size; ++axis) result |= has(set, axis) ? bit(axes[axis]) : 0;
            return result;
        };
        for (int axis = 0; axis < source.counts.size; ++axis)
            copy.counts[axes[axis]] = copy_affine(source.counts[axis], axes);
        for (int& axis : copy.tiled_axes) axis = axes[axis];
        copy.loop_order = copy.named_axes = {};
        if (source.depth <= cached_depth_)
            cached_depth_ = source.has_role(scope_role::cached_tiles) ? source.depth : outside;
        if (source.depth > cached_depth_ && source.kind == node_kind::map && source.is_unmapped()) {
            if (is_one_short_row(copy))
                copy.run_as(in_vectors, map_role::strip);
            else
                copy.run_as({}, map_role::in_cache);
        }
        copy.reduced = renumbered(source.reduced);
        copy.ordered = renumbered(source.ordered);
        for (instruction& entry : copy.body) {
            if (entry.kind == instruction_kind::read || entry.kind == instruction_kind::write)
                entry.code = copy_memlet(entry.code, axes);
            if (entry.kind == instruction_kind::symbolic) entry.value = copy_affine(entry.value, axes);
            if (entry.axes != 0 && source.loop_order.size != 0) entry.axes = renumbered(entry.axes);
        }
        if (source.write != none) copy.write = copy_memlet(source.write, axes);
        if (source.kind == node_kind::library)
            for (int& memlet : copy.as_library().more_writes) memlet = copy_memlet(memlet, axes);
        // A compiler may pass a stored value on in a register. A library rounds in its own way.
        if (source.is_plain_map()) round_once(copy.body, copy.body.size() - 1);
        for (int n = 0; source.writes_in_tasklet && n < copy.body.size(); ++n)
            if (copy.body[n].kind == instruction_kind::write && copy.body[n].combiner == none && source.ordered == 0)
                round_once(copy.body, copy.body[n].operands[0]);
        for (instruction& entry : copy.body)
            if (entry.is_rounded && (source.kind == node_kind::library || is_exact_product(copy.body, entry)))
                entry.is_rounded = false;
        if (!old_.asked.target.has_atomics && source.ordered != 0 && needs_wider_totals(old_, source))
            copy.as_map().term = sum_in(old_, source).term;
        new_.nodes.push(std::move(copy));
    }

    const graph& old_;
    graph new_;
    list<int> array_ids_;
    list<bound> copies_; // of each atom
    static constexpr int outside = 1 << 30;
    int cached_depth_ = outside; // of the outermost loop over cached tiles that is open
};

/// Arguments keep their ids, and results follow them.
constexpr graph compact(const graph& source) { return compactor(source).result(); }

} // namespace memlet::detail
