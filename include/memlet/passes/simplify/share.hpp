#pragma once

// Merges all maps that compute the same transient.

#include <memlet/transform/share.hpp>

namespace memlet::detail::passes {

constexpr int share(graph& g) {
    return share_maps(g, {0, g.nodes.size()}, [](int /*array*/) { return true; });
}

} // namespace memlet::detail::passes
