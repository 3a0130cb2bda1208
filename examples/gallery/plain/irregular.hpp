#pragma once

// Sparse matrices, histograms and graphs, as plain loops.

#include "arrays.hpp"

#include <algorithm>
#include <cstdint>
#include <tuple>

namespace gallery::plain {

using positions = memlet::tensor<std::uint32_t, 1>;

/// Rows of uneven lengths, with their columns in order. A column may come twice in a row.
inline auto spmv_inputs(int64_t rows, int64_t cols, int64_t entries) {
    positions start = uniform{1, 0, static_cast<double>(entries)}.array<std::uint32_t>(rows + 1);
    start(0) = 0;
    start(rows) = static_cast<std::uint32_t>(entries);
    std::ranges::sort(start);
    positions col = uniform{2, 0, static_cast<double>(cols)}.array<std::uint32_t>(entries);
    for (int64_t i = 0; i < rows; ++i) std::sort(col.begin() + start(i), col.begin() + start(i + 1));
    return std::tuple{start, col, uniform{3}.array(entries), uniform{4}.array(cols)};
}

inline void spmv(vector& y, const positions& start, const positions& col, const vector& val, const vector& x) {
    for (int64_t i = 0; i < y.size(); ++i) {
        double dot = 0;
        for (int64_t p = start(i); p < start(i + 1); ++p) dot += val(p) * x(col(p));
        y(i) = dot;
    }
}

inline auto azimint_hist_inputs(int64_t n, int64_t bins) {
    return std::tuple{uniform{1}.array(n), uniform{2, 0.5, 3}.array(n), bins};
}

inline void azimint_hist(vector& mean, const vector& data, const vector& radius, int64_t bins) {
    const auto [least, greatest] = std::ranges::minmax(radius);
    const double bins_per_unit = static_cast<double>(bins) / (greatest - least);
    memlet::tensor<int64_t, 1> count(bins);
    std::ranges::fill(mean, 0.0);
    for (int64_t i = 0; i < data.size(); ++i) {
        const int64_t bin = std::min(static_cast<int64_t>((radius(i) - least) * bins_per_unit), bins - 1);
        ++count(bin);
        mean(bin) += data(i);
    }
    for (int64_t bin = 0; bin < bins; ++bin) mean(bin) /= static_cast<double>(count(bin));
}

inline auto floyd_warshall_inputs(int64_t n) { return std::tuple{uniform{1, 1, 1000}.array<std::int32_t>(n, n)}; }

/// In place, which is right as long as no cycle has a negative length.
inline void floyd_warshall(memlet::tensor<std::int32_t, 2>& path) {
    const int64_t n = path.extent(0);
    for (int64_t via = 0; via < n; ++via) {
        for (int64_t i = 0; i < n; ++i) {
            const std::int32_t first_leg = path(i, via);
            for (int64_t j = 0; j < n; ++j) path(i, j) = std::min(path(i, j), first_leg + path(via, j));
        }
    }
}

} // namespace gallery::plain
