#pragma once

// The GEMM node: C = alpha * A * B + beta * C over any number of axes, or the like in another semiring.

#include <memlet/analysis/usage.hpp>
#include <memlet/graph/graph.hpp>
#include <memlet/library/gemm/cublas.hpp>
#include <memlet/library/operands.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <string_view>

namespace memlet::detail::library {

/// Up to this many multiply-adds, known while compiling, a map beats a library node.
inline constexpr int max_inline_product = 1024;
/// A product whose m, n and k are known to be at most this gets code of its own.
inline constexpr int max_unrolled_extent = 32;
/// Of such a product whose batch shares an operand, and could be taken as one long product instead.
inline constexpr int max_shared_extent = 16;

/// The axes of k are the reduced ones, and come last. Those of m are A's alone, those of n are B's alone, and the rest
/// are a batch. C is its write; it `accumulates` unless beta is the literal 0.
struct gemm : descriptor_defaults {
    static constexpr int tag = 0;
    static constexpr std::string_view word = "gemm", name = "gemm";

    /// Positions in `node::inputs`. A and B are operands, which may be scaled; alpha and beta depend on no axis.
    enum input : std::uint8_t { a, b, alpha, beta };
    static constexpr std::string_view input_names[] = {"A", "B", "alpha", "beta"};
    static constexpr std::string_view output_name = "C";

    /// Positions in `library_attributes::constants`.
    enum attribute_position : std::uint8_t {
        pairing,
        lower_triangle, // no result above the diagonal is ever read
        packed_b,       // a pack node has made its B
    };
    static constexpr attribute attributes[] = {
        {"pairing", attribute::type::operation}, {"lower_triangle"}, {"b_packed"}};

    static constexpr bool is(const node_header& entry) {
        return entry.kind == node_kind::library && entry.library_tag() == tag;
    }
    static constexpr int pairing_of(const node_header& product) { return product.as_library().constants[pairing]; }
    static constexpr bool is_lower_triangle(const node_header& entry) {
        return is(entry) && entry.as_library().constants[lower_triangle] != 0;
    }
    static constexpr bool b_is_packed(const node_header& product) {
        return product.as_library().constants[packed_b] != 0;
    }

    /// The instruction that holds A or B before its scale. That comes first in its product, and depends on no axis.
    static constexpr int unscaled(const node& product, input which) {
        const instruction& operand = product.body[product.input(which)];
        const bool has_scale = operand.is(ops::code<ops::multiply>) && product.body[operand.operands[0]].axes == 0 &&
                               kind_of(operand.type) == number_kind::real && scales(product);
        return has_scale ? operand.operands[1] : product.input(which);
    }
    static constexpr bool is_scaled(const node& product, input which) {
        return unscaled(product, which) != product.input(which);
    }

    /// The axes of m for A, and of n for B.
    static constexpr bit_set own_axes(const node& product, input which) {
        return product.body[product.input(which)].axes & ~product.body[product.input(which == a ? b : a)].axes &
               ~product.reduced;
    }

    /// The operand that runs along the axis on which C is densest. Vectors run along its own axes.
    static constexpr input column_operand(const graph& g, const node& product) {
        int least[] = {1000, 1000};
        for (const input which : {a, b})
            for (bit_set rest = own_axes(product, which); rest != 0; rest &= rest - 1)
                if (const int penalty = stride_penalty(g, product.write, lowest(rest)); penalty < least[which])
                    least[which] = penalty;
        return least[a] < least[b] ? a : b;
    }

    /// Otherwise alpha is the literal 1, and beta the literal 0 or 1.
    static constexpr bool scales(const node_header& product) {
        return product.combiner == ops::code<ops::add> && pairing_of(product) == ops::code<ops::multiply>;
    }

    static constexpr bool supports(dtype type, int combiner, int pairs) {
        const auto is_ring_operation = [](int code) {
            return code == ops::code<ops::add> || code == ops::code<ops::min> || code == ops::code<ops::max>;
        };
        if (ops::promoted(type) != type) return false;
        if (pairs == ops::code<ops::multiply> && combiner == ops::code<ops::add>) return true;
        return kind_of(type) != number_kind::complex && is_ring_operation(combiner) &&
               (is_ring_operation(pairs) || pairs == ops::code<ops::multiply>);
    }

