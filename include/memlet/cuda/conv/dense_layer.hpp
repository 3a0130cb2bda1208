#pragma once

// A convolution as the libraries for neural networks know it: arrays with no gaps, all with their channels first or
// all with them last, and windows that move forwards.

#include <memlet/runtime/convolution.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace memlet::detail::cuda::conv {

struct dense_layer {
    /// Images or filters, channels, planes, rows, columns.
    using per_axis = std::array<std::int64_t, runtime::conv::axis_count>;

    per_axis x, w, y; // extents
    per_axis stride = {}, dilation = {}, pad = {}, pad_end = {};
    bool channels_last = false;

    auto operator<=>(const dense_layer&) const = default;

    per_axis strides_of(const per_axis& extents) const {
        per_axis strides{};
        std::int64_t size = 1;
        for (const std::size_t axis :
             channels_last ? std::array<std::size_t, 5>{1, 4, 3, 2, 0} : std::array<std::size_t, 5>{4, 3, 2, 1, 0})
            strides[axis] = size, size = wrapping_multiply(size, extents[axis]);
        return strides;
    }
};

/// `x_origin` moves from the first tap of the first output to the first element. The problem must have terms.
inline std::optional<dense_layer> as_dense_layer(const runtime::conv::problem& all, const std::int64_t* y_strides,
                                                 std::int64_t& x_origin) {
    using namespace runtime::conv;
    const window& channels = all.axes[channel_axis];
    const window& images = all.axes[image_axis];
    if (meets_padding(channels, 0, channels.outputs) || meets_padding(images, 0, images.outputs) ||
        (channels.outputs > 1 && channels.taps > 1 &&
         channels.x_output != wrapping_multiply(channels.taps, channels.x_tap)))
        return {};
    const std::int64_t filters = all.groups() * all.filters;
    dense_layer layer{
        {images.outputs, all.groups() * all.channels()}, {filters, all.channels()}, {images.outputs, filters}};
    dense_layer::per_axis of_x{images.x_output, channels.taps > 1 ? channels.x_tap : channels.x_output};
    dense_layer::per_axis of_w{all.w_filter, channels.w_tap}, of_y{y_strides[image_axis], y_strides[channel_axis]};
    dense_layer::per_axis unread{}; // at the end of the input
    for (std::size_t axis = 2; axis < axis_count; ++axis) {
        window along = all.axes[axis];
        if (along.outputs == 1 && along.stride < 1) along.stride = 1;
        if (along.taps == 1) along.dilation = 1;
        const auto is_modest = [](std::int64_t number) { return number >= 1 && number <= INT32_MAX; };
        if (!std::ranges::all_of(std::array{along.outputs, along.taps, along.stride, along.dilation}, is_modest) ||
            (along.extent >= 0 && (along.first > 0 || along.first < -INT32_MAX || along.extent == 0)))
            return {};
        of_x[axis] = along.taps > 1 ? along.x_tap / along.dilation : along.x_output / along.stride;
        if ((along.outputs > 1 && along.x_output != of_x[axis] * along.stride) ||
            (along.taps > 1 && along.x_tap != of_x[axis] * along.dilation))
            return {};
        const std::int64_t span = along.span(along.outputs);
        layer.x[axis] = along.extent < 0 ? span : along.extent;
        layer.pad[axis] = along.extent < 0 ? 0 : -along.first;
        // Padding that no window reaches may as well be like that at the start.
        const std::int64_t reached = span - layer.pad[axis] - layer.x[axis];
        layer.pad_end[axis] = std::clamp(layer.pad[axis], reached, reached + along.stride - 1);
        if (layer.pad_end[axis] < 0 || span <= layer.pad[axis]) return {};
        unread[axis] = std::max<std::int64_t>(-reached, 0);
        layer.w[axis] = along.taps, layer.y[axis] = along.outputs;
        layer.stride[axis] = along.stride, layer.dilation[axis] = along.dilation;
        of_w[axis] = along.w_tap, of_y[axis] = y_strides[axis];
        x_origin = wrapping_add(x_origin, wrapping_multiply(layer.pad[axis], of_x[axis]));
    }
    const auto is_dense = [&](const dense_layer::per_axis& extents, const dense_layer::per_axis& strides) {
        const dense_layer::per_axis wanted = layer.strides_of(extents);
        for (std::size_t axis = 0; axis < axis_count; ++axis)
            if (extents[axis] > 1 && strides[axis] != wanted[axis]) return false;
        return true;
    };
    for (const bool channels_last : {false, true}) {
        layer.channels_last = channels_last;
        if (!is_dense(layer.x, of_x) || !is_dense(layer.w, of_w) || !is_dense(layer.y, of_y)) continue;
        // Of an argument from the host, the device has only what is read.
        const dense_layer::per_axis strides = layer.strides_of(layer.x);
        const std::int64_t size = strides[0] * layer.x[0];
        for (std::size_t axis = 2; axis < axis_count; ++axis)
            if (unread[axis] > 0 && strides[axis] * layer.x[axis] == size)
                layer.x[axis] -= unread[axis], layer.pad_end[axis] = 0;
        return layer;
    }
    return {};
}

} // namespace memlet::detail::cuda::conv
