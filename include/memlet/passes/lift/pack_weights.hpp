#pragma once

// A prepared kernel packs a fixed operand of a GEMM or convolution once, instead of in every run.

#include <memlet/library/gemm/node.hpp>
#include <memlet/library/gemm/pack.hpp>
#include <memlet/transform/edit.hpp>

#include <memlet/passes/lift/pack_filters.hpp>
#include <utility>

namespace memlet::detail::passes {

constexpr bool may_be_packed(const graph& g, const node& product, library::gemm::input which) {
    using library::gemm;
    if (gemm::is_scaled(product, which)) return false;
    const instruction& operand = product.body[product.input(which)];
    const int memlet = library::memlet_behind(product.body, product.input(which));
    const bit_set columns = gemm::own_axes(product, which);
    // Narrow integers are packed as reals, which the graph knows nothing of.
    return g.arrays[g.array_of(memlet)].is_fixed && is_single(columns) && is_single(product.reduced) &&
           operand.axes == (columns | product.reduced) && kind_of(operand.type) >= number_kind::real &&
           !product.is_setup() && !gemm::is_lower_triangle(product) && gemm::unrolled_axes(product) == 0 &&
           reads_whole_array(g, usage_of_arrays(g), memlet, product.counts);
}

/// Has the GEMM read a new transient as its B, and returns the node that fills that.
constexpr node packing_for(graph& g, node& product, library::gemm::input which) {
    using library::gemm;
    const int k = lowest(product.reduced);
    const int n = lowest(gemm::own_axes(product, which));
    const int operand = product.input(which);
    node copy;
    copy.become_library(library::pack::tag);
    copy.line = product.line;
    copy.placed = placement::setup;
    copy.counts = {{product.counts[k], product.counts[n]}, 2};
    const affine columns = g.symbols.add(copy.counts[1], {library::pack::spare_columns});
    copy.write = add_transient(g, product.body[operand].type, {{copy.counts[0], columns}, 2}, 3);
    g.arrays[g.target_of(copy)].is_fixed = true;
    substitution axes;
    axes.bind(k, g.symbols.variable(0));
    axes.bind(n, g.symbols.variable(1));
    tasklet_builder source(g);
    copy.as_library().inputs = {{source.copy(product.body, axes)[operand]}, 1};
    copy.body = source.finish(copy.as_library().inputs);

    tasklet_builder builder(g);
    const list<int> ids = builder.copy(product.body, {});
    for (int& input : product.as_library().inputs) input = ids[input];
    if (which == gemm::a) product.as_library().inputs[gemm::a] = product.input(gemm::b);
    product.as_library().inputs[gemm::b] =
        builder.read(g.memlet_at(g.target_of(copy), {{g.symbols.variable(k), g.symbols.variable(n)}, 2}));
    product.body = builder.finish(product.as_library().inputs);
    product.as_library().constants[gemm::packed_b] = 1;
    return copy;
}

constexpr int pack_weights(graph& g) {
    int changes = 0;
    for (int position = 0; position < g.nodes.size(); ++position) {
        node& user = g.nodes[position];
        list<node> copy;
        if (library::conv::is(user) && may_pack_filters(g, user)) copy.push(packing_of_filters(g, user));
        if (library::gemm::is(user) && g.asked.may_use_engine()) {
            const library::gemm::input which = library::gemm::column_operand(g, user);
            if (may_be_packed(g, user, which)) copy.push(packing_for(g, user, which));
        }
        if (copy.empty()) continue;
        int outermost = position++;
        while (g.nodes[outermost].depth > 0) --outermost;
        splice(g, outermost, outermost, copy);
        ++changes;
    }
    return changes;
}

} // namespace memlet::detail::passes
