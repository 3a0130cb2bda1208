#pragma once

// Products over triangles.

#include <memlet/analysis/dependence.hpp>
#include <memlet/passes/lift/as_gemm.hpp>
#include <memlet/transform/split.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::passes {

/// Like `append_as_gemm`, for results in a lower triangle. It takes the rectangle around that, whose operands its last
/// row reads.
constexpr bool append_as_triangle(graph& g, const node& sum, list<node>& nodes) {
    if (!sum.is_reduction() || sum.counts.size != 3 || sum.reduced != bit(2) || sum.accumulates) return false;
    if (sum.combiner != ops::code<ops::add> || kind_of(sum.body.back().type) < number_kind::real) return false;
    if (sum.counts[1] != g.symbols.add(g.symbols.variable(0), {1})) return false;
    node rectangle = sum;
    rectangle.counts[1] = sum.counts[0];
    if (g.arrays[g.target_of(sum)].where != storage::transient ||
        !spans_array(g, sum.write, {{sum.counts[0], sum.counts[0]}, 2}))
        return false;
    for (const int memlet : reads_of(g, sum))
        if ((g.memlets[memlet].axes & 3) == 3 || (g.memlets[memlet].context & ~any_counter) != 0) return false;
    if (append_as_gemm(g, rectangle, nodes) != obstacle::none) return false;
    nodes.back().attributes[library::gemm::lower_triangle] = g.asked.target.uses_cublas ? 0 : 1;
    return true;
}

/// By how much a count grows along an axis, until it reaches a limit if it has one; 0 if there is no such number.
constexpr std::int64_t growth_of_count(const algebra& symbols, affine count, int axis) {
    if (!has(symbols.opaque_variables(count), axis)) return symbols.coefficient(count, axis);
    const term& only = symbols.terms[count.terms];
    if (only.rest != 0 || only.coefficient != 1 || symbols.atom_of(only.symbol).kind != atom_kind::min) return 0;
    const atom& lesser = symbols.atom_of(only.symbol);
    const bool in_a = has(symbols.variables(lesser.a), axis);
    const affine moving = in_a ? lesser.a : lesser.b;
    const bool is_plain = in_a != has(symbols.variables(lesser.b), axis) && symbols.opaque_variables(moving) == 0;
    return is_plain && symbols.coefficient(moving, axis) == 1 ? 1 : 0;
}

/// Higher strips multiply more zeros, and lower ones pack the other operand more often.
inline constexpr std::int64_t rows_in_a_strip = 96;

/// A product whose terms run over a triangle, as in the sum over k <= i of a(i, k) b(k, j). Each strip of rows is one
/// GEMM, with zeros in a copy of `a` for the terms that its shorter rows lack.
class triangular_product {
public:
    constexpr triangular_product(graph& g, const node& sum)
        : g_(g), symbols_(g.symbols), sum_(sum), terms_(sum.counts.size - 1) {
        const instruction& last = sum.body.back();
        if (sum.reduced != bit(terms_) || sum.combiner != ops::code<ops::add> || !last.is(ops::code<ops::multiply>) ||
            kind_of(last.type) == number_kind::complex || (context_of(g, sum) & ~any_counter) != 0 ||
            !is_single(symbols_.variables(sum.counts[terms_])))
            return;
        rows_ = lowest(symbols_.variables(sum.counts[terms_]));
        growth_ = growth_of_count(symbols_, sum.counts[terms_], rows_);
        for (int axis = 0; axis < terms_; ++axis)
            if (symbols_.variables(sum.counts[axis]) != 0) return;
        // Either all rows start with the same term, or they end with the same.
        for (shift_ = 0; shift_ <= (growth_ == -1 ? 1 : 0) && (growth_ == 1 || growth_ == -1); ++shift_) {
            substitution aligned;
            aligned.bind(terms_, symbols_.add(symbols_.variable(terms_), symbols_.variable(rows_), -shift_));
            tasklet_builder builder(g);
            const list<int> ids = builder.copy(sum.body, aligned);
            for (const int side : {0, 1}) {
                const bit_set left = sum.body[last.operands[side]].axes;
                const bit_set right = builder[ids[last.operands[1 - side]]].axes;
                if (has(right, rows_) || (right & ~left) == 0 || !has(right, terms_) || !has(left, rows_)) continue;
                a_ = last.operands[side], b_ = last.operands[1 - side];
                return;
            }
        }
    }

