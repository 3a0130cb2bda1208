#pragma once

// The shapes of memlets and of nodes: which axes a subscript tells, whether it spans its array, whether counts form a
// box.

#include <memlet/graph/graph.hpp>

#include <cstdint>

namespace memlet::detail {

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

/// Whether an instruction reads a matrix whose elements are narrower than `type`, or are words that may hold several.
constexpr bool is_narrow_matrix(const instruction& entry, dtype type) {
    const bool is_word =
        kind_of(entry.type) == number_kind::integer && size_of(entry.type) == 4 && type == dtype::float32;
    return entry.kind == instruction_kind::read && count_of(entry.axes) > 1 && entry.type != dtype::boolean &&
           (size_of(entry.type) < size_of(type) || is_word);
}

constexpr bool is_copy(const node& user) {
    return user.is_plain_map() && user.body.size() == 1 && user.body[0].kind == instruction_kind::read;
}

} // namespace memlet::detail
