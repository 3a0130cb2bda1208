// Attention as the manual writes it, beside PyTorch's fused kernel.

#include "memlet_side.hpp"
#include "torch_side.hpp"

#include <array>
#include <cmath>
#include <string>
#include <vector>

namespace bench::gpu {
namespace {

using namespace ml::indices;

constexpr auto attention = ml::kernel([](auto out, auto query, auto key, auto value) {
    auto score = ml::sum(l, query(n, i, l) * key(n, j, l)) / ml::sqrt(query.extent(2));
    auto e = ml::exp(score - ml::max_of(j, score));
    out(n, i, l) = ml::sum(j, e / ml::sum(j, e) * value(n, j, l));
});

constexpr auto causal_attention = ml::kernel([](auto out, auto query, auto key, auto value) {
    auto score = ml::where(j <= i, ml::sum(l, query(n, i, l) * key(n, j, l)) / ml::sqrt(query.extent(2)), -INFINITY);
    auto e = ml::exp(score - ml::max_of(j, score));
    out(n, i, l) = ml::sum(j, e * value(n, j, l)) / ml::sum(j, e);
});

constexpr int heads = 32, length = 2048;

template <class T, const auto& Kernel> sides attention_beside_torch(const char* name, int depth) {
    if (torch_peer() == nullptr) return {};
    using array = ml::cuda::tensor<T, 3>;
    const auto random = [=] { return random_array<T>(heads, length, depth); };
    const auto data = std::make_shared<std::array<array, 4>>(std::array{random(), random(), random(), random()});
    auto& [out, query, key, value] = *data;
    const call ours = started(data, Kernel.on(on_stream()).prepare(out, query, key, value));
    const auto expected = first_result(*torch_peer(), name, query.to_host(), key.to_host(), value.to_host());
    require_close(out.to_host(), expected, sizeof(T) == 2 ? 2e-3 : 1e-4);
    return {timed(ours), time_torch};
}

} // namespace

void add_attention(std::vector<comparison>& rows) {
    const auto add = [&](const char* work, auto prepare, const char* name, int depth) {
        rows.push_back({work, "PyTorch, fused", 0.7, [=] { return prepare(name, depth); }});
    };
    add("attention, 32 x 2048 x 64 floats", attention_beside_torch<float, attention>, "attention", 64);
    add("attention, 32 x 2048 x 64 halves", attention_beside_torch<Eigen::half, attention>, "attention", 64);
    add("attention, 32 x 2048 x 128 halves", attention_beside_torch<Eigen::half, attention>, "attention", 128);
    add("causal attention, 32 x 2048 x 64 halves", attention_beside_torch<Eigen::half, causal_attention>,
        "causal_attention", 64);
}

} // namespace bench::gpu
