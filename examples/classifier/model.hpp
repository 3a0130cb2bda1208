#pragma once

// A two-layer classifier, with its forward and backward passes as memlet kernels.

#include <memlet/memlet.hpp>

#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <tuple>

namespace classifier {

namespace ml = memlet;
using namespace ml::indices;

inline constexpr auto forward = ml::kernel([](auto hidden, auto chance, auto x, auto weights) {
    auto [w1, b1, w2, b2] = weights;
    hidden(i, j) = ml::relu(ml::sum(k, x(i, k) * w1(k, j)) + b1(j));
    auto score = ml::sum(k, hidden(i, k) * w2(k, j)) + b2(j);
    auto e = ml::exp(score - ml::max_of(j, score));
    chance(i, j) = e / ml::sum(j, e);
});

/// One step of gradient descent on the cross-entropy. Returns the loss before the step.
inline constexpr auto backward = ml::kernel([](auto weights, auto hidden, auto chance, auto x, auto label, auto rate) {
    auto [w1, b1, w2, b2] = weights;
    auto is_right = label(i) == j;
    auto error2 = ml::map(i, j, chance(i, j) - is_right);
    auto error1 = ml::let(ml::where(hidden > 0, ml::matmul(error2, ml::transpose(w2)), 0));
    auto step = rate / x.extent(0);
    w2 -= step * ml::matmul(ml::transpose(hidden), error2);
    b2 -= step * ml::sum(ml::axis<0>, error2);
    w1 -= step * ml::matmul(ml::transpose(x), error1);
    b1 -= step * ml::sum(ml::axis<0>, error1);
    return -ml::mean(i, ml::log(ml::sum(j, ml::where(is_right, chance(i, j), 0))));
});

inline constexpr auto accuracy =
    ml::kernel([](auto chance, auto label) { return ml::mean(ml::argmax(ml::axis<1>, chance) == label); });

using features_view = ml::array_view<const float, 2>;
using labels_view = ml::array_view<const std::int32_t, 1>;

struct model {
    ml::tensor<float, 2> w1, w2;
    ml::tensor<float, 1> b1, b2;
    ml::tensor<float, 2> hidden, chance; // of one batch

    model(std::int64_t inputs, std::int64_t width, std::int64_t classes, std::int64_t batch)
        : w1(inputs, width), w2(width, classes), b1(width), b2(classes), hidden(batch, width), chance(batch, classes) {
        std::mt19937 random(1);
        for (ml::tensor<float, 2>* w : {&w1, &w2}) {
            std::normal_distribution<float> he(0, std::sqrt(2.0F / static_cast<float>(w->extent(0))));
            for (float& weight : *w) weight = he(random);
        }
    }

    auto weights() { return std::tie(w1, b1, w2, b2); }

    float train(features_view x, labels_view label, float rate) {
        forward(hidden, chance, x, weights());
        return backward(weights(), hidden, chance, x, label, rate);
    }

    double share_right(features_view x, labels_view label) {
        ml::tensor<float, 2> all_hidden(x.extent(0), w1.extent(1));
        ml::tensor<float, 2> all_chances(x.extent(0), w2.extent(1));
        forward(all_hidden, all_chances, x, weights());
        return accuracy(all_chances, label);
    }

    std::string plans(features_view x, labels_view label) {
        return "== forward\n" + forward.explain(hidden, chance, x, weights()) + "\n== backward\n" +
               backward.explain(weights(), hidden, chance, x, label, 0.0F);
    }
};

} // namespace classifier
