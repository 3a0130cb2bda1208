#pragma once

// Sums of filters times windows of an array become convolution nodes.

#include <memlet/library/conv/matcher.hpp>

namespace memlet::detail::passes {

constexpr int lift_conv(graph& g) {
    int changes = 0;
    for (node& sum : g.nodes) changes += library::lift_to_conv(g, sum) ? 1 : 0;
    return changes;
}

} // namespace memlet::detail::passes
