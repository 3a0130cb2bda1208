#pragma once

// One layer of a network on square images, with its arrays, and the peers in C++ that run it.

#include <memlet/data/tensor.hpp>

#include <cstdint>
#include <functional>
#include <vector>

namespace bench::convolutions {

struct layer_shape {
    std::int64_t channels, side, filters, taps, stride, groups = 1;
    int count = 1; // in its network

    std::int64_t pad() const { return taps / 2; }
    std::int64_t outputs() const { return ((side + (2 * pad()) - taps) / stride) + 1; }
    std::int64_t terms() const { return channels / groups * taps * taps; }
};

/// With `channels_last`, that holds for the filters too.
struct layer : layer_shape {
    std::int64_t images;
    bool channels_last;
    memlet::tensor<float, 1> x{images * channels * side * side}, w{filters * terms()}, bias{filters};
    memlet::tensor<float, 1> y{images * filters * outputs() * outputs()};
};

using call = std::function<void()>;

/// With its weights packed: once straight on the arrays, and once in its own layout, with the reorders that this takes.
std::vector<call> on_onednn(layer& data);

/// For a layer without groups.
call by_im2row(layer& data);

} // namespace bench::convolutions
