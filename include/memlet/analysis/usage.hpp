#pragma once

// What passes ask of a graph: who uses an array, and what may be reordered.

#include <memlet/analysis/cost_model.hpp>
#include <memlet/graph/graph.hpp>

#include <cstdint>
#include <numeric>

namespace memlet::detail {

/// Calls `visitor` with each affine expression of a node that has some of the context `wanted`.
template <class Visitor>
constexpr void for_each_affine(const graph& g, const node& user, bit_set wanted, const Visitor& visitor) {
    const auto visit = [&](affine expr) {
        if ((g.symbols.context(expr) & wanted) != 0) visitor(expr);
    };
    const auto visit_memlet = [&](int memlet) {
        if ((g.memlets[memlet].context & wanted) == 0) return;
        for (const affine expr : coordinates(g.memlets[memlet].subscripts)) visit(expr);
    };
    const auto visit_output = [&](int memlet) {
        visit_memlet(memlet);
        for (const affine& extent : g.arrays[g.array_of(memlet)].extents) visit(extent);
    };
    for (const affine& count : user.counts) visit(count);
    for (const instruction& entry : user.body) {
        if (entry.kind == instruction_kind::read) visit_memlet(entry.code);
        if (entry.kind == instruction_kind::write) visit_output(entry.code);
        if (entry.kind == instruction_kind::symbolic) visit(entry.value);
    }
    if (user.write != none) visit_output(user.write);
}

constexpr bit_set context_of(const graph& g, const node& user) {
    bit_set context = 0;
    if (g.has_context())
        for_each_affine(g, user, ~bit_set{0}, [&](affine expr) { context |= g.symbols.context(expr); });
    return context;
}

/// Calls `visitor` with each load in the subscripts and counts of a node.
template <class Visitor> constexpr void for_each_load(const graph& g, const node& user, const Visitor& visitor) {
    if (g.has_context())
        for_each_affine(g, user, reads_data, [&](affine expr) { g.symbols.for_each_load(expr, visitor); });
}

/// The memlets that a node reads, in its tasklet and in its affine expressions.
constexpr list<int> reads_of(graph& g, const node& reader) {
    list<int> memlets;
    for (const instruction& entry : reader.body)
        if (entry.kind == instruction_kind::read) memlets.push(entry.code);
    for_each_load(g, reader, [&](const atom& loaded) {
        memlets.push_unique(g.memlet_at(loaded.tag, g.symbols.position_of(loaded)));
    });
    return memlets;
}

constexpr bool loads(const graph& g, const node& reader, int array) {
    bool found = false;
    if (g.arrays[array].is_loaded)
        for_each_load(g, reader, [&](const atom& loaded) { found = found || loaded.tag == array; });
    return found;
}

/// Whether a node may look at an array that is none of its operands, as the caller's code may at the caller's own.
constexpr bool observes(const graph& g, const node& user, int array) {
    return user.has_effects && g.arrays[array].where == storage::argument && g.arrays[array].written;
}

constexpr bool reads(const graph& g, const node& reader, int array) {
    if (observes(g, reader, array)) return true;
    for (const instruction& entry : reader.body)
        if (entry.kind == instruction_kind::read && g.array_of(entry.code) == array) return true;
    return (reader.accumulates && g.writes_to(reader, array)) || loads(g, reader, array);
}

/// The position after the last node that the one at `position` holds.
constexpr int end_of(const graph& g, int position) {
    int end = position + 1 + g.nodes[position].members;
    while (end < g.nodes.size() && g.nodes[end].depth > g.nodes[position].depth) ++end;
    return end;
}

/// The scope that holds the node at `position` directly, or `none`.
constexpr int parent_of(const graph& g, int position) {
    const int depth = g.nodes[position].depth;
    if (depth == 0) return none;
    while (g.nodes[position].depth >= depth) --position;
    return position;
}

/// Positions of the nodes that touch one array. The writers are in order.
struct usage {
    list<int> writers, readers;
};

constexpr void note_uses(const graph& g, list<usage>& uses, int position) {
    const node& user = g.nodes[position];
    if (user.kind == node_kind::removed || user.kind == node_kind::group) return;
    for_each_load(g, user, [&](const atom& loaded) { uses[loaded.tag].readers.push_unique(position); });
    if (!user.writes()) return;
    for (int id = 0; user.has_effects && id < uses.size(); ++id)
        if (observes(g, user, id)) uses[id].readers.push_unique(position);
    const auto note_output = [&](int memlet) {
        usage& users = uses[g.array_of(memlet)];
        if (user.accumulates) users.readers.push_unique(position);
        if (user.writes_in_tasklet && users.writers.contains(position)) return;
        int at = users.writers.push(position);
        for (; at > 0 && users.writers[at - 1] > position; --at) users.writers[at] = users.writers[at - 1];
        users.writers[at] = position;
    };
    if (user.has_one_output())
        note_output(user.write);
    else
        for (const int memlet : user.outputs()) note_output(memlet);
    for (const instruction& entry : user.body)
        if (entry.kind == instruction_kind::read) uses[g.array_of(entry.code)].readers.push_unique(position);
}

constexpr list<usage> usage_of_arrays(const graph& g) {
    list<usage> uses(g.arrays.size());
    for (int n = 0; n < g.nodes.size(); ++n) note_uses(g, uses, n);
    return uses;
}

/// Whether two subscripts that are the same at all points differ by an odd number, as the halves of a double buffer do.
constexpr bool differ_by_odd(algebra& symbols, affine a, affine b, bit_set apart) {
    const bit_set context = symbols.context(a) | symbols.context(b);
    if (context == 0 || (context & (apart | ~any_counter)) != 0 || (symbols.variables(a) | symbols.variables(b)) != 0)
        return false;
    const affine difference = symbols.subtract(a, b);
    for (int at = difference.terms; at != 0; at = symbols.terms[at].rest)
        if (symbols.terms[at].coefficient % 2 != 0) return false;
    return difference.constant % 2 != 0;
}

/// The GCD test: whether two subscripts leave different remainders by a number that divides all their coefficients.
constexpr bool differ_in_remainder(const algebra& symbols, affine a, affine b) {
    std::int64_t divisor = 0;
    for (const affine subscript : {a, b}) {
        for (int at = subscript.terms; at != 0; at = symbols.terms[at].rest) {
            if (symbols.terms[at].coefficient == INT64_MIN) return false;
            divisor = std::gcd(divisor, symbols.terms[at].coefficient);
            if (divisor == 1) return false;
        }
    }
    return divisor > 1 &&
           value_of_atom(atom_kind::mod, a.constant, divisor) != value_of_atom(atom_kind::mod, b.constant, divisor);
}

/// False only if two memlets, each over the axes of its own node, share no element. The counters `apart` may have
/// other values for one than for the other.
constexpr bool may_conflict(graph& g, int first, const loop_counts& first_counts, int second,
                            const loop_counts& second_counts, bit_set apart = 0) {
    const memlet_entry& a = g.memlets[first];
    const memlet_entry& b = g.memlets[second];
    if (a.array != b.array) return false;
    const auto lies_below = [&g, apart](affine low, const loop_counts& low_counts, affine high,
                                        const loop_counts& high_counts) {
        // Data may change between the two.
        const bound top = extreme(g.symbols, low, low_counts, true, apart | reads_data);
        return top.known &&
               proves_nonnegative(g.symbols, g.symbols.subtract(high, g.symbols.add(top.value, {1})), high_counts);
    };
    // A shortcut, for speed: an axis that one of them runs over from end to end cannot keep the two apart.
    const auto spans = [&g, &a](affine subscript, const loop_counts& counts, int axis) {
        const int variable = g.symbols.bare_variable(subscript);
        return variable != none && variable < counts.size && counts[variable] == g.arrays[a.array].extents[axis];
    };
    for (int axis = 0; axis < a.subscripts.size; ++axis) {
        if (a.subscripts[axis] == b.subscripts[axis] || spans(a.subscripts[axis], first_counts, axis) ||
            spans(b.subscripts[axis], second_counts, axis))
            continue;
        if (differ_in_remainder(g.symbols, a.subscripts[axis], b.subscripts[axis]) ||
            differ_by_odd(g.symbols, a.subscripts[axis], b.subscripts[axis], apart) ||
            lies_below(a.subscripts[axis], first_counts, b.subscripts[axis], second_counts) ||
            lies_below(b.subscripts[axis], second_counts, a.subscripts[axis], first_counts))
            return false;
    }
    return true;
}

/// Whether one `output` of `writer` may change anything that `reader` reads.
constexpr bool overwrites_input(graph& g, const node& writer, int output, const node& reader) {
    const int target = g.array_of(output);
    for (const instruction& entry : reader.body)
        if (entry.kind == instruction_kind::read && g.array_of(entry.code) == target &&
            may_conflict(g, entry.code, reader.counts, output, writer.counts))
            return true;
    return loads(g, reader, target) || observes(g, reader, target);
}

/// Likewise for all its outputs.
constexpr bool overwrites_input(graph& g, const node& writer, const node& reader) {
    if (writer.has_one_output()) return overwrites_input(g, writer, writer.write, reader);
    for (const int output : writer.outputs())
        if (reads(g, reader, g.array_of(output))) return true;
    return false;
}

/// Whether the order of two nodes matters. An array's life starts at its first writer, so a reader stays behind the
/// writers of anything but an argument even if it touches none of their elements, as when its loops are empty.
constexpr bool may_conflict(graph& g, const node& a, const node& b) {
    const auto feeds = [&g](const node& writer, const node& reader) {
        const int target = g.target_of(writer);
        return g.arrays[target].where != storage::argument && writer.has_one_output()
                   ? reads(g, reader, target)
                   : overwrites_input(g, writer, reader);
    };
    if (a.has_effects && b.has_effects) return true;
    if (!a.has_one_output() || !b.has_one_output())
        for (const int output : a.outputs())
            if (g.writes_to(b, g.array_of(output))) return true;
    return may_conflict(g, a.write, a.counts, b.write, b.counts) || feeds(a, b) || feeds(b, a);
}

/// Whether the node at `from` would read the same values, as often, if it ran just before the one at `to`.
constexpr bool can_delay(graph& g, int from, int to) {
    if (g.nodes[from].depth != g.nodes[to].depth) return false;
    for (int n = from + 1; n < to; ++n)
        if (g.nodes[n].depth < g.nodes[from].depth ||
            (g.nodes[n].writes() && overwrites_input(g, g.nodes[n], g.nodes[from])))
            return false;
    return true;
}

/// Whether what one point of a node reads, some point may write. Where the two memlets share a subscript that is a
/// plain axis, both points are at the same place on it, so that axis counts as a fixed symbol.
constexpr bool may_read_own_write(graph& g, const node& user, int read) {
    if (!may_conflict(g, read, user.counts, user.write, user.counts)) return false;
    memlet_entry from = g.memlets[read];
    memlet_entry to = g.memlets[user.write];
    bit_set taken = context_of(g, user) | ~any_counter;
    substitution fixed;
    for (int n = 0; n < from.subscripts.size && ~taken != 0; ++n) {
        const bit_set axis = g.symbols.variables(from.subscripts[n]);
        if (from.subscripts[n] != to.subscripts[n] || !is_single(axis) || (axis & fixed.variables) != 0 ||
            g.symbols.opaque_variables(from.subscripts[n]) != 0 || g.symbols.variables(user.counts[lowest(axis)]) != 0)
            continue;
        fixed.bind(lowest(axis), g.symbols.counter(lowest(~taken), user.counts[lowest(axis)]));
        taken |= bit(lowest(~taken));
    }
    if (fixed.variables == 0) return true;
    loop_counts counts = user.counts;
    for (affine& count : counts) count = g.symbols.substitute(count, fixed);
    for (affine& expr : from.subscripts) expr = g.symbols.substitute(expr, fixed);
    for (affine& expr : to.subscripts) expr = g.symbols.substitute(expr, fixed);
    const int first = g.memlet_at(from.array, from.subscripts);
    return may_conflict(g, first, counts, g.memlet_at(to.array, to.subscripts), counts);
}

/// Whether a node reads its own target only where that cannot depend on the order of its points.
constexpr bool reads_before_writing(graph& g, const node& user) {
    for (const instruction& entry : user.body) {
        if (entry.kind != instruction_kind::read || (entry.code == user.write && user.is_plain_map())) continue;
        if (may_read_own_write(g, user, entry.code)) return false;
    }
    return !loads(g, user, g.target_of(user));
}

/// The axes whose values can be told from the element that a memlet touches.
constexpr bit_set determined_axes(const graph& g, int memlet) {
    bit_set known = 0;
    for (bool grew = true; grew;) {
        grew = false;
        for (const affine& expr : g.memlets[memlet].subscripts) {
            const bit_set open = g.symbols.variables(expr) & ~known;
            if (!is_single(open) || (g.symbols.opaque_variables(expr) & open) != 0) continue;
            known |= open;
            grew = true;
        }
    }
    return known;
}

/// Likewise, and also those that are the digits of a subscript, given their counts.
constexpr bit_set determined_axes(graph& g, int memlet, const loop_counts& counts) {
    bit_set known = determined_axes(g, memlet);
    for (const affine expr : coordinates(g.memlets[memlet].subscripts)) {
        const bit_set open = g.symbols.variables(expr) & ~known;
        if (open != 0 && are_digits(g.symbols, expr, open, counts)) known |= open;
    }
    return known;
}

/// Whether each subscript is an axis of its own, or 0 on an extent of 1.
constexpr bool is_permutation(const graph& g, int memlet) {
    const memlet_entry& entry = g.memlets[memlet];
    int bare = 0;
    for (int axis = 0; axis < entry.subscripts.size; ++axis) {
        if (g.symbols.bare_variable(entry.subscripts[axis]) != none)
            ++bare;
        else if (!entry.subscripts[axis].is(0) || !g.arrays[entry.array].extents[axis].is(1))
            return false;
    }
    return bare == count_of(entry.axes);
}

/// The axis of a memlet's array that runs along `axis`, or else the last one.
constexpr int axis_along(const graph& g, int memlet, int axis) {
    const coordinates& subscripts = g.memlets[memlet].subscripts;
    for (int n = 0; n < subscripts.size; ++n)
        if (has(g.symbols.variables(subscripts[n]), axis)) return n;
    return subscripts.size - 1;
}

/// Whether a memlet touches each element of its array once.
constexpr bool spans_array(const graph& g, int memlet, const loop_counts& counts) {
    const memlet_entry& entry = g.memlets[memlet];
    for (int n = 0; n < entry.subscripts.size; ++n) {
        const int axis = g.symbols.bare_variable(entry.subscripts[n]);
        if (axis != none &&
            unclamped(g.symbols, counts[axis]) != unclamped(g.symbols, g.arrays[entry.array].extents[n]))
            return false;
    }
    return is_permutation(g, memlet) && entry.axes == first_bits(counts.size);
}

/// Whether each subscript of a memlet is an axis that runs over the whole extent, or a constant inside it.
constexpr bool runs_over_extents(const graph& g, int memlet, const loop_counts& counts) {
    const memlet_entry& entry = g.memlets[memlet];
    for (int n = 0; n < entry.subscripts.size; ++n) {
        const affine subscript = entry.subscripts[n];
        const affine extent = g.arrays[entry.array].extents[n];
        const int axis = g.symbols.bare_variable(subscript);
        if (axis != none ? counts[axis] != extent
                         : !subscript.is_constant() || !extent.is_constant() || subscript.constant < 0 ||
                               subscript.constant >= extent.constant)
            return false;
    }
    return true;
}

/// Whether a subscript without axes is inside an extent, whatever the checks say.
constexpr bool is_surely_inside(graph& g, affine subscript, affine extent) {
    const affine last = g.symbols.add(extent, {-1});
    return proves_nonnegative(g.symbols, subscript, loop_counts{}) &&
           proves_nonnegative(g.symbols, g.symbols.subtract(last, subscript), loop_counts{});
}

/// Whether a read is sound even where the other axes of its node are empty.
constexpr bool reads_whole_array(const graph& g, const list<usage>& uses, int memlet, const loop_counts& counts) {
    const int id = g.array_of(memlet);
    if (!runs_over_extents(g, memlet, counts) || g.is_sized_late(id)) return false;
    if (g.arrays[id].where == storage::argument || g.arrays[id].where == storage::table) return true;
    if (uses[id].writers.empty()) return false;
    const node& first = g.nodes[uses[id].writers[0]];
    if (g.target_of(first) != id) return true;
    return is_permutation(g, first.write) && runs_over_extents(g, first.write, first.counts) &&
           (g.memlets[first.write].axes | first.reduced) == first.all_axes();
}

/// The one node that computes a transient and nothing else, if its subscripts are simply its axes; else `none`. Graphs
/// never read an element that was not written, so every read of such a transient names one point of that node.
constexpr int sole_producer(const graph& g, const list<usage>& uses, int array) {
    const bool is_own = g.arrays[array].where == storage::transient || g.arrays[array].where == storage::tile;
    if (!is_own || g.arrays[array].is_loaded || uses[array].writers.size() != 1) return none;
    const int position = uses[array].writers[0];
    const node& producer = g.nodes[position];
    const bool simple = producer.kind != node_kind::removed && producer.ordered == 0 && !producer.accumulates &&
                        producer.has_one_output() && !producer.has_effects;
    return simple && is_permutation(g, producer.write) ? position : none;
}

constexpr bool is_rectangular(const graph& g, const node& loops) {
    for (const affine& count : loops.counts)
        if (g.symbols.variables(count) != 0) return false;
    return true;
}

/// Whether its results fill a box, though they may have different numbers of terms. A device needs even those equal.
constexpr bool has_even_results(const graph& g, const node& map) {
    for (int axis = 0; axis < map.counts.size; ++axis)
        if (g.symbols.variables(map.counts[axis]) != 0 && (g.asked.target.is_device || !has(map.reduced, axis)))
            return false;
    return true;
}

/// Whether all counts are known while compiling, and their product is at most `limit`.
constexpr bool is_small(const loop_counts& counts, std::int64_t limit) {
    std::int64_t points = 1;
    for (const affine& count : counts) {
        if (!count.is_constant() || count.constant > limit) return false;
        points *= count.constant;
        if (points > limit) return false;
    }
    return true;
}

/// Up to this many rows, a product reads its matrix again for each rather than store or pack it.
inline constexpr std::int64_t max_streamed_rows = 4;

/// Whether the call gives an axis at most that many points, and most often one.
constexpr bool has_few_rows(const graph& g, const node& map, int axis) {
    return !map.counts[axis].is_constant() && is_capped_at(g.symbols, map.counts[axis], max_streamed_rows);
}

/// Whether an instruction reads a matrix whose elements are narrower than `type`.
constexpr bool is_narrow_matrix(const instruction& entry, dtype type) {
    return entry.kind == instruction_kind::read && count_of(entry.axes) > 1 && entry.type != dtype::boolean &&
           size_of(entry.type) < size_of(type);
}

constexpr bool is_copy(const node& user) {
    return user.is_plain_map() && user.body.size() == 1 && user.body[0].kind == instruction_kind::read;
}

} // namespace memlet::detail
