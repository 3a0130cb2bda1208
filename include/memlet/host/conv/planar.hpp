#pragma once

// Direct convolution whose vectors run along a plane of pixels, on across the gaps between its rows. It suits few
// filters, and arrays whose channels come first. With one tap it is a plain GEMM.

#include <memlet/host/conv/input.hpp>
#include <memlet/host/conv/long_sums.hpp>
#include <memlet/host/conv/output.hpp>
#include <memlet/host/conv/panel.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

template <class T> class planar {
    using size = panel_size<T>;

public:
    static constexpr std::int64_t filter_unit = size::rows, pixel_unit = 1;

    /// Whether it can read the filters where they are.
    static bool has_dense_filters(const problem& all) {
        std::int64_t step = 1;
        bool is_dense = true;
        for (const int axis : {column_axis, row_axis, 2, channel_axis}) {
            is_dense = is_dense && (all.axes[axis].taps == 1 || all.axes[axis].w_tap == step);
            step *= all.axes[axis].taps;
        }
        return is_dense;
    }

    static std::int64_t groups_in_a_block(const problem& all) {
        const std::int64_t elements = all.pixels() * std::max(all.channels(), all.filters);
        return all.filters > size::rows ? 1 : std::clamp<std::int64_t>(4096 / elements, 1, all.groups());
    }

    static std::int64_t pixels_in_a_block(const problem& all) {
        const std::int64_t bytes = std::max(all.channels(), std::min(all.filters, filters_at_once)) * sizeof(T);
        return std::clamp<std::int64_t>(131072 / bytes, 128, 4096);
    }

    static double cycles(const problem& all, const block& part) {
        const input_layout layout(all, part.count, true, 64 / sizeof(T));
        const std::int64_t vectors = pieces_of(length_of(layout, part), size::lanes);
        const auto strips = static_cast<double>(vectors) + (0.7 * static_cast<double>(vectors % size::vectors));
        const double per_term = std::max(0.55 * static_cast<double>(part.filters), 1.5);
        const double filter_bytes = static_cast<double>(all.terms() * part.filters) * sizeof(T);
        const bool is_gathered = std::abs(all.axes[column_axis].stride) > 1;
        return (static_cast<double>(part.count[0] * (all.terms() + 6)) * strips * per_term) +
               (filter_bytes > near_filter_bytes ? filter_bytes * cycles_per_far_byte : 0) +
               (static_cast<double>(layout.size) * (is_gathered ? 2 : 0.1 * sizeof(T)));
    }

    planar(const problem& all, const block& largest, arena& memory)
        : all_(all), input_(all, largest.count, true, memory),
          pitch_((pieces_of(length_of(input_.staged(), largest), 64 / sizeof(T)) | 1) * (64 / std::int64_t{sizeof(T)})),
          output_(largest.count[0] * std::min(largest.filters, filters_at_once) * pitch_, memory),
          terms_(memory.take<std::int64_t>(all.terms())),
          long_sums_(all, std::min(largest.filters, filters_at_once) * pitch_, memory) {
        if (terms_ == nullptr) return;
        const std::int64_t* const strides = input_.staged().per_tap;
        const std::int64_t taps[] = {1, all.channels(), all.axes[2].taps, all.axes[3].taps, all.axes[4].taps};
        const std::int64_t steps[] = {0, strides[channel_axis], strides[2], strides[3], strides[4]};
        list_points(taps, steps, terms_);
    }

    /// The filters are dense.
    void run(const operands<T>& data, const T* bias, const block& part) {
        if (all_.terms() > 0) input_.copy(data.x, part);
        const input_layout& layout = input_.staged();
        results<T> sums{output_.buffer()};
        std::copy_n(layout.per_output, axis_count, sums.strides);
        sums.strides[channel_axis] = pitch_;
        const std::int64_t length = length_of(layout, part);
        for (block some = part; some.first_filter < part.first_filter + part.filters;
             some.first_filter += filters_at_once) {
            some.filters = std::min(filters_at_once, part.first_filter + part.filters - some.first_filter);
            const region box(all_, some);
            for (std::int64_t group = 0; group < part.count[0]; ++group) {
                const std::int64_t filter = box.begin[0] + (group * some.filters);
                if (all_.terms() == 0) {
                    for (std::int64_t n = 0; n < some.filters; ++n)
                        std::fill_n(sums.data + (((group * some.filters) + n) * pitch_), length, bias[filter + n]);
                    continue;
                }
                sum_plane({reinterpret_cast<const T*>(data.w.data) + (filter * all_.w_filter), bias + filter,
                           input_.data + (group * layout.per_output[0]), sums.data + (group * some.filters * pitch_)},
                          some.filters, length);
            }
            output_.finish(data, box, sums);
        }
    }

private:
    static constexpr std::int64_t filters_at_once = 48;
    /// A strip of this many terms stays in the L1 cache.
    static constexpr std::int64_t max_depth = 128;

    struct tile_operands {
        const T *filters, *bias, *pixels;
        T* sums;
        std::int64_t first_term = 0, last_term = 0;
    };

    static std::int64_t length_of(const input_layout& layout, const block& part) {
        std::int64_t length = 1;
        for (int axis = image_axis; axis < axis_count; ++axis)
            length += (part.count[axis] - 1) * layout.per_output[axis];
        return length;
    }

    void sum_plane(tile_operands plane, std::int64_t filters, std::int64_t length) {
        const auto row_at = [&](std::int64_t filter) { return plane.sums + (filter * pitch_); };
        const std::int64_t depth = pieces_of(all_.terms(), pieces_of(all_.terms(), max_depth));
        for (; plane.first_term < all_.terms(); plane.first_term += depth) {
            plane.last_term = std::min(plane.first_term + depth, all_.terms());
            std::int64_t at = 0;
            for (; at + size::width - size::lanes < length; at += size::width)
                sum_strip<size::vectors>(plane, filters, at);
            for (; at < length; at += size::lanes) sum_strip<1>(plane, filters, at);
            long_sums_.note(depth, row_at, filters, rounded_up(length, size::lanes));
        }
        long_sums_.finish(row_at, filters, rounded_up(length, size::lanes));
    }

    template <int Vectors> void sum_strip(const tile_operands& plane, std::int64_t filters, std::int64_t at) const {
        std::int64_t filter = 0;
        for (; filter + size::rows <= filters; filter += size::rows) sum_tile<size::rows, Vectors>(plane, filter, at);
        for (; filter + 2 <= filters; filter += 2) sum_tile<2, Vectors>(plane, filter, at);
        if (filter < filters) sum_tile<1, Vectors>(plane, filter, at);
    }

    template <int Rows, int Vectors>
    MEMLET_NOINLINE void sum_tile(const tile_operands& plane, std::int64_t filter, std::int64_t at) const {
        engine::register_tile<engine::ring<T>, Rows, Vectors, size::lanes> tile(Vectors * size::lanes);
        const T* rows[Rows];
        engine::unrolled<Rows>(
            [&](int row) MEMLET_INLINE_LAMBDA { rows[row] = plane.filters + ((filter + row) * all_.w_filter); });
        const T* const pixels = plane.pixels + at;
        MEMLET_ROLLED
        for (std::int64_t term = plane.first_term; term < plane.last_term; ++term)
            tile.add_term([&](int row) MEMLET_INLINE_LAMBDA { return rows[row] + term; }, pixels + terms_[term]);
        const auto sums_at = [&](int row) MEMLET_INLINE_LAMBDA { return plane.sums + ((filter + row) * pitch_) + at; };
        if (plane.first_term > 0) return tile.write_plus(sums_at, sums_at, Rows);
        tile.write_shifted(sums_at, plane.bias + filter);
    }

    const problem& all_;
    input_stage<T> input_;
    std::int64_t pitch_;
    output_stage<T> output_;
    std::int64_t* terms_; // where the plane of each channel and tap starts
    long_sums<T> long_sums_;
};

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
