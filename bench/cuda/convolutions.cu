// Layers of ResNet-18 and ResNet-50 in floats, beside cuDNN as PyTorch calls it. They have no bias, as in those
// networks; PyTorch would add one in a second kernel.

#include "memlet_side.hpp"
#include "torch_side.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

namespace bench::gpu {
namespace {

using std::int64_t;

constexpr int64_t images = 32;

constexpr auto convolve = ml::kernel(
    [](auto y, auto x, auto w, auto stride, auto pad) { y = ml::conv(x, w, {.stride = stride, .pad = pad}); });

struct layer_shape {
    int64_t channels, width, filters, taps, stride;

    int64_t pad() const { return taps / 2; }
    int64_t outputs() const { return (width + 2 * pad() - taps) / stride + 1; }
    int64_t terms() const { return channels * taps * taps; }
};

/// All of ResNet-18's, and then the widening 1 x 1 layers of ResNet-50.
constexpr layer_shape layers[] = {
    {3, 224, 64, 7, 2},   {64, 56, 64, 3, 1},   {64, 56, 128, 3, 2},  {128, 28, 128, 3, 1},  {64, 56, 128, 1, 2},
    {128, 28, 256, 3, 2}, {256, 14, 256, 3, 1}, {128, 28, 256, 1, 2}, {256, 14, 512, 3, 2},  {512, 7, 512, 3, 1},
    {256, 14, 512, 1, 2}, {64, 56, 256, 1, 1},  {128, 28, 512, 1, 1}, {256, 14, 1024, 1, 1}, {512, 7, 2048, 1, 1}};

using floats = ml::cuda::tensor<float, 1>;

struct layer : layer_shape {
    explicit layer(const layer_shape& shape) : layer_shape(shape) {}

    floats x = random_array<float>(images * channels * width * width), w = random_array<float>(filters * terms());
    floats y{images * filters * outputs() * outputs()};
};

sides layer_beside_cudnn(const layer_shape& shape, bool channels_last) {
    if (torch_peer() == nullptr) return {};
    const auto data = std::make_shared<layer>(shape);
    const auto viewed = [&](floats& flat, int64_t channels, int64_t width) {
        const int64_t size = channels * width * width;
        const int64_t pixel = channels_last ? channels : 1;
        return ml::cuda::view(flat.data(), {flat.size() / size, channels, width, width},
                              {size, channels_last ? 1 : width * width, width * pixel, pixel});
    };
    const call ours =
        started(data, convolve.on(on_stream())
                          .prepare(viewed(data->y, shape.filters, shape.outputs()),
                                   viewed(data->x, shape.channels, shape.width),
                                   ml::fixed(viewed(data->w, shape.channels, shape.taps)), shape.stride, shape.pad()));
    const std::array<int64_t, 5> numbers{shape.channels, shape.width, shape.taps, shape.stride, channels_last};
    const auto expected = first_result(*torch_peer(), "convolution", numbers, data->x.to_host(), data->w.to_host());
    // cuDNN may choose Winograd's method or an FFT, which round more.
    require_close(data->y.to_host(), expected, 1e-3, std::sqrt(shape.terms()));
    return {timed(ours), time_torch};
}

std::string text_of(const layer_shape& shape) {
    using std::to_string;
    return to_string(images) + " x " + to_string(shape.channels) + " x " + to_string(shape.width) + "^2 to " +
           to_string(shape.filters) + ", " + to_string(shape.taps) + "^2 by " + to_string(shape.stride);
}

} // namespace

void add_convolutions(std::vector<comparison>& rows) {
    for (const bool channels_last : {false, true})
        for (const layer_shape& shape : layers)
            rows.push_back({std::string("ResNet ") + (channels_last ? "NHWC, " : "NCHW, ") + text_of(shape),
                            "cuDNN, through PyTorch", 0.95, [=] { return layer_beside_cudnn(shape, channels_last); }});
}

} // namespace bench::gpu
