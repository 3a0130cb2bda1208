#pragma once

// The edits that passes share.

#include <memlet/analysis/conflicts.hpp>
#include <memlet/analysis/usage.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <utility>

namespace memlet::detail {

constexpr void sweep_removed_nodes(graph& g) {
    int kept = 0;
    for (const node& entry : g.nodes) kept += entry.kind == node_kind::removed ? 0 : 1;
    if (kept == g.nodes.size()) return;
    list<node> nodes;
    nodes.reserve(kept);
    for (node& entry : g.nodes)
        if (entry.kind != node_kind::removed) nodes.push(std::move(entry));
    g.nodes = std::move(nodes);
}

/// Marks a node as removed, and keeps `uses` true.
constexpr void remove_node(graph& g, list<usage>& uses, int position) {
    node& old = g.nodes[position];
    for_each_load(g, old, [&](const atom& loaded) { uses[loaded.tag].readers.erase(position); });
    for (const int memlet : old.outputs()) {
        uses[g.array_of(memlet)].writers.erase(position);
        uses[g.array_of(memlet)].readers.erase(position);
    }
    for (const instruction& entry : old.body)
        if (entry.kind == instruction_kind::read) uses[g.array_of(entry.code)].readers.erase(position);
    for (int id = 0; old.has_effects && id < uses.size(); ++id) uses[id].readers.erase(position);
    old.kind = node_kind::removed;
}

constexpr void replace_node(graph& g, list<usage>& uses, int position, node&& replacement) {
    remove_node(g, uses, position);
    g.nodes[position] = std::move(replacement);
    note_uses(g, uses, position);
}

/// Adds a transient with one element for each point of `axes`, and returns the memlet that writes it. Counts that
/// vary from point to point must have an upper bound.
constexpr int add_transient(graph& g, dtype type, const loop_counts& counts, bit_set axes) {
    array entry;
    entry.type = type;
    coordinates subscripts;
    for (int axis = 0; axis < counts.size; ++axis) {
        if (!has(axes, axis)) continue;
        const bool varies = g.symbols.variables(counts[axis]) != 0;
        entry.extents.push(varies ? g.symbols.max({}, extreme(g.symbols, counts[axis], counts, true).value)
                                  : counts[axis]);
        subscripts.push(g.symbols.variable(axis));
    }
    entry.unit_axis = entry.rank() - 1;
    return g.memlet_at(g.arrays.push(entry), subscripts);
}

/// The start of a map over just `axes` of another, which hold any that are ragged or bound such a one. Sets `compacted`
/// to renumber them. Bounds checks say nothing about a map with no points, so one that is `guarded` does not run then
/// either.
constexpr node producer_over(graph& g, const node& map, bit_set axes, bool guarded, substitution& compacted) {
    node producer;
    producer.line = map.line;
    producer.depth = map.depth;
    for (int axis = 0; axis < map.counts.size; ++axis) {
        compacted.bind(axis, has(axes, axis) ? g.symbols.variable(producer.counts.size) : affine{});
        if (has(axes, axis))
            producer.counts.push(g.symbols.variables(map.counts[axis]) == 0
                                     ? map.counts[axis]
                                     : g.symbols.substitute(map.counts[axis], compacted));
    }
    for (int axis = 0; axis < map.counts.size && guarded; ++axis)
        if (!has(axes, axis))
            producer.counts[0] = g.symbols.multiply(producer.counts[0], g.symbols.min({1}, map.counts[axis]));
    return producer;
}

/// Rounds what both the instruction `id` and the rest of its tasklet need, since each will compute that for itself.
constexpr void round_shared_parts(tasklet& body, int id) {
    list<int> needed_by(body.size()); // 1 for the instruction, 2 for the rest
    needed_by.back() = 2;
    for (int n = body.size() - 1; n >= 0; --n) {
        if (n == id) needed_by[n] = 1;
        if (needed_by[n] == 3) round_once(body, n);
        for (const int operand : body[n].operands)
            if (operand != none) needed_by[operand] |= needed_by[n];
    }
}

/// Has a map read one of its instructions from a new transient, and returns the map that must fill that.
constexpr node extract_instruction(graph& g, node& map, int id, bool guarded = true) {
    round_shared_parts(map.body, id);
    const int table = add_transient(g, map.body[id].type, map.counts, map.body[id].axes);
    substitution compacted;
    node producer = producer_over(g, map, map.body[id].axes, guarded, compacted);
    producer.write = renamed(g, table, compacted);
    tasklet_builder part(g);
    producer.body = part.finish(part.copy(map.body, compacted)[id]);

    const substitution unchanged;
    tasklet_builder rest(g);
    list<int> ids(map.body.size());
    for (int n = 0; n < ids.size(); ++n) ids[n] = n == id ? rest.read(table) : rest.copy(map.body[n], ids, unchanged);
    rest.install(map, ids);
    return producer;
}

/// The values that the axes of `permutation` must take for it to touch the element that `memlet` touches.
constexpr substitution solve_axes(const graph& g, int permutation, int memlet) {
    substitution axes;
    const coordinates& subscripts = g.memlets[permutation].subscripts;
    for (int n = 0; n < subscripts.size; ++n)
        if (!subscripts[n].is_constant())
            axes.bind(g.symbols.bare_variable(subscripts[n]), g.memlets[memlet].subscripts[n]);
    return axes;
}

/// `consumer`, computing for itself what it read from the transient of the plain map `producer`.
constexpr node with_producer_inlined(graph& g, const node& consumer, const node& producer) {
    const int transient = g.target_of(producer);
    const substitution unchanged;
    tasklet_builder builder(g);
    list<int> ids(consumer.body.size());
    for (int n = 0; n < ids.size(); ++n) {
        const instruction& entry = consumer.body[n];
        if (entry.kind != instruction_kind::read || g.array_of(entry.code) != transient)
            ids[n] = builder.copy(entry, ids, unchanged);
        else if (entry.code == producer.write)
            ids[n] = builder.copy(producer.body, unchanged).back();
        else
            ids[n] = builder.copy(producer.body, solve_axes(g, producer.write, entry.code)).back();
    }
    node fused{consumer, {}};
    builder.install(fused, ids);
    return fused;
}

/// Whether a map that has no points could still be evaluated at 0 along its empty axes, were its inputs padded.
constexpr bool runs_without_points(const graph& g, const node& map) {
    for (const instruction& entry : map.body)
        if (entry.kind == instruction_kind::read ? !runs_over_extents(g, entry.code, map.counts)
                                                 : (g.symbols.context(entry.value) & ~any_counter) != 0)
            return false;
    return true;
}

/// Inlines the plain map at `position` into all its readers and removes it, or says why a value could change by that.
constexpr obstacle inline_producer(graph& g, list<usage>& uses, int position) {
    const node& producer = g.nodes[position];
    const list<int> readers = uses[g.target_of(producer)].readers;
    int last = position;
    for (const int reader : readers) {
        if (g.nodes[reader].depth != producer.depth) return obstacle::other_scope;
        last = reader > last ? reader : last;
    }
    if (!can_delay(g, position, last)) return obstacle::input_changes;
    const bool is_padded = g.arrays[g.target_of(producer)].is_padded;
    if (is_padded && !runs_without_points(g, producer)) return obstacle::may_be_empty;
    int sites = 0;
    for (const int reader : readers)
        for (const instruction& entry : g.nodes[reader].body)
            sites += entry.kind == instruction_kind::read && g.array_of(entry.code) == g.target_of(producer) ? 1 : 0;
    if (sites > 1) round_all(g.nodes[position].body);
    list<node> fused;
    fused.reserve(readers.size());
    for (const int reader : readers) {
        const node& consumer = g.nodes[reader];
        fused.push(with_producer_inlined(g, consumer, producer));
        if (!reads(g, producer, g.target_of(consumer))) continue;
        if (consumer.ordered != 0 || !reads_before_writing(g, fused.back())) return obstacle::input_changes;
    }
    for (const instruction& entry : producer.body)
        if (is_padded && entry.kind == instruction_kind::read && entry.axes != 0)
            g.arrays[g.array_of(entry.code)].is_padded = true;
    for (int n = 0; n < readers.size(); ++n) replace_node(g, uses, readers[n], std::move(fused[n]));
    remove_node(g, uses, position);
    return obstacle::none;
}

/// Whether `consumer` reads, through `read`, each element that `producer` writes exactly once.
constexpr bool reads_each_once(graph& g, const node& consumer, int read, const node& producer) {
    if (g.memlets[read].axes != consumer.all_axes() || !is_permutation(g, read)) return false;
    const substitution axes = solve_axes(g, read, producer.write);
    const coordinates& subscripts = g.memlets[read].subscripts;
    for (int n = 0; n < subscripts.size; ++n) {
        const int axis = g.symbols.bare_variable(subscripts[n]);
        const int own = g.symbols.bare_variable(g.memlets[producer.write].subscripts[n]);
        if ((axis == none) != (own == none)) return false;
        if (axis != none && g.symbols.substitute(consumer.counts[axis], axes) != producer.counts[own]) return false;
    }
    return true;
}

/// A node with each of its affine expressions replaced by `expr_for(expr)`, and each memlet then moved by
/// `relocate(memlet_entry&)`.
template <class FormFor, class Relocate>
constexpr node with_affines(graph& g, const node& source, const FormFor& expr_for, const Relocate& relocate) {
    const auto memlet_for = [&](int memlet) {
        memlet_entry place = g.memlets[memlet];
        for (affine& expr : place.subscripts) expr = expr_for(expr);
        relocate(place);
        return g.memlet_at(place.array, place.subscripts);
    };
    node result{source, {}};
    for (affine& count : result.counts) count = expr_for(count);
    if (!source.writes()) {
        list<affine> exprs;
        for (const instruction& entry : source.body) exprs.push(expr_for(entry.value));
        result.body = instructions_for(g, exprs);
        return result;
    }
    const substitution unchanged;
    tasklet_builder builder(g);
    list<int> ids(source.body.size());
    for (int n = 0; n < ids.size(); ++n) {
        const instruction& entry = source.body[n];
        const auto time = static_cast<int>(entry.value.constant);
        if (entry.kind == instruction_kind::write)
            ids[n] = builder.write(memlet_for(entry.code), ids[entry.operands[0]], time, entry.combiner);
        else
            ids[n] = entry.kind == instruction_kind::read       ? builder.read(memlet_for(entry.code), time)
                     : entry.kind == instruction_kind::symbolic ? builder.symbolic(expr_for(entry.value))
                                                                : builder.copy(entry, ids, unchanged);
    }
    builder.install(result, ids);
    result.write = memlet_for(source.write);
    if (result.kind == node_kind::library)
        for (int& memlet : result.as_library().more_writes) memlet = memlet_for(memlet);
    return result;
}

constexpr void stay(memlet_entry& /*place*/) {}

/// Puts `replacement` in the place of the nodes from `begin` up to `end`.
constexpr void splice(graph& g, int begin, int end, list<node>& replacement) {
    list<node> nodes;
    nodes.reserve(g.nodes.size() - (end - begin) + replacement.size());
    for (int n = 0; n < begin; ++n) nodes.push(std::move(g.nodes[n]));
    for (node& entry : replacement) nodes.push(std::move(entry));
    for (int n = end; n < g.nodes.size(); ++n) nodes.push(std::move(g.nodes[n]));
    g.nodes = std::move(nodes);
}

constexpr node scope_node(node_kind kind, affine count, int depth, int line, int counter = none) {
    node scope;
    scope.become(kind);
    scope.line = line;
    scope.depth = depth;
    if (kind == node_kind::loop) scope.as_scope().counter = counter;
    scope.counts.push(count);
    return scope;
}

/// A map with no points that writes an array. One that is first written in a loop would last for one iteration only.
constexpr node start_of_life(graph& g, int array, int depth, int line) {
    node start = scope_node(node_kind::map, {}, depth, line);
    tasklet_builder builder(g);
    start.body = builder.finish(builder.number(0, g.arrays[array].type));
    start.write = g.memlet_at(array, {{g.symbols.variable(0)}, g.arrays[array].rank()});
    return start;
}

template <class Relocate> constexpr affine with_loads_moved(graph& g, affine expr, const Relocate& relocate) {
    return g.symbols.replace_atoms(expr, atom_kind::load, reads_data, [&](const atom& loaded) {
        memlet_entry place{loaded.tag, g.symbols.position_of(loaded)};
        relocate(place);
        return g.load(g.memlet_at(place.array, place.subscripts));
    });
}

/// A node with `changes` made in all its affine expressions, and then each array access moved as
/// `relocate(memlet_entry&)` says. The caller sees to its axes.
template <class Relocate>
constexpr node rewritten(graph& g, const node& source, const substitution& changes, const Relocate& relocate) {
    const auto expr_for = [&](affine expr) {
        return with_loads_moved(g, g.symbols.substitute(expr, changes), relocate);
    };
    return with_affines(g, source, expr_for, relocate);
}

/// Passes expect a map's write to mention all axes that it does not reduce, which a library node's need not.
constexpr void drop_single_axes(graph& g, node& map) {
    substitution changes;
    loop_counts counts;
    bit_set reduced = 0;
    for (int axis = 0; axis < map.counts.size; ++axis) {
        changes.bind(axis, map.counts[axis].is(1) ? affine{} : g.symbols.variable(counts.size));
        if (map.counts[axis].is(1)) continue;
        reduced |= has(map.reduced, axis) ? bit(counts.size) : 0;
        counts.push(map.counts[axis]);
    }
    map = rewritten(g, map, changes, stay);
    map.counts = counts, map.reduced = reduced;
    if (reduced == 0) map.combiner = none;
}

/// Appends a branch that holds `body` and is one of two ways to do some work. Its locals take no memory unless it runs.
constexpr void append_alternative(affine condition, list<node>& body, list<node>& nodes) {
    nodes[nodes.push(scope_node(node_kind::branch, condition, body[0].depth, body[0].line))].as_scope().role =
        scope_role::alternative;
    for (node& entry : body) ++nodes[nodes.push(std::move(entry))].depth;
}

/// A producer that writes where its only reader does, ready to run in that reader's place.
struct redirected_producer {
    int position = none; // of the original; `none` if there is no such producer
    node writer;
};

/// Redirects the producer of what the plain map at `position` reads through `read`, if nothing else needs its
/// transient. It may then read what it overwrites.
constexpr redirected_producer producer_at_destination(graph& g, const list<usage>& uses, int position, int read) {
    const node& consumer = g.nodes[position];
    const int transient = g.array_of(read);
    const int source = sole_producer(g, uses, transient);
    if (source == none || uses[transient].readers.size() != 1) return {};
    if (g.arrays[transient].type != g.arrays[g.target_of(consumer)].type) return {};
    for (const instruction& entry : consumer.body)
        if (entry.kind == instruction_kind::read && entry.code != read && g.array_of(entry.code) == transient)
            return {};
    const node& producer = g.nodes[source];
    if (!reads_each_once(g, consumer, read, producer) || !can_delay(g, source, position)) return {};

    redirected_producer result{source, producer};
    result.writer.write = renamed(g, consumer.write, solve_axes(g, read, producer.write));
    if (producer.line == 0) result.writer.line = consumer.line;
    return result;
}

/// Likewise, unless it would.
constexpr redirected_producer redirect_producer(graph& g, const list<usage>& uses, int position, int read) {
    redirected_producer result = producer_at_destination(g, uses, position, read);
    if (result.position != none && !reads_before_writing(g, result.writer)) result.position = none;
    return result;
}

/// Puts a redirected producer in the place of its reader.
constexpr void replace_consumer(graph& g, list<usage>& uses, int position, redirected_producer& producer) {
    remove_node(g, uses, producer.position);
    replace_node(g, uses, position, std::move(producer.writer));
}

} // namespace memlet::detail
