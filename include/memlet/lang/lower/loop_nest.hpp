#pragma once

// The loops of a map that is being built, and what the program's indices are in terms of them.

#include <memlet/lang/lower/context.hpp>
#include <memlet/lang/lower/index_ranges.hpp>
#include <memlet/lang/lower/shapes.hpp>
#include <memlet/lang/lower/sum_overflow.hpp>

namespace memlet::detail {

struct loop_nest {
    loop_counts counts;
    axis_list variables;  // the index behind each axis, or `none`
    substitution indices; // each index, as an affine expression of the axes
    bit_set set_outright = 0;
    bit_set guards = 0; // axes that run once where a condition holds, and else not at all

    constexpr bit_set all_axes() const { return first_bits(counts.size); }

    /// The new axis as an affine expression. A loop known to run once gets none, so that equal maps have equal axes.
    constexpr affine add_axis(lowering_context& context, affine count, int variable) {
        algebra& symbols = context.result.symbols;
        if (symbols.variables(count) == 0) count = symbols.max({}, count);
        if (count.is(1)) return {};
        if (counts.size == max_axes) {
            context.fail(diagnostic_kind::too_many_axes);
            return {};
        }
        counts.push(count);
        variables.push(variable);
        return symbols.variable(counts.size - 1);
    }

    constexpr void bind(lowering_context& context, int variable, affine value) {
        if (indices.keys.size == 2 * max_axes) return context.fail(diagnostic_kind::too_many_axes);
        indices.bind(variable, value);
    }

    /// See `data_source` for `fleeting`.
    constexpr affine in_axes(lowering_context& context, affine expr, bool fleeting = false) const {
        algebra& symbols = context.result.symbols;
        expr = context.canonical(expr);
        if ((symbols.context(expr) & has_datum) != 0)
            expr = symbols.replace_atoms(expr, atom_kind::datum, has_datum, [&](const atom& datum) {
                return context.data.load_for(*context.data.emitter, *this, datum.tag, fleeting);
            });
        return symbols.substitute(expr, indices);
    }

    constexpr void add_guard(lowering_context& context, affine truth) {
        const int axis = counts.size;
        truth = in_axes(context, truth);
        require_no_overflow(context, truth);
        add_axis(context, truth, none);
        if (counts.size > axis) guards |= bit(axis);
    }

    constexpr void add_range(lowering_context& context, const index_range& range) {
        algebra& symbols = context.result.symbols;
        const affine begin = in_axes(context, range.begin);
        const affine end = in_axes(context, range.end);
        const affine step = in_axes(context, range.step);
        if (range.set_outright) require_no_overflow(context, begin), require_no_overflow(context, end);
        const affine axis = add_axis(context, iteration_count(symbols, begin, end, step), range.variable);
        bind(context, range.variable, symbols.add(begin, symbols.multiply(step, axis)));
        set_outright = (set_outright & ~bit(range.variable)) | (range.set_outright ? bit(range.variable) : 0);
    }

