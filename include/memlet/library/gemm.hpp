#pragma once

// The GEMM node: C = alpha * A * B + beta * C, once for each point of any leading batch axes.

#include <memlet/graph/analysis.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/graph/tasklet_builder.hpp>

#include <string_view>

namespace memlet::detail::library {

/// Its last three axes are m, n and k. C is its write; it `accumulates` unless beta is the literal 0.
struct gemm {
    static constexpr int tag = 0;
    static constexpr std::string_view name = "gemm";

    /// Positions in `node::inputs`. A and B are reads; alpha and beta depend on no axis.
    enum input : std::uint8_t { a, b, alpha, beta };
    static constexpr std::string_view input_names[] = {"A", "B", "alpha", "beta"};
    static constexpr std::string_view output_name = "C";

    static constexpr int m_axis(const node_header& product) { return product.counts.size - 3; }
    static constexpr int n_axis(const node_header& product) { return product.counts.size - 2; }
    static constexpr int k_axis(const node_header& product) { return product.counts.size - 1; }

    static constexpr bool supports(dtype type) { return type >= dtype::float32; }

    /// An operand is a pointer and strides, so its subscripts must be affine in the axes.
    static constexpr bool can_address(const graph& g, int memlet) {
        for (const affine& form : g.memlets[memlet].subscripts)
            if (!is_linear(g.symbols, form, g.memlets[memlet].axes)) return false;
        // It is addressed even when it is empty.
        return (g.memlets[memlet].context & ~any_counter) == 0;
    }

    static constexpr std::string_view flaw(const graph& g, const node& product) {
        if (product.counts.size < 3 || product.inputs.size != 4 || !is_rectangular(g, product))
            return "a GEMM is malformed";
        const dtype type = g.arrays[g.target_of(product)].type;
        const bit_set forbidden[] = {bit(n_axis(product)), bit(m_axis(product)), product.all_axes(),
                                     product.all_axes()};
        for (int n = 0; n < 4; ++n) {
            const step& operand = product.body[product.inputs[n]];
            if (operand.type != type || !supports(type)) return "a GEMM operand has the wrong type";
            if ((operand.axes & forbidden[n]) != 0) return "a GEMM operand depends on the wrong axis";
            if (n <= b && (operand.kind != step_kind::read || !can_address(g, operand.code)))
                return "a GEMM operand is no matrix";
        }
        if (!product.accumulates && !is_literal(product.body, product.inputs[beta], 0))
            return "a GEMM hides that it reads C";
        return can_address(g, product.write) ? "" : "a GEMM's result is no matrix";
    }

    /// Plain maps with the same effect.
    static constexpr list<node> expand(graph& g, const node& product) {
        tasklet_builder builder(g);
        const list<int> ids = builder.copy(product.body, {});
        const auto operand = [&](input which) { return ids[product.inputs[which]]; };

        node sum{product, {}};
        sum.kind = node_kind::map;
        sum.library = none;
        sum.inputs = {};
        sum.body = builder.finish(
            builder.apply<ops::multiply>(operand(alpha), builder.apply<ops::multiply>(operand(a), operand(b))));

        list<node> maps;
        if (product.accumulates) {
            node scale;
            scale.depth = product.depth;
            scale.counts = product.counts;
            --scale.counts.size;
            scale.write = product.write;
            scale.body = builder.finish(builder.apply<ops::multiply>(operand(beta), builder.read(product.write)));
            maps.push(scale);
        }
        maps.push(sum);
        return maps;
    }
};

} // namespace memlet::detail::library
