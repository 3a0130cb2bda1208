#pragma once

// A matrix that is computed from narrower elements, as weights are from bytes and their scales, is never stored whole.
// For a few rows the sum stays a map, which widens it in registers. For more, the GEMM takes a strip of it at a time.

#include <memlet/analysis/dependence.hpp>
#include <memlet/analysis/scheduled_loops.hpp>
#include <memlet/passes/lift/as_gemm.hpp>
#include <memlet/transform/split.hpp>
#include <memlet/transform/split_into_blocks.hpp>

#include <utility>

namespace memlet::detail::passes {

/// Whether a plain map widens a matrix, itself or through at most `steps` others that only it reads.
constexpr bool widens_matrix(const graph& g, const list<usage>& uses, int array, int steps = 2) {
    const int source = sole_producer(g, uses, array);
    if (source == none || !g.nodes[source].is_plain_map() || uses[array].readers.size() != 1 ||
        g.arrays[array].wanted == wish::kept || g.arrays[array].pinned || g.nodes[source].body.size() > 32 ||
        kind_of(g.arrays[array].type) != number_kind::real)
        return false;
    for (const instruction& entry : g.nodes[source].body)
        if (entry.kind == instruction_kind::read && entry.axes == g.nodes[source].all_axes() &&
            (is_narrow_matrix(entry, g.arrays[array].type) ||
             (steps > 0 && widens_matrix(g, uses, g.array_of(entry.code), steps - 1))))
            return true;
    return false;
}

/// Has each product compute the operands that maps before it widen, so that all spellings of those meet.
constexpr void take_in_widened_operands(graph& g) {
    bool has_narrow_matrix = false;
    for (const array& entry : g.arrays)
        has_narrow_matrix =
            has_narrow_matrix || (entry.rank() > 1 && size_of(entry.type) < (is_exact(entry.type) ? 8 : 4));
    if (!has_narrow_matrix || g.asked.target.is_device) return;
    list<usage> uses = usage_of_arrays(g);
    for (const node& sum : g.nodes) {
        for (int n = 0; n < sum.body.size() && looks_like_product(sum) && is_rectangular(g, sum); ++n) {
            const instruction entry = sum.body[n];
            const bit_set lacked = sum.all_axes() & ~entry.axes;
            if (entry.kind == instruction_kind::read && is_single(lacked) && (lacked & sum.reduced) == 0 &&
                widens_matrix(g, uses, g.array_of(entry.code)) &&
                inline_producer(g, uses, uses[g.array_of(entry.code)].writers[0]) == obstacle::none)
                n = -1;
        }
    }
    sweep_removed_nodes(g);
}

/// Puts the last map of `made`, and the GEMM after it, in a parallel loop over strips of the operand that it writes.
constexpr void compute_by_strips(graph& g, list<node>& made, affine rows, int slot) {
    using library::gemm;
    algebra& symbols = g.symbols;
    const node producer = made[made.size() - 2], product = made.back();
    const int operand = g.target_of(producer);
    int own = none, place = none;
    for (const gemm::input which : {gemm::a, gemm::b}) {
        const int memlet = library::memlet_behind(product.body, product.input(which));
        if (g.array_of(memlet) != operand) continue;
        own = lowest(gemm::own_axes(product, which));
        place = axis_along(g, memlet, own);
    }
    affine rest{1};
    for (int axis = 0; axis < g.arrays[operand].rank(); ++axis)
        if (axis != place) rest = symbols.multiply(rest, g.arrays[operand].extents[axis]);
    // A strip stays in the cache, unless so many rows would be packed again for each that this costs more.
    const affine room = symbols.scale(symbols.max({16}, symbols.min({512}, rows)), 4096);
    const affine widest = symbols.max({48}, symbols.floor_div(room, symbols.max({1}, rest)));
    const affine rounds = tiles_in(symbols, product.counts[own], symbols.multiply(widest, symbols.threads()));
    const affine strips = symbols.multiply(symbols.max({1}, rounds), symbols.threads());
    const affine width =
        symbols.scale(symbols.max({1}, tiles_in(symbols, product.counts[own], symbols.scale(strips, 16))), 16);
    const affine count = tiles_in(symbols, product.counts[own], width);
    const strip columns = strip_of(symbols, symbols.counter(slot, count), width, product.counts[own]);
    const auto relocate = [&](memlet_entry& at) {
        if (at.array == operand) at.subscripts[place] = symbols.subtract(at.subscripts[place], columns.first);
    };
    g.arrays[operand].extents[place] = symbols.min(width, product.counts[own]);
    made[made.size() - 2] = scope_node(node_kind::loop, count, product.depth, product.line, slot);
    made[made.size() - 2].mapping = on_threads, made[made.size() - 2].as_scope().role = scope_role::expansion;
    made.back() = on_strip(g, producer, place, columns, relocate);
    ++made.back().depth;
    ++made[made.push(on_strip(g, product, own, columns, relocate))].depth;
}

/// The one axis of a sum that a matrix lacks which `producer` widens, or `none`.
constexpr int rows_beside(const graph& g, const node& sum, const node& producer) {
    if (producer.counts.size + 1 != sum.counts.size || !producer.is_plain_map()) return none;
    for (const instruction& entry : sum.body)
        if (const bit_set lacked = sum.all_axes() & ~entry.axes; is_narrow_matrix(entry, sum.body.back().type) &&
                                                                 is_single(lacked) && (lacked & sum.reduced) == 0 &&
                                                                 reads(g, producer, g.array_of(entry.code)))
            return lowest(lacked);
    return none;
}

/// Appends `made`, which is what `sum` has been lifted to; or else the two ways, if it widens an operand.
constexpr void append_with_narrow_operand(graph& g, const node& sum, bit_set counters, list<node>& made,
                                          list<node>& nodes) {
    algebra& symbols = g.symbols;
    const bool has_producers = (made.size() == 2 || made.size() == 3) && made[0].is_plain_map() &&
                               library::gemm::is(made.back()) && !g.asked.target.is_device &&
                               count_of(counters) < max_counters && (context_of(g, sum) & ~any_counter) == 0 &&
                               is_rectangular(g, sum) && kind_of(sum.body.back().type) == number_kind::real;
    if (has_producers && made.size() == 3 && rows_beside(g, sum, made[1]) == none) std::swap(made[0], made[1]);
    const int rows = has_producers ? rows_beside(g, sum, made[made.size() - 2]) : none;
    if (rows == none) {
        for (node& entry : made) nodes.push(std::move(entry));
        return;
    }
    node map = sum;
    // Each row widens the matrix anew, which costs twice as much where an element holds several weights.
    const std::int64_t most_rows = max_streamed_rows / (block_length(g, sum).unit > 1 ? 2 : 1);
    map.counts[rows] = symbols.min(sum.counts[rows], {most_rows});
    list<node> streamed;
    if (!append_in_blocks(g, map, streamed)) streamed.push(std::move(map));
    const affine is_short = symbols.apply(atom_kind::exceeds, {most_rows + 1}, sum.counts[rows]);
    compute_by_strips(g, made, sum.counts[rows], lowest(~counters));
    if (g.arrays[g.target_of(sum)].where != storage::argument && !sum.accumulates)
        nodes.push(start_of_life(g, g.target_of(sum), sum.depth, sum.line));
    if (!is_short.is(0)) append_alternative(is_short, streamed, nodes);
    if (!is_short.is(1)) append_alternative(symbols.subtract({1}, is_short), made, nodes);
}

} // namespace memlet::detail::passes
