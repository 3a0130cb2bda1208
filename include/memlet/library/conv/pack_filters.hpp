#pragma once

// The node that copies the W of a convolution into the layout that the back end's kernels read.

#include <memlet/analysis/usage.hpp>
#include <memlet/library/operands.hpp>
#include <memlet/transform/tasklet_builder.hpp>

#include <cstdint>
#include <string_view>

namespace memlet::detail::library {

/// Its axes are those of W: filters, channels and taps. Only a convolution may read its target, as `packed`.
struct pack_filters : descriptor_defaults {
    static constexpr int tag = 4;
    static constexpr std::string_view word = "pack_filters", name = "pack filters";

    /// Positions in `node::inputs`. The outputs, stride and dilation of each spatial axis follow. They and the images
    /// matter only where Winograd's method is asked for, and are 1 elsewhere.
    enum input : std::uint8_t { w, filters_per_group, images, first_window };
    static constexpr std::string_view input_names[] = {
        "W",      "filters in a group", "images",  "outputs", "stride",  "dilation", "outputs",
        "stride", "dilation",           "outputs", "stride",  "dilation"};
    static constexpr std::string_view output_name = "packed";

    /// For Winograd's method, its target has room for this many taps along each of the last two axes.
    static constexpr int transformed_taps = 6;

    static constexpr std::string_view violation(const graph& g, const node& copy) {
        const bool is_right = copy.counts.size >= 3 && copy.counts.size <= 5 &&
                              copy.as_library().inputs.size == first_window + (3 * (copy.counts.size - 2)) &&
                              is_rectangular(g, copy) && is_operand(g, copy.body, copy.input(w)) &&
                              copy.combiner == none &&
                              copy.body[copy.input(w)].type == g.arrays[g.target_of(copy)].type;
        return is_right ? "" : "a node that packs filters is malformed";
    }

    static constexpr list<node> expand(graph& g, const node& copy) {
        tasklet_builder builder(g);
        list<node> maps;
        maps.push(map_in_place_of(copy));
        maps[0].body = builder.finish(builder.copy(copy.body, {})[copy.input(w)]);
        return maps;
    }
};

} // namespace memlet::detail::library
