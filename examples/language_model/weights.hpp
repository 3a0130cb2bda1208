#pragma once

// The weights of a model of the Llama family, under the names that Hugging Face's files give them.

#include <memlet/arrays.hpp>

#include <vector>

namespace language_model {

using matrix = memlet::tensor<float, 2>;

struct linear {
    matrix weight; // outputs by inputs
};

struct rms_norm {
    memlet::tensor<float, 1> weight;
};

struct attention {
    linear q_proj, k_proj, v_proj, o_proj;
};

struct feed_forward {
    linear gate_proj, up_proj, down_proj;
};

struct layer {
    rms_norm input_layernorm;
    attention self_attn;
    rms_norm post_attention_layernorm;
    feed_forward mlp;
};

struct weights {
    linear embed_tokens; // also gives the logits
    std::vector<layer> layers;
    rms_norm norm;
};

/// What the shapes of the weights do not say.
struct settings {
    int head_width = 0;
    float epsilon = 0;
    float rope_theta = 0;
};

} // namespace language_model

MEMLET_STRUCT(language_model::linear, weight);
MEMLET_STRUCT(language_model::rms_norm, weight);
MEMLET_STRUCT(language_model::attention, q_proj, k_proj, v_proj, o_proj);
MEMLET_STRUCT(language_model::feed_forward, gate_proj, up_proj, down_proj);
MEMLET_STRUCT(language_model::layer, input_layernorm, self_attn, post_attention_layernorm, mlp);
MEMLET_STRUCT(language_model::weights, embed_tokens, layers, norm);
