#pragma once

// The numbers of one convolution, as the back ends take them.

#include <memlet/plan/evaluate.hpp>
#include <memlet/plan/operands.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::runtime::conv {

/// Output o and tap k meet the input at the position `first + o * stride + k * dilation`.
struct window {
    std::int64_t outputs = 1, taps = 1;
    std::int64_t first = 0, stride = 1, dilation = 1;
    std::int64_t extent = -1;                        // the input is 0 at positions outside it; negative if none is
    std::int64_t x_output = 0, x_tap = 0, w_tap = 0; // strides in memory

    /// Whether `count` outputs touch no fewer positions than lie between their ends.
    bool is_dense(std::int64_t count) const {
        return stride >= 1 && stride <= taps && dilation >= 1 && dilation <= count && span(count) <= count * taps &&
               taps > 1;
    }
    std::int64_t span(std::int64_t count) const { return ((count - 1) * stride) + ((taps - 1) * dilation) + 1; }
};

// Every axis is a window. The outputs of the first are groups, and its taps their channels; the second has one tap.
inline constexpr int channel_axis = 0;
inline constexpr int image_axis = 1;
inline constexpr int row_axis = 3;
inline constexpr int column_axis = 4;
inline constexpr int axis_count = 5;

struct problem {
    window axes[axis_count];
    std::int64_t filters = 1; // of each group
    std::int64_t w_filter = 0;

    std::int64_t groups() const { return axes[channel_axis].outputs; }
    std::int64_t channels() const { return axes[channel_axis].taps; }

    std::int64_t taps() const { return axes[2].taps * axes[row_axis].taps * axes[column_axis].taps; }
    bool has_results() const {
        for (const window& along : axes)
            if (along.outputs <= 0) return false;
        return filters > 0;
    }
    std::int64_t terms() const { return channels() * taps(); }
    std::int64_t pixels() const {
        return axes[image_axis].outputs * axes[2].outputs * axes[row_axis].outputs * axes[column_axis].outputs;
    }
};

inline bool meets_padding(const window& along, std::int64_t begin, std::int64_t count) {
    const __int128_t first = along.first + (__int128_t{begin} * along.stride);
    const __int128_t by_outputs = __int128_t{count - 1} * along.stride;
    const __int128_t by_taps = __int128_t{along.taps - 1} * along.dilation;
    const __int128_t zero = 0;
    return along.extent >= 0 && (first + std::min(by_outputs, zero) + std::min(by_taps, zero) < 0 ||
                                 first + std::max(by_outputs, zero) + std::max(by_taps, zero) >= along.extent);
}

inline bool is_pointwise(const problem& all) {
    bool suits = all.taps() == 1 && all.channels() > 0;
    for (const window& along : all.axes) suits = suits && !meets_padding(along, 0, along.outputs);
    return suits;
}

/// For the inputs of a `library::conv`.
template <class Counts, class Tasklet, int X, int W, int PerGroup, int... Windows> class numbers_of;

template <class... Counts, class Tasklet, int X, int W, int PerGroup, int... Windows>
class numbers_of<plan::types<Counts...>, Tasklet, X, W, PerGroup, Windows...> {
    using input = typename plan::operand<Tasklet, X>::memlet;
    using filters = typename plan::operand<Tasklet, W>::memlet;
    static constexpr int depth = sizeof...(Counts);

public:
    static constexpr int dimensions = (depth - 3) / 2;

    /// The axis of `problem` whose outputs are those of an axis of the node.
    static constexpr int window_for(int axis) { return axis == 0 ? 1 : axis == 1 ? 0 : axis + 3 - dimensions; }

    template <class Frame> MEMLET_NOINLINE static problem problem_of(const Frame& frame) {
        const std::int64_t counts[] = {std::max<std::int64_t>(Counts::at(frame), 0)...};
        problem made;
        std::int64_t point[depth] = {};
        made.filters = plan::evaluator<Tasklet>::template instruction_at<PerGroup>(frame, point);
        made.w_filter = filters::stride(frame, point, 1);
        const numbers origin = numbers_at(frame, point);
        const auto after = [&](int axis, std::int64_t steps) {
            point[axis] = steps;
            numbers moved = numbers_at(frame, point);
            point[axis] = 0;
            for (int n = 0; n < number_count; ++n)
                moved.values[n] = wrapping_add(moved.values[n], wrapping_multiply(origin.values[n], -1));
            return moved;
        };
        MEMLET_ROLLED
        for (int n = 0; n < 2 + dimensions; ++n) {
            const int outputs = n < 2 ? 1 - n : n;
            const int taps = n == 0 ? 2 + dimensions : n + 1 + dimensions;
            window& along = made.axes[window_for(outputs)];
            const numbers by_output = after(outputs, n == 0 ? made.filters : 1);
            along.outputs = n > 0 ? counts[outputs] : made.filters > 0 ? counts[outputs] / made.filters : 0;
            along.first = origin.values[2 * n], along.extent = origin.values[(2 * n) + 1];
            along.stride = by_output.values[2 * n], along.x_output = by_output.values[number_count - 2];
            if (n == 1) continue;
            const numbers by_tap = after(taps, 1);
            along.taps = counts[taps], along.dilation = by_tap.values[2 * n];
            along.x_tap = by_tap.values[number_count - 2], along.w_tap = by_tap.values[number_count - 1];
            // An axis that the node does not mention has no stride of its own.
            if (is_one[outputs])
                along.stride = 1, along.x_output = along.dilation == 0 ? 0 : along.x_tap / along.dilation;
            if (is_one[taps]) along.dilation = 1;
        }
        return made;
    }

private:
    static constexpr bool is_one[] = {(Counts::is_constant && Counts::constant == 1)...};

    /// The position and extent of each window, and then the offsets in X and W.
    static constexpr int number_count = sizeof...(Windows) + 2;
    struct numbers {
        std::int64_t values[number_count];
    };

    template <class Frame> MEMLET_NOINLINE static numbers numbers_at(const Frame& frame, const std::int64_t* point) {
        return {{plan::evaluator<Tasklet>::template instruction_at<Windows>(frame, point)...,
                 input::offset(frame, point), filters::offset(frame, point)}};
    }
};

} // namespace memlet::detail::runtime::conv
