// Softmax and layer norm on short, middling and long rows, beside torch.compile.

#include "memlet_side.hpp"
#include "torch_side.hpp"

#include <string>
#include <vector>

namespace bench::gpu {
namespace {

using namespace ml::indices;

constexpr int elements = 1 << 25;

constexpr auto softmax = ml::kernel([](auto y, auto x) {
    auto e = ml::exp(x(i, j) - ml::max_of(j, x(i, j)));
    y(i, j) = e / ml::sum(j, e);
});

constexpr auto layer_norm = ml::kernel([](auto y, auto x, auto gain, auto bias) {
    auto centred = x(i, j) - ml::mean(j, x(i, j));
    y(i, j) = centred / ml::sqrt(ml::mean(j, centred * centred) + 1e-5) * gain(j) + bias(j);
});

struct operands {
    explicit operands(int length) : length(length) {}

    int length;
    ml::cuda::tensor<float, 2> x = random_array<float>(elements / length, length), y{elements / length, length};
    ml::cuda::tensor<float, 1> gain = random_array<float>(length), bias = random_array<float>(length);
};

sides softmax_beside_torch(int length) {
    if (torch_peer() == nullptr) return {};
    const auto data = std::make_shared<operands>(length);
    const call ours = started(data, softmax.on(on_stream()).prepare(data->y, data->x));
    require_close(data->y.to_host(), first_result(*torch_peer(), "softmax", data->x.to_host()), 1e-4, 1.0 / length);
    return {timed(ours), time_torch};
}

sides layer_norm_beside_torch(int length) {
    if (torch_peer() == nullptr) return {};
    const auto data = std::make_shared<operands>(length);
    const call ours = started(data, layer_norm.on(on_stream()).prepare(data->y, data->x, data->gain, data->bias));
    const auto expected =
        first_result(*torch_peer(), "layer_norm", data->x.to_host(), data->gain.to_host(), data->bias.to_host());
    require_close(data->y.to_host(), expected, 1e-4);
    return {timed(ours), time_torch};
}

} // namespace

void add_row_kernels(std::vector<comparison>& rows) {
    for (const int length : {128, 1024, 8192, 50257}) {
        const std::string size = std::to_string(elements / length) + " x " + std::to_string(length) + " floats";
        rows.push_back({"softmax, " + size, "torch.compile", 1, [length] { return softmax_beside_torch(length); }});
        rows.push_back(
            {"layer norm, " + size, "torch.compile", 1, [length] { return layer_norm_beside_torch(length); }});
    }
}

} // namespace bench::gpu
