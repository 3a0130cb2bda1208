#pragma once

#include "arrays.hpp"

#include <algorithm>
#include <cstdint>

namespace bench::npbench::loops {

using positions = memlet::tensor<std::uint32_t, 1>;

inline vector spmv(const positions& starts, const positions& columns, const vector& values, const vector& factors) {
    const int64_t rows = starts.size() - 1;
    vector result = fresh(rows);
    double* __restrict const y = result.data();
    const std::uint32_t* __restrict const start = starts.data();
    const std::uint32_t* __restrict const col = columns.data();
    const double* __restrict const val = values.data();
    const double* __restrict const x = factors.data();
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < rows; ++i) {
        double dot = 0;
        for (int64_t p = start[i]; p < start[i + 1]; ++p) dot += val[p] * x[col[p]];
        y[i] = dot;
    }
    return result;
}

inline vector azimint_hist(const vector& values, const vector& radii, int64_t bins) {
    static temporary<int64_t> counts;
    const int64_t size = values.size();
    const double* __restrict const data = values.data();
    const double* __restrict const radius = radii.data();
    double least = radius[0];
    double greatest = radius[0];
#pragma omp parallel for simd schedule(static) reduction(min : least) reduction(max : greatest)
    for (int64_t i = 0; i < size; ++i) {
        least = radius[i] < least ? radius[i] : least;
        greatest = radius[i] > greatest ? radius[i] : greatest;
    }
    const double bins_per_unit = static_cast<double>(bins) / (greatest - least);
    vector mean(bins);
    double* const total = mean.data();
    int64_t* const count = counts.of_size(bins);
    std::fill_n(count, bins, 0);
#pragma omp parallel for schedule(static) firstprivate(least, bins) reduction(+ : total[ : bins], count[ : bins])
    for (int64_t i = 0; i < size; ++i) {
        const int64_t bin = std::min(static_cast<int64_t>((radius[i] - least) * bins_per_unit), bins - 1);
        ++count[bin];
        total[bin] += data[i];
    }
    for (int64_t bin = 0; bin < bins; ++bin) total[bin] /= static_cast<double>(count[bin]);
    return mean;
}

/// In place: with no negative lengths, a step changes neither the row nor the column of `via`.
inline void floyd_warshall(memlet::tensor<std::int32_t, 2>& path) {
    const int64_t n = path.extent(0);
#pragma omp parallel
    for (int64_t via = 0; via < n; ++via) {
#pragma omp for schedule(static)
        for (int64_t i = 0; i < n; ++i) {
            if (i == via) continue;
            std::int32_t* __restrict const row = &path(i, 0);
            const std::int32_t* __restrict const onward = &path(via, 0);
            const std::int32_t first_leg = row[via];
            for (int64_t j = 0; j < n; ++j) row[j] = std::min(row[j], first_leg + onward[j]);
        }
    }
}

} // namespace bench::npbench::loops
