#pragma once

// Pooling over the last two axes of images x channels x rows x columns, as ordinary kernels.

#include <memlet/memlet.hpp>

#include <limits>

namespace resnet {

namespace ml = memlet;
using namespace ml::indices;

/// `reduce(k, l, element)` of each window, on an `x` that has its padding.
constexpr auto over_windows(auto x, auto window, auto stride, auto pad, auto reduce) {
    auto outputs = [&](int axis) { return (x.extent(axis) + 2 * pad - window) / stride + 1; };
    auto element = x(n, m, i * stride + k - pad, j * stride + l - pad);
    return ml::map(n, m, i.in(0, outputs(2)), j.in(0, outputs(3)), reduce(k.in(0, window), l.in(0, window), element));
}

inline constexpr auto max_pool = ml::kernel([](auto x, auto window, auto stride, auto pad) {
    return over_windows(ml::padded(x, -std::numeric_limits<double>::infinity()), window, stride, pad,
                        [](auto... terms) { return ml::max_of(terms...); });
});

/// The padding counts as zeros, as it does in PyTorch by default.
inline constexpr auto average_pool = ml::kernel([](auto x, auto window, auto stride, auto pad) {
    return over_windows(ml::padded(x, 0), window, stride, pad, [](auto... terms) { return ml::mean(terms...); });
});

} // namespace resnet
