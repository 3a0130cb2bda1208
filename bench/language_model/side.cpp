// memlet's side of compare.py. For each line `float|bytes PROMPT STEPS` of its input, it reads a prompt of that length
// and then single tokens, saves the last logits, and prints the seconds of the prompt and of each step. The line
// `attention 0 0` takes queries, keys and values from the file instead, and saves their causal attention there.
//
//   side FOLDER LOGITS.npy

#include "language_model/checkpoint.hpp"
#include "language_model/sequence.hpp"

#include <memlet/npy.hpp>

#include <Eigen/Core>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <exception>
#include <iostream>
#include <span>
#include <string>
#include <vector>

/// The model with each matrix in blocks of 32 bytes and a scale, as in llama.cpp's Q8_0.
namespace quantised {

struct block {
    Eigen::half scale;
    std::int8_t q[32];
};

struct linear {
    memlet::tensor<block, 2> weight;
};

struct attention {
    linear q_proj, k_proj, v_proj, o_proj;
};

struct feed_forward {
    linear gate_proj, up_proj, down_proj;
};

struct layer {
    language_model::rms_norm input_layernorm;
    attention self_attn;
    language_model::rms_norm post_attention_layernorm;
    feed_forward mlp;
};

struct weights {
    linear embed_tokens;
    std::vector<layer> layers;
    language_model::rms_norm norm;
};

} // namespace quantised

MEMLET_STRUCT(quantised::block, scale, q);
MEMLET_STRUCT(quantised::linear, weight);
MEMLET_STRUCT(quantised::attention, q_proj, k_proj, v_proj, o_proj);
MEMLET_STRUCT(quantised::feed_forward, gate_proj, up_proj, down_proj);
MEMLET_STRUCT(quantised::layer, input_layernorm, self_attn, post_attention_layernorm, mlp);

namespace {

quantised::linear in_blocks(const language_model::linear& dense) {
    quantised::linear made{memlet::tensor<quantised::block, 2>(dense.weight.extent(0), dense.weight.extent(1) / 32)};
    for (const float* next = dense.weight.data(); quantised::block & block : made.weight) {
        const auto [low, high] = std::minmax_element(next, next + 32);
        const float step = std::max(-*low, *high) / 127;
        block.scale = Eigen::half(step);
        for (std::int8_t& q : block.q) q = static_cast<std::int8_t>(std::lround(*next++ * (step > 0 ? 1 / step : 0)));
    }
    return made;
}

quantised::weights in_blocks(const language_model::weights& dense) {
    quantised::weights made{in_blocks(dense.embed_tokens), {}, dense.norm};
    for (const auto& [first_norm, attention, second_norm, mlp] : dense.layers)
        made.layers.push_back({first_norm,
                               {in_blocks(attention.q_proj), in_blocks(attention.k_proj), in_blocks(attention.v_proj),
                                in_blocks(attention.o_proj)},
                               second_norm,
                               {in_blocks(mlp.gate_proj), in_blocks(mlp.up_proj), in_blocks(mlp.down_proj)}});
    return made;
}

void run(const auto& model, const language_model::settings& settings, int prompt, int steps, const char* path) {
    std::vector<int> tokens(prompt + steps);
    // compare.py has the same.
    for (int n = 0; n < prompt + steps; ++n) tokens[n] = ((n * 7919) + 13) % 40000;
    language_model::sequence text(model, settings, prompt + steps);
    const auto start = std::chrono::steady_clock::now();
    auto logits = text.read(std::span(tokens).first(prompt));
    const auto middle = std::chrono::steady_clock::now();
    for (int n = 0; n < steps; ++n) logits = text.read(std::span(tokens).subspan(prompt + n, 1));
    const std::chrono::duration<double> reading = middle - start, writing = std::chrono::steady_clock::now() - middle;
    memlet::save_npy(path, logits);
    std::cout << reading.count() << ' ' << writing.count() / std::max(steps, 1) << '\n' << std::flush;
}

void attend(const char* path) {
    namespace ml = memlet;
    constexpr auto kernel = ml::kernel([](auto out, auto query, auto key, auto value) {
        out = language_model::attended(ml::transpose<1, 0, 2>(query), key, value, 0);
    });
    const auto inputs = ml::load_npy<float, 4>(path);
    const auto part = [&](int n) {
        return ml::view(&inputs(n, 0, 0, 0), {inputs.extent(1), inputs.extent(2), inputs.extent(3)});
    };
    ml::tensor<float, 2> out(inputs.extent(2), inputs.extent(1) * inputs.extent(3));
    const auto start = std::chrono::steady_clock::now();
    kernel(out, part(0), part(1), part(2));
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    ml::save_npy(path, out);
    std::cout << time.count() << '\n' << std::flush;
}

} // namespace

int main(int argc, char** argv) try {
    if (argc != 3) return 2;
    const auto settings = language_model::load_settings(argv[1]);
    const auto dense = language_model::load_weights(argv[1]);
    const auto bytes = in_blocks(dense);
    std::string kind;
    for (int prompt = 0, steps = 0; std::cin >> kind >> prompt >> steps;) {
        if (kind == "attention")
            attend(argv[2]);
        else if (kind == "bytes")
            run(bytes, settings, prompt, steps, argv[2]);
        else
            run(dense, settings, prompt, steps, argv[2]);
    }
    return 0;
} catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    return 1;
}
