#pragma once

// Convolution with one channel and one filter in each group. The vectors run along the groups.

#include <memlet/host/conv/input.hpp>
#include <memlet/host/conv/output.hpp>
#include <memlet/host/conv/panel.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

template <class T> class depthwise {
    static constexpr int lanes = panel_size<T>::lanes;
    static constexpr int rows = pixel_list::slack;

public:
    static constexpr std::int64_t filter_unit = 1, pixel_unit = 1;

    static bool suits(const problem& all) {
        return all.channels() == 1 && all.filters == 1 && all.groups() >= lanes && all.taps() <= max_panel_depth;
    }

    static std::int64_t groups_in_a_block(const problem& all) {
        return std::min(all.groups(), rounded_up(pieces_of(all.groups(), pieces_of(all.groups(), 256)), lanes));
    }

    static std::int64_t pixels_in_a_block(const problem& all) {
        return std::min<std::int64_t>(65536 / (groups_in_a_block(all) * std::int64_t{sizeof(T)}), 1024);
    }

    static double cycles(const problem& all, const block& part) {
        const auto vectors = static_cast<double>(pieces_of(part.count[0], lanes) * rounded_up(part.pixels(), rows));
        return (vectors * static_cast<double>(all.taps() + 2)) +
               (0.1 * static_cast<double>(input_layout(all, part.count, false, 1).size) * sizeof(T));
    }

    depthwise(const problem& all, const block& largest, arena& memory)
        : all_(all), pitch_(rounded_up(largest.count[0], lanes)), input_(all, largest.count, false, memory),
          output_(largest.pixels() * largest.count[0], memory), filters_(memory.take<T>(all.taps() * pitch_)),
          taps_(memory.take<std::int64_t>(all.taps())), a_rows_(largest.pixels(), memory),
          c_rows_(largest.pixels(), memory) {}

    void run(const operands<T>& data, const T* bias, const block& part) {
        if (std::exchange(first_group_, part.begin[0]) != part.begin[0]) copy_filters(data.w, part);
        input_.find(data.x, part);
        const region box(all_, part);
        const results<T> sums = output_.by_pixels(data, box);
        const std::int64_t taps[] = {1, 1, all_.axes[2].taps, all_.axes[3].taps, all_.axes[4].taps};
        list_points(taps, input_.layout.per_tap, taps_);
        const std::int64_t* const a_rows = a_rows_.of(part, input_.layout.per_output);
        const std::int64_t* const c_rows = c_rows_.of(part, sums.strides);
        const auto sum = part.count[0] >= lanes ? &depthwise::sum_tile<lanes> : &depthwise::sum_tile<1>;
        // The last tile does its last pixel several times.
        for (std::int64_t first = 0; first < part.pixels(); first += rows)
            (this->*sum)(a_rows + first, c_rows + first, part.count[0], bias + part.begin[0], sums.data);
        output_.finish(data, box, sums);
    }

private:
    void copy_filters(const engine::source& w, const block& part) {
        engine::copy_of<T> copy(true);
        std::int64_t size = pitch_;
        copy.add(part.count[0], all_.w_filter, 1);
        for (const int axis : {column_axis, row_axis, 2})
            copy.add(all_.axes[axis].taps, all_.axes[axis].w_tap, std::exchange(size, size * all_.axes[axis].taps));
        copy.run(w.starting_at(part.begin[0] * all_.w_filter), filters_);
    }

    /// The last vector steps back to be whole.
    template <int Lanes>
    MEMLET_NOINLINE void sum_tile(const std::int64_t* a_rows, const std::int64_t* c_rows, std::int64_t groups,
                                  const T* bias, T* sums) const {
        const T* pixels[rows];
        engine::unrolled<rows>([&](int row) MEMLET_INLINE_LAMBDA { pixels[row] = input_.data + a_rows[row]; });
        const std::int64_t* const last_tap = taps_ + all_.taps();
        const std::int64_t pitch = pitch_;
        for (std::int64_t next = 0; next < groups; next += Lanes) {
            const std::int64_t group = std::min(next, groups - Lanes);
            simd::pack<T, Lanes> totals[rows];
            engine::unrolled<rows>([&](int row)
                                       MEMLET_INLINE_LAMBDA { totals[row] = simd::load<Lanes>(bias + group); });
            const T* filter = filters_ + group;
            MEMLET_ROLLED
            for (const std::int64_t* tap = taps_; tap != last_tap; ++tap, filter += pitch) {
                const auto weights = simd::load<Lanes>(filter);
                const std::int64_t at = *tap + group;
                engine::unrolled<rows>([&](int row) MEMLET_INLINE_LAMBDA {
                    totals[row] = engine::ring<T>::with_term(totals[row], simd::load<Lanes>(pixels[row] + at), weights);
                });
            }
            engine::unrolled<rows>([&](int row)
                                       MEMLET_INLINE_LAMBDA { simd::store(sums + c_rows[row] + group, totals[row]); });
        }
    }

    const problem& all_;
    std::int64_t pitch_;
    input_stage<T> input_;
    output_stage<T> output_;
    T* filters_; // by tap, then by group
    std::int64_t* taps_;
    pixel_list a_rows_, c_rows_;
    std::int64_t first_group_ = -1; // of those that `filters_` holds
};

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
