#pragma once

// The schedule under which a kernel is exported.

#include <memlet/passes/pipeline.hpp>

#include <string_view>

namespace memlet::detail::passes {

/// The passes that leave nothing but maps and scopes, and assume nothing of a machine.
inline constexpr bit_set portable_passes = [] {
    bit_set found = 0;
    for (const std::string_view name :
         {"substitute_symbols", "remove_dead_code", "remove_copies", "remove_dead_stores", "hoist", "share",
          "split_states", "loops_to_maps", "fuse_states", "fuse_maps", "fuse_reductions"})
        found |= optional_passes(name);
    return found;
}();

/// Follows the user's options. It turns off all passes but `Kept`, and drops what only steers memlet's back ends.
template <bit_set Kept> struct export_option {
    static constexpr void add_to(schedule& asked) {
        asked.skipped_passes |= optional_passes() & ~Kept;
        asked.tile_sizes = {};
        asked.tiled = {};
        asked.ordered = {};
        asked.convolved = convolution::maps;
        asked.on_device = false;
    }
};

} // namespace memlet::detail::passes