    /// Adds loops over the defined part of an array, and returns the position that they are at.
    constexpr coordinates add_box(lowering_context& context, const array_shape& shape) {
        algebra& symbols = context.result.symbols;
        coordinates position;
        for (const axis_shape& axis : shape) {
            const affine low = in_axes(context, axis.low);
            position.push(
                symbols.add(low, add_axis(context, symbols.subtract(in_axes(context, axis.high), low), none)));
        }
        return position;
    }

private:
    constexpr void require_no_overflow(lowering_context& context, affine limit) const {
        if (context.result.symbols.opaque_variables(limit) == 0 || context.result.symbols.context(limit) != 0) return;
        for (const affine count : counts)
            if (context.result.symbols.context(count) != 0) return;
        overflow_checks checks(context, counts);
        checks.add_within(limit);
        for (const check& condition : checks.found) context.require(condition);
    }
};

/// The loops of a stored value, and where in them a reader stands.
struct inner_nest {
    loop_nest nest;
    substitution reader_position;
};

/// The loops of `outer` that the indices `free` need, its guards if what is computed is `guarded`, and `others`.
constexpr inner_nest loops_for(lowering_context& context, const loop_nest& outer, bit_set free, bool guarded,
                               bit_set others = 0) {
    algebra& symbols = context.result.symbols;
    bit_set needed = others | (guarded ? outer.guards : 0);
    for (bit_set rest = free; rest != 0; rest &= rest - 1) needed |= symbols.variables(outer.indices[lowest(rest)]);
    bool rectangular = true;
    for (int axis = outer.counts.size - 1; axis >= 0; --axis) {
        if (!has(needed, axis)) continue;
        needed |= symbols.variables(outer.counts[axis]);
        rectangular = rectangular && symbols.variables(outer.counts[axis]) == 0;
    }

    inner_nest inner;
    substitution renaming;
    while (needed != 0) {
        // Ordered by index where that is possible, so that readers with different loop orders share the value.
        int next = lowest(needed);
        for (int axis = next + 1; rectangular && axis < outer.counts.size; ++axis)
            if (has(needed, axis) && outer.variables[axis] < outer.variables[next]) next = axis;
        needed &= ~bit(next);
        if (has(outer.guards, next)) inner.nest.guards |= bit(inner.nest.counts.size);
        inner.reader_position.bind(inner.nest.counts.size, symbols.variable(next));
        renaming.bind(next, inner.nest.add_axis(context, symbols.substitute(outer.counts[next], renaming),
                                                outer.variables[next]));
    }
    for (bit_set rest = free; rest != 0; rest &= rest - 1)
        inner.nest.bind(context, lowest(rest), symbols.substitute(outer.indices[lowest(rest)], renaming));
    inner.nest.set_outright = outer.set_outright & free;
    return inner;
}

/// Like `loops_for`, but with no points where `outer` has none, so that nothing is checked that it would not read.
/// Each other loop that may be empty stays, and runs at most once.
constexpr inner_nest loops_if_read(lowering_context& context, loop_nest outer, bit_set free, bool guarded) {
    algebra& symbols = context.result.symbols;
    const inner_nest plain = loops_for(context, outer, free, guarded);
    bit_set needed = 0, others = 0;
    for (int axis = 0; axis < plain.nest.counts.size; ++axis) needed |= symbols.variables(plain.reader_position[axis]);
    const loop_counts counts = outer.counts;
    substitution origin;
    for (bit_set rest = outer.all_axes() & ~needed; rest != 0; rest &= rest - 1) {
        const int axis = lowest(rest);
        bound most{counts[axis], true};
        if ((symbols.variables(most.value) & ~needed) != 0) most = extreme(symbols, most.value, counts, true);
        if (!most.known || proves_nonnegative(symbols, symbols.add(most.value, {-1}), counts)) continue;
        outer.counts[axis] = symbols.min({1}, most.value), outer.variables[axis] = none;
        others |= bit(axis), origin.bind(axis, {});
    }
    inner_nest inner = loops_for(context, outer, free, guarded, others);
    for (int axis = 0; axis < inner.nest.counts.size; ++axis)
        inner.reader_position.bind(axis, symbols.substitute(inner.reader_position[axis], origin));
    return inner;
}

/// Loops over all that a reduction's own accesses allow, which includes whatever any reader may ask for. Returns
/// false where that is not a box that they bound alone.
constexpr bool natural_loops(lowering_context& context, const loop_nest& outer, bit_set free,
                             index_constraints& constraints, inner_nest& inner) {
    algebra& symbols = context.result.symbols;
    if ((outer.set_outright & free) != 0 || outer.guards != 0) return false;
    for (const demand& entry : constraints.demands)
        if (!entry.usable || !is_single(symbols.variables(entry.subscript)) ||
            symbols.opaque_variables(entry.subscript) != 0)
            return false;
    for (bit_set rest = free; rest != 0; rest &= rest - 1) {
        index_range range{lowest(rest)};
        if (!range_solver(context, constraints).infer(range, false)) return false;
        const int axis = inner.nest.counts.size;
        const affine position = symbols.subtract(outer.indices[range.variable], outer.in_axes(context, range.begin));
        // No pass could line up its rows with the reader's, as when a range such as `j.in(0, n - i)` bounds both.
        if (!range.begin.is_constant() && symbols.bare_variable({0, position.terms}) == none) return false;
        inner.nest.add_range(context, range);
        if (inner.nest.counts.size > axis) inner.reader_position.bind(axis, position);
    }
    return true;
}

} // namespace memlet::detail
