#pragma once

#include "common.hpp"

namespace gallery {

/// Returns the softmax along the last axis. x may have any rank; in NPBench it is N x H x SM x SM.
inline constexpr auto softmax = ml::kernel([](auto x) {
    auto e = ml::exp(x - ml::max_of(ml::keep<-1>, x));
    return e / ml::sum(ml::keep<-1>, e);
});

} // namespace gallery