    /// The row, column and term of a batch of small products; else 0. Outer axes that only one operand has count as a
    /// batch too, if the products are tiny.
    static constexpr bit_set unrolled_axes(const node& product) {
        const bit_set classes[] = {own_axes(product, a), own_axes(product, b), product.reduced};
        const bool is_batch = is_single(classes[0]) && is_single(classes[1]);
        const bit_set outer = is_batch ? 0 : first_bits(product.counts.size > 3 ? product.counts.size - 3 : 0);
        for (const bit_set axes : classes)
            if (!is_single(axes & ~outer) || !is_small({{product.counts[lowest(axes & ~outer)]}, 1},
                                                       is_batch ? max_unrolled_extent : max_shared_extent))
                return 0;
        return is_single(product.reduced) ? (classes[0] | classes[1] | classes[2]) & ~outer : 0;
    }

    static constexpr bool suits_target(const graph& g, const node& product) {
        return !g.asked.target.uses_cublas ||
               (scales(product) && !is_lower_triangle(product) && !is_scaled(product, a) && !is_scaled(product, b) &&
                cublas::takes(product.body, product.input(a), product.input(b)));
    }

    static constexpr std::string_view violation(const graph& g, const node& product) {
        if (product.as_library().inputs.size != 4 || !is_rectangular(g, product) || product.reduced == 0 ||
            (product.reduced | first_bits(lowest(product.reduced))) != product.all_axes())
            return "a GEMM is malformed";
        const dtype type = g.arrays[g.target_of(product)].type;
        if (!supports(type, product.combiner, pairing_of(product))) return "a GEMM has no semiring";
        for (const input which : {a, b, alpha, beta}) {
            const int id = product.input(which);
            if (product.body[id].type != type) return "a GEMM operand has the wrong type";
            if (which > b && product.body[id].axes != 0) return "a GEMM's factor depends on an axis";
            if (which <= b && !is_operand(g, product.body, unscaled(product, which)))
                return "a GEMM operand is no matrix";
        }
        if (!product.accumulates && !is_literal(product.body, product.input(beta), 0))
            return "a GEMM hides that it reads C";
        if (!scales(product) && !(is_literal(product.body, product.input(alpha), 1) &&
                                  is_literal(product.body, product.input(beta), product.accumulates ? 1 : 0)))
            return "a GEMM has factors that its semiring lacks";
        if (!suits_target(g, product)) return "cuBLAS cannot run a GEMM";
        return can_address(g, product.write) ? "" : "a GEMM's result is no matrix";
    }

    /// Plain maps with the same effect.
    static constexpr list<node> expand(graph& g, const node& product) {
        tasklet_builder builder(g);
        const list<int> ids = builder.copy(product.body, {});
        const auto operand = [&](input which) { return ids[product.input(which)]; };
        const int term = builder.apply(pairing_of(product), builder[operand(a)].type, operand(a), operand(b));
        node sum = map_in_place_of(product);
        // The terms are scaled one by one only where the sum has no room of its own.
        const bool scales_terms = scales(product) && product.accumulates;
        sum.body = builder.finish(scales_terms ? builder.apply<ops::multiply>(operand(alpha), term) : term);

        list<node> maps;
        const auto scale_by = [&](input factor, int value) {
            node scale;
            scale.depth = product.depth;
            scale.counts = product.counts;
            scale.counts.size = lowest(product.reduced);
            scale.tiled_axes = product.tiled_axes;
            scale.write = product.write;
            scale.body = builder.finish(builder.apply<ops::multiply>(operand(factor), value));
            maps.push(scale);
        };
        const int held = builder.read(product.write);
        if (product.accumulates && !is_literal(product.body, product.input(beta), 1)) {
            const int zero = builder.number(0, builder[held].type);
            const int is_unread = builder.apply(ops::code<ops::equal>, dtype::boolean, operand(beta), zero);
            scale_by(beta, builder.apply(ops::code<ops::where>, builder[held].type, is_unread, zero, held));
        }
        maps.push(sum);
        if (!product.accumulates && !is_literal(product.body, product.input(alpha), 1)) scale_by(alpha, held);
        return maps;
    }
};

} // namespace memlet::detail::library
