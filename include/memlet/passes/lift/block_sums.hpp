#pragma once

// A scale on the sum of each block of narrow weights moves onto the weights, which leaves one product. Where that may
// have changed a result by more than rounding, the sums run again as they were written.
//
//     t(i, j, b) = sum l: x(i, b, l) w(j, b, l)        y(i, j) = sum b, l: x(i, b, l) (w(j, b, l) s(j, b))
//     y(i, j) = sum b: s(j, b) t(i, j, b)

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/passes/lift/as_gemm.hpp>

#include <bit>
#include <cstdint>
#include <utility>

namespace memlet::detail::passes {

/// Appends a map that combines `value(builder, ids)` into the scalar `target`, over some axes of `sum`. The `ids` are
/// those of `copied`, which is a tasklet over the axes of `sum`.
template <class Value>
constexpr node& append_total(graph& g, const node& sum, bit_set axes, const tasklet& copied, int combiner, int target,
                             list<node>& nodes, const Value& value) {
    substitution compacted;
    node total = producer_over(g, sum, axes, true, compacted);
    tasklet_builder builder(g);
    total.body = builder.finish(value(builder, builder.copy(copied, compacted)));
    total.reduced = total.all_axes(), total.combiner = combiner, total.write = target;
    return nodes[nodes.push(std::move(total))];
}

/// Appends maps that clear the flag `holds` if a weight times its scale has underflowed, and a result may show it.
/// Such a term errs by less than the least normal number times its other factor. So the weights, which are many, are
/// read only if a result is so small that this could count. `results` reads those.
constexpr void append_underflow_test(graph& g, const node& merged, const tasklet& results, int holds,
                                     list<node>& nodes) {
    const instruction &term = merged.body.back(), &scaled = merged.body[term.operands[1]];
    const dtype type = term.type;
    const double least = type == dtype::float32 ? 0x1p-126 : 0x1p-1022,
                 digits = type == dtype::float32 ? 0x1p26 : 0x1p55;
    const auto size_of_value = [&](tasklet_builder& builder, int id) {
        return builder.apply(ops::code<ops::abs>, type, builder.cast(id, type));
    };
    const auto number = [&](tasklet_builder& builder, double value) {
        return builder.cast(builder.constant(dtype::float64, std::bit_cast<std::int64_t>(value)), type);
    };
    const int total = add_transient(g, type, {}, 0), is_doubtful = add_transient(g, dtype::boolean, {}, 0);
    append_total(
        g, merged, merged.body[term.operands[0]].axes, merged.body, ops::code<ops::add>, total, nodes,
        [&](tasklet_builder& builder, const list<int>& ids) { return size_of_value(builder, ids[term.operands[0]]); });
    append_total(g, merged, merged.all_axes() & ~merged.reduced, results, ops::code<ops::logical_or>, is_doubtful,
                 nodes, [&](tasklet_builder& builder, const list<int>& ids) {
                     const int size = size_of_value(builder, ids.back()), sizes = builder.read(total);
                     // The result is scaled up, since the bound could underflow itself.
                     const int capped = builder.apply<ops::min>(size, number(builder, 1));
                     const int room = builder.apply<ops::multiply>(capped, number(builder, 1 / (least * digits)));
                     return builder.apply(ops::code<ops::less>, dtype::boolean, room, sizes);
                 });
    nodes.push(scope_node(node_kind::branch, g.symbols.differs(g.load(is_doubtful), {}), merged.depth, merged.line));
    node& test =
        append_total(g, merged, scaled.axes, merged.body, ops::code<ops::logical_and>, holds, nodes,
                     [&](tasklet_builder& builder, const list<int>& ids) {
                         const int size = size_of_value(builder, ids[term.operands[1]]), zero = number(builder, 0);
                         int is_whole =
                             builder.apply(ops::code<ops::less_equal>, dtype::boolean, number(builder, least), size);
                         for (const int side : {0, 1}) {
                             const int is_zero =
                                 builder.apply(ops::code<ops::equal>, dtype::boolean, ids[scaled.operands[side]], zero);
                             is_whole = builder.apply<ops::logical_or>(is_whole, is_zero);
                         }
                         return is_whole;
                     });
    test.accumulates = true, ++test.depth;
}

/// Appends tests of the results of `merged`. Returns what is 0 if a scale may have overflowed, underflowed or met no
/// term. The axes within a block start at `first_inner`.
constexpr affine append_tests(graph& g, const node& merged, int first_inner, bool may_underflow, list<node>& nodes) {
    tasklet_builder reader(g);
    const tasklet results = reader.finish(reader.read(merged.write));
    const int flag = add_transient(g, dtype::boolean, {}, 0);
    append_total(g, merged, merged.all_axes() & ~merged.reduced, results, ops::code<ops::logical_and>, flag, nodes,
                 [](tasklet_builder& builder, const list<int>& ids) {
                     return builder.apply(ops::code<ops::isfinite>, dtype::boolean, ids.back());
                 });
    if (may_underflow) append_underflow_test(g, merged, results, flag, nodes);
    affine holds = g.symbols.differs(g.load(flag), {});
    for (int axis = first_inner; axis < merged.counts.size; ++axis) holds = g.symbols.min(holds, merged.counts[axis]);
    return holds;
}

/// Appends the two sums, to run a row at a time unless `holds`. `rows` is an axis of `outer`, which reads the `inner`
/// sums by `read`.
constexpr void append_as_written(graph& g, affine holds, const node& inner, const node& outer, int read, int rows,
                                 int slot, list<node>& nodes) {
    algebra& symbols = g.symbols;
    nodes.push(scope_node(node_kind::branch, symbols.subtract({1}, holds), outer.depth, outer.line));
    const int loop = nodes.push(scope_node(node_kind::loop, outer.counts[rows], outer.depth + 1, outer.line, slot));
    nodes[loop].as_scope().role = scope_role::expansion;
    const int sums = g.target_of(inner), place = axis_along(g, read, rows);
    g.arrays[sums].extents[place] = {1};
    for (const node* map : {&inner, &outer}) {
        const int axis = map == &outer ? rows : symbols.bare_variable(g.memlets[inner.write].subscripts[place]);
        substitution row;
        row.bind(axis, symbols.counter(slot, outer.counts[rows]));
        node& part = nodes[nodes.push(rewritten(g, *map, row, [&](memlet_entry& at) {
            if (at.array == sums) at.subscripts[place] = {};
        }))];
        part.counts[axis] = {1}, part.depth += 2;
    }
}

/// Makes one sum of the map at `position` and the one before it. Returns how many nodes that has added.
constexpr int take_in_block_sums(graph& g, int position) {
    const auto is_sum_of_products = [&](const node& map) {
        return map.kind == node_kind::map && map.combiner == ops::code<ops::add> && map.reduced != 0 &&
               map.body.back().is(ops::code<ops::multiply>) && is_rectangular(g, map) && !is_scheduled(g, map) &&
               kind_of(map.body.back().type) == number_kind::real;
    };
    const node &inner = g.nodes[position - 1], &outer = g.nodes[position];
    if (!is_sum_of_products(outer) || !is_sum_of_products(inner) || inner.depth != outer.depth || outer.accumulates ||
        reads(g, outer, g.target_of(outer)) || ((context_of(g, outer) | context_of(g, inner)) & ~any_counter) != 0 ||
        g.asked.target.is_device || count_of(counters_around(g, position)) == max_counters ||
        outer.counts.size + count_of(inner.reduced) > max_axes || reads(g, inner, g.target_of(outer)))
        return 0;
    const int sums = g.target_of(inner);
    const int* const factors = outer.body.back().operands;
    const auto reads_sums = [&](const instruction& entry) {
        return entry.kind == instruction_kind::read && g.array_of(entry.code) == sums;
    };
    const int side = reads_sums(outer.body[factors[0]]) ? 0 : 1;
    if (!reads_sums(outer.body[factors[side]]) || !reads_each_once(g, outer, outer.body[factors[side]].code, inner))
        return 0;
    const list<usage> uses = usage_of_arrays(g);
    if (sole_producer(g, uses, sums) != position - 1 || uses[sums].readers.size() != 1 ||
        g.arrays[sums].wanted == wish::kept)
        return 0;

    node merged = outer;
    substitution axes = solve_axes(g, inner.write, outer.body[factors[side]].code);
    for (bit_set rest = inner.reduced; rest != 0; rest &= rest - 1) {
        axes.bind(lowest(rest), g.symbols.variable(merged.counts.size));
        merged.reduced |= bit(merged.counts.size);
        merged.counts.push(inner.counts[lowest(rest)]);
    }
    tasklet_builder builder(g);
    const int scale = builder.copy(outer.body, {})[factors[1 - side]];
    for (const instruction& entry : builder.finish(scale))
        if (reads_sums(entry)) return 0;
    const instruction term = builder[builder.copy(inner.body, axes).back()];
    for (const int which : {0, 1}) {
        const int matrix = term.operands[which];
        bool widens = false;
        for (const instruction& entry : builder.finish(matrix)) widens = widens || is_narrow_matrix(entry, term.type);
        const bit_set rows = outer.all_axes() & ~outer.reduced & ~builder[matrix].axes;
        // An integer that is not 0 makes no scale smaller.
        const bool may_underflow =
            !builder[matrix].is(ops::code<ops::cast>) || !is_exact(builder[builder[matrix].operands[0]].type);
        if (!widens || (builder[scale].axes & ~builder[matrix].axes) != 0 || rows == 0 ||
            (may_underflow && (merged.reduced & ~builder[term.operands[1 - which]].axes) != 0))
            continue;
        const int scaled = builder.apply<ops::multiply>(matrix, scale);
        merged.body = builder.finish(builder.apply<ops::multiply>(term.operands[1 - which], scaled));
        list<node> nodes;
        nodes.push(merged);
        const affine holds = append_tests(g, merged, outer.counts.size, may_underflow, nodes);
        append_as_written(g, holds, inner, outer, outer.body[factors[side]].code, lowest(rows),
                          lowest(~counters_around(g, position)), nodes);
        const int added = nodes.size() - 2;
        splice(g, position - 1, position + 1, nodes);
        return added;
    }
    return 0;
}

} // namespace memlet::detail::passes
