#pragma once

// Inputs for kernels, and expected values from plain loops.

#include <memlet/memlet.hpp>

#include <Eigen/Core>
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <ostream>
#include <string>
#include <vector>

namespace ml = memlet;

namespace support {

using std::int64_t;
using floats = ml::tensor<float, 1>;
using matrix = ml::tensor<float, 2>;

inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
inline constexpr float infinity = std::numeric_limits<float>::infinity();

/// Both sides of every vector width and unrolled block.
inline constexpr int lengths[] = {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 129};

struct size_2d {
    int rows, cols;
};

/// Empty, thin, ragged, and large enough for threads.
inline constexpr size_2d sizes[] = {{0, 0}, {0, 3},  {3, 0},  {1, 1},   {1, 17},    {17, 1},    {2, 2},
                                    {3, 5}, {5, 16}, {9, 33}, {65, 31}, {301, 517}, {2, 70001}, {40001, 3}};

/// The elements of an array in row-major order. NaNs compare equal.
struct values {
    std::vector<double> all;
    double tolerance = 0;

    values(std::initializer_list<double> given = {}) : all(given) {}

    values within(double relative_error) const {
        values loose = *this;
        loose.tolerance = relative_error;
        return loose;
    }

    friend bool operator==(const values& found, const values& expected) {
        return std::ranges::equal(found.all, expected.all, [&](double a, double b) {
            return a == b || (std::isnan(a) && std::isnan(b)) ||
                   std::abs(a - b) < expected.tolerance * std::max(1.0, std::abs(b));
        });
    }

    friend std::ostream& operator<<(std::ostream& out, const values& shown) {
        out << shown.all.size() << " values:";
        for (std::size_t n = 0; n < std::min<std::size_t>(shown.all.size(), 20); ++n) out << ' ' << shown.all[n];
        return out;
    }
};

template <class Range> values elements(const Range& range) {
    values result;
    for (const auto& element : range) result.all.push_back(static_cast<double>(element));
    return result;
}

template <class Function> values tabulate(int64_t count, const Function& at) {
    values result;
    for (int n = 0; n < count; ++n) result.all.push_back(static_cast<double>(at(n)));
    return result;
}

template <class Function> values tabulate(int64_t rows, int64_t cols, const Function& at) {
    values result;
    for (int r = 0; r < rows; ++r)
        for (int c = 0; c < cols; ++c) result.all.push_back(static_cast<double>(at(r, c)));
    return result;
}

template <class Function> double total(int64_t count, const Function& term) {
    double sum = 0;
    for (int n = 0; n < count; ++n) sum += static_cast<double>(term(n));
    return sum;
}

/// Whole numbers from -4 to 4, so that sums and products are exact in any order. The seed tells arrays apart.
template <class T = float, class... Extents>
ml::tensor<T, sizeof...(Extents)> sample(unsigned seed, Extents... extents) {
    ml::tensor<T, sizeof...(Extents)> result(extents...);
    for (T& element : result) {
        seed = seed * 1664525U + 1013904223U;
        element = static_cast<T>(static_cast<int>((seed >> 16U) % 9U) - 4);
    }
    return result;
}

template <class T = float> ml::tensor<T, 1> vector_of(const values& given) {
    ml::tensor<T, 1> result(given.all.size());
    std::ranges::transform(given.all, result.begin(), [](double value) { return static_cast<T>(value); });
    return result;
}

inline matrix matrix_of(int rows, int cols, const values& given) {
    matrix result(rows, cols);
    std::ranges::copy(vector_of(given), result.begin());
    return result;
}

/// The interpreter always checks graphs without passes. Compiling those too takes long, so the matrix of compilers does
/// it.
template <class Kernel, class Test> void with_and_without_passes(const Kernel& kernel, const Test& test) {
    test(kernel);
#if defined(MEMLET_TEST_WITHOUT_PASSES)
    test(kernel.with(ml::no_passes));
#endif
}

/// The text of the ml::error that `call` throws.
template <class Call> std::string error_of(const Call& call) {
    try {
        call();
    } catch (const ml::error& error) {
        return error.what();
    }
    return "nothing was thrown";
}

} // namespace support

#define CHECK_ERROR(call, text)                                                                                        \
    CHECK(doctest::String(support::error_of([&] { call; }).c_str()) == doctest::Contains(text))
