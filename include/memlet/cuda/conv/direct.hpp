#pragma once

// Each thread sums a few results of one row, which share its loads of the filter. With few filters in a group, as in a
// depthwise layer, a matrix product would save no loads of the input.

#include <memlet/cuda/conv/windows.hpp>

#include <cstdint>

namespace memlet::detail::cuda::conv {

template <class T, class X, class W> struct direct_kernel {
    static constexpr bit_set every_axis = first_bits(6);
    static constexpr int results_of_a_thread = 4;

    problem all;
    X x;
    W w;
    results<T> y;
    nest_over<0, 1, 2, 3, 4, 5> points; // images, filters, planes, rows, columns, filters; one of the filters' has 1

    /// There must be no more terms than an `int` holds.
    static void run(const context& call, problem all, const X& x, const W& w, const results<T>& y) {
        if (all.terms() == 0) all.axes[channel_axis].taps = 0;
        const std::int64_t filters = all.groups() * all.filters;
        const bool are_adjacent = y.strides[channel_axis] == 1;
        const auto outputs = [&](int axis) { return all.axes[axis].outputs; };
        launch_over(call, direct_kernel{
                              with_extents(all),
                              x,
                              w,
                              y,
                              {{},
                               {outputs(image_axis), are_adjacent ? 1 : filters, outputs(plane_axis), outputs(row_axis),
                                parts_of(outputs(column_axis), results_of_a_thread), are_adjacent ? filters : 1}}});
    }

    MEMLET_DEVICE void operator()() const {
        const team grid = team::of_grid();
        auto at = points;
        at.template for_each<every_axis>(grid.member, grid.size, [&]() MEMLET_INLINE_LAMBDA {
            const std::int64_t filter = at.point[1] + at.point[5];
            const std::int64_t output[] = {all.filters == 1 ? filter : filter / all.filters, at.point[0], at.point[2],
                                           at.point[3], at.point[4]};
            const tap_cursor in_images(all.axes[image_axis], output[image_axis], 0, 0);
            number sums[results_of_a_thread] = {};
            add_taps<channel_axis>(output, in_images.offset, in_images.is_below(all.axes[image_axis].extent),
                                   filter * all.w_filter, sums);
            std::int64_t offset = filter * y.strides[channel_axis];
            MEMLET_UNROLLED
            for (int axis = image_axis; axis < axis_count; ++axis) offset += output[axis] * y.strides[axis];
            MEMLET_UNROLLED
            for (int n = 0; n < results_of_a_thread; ++n)
                if (has_result(output, n))
                    store(reinterpret_cast<number*>(y.data) + offset + (n * spacing() * y.strides[column_axis]),
                          sums[n]);
        });
    }

private:
    using number = on_device<T>;

    /// Of a thread's results, so that those of neighbouring threads are neighbours.
    MEMLET_DEVICE std::int64_t spacing() const { return points.counts[4]; }

    MEMLET_DEVICE bool has_result(const std::int64_t* output, int n) const {
        return output[column_axis] + (n * spacing()) < all.axes[column_axis].outputs;
    }

    template <int Axis>
    MEMLET_DEVICE void add_taps(const std::int64_t* output, std::uint64_t in_x, bool is_inside, std::int64_t in_w,
                                number* sums) const {
        const window& along = all.axes[Axis];
        tap_cursor at(along, output[Axis], 0, in_x);
        MEMLET_ROLLED_ON_DEVICE
        for (auto left = static_cast<int>(along.taps); left > 0; --left, in_w += along.w_tap) {
            if constexpr (Axis == column_axis) {
                const auto weight = w.template at<number>(in_w);
                tap_cursor own = at;
                MEMLET_UNROLLED
                for (int n = 0; n < results_of_a_thread; ++n) {
                    const bool is_read = own.is_below(is_inside && has_result(output, n) ? along.extent : 0);
                    sums[n] +=
                        (is_read ? x.template at<number>(static_cast<std::int64_t>(own.offset)) : number{}) * weight;
                    own.advance(spacing() * along.stride, spacing() * along.x_output);
                }
            } else {
                add_taps<Axis == channel_axis ? plane_axis : Axis + 1>(
                    output, at.offset, is_inside && at.is_below(along.extent), in_w, sums);
            }
            at.advance(along.dilation, along.x_tap);
        }
    }
};

} // namespace memlet::detail::cuda::conv
