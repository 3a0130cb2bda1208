#pragma once

// Products over triangles and bands.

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
    // The other half is overwritten, so nothing else may have been stored there.
    int writers = 0;
    for (const node& other : g.nodes) writers += g.writes_to(other, g.target_of(sum)) ? 1 : 0;
    if (writers > 1) return false;
    for (const int memlet : reads_of(g, sum))
        if ((g.memlets[memlet].axes & 3) == 3 || (g.memlets[memlet].context & ~any_counter) != 0) return false;
    if (append_as_gemm(g, rectangle, nodes) != obstacle::none) return false;
    nodes.back().as_library().constants[library::gemm::lower_triangle] = g.asked.target.uses_cublas ? 0 : 1;
    return true;
}

/// 1 if an expression never falls along an axis, 2 if it never rises, 0 if it does neither, and 3 if it may do both.
constexpr int directions_along(algebra& symbols, affine expr, int axis) {
    int found = 0;
    for (int at = expr.terms; has(symbols.terms[at].variables, axis); at = symbols.terms[at].rest) {
        const term entry = symbols.terms[at];
        int own = entry.symbol == axis ? 1 : 0;
        if (entry.symbol >= variable_count) {
            const atom inner = symbols.atom_of(entry.symbol);
            // The other terms may cancel an operand's, as in i - min(i, w).
            if (inner.kind == atom_kind::min || inner.kind == atom_kind::max) {
                const affine rest = symbols.add(expr, symbols.variable(entry.symbol), -entry.coefficient);
                return directions_along(symbols, symbols.add(rest, inner.a, entry.coefficient), axis) |
                       directions_along(symbols, symbols.add(rest, inner.b, entry.coefficient), axis);
            }
            own = directions_along(symbols, inner.a, axis) | directions_along(symbols, inner.b, axis);
            const bool divides = (inner.kind == atom_kind::floor_div || inner.kind == atom_kind::truncated_div) &&
                                 inner.b.is_constant() && inner.b.constant > 0;
            if (own != 0 && !divides) own = 3;
        }
        found |= entry.coefficient > 0 ? own : ((own & 1) << 1) | (own >> 1);
    }
    return found;
}

/// Higher strips multiply more zeros, and lower ones pack the other operand more often.
inline constexpr std::int64_t rows_in_a_strip = 96;
/// Rows that are known to be no more than this are one strip.
inline constexpr std::int64_t tallest_strip = 192;
/// A sum that is known to be no longer is better unrolled into its readers.
inline constexpr int max_unrolled_terms = 8;

/// A product in which each row has a range of its own, of terms or else of results, and both ends of that move
/// steadily. Each strip of rows is one GEMM over the hull of its ranges. In the sum over k <= i of a(i, k) b(k, j), a
/// copy of `a` has zeros for the terms that its shorter rows lack. Of results, a copy takes those that are wanted.
/// The transpose is a scatter: in `c(k, j) += a(i, k) b(i, j)` over k <= i, the same copy of `a` serves.
class banded_product {
public:
    constexpr banded_product(graph& g, const node& sum) : g_(g), symbols_(g.symbols), sum_(sum) {
        const update change = scatters() ? update_in(g, sum) : update{sum.combiner, sum.body.size() - 1};
        if (change.combiner != ops::code<ops::add> || change.negated ||
            (!scatters() && sum.reduced != bit(sum.counts.size - 1)))
            return;
        const instruction& last = sum.body[change.term];
        if (!last.is(ops::code<ops::multiply>) || kind_of(last.type) == number_kind::complex ||
            (context_of(g, sum) & ~any_counter) != 0)
            return;
        for (int axis = 0; axis < sum.counts.size; ++axis)
            if (symbols_.variables(sum.counts[axis]) != 0 && std::exchange(ragged_, axis) != none) return;
        if (ragged_ == none || !is_single(symbols_.variables(sum.counts[ragged_]))) return;
        rows_ = lowest(symbols_.variables(sum.counts[ragged_]));
        const instruction& result = sum.body.back();
        for (const int side : {0, 1}) {
            const int shared =
                scatters() ? result.operands[result.operands[0] == change.term ? 1 : 0] : last.operands[1 - side];
            if (b_ == none && has(sum.body[last.operands[side]].axes, scatters() ? ragged_ : rows_) && align(shared))
                a_ = last.operands[side], b_ = last.operands[1 - side], shared_ = shared;
        }
        end_ = symbols_.add(begin_, sum.counts[ragged_]);
        if (directions_along(symbols_, begin_, rows_) == 3 || directions_along(symbols_, end_, rows_) == 3 ||
            (b_ != none && !suits_operands()))
            b_ = none;
    }

