#pragma once

// One text that a model reads and continues, with the keys and values of its tokens so far.

#include "kernels.hpp"
#include "weights.hpp"

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace language_model {

/// Heads by positions by the width of a head.
struct layer_cache {
    ml::tensor<float, 3> keys, values;
};

/// Positions by the width of a head. The sines of the first half are negated.
struct rotation_table {
    matrix cosine, sine;
};

} // namespace language_model

MEMLET_STRUCT(language_model::layer_cache, keys, values);
MEMLET_STRUCT(language_model::rotation_table, cosine, sine);

namespace language_model {

inline rotation_table rotations(const settings& given, std::int64_t positions) {
    rotation_table table{matrix(positions, given.head_width), matrix(positions, given.head_width)};
    const int half = given.head_width / 2;
    for (int column = 0; column < given.head_width; ++column) {
        // In float, as the model was trained.
        const float frequency =
            1 / std::pow(given.rope_theta, static_cast<float>(column % half) / static_cast<float>(half));
        for (std::int64_t position = 0; position < positions; ++position) {
            const float angle = static_cast<float>(position) * frequency;
            table.cosine(position, column) = std::cos(angle);
            table.sine(position, column) = column < half ? -std::sin(angle) : std::sin(angle);
        }
    }
    return table;
}

template <class Weights> class sequence {
public:
    /// Has room for `capacity` tokens. The weights must outlive it.
    sequence(const Weights& model, const settings& given, std::int64_t capacity)
        : model_(&model), epsilon_(given.epsilon), rotation_(rotations(given, capacity)) {
        for (const auto& each : model.layers) {
            const std::int64_t heads = each.self_attn.k_proj.weight.extent(0) / given.head_width;
            const ml::tensor<float, 3> empty(heads, capacity, given.head_width);
            caches_.push_back({empty, empty});
        }
    }

    /// Appends tokens, and returns the logits of the next.
    ml::tensor<float, 1> read(std::span<const int> tokens) {
        matrix x = embed(tokens, model_->embed_tokens);
        for (std::size_t depth = 0; depth < caches_.size(); ++depth)
            decoder_layer(x, caches_[depth], model_->layers[depth], rotation_, length_, epsilon_);
        length_ += x.extent(0);
        return predict(x, model_->norm, model_->embed_tokens, epsilon_);
    }

private:
    const Weights* model_;
    float epsilon_;
    rotation_table rotation_;
    std::vector<layer_cache> caches_;
    std::int64_t length_ = 0;
};

} // namespace language_model
