#pragma once

// A tiny language model with random weights, and plain loops that run it one token at a time.

#include "lang/support.hpp"
#include "language_model/weights.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <random>
#include <vector>

namespace tiny_model {

using namespace support;
namespace lm = language_model;

inline constexpr int vocabulary = 29, hidden = 20, heads = 6, shared_heads = 2, width = 10;
inline constexpr lm::settings settings{.head_width = width, .epsilon = 1e-2F, .rope_theta = 50};

using row = std::vector<double>;

inline lm::weights random_model(int inner = 33) {
    const auto linear = [](int outputs, int inputs) { return lm::linear{matrix(outputs, inputs)}; };
    const lm::layer layer{{floats(hidden)},
                          {linear(heads * width, hidden), linear(shared_heads * width, hidden),
                           linear(shared_heads * width, hidden), linear(hidden, heads * width)},
                          {floats(hidden)},
                          {linear(inner, hidden), linear(inner, hidden), linear(hidden, inner)}};
    lm::weights model{linear(vocabulary, hidden), {layer, layer}, {floats(hidden)}};

    std::mt19937 random(1);
    const auto fill = [&](auto& array) {
        for (float& element : array) element = std::uniform_real_distribution(-0.8F, 0.8F)(random);
    };
    fill(model.embed_tokens.weight), fill(model.norm.weight);
    for (lm::layer& each : model.layers) ml::for_each(fill, each);
    return model;
}

inline row times(const lm::linear& by, const row& x) {
    return tabulate(by.weight.extent(0),
                    [&](int r) { return total(std::ssize(x), [&](int c) { return by.weight(r, c) * x[c]; }); })
        .all;
}

inline row normalised(const lm::rms_norm& norm, const row& x) {
    const double size = std::sqrt((total(hidden, [&](int c) { return x[c] * x[c]; }) / hidden) + settings.epsilon);
    return tabulate(hidden, [&](int c) { return x[c] / size * norm.weight(c); }).all;
}

inline row rotated(row x, double position) {
    for (std::size_t head = 0; head < x.size(); head += width) {
        for (int c = 0; c < width / 2; ++c) {
            const double angle = position * std::pow(settings.rope_theta, -2.0 * c / width);
            const double a = x[head + c], b = x[head + c + (width / 2)];
            x[head + c] = (a * std::cos(angle)) - (b * std::sin(angle));
            x[head + c + (width / 2)] = (b * std::cos(angle)) + (a * std::sin(angle));
        }
    }
    return x;
}

inline row attended(const row& query, const std::vector<row>& keys, const std::vector<row>& past) {
    return tabulate(heads, width,
                    [&](int head, int c) {
                        const int start = head / (heads / shared_heads) * width;
                        const auto weight = [&](int t) {
                            const auto term = [&](int d) { return query[(head * width) + d] * keys[t][start + d]; };
                            return std::exp(total(width, term) / std::sqrt(width));
                        };
                        return total(std::ssize(keys), [&](int t) { return weight(t) * past[t][start + c]; }) /
                               total(std::ssize(keys), weight);
                    })
        .all;
}

/// The logits after each token.
inline std::vector<values> by_loops(const lm::weights& model, const std::vector<int>& tokens) {
    std::vector<row> xs;
    xs.reserve(tokens.size());
    for (const int token : tokens)
        xs.push_back(tabulate(hidden, [&](int c) { return model.embed_tokens.weight(token, c); }).all);
    for (const lm::layer& layer : model.layers) {
        std::vector<row> keys, past;
        for (row& x : xs) {
            const auto position = static_cast<double>(keys.size());
            const row before = normalised(layer.input_layernorm, x);
            keys.push_back(rotated(times(layer.self_attn.k_proj, before), position));
            past.push_back(times(layer.self_attn.v_proj, before));
            const row mixed = attended(rotated(times(layer.self_attn.q_proj, before), position), keys, past);
            std::ranges::transform(x, times(layer.self_attn.o_proj, mixed), x.begin(), std::plus{});

            const row after = normalised(layer.post_attention_layernorm, x);
            row gate = times(layer.mlp.gate_proj, after);
            std::ranges::transform(gate, times(layer.mlp.up_proj, after), gate.begin(),
                                   [](double g, double up) { return g / (1 + std::exp(-g)) * up; });
            std::ranges::transform(x, times(layer.mlp.down_proj, gate), x.begin(), std::plus{});
        }
    }
    std::vector<values> logits;
    logits.reserve(xs.size());
    for (const row& x : xs) logits.push_back(elements(times(model.embed_tokens, normalised(model.norm, x))));
    return logits;
}

inline std::vector<int> some_tokens(int count) {
    std::vector<int> tokens(count);
    for (int n = 0; n < count; ++n) tokens[n] = ((n * n) + 3) % vocabulary;
    return tokens;
}

} // namespace tiny_model
