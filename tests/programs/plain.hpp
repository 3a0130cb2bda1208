#pragma once

// What the plain-loop version of a random program is written in. It uses nothing of the library.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace plain {

using extent = std::int64_t;

/// Holds whole numbers, so that every element type can be compared with it exactly. A vector has one column.
struct matrix {
    extent rows, columns;
    std::vector<double> elements;

    explicit matrix(extent row_count = 1, extent column_count = 1)
        : rows(row_count), columns(column_count), elements(static_cast<std::size_t>(rows * columns)) {}

    double& operator()(extent row = 0, extent column = 0) {
        return elements[static_cast<std::size_t>((row * columns) + column)];
    }
};

inline double min(double a, double b) { return b < a ? b : a; }
inline double max(double a, double b) { return a < b ? b : a; }
inline double mod(double a, double b) { return a - (b * std::floor(a / b)); }
inline double where(bool condition, double a, double b) { return condition ? a : b; }
inline double abs(double a) { return std::fabs(a); }
inline double relu(double a) { return max(a, 0); }

/// The extents of i, j and k: some around each vector width, and then enough for threads, groups and BLAS.
/// Those that are `fixed` in the types of the arguments stay; the others are -1 there.
inline std::vector<std::array<extent, 3>> sizes_for(int seed, std::array<extent, 3> fixed) {
    std::vector<std::array<extent, 3>> sizes = {{0, 3, 2},    {3, 0, 2},   {3, 2, 0},     {1, 1, 1},     {1, 17, 4},
                                                {5, 1, 16},   {16, 7, 1},  {8, 15, 33},   {31, 32, 9},   {64, 3, 65},
                                                {2, 129, 63}, {67, 18, 5}, {2, 20011, 3}, {523, 419, 21}};
    for (auto& size : sizes) {
        std::rotate(size.begin(), size.begin() + (seed % 3), size.end());
        for (std::size_t axis = 0; axis < 3; ++axis) size[axis] = fixed[axis] < 0 ? size[axis] : fixed[axis];
    }
    return sizes;
}

} // namespace plain
