// Kernels of machine learning, written from the manual and not tuned.

#include "row.hpp"

#include <memlet/grad.hpp>

#include <Eigen/Core>

#include <cstdint>
#include <tuple>
#include <vector>

namespace bench::gpu {
namespace {

using namespace first_try;
using namespace ml::indices;

constexpr auto rms_norm = ml::kernel([](auto y, auto new_residual, auto x, auto residual, auto gain) {
    auto total = x(i, j) + residual(i, j);
    new_residual(i, j) = total;
    y(i, j) = total / ml::sqrt(ml::mean(j, total * total) + 1e-6) * gain(j);
});

sides rms_norm_row(int tokens, int width) {
    using bfloat16 = Eigen::bfloat16;
    const ml::tensor<bfloat16, 2> y(tokens, width);
    return beside_torch("rms_norm", rms_norm, {1e-2, 1e-2}, std::tuple{y, y}, between<bfloat16>(-2, 2, tokens, width),
                        between<bfloat16>(-2, 2, tokens, width), between<bfloat16>(0.5, 1.5, width));
}

/// Turns each element of a head's first half together with its partner in the second, as Llama does.
constexpr auto rotary = ml::kernel([](auto y, auto x, auto cosine, auto sine) {
    auto half = cosine.extent(1);
    auto first = x(i, n, k.in(0, half));
    auto second = x(i, n, k + half);
    y(i, n, k) = first * cosine(i, k) - second * sine(i, k);
    y(i, n, k + half) = second * cosine(i, k) + first * sine(i, k);
});

sides rotary_row(int tokens, int heads, int depth) {
    return beside_torch("rotary", rotary, {1e-5}, std::tuple{ml::tensor<float, 3>(tokens, heads, depth)},
                        between<float>(-2, 2, tokens, heads, depth), between<float>(-1, 1, tokens, depth / 2),
                        between<float>(-1, 1, tokens, depth / 2));
}

constexpr auto cross_entropy = ml::kernel([](auto logits, auto label) {
    auto top = ml::max_of(j, logits(i, j));
    return ml::mean(i, top + ml::log(ml::sum(j, ml::exp(logits(i, j) - top))) - logits(i, label(i)));
});

constexpr auto cross_entropy_gradient =
    ml::kernel([](auto slope, auto logits, auto label) { slope = ml::grad(cross_entropy)(logits, label); });

sides cross_entropy_row(int tokens, int words) {
    // The terms that pass through the maximum cancel only to a rounding of 1 / tokens.
    return beside_torch("cross_entropy_gradient", cross_entropy_gradient, {1e-3, 1e-2 / tokens},
                        std::tuple{ml::tensor<float, 2>(tokens, words)}, between<float>(-8, 8, tokens, words),
                        between<std::int64_t>(0, words, tokens));
}

constexpr auto group_norm_silu = ml::kernel([](auto y, auto x, auto gain, auto bias) {
    constexpr int groups = 32;
    auto size = x.extent(1) / groups;
    auto grouped = ml::reshape(x, x.extent(0), groups, size, x.extent(2), x.extent(3));
    auto mean = ml::map(n, m, ml::mean(k, i, j, grouped(n, m, k, i, j)));
    auto centred = grouped(n, m, k, i, j) - mean(n, m);
    auto deviation = ml::map(n, m, ml::sqrt(ml::mean(k, i, j, centred * centred) + 1e-5));
    auto z = (x(n, k, i, j) - mean(n, k / size)) / deviation(n, k / size) * gain(k) + bias(k);
    y(n, k, i, j) = z * ml::sigmoid(z);
});

sides group_norm_row(int images, int channels, int height, int width) {
    return beside_torch("group_norm_silu", group_norm_silu, {1e-4},
                        std::tuple{ml::tensor<float, 4>(images, channels, height, width)},
                        between<float>(-1, 3, images, channels, height, width), between<float>(0.5, 1.5, channels),
                        between<float>(-1, 1, channels));
}

} // namespace

void add_first_try_learning(std::vector<comparison>& rows) {
    rows.push_back(row("residual RMS norm, 4001 x 4096 bf16", [] { return rms_norm_row(4001, 4096); }));
    rows.push_back(row("rotary embedding, 8191 x 28 x 128", [] { return rotary_row(8191, 28, 128); }));
    rows.push_back(row("grad of cross entropy, 1000 x 32003", [] { return cross_entropy_row(1000, 32003); }));
    rows.push_back(row("group norm, SiLU, 24 x 320 x 63 x 65", [] { return group_norm_row(24, 320, 63, 65); }));
}

} // namespace bench::gpu
