#pragma once

#include "common.hpp"

namespace gallery {

/// Returns the softmax along the last axis. x is N x H x SM x SM.
inline constexpr auto softmax = ml::kernel([](auto x) {
    auto e = ml::exp(x - ml::max_of(ml::keep<3>, x));
    return e / ml::sum(ml::keep<3>, e);
});

} // namespace gallery
