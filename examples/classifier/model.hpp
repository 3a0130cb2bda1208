#pragma once

// A two-layer classifier. Its loss is a kernel, and training is the gradient of that.

#include <memlet/grad.hpp>

#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <tuple>

namespace classifier {

namespace ml = memlet;
using namespace ml::indices;

inline constexpr auto scores = ml::kernel([](auto weights, auto x) {
    auto [w1, b1, w2, b2] = weights;
    return ml::matmul(ml::relu(ml::matmul(x, w1) + b1), w2) + b2;
});

/// The mean cross-entropy. The largest score only keeps `exp` from overflowing, and cancels.
inline constexpr auto loss = ml::kernel([](auto weights, auto x, auto label) {
    auto score = scores(weights, x);
    auto largest = ml::stop_gradient(ml::max_of(j, score(i, j)));
    return ml::mean(i, largest + ml::log(ml::sum(j, ml::exp(score(i, j) - largest))) - score(i, label(i)));
});

/// One step of gradient descent. Returns the loss before it.
inline constexpr auto descend = ml::kernel([](auto weights, auto x, auto label, auto rate) {
    auto [before, slopes] = ml::value_and_grad(loss)(weights, x, label);
    ml::for_each([&](auto weight, auto slope) { weight -= rate * slope; }, weights, slopes);
    return before;
});

inline constexpr auto accuracy = ml::kernel(
    [](auto weights, auto x, auto label) { return ml::mean(ml::argmax(ml::axis<1>, scores(weights, x)) == label); });

using features_view = ml::array_view<const float, 2>;
using labels_view = ml::array_view<const std::int32_t, 1>;

struct model {
    ml::tensor<float, 2> w1, w2;
    ml::tensor<float, 1> b1, b2;

    model(std::int64_t inputs, std::int64_t width, std::int64_t classes)
        : w1(inputs, width), w2(width, classes), b1(width), b2(classes) {
        std::mt19937 random(1);
        for (ml::tensor<float, 2>* w : {&w1, &w2}) {
            std::normal_distribution<float> he(0, std::sqrt(2.0F / static_cast<float>(w->extent(0))));
            for (float& weight : *w) weight = he(random);
        }
    }

    auto weights() { return std::tie(w1, b1, w2, b2); }

    float train(features_view x, labels_view label, float rate) { return descend(weights(), x, label, rate); }
    double share_right(features_view x, labels_view label) { return accuracy(weights(), x, label); }
    std::string plan(features_view x, labels_view label) { return descend.explain(weights(), x, label, 0.0F); }
};

} // namespace classifier
