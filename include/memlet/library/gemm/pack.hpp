#pragma once

// The pack node: copies the B of a GEMM, over the axes k and n, into the layout that the back end's kernels read.

#include <memlet/library/operands.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <string_view>

namespace memlet::detail::library {

/// Only a GEMM with the attribute `packed_b` may read its target.
struct pack : descriptor_defaults {
    static constexpr int tag = 1;
    static constexpr std::string_view word = "pack", name = "pack";
    static constexpr std::string_view input_names[] = {"B"};
    static constexpr std::string_view output_name = "packed";

    /// The target has this many more columns than B, so that the last panel can be whole.
    static constexpr int spare_columns = 64;

    static constexpr std::string_view violation(const graph& g, const node& copy) {
        const bool is_right = copy.counts.size == 2 && copy.as_library().inputs.size == 1 && is_rectangular(g, copy) &&
                              is_operand(g, copy.body, copy.input(0)) && is_permutation(g, copy.write) &&
                              copy.combiner == none && copy.body.back().type == g.arrays[g.target_of(copy)].type;
        return is_right ? "" : "a pack node is malformed";
    }

    static constexpr list<node> expand(graph& /*g*/, const node& copy) {
        list<node> maps;
        maps.push(map_in_place_of(copy));
        maps[0].body = copy.body;
        return maps;
    }
};

} // namespace memlet::detail::library
