#pragma once

// Runs products on a back end and checks them against plain loops.

#include <memlet/host/gemm/libraries.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

namespace gemm_test {

namespace host = memlet::detail::host;
using std::int64_t;

enum class layout { rows, columns, padded_rows, padded_columns, spread, reversed, upside_down, broadcast, overlapping };

inline constexpr layout output_layouts[] = {layout::rows,           layout::columns, layout::padded_rows,
                                            layout::padded_columns, layout::spread,  layout::reversed,
                                            layout::upside_down};
inline constexpr layout input_layouts[] = {layout::rows,           layout::columns,   layout::padded_rows,
                                           layout::padded_columns, layout::spread,    layout::reversed,
                                           layout::upside_down,    layout::broadcast, layout::overlapping};

template <class T> inline const T not_a_number = std::numeric_limits<float>::quiet_NaN();

/// Small whole numbers, whose sums are exact in any order. The gaps between them hold NaN.
template <class T> class operand {
public:
    operand(int64_t rows, int64_t columns, layout expr, unsigned seed) {
        const int64_t strides[][2] = {
            {columns, 1},   {1, rows},     {columns + 3, 1}, {1, rows + 2}, {2, (2 * rows) + 1},
            {-columns, -1}, {-columns, 1}, {0, 1},           {1, 1}};
        // The stride of an axis of extent 1 may be anything.
        const int64_t any[] = {0, -7, 1, int64_t{1} << 40};
        row_stride_ = rows == 1 ? any[seed % 4] : strides[static_cast<int>(expr)][0];
        column_stride_ = columns == 1 ? any[seed / 4 % 4] : strides[static_cast<int>(expr)][1];
        const int64_t down = std::max<int64_t>(rows - 1, 0) * row_stride_;
        const int64_t across = std::max<int64_t>(columns - 1, 0) * column_stride_;
        origin_ = 1 - std::min<int64_t>(down, 0) - std::min<int64_t>(across, 0);
        memory_.assign(static_cast<std::size_t>(std::abs(down) + std::abs(across) + 3), not_a_number<T>);

        std::minstd_rand random(seed + 1);
        const auto small = [&random] { return static_cast<float>(random() % 7) - 3; };
        for (int64_t row = 0; row < rows; ++row)
            for (int64_t column = 0; column < columns; ++column) {
                (*this)(row, column) = small();
                if constexpr (!std::floating_point<T>) (*this)(row, column).imag(small());
            }
    }

    T& operator()(int64_t row, int64_t column) {
        return memory_[static_cast<std::size_t>(origin_ + (row * row_stride_) + (column * column_stride_))];
    }
    host::matrix<T> output() { return {&(*this)(0, 0), row_stride_, column_stride_}; }
    host::matrix<const T> input() { return {&(*this)(0, 0), row_stride_, column_stride_}; }
    void poison() { std::fill(memory_.begin(), memory_.end(), not_a_number<T>); }

    bool operator==(const operand& other) const {
        return std::equal(memory_.begin(), memory_.end(), other.memory_.begin(),
                          [](T a, T b) { return a == b || (a != a && b != b); });
    }

private:
    int64_t row_stride_ = 0, column_stride_ = 0, origin_ = 0;
    std::vector<T> memory_;
};

/// Returns whether the product kept within the scratch memory it asked for.
template <class Backend, class T>
bool run(const host::gemm_call<T>& call, int threads, int64_t limit = host::blas_size_limit) {
    host::gemm_call<T> shape = call;
    shape.a.data = shape.b.data = shape.c.data = nullptr;
    shape.alpha = shape.beta = 0;
    struct alignas(64) line {
        std::uint64_t words[8];
    };
    constexpr std::uint64_t nan_bits = ~std::uint64_t{0};
    std::vector<line> scratch(static_cast<std::size_t>((host::gemm_scratch_bytes(shape, limit) + 63) / 64) + 1);
    std::memset(scratch.data(), 0xff, scratch.size() * sizeof(line));
    host::gemm<T, Backend>(call, scratch.size() == 1 ? nullptr : reinterpret_cast<std::byte*>(scratch.data()), threads,
                           limit);
    return scratch.back().words[0] == nan_bits;
}

struct problem {
    int64_t m, n, k;
    layout a = layout::rows, b = layout::rows, c = layout::rows;
    float alpha = 1, beta = 0;
    int threads = 1;
    int64_t limit = host::blas_size_limit;
    unsigned seed = 0;
};

/// A term whose factor is 0 is filled with NaN.
template <class Backend, class T> bool is_right(const problem& p) {
    operand<T> a(p.m, p.k, p.a, p.seed);
    operand<T> b(p.k, p.n, p.b, p.seed / 3);
    operand<T> c(p.m, p.n, p.c, p.seed / 7);
    T alpha = p.alpha;
    T beta = p.beta;
    if constexpr (!std::floating_point<T>) alpha.imag(2 * p.alpha), beta.imag(p.beta * (1 - p.beta));
    if (p.alpha == 0) a.poison(), b.poison();
    if (p.beta == 0) c.poison();

    operand<T> expected = c;
    for (int64_t row = 0; row < p.m; ++row)
        for (int64_t column = 0; column < p.n; ++column) {
            T sum = 0;
            for (int64_t depth = 0; depth < p.k && p.alpha != 0; ++depth) sum += a(row, depth) * b(depth, column);
            expected(row, column) = (alpha * sum) + (p.beta == 0 ? T{0} : beta * c(row, column));
        }
    const host::gemm_call<T> call{p.m, p.n, p.k, alpha, a.input(), b.input(), beta, c.output()};
    return run<Backend>(call, p.threads, p.limit) && c == expected;
}

template <class Backend, class T> void check_every_layout(int64_t m, int64_t n, int64_t k, int64_t limit) {
    constexpr float factors[][2] = {{1, 0}, {-2, 1}, {0.5, -3}, {0, 2}, {0, 0}};
    int wrong = 0;
    unsigned seed = 0;
    for (const layout a : input_layouts)
        for (const layout b : input_layouts)
            for (const layout c : output_layouts)
                for (const auto& factor : factors)
                    wrong += !is_right<Backend, T>({m, n, k, a, b, c, factor[0], factor[1], 2, limit, ++seed});
    CHECK_MESSAGE(wrong == 0, m, " x ", n, " x ", k);
}

template <class Backend, class T> void check_small_products() {
    for (const int64_t m : {0, 1, 5})
        for (const int64_t n : {0, 1, 3})
            for (const int64_t k : {0, 1, 4}) check_every_layout<Backend, T>(m, n, k, host::blas_size_limit);
}

/// Stands in for a BLAS whose integers end at `limit`.
template <class Backend> struct with_small_integers {
    static constexpr int64_t limit = 4;

    template <class T> static void multiply(const host::gemm_call<T>& call, int threads) {
        using host::products::layout_of;
        const int64_t largest =
            std::max({call.m, call.n, call.k, layout_of(call.a, call.m, call.k).leading,
                      layout_of(call.b, call.k, call.n).leading, layout_of(call.c, call.m, call.n).leading});
        if (largest <= limit) Backend::multiply(call, threads);
    }
};

template <class Backend, class T> void check_split_products() {
    using small = with_small_integers<Backend>;
    constexpr int64_t shapes[][3] = {{9, 6, 10}, {9, 3, 2}, {2, 3, 9}, {11, 1, 1}, {1, 1, 11}, {1, 9, 3}};
    for (const auto& shape : shapes) check_every_layout<small, T>(shape[0], shape[1], shape[2], small::limit);
}

template <class Backend, class T> void check_large_products() {
    constexpr int64_t shapes[][3] = {{131, 97, 113}, {1, 700, 300},  {1100, 1, 300},
                                     {1030, 40, 3},  {3, 1030, 270}, {3, 2, 9000}};
    for (const auto& shape : shapes)
        for (const int threads : {1, 2, 5}) {
            problem p{shape[0], shape[1], shape[2], layout::columns, layout::padded_rows, layout::rows, 2, 0, threads};
            CHECK(is_right<Backend, T>(p));
            p.a = layout::reversed, p.b = layout::spread, p.c = layout::upside_down, p.beta = -1;
            CHECK(is_right<Backend, T>(p));
        }
}

/// The relative error of a product of constants, in which every rounding errs the same way.
template <class Backend> double long_sum_error(int64_t m, int64_t n, int64_t k, bool is_dense) {
    const std::vector<float> tenths(static_cast<std::size_t>(is_dense ? std::max(m, n) * k : 1), 0.1F);
    std::vector<float> c(static_cast<std::size_t>(m * n), 1);
    const int64_t step = is_dense ? 1 : 0;
    CHECK(run<Backend, float>(
        {m, n, k, 1, {tenths.data(), step, step * m}, {tenths.data(), step * n, step}, 1, {c.data(), n, 1}}, 2));
    const double exact = 1 + (double{0.1F} * double{0.1F} * static_cast<double>(k));
    double worst = 0;
    for (const float sum : c) worst = std::isnan(sum) ? 1 : std::max(worst, std::abs(sum - exact) / exact);
    return worst;
}

template <class Backend> void check_long_sums() {
    CHECK(long_sum_error<Backend>(1, 1, 20'000'000, true) < 1e-5);
    CHECK(long_sum_error<Backend>(2, 2, 20'000'000, false) < 1e-5);
    CHECK(long_sum_error<Backend>(9, 1, 2'000'000, true) < 1e-5);
    CHECK(long_sum_error<Backend>(3, 2, 2'000'000, true) < 1e-5);
    CHECK(long_sum_error<Backend>(17, 17, 1'000'000, true) < 1e-5);
}

} // namespace gemm_test
