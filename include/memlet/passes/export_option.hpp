#pragma once

// The schedule under which a kernel is exported.

#include <memlet/passes/pipeline.hpp>

#include <string_view>

namespace memlet::detail::passes {

/// The passes that leave nothing but maps and scopes, and assume nothing of a machine.
inline constexpr std::string_view portable_passes[] = {
    "substitute_symbols", "remove_dead_code", "remove_copies", "remove_dead_stores", "hoist",          "share",
    "split_states",       "loops_to_maps",    "fuse_states",   "fuse_maps",          "fuse_reductions"};

/// Follows the user's options. It turns off all other passes, or all, and drops what only steers memlet's back ends.
template <bool KeepsPortablePasses> struct export_option {
    static constexpr void add_to(schedule& asked) {
        const list<int> users_own = asked.skipped_passes;
        skip_optional_passes(asked);
        for (const std::string_view name : portable_passes)
            if (const int pass = optional_pass(name); KeepsPortablePasses && !users_own.contains(pass))
                asked.skipped_passes.erase(pass);
        asked.tile_sizes = {};
        asked.tiled = {};
        asked.ordered = {};
        asked.convolved = convolution::maps;
        asked.target = target_machine::host();
        asked.avoids_host_code = true;
    }
};

} // namespace memlet::detail::passes
