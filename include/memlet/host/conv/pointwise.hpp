#pragma once

// A convolution with one tap and no padding, as a plain GEMM of pixels and filters.

#include <memlet/host/conv/input.hpp>
#include <memlet/host/conv/output.hpp>
#include <memlet/host/gemm/engine/worker.hpp>

#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

template <class T> engine::shape shape_of_gemm(const problem& all, const results<T>& y) {
    const window& channels = all.axes[channel_axis];
    engine::shape product;
    product.add(product.batch,
                {all.groups(), {channels.x_output, all.filters * all.w_filter, all.filters * y.strides[0]}});
    product.add(product.n, {all.filters, {0, all.w_filter, y.strides[0]}});
    product.add(product.k, {all.channels(), {channels.x_tap, channels.w_tap, 0}});
    for (int axis = column_axis; axis > channel_axis; --axis)
        product.add(product.m, {all.axes[axis].outputs, {all.axes[axis].x_output, 0, y.strides[axis]}});
    return product;
}

/// Fills the results with the bias, if there is one for the GEMM to add to.
template <class T> engine::operands<T> start_gemm(const problem& all, const operands<T>& data) {
    if (data.bias.data != nullptr) {
        engine::copy_of<T> copy(true);
        copy.add(all.groups() * all.filters, data.bias_stride, data.y.strides[channel_axis]);
        for (int axis = image_axis; axis < axis_count; ++axis)
            copy.add(all.axes[axis].outputs, 0, data.y.strides[axis]);
        copy.run(data.bias, data.y.data);
    }
    engine::source x = data.x.array;
    x.data += data.x.origin * x.size;
    return {x, data.w, data.y.data, T{1}, data.bias.data == nullptr ? T{0} : T{1}};
}

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
