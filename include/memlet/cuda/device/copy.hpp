#pragma once

// Copies of strided arrays whose rank only the call knows: within the device, and between it and the host.

#include <memlet/cuda/map/node.hpp>
#include <memlet/support/containers.hpp>
#include <memlet/support/limits.hpp>

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace memlet::detail::cuda {

struct copied_axis {
    std::int64_t count = 1, from = 0, to = 0; // strides, in elements
};

using copied_axes = small_list<copied_axis, max_rank>;

/// The same elements over as few axes as can be, the target's densest first. No count may be 0.
inline copied_axes merged(copied_axes axes) {
    std::ranges::sort(axes, {}, [](const copied_axis& axis) { return std::abs(axis.to); });
    copied_axes few;
    for (const copied_axis& axis : axes) {
        if (axis.count == 1) continue;
        copied_axis* const last = few.size == 0 ? nullptr : &few[few.size - 1];
        if (last != nullptr && axis.from == last->from * last->count && axis.to == last->to * last->count)
            last->count *= axis.count;
        else
            few.push(axis);
    }
    return few;
}

/// Calls `copy(from, to)`, with offsets in elements, at each point of the axes from `first` on.
template <class Copy>
void for_each_offset(const copied_axes& axes, int first, const Copy& copy, std::int64_t from = 0, std::int64_t to = 0) {
    if (first >= axes.size) return copy(from, to);
    for (std::int64_t n = 0; n < axes[first].count; ++n)
        for_each_offset(axes, first + 1, copy, from + (n * axes[first].from), to + (n * axes[first].to));
}

/// A map of this many axes does the copy, and the host loops over any more.
inline constexpr int copied_rank = 6;

template <class T, int... Axis> class copier {
    template <int N> using subscript = plan::affine<0, plan::term<1, plan::axis<N>>>;
    static constexpr int inner = copied_rank - 1;
    /// The source has the last two axes the other way round, which lets the map go through tiles.
    using source = plan::memlet<plan::array<0, T, copied_rank, none>,
                                subscript<(Axis < inner - 1 ? Axis : (2 * inner) - 1 - Axis)>...>;
    using map =
        plan::map<plan::types<plan::affine<0, plan::term<1, plan::symbol<Axis>>>...>, plan::tasklet<plan::read<source>>,
                  plan::memlet<plan::array<1, T, copied_rank, none>, subscript<Axis>...>, plan::overwrite<0>>;

public:
    static void run(context& call, const T* from, T* to, const copied_axes& given) {
        copied_axes axes = merged(given);
        copied_axis* const densest = std::ranges::min_element(
            axes, {}, [](const copied_axis& axis) { return axis.from == 0 ? INT64_MAX : std::abs(axis.from); });
        const bool crosses = densest != axes.begin() && densest != axes.end();
        if (crosses) std::swap(*densest, axes[1]);
        driving_frame<plan::frame<2, copied_rank, 1, copied_rank, 1>, false> frame{{}, &call};
        for (int n = 0; n < copied_rank; ++n) {
            const copied_axis axis = n < axes.size ? axes[n] : copied_axis{};
            const int in_source = n < 2 ? inner - 1 + n : inner - n;
            frame.symbols[inner - n] = frame.arrays[0].extents[in_source] = frame.arrays[1].extents[inner - n] =
                axis.count;
            frame.arrays[0].strides[in_source] = axis.from;
            frame.arrays[1].strides[inner - n] = axis.to;
        }
        for_each_offset(axes, copied_rank, [&](std::int64_t source_offset, std::int64_t target_offset) {
            frame.arrays[0].data = const_cast<T*>(from + source_offset);
            frame.arrays[1].data = to + target_offset;
            crosses ? node_runner<map>::run(frame) : node_runner<map>::run_by_points(frame);
        });
    }
};

template <class T> void copy_on_device(context& call, const T* from, T* to, const copied_axes& axes) {
    [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
        copier<T, Axis...>::run(call, from, to, axes);
    }(std::make_integer_sequence<int, copied_rank>{});
}

/// By CUDA's own copies, which touch nothing between the elements.
inline void transfer(const device& gpu, cudaStream_t stream, const void* from, void* to, copied_axes axes,
                     std::int64_t element_bytes) {
    const auto* source = static_cast<const std::byte*>(from);
    auto* target = static_cast<std::byte*>(to);
    for (copied_axis& axis : axes) {
        if (axis.count == 1 || axis.to >= 0) continue;
        source += (axis.count - 1) * axis.from * element_bytes, target += (axis.count - 1) * axis.to * element_bytes;
        axis.from = -axis.from, axis.to = -axis.to;
    }
    axes = merged(axes);
    int next = 0;
    const std::int64_t width = axes.size > 0 && axes[0].from == 1 && axes[0].to == 1 ? axes[next++].count : 1;
    const auto is_pitch = [&](std::int64_t stride) {
        return stride >= width && stride <= gpu.max_pitch / element_bytes;
    };
    const bool has_rows = next < axes.size && is_pitch(axes[next].from) && is_pitch(axes[next].to);
    const copied_axis rows = has_rows ? axes[next++] : copied_axis{};
    const auto bytes = [&](std::int64_t elements) { return static_cast<std::size_t>(elements * element_bytes); };
    for_each_offset(axes, next, [&](std::int64_t source_offset, std::int64_t target_offset) {
        const std::byte* const first = source + (source_offset * element_bytes);
        std::byte* const place = target + (target_offset * element_bytes);
        require(has_rows ? cudaMemcpy2DAsync(place, bytes(rows.to), first, bytes(rows.from), bytes(width),
                                             static_cast<std::size_t>(rows.count), cudaMemcpyDefault, stream)
                         : cudaMemcpyAsync(place, first, bytes(width), cudaMemcpyDefault, stream),
                "copy an array");
    });
}

} // namespace memlet::detail::cuda
