#pragma once

// Convolution with 3 x 3 taps by Winograd's method: squares of `Side` outputs each way, and one product of channels
// and filters for each point of the transform.

#include <memlet/host/conv/input.hpp>
#include <memlet/host/conv/output.hpp>
#include <memlet/host/conv/panel.hpp>
#include <memlet/host/conv/winograd_transforms.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace memlet::detail::host::inline MEMLET_ISA::conv {

template <class T> bool suits_winograd(const problem& all) {
    bool suits = all.axes[2].taps == 1 && all.filters % panel_size<T>::lanes == 0;
    for (const window& along : {all.axes[row_axis], all.axes[column_axis]})
        suits = suits && along.taps == 3 && along.stride == 1 && along.dilation == 1;
    return suits;
}

template <class T, int Side> class winograd {
    using size = panel_size<T>;
    static constexpr int lanes = size::lanes;
    static constexpr int reach = Side + 2;
    using vector = lanes_of_reals<T, lanes>;

public:
    static constexpr int points = reach * reach;
    static constexpr std::int64_t filter_unit = size::width, pixel_unit = Side;

    /// In place, from one chunk of all channels to one for each point.
    static void transform_panel(T* panel, std::int64_t elements) {
        MEMLET_ROLLED
        for (T* at = panel; at < panel + elements; at += lanes)
            transform_square<3, reach, vector>(
                [](const vector* g, vector* u) MEMLET_INLINE_LAMBDA { transforms<Side>::of_filter(g, u); },
                [&](int row, int column)
                    MEMLET_INLINE_LAMBDA { return vector{simd::load<lanes>(at + (((row * 3) + column) * elements))}; },
                [&](int row, int column, vector u)
                    MEMLET_INLINE_LAMBDA { simd::store(at + (((row * reach) + column) * elements), u.values); });
    }

    static std::int64_t groups_in_a_block(const problem& /*all*/) { return 1; }

    static std::int64_t pixels_in_a_block(const problem& all) {
        // Filters this large come from far away for each block, which costs more than its overflowing the cache.
        constexpr std::int64_t transformed_bytes = 800 << 10;
        const std::int64_t bytes = points * (all.channels() + size::width) * std::int64_t{sizeof(T)};
        return Side * Side * std::clamp<std::int64_t>(transformed_bytes / bytes, 28, 64);
    }

    static double cycles(const problem& all, const block& part) {
        const std::int64_t squares = squares_in(part);
        const auto channels = static_cast<double>(all.channels());
        const double filter_bytes = points * channels * static_cast<double>(part.filters) * sizeof(T);
        const double fetching = filter_bytes > near_filter_bytes ? filter_bytes * cycles_per_far_byte : 0;
        const double multiplying = points * (channels + 6) * cycles_per_term<T>(squares, part.filters);
        const std::int64_t vectors = squares * (pieces_of(all.channels(), lanes) + (part.filters / lanes));
        return std::max(multiplying, fetching) + (0.3 * fetching) + (7 * points * static_cast<double>(vectors));
    }

    winograd(const problem& all, const block& largest, arena& memory)
        : all_(all), pitch_(rounded_up(all.channels(), lanes)),
          input_spacing_(spacing_for(squares_in(largest) * pitch_)),
          product_spacing_(spacing_for(squares_in(largest) * size::width)),
          input_(all, in_whole_squares(largest).count, false, memory), output_(largest.pixels() * size::width, memory),
          inputs_(memory.take<T>(points * input_spacing_)), products_(memory.take<T>(points * product_spacing_)),
          a_rows_(memory.take<std::int64_t>(squares_in(largest))),
          c_rows_(memory.take<std::int64_t>(squares_in(largest))) {}

    void run(const operands<T>& data, const T* bias, const block& part) {
        input_.copy(data.x, part);
        std::int64_t squares = 0;
        for_each_square(part, [&](const std::int64_t* at) {
            a_rows_[squares] = squares * pitch_, c_rows_[squares] = squares * size::width;
            transform_inputs(input_.data + offset_of(at, input_.layout.per_output), inputs_ + a_rows_[squares++]);
        });
        for (block some = part; some.first_filter < part.first_filter + part.filters;
             some.first_filter += size::width) {
            some.filters = std::min<std::int64_t>(size::width, part.first_filter + part.filters - some.first_filter);
            const region box(all_, some);
            multiply(data.packed + (box.begin[0] * all_.channels() * points), some.filters, squares);
            const results<T> sums = output_.by_pixels(data, box);
            const T* products = products_;
            for_each_square(part, [&](const std::int64_t* at) {
                const int rows = static_cast<int>(std::min<std::int64_t>(Side, part.count[row_axis] - at[row_axis]));
                const auto columns = static_cast<int>(std::min<std::int64_t>(Side, part.count[4] - at[column_axis]));
                if (!transform_products(products, bias + box.begin[0], some.filters, sums, at, rows, columns))
                    sum_plainly(data.w, bias, box, sums, at, rows, columns);
                products += size::width;
            });
            output_.finish(data, box, sums);
        }
    }

private:
    static std::int64_t spacing_for(std::int64_t elements) {
        constexpr std::int64_t line = 64 / sizeof(T);
        return (pieces_of(elements, line) | 1) * line;
    }

    static block in_whole_squares(block part) {
        for (const int axis : {row_axis, column_axis}) part.count[axis] = rounded_up(part.count[axis], Side);
        return part;
    }

    static std::int64_t squares_in(const block& part) { return in_whole_squares(part).pixels() / (Side * Side); }

    static std::int64_t offset_of(const std::int64_t* at, const std::int64_t* strides) {
        return (at[1] * strides[1]) + (at[2] * strides[2]) + (at[3] * strides[3]) + (at[4] * strides[4]);
    }

    template <class Body> static void for_each_square(const block& part, const Body& body) {
        std::int64_t at[axis_count] = {};
        for (at[1] = 0; at[1] < part.count[1]; ++at[1])
            for (at[2] = 0; at[2] < part.count[2]; ++at[2])
                for (at[3] = 0; at[3] < part.count[3]; at[3] += Side)
                    for (at[4] = 0; at[4] < part.count[4]; at[4] += Side) body(at);
    }

    MEMLET_NOINLINE void transform_inputs(const T* from, T* to) const {
        const std::int64_t down = input_.layout.per_tap[row_axis];
        const std::int64_t across = input_.layout.per_tap[column_axis];
        const std::int64_t spacing = input_spacing_;
        MEMLET_ROLLED
        for (const T* const end = to + pitch_; to != end; from += lanes, to += lanes) {
            T* next = to;
            transform_square<reach, reach, vector>(
                [](const vector* d, vector* v) MEMLET_INLINE_LAMBDA { transforms<Side>::of_inputs(d, v); },
                [&](int row, int column)
                    MEMLET_INLINE_LAMBDA { return vector{simd::load<lanes>(from + (row * down) + (column * across))}; },
                [&](int /*row*/, int /*column*/, vector v) MEMLET_INLINE_LAMBDA {
                    simd::store(next, v.values);
                    next += spacing;
                    __asm__("" : "+r"(next)); // or each point gets a pointer of its own, on the stack
                });
        }
    }

    void multiply(const T* panels, std::int64_t width, std::int64_t squares) {
        static constexpr T zeros[size::width] = {};
        const std::int64_t channels = all_.channels();
        const std::int64_t length = pieces_of(channels, pieces_of(channels, max_panel_depth));
        panel_product<T> product{};
        product.a_rows = a_rows_, product.c_rows = c_rows_, product.row_count = squares;
        product.b = panels, product.width = width, product.fetches_b = true, product.run_count = 1;
        for (int point = 0; point < points; ++point) {
            product.a = inputs_ + (point * input_spacing_), product.c = products_ + (point * product_spacing_);
            for (std::int64_t first = 0; first < channels; first += length) {
                product.runs = &first, product.run_length = std::min(length, channels - first);
                product.bias = first == 0 ? zeros : nullptr;
                multiply_panel(product);
                product.b += product.run_length * width;
            }
        }
    }

    /// Returns whether all that it made is finite.
    MEMLET_NOINLINE bool transform_products(const T* from, const T* bias, std::int64_t width, const results<T>& sums,
                                            const std::int64_t* at, int rows, int columns) const {
        T* const to = sums.data + offset_of(at, sums.strides);
        const std::int64_t down = sums.strides[row_axis];
        const std::int64_t across = sums.strides[column_axis];
        const std::int64_t spacing = product_spacing_;
        vector total{simd::broadcast<lanes>(T{0})};
        MEMLET_ROLLED
        for (std::int64_t filter = 0; filter < width; filter += lanes) {
            const vector shift{simd::load<lanes>(bias + filter)};
            transform_square<reach, Side, vector>(
                [](const vector* m, vector* y) MEMLET_INLINE_LAMBDA { transforms<Side>::of_products(m, y); },
                [&](int row, int column) MEMLET_INLINE_LAMBDA {
                    return vector{simd::load<lanes>(from + filter + (((row * reach) + column) * spacing))};
                },
                [&](int row, int column, vector y) MEMLET_INLINE_LAMBDA {
                    if (row >= rows || column >= columns) return;
                    total = total + y;
                    simd::store(to + filter + (row * down) + (column * across), (y + shift).values);
                });
        }
        return ops::isfinite::apply(simd::reduce<ops::add>(total.values));
    }

    /// The transforms would spread a NaN or an infinity over the whole square.
    MEMLET_COLD void sum_plainly(const engine::source& w, const T* bias, const region& box, const results<T>& sums,
                                 const std::int64_t* at, int rows, int columns) const {
        const input_layout& layout = input_.layout;
        for (int pixel = 0; pixel < rows * columns; ++pixel) {
            const std::int64_t here[] = {0, at[1], at[2], at[3] + (pixel / columns), at[4] + (pixel % columns)};
            const T* const patch = input_.data + offset_of(here, layout.per_output);
            for (std::int64_t filter = 0; filter < box.count[0]; ++filter) {
                double sum = bias[box.begin[0] + filter];
                for (std::int64_t term = 0; term < all_.terms() && !ops::is_nan(sum); ++term) {
                    const std::int64_t channel = term / 9, row = term % 9 / 3, column = term % 3;
                    const std::int64_t in_w = ((box.begin[0] + filter) * all_.w_filter) +
                                              (channel * all_.axes[0].w_tap) + (row * all_.axes[3].w_tap) +
                                              (column * all_.axes[4].w_tap);
                    sum += double{patch[channel + (row * layout.per_tap[3]) + (column * layout.per_tap[4])]} *
                           double{element_of(w, in_w)};
                }
                simd::store(sums.data + offset_of(here, sums.strides) + filter,
                            simd::broadcast<1>(static_cast<T>(sum)));
            }
        }
    }

    static T element_of(const engine::source& array, std::int64_t at) {
        T value;
        if (array.convert != nullptr)
            array.convert(array.data + (at * array.size), reinterpret_cast<std::byte*>(&value), {}, {}, array.scale);
        else
            std::memcpy(&value, array.data + (at * array.size), sizeof(T));
        return value;
    }

    const problem& all_;
    std::int64_t pitch_, input_spacing_, product_spacing_;
    input_stage<T> input_;
    output_stage<T> output_;
    T *inputs_, *products_; // by point, then by square
    std::int64_t *a_rows_, *c_rows_;
};

} // namespace memlet::detail::host::inline MEMLET_ISA::conv