    /// `counters` are those of the loops around it. Returns false, and appends nothing, if it is no such product.
    constexpr bool append_to(list<node>& nodes, bit_set counters) {
        const int target = g_.target_of(sum_);
        if (b_ == none || g_.asked.target.is_device || count_of(counters) == max_counters || is_scheduled(g_, sum_))
            return false;
        const bool is_one_strip = is_capped_at(symbols_, sum_.counts[rows_], tallest_strip);
        // A scatter of such results could have shared a sweep with it, and so have stored none.
        for (const node& other : g_.nodes)
            if (other.ordered != 0 && !cuts_terms() && !is_one_strip && g_.arrays[target].where == storage::transient)
                return false;
        list<node> made;
        if (g_.arrays[target].where != storage::argument && !sum_.accumulates && !scatters())
            made.push(start_of_life(g_, target, sum_.depth, sum_.line));
        strip rows{{}, sum_.counts[rows_]};
        if (!is_one_strip) {
            const affine count = tiles_in(symbols_, rows.length, {rows_in_a_strip});
            rows = strip_of(symbols_, symbols_.counter(lowest(~counters), count), {rows_in_a_strip}, rows.length);
            made.push(scope_node(node_kind::loop, count, sum_.depth, sum_.line, lowest(~counters)));
        }
        if (!add_strip(made, rows, sum_.depth + (is_one_strip ? 0 : 1))) return false;
        for (node& entry : made) nodes.push(std::move(entry));
        return true;
    }

private:
    constexpr bool scatters() const { return sum_.ordered != 0; }
    constexpr bool cuts_terms() const { return has(sum_.reduced, ragged_) || scatters(); }

    /// Finds where each row starts in the operand `id`, which must then be the same for all rows.
    constexpr bool align(int id) {
        tasklet_builder builder(g_);
        const tasklet own = builder.finish(builder.copy(sum_.body, {})[id]);
        begin_ = {};
        for (const instruction& entry : own) {
            if (entry.kind != instruction_kind::read) continue;
            for (const affine subscript : g_.memlets[entry.code].subscripts) {
                if (!has(symbols_.variables(subscript), ragged_)) continue;
                // Only then does a position between two that were checked lie inside the array too.
                if (symbols_.coefficient(subscript, ragged_) == 0 || has(symbols_.opaque_variables(subscript), ragged_))
                    return false;
                begin_ = {};
                for (int at = subscript.terms; at != 0; at = symbols_.terms[at].rest) {
                    const term part = symbols_.terms[at];
                    if (symbols_.variables(symbols_.variable(part.symbol)) == bit(rows_))
                        begin_ = symbols_.add(begin_, symbols_.variable(part.symbol), part.coefficient);
                }
            }
        }
        const bit_set axes = builder[builder.copy(own, on_hull({}, {})).back()].axes;
        return !has(axes, rows_) && has(axes, ragged_);
    }

    constexpr bool suits_operands() const {
        const bit_set of_a = sum_.body[a_].axes;
        if (scatters())
            return (sum_.ordered & ~bit(ragged_)) == bit(rows_) && has(of_a, rows_) &&
                   !has(sum_.body[b_].axes, ragged_) && has(sum_.body[b_].axes, rows_) &&
                   (sum_.body[b_].axes & ~of_a) != 0;
        if (cuts_terms()) return (sum_.body[b_].axes & ~of_a & ~bit(rows_)) != 0;
        bool fits = !has(of_a, ragged_) && !sum_.accumulates &&
                    !is_small({{sum_.counts[sum_.counts.size - 1]}, 1}, max_unrolled_terms);
        for (const instruction& entry : sum_.body)
            fits = fits && (entry.kind != instruction_kind::read || has(entry.axes, ragged_) ||
                            library::has_strides(g_, entry.code));
        return fits;
    }

