#pragma once

// The small constructions that derivatives are made of. In the lists of nodes here, depths count from 0.

#include <memlet/analysis/dependence.hpp>
#include <memlet/ops/derivative_marks.hpp>
#include <memlet/transform/edit.hpp>

#include <utility>

namespace memlet::detail::autodiff {

/// Real or complex.
constexpr bool is_fractional(dtype type) { return kind_of(type) >= number_kind::real; }

/// Half types would lose small terms, so their derivatives are in `float`.
constexpr dtype derivative_type(dtype type) { return ops::promoted(type); }

constexpr void refuse(graph& g, diagnostic_kind kind, int line) {
    if (g.diagnosed.kind == diagnostic_kind::none) g.diagnosed = {kind, line, {}};
}

constexpr node map_of(const loop_counts& counts, int write, tasklet body, int line) {
    node map;
    map.line = line, map.counts = counts, map.write = write, map.body = std::move(body);
    return map;
}

constexpr tasklet read_of(graph& g, int memlet) {
    tasklet_builder builder(g);
    return builder.finish(builder.read(memlet));
}

constexpr tasklet zero_of(graph& g, dtype type) {
    tasklet_builder builder(g);
    return builder.finish(builder.number(0, type));
}

/// A tasklet that reads `instead(memlet)` for each memlet.
template <class Instead> constexpr tasklet with_reads(graph& g, const tasklet& body, const Instead& instead) {
    list<int> ids(body.size());
    bool changes = false;
    for (int n = 0; n < body.size(); ++n) {
        if (body[n].kind != instruction_kind::read) continue;
        ids[n] = instead(body[n].code);
        changes = changes || ids[n] != body[n].code;
    }
    if (!changes) return body;
    tasklet_builder builder(g);
    for (int n = 0; n < body.size(); ++n)
        ids[n] = body[n].kind == instruction_kind::read ? builder.read(ids[n]) : builder.copy(body[n], ids, {});
    return builder.finish(ids.back());
}

/// Loops over all of an array. As in lowering, an extent of 1 gets none.
struct box {
    loop_counts counts;
    coordinates position;