    /// `counters` are those of the loops around it. Returns false, and appends nothing, if it is no such product.
    constexpr bool append_to(list<node>& nodes, bit_set counters) {
        if (a_ == none || g_.asked.target.is_device || count_of(counters) == max_counters || is_scheduled(g_, sum_) ||
            g_.is_sized_late(g_.target_of(sum_)))
            return false;
        const bool is_guarded = !is_exact(sum_.body.back().type);
        list<node> made;
        if (g_.arrays[g_.target_of(sum_)].where != storage::argument && !sum_.accumulates)
            made.push(start_of_life(g_, g_.target_of(sum_), sum_.depth, sum_.line));
        if (is_guarded) add_guard(made);
        if (!add_strips(made, sum_.depth + (is_guarded ? 1 : 0), lowest(~counters))) return false;
        for (node& entry : made) nodes.push(std::move(entry));
        return true;
    }

private:
    /// The sum on some rows, as a rectangle with the terms of the longest of them.
    constexpr node on_rows(strip rows) {
        substitution first;
        first.bind(rows_, growth_ > 0 ? symbols_.add(symbols_.add(rows.first, rows.length), {-1}) : rows.first);
        node part = on_strip(g_, sum_, rows_, rows, stay);
        part.counts[terms_] = symbols_.max({}, symbols_.substitute(sum_.counts[terms_], first));
        return part;
    }

    /// Its instruction for b, which is then the same in all rows.
    constexpr int shared_operand(tasklet_builder& builder, affine first_row, const substitution& compacted) {
        substitution axes = compacted;
        axes.bind(rows_, first_row);
        return builder.copy(sum_.body, axes)[b_];
    }

    /// A zero times an infinity would be NaN, so a `b` that holds one takes the plain sum.
    constexpr void add_guard(list<node>& nodes) {
        const node all = on_rows({{}, sum_.counts[rows_]});
        substitution compacted;
        node test = producer_over(g_, all, (sum_.body[b_].axes & ~bit(rows_)) | bit(terms_), true, compacted);
        tasklet_builder builder(g_);
        test.body = builder.finish(
            builder.apply(ops::code<ops::isfinite>, dtype::boolean, shared_operand(builder, {}, compacted)));
        test.reduced = test.all_axes();
        test.combiner = ops::code<ops::logical_and>;
        test.write = add_transient(g_, dtype::boolean, {}, 0);
        const affine is_finite = symbols_.differs(g_.load(test.write), {});
        nodes.push(std::move(test));
        nodes.push(scope_node(node_kind::branch, symbols_.subtract({1}, is_finite), sum_.depth, sum_.line));
        ++nodes[nodes.push(sum_)].depth;
        nodes.push(scope_node(node_kind::branch, is_finite, sum_.depth, sum_.line));
    }

    constexpr bool add_strips(list<node>& nodes, int depth, int slot) {
        const affine count = tiles_in(symbols_, sum_.counts[rows_], {rows_in_a_strip});
        const strip rows = strip_of(symbols_, symbols_.counter(slot, count), {rows_in_a_strip}, sum_.counts[rows_]);
        nodes.push(scope_node(node_kind::loop, count, depth, sum_.line, slot));
        node product = on_rows(rows);
        product.depth = depth + 1;
        const dtype type = sum_.body.back().type;
        const bit_set own = sum_.body[a_].axes | bit(terms_);
        const int copy = add_transient(g_, type, product.counts, own);

        substitution compacted;
        node clear = producer_over(g_, product, own, true, compacted);
        tasklet_builder builder(g_);
        clear.body = builder.finish(builder.number(0, type));
        clear.write = renamed(g_, copy, compacted);
        node fill = clear;
        const affine row = compacted[rows_];
        substitution moved = compacted;
        moved.bind(rows_, symbols_.add(rows.first, row));
        fill.counts[fill.counts.size - 1] = symbols_.substitute(sum_.counts[terms_], moved);
        fill.body = builder.finish(builder.copy(sum_.body, moved)[a_]);
        compacted.bind(terms_, symbols_.add(compacted[terms_], row, shift_));
        fill.write = renamed(g_, copy, compacted);
        nodes.push(std::move(clear)), nodes.push(std::move(fill));

        const int left = builder.read(copy);
        product.body = builder.finish(builder.apply<ops::multiply>(left, shared_operand(builder, rows.first, {})));
        return append_as_gemm(g_, product, nodes) == obstacle::none;
    }

    graph& g_;
    algebra& symbols_;
    const node& sum_;
    int terms_, rows_ = none; // axes
    std::int64_t growth_ = 0; // of the count of terms, from row to row
    std::int64_t shift_ = 0;  // of the first term
    int a_ = none, b_ = none; // instructions
};

} // namespace memlet::detail::passes
