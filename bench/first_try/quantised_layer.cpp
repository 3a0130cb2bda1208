// Neural inference: a dense layer on a small batch, with 8-bit activations and weights, integer sums, and a scale for
// each output that takes the sums back to 8 bits.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using namespace ml::indices;
using Activations = ml::tensor<std::uint8_t, 2>;

constexpr auto quantised_layer = ml::kernel([](auto y, auto x, auto weights, auto bias, auto scale) {
    auto total = ml::sum(k, x(i, k) * weights(j, k)) + bias(j);
    y(i, j) = ml::cast<std::uint8_t>(ml::clamp(ml::rint(total * scale(j)), 0, 255));
});

// Four rows of the batch share each load of the weights. The last group repeats a row if it is short.
void by_hand(Activations& y, const Activations& x, const ml::tensor<std::int8_t, 2>& weights,
             const std::vector<std::int32_t>& bias, const std::vector<float>& scale) {
    const std::int64_t batch = x.extent(0), inputs = x.extent(1), outputs = y.extent(1);
#pragma omp parallel for
    for (std::int64_t out = 0; out < outputs; ++out)
        for (std::int64_t first = 0; first < batch; first += 4) {
            const auto row = [&](int offset) { return std::min(first + offset, batch - 1); };
            const std::uint8_t *a = &x(row(0), 0), *b = &x(row(1), 0), *c = &x(row(2), 0), *d = &x(row(3), 0);
            const std::int8_t* w = &weights(out, 0);
            std::int32_t total[4] = {};
            for (std::int64_t in = 0; in < inputs; ++in) {
                total[0] += a[in] * w[in];
                total[1] += b[in] * w[in];
                total[2] += c[in] * w[in];
                total[3] += d[in] * w[in];
            }
            for (int r = 0; r < 4; ++r)
                y(row(r), out) =
                    static_cast<std::uint8_t>(std::clamp(std::rint((total[r] + bias[out]) * scale[out]), 0.0F, 255.0F));
        }
}

} // namespace

int main() {
    const int batch = 32, inputs = 2048, outputs = 4096;
    Activations x(batch, inputs), y(batch, outputs), expected(batch, outputs);
    ml::tensor<std::int8_t, 2> weights(outputs, inputs);
    std::vector<std::int32_t> bias(outputs);
    std::vector<float> scale(outputs);
    bench::fill_between(x, 0, 256);
    bench::fill_between(weights, -128, 128);
    bench::fill_between(bias, -50'000, 50'000);
    bench::fill_between(scale, 1e-4, 2e-4);

    const auto ours = [&] { quantised_layer(y, x, weights, bias, scale); };
    const auto peer = [&] { by_hand(expected, x, weights, bias, scale); };
    ours();
    peer();
    bench::require_close(y, expected, 0);
    bench::race(ours, peer);
}
