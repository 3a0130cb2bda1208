#pragma once

// A guard changes only terms that are NaN. So a sum of guarded products runs as a GEMM without it, and the map itself
// runs only if the data call for that.
//
//     map i, k, j: y(i, k) = sum of guarded(s(i, j) x(j, k))      gemm: y(i, k) = sum of s(i, j) x(j, k)
//                                                                 when any y(i, k) is NaN:
//                                                                     map i, k, j: y(i, k) = sum of guarded(...)

#include <memlet/analysis/dependence.hpp>
#include <memlet/transform/edit.hpp>
#include <memlet/transform/guarded_term.hpp>

#include <utility>

namespace memlet::detail::passes {

class guarded_product {
public:
    constexpr guarded_product(graph& g, const node& sum) : g_(g), sum_(sum) {
        const update change = sum.ordered != 0 ? update_in(g, sum) : update{sum.combiner, sum.body.size() - 1};
        if (change.combiner != ops::code<ops::add>) return;
        root_ = change.term;
        guard_ = guard_at(sum.body, root_);
        if (exists() && adds_to_target()) find_factor();
    }

    constexpr bool exists() const { return guard_.term != none; }

    constexpr node unguarded() const {
        node plain = sum_;
        plain.body = without_guard(g_, sum_.body, root_);
        return plain;
    }

    /// `fast` is what the unguarded sum has become.
    constexpr void append_to(list<node>& nodes, list<node> fast) const {
        const bool tests_first = adds_to_target();
        affine is_needed;
        if (tests_first) {
            is_needed = append_test(nodes, test_of_factor());
            nodes.push(scope_node(node_kind::branch, g_.symbols.subtract({1}, is_needed), sum_.depth, sum_.line));
        }
        for (node& entry : fast) nodes[nodes.push(std::move(entry))].depth += tests_first ? 1 : 0;
        if (!tests_first) is_needed = append_test(nodes, test_of_results());
        nodes.push(scope_node(node_kind::branch, is_needed, sum_.depth, sum_.line));
        ++nodes[nodes.push(sum_)].depth;
    }

private:
    /// What has been added cannot be taken back, so such a sum is tested first.
    constexpr bool adds_to_target() const { return sum_.accumulates || sum_.ordered != 0; }

    /// A seed of 0 makes no NaN of its product with a finite factor.
    constexpr void find_factor() {
        const instruction& term = sum_.body[guard_.term];
        if (term.is(ops::code<ops::multiply>) && term.operands[0] == guard_.seed) factor_ = term.operands[1];
        if (factor_ == none || sum_.body[factor_].axes == 0) guard_ = {};
    }

    /// Returns 1 if the tasklet of `test` holds at any point, and else 0.
    constexpr affine append_test(list<node>& nodes, node test) const {
        test.reduced = test.all_axes(), test.combiner = ops::code<ops::logical_or>;
        test.write = add_transient(g_, dtype::boolean, {}, 0);
        return g_.symbols.differs(g_.load(nodes[nodes.push(std::move(test))].write), {});
    }

    constexpr node test_of_results() const {
        substitution compacted;
        node test = producer_over(g_, sum_, sum_.all_axes() & ~sum_.reduced, false, compacted);
        tasklet_builder builder(g_);
        const int result = builder.read(renamed(g_, sum_.write, compacted));
        test.body = builder.finish(builder.apply(ops::code<ops::not_equal>, dtype::boolean, result, result));
        return test;
    }

    constexpr node test_of_factor() const {
        // Of a ragged axis that the factor lacks, one point shows that the row is read.
        node some = sum_;
        bit_set axes = sum_.body[factor_].axes;
        for (int axis = some.counts.size - 1; axis >= 0; --axis) {
            const bit_set bounds = g_.symbols.variables(some.counts[axis]);
            if (bounds != 0 && !has(axes, axis)) some.counts[axis] = g_.symbols.min({1}, some.counts[axis]);
            if (bounds != 0) axes |= bounds | bit(axis);
        }
        substitution compacted;
        node test = producer_over(g_, some, axes, true, compacted);
        tasklet_builder builder(g_);
        int factor = builder.copy(sum_.body, compacted)[factor_];
        if (kind_of(builder[factor].type) == number_kind::complex)
            factor = builder.apply(ops::code<ops::abs>, ops::real_part(builder[factor].type), factor);
        const int is_finite = builder.apply(ops::code<ops::isfinite>, dtype::boolean, factor);
        test.body = builder.finish(builder.apply<ops::logical_not>(is_finite));
        return test;
    }

    graph& g_;
    const node& sum_;
    int root_ = none, factor_ = none; // instructions
    guarded_term guard_;
};

} // namespace memlet::detail::passes
