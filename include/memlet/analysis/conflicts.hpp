#pragma once

// Whether two memlets may touch the same element, and so which nodes may be reordered.

#include <memlet/analysis/usage.hpp>
#include <memlet/graph/graph.hpp>

#include <cstdint>
#include <numeric>

namespace memlet::detail {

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

} // namespace memlet::detail
