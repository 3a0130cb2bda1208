#pragma once

// The mathematics of the model. `x` has a row for each new token: those of a prompt, or a single one.

#include <memlet/memlet.hpp>

#include <limits>

namespace language_model {

namespace ml = memlet;
using namespace ml::indices;

constexpr auto normalised(auto x, auto norm, auto epsilon) {
    return x / ml::sqrt(ml::mean(ml::keep<1>, x * x) + epsilon) * norm.weight;
}

/// The weights of a layer, which may be stored in blocks of bytes `q` with a `scale`.
constexpr auto matrix_of(auto linear) {
    if constexpr (auto w = linear.weight; requires { w.q; })
        return ml::reshape(ml::map(j, m, l, w.q(j, m, l) * ml::cast<float>(w.scale(j, m))), w.q.extent(0),
                           w.q.extent(1) * w.q.extent(2));
    else
        return w;
}

constexpr auto projected(auto x, auto linear) { return ml::matmul(x, ml::transpose(matrix_of(linear))); }

/// Tokens by heads by the width of a head.
constexpr auto in_heads(auto x, auto width) { return ml::reshape(x, x.extent(0), x.extent(1) / width, width); }

/// Turns each element with the one half a head away, by an angle that grows with the token's position.
constexpr auto rotated(auto x, auto rotation, auto start) {
    auto width = x.extent(2);
    auto now = ml::slice(start, start + x.extent(0));
    auto cosine = rotation.cosine(now, ml::whole), sine = rotation.sine(now, ml::whole);
    return ml::map(i, n, l, x(i, n, l) * cosine(i, l) + x(i, n, (l + width / 2) % width) * sine(i, l));
}

/// Token `i` sees the tokens `j` up to itself. Each head `n` of the keys and values serves several heads `m` of the
/// queries.
constexpr auto attended(auto queries, auto keys, auto values, auto start) {
    auto tokens = queries.extent(0), heads = queries.extent(1), width = queries.extent(2);
    auto grouped = ml::reshape(queries, tokens, keys.extent(0), heads / keys.extent(0), width);
    auto score = ml::sum(l, grouped(i, n, m, l) * keys(n, j, l)) / ml::sqrt(ml::cast<float>(width));
    auto seen = ml::where(j <= start + i, score, -std::numeric_limits<float>::infinity());
    auto e = ml::exp(seen - ml::max_of(j, seen));
    return ml::reshape(ml::map(i, n, m, l, ml::sum(j, e / ml::sum(j, e) * values(n, j, l))), tokens, heads * width);
}

inline constexpr auto embed = ml::kernel([](auto tokens, auto embedding) {
                                  return ml::map(i, k, matrix_of(embedding)(tokens(i), k));
                              }).with(ml::argument_names<"tokens", "embedding">);

/// The cache holds the keys and values of `start` earlier tokens, and gains those of the new ones.
inline constexpr auto decoder_layer =
    ml::kernel([](auto x, auto cache, auto layer, auto rotation, auto start, auto epsilon) {
        auto width = cache.keys.extent(2);
        auto end = start + x.extent(0);
        auto before = normalised(x, layer.input_layernorm, epsilon);
        auto queries = rotated(in_heads(projected(before, layer.self_attn.q_proj), width), rotation, start);
        auto keys = rotated(in_heads(projected(before, layer.self_attn.k_proj), width), rotation, start);
        auto values = in_heads(projected(before, layer.self_attn.v_proj), width);
        cache.keys(ml::whole, ml::slice(start, end), ml::whole) = ml::transpose<1, 0, 2>(keys);
        cache.values(ml::whole, ml::slice(start, end), ml::whole) = ml::transpose<1, 0, 2>(values);
        auto mixed = attended(queries, cache.keys(ml::whole, ml::slice(0, end), ml::whole),
                              cache.values(ml::whole, ml::slice(0, end), ml::whole), start);
        x += projected(mixed, layer.self_attn.o_proj);

        auto after = normalised(x, layer.post_attention_layernorm, epsilon);
        auto gate = projected(after, layer.mlp.gate_proj);
        x += projected(gate * ml::sigmoid(gate) * projected(after, layer.mlp.up_proj), layer.mlp.down_proj);
    }).with(ml::argument_names<"x", "cache", "layer", "rotation", "start", "epsilon">);

/// The logits of the token that follows the last.
inline constexpr auto predict = ml::kernel([](auto x, auto norm, auto embedding, auto epsilon) {
                                    auto last =
                                        normalised(x(ml::slice(ml::end - 1, ml::end), ml::whole), norm, epsilon);
                                    return ml::matmul(matrix_of(embedding), last(0, ml::whole));
                                }).with(ml::argument_names<"x", "norm", "embedding", "epsilon">);

} // namespace language_model