    /// Counts rows from `first_row`, and the ragged axis from the position `first` of the shared operand.
    constexpr substitution on_hull(affine first_row, affine first) const {
        substitution axes;
        axes.bind(rows_, symbols_.add(first_row, symbols_.variable(rows_)));
        const affine own = symbols_.subtract(first, symbols_.substitute(begin_, axes));
        axes.bind(ragged_, symbols_.add(symbols_.variable(ragged_), own));
        return axes;
    }

    constexpr affine at_row(affine expr, affine row) const {
        substitution axes;
        axes.bind(rows_, row);
        return symbols_.substitute(expr, axes);
    }

    constexpr strip between(affine first, affine end) const {
        return {first, symbols_.max({}, symbols_.subtract(end, first))};
    }

    constexpr bool add_strip(list<node>& nodes, strip rows, int depth) {
        const affine top = rows.first, bottom = symbols_.add(symbols_.add(rows.first, rows.length), {-1});
        const auto limit = [&](affine expr, bool upper) {
            return at_row(expr, (directions_along(symbols_, expr, rows_) == 2) == upper ? top : bottom);
        };
        const strip hull = between(limit(begin_, false), limit(end_, true));
        const affine end = symbols_.add(hull.first, hull.length);
        // The parts of the hull that some rows lack.
        const strip edges[] = {between(hull.first, symbols_.min(end, limit(begin_, true))),
                               between(symbols_.max(hull.first, limit(end_, false)), end)};
        node plain = on_strip(g_, sum_, rows_, rows, stay);
        plain.depth = depth;
        node product = plain;
        product.counts[ragged_] = hull.length;

        // Bounds checks have seen the hull if it is one row's range, or if the first and last rows have points.
        affine suits = symbols_.min({1}, rows.length);
        if (!cuts_terms() || scatters() || (symbols_.variables(begin_) != 0 && symbols_.variables(end_) != 0)) {
            const affine first = at_row(sum_.counts[ragged_], top), last = at_row(sum_.counts[ragged_], bottom);
            suits = symbols_.min(suits, symbols_.apply(atom_kind::exceeds, symbols_.min(first, last), {}));
            const affine useful = symbols_.scale(symbols_.max(first, last), 8);
            suits = symbols_.min(suits, symbols_.apply(atom_kind::exceeds, useful, hull.length));
        }
        if (cuts_terms() && !is_exact(sum_.body.back().type))
            suits = scatters() ? guard_rows(nodes, product, rows, suits) : add_guard(nodes, product, edges, suits);

        list<node> made;
        tasklet_builder builder(g_);
        const list<int> ids = builder.copy(sum_.body, on_hull(rows.first, hull.first));
        const int left = cuts_terms() ? builder.read(add_padded_copy(made, plain, rows, hull, edges)) : ids[a_];
        product.body = builder.finish(builder.apply<ops::multiply>(left, ids[b_]));
        if (scatters()) {
            product.write = builder[ids[shared_]].code;
            product.ordered = 0, product.reduced = bit(rows_), product.combiner = ops::code<ops::add>,
            product.accumulates = true;
            if (determined_axes(g_, product.write, product.counts) != (product.all_axes() & ~bit(rows_))) return false;
        }
        if (!cuts_terms()) product.write = add_transient(g_, builder[left].type, product.counts, ~product.reduced);
        if (append_as_gemm(g_, product, made) != obstacle::none) return false;
        if (!cuts_terms()) {
            node copy = plain;
            --copy.counts.size, copy.reduced = 0, copy.combiner = none;
            copy.body = builder.finish(builder.read(renamed(g_, product.write, into_hull(rows, hull))));
            made.push(std::move(copy));
        }
        nodes.push(scope_node(node_kind::branch, symbols_.subtract({1}, suits), depth, sum_.line));
        ++nodes[nodes.push(std::move(plain))].depth;
        nodes.push(scope_node(node_kind::branch, suits, depth, sum_.line));
        for (node& entry : made) ++nodes[nodes.push(std::move(entry))].depth;
        return true;
    }

