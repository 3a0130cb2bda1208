#pragma once

// The input that one block needs, copied with its padding into a layout that suits a kernel.

#include <memlet/host/conv/problem.hpp>
#include <memlet/host/gemm/engine/copy.hpp>
#include <memlet/symbolic/atom.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

/// Element `origin` belongs to the first output and tap. It may lie in the padding.
struct input {
    engine::source array;
    std::int64_t origin = 0;
};

/// A dense axis holds each position once. Any other holds one element for each output and tap.
struct input_layout {
    std::int64_t per_output[axis_count], per_tap[axis_count];
    std::int64_t per_position[axis_count]; // of a dense axis, and else 0
    std::int64_t size = 1;

    input_layout() = default;

    /// Channels are adjacent, or else with `by_planes` the outputs of each tap are.
    input_layout(const problem& all, const std::int64_t* counts, bool by_planes, std::int64_t line) {
        const auto next = [this](std::int64_t count) { return std::exchange(size, size * count); };
        per_position[channel_axis] = 0;
        if (!by_planes) per_tap[channel_axis] = next(all.channels()), per_output[channel_axis] = next(counts[0]);
        for (int axis = column_axis; axis > channel_axis; --axis) {
            const window& along = all.axes[axis];
            const bool is_dense = along.is_dense(counts[axis]) && (!by_planes || along.stride == 1);
            const std::int64_t unit = next(is_dense ? along.span(counts[axis]) : counts[axis]);
            per_position[axis] = is_dense ? unit : 0;
            per_output[axis] = is_dense ? unit * along.stride : unit;
            per_tap[axis] = is_dense ? unit * along.dilation : 0;
        }
        // An odd number of cache lines spreads the planes over all sets of the cache.
        if (by_planes) size = (pieces_of(size, line) | 1) * line;
        for (int axis = column_axis; axis > channel_axis; --axis)
            if (per_position[axis] == 0) per_tap[axis] = next(all.axes[axis].taps);
        if (by_planes) per_tap[channel_axis] = next(all.channels()), per_output[channel_axis] = next(counts[0]);
    }
};

/// The steps from `begin` up to `end`.
struct interval {
    std::int64_t begin, end;
};

/// Which of `count` positions, from `first` in steps of `step`, are inside an extent.
inline interval inside(__int128_t first, std::int64_t step, std::int64_t count, std::int64_t extent) {
    if (extent < 0) return {0, count};
    if (step == 0) return {0, first >= 0 && first < extent ? count : 0};
    const __int128_t start = step > 0 ? first : extent - 1 - first;
    const __int128_t stride = step > 0 ? __int128_t{step} : -__int128_t{step};
    const auto steps_to = [&](__int128_t position) {
        const __int128_t gap = std::max<__int128_t>(position - start, 0);
        return static_cast<std::int64_t>(std::min<__int128_t>(stride == 1 ? gap : (gap + stride - 1) / stride, count));
    };
    return {steps_to(0), steps_to(extent)};
}

inline std::int64_t start_in_input(const problem& all, const input& x, const block& part) {
    std::int64_t at = x.origin;
    for (int axis = 0; axis < axis_count; ++axis)
        at = wrapping_add(at, wrapping_multiply(part.begin[axis], all.axes[axis].x_output));
    return at;
}

/// One thread's view of the input, block after block.
template <class T> class input_stage {
public:
    const T* data = nullptr;
    input_layout layout;

    /// Kernels may read this far past the end, into lanes that they do not use.
    static constexpr std::int64_t slack = 4 * 64 / sizeof(T);

    /// `counts` are those of the largest block.
    input_stage(const problem& all, const std::int64_t* counts, bool by_planes, arena& memory)
        : all_(all), staged_(all, counts, by_planes, 64 / sizeof(T)), buffer_(memory.take<T>(staged_.size + slack)) {}

    const input_layout& staged() const { return staged_; }

    bool has_adjacent_channels(const input& x, const block& part) const {
        const window& channels = all_.axes[channel_axis];
        return x.array.convert == nullptr && (channels.taps == 1 || channels.x_tap == 1) &&
               (part.count[channel_axis] == 1 || channels.x_output == channels.taps);
    }

    /// Like `copy`, but leaves the input where it is if that has adjacent channels.
    void find(const input& x, const block& part) {
        bool is_ready = has_adjacent_channels(x, part);
        for (int axis = 0; axis < axis_count; ++axis)
            is_ready = is_ready && !meets_padding(all_.axes[axis], part.begin[axis], part.count[axis]);
        if (!is_ready) return copy(x, part);
        data = reinterpret_cast<const T*>(x.array.data) + start_in_input(all_, x, part);
        for (int axis = 0; axis < axis_count; ++axis) {
            const window& along = all_.axes[axis];
            layout.per_output[axis] = along.x_output, layout.per_tap[axis] = along.x_tap;
        }
    }

    bool is_in_place() const { return data != buffer_; }

    /// What lies beyond the block's positions is 0.
    void copy(const input& x, const block& part) {
        data = buffer_, layout = staged_;
        // A block like the last one finds its zeros there already.
        bool is_alike = true;
        for (int axis = 0; axis < axis_count; ++axis) {
            const bool is_padded = meets_padding(all_.axes[axis], part.begin[axis], part.count[axis]);
            const interval own{is_padded ? part.begin[axis] : -1, part.count[axis]};
            const interval last = std::exchange(last_[axis], own);
            is_alike = is_alike && last.begin == own.begin && last.end == own.end;
        }
        if (!is_alike) std::memset(buffer_, 0, static_cast<std::size_t>(staged_.size + slack) * sizeof(T));
        copy_from(0, x.array, part, engine::copy_of<T>(true), start_in_input(all_, x, part), 0);
    }

private:
    /// A line of positions, and its strides in the input and in the buffer.
    struct line {
        std::int64_t count, step, from, to;
    };

    void copy_from(int axis, const engine::source& x, const block& part, engine::copy_of<T> copy, std::int64_t from,
                   std::int64_t to) {
        if (axis == axis_count) return copy.run(x.starting_at(from), buffer_ + to);
        const window& along = all_.axes[axis];
        line run{part.count[axis], along.stride, along.x_output, staged_.per_output[axis]};
        line across{along.taps, along.dilation, along.x_tap, staged_.per_tap[axis]};
        if (staged_.per_position[axis] != 0) {
            run = {along.span(run.count), 1, along.x_tap / along.dilation, staged_.per_position[axis]};
            across.count = 1;
        }
        if (last_[axis].begin < 0) {
            copy.add(run.count, run.from, run.to);
            copy.add(across.count, across.from, across.to);
            return copy_from(axis + 1, x, part, copy, from, to);
        }
        if (across.count > run.count) std::swap(run, across);
        const __int128_t first = along.first + (__int128_t{part.begin[axis]} * along.stride);
        for (std::int64_t n = 0; n < across.count; ++n) {
            const interval real = inside(first + (__int128_t{n} * across.step), run.step, run.count, along.extent);
            if (real.begin >= real.end) continue;
            engine::copy_of<T> some = copy;
            some.add(real.end - real.begin, run.from, run.to);
            const std::int64_t skipped =
                wrapping_add(wrapping_multiply(n, across.from), wrapping_multiply(real.begin, run.from));
            copy_from(axis + 1, x, part, some, wrapping_add(from, skipped),
                      to + (n * across.to) + (real.begin * run.to));
        }
    }

    const problem& all_;
    input_layout staged_;
    T* buffer_;
    interval last_[axis_count]{}; // of the last block: where it began if it met the padding, and its count
};

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
