#pragma once

// A convolution as a matrix product of the filters and the patches of a bounded chunk of outputs, straight into the
// results. With one tap and no padding, the input is its own patches.

#include <memlet/cuda/blas/multiply.hpp>
#include <memlet/cuda/conv/patches.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::cuda::conv {

/// All taps must be inside the input.
template <class In, class T>
void multiply(context& call, const problem& all, const In* x, const In* w, const results<T>& y) {
    blas::shape product;
    product.add(blas::batch,
                {all.groups(),
                 {all.axes[channel_axis].x_output, all.filters * all.w_filter, all.filters * y.strides[channel_axis]}});
    product.add(blas::n, {all.filters, {0, all.w_filter, y.strides[channel_axis]}});
    for (int axis = 0; axis < axis_count; ++axis) {
        const window& along = all.axes[axis];
        product.add(blas::k, {along.taps, {along.x_tap, along.w_tap, 0}});
        if (axis != channel_axis) product.add(blas::m, {along.outputs, {along.x_output, 0, y.strides[axis]}});
    }
    const blas::factor_values<T> plain{1, 0, 1, 0};
    blas::multiplication<In, T>(call, product, x, w, y.data, {&plain, false, false}).run();
}

/// cuBLAS takes both operands as `In`.
template <class In, class T> class im2row {
public:
    template <class X, class W>
    static void run(context& call, problem all, const X& x, const W& w, const results<T>& y) {
        const In* const filters = filters_of(call, all, w);
        if constexpr (can_take<X>)
            if (is_pointwise(all)) return multiply(call, all, x.data + x.origin, filters, y);

        const std::int64_t patch = elements_of(all.groups(), all);
        std::int64_t sizes[axis_count] = {1};
        std::int64_t room = chunk_elements / patch, pixels = 1;
        for (int axis = column_axis; axis >= image_axis; --axis) {
            const std::int64_t outputs = all.axes[axis].outputs;
            sizes[axis] = parts_of(outputs, parts_of(outputs, std::clamp<std::int64_t>(room, 1, outputs)));
            room = sizes[axis] == outputs ? room / outputs : 0, pixels *= sizes[axis];
        }
        auto* const patches = reinterpret_cast<In*>(call.room(use::patches, pixels * patch * std::int64_t{sizeof(In)}));
        for_each_chunk(image_axis, all, x, y, sizes, [&](const problem& chunk, const X& from, const results<T>& to) {
            multiply<In>(call, copy_patches(call, chunk, from, patches), patches, filters, to);
        });
    }

private:
    /// In the patches of a chunk, unless one output needs more.
    static constexpr std::int64_t chunk_elements = 1 << 26;

    template <class Source>
    static constexpr bool can_take =
        std::is_same_v<typename Source::stored, In> && (!Source::is_converted || !std::is_same_v<In, T>);

    static std::int64_t elements_of(std::int64_t patches, const problem& all) {
        checked_arithmetic arithmetic;
        for (const window& along : all.axes) patches = arithmetic.multiply(patches, along.taps);
        arithmetic.multiply(patches, max_element_bytes);
        if (arithmetic.overflowed) plan::refuse_overflow();
        return patches;
    }

    /// To convert them, it takes each filter for an image with one patch.
    template <class W>
    static const In* filters_of([[maybe_unused]] context& call, [[maybe_unused]] problem& all, const W& w) {
        if constexpr (can_take<W>) {
            return w.data + w.origin;
        } else {
            problem filters;
            for (int axis = 0; axis < axis_count; ++axis)
                filters.axes[axis].taps = all.axes[axis].taps, filters.axes[axis].x_tap = all.axes[axis].w_tap;
            filters.axes[image_axis].outputs = all.groups() * all.filters,
            filters.axes[image_axis].x_output = all.w_filter;
            auto* const copy = reinterpret_cast<In*>(
                call.room(use::filters, elements_of(filters.pixels(), all) * std::int64_t{sizeof(In)}));
            filters = copy_patches(call, filters, w, copy);
            for (int axis = 0; axis < axis_count; ++axis) all.axes[axis].w_tap = filters.axes[axis].x_tap;
            all.w_filter = filters.axes[image_axis].x_output;
            return copy;
        }
    }

    template <class X, class Visit>
    static void for_each_chunk(int axis, problem chunk, X x, results<T> y, const std::int64_t* sizes,
                               const Visit& visit) {
        if (axis == axis_count) return visit(chunk, x, y);
        window& along = chunk.axes[axis];
        for (std::int64_t left = along.outputs;;) {
            along.outputs = std::min(left, sizes[axis]);
            for_each_chunk(axis + 1, chunk, x, y, sizes, visit);
            left -= along.outputs;
            if (left == 0) return;
            along.first = wrapping_add(along.first, wrapping_multiply(along.outputs, along.stride));
            x.origin = wrapping_add(x.origin, wrapping_multiply(along.outputs, along.x_output));
            y.data += along.outputs * y.strides[axis];
        }
    }
};

} // namespace memlet::detail::cuda::conv