    constexpr box(algebra& symbols, const coordinates& extents) {
        for (const affine extent : extents) {
            position.push(extent.is(1) ? affine{} : symbols.variable(counts.size));
            if (!extent.is(1)) counts.push(symbols.max({}, extent));
        }
    }
    constexpr box(graph& g, int array) : box(g.symbols, coordinates(g.arrays[array].extents)) {}
};

constexpr int add_array(graph& g, dtype type, const coordinates& extents) {
    return g.arrays.push(array{.type = type, .extents = extents, .unit_axis = extents.size - 1});
}

/// A transient with the extents and the layout of `model`.
constexpr int add_array_like(graph& g, int model, dtype type) {
    const int id = add_array(g, type, coordinates(g.arrays[model].extents));
    if (g.arrays[model].unit_axis != none) g.arrays[id].unit_axis = g.arrays[model].unit_axis;
    return id;
}

/// The same elements of another array.
constexpr int in_array(graph& g, int memlet, int array) {
    return g.memlet_at(array, coordinates(g.memlets[memlet].subscripts));
}

constexpr node copy_of_array(graph& g, int to, int from, int line) {
    const box all(g, from);
    tasklet_builder builder(g);
    const int value = builder.cast(builder.read(g.memlet_at(from, all.position)), g.arrays[to].type);
    return map_of(all.counts, g.memlet_at(to, all.position), builder.finish(value), line);
}

constexpr node zeros_in(graph& g, int array, int line) {
    const box all(g, array);
    return map_of(all.counts, g.memlet_at(array, all.position), zero_of(g, g.arrays[array].type), line);
}

/// Whether every axis of a map has an upper bound, so that a transient can have an element for each point.
constexpr bool can_store(graph& g, const loop_counts& counts) {
    for (const affine& count : counts)
        if (!extreme(g.symbols, count, counts, true).known) return false;
    return true;
}

/// A map that writes `body` to a new transient, combined along `reduced` unless that is 0.
constexpr node stored(graph& g, const loop_counts& counts, tasklet body, int line, bit_set reduced = 0,
                      int combiner = ops::code<ops::add>) {
    const int write = add_transient(g, body.back().type, counts, first_bits(counts.size) & ~reduced);
    node map = map_of(counts, write, std::move(body), line);
    if (reduced != 0) map.reduced = reduced, map.combiner = combiner;
    return map;
}

constexpr void append(list<node>& nodes, list<node> more, int deeper = 0) {
    for (node& entry : more) nodes[nodes.push(std::move(entry))].depth += deeper;
}

constexpr void append_scope(list<node>& nodes, node scope, list<node> body) {
    scope.depth = 0;
    nodes.push(std::move(scope));
    append(nodes, std::move(body), 1);
}

/// The position after all that the node at `position` holds.
constexpr int end_in(const list<node>& nodes, int position) {
    int end = position + 1;
    while (end < nodes.size() && nodes[end].depth > nodes[position].depth) ++end;
    return end;
}

/// The instruction of a tasklet that applies `code`, or `none`.
constexpr int find_operation(const tasklet& body, int code) {
    for (int n = 0; n < body.size(); ++n)
        if (body[n].is(code)) return n;
    return none;
}

/// Whether the node at `position` is the branch that holds the rule of a user's node.
constexpr bool opens_rule(const list<node>& nodes, int position) {
    if (nodes[position].kind != node_kind::branch || !nodes[position].counts[0].is(1)) return false;
    for (int n = position + 1; n < nodes.size() && nodes[n].depth > nodes[position].depth; ++n)
        if (nodes[n].depth == nodes[position].depth + 1 &&
            find_operation(nodes[n].body, ops::marks::cotangent_of) != none)
            return true;
    return false;
}

/// The memlet that a mark of a rule names in its first operand, or `none` if the node has no such mark.
constexpr int marked_memlet(const node& map, int mark) {
    int id = find_operation(map.body, mark);
    if (id == none) return none;
    while (map.body[id].kind == instruction_kind::apply) id = map.body[id].operands[0];
    return map.body[id].code;
}

/// Calls `visitor` with each array that a node reads or loads from.
template <class Visitor> constexpr void for_each_input(const graph& g, const node& user, const Visitor& visitor) {
    for (const instruction& entry : user.body)
        if (entry.kind == instruction_kind::read) visitor(g.array_of(entry.code));
    for_each_load(g, user, [&](const atom& loaded) { visitor(loaded.tag); });
}

/// For some arrays, another that stands in its place.
class array_renaming {
public:
    constexpr void add(int from, int to) {
        while (ids_.size() <= from) ids_.push(none);
        ids_[from] = to;
    }
    constexpr bool has(int array) const { return array < ids_.size() && ids_[array] != none; }
    constexpr int operator[](int array) const { return has(array) ? ids_[array] : array; }
    constexpr void operator()(memlet_entry& place) const { place.array = (*this)[place.array]; }

private:
    list<int> ids_;
};

/// Nodes with `changes` made and each access moved as `relocate` says. The extents of `locals` change likewise.
template <class Relocate>
constexpr list<node> moved(graph& g, const list<node>& nodes, const substitution& changes, const Relocate& relocate,
                           const list<int>& locals) {
    for (const int id : locals) {
        for (int axis = 0; axis < g.arrays[id].rank(); ++axis) {
            const affine extent =
                with_loads_moved(g, g.symbols.substitute(g.arrays[id].extents[axis], changes), relocate);
            g.arrays[id].extents[axis] = extent;
        }
    }
    list<node> result;
    result.reserve(nodes.size());
    for (const node& entry : nodes) result.push(rewritten(g, entry, changes, relocate));
    return result;
}

/// Gives each of `arrays` a twin in `renaming`, and returns those.
constexpr list<int> add_twins(graph& g, const list<int>& arrays, array_renaming& renaming) {
    list<int> twins;
    for (const int id : arrays) {
        twins.push(g.arrays.push(array(g.arrays[id])));
        renaming.add(id, twins.back());
    }
    return twins;
}

/// The arrays that `nodes` write and that are `wanted`, each once.
template <class Wanted>
constexpr list<int> arrays_written_by(const graph& g, const list<node>& nodes, const Wanted& wanted) {
    list<int> found;
    for (const node& entry : nodes)
        for (const int memlet : entry.outputs())
            if (wanted(g.array_of(memlet))) found.push_unique(g.array_of(memlet));
    return found;
}

/// Whether all subscripts of a memlet are inside its array, even at points that an empty axis rules out.
constexpr bool is_inside_anyway(graph& g, int memlet, const loop_counts& counts) {
    const memlet_entry place = g.memlets[memlet];
    if ((place.context & ~any_counter) != 0) return false;
    for (int axis = 0; axis < place.subscripts.size; ++axis) {
        const affine subscript = place.subscripts[axis];
        const affine extent = g.arrays[place.array].extents[axis];
        if (const int own = g.symbols.bare_variable(subscript); own != none && counts[own] == extent) continue;
        const affine margin = g.symbols.subtract(g.symbols.add(unclamped(g.symbols, extent), {-1}), subscript);
        if (!proves_nonnegative(g.symbols, subscript, counts) || !proves_nonnegative(g.symbols, margin, counts))
            return false;
    }
    return true;
}

/// The loops of a map in another order: first those that a memlet needs, and then the rest.
class projection {
public:
    bool exists = true;   // false if data or the other axes decide where the memlet may be touched
    loop_counts counts;   // of all axes
    int kept = 0;         // how many of them the memlet needs
    substitution axes;    // from the old to the new...
    substitution back;    // ...and the other way
    affine has_points{1}; // 0 where the rest are empty, unless the memlet is inside its array anyway

