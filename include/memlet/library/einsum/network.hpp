#pragma once

// The network node: a sum of products of three or more arrays, taken in pairs in whichever order suits the call's
// extents.

#include <memlet/library/einsum/contraction_order.hpp>
#include <memlet/library/gemm/cublas.hpp>
#include <memlet/library/operands.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <string_view>

namespace memlet::detail::library {

/// Each reduced axis belongs to at least two of its factors, and each other axis to at least one.
struct network : descriptor_defaults {
    static constexpr int tag = 2;
    static constexpr std::string_view word = "network", name = "network";

    /// Positions in `node::inputs`: a product of reads, and a factor that depends on no axis.
    enum input : std::uint8_t { product, alpha };
    static constexpr std::string_view input_names[] = {"product", "alpha"};
    static constexpr std::string_view output_name = "sum";

    static constexpr bool is(const node& entry) {
        return entry.kind == node_kind::library && entry.library_tag() == tag;
    }

    /// The instructions that are its factors. The product is nested to the left.
    static constexpr list<int> factors_of(const node& sum) {
        list<int> factors;
        int id = sum.input(product);
        for (; sum.body[id].is(ops::code<ops::multiply>); id = sum.body[id].operands[0])
            factors.push(sum.body[id].operands[1]);
        factors.push(id);
        return factors;
    }

    static constexpr std::string_view violation(const graph& g, const node& sum) {
        if (sum.as_library().inputs.size != 2 || !is_rectangular(g, sum) || sum.accumulates ||
            sum.combiner != ops::code<ops::add> || sum.body[sum.input(alpha)].axes != 0)
            return "a network is malformed";
        for (const input which : {product, alpha})
            if (sum.body[sum.input(which)].type != g.arrays[g.target_of(sum)].type)
                return "an operand of a network has the wrong type";
        bit_set once = 0;
        bit_set twice = 0;
        for (const int id : factors_of(sum)) {
            if (sum.body[id].kind != instruction_kind::read || !is_operand(g, sum.body, id))
                return "a factor of a network is no array";
            twice |= once & sum.body[id].axes;
            once |= sum.body[id].axes;
        }
        if (once != sum.all_axes() || (sum.reduced & ~twice) != 0) return "a network has a loose axis";
        if (g.asked.target.uses_cublas && !cublas::sums_in(sum.body[sum.input(product)].type))
            return "cuBLAS cannot run a network";
        return can_address(g, sum.write) ? "" : "a network's result is no array";
    }

    static constexpr list<node> expand(graph& g, const node& sum) {
        tasklet_builder builder(g);
        const list<int> ids = builder.copy(sum.body, {});
        list<node> maps;
        maps.push(map_in_place_of(sum));
        maps[0].body = builder.finish(builder.apply<ops::multiply>(ids[sum.input(alpha)], ids[sum.input(product)]));
        return maps;
    }
};

} // namespace memlet::detail::library
