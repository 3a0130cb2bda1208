#pragma once

// Copies what each tap of each output reads, or 0 outside the input. A thread finds its place once, and then copies a
// run of elements along one axis.

#include <memlet/cuda/conv/windows.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdlib>

namespace memlet::detail::cuda::conv {

template <class In, class Source> struct patch_kernel {
    /// The axes of the nest, outermost first. The channels are along one of their two.
    enum axis_of_nest : std::uint8_t {
        group,
        channel,
        tap_plane,
        tap_row,
        tap_column,
        image,
        plane,
        row,
        column,
        last_channel
    };
    static constexpr int depth = last_channel + 1, run_length = 16;
    static constexpr bit_set every_axis = first_bits(depth);

    problem all;
    Source x;
    In* patches;
    nest_over<0, 1, 2, 3, 4, 5, 6, 7, 8, 9> points;
    std::int64_t strides[depth]; // in the patches

    struct {
        int axis, window;
        std::int64_t count, extent;
        std::int64_t positions, in_x, in_patches; // from one element to the next
    } runs;

    MEMLET_DEVICE void operator()() const {
        const team grid = team::of_grid();
        auto at = points;
        at.template for_each<every_axis>(grid.member, grid.size, [&]() MEMLET_INLINE_LAMBDA { copy_run(at.point); });
    }

private:
    MEMLET_DEVICE void copy_run(const std::int64_t* point) const {
        using element = on_device<In>;
        auto* target = reinterpret_cast<element*>(patches);
        std::int64_t number = 0;
        MEMLET_UNROLLED
        for (int axis = 0; axis < depth; ++axis) {
            target += point[axis] * strides[axis];
            number = axis == runs.axis ? point[axis] : number;
        }
        const std::int64_t outputs[] = {point[group], point[image], point[plane], point[row], point[column]};
        const std::int64_t taps[] = {point[channel] + point[last_channel], 0, point[tap_plane], point[tap_row],
                                     point[tap_column]};
        tap_cursor source(all.axes[0], 0, 0, 0);
        bool is_inside = true;
        MEMLET_UNROLLED
        for (int axis = 0; axis < axis_count; ++axis) {
            const tap_cursor own(all.axes[axis], outputs[axis], taps[axis], source.offset);
            source.offset = own.offset;
            source.position = axis == runs.window ? own.position : source.position;
            is_inside &= axis == runs.window || own.is_below(all.axes[axis].extent);
        }
        const auto length = static_cast<int>(lesser<std::int64_t>(runs.count - (number * run_length), run_length));
        // All loads come first, so that they are under way at once.
        element values[run_length];
        MEMLET_UNROLLED
        for (int n = 0; n < run_length; ++n, source.advance(runs.positions, runs.in_x))
            values[n] = n < length && source.is_below(is_inside ? runs.extent : 0)
                            ? x.template at<element>(static_cast<std::int64_t>(source.offset))
                            : convert<element>(0);
        MEMLET_UNROLLED
        for (int n = 0; n < run_length; ++n)
            if (n < length) store(target + (n * runs.in_patches), values[n]);
    }
};

/// The same problem, with the strides of patches that have no gaps.
inline problem packed(problem all, bool channels_last) {
    std::int64_t size = 1;
    const auto lay_out = [&](std::int64_t& stride, std::int64_t count) { stride = size, size *= count; };
    const auto lay_out_channels = [&] { lay_out(all.axes[channel_axis].x_tap, all.channels()); };
    const auto lay_out_pixels = [&] {
        for (int axis = column_axis; axis >= image_axis; --axis)
            lay_out(all.axes[axis].x_output, all.axes[axis].outputs);
    };
    channels_last ? lay_out_channels() : lay_out_pixels();
    for (int axis = column_axis; axis > image_axis; --axis) lay_out(all.axes[axis].x_tap, all.axes[axis].taps);
    channels_last ? lay_out_pixels() : lay_out_channels();
    all.axes[channel_axis].x_output = size;
    return all;
}

/// Returns the problem whose input the patches are. Neighbouring threads go along the input's memory.
template <class In, class Source>
problem copy_patches(context& call, const problem& all, const Source& x, In* patches) {
    using kernel = patch_kernel<In, Source>;
    constexpr std::int64_t least_channels = 8;
    const bool channels_last = all.channels() >= least_channels &&
                               std::abs(all.axes[channel_axis].x_tap) < std::abs(all.axes[column_axis].x_output);
    const problem laid_out = packed(all, channels_last);
    kernel body{with_extents(all), x, patches, {}, {}, {}};

    struct meaning {
        int window;
        bool is_tap;
    };
    constexpr meaning meanings[] = {{channel_axis, false}, {channel_axis, true}, {plane_axis, true},  {row_axis, true},
                                    {column_axis, true},   {image_axis, false},  {plane_axis, false}, {row_axis, false},
                                    {column_axis, false},  {channel_axis, true}};
    std::int64_t* const counts = body.points.counts;
    for (int axis = 0; axis < kernel::depth; ++axis) {
        const window& along = laid_out.axes[meanings[axis].window];
        counts[axis] = meanings[axis].is_tap ? along.taps : along.outputs;
        body.strides[axis] = meanings[axis].is_tap ? along.x_tap : along.x_output;
    }
    counts[channels_last ? kernel::channel : kernel::last_channel] = 1;

    // Along the outermost axis that fills a run best.
    const auto filling = [](std::int64_t count) {
        return count * 16 / parts_of(count, kernel::run_length) / kernel::run_length;
    };
    const auto axis = static_cast<int>(std::ranges::max_element(counts, counts + kernel::column, {}, filling) - counts);
    window& along = body.all.axes[meanings[axis].window];
    std::int64_t& positions = meanings[axis].is_tap ? along.dilation : along.stride;
    std::int64_t& elements = meanings[axis].is_tap ? along.x_tap : along.x_output;
    body.runs = {axis, meanings[axis].window, counts[axis], along.extent, positions, elements, body.strides[axis]};
    for (std::int64_t* const step : {&positions, &elements, &body.strides[axis]})
        *step = wrapping_multiply(*step, kernel::run_length);
    counts[axis] = parts_of(counts[axis], kernel::run_length);
    launch_over(call, body);
    return laid_out;
}

} // namespace memlet::detail::cuda::conv
