#pragma once

// An indirection buffer: the address of each input pixel that a block meets, so that padding needs no copy.

#include <memlet/host/conv/input.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

template <class T> class indirection {
public:
    /// Of the addresses.
    input_layout layout;

    /// For a problem with one channel in each group.
    indirection(const problem& all, const block& largest, arena& memory)
        : layout(layout_for(all, largest)), all_(all), addresses_(memory.take<const T*>(layout.size)),
          zeros_(memory.take<T>(largest.count[channel_axis])) {
        if (zeros_ != nullptr) std::fill_n(zeros_, largest.count[channel_axis], T{0});
    }

    /// `first` is the element of the first output and tap in `array`, whose strides are given. Unless it `is_padded`
    /// already, positions outside it get the address of zeros.
    MEMLET_NOINLINE const T* const* fill(const block& part, const T* array, std::int64_t first,
                                         const std::int64_t* per_output, const std::int64_t* per_tap, bool is_padded) {
        for (int axis = image_axis; axis < axis_count; ++axis) {
            const window& along = all_.axes[axis];
            lines& own = lines_[axis];
            own = {part.count[axis],        along.stride, per_output[axis],
                   layout.per_output[axis], along.taps,   per_tap[axis]};
            if (layout.per_position[axis] != 0)
                own = {along.span(own.count), 1, per_tap[axis] / along.dilation, layout.per_position[axis], 1, 0};
            own.first = along.first + (__int128_t{part.begin[axis]} * along.stride);
            own.extent = is_padded ? -1 : along.extent;
        }
        fill_from<image_axis>(array, first, addresses_, true);
        return addresses_;
    }

private:
    /// The positions on an axis: one line of them if it is dense, and else one for each tap.
    struct lines {
        std::int64_t count, step, from, to, taps, per_tap;
        std::int64_t extent = -1;
        __int128_t first = 0;
    };

    static input_layout layout_for(const problem& all, block part) {
        part.count[channel_axis] = 1;
        return {all, part.count, false, 1};
    }

    template <int Axis> void fill_from(const T* array, std::int64_t from, const T** to, bool is_inside) const {
        const lines own = lines_[Axis];
        for (std::int64_t tap = 0; tap < own.taps; ++tap, from = wrapping_add(from, own.per_tap)) {
            const interval real = is_inside ? inside(own.first + (__int128_t{tap} * all_.axes[Axis].dilation), own.step,
                                                     own.count, own.extent)
                                            : interval{0, 0};
            const T** const line = to + (tap * layout.per_tap[Axis]);
            const auto offset_at = [&](std::int64_t n) { return wrapping_add(from, wrapping_multiply(n, own.from)); };
            if constexpr (Axis == column_axis) {
                const T* const zeros = zeros_;
                MEMLET_ROLLED for (std::int64_t n = 0; n < real.begin; ++n) line[n] = zeros;
                for (std::int64_t n = real.begin; n < real.end; ++n) line[n] = array + offset_at(n);
                MEMLET_ROLLED for (std::int64_t n = real.end; n < own.count; ++n) line[n] = zeros;
            } else {
                MEMLET_ROLLED for (std::int64_t n = 0; n < own.count; ++n)
                    fill_from<Axis + 1>(array, offset_at(n), line + (n * own.to), n >= real.begin && n < real.end);
            }
        }
    }

    const problem& all_;
    const T** addresses_;
    T* zeros_;
    lines lines_[axis_count]{};
};

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
