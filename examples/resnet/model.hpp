#pragma once

// ResNet-18 for inference, from four kernels. Between them the channels of a pixel are adjacent.

#include "pooling.hpp"

#include <memlet/memlet.hpp>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace resnet {

/// From images x rows x columns x channels to the order of `ml::conv`.
constexpr auto as_planes(auto pixels) { return ml::transpose<0, 3, 1, 2>(pixels); }

/// A convolution that keeps the size but for its stride, and its batch norm.
constexpr auto normalised(auto x, auto layer, auto stride) {
    auto [w, scale, shift, mean, variance] = layer;
    auto sums = ml::conv(x, w, {.stride = stride, .pad = w.extent(2) / 2});
    auto factor = scale(m) / ml::sqrt(variance(m) + 1e-5); // one division for each filter, not for each sum
    return ml::map(n, m, i, j, (sums(n, m, i, j) - mean(m)) * factor + shift(m));
}

inline constexpr auto stem = ml::kernel(
    [](auto y, auto images, auto layer) { as_planes(y) = max_pool(ml::relu(normalised(images, layer, 2)), 3, 2, 1); });

inline constexpr auto block = ml::kernel([](auto y, auto x, auto first, auto second) {
    auto hidden = ml::relu(normalised(as_planes(x), first, 1));
    as_planes(y) = ml::relu(normalised(hidden, second, 1) + as_planes(x));
});

inline constexpr auto halving_block = ml::kernel([](auto y, auto x, auto first, auto second, auto shortcut) {
    auto hidden = ml::relu(normalised(as_planes(x), first, 2));
    as_planes(y) = ml::relu(normalised(as_planes(x), shortcut, 2) + normalised(hidden, second, 1));
});

inline constexpr auto head = ml::kernel([](auto logits, auto x, auto w, auto bias) {
    auto features = ml::map(n, m, ml::mean(i, j, x(n, i, j, m)));
    logits(n, k) = ml::sum(m, features(n, m) * w(k, m)) + bias(k);
});

/// Winograd's method saves most of the multiplications. Its error is relative to a whole square of inputs, which does
/// no harm where, as here, activations are of one magnitude.
inline constexpr auto by_winograd = ml::expansion<"winograd">;

/// Prepared for one size of batch. `Weights` has `get<Rank>(name)`, for the names that PyTorch gives them.
class network {
public:
    /// Keeps a view of `images`, which are N x 3 x rows x columns in any layout. `schedule` is for the residual blocks.
    template <class Images, class Weights, class... Options>
    network(const Images& images, Weights& weights, const Options&... schedule) {
        const auto layer = [&](const std::string& convolution, const std::string& norm) {
            const auto row = [&](const char* name) { return weights.template get<1>(norm + name); };
            return ml::fixed(layers_.emplace_back(weights.template get<4>(convolution + ".weight"), row(".weight"),
                                                  row(".bias"), row(".running_mean"), row(".running_var")));
        };
        const auto halved = [](std::int64_t extent) { return (extent + 1) / 2; };
        const std::int64_t batch = images.extent(0);
        auto* x =
            &activations_.emplace_back(batch, halved(halved(images.extent(2))), halved(halved(images.extent(3))), 64);
        add_step(stem.prepare(*x, ml::view(images), layer("conv1", "bn1")));
        for (int number = 0; number < 8; ++number) {
            const std::string name =
                "layer" + std::to_string(1 + (number / 2)) + "." + std::to_string(number % 2) + ".";
            const auto first = layer(name + "conv1", name + "bn1");
            const auto second = layer(name + "conv2", name + "bn2");
            const bool halves = number > 0 && number % 2 == 0;
            auto& y =
                halves ? activations_.emplace_back(batch, halved(x->extent(1)), halved(x->extent(2)), 2 * x->extent(3))
                       : activations_.emplace_back(*x);
            if (halves)
                add_step(halving_block.with(schedule...)
                             .prepare(y, *x, first, second, layer(name + "downsample.0", name + "downsample.1")));
            else
                add_step(block.with(schedule...).prepare(y, *x, first, second));
            x = &y;
        }
        classes_ = weights.template get<2>("fc.weight"), class_bias_ = weights.template get<1>("fc.bias");
        logits_ = ml::tensor<float, 2>(batch, classes_.extent(0));
        add_step(head.prepare(logits_, *x, ml::fixed(classes_), ml::fixed(class_bias_)));
    }

    network(const network&) = delete;
    network& operator=(const network&) = delete;

    /// The logits for what the images hold now. Allocates nothing.
    const ml::tensor<float, 2>& operator()() {
        for (const auto& step : steps_) step();
        return logits_;
    }

private:
    using vector = ml::tensor<float, 1>;

    template <class Prepared> void add_step(Prepared prepared) {
        steps_.emplace_back([step = std::make_shared<Prepared>(std::move(prepared))] { (*step)(); });
    }

    std::deque<std::tuple<ml::tensor<float, 4>, vector, vector, vector, vector>> layers_;
    std::deque<ml::tensor<float, 4>> activations_;
    ml::tensor<float, 2> classes_, logits_;
    vector class_bias_;
    std::vector<std::function<void()>> steps_;
};

} // namespace resnet
