#pragma once

// Reads a model from a folder as Hugging Face publishes it.

#include "weights.hpp"

#include <memlet/safetensors.hpp>

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace language_model {

inline weights load_weights(const std::filesystem::path& folder) {
    const auto index = folder / "model.safetensors.index.json";
    weights model;
    memlet::safetensors(std::filesystem::exists(index) ? index : folder / "model.safetensors").load("model", model);
    return model;
}

inline settings load_settings(const std::filesystem::path& folder) {
    const auto path = folder / "config.json";
    std::ifstream file(path);
    if (!file) throw std::runtime_error("cannot read " + path.string());
    auto config = nlohmann::json::parse(file);
    // Transformers 5 has moved the settings of the rotation.
    const nlohmann::json rope = config.value("rope_parameters", config);
    if (config["model_type"] != "llama" || !config.value("tie_word_embeddings", false) ||
        config.value("attention_bias", false) || config.value("mlp_bias", false) ||
        config.value("hidden_act", "silu") != "silu" || !config["rope_scaling"].is_null() ||
        rope.value("rope_type", "default") != "default")
        throw std::runtime_error("only Llama models with tied embeddings, no biases and no scaled rotation can be run");

    const int heads = config.at("num_attention_heads");
    const int width = config.value("head_dim", heads > 0 ? config.at("hidden_size").get<int>() / heads : 0);
    if (width <= 0 || width % 2 != 0) throw std::runtime_error("the width of a head must be even and positive");
    return {
        .head_width = width, .epsilon = config.at("rms_norm_eps"), .rope_theta = rope.value("rope_theta", 10000.0F)};
}

} // namespace language_model