    constexpr projection(graph& g, const loop_counts& old, int memlet) {
        algebra& symbols = g.symbols;
        bit_set needed = g.memlets[memlet].axes;
        bool is_ragged = false;
        for (int axis = old.size - 1; axis >= 0; --axis) {
            if (!has(needed, axis)) continue;
            needed |= symbols.variables(old[axis]);
            is_ragged = is_ragged || symbols.variables(old[axis]) != 0;
        }
        bit_set taken = 0;
        const auto take = [&](bit_set some) {
            for (some &= ~taken; some != 0; some &= some - 1) {
                back.bind(counts.size, symbols.variable(lowest(some)));
                counts.push(symbols.substitute(old[lowest(some)], axes));
                axes.bind(lowest(some), symbols.variable(counts.size - 1));
                taken |= bit(lowest(some));
            }
        };
        for (int n = 0; n < g.memlets[memlet].subscripts.size && !is_ragged; ++n)
            take(symbols.variables(g.memlets[memlet].subscripts[n]));
        take(needed);
        kept = counts.size;
        take(first_bits(old.size));
        exists = can_store(g, outer());
        if (kept == counts.size || is_inside_anyway(g, memlet, old)) return;
        for (int axis = kept; axis < counts.size; ++axis) {
            exists = exists && symbols.variables(counts[axis]) == 0;
            has_points = symbols.min(has_points, symbols.max({}, counts[axis]));
        }
    }

    constexpr bit_set others() const { return first_bits(counts.size) & ~first_bits(kept); }

    constexpr loop_counts outer() const {
        loop_counts some = counts;
        some.size = kept;
        return some;
    }

    /// Those at which the memlet may be touched. With none of its own, it may have an axis that it does not mention.
    constexpr loop_counts guarded(algebra& symbols) const {
        loop_counts some = outer();
        if (has_points.is(1)) return some;
        if (kept == 0) some.push({1});
        some[0] = symbols.multiply(some[0], has_points);
        return some;
    }
};

} // namespace memlet::detail::autodiff
