#pragma once

// A total in float or a half type stops counting small terms once it is large, so a long scatter on a device adds in
// double. Whether it is long turns on the call, so both ways are there, and the counts of one are multiplied by 0.

#include <memlet/analysis/dependence.hpp>
#include <memlet/passes/schedule/scatters.hpp>
#include <memlet/passes/schedule/totals.hpp>
#include <memlet/transform/edit.hpp>

#include <cstdint>
#include <utility>

namespace memlet::detail::passes {

class scatter_widener {
public:
    list<node> nodes; // to stand in the scatter's place; none if it is known to be short

    constexpr scatter_widener(graph& g, const node& scatter, dtype wide) : g_(g), scatter_(scatter) {
        algebra& symbols = g.symbols;
        find_box();
        // Only the ordered axes bring an element more terms.
        affine terms{1};
        const std::int64_t most = plain_terms_in(scatter.body.back().type);
        for (int axis = 0; axis < scatter.counts.size; ++axis) {
            const affine count = symbols.variables(scatter.counts[axis]) != 0 ? affine{most + 1} : scatter.counts[axis];
            if (has(scatter.ordered, axis))
                terms = symbols.multiply(terms, symbols.max({}, symbols.min(count, {most + 1})));
            terms = symbols.min(terms, {most + 1});
        }
        const affine pays = symbols.apply(atom_kind::exceeds, terms, {most});
        if (pays.is(0)) return;
        if (!pays.is(1)) add_scatter(symbols.subtract({1}, pays));

        const loop_counts whole = box_;
        box_[0] = symbols.multiply(box_[0], pays);
        // Unused, the totals take no memory, unless only the run could tell.
        const int totals = add_transient(g, wide, symbols.context(pays) == 0 ? box_ : whole, first_bits(box_.size));
        if (dense_axis_ != none) g.arrays[g.array_of(totals)].unit_axis = dense_axis_;

        tasklet_builder builder(g);
        add_box_map(totals, builder.finish(identity_instruction(builder, ops::code<ops::add>, wide)));
        redirect_update(g, add_scatter(pays), g.memlet_at(g.array_of(totals), in_totals_));
        const int element = g.memlet_at(g.target_of(scatter), in_target_);
        const int held = builder.cast(builder.read(element), wide);
        const int sum = builder.apply<ops::add>(held, builder.read(totals));
        add_box_map(element, builder.finish(builder.cast(sum, scatter.body.back().type)));
    }

private:
    /// The totals leave out the axes of the target on which all points are at one place.
    constexpr void find_box() {
        const memlet_entry place = g_.memlets[scatter_.write];
        const array target = g_.arrays[place.array];
        for (int axis = 0; axis < target.rank(); ++axis) {
            const affine subscript = place.subscripts[axis];
            if (g_.symbols.variables(subscript) == 0 &&
                (is_rectangular(g_, scatter_) || is_surely_inside(g_, subscript, target.extents[axis]))) {
                in_target_.push(subscript);
                continue;
            }
            if (axis == target.unit_axis) dense_axis_ = box_.size;
            in_target_.push(g_.symbols.variable(box_.size));
            in_totals_.push(subscript);
            box_.push(target.extents[axis]);
        }
        if (box_.size == 0) box_.push({1}), in_totals_.push({});
    }

    constexpr node& add_scatter(affine runs) {
        node& map = nodes[nodes.push(scatter_)];
        map.counts[0] = g_.symbols.multiply(map.counts[0], runs);
        map.ordered |= map.all_axes() & ~determined_axes(g_, map.write, map.counts);
        return map;
    }

    constexpr void add_box_map(int write, tasklet&& body) {
        node map;
        map.line = scatter_.line;
        map.depth = scatter_.depth;
        map.counts = box_;
        map.write = write;
        map.body = std::move(body);
        map.as_map().writes_each_once = true;
        for (int axis = 0; axis < box_.size && dense_axis_ != none; ++axis)
            if (axis != dense_axis_) map.loop_order.push(axis);
        if (dense_axis_ != none) map.loop_order.push(dense_axis_);
        nodes.push(std::move(map));
    }

    graph& g_;
    const node& scatter_;
    loop_counts box_;
    coordinates in_target_, in_totals_; // of an element of the box, and of a point of the scatter
    int dense_axis_ = none;
};

/// Whether the iterations of the parallel loops around a node are still independent.
constexpr bool keeps_iterations_apart(graph& g, int position) {
    for (int scope = parent_of(g, position); scope != none; scope = parent_of(g, scope))
        if (g.nodes[scope].is_parallel_loop() && !carried_arrays(g, usage_of_arrays(g), scope).empty()) return false;
    return true;
}

/// Gives the update at `position` totals in double, if it may need them.
constexpr void widen_scatter(graph& g, int position) {
    const node& scatter = g.nodes[position];
    if (!needs_wider_totals(g, scatter) || g.is_sized_late(g.target_of(scatter))) return;
    const dtype wide = scatter.body.back().type == dtype::complex64 ? dtype::complex128 : dtype::float64;
    list<node> original;
    original.push(scatter);
    scatter_widener widened(g, original[0], wide);
    const int count = widened.nodes.size();
    if (count == 0) return;
    splice(g, position, position + 1, widened.nodes);
    if (!keeps_iterations_apart(g, position)) splice(g, position, position + count, original);
}

} // namespace memlet::detail::passes