    /// From a position in a row's own range to that in the hull.
    constexpr substitution into_hull(strip rows, strip hull) const {
        const affine begin = at_row(begin_, symbols_.add(rows.first, symbols_.variable(rows_)));
        substitution axes;
        axes.bind(ragged_, symbols_.add(symbols_.variable(ragged_), symbols_.subtract(begin, hull.first)));
        return axes;
    }

    /// A zero times an infinity would be NaN, so a strip suits only if `b` is finite where it meets zeros.
    constexpr affine add_guard(list<node>& nodes, node product, const strip (&edges)[2], affine suits) {
        for (const strip edge : edges) {
            if (edge.length.is(0)) continue;
            product.counts[ragged_] = symbols_.multiply(edge.length, suits);
            substitution compacted;
            node test = producer_over(g_, product, sum_.body[b_].axes & ~bit(rows_), true, compacted);
            tasklet_builder builder(g_);
            const tasklet element = builder.finish(builder.copy(sum_.body, on_hull({}, edge.first))[b_]);
            test.body = builder.finish(
                builder.apply(ops::code<ops::isfinite>, dtype::boolean, builder.copy(element, compacted).back()));
            test.reduced = test.all_axes(), test.combiner = ops::code<ops::logical_and>;
            test.write = add_transient(g_, dtype::boolean, {}, 0);
            flags_.push(nodes[nodes.push(std::move(test))].write);
        }
        for (const int flag : flags_) suits = symbols_.min(suits, symbols_.differs(g_.load(flag), {}));
        return suits;
    }

    /// Likewise for a scatter, where all of the strip's `b` may meet zeros.
    constexpr affine guard_rows(list<node>& nodes, node product, strip rows, affine suits) {
        product.counts[ragged_] = suits;
        substitution compacted;
        node test = producer_over(g_, product, sum_.body[b_].axes, true, compacted);
        tasklet_builder builder(g_);
        const tasklet element = builder.finish(builder.copy(sum_.body, on_hull(rows.first, {}))[b_]);
        test.body = builder.finish(
            builder.apply(ops::code<ops::isfinite>, dtype::boolean, builder.copy(element, compacted).back()));
        test.reduced = test.all_axes(), test.combiner = ops::code<ops::logical_and>;
        test.write = add_transient(g_, dtype::boolean, {}, 0);
        return symbols_.min(suits, symbols_.differs(g_.load(nodes[nodes.push(std::move(test))].write), {}));
    }

    /// Returns the memlet that reads the copy of `a`.
    constexpr int add_padded_copy(list<node>& nodes, const node& plain, strip rows, strip hull,
                                  const strip (&edges)[2]) {
        const dtype type = sum_.body.back().type;
        const bit_set own = sum_.body[a_].axes | bit(ragged_);
        node product = plain;
        product.counts[ragged_] = hull.length;
        const int copy = add_transient(g_, type, product.counts, own);
        substitution compacted;
        node part = producer_over(g_, product, own, true, compacted);
        const int along = symbols_.bare_variable(compacted[ragged_]);
        tasklet_builder builder(g_);
        part.body = builder.finish(builder.number(0, type));
        for (const strip edge : edges) {
            if (edge.length.is(0)) continue;
            substitution moved = compacted;
            moved.bind(ragged_, symbols_.add(compacted[ragged_], symbols_.subtract(edge.first, hull.first)));
            part.counts[along] = edge.length;
            part.write = renamed(g_, copy, moved);
            nodes.push(part);
        }
        part.counts[along] = symbols_.substitute(plain.counts[ragged_], compacted);
        substitution moved = compacted;
        moved.bind(rows_, symbols_.add(rows.first, compacted[rows_]));
        part.body = builder.finish(builder.copy(sum_.body, moved)[a_]);
        part.write = renamed(g_, renamed(g_, copy, into_hull(rows, hull)), compacted);
        nodes.push(std::move(part));
        return copy;
    }

    graph& g_;
    algebra& symbols_;
    const node& sum_;
    int ragged_ = none, rows_ = none; // axes
    affine begin_, end_;              // of a row's range, as positions in the shared operand
    int a_ = none, b_ = none;         // instructions
    int shared_ = none; // the one whose positions are the same for all rows: `b_`, or what a scatter's target holds
    list<int> flags_;
};

} // namespace memlet::detail::passes
