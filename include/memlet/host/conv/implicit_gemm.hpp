#pragma once

// Convolution as a GEMM whose rows are patches of the input. They are read where they overlap, with no patch buffer.

#include <memlet/host/conv/input.hpp>
#include <memlet/host/conv/long_sums.hpp>
#include <memlet/host/conv/output.hpp>
#include <memlet/host/conv/packing.hpp>
#include <memlet/host/conv/panel.hpp>
#include <memlet/host/conv/problem.hpp>

#include <algorithm>
#include <cstdint>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

/// Sets what a product fetches of the arrays that its results are bound for.
template <class T>
void fetch_results(const operands<T>& data, const region& box, std::int64_t filter, panel_product<T>& product) {
    int count = 0;
    for (const results<T>* array : {&data.y, &data.also_read}) {
        const bool is_alike = std::equal(array->strides, array->strides + axis_count, data.y.strides);
        const bool is_known = array->data != nullptr && is_alike && array->strides[channel_axis] == 1;
        product.far[count++] = is_known ? box.start_in(*array).data + filter : nullptr;
    }
}

/// One that `Packs` copies each chunk of filters just before it uses it, which pays if there are few pixels.
template <class T, bool Packs> class implicit_gemm {
    using size = panel_size<T>;

public:
    static constexpr std::int64_t filter_unit = size::width, pixel_unit = 1;

    static std::int64_t groups_in_a_block(const problem& /*all*/) { return 1; }

    static std::int64_t pixels_in_a_block(const problem& all) {
        const auto overlap = [&](int axis) { return std::clamp<std::int64_t>(all.axes[axis].stride, 1, 2); };
        const std::int64_t bytes = all.channels() * overlap(row_axis) * overlap(column_axis) * std::int64_t{sizeof(T)};
        return std::min((Packs ? 4 : 1) * std::max(near_input_bytes / bytes, least_pixels), max_pixels);
    }

    static double cycles(const problem& all, const block& part) {
        const auto terms = static_cast<double>(all.terms());
        const double filter_bytes = terms * static_cast<double>(part.filters) * sizeof(T);
        const double fetching = filter_bytes > near_filter_bytes ? filter_bytes * cycles_per_far_byte : 0;
        const double multiplying = (terms + 4) * cycles_per_term<T>(part.pixels(), part.filters);
        const auto staged = static_cast<double>(input_layout(all, part.count, false, 1).size);
        return (0.1 * staged * sizeof(T)) + (Packs ? multiplying + fetching + (0.1 * filter_bytes)
                                                   : std::max(multiplying, fetching) + (0.3 * fetching));
    }

    implicit_gemm(const problem& all, const block& largest, arena& memory)
        : all_(all), filters_at_once_(std::min(largest.filters, size::width * panels_at_once(largest))),
          input_(all, largest.count, false, memory), output_(largest.pixels() * filters_at_once_, memory),
          chunk_(memory.take<T>(Packs ? channels_in_a_chunk(all) * all.taps() * size::width : 0)),
          runs_(memory.take<std::int64_t>(all.taps())), a_rows_(largest.pixels(), memory),
          c_rows_(largest.pixels(), memory), y_rows_(largest.pixels(), memory),
          long_sums_(all, largest.pixels() * size::width, memory) {}

    void run(const operands<T>& data, const T* bias, const block& part) {
        input_.find(data.x, part);
        list_runs();
        panel_product<T> product{};
        product.a_rows = a_rows_.of(part, input_.layout.per_output);
        product.far_rows = y_rows_.of(part, data.y.strides);
        product.row_count = part.pixels();
        product.fetches_b =
            !Packs && static_cast<double>(all_.terms() * all_.groups() * all_.filters) * sizeof(T) > 65536;
        product.fetches_a = input_.is_in_place();
        for (block some = part; some.first_filter < part.first_filter + part.filters;
             some.first_filter += filters_at_once_) {
            some.filters = std::min(filters_at_once_, part.first_filter + part.filters - some.first_filter);
            const region box(all_, some);
            const results<T> sums = output_.by_pixels(data, box);
            product.c_rows = c_rows_.of(part, sums.strides);
            for (std::int64_t filter = 0; filter < some.filters; filter += size::width) {
                product.width = std::min<std::int64_t>(size::width, some.filters - filter);
                product.bias = bias + box.begin[0] + filter;
                product.c = sums.data + filter;
                fetch_results(data, box, filter, product);
                add_all_terms(data, box.begin[0] + filter, product);
                product.fetches_a = false;
            }
            output_.finish(data, box, sums);
        }
    }

private:
    static constexpr std::int64_t least_pixels = 56, max_pixels = 512;
    static constexpr std::int64_t near_input_bytes = 128 << 10, near_output_bytes = 64 << 10;

    static std::int64_t panels_at_once(const block& largest) {
        return std::max<std::int64_t>(near_output_bytes / (largest.pixels() * size::width * std::int64_t{sizeof(T)}),
                                      1);
    }

    /// The taps of a row are one run if they are adjacent.
    void list_runs() {
        std::int64_t taps[axis_count];
        for (int axis = 0; axis < axis_count; ++axis) taps[axis] = all_.axes[axis].taps;
        const bool adjoin =
            input_.layout.per_tap[column_axis] == all_.channels() && channels_in_a_chunk(all_) == all_.channels();
        taps_in_a_run_ = adjoin ? std::exchange(taps[column_axis], 1) : 1;
        list_points(taps, input_.layout.per_tap, runs_);
    }

    void add_all_terms(const operands<T>& data, std::int64_t first_filter, panel_product<T> product) {
        const std::int64_t step = channels_in_a_chunk(all_);
        for (std::int64_t channel = 0; channel < all_.channels(); channel += step) {
            const chunk some{first_filter, product.width, channel, std::min(step, all_.channels() - channel)};
            if constexpr (Packs) pack_chunk(all_, data.w, some, chunk_);
            product.b =
                Packs ? chunk_ : data.packed + (first_filter * all_.terms()) + (channel * all_.taps() * some.width);
            add_chunk(input_.data + channel, some.channels * taps_in_a_run_, product);
        }
        long_sums_.finish(rows_of(product), product.row_count, product.width);
    }

    static auto rows_of(const panel_product<T>& product) {
        return [&product](std::int64_t row) { return product.c + product.c_rows[row]; };
    }

    /// It takes several turns only if one channel has more taps than a panel is deep.
    void add_chunk(const T* a, std::int64_t run_length, panel_product<T>& product) {
        const std::int64_t run_count = all_.taps() / taps_in_a_run_;
        const std::int64_t length = std::min(run_length, max_panel_depth);
        const std::int64_t count = max_panel_depth / length;
        for (std::int64_t run = 0; run < run_count; run += count) {
            for (std::int64_t along = 0; along < run_length; along += length) {
                product.a = a + along;
                product.runs = runs_ + run;
                product.run_count = std::min(count, run_count - run);
                product.run_length = std::min(length, run_length - along);
                multiply_panel(product);
                long_sums_.note(product.run_count * product.run_length, rows_of(product), product.row_count,
                                product.width);
                product.b += product.run_count * product.run_length * product.width;
                product.bias = product.far[0] = product.far[1] = nullptr;
            }
        }
    }

    const problem& all_;
    std::int64_t filters_at_once_;
    input_stage<T> input_;
    output_stage<T> output_;
    T* chunk_;
    std::int64_t* runs_;
    pixel_list a_rows_, c_rows_, y_rows_;
    long_sums<T> long_sums_;
    std::int64_t taps_in_a_run_ = 1;
};

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
