#pragma once

// A convolution with few outputs and very many taps, as the gradient of filters is. Its results stay in the cache while
// the terms stream by, and threads share out the terms where the results are too few.

#include <memlet/host/conv/blocks.hpp>
#include <memlet/host/conv/input.hpp>
#include <memlet/host/conv/long_sums.hpp>
#include <memlet/host/conv/output.hpp>
#include <memlet/host/conv/panel.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

template <class T> class long_windows {
    using size = panel_size<T>;

public:
    static bool suits(const problem& all) {
        const std::int64_t outputs = all.pixels() / all.axes[image_axis].outputs;
        // With few filters, the vectors had better run along the outputs.
        const bool has_better_rows = 2 * all.filters <= size::lanes && all.axes[column_axis].outputs >= size::lanes;
        bool suits = all.taps() >= 16 && all.taps() > outputs && outputs <= 512 && !has_better_rows &&
                     (all.pixels() >= 3 || all.groups() > 1);
        for (const int axis : {channel_axis, image_axis})
            suits = suits && !meets_padding(all.axes[axis], 0, all.axes[axis].outputs);
        return suits;
    }

    long_windows(const problem& all, int threads)
        : all_(all), by_groups_(all.filters == 1 && all.axes[image_axis].outputs == 1 && all.groups() > 1) {
        for (int axis = 0; axis < axis_count; ++axis) largest_.count[axis] = all.axes[axis].outputs;
        largest_.count[channel_axis] = by_groups_ ? evenly(all.groups(), 2 * size::width, size::lanes) : 1;
        largest_.filters = evenly(all.filters, most_filters, size::width);
        const std::int64_t images = all.axes[image_axis].outputs;
        const std::int64_t bytes = all.pixels() / images * width_of(largest_) * std::int64_t{sizeof(T)};
        const std::int64_t others =
            pieces_of(all.groups(), largest_.count[channel_axis]) * pieces_of(all.filters, largest_.filters);
        std::int64_t pieces = pieces_of(images, std::clamp<std::int64_t>(near_sum_bytes / bytes, 1, most_images));
        while (others * pieces % threads != 0 && threads % (others * pieces) != 0 && pieces * size::lanes < images)
            ++pieces;
        largest_.count[image_axis] = pieces_of(images, pieces);
        blocks_ = others * pieces_of(images, largest_.count[image_axis]);

        const problem turned = turned_for(largest_);
        terms_ = block_of<chunks>(turned, chunk_terms, 1);
        for (int axis = image_axis; axis < axis_count; ++axis)
            chunks_ *= pieces_of(turned.axes[axis].outputs, terms_.count[axis]);
        const double cycles = static_cast<double>(all.terms()) * static_cast<double>(blocks_) *
                              cycles_per_term<T>(largest_.pixels(), width_of(largest_));
        const auto most = static_cast<std::int64_t>(std::clamp<double>(cycles / cycles_for_a_thread, 1, threads));
        slices_ = std::clamp<std::int64_t>(most / blocks_, 1, chunks_);
        parts_ = static_cast<int>(std::min(most, blocks_ * slices_));
    }

    std::int64_t scratch_bytes() const { return parts_ * bytes_per_part(); }

    void run(const operands<T>& data, const T* bias, std::byte* scratch) const {
        const std::int64_t bytes = bytes_per_part();
        for_each_part(parts_, [&](int part) {
            const std::int64_t tasks = blocks_ * slices_;
            for (std::int64_t task = tasks * part / parts_; task < tasks * (part + 1) / parts_; ++task) {
                arena memory{scratch + (part * bytes)};
                worker own(*this, block_numbered(task / slices_, all_, largest_), memory);
                own.sum(data, bias, task % slices_);
                if (slices_ == 1) own.finish(data, 0);
            }
        });
        if (slices_ == 1) return;
        // Each slice has had a part of its own.
        for_each_part(static_cast<int>(blocks_), [&](int number) {
            arena memory{scratch + (number * slices_ * bytes)};
            worker(*this, block_numbered(number, all_, largest_), memory).finish(data, bytes);
        });
    }

private:
    static constexpr std::int64_t chunk_terms = 256, most_filters = 256, most_images = 256, near_sum_bytes = 256 << 10;
    static constexpr double cycles_for_a_thread = 20000;
    static_assert(chunk_terms <= max_panel_depth);

    /// What `block_of` asks of a method.
    struct chunks {
        static constexpr std::int64_t filter_unit = 1, pixel_unit = 1;
        static std::int64_t groups_in_a_block(const problem& all) { return all.groups(); }
    };

    static std::int64_t evenly(std::int64_t count, std::int64_t most, std::int64_t unit) {
        return std::min(count, rounded_up(pieces_of(count, pieces_of(count, most)), unit));
    }

    static std::int64_t width_of(const block& part) { return part.count[channel_axis] * part.filters; }

    /// The input of a block, as a problem whose pixels are the terms, and whose channels are the images.
    problem turned_for(const block& part) const {
        problem turned;
        const window& channels = all_.axes[channel_axis];
        turned.axes[channel_axis] = {.outputs = part.count[channel_axis],
                                     .taps = part.count[image_axis],
                                     .x_output = channels.x_output,
                                     .x_tap = all_.axes[image_axis].x_output};
        turned.axes[image_axis] = {.outputs = channels.taps, .x_output = channels.x_tap};
        for (int axis = image_axis + 1; axis < axis_count; ++axis) {
            window& along = turned.axes[axis] = all_.axes[axis];
            std::swap(along.outputs, along.taps), std::swap(along.stride, along.dilation);
            std::swap(along.x_output, along.x_tap);
        }
        return turned;
    }

    /// Sums some terms of one block, with a row of adjacent filters for each pixel.
    class worker {
    public:
        worker(const long_windows& cut, const block& part, arena& memory)
            : cut_(cut), part_(part), turned_(cut.turned_for(part)), terms_(cut.terms_), rows_(part.pixels()),
              width_(width_of(part)), output_(rows_ * width_, memory),
              input_(turned_, counts_of_terms(), false, memory), offsets_(terms_.pixels(), memory),
              panel_(memory.take<T>(terms_.pixels() * (cut.by_groups_ ? width_ : size::width))),
              a_rows_(memory.take<std::int64_t>(rows_)), c_rows_(memory.take<std::int64_t>(rows_)),
              long_sums_(cut.all_, rows_ * width_, memory) {}

        MEMLET_NOINLINE void sum(const operands<T>& data, const T* bias, std::int64_t slice) {
            const std::int64_t first_filter = region(cut_.all_, part_).begin[0];
            const auto row_at = [this](std::int64_t row) { return output_.buffer() + (row * width_); };
            for (std::int64_t row = 0; row < rows_; ++row) {
                c_rows_[row] = row * width_;
                if (slice == 0)
                    std::copy_n(bias + first_filter, width_, row_at(row));
                else
                    std::fill_n(row_at(row), width_, T{0});
            }
            const input x{data.x.array, start_in_input(cut_.all_, data.x, part_)};
            const std::int64_t end = cut_.chunks_ * (slice + 1) / cut_.slices_;
            for (std::int64_t number = cut_.chunks_ * slice / cut_.slices_; number < end; ++number) {
                const block some = block_numbered(number, turned_, terms_);
                add_chunk(x, data.w.starting_at(first_filter * cut_.all_.w_filter), some);
                long_sums_.note(some.pixels(), row_at, rows_, width_);
            }
            long_sums_.finish(row_at, rows_, width_);
        }

        /// The sums of the other slices follow its own, so many `bytes` apart.
        MEMLET_NOINLINE void finish(const operands<T>& data, std::int64_t bytes) const {
            results<T> sums{output_.buffer(), {1}};
            for (std::int64_t slice = 1; slice < cut_.slices_; ++slice) {
                const T* const more = sums.data + (slice * bytes / std::int64_t{sizeof(T)});
                for (std::int64_t n = 0; n < rows_ * width_; ++n) sums.data[n] += more[n];
            }
            std::int64_t step = width_;
            for (const int axis : {image_axis, column_axis, row_axis, 2})
                sums.strides[axis] = std::exchange(step, step * part_.count[axis]);
            output_.finish(data, region(cut_.all_, part_), sums);
        }

    private:
        static constexpr int rows_by_groups = 9;

        const std::int64_t* counts_of_terms() {
            terms_.count[channel_axis] = part_.count[channel_axis];
            return terms_.count;
        }

        void add_chunk(const input& x, const engine::source& w, const block& some) {
            input_.find(x, some);
            const std::int64_t* const steps = input_.layout.per_tap;
            const std::int64_t counts[] = {1, part_.count[2], part_.count[3], part_.count[4], part_.count[image_axis]};
            const std::int64_t strides[] = {0, steps[2], steps[3], steps[4], steps[channel_axis]};
            list_points(counts, strides, a_rows_);
            panel_product<T> product{input_.data,   a_rows_, rows_,  offsets_.of(some, input_.layout.per_output),
                                     some.pixels(), 1,       panel_, width_,
                                     nullptr,       c_rows_, nullptr};
            for (std::int64_t filter = 0; filter < width_; filter += product.width) {
                if (!cut_.by_groups_) product.width = std::min<std::int64_t>(size::width, width_ - filter);
                product.c = output_.buffer() + filter;
                pack(w.starting_at(filter * cut_.all_.w_filter), some, product.width);
                if (!cut_.by_groups_)
                    multiply_panel(product);
                else if (width_ >= size::lanes)
                    multiply_groups<size::lanes>(product);
                else
                    multiply_groups<1>(product);
            }
        }

        void pack(const engine::source& w, const block& some, std::int64_t width) const {
            engine::copy_of<T> copy(true);
            copy.add(width, cut_.all_.w_filter, 1);
            std::int64_t start = 0;
            for (int axis = column_axis; axis >= image_axis; --axis) {
                const std::int64_t step = cut_.all_.axes[axis == image_axis ? channel_axis : axis].w_tap;
                copy.add(some.count[axis], step, std::exchange(width, width * some.count[axis]));
                start += some.begin[axis] * step;
            }
            copy.run(w.starting_at(start), panel_);
        }

        /// Each column of the panel has an input of its own. The last vector steps back to be whole.
        template <int Lanes> MEMLET_NOINLINE static void multiply_groups(const panel_product<T>& product) {
            for (std::int64_t next = 0; next < product.width; next += Lanes) {
                const std::int64_t group = std::min(next, product.width - Lanes);
                for (std::int64_t first = 0; first < product.row_count; first += rows_by_groups) {
                    const std::int64_t count = std::min<std::int64_t>(rows_by_groups, product.row_count - first);
                    const T* rows[rows_by_groups];
                    simd::pack<T, Lanes> totals[rows_by_groups];
                    engine::unrolled<rows_by_groups>([&](int row) MEMLET_INLINE_LAMBDA {
                        rows[row] = product.a + group + product.a_rows[first + std::min<std::int64_t>(row, count - 1)];
                        totals[row] = simd::broadcast<Lanes>(T{0});
                    });
                    MEMLET_ROLLED for (std::int64_t term = 0; term < product.run_count; ++term) {
                        const auto weights = simd::load<Lanes>(product.b + (term * product.width) + group);
                        const std::int64_t at = product.runs[term];
                        engine::unrolled<rows_by_groups>([&](int row) MEMLET_INLINE_LAMBDA {
                            totals[row] =
                                engine::ring<T>::with_term(totals[row], simd::load<Lanes>(rows[row] + at), weights);
                        });
                    }
                    T found[rows_by_groups][Lanes];
                    engine::unrolled<rows_by_groups>(
                        [&](int row) MEMLET_INLINE_LAMBDA { simd::store(found[row], totals[row]); });
                    MEMLET_ROLLED for (std::int64_t row = 0; row < count; ++row) {
                        T* const sums = product.c + product.c_rows[first + row] + group;
                        for (std::int64_t lane = next - group; lane < Lanes; ++lane) sums[lane] += found[row][lane];
                    }
                }
            }
        }

        const long_windows& cut_;
        block part_;
        problem turned_;
        block terms_; // the largest chunk
        std::int64_t rows_, width_;
        output_stage<T> output_;
        input_stage<T> input_;
        pixel_list offsets_;
        T* panel_;
        std::int64_t *a_rows_, *c_rows_;
        long_sums<T> long_sums_;
    };

    std::int64_t bytes_per_part() const {
        arena measured;
        [[maybe_unused]] const worker unused(*this, largest_, measured);
        return measured.bytes;
    }

    const problem& all_;
    bool by_groups_; // the vectors run along the groups, each of which has one result for a pixel
    block largest_{}, terms_{};
    std::int64_t blocks_ = 1, chunks_ = 1;
    std::int64_t slices_ = 1; // of the chunks, which different threads take
    int parts_ = 1;
};

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
