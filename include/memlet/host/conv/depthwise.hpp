#pragma once

// Convolution with one channel and one filter in each group. The vectors run along the groups.

#include <memlet/host/conv/indirection.hpp>
#include <memlet/host/conv/input.hpp>
#include <memlet/host/conv/output.hpp>
#include <memlet/host/conv/panel.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

template <class T> class depthwise {
    static constexpr int lanes = panel_size<T>::lanes;
    /// The sides of images in most networks are multiples of it.
    static constexpr int tile_pixels = 7;
    static_assert(tile_pixels <= pixel_list::slack);

public:
    static constexpr std::int64_t filter_unit = 1, pixel_unit = 1;

    static bool suits(const problem& all) {
        return all.channels() == 1 && all.filters == 1 && all.groups() >= lanes && all.taps() <= max_panel_depth;
    }

    static bool is_channels_last(const problem& all) { return all.axes[channel_axis].x_output == 1; }

    /// With nothing to copy, one size of block is as good as another, and a search would be felt in a small layer.
    static bool takes_any_block(const problem& all) { return is_channels_last(all); }

    /// Lays out `count` filters by tap, and then by group.
    static void pack(const problem& all, const engine::source& w, std::int64_t count, T* packed, std::int64_t pitch) {
        engine::copy_of<T> copy(true);
        copy.add(count, all.w_filter, 1);
        for (const int axis : {column_axis, row_axis, 2})
            copy.add(all.axes[axis].taps, all.axes[axis].w_tap, std::exchange(pitch, pitch * all.axes[axis].taps));
        copy.run(w, packed);
    }

    static std::int64_t groups_in_a_block(const problem& all) {
        // Threads that took parts of one pixel would fetch each other's cache lines ahead.
        const std::int64_t most = is_channels_last(all) ? 2048 : 256;
        return std::min(all.groups(), rounded_up(pieces_of(all.groups(), pieces_of(all.groups(), most)), lanes));
    }

    static std::int64_t pixels_in_a_block(const problem& all) {
        const std::int64_t bytes = is_channels_last(all) ? 262144 : 65536;
        return std::min<std::int64_t>(bytes / (groups_in_a_block(all) * std::int64_t{sizeof(T)}), 1024);
    }

    static double cycles(const problem& all, const block& part) {
        const auto vectors =
            static_cast<double>(pieces_of(part.count[0], lanes) * rounded_up(part.pixels(), tile_pixels));
        const double copied =
            is_channels_last(all) ? 0 : static_cast<double>(input_layout(all, part.count, false, 1).size);
        return (vectors * static_cast<double>(all.taps() + 2)) + (0.1 * copied * sizeof(T));
    }

    depthwise(const problem& all, const block& largest, arena& memory)
        : all_(all), pitch_(rounded_up(largest.count[0], lanes)), input_(all, largest.count, false, memory),
          addresses_(all, largest, memory), output_(largest.pixels() * largest.count[0], memory),
          filters_(memory.take<T>(all.taps() * pitch_)), taps_(memory.take<std::int64_t>(all.taps())),
          a_rows_(largest.pixels(), memory), c_rows_(largest.pixels(), memory),
          is_far_(is_channels_last(all) && bytes_moved(all) > far_bytes) {
        const std::int64_t taps[] = {1, 1, all.axes[2].taps, all.axes[3].taps, all.axes[4].taps};
        if (taps_ != nullptr) list_points(taps, addresses_.layout.per_tap, taps_);
    }

    void run(const operands<T>& data, const T* bias, const block& part) {
        const bool is_packed = data.packed != nullptr;
        if (!is_packed && std::exchange(first_group_, part.begin[0]) != part.begin[0])
            pack(all_, data.w.starting_at(part.begin[0] * all_.w_filter), part.count[0], filters_, pitch_);
        const region box(all_, part);
        const results<T> sums = output_.by_pixels(data, box);
        const input_layout& layout = addresses_.layout;
        const block_operands given{addresses_of(data.x, part),
                                   is_packed ? data.packed + part.begin[0] : filters_,
                                   bias + part.begin[0],
                                   sums.data,
                                   is_packed ? all_.groups() : pitch_,
                                   0,
                                   part.count[0]};
        const std::int64_t stride = layout.per_output[column_axis];
        if (part.count[0] < lanes)
            sum_anywhere<1>(given, part, sums);
        else if (part.count[column_axis] < tile_pixels || layout.per_position[column_axis] != 1 ||
                 layout.per_tap[column_axis] != 1 || stride > 2)
            sum_anywhere<lanes>(given, part, sums);
        else
            sum_rows(given, part, sums);
        output_.finish(data, box, sums);
    }

private:
    /// About what the last cache holds.
    static constexpr double far_bytes = 32 << 20;

    struct block_operands {
        const T* const* addresses;
        const T *filters, *bias;
        T* sums;
        std::int64_t pitch; // of taps in `filters`
        std::int64_t first_group, end_group;
    };

    static double bytes_moved(const problem& all) {
        const double inputs =
            static_cast<double>(all.axes[row_axis].stride) * static_cast<double>(all.axes[column_axis].stride);
        return static_cast<double>(all.groups() * all.pixels()) * (1 + inputs) * sizeof(T);
    }

    const T* const* addresses_of(const input& x, const block& part) {
        if (!input_.has_adjacent_channels(x, part)) {
            input_.copy(x, part);
            return addresses_.fill(part, input_.data, 0, input_.layout.per_output, input_.layout.per_tap, true);
        }
        std::int64_t per_output[axis_count], per_tap[axis_count];
        for (int axis = 0; axis < axis_count; ++axis)
            per_output[axis] = all_.axes[axis].x_output, per_tap[axis] = all_.axes[axis].x_tap;
        return addresses_.fill(part, reinterpret_cast<const T*>(x.array.data), start_in_input(all_, x, part),
                               per_output, per_tap, false);
    }

    /// Adds a few adjacent taps to pixels of one row, and loads each input once for all that meet it.
    template <int Taps, int Stride, int Lanes>
    MEMLET_INLINE static void slide(simd::pack<T, Lanes>* totals, const T* const* columns, std::int64_t group,
                                    const T* filter, std::int64_t pitch) {
        simd::pack<T, Lanes> weights[Taps];
        engine::unrolled<Taps>([&](int tap) MEMLET_INLINE_LAMBDA {
            weights[tap] = simd::loaded_once(simd::load<Lanes>(filter + (tap * pitch)));
        });
        engine::unrolled<((tile_pixels - 1) * Stride) + Taps>([&](int column) MEMLET_INLINE_LAMBDA {
            const auto x = simd::loaded_once(simd::load<Lanes>(columns[column] + group));
            engine::unrolled<Taps>([&](int tap) MEMLET_INLINE_LAMBDA {
                if (const int pixel = (column - tap) / Stride;
                    column >= tap && (column - tap) % Stride == 0 && pixel < tile_pixels)
                    totals[pixel] = engine::ring<T>::with_term(totals[pixel], x, weights[tap]);
            });
        });
    }

    /// A tile jumps from pixel to pixel, which the hardware follows too slowly for memory. So each of its vectors of
    /// groups fetches a stretch of what lies a page further on.
    template <int Stride> MEMLET_INLINE static void fetch_ahead(const T* const* columns, std::int64_t group) {
        constexpr int span = tile_pixels * Stride;
        const auto* const ahead = reinterpret_cast<const char*>(columns[span - 1] + (group * span)) + 4096;
        engine::unrolled<(span * lanes * int{sizeof(T)} + 63) / 64>(
            [&](int line) MEMLET_INLINE_LAMBDA { __builtin_prefetch(ahead + (64 * line), 0, 2); });
    }

    /// A `Width` of 0 stands for any above 1. The last tile and the last vector step back to be whole.
    template <int Width, int Stride>
    MEMLET_NOINLINE void sum_row(const block_operands& given, std::int64_t a_row, std::int64_t c_row,
                                 std::int64_t length, std::int64_t step) const {
        block_operands row = given;
        row.addresses += a_row, row.sums += c_row;
        const std::int64_t* const first_tap = taps_;
        const std::int64_t* const last_tap = taps_ + all_.taps();
        const std::int64_t pitch = row.pitch, width = Width > 0 ? Width : all_.axes[column_axis].taps;
        [[maybe_unused]] const std::int64_t in_twos = (3 - (width % 3)) % 3 * 2;
        // Only the last rows of a window are new.
        const std::int64_t* const first_fetched = last_tap - (is_far_ ? std::min(width * Stride, all_.taps()) : 0);
        for (std::int64_t done = 0; done < length; done += tile_pixels) {
            const std::int64_t first = std::min(done, length - tile_pixels);
            const T* const* const corner = row.addresses + (first * Stride);
            MEMLET_ROLLED for (std::int64_t next = row.first_group; next < row.end_group; next += lanes) {
                const std::int64_t group = std::min(next, row.end_group - lanes);
                simd::pack<T, lanes> totals[tile_pixels];
                engine::unrolled<tile_pixels>(
                    [&](int pixel) MEMLET_INLINE_LAMBDA { totals[pixel] = simd::load<lanes>(row.bias + group); });
                const T* filter = row.filters + group;
                MEMLET_ROLLED for (const std::int64_t* tap = first_tap; tap != last_tap; tap += width) {
                    const T* const* columns = corner + *tap;
                    if (tap >= first_fetched) fetch_ahead<Stride>(columns, next);
                    if constexpr (Width > 0) {
                        slide<Width, Stride>(totals, columns, group, filter, pitch);
                        filter += Width * pitch;
                    } else {
                        // Seeing through `columns`, GCC would carry inputs from turn to turn, and shuffle registers.
                        std::int64_t left = width;
                        MEMLET_ROLLED for (; left > in_twos; left -= 3, columns += 3, filter += 3 * pitch)
                            slide<3, Stride>(totals, simd::opaque(columns), group, filter, pitch);
                        MEMLET_ROLLED for (; left > 0; left -= 2, columns += 2, filter += 2 * pitch)
                            slide<2, Stride>(totals, simd::opaque(columns), group, filter, pitch);
                    }
                }
                T* sum = row.sums + (first * step) + group;
                engine::unrolled<tile_pixels>([&](int pixel) MEMLET_INLINE_LAMBDA {
                    simd::store(sum, totals[pixel]);
                    sum = simd::opaque(sum + step);
                });
            }
        }
    }

    void sum_rows(const block_operands& given, const block& part, const results<T>& sums) {
        const std::int64_t width = all_.axes[column_axis].taps;
        const std::int64_t* const steps = addresses_.layout.per_output;
        const auto sum = steps[column_axis] == 1 ? (width == 3   ? &depthwise::sum_row<3, 1>
                                                    : width == 5 ? &depthwise::sum_row<5, 1>
                                                                 : &depthwise::sum_row<0, 1>)
                                                 : (width == 3   ? &depthwise::sum_row<3, 2>
                                                    : width == 5 ? &depthwise::sum_row<5, 2>
                                                                 : &depthwise::sum_row<0, 2>);
        block rows = part;
        rows.count[column_axis] = 1;
        const std::int64_t* const a_rows = a_rows_.of(rows, steps);
        const std::int64_t* const c_rows = c_rows_.of(rows, sums.strides);
        // The filters of a chunk of groups stay in the L1 cache, and so do the inputs that rows share. A few rows
        // gain less by that than they lose when each pass fetches ahead into the next thread's sums.
        const std::int64_t chunk =
            rows.pixels() <= 4 ? given.end_group : (width > 3 ? 256 : 512) / std::int64_t{sizeof(T)};
        for (block_operands some = given; some.first_group < given.end_group; some.first_group += chunk) {
            some.end_group = std::min(some.first_group + chunk, given.end_group);
            for (std::int64_t row = 0; row < rows.pixels(); ++row)
                (this->*sum)(some, a_rows[row], c_rows[row], part.count[column_axis], sums.strides[column_axis]);
        }
    }

    /// For any window. The last tile does its last pixel several times.
    template <int Lanes>
    MEMLET_NOINLINE void sum_anywhere(const block_operands given, const block& part, const results<T>& sums) {
        const std::int64_t* a_rows = a_rows_.of(part, addresses_.layout.per_output);
        const std::int64_t* c_rows = c_rows_.of(part, sums.strides);
        const std::int64_t* const last_tap = taps_ + all_.taps();
        const std::int64_t pitch = given.pitch;
        for (std::int64_t left = part.pixels(); left > 0;
             left -= tile_pixels, a_rows += tile_pixels, c_rows += tile_pixels) {
            const T* const* pixels[tile_pixels];
            engine::unrolled<tile_pixels>(
                [&](int pixel) MEMLET_INLINE_LAMBDA { pixels[pixel] = given.addresses + a_rows[pixel]; });
            MEMLET_ROLLED for (std::int64_t next = 0; next < given.end_group; next += Lanes) {
                const std::int64_t group = std::min(next, given.end_group - Lanes);
                simd::pack<T, Lanes> totals[tile_pixels];
                engine::unrolled<tile_pixels>(
                    [&](int pixel) MEMLET_INLINE_LAMBDA { totals[pixel] = simd::load<Lanes>(given.bias + group); });
                const T* filter = given.filters + group;
                MEMLET_ROLLED for (const std::int64_t* tap = taps_; tap != last_tap; ++tap, filter += pitch) {
                    const auto weights = simd::load<Lanes>(filter);
                    engine::unrolled<tile_pixels>([&](int pixel) MEMLET_INLINE_LAMBDA {
                        totals[pixel] = engine::ring<T>::with_term(
                            totals[pixel], simd::load<Lanes>(pixels[pixel][*tap] + group), weights);
                    });
                }
                engine::unrolled<tile_pixels>([&](int pixel) MEMLET_INLINE_LAMBDA {
                    simd::store(given.sums + c_rows[pixel] + group, totals[pixel]);
                });
            }
        }
    }

    const problem& all_;
    std::int64_t pitch_;
    input_stage<T> input_;
    indirection<T> addresses_;
    output_stage<T> output_;
    T* filters_; // by tap, then by group
    std::int64_t* taps_;
    pixel_list a_rows_, c_rows_;
    bool is_far_;
    std::int64_t first_group_ = -1; // of those that `filters_` holds
};

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
