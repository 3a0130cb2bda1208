#pragma once

// A convolution with its arrays in any layout, and its result by plain loops.

#include "dice.hpp"

#include <memlet/memlet.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

namespace ml = memlet;

namespace conv_tests {

using ml::testing::dice;
using std::int64_t;

enum class order : std::uint8_t { channels_first, channels_last, scattered };

template <class T, std::size_t Rank> struct strided_array {
    std::array<int64_t, Rank> extents{}, strides{};
    std::vector<T> memory;
    int64_t origin = 0;

    strided_array() = default;

    /// Full of NaNs. A scattered one has its axes in any order, with gaps, and some of them backwards.
    strided_array(const std::array<int64_t, Rank>& shape, order kind, dice& random) : extents(shape) {
        std::vector<std::size_t> inwards(Rank);
        std::iota(inwards.begin(), inwards.end(), 0);
        if (kind == order::channels_last && Rank > 1)
            std::rotate(inwards.begin() + 1, inwards.begin() + 2, inwards.end());
        for (int n = 1; kind == order::scattered && n < std::ssize(inwards); ++n)
            std::swap(inwards[static_cast<std::size_t>(n)], inwards[static_cast<std::size_t>(random.below(n + 1))]);
        int64_t size = 1;
        for (; !inwards.empty(); inwards.pop_back()) {
            const std::size_t axis = inwards.back();
            size += kind == order::scattered && random.one_in(4) ? 1 : 0;
            const bool is_backwards = kind == order::scattered && random.one_in(5) && extents[axis] > 0;
            strides[axis] = is_backwards ? -size : size;
            origin += is_backwards ? size * (extents[axis] - 1) : 0;
            size *= std::max<int64_t>(extents[axis], 1);
        }
        memory.assign(static_cast<std::size_t>(size), T(std::numeric_limits<float>::quiet_NaN()));
    }

    T& operator[](const std::array<int64_t, Rank>& position) {
        int64_t at = origin;
        for (std::size_t axis = 0; axis < Rank; ++axis) at += position[axis] * strides[axis];
        return memory[static_cast<std::size_t>(at)];
    }

    ml::array_view<T, Rank, ml::layout::strided> view() { return {memory.data() + origin, extents, strides}; }

    /// In row-major order.
    template <class Body> void for_each_position(const Body& body) const {
        if (std::ranges::count(extents, 0) > 0) return;
        for (std::array<int64_t, Rank> position{};;) {
            body(position);
            std::size_t axis = Rank;
            while (axis > 0 && ++position[axis - 1] == extents[axis - 1]) position[--axis] = 0;
            if (axis == 0) return;
        }
    }

    void fill(dice& random) {
        for_each_position([&](const auto& at) { (*this)[at] = T(static_cast<float>(random.between(-16, 16)) / 16); });
    }
};

template <class T, std::size_t Dimensions> struct layer {
    static constexpr std::size_t rank = Dimensions + 2;
    using position = std::array<int64_t, rank>;

    std::array<int64_t, Dimensions> stride{}, pad{}, pad_end{}, dilation{};
    int64_t groups = 1;
    strided_array<T, rank> x, w, y;
    strided_array<T, 1> bias;

    /// Makes the arrays, given the options.
    void allocate(const position& of_x, const position& of_w, dice& random, std::array<order, 3> orders) {
        position of_y{of_x[0], of_w[0]};
        for (std::size_t axis = 0; axis < Dimensions; ++axis) {
            const int64_t span = (dilation[axis] * (of_w[axis + 2] - 1)) + 1;
            of_y[axis + 2] = ((of_x[axis + 2] + pad[axis] + pad_end[axis] - span) / stride[axis]) + 1;
        }
        x = {of_x, orders[0], random}, w = {of_w, orders[1], random}, y = {of_y, orders[2], random};
        bias = {{of_w[0]}, orders[1], random};
        x.fill(random), w.fill(random), bias.fill(random);
    }

    double expected_at(const position& at) {
        auto sum = static_cast<double>(bias[{at[1]}]);
        strided_array<T, rank> one_filter;
        one_filter.extents = w.extents, one_filter.extents[0] = 1;
        one_filter.for_each_position([&](position tap) {
            position source{at[0], (at[1] / (w.extents[0] / groups) * w.extents[1]) + tap[1]};
            bool is_inside = true;
            for (std::size_t axis = 0; axis < Dimensions; ++axis) {
                source[axis + 2] = (at[axis + 2] * stride[axis]) + (tap[axis + 2] * dilation[axis]) - pad[axis];
                is_inside = is_inside && source[axis + 2] >= 0 && source[axis + 2] < x.extents[axis + 2];
            }
            tap[0] = at[1];
            sum += (is_inside ? static_cast<double>(x[source]) : 0) * static_cast<double>(w[tap]);
        });
        return sum;
    }

    std::vector<double> expected() {
        std::vector<double> all;
        y.for_each_position([&](const position& at) { all.push_back(expected_at(at)); });
        return all;
    }

    /// Calls `body` with the places in y, w and x of each term that meets no padding.
    template <class Body> void for_each_term(const Body& body) const {
        strided_array<T, rank> one_filter;
        one_filter.extents = w.extents, one_filter.extents[0] = 1;
        y.for_each_position([&](const position& at) {
            one_filter.for_each_position([&](position tap) {
                position source{at[0], (at[1] / (w.extents[0] / groups) * w.extents[1]) + tap[1]};
                for (std::size_t axis = 0; axis < Dimensions; ++axis) {
                    source[axis + 2] = (at[axis + 2] * stride[axis]) + (tap[axis + 2] * dilation[axis]) - pad[axis];
                    if (source[axis + 2] < 0 || source[axis + 2] >= x.extents[axis + 2]) return;
                }
                tap[0] = at[1];
                body(at, tap, source);
            });
        });
    }

    /// For x and w, if y holds the cotangent.
    std::array<strided_array<T, rank>, 2> expected_gradients() {
        std::array found{x, w};
        for (auto& gradient : found) std::ranges::fill(gradient.memory, T(0));
        for_each_term([&](const position& at, const position& tap, const position& source) {
            found[0][source] += y[at] * w[tap], found[1][tap] += y[at] * x[source];
        });
        return found;
    }

    /// Compares y with `wanted`, and fills it with NaNs again. The error is relative to the largest finite value.
    std::string difference_from(const std::vector<double>& wanted, double tolerance) {
        double largest = 1;
        for (const double value : wanted) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
        std::string first;
        auto next = wanted.begin();
        y.for_each_position([&](const position& at) {
            const auto found = static_cast<double>(std::exchange(y[at], T(std::numeric_limits<float>::quiet_NaN())));
            const double value = *next++;
            if (found == value || std::abs(found - value) <= tolerance * largest ||
                (std::isnan(found) && std::isnan(value)))
                return;
            if (first.empty())
                first = "element " + std::to_string(next - wanted.begin() - 1) + " is " + std::to_string(found) +
                        ", not " + std::to_string(value);
        });
        const bool keeps_gaps =
            std::ranges::all_of(y.memory, [](T value) { return std::isnan(static_cast<float>(value)); });
        return keeps_gaps ? first : "a gap in y was written";
    }
};

/// Shapes around the widths of vectors and tiles, of at most about `most_terms` multiply-adds.
template <class T, std::size_t Dimensions> layer<T, Dimensions> random_layer(int seed, int64_t most_terms = 400'000) {
    for (dice random(static_cast<std::uint64_t>(seed));;) {
        layer<T, Dimensions> made;
        const int kind = random.below(6); // 0 suits Winograd, 1 is depthwise, 2 has one tap
        made.groups = kind == 1 ? random.pick({2, 15, 16, 17, 40, 270}) : random.pick({1, 1, 1, 2, 3});
        const int64_t channels = kind == 1 ? 1 : random.pick({0, 1, 1, 2, 3, 7, 16, 17, 50, 400});
        const int64_t filters = kind == 1   ? random.pick({1, 1, 1, 2})
                                : kind == 0 ? random.pick({16, 32, 80})
                                            : random.pick({0, 1, 1, 2, 5, 7, 15, 16, 17, 33, 50, 64, 64, 130});
        std::array<int64_t, Dimensions + 2> of_x{random.pick({0, 1, 1, 1, 1, 2, 2, 3}), channels * made.groups};
        std::array<int64_t, Dimensions + 2> of_w{filters * made.groups, channels};
        int64_t terms = std::max<int64_t>(of_w[0] * channels, 1);
        bool fits = true;
        for (std::size_t axis = 0; axis < Dimensions; ++axis) {
            const bool is_plain = kind == 0 && axis + 2 >= Dimensions;
            of_x[axis + 2] =
                axis + 3 == Dimensions ? random.between(1, 3) : random.pick({1, 2, 3, 5, 6, 7, 9, 14, 33, 300});
            of_w[axis + 2] = is_plain ? 3 : kind == 0 || kind == 2 ? 1 : random.pick({1, 1, 2, 3, 3, 5});
            made.stride[axis] = is_plain ? 1 : random.pick({1, 1, 1, 2, 2, 3, 7});
            made.dilation[axis] = is_plain ? 1 : random.pick({1, 1, 1, 2, 5});
            made.pad[axis] = kind == 2 ? 0 : random.pick({0, 0, 1, 1, 2, 6});
            made.pad_end[axis] = kind == 2 ? 0 : random.pick({0, 0, 1, 1, 3});
            const int64_t padded = of_x[axis + 2] + made.pad[axis] + made.pad_end[axis];
            fits = fits && padded > made.dilation[axis] * (of_w[axis + 2] - 1);
            terms *= padded * of_w[axis + 2] / made.stride[axis] + 1;
        }
        if (!fits || terms * std::max<int64_t>(of_x[0], 1) > most_terms) continue;
        const auto any_order = [&] {
            return random.pick({order::channels_first, order::channels_last, order::scattered});
        };
        const order common = any_order();
        made.allocate(of_x, of_w, random, {common, any_order(), random.one_in(4) ? any_order() : common});
        return made;
    }
}

inline constexpr const char* expansions[] = {"automatic", "im2row",   "implicit_gemm", "pointwise",
                                             "direct",    "winograd", "maps"};

/// Runs ml::conv through one of the `expansions`. Compiled once, for several tests.
void convolve(layer<float, 3>& given, const std::string& expansion, int threads = 0);

/// Runs ml::conv_transpose from y to x, with a bias for each channel of x.
void convolve_transposed(layer<float, 3>& given, const std::array<int64_t, 3>& output_pad, int threads = 0);

} // namespace conv_tests
