#pragma once

#include "arrays.hpp"

#include <cblas.h>
#include <omp.h>

#include <algorithm>
#include <cmath>

namespace bench::npbench::loops {

inline void cholesky(matrix& a) {
    for (int64_t i = 0; i < a.extent(0); ++i) {
        double* const row = &a(i, 0);
        for (int64_t j = 0; j <= i; ++j) {
            const double* const above = &a(j, 0);
            double dot = 0;
#pragma omp simd reduction(+ : dot)
            for (int64_t k = 0; k < j; ++k) dot += row[k] * above[k];
            row[j] = j < i ? (row[j] - dot) / above[j] : std::sqrt(row[j] - dot);
        }
    }
}

inline void trisolv(const matrix& lower, vector& x, const vector& b) {
    std::ranges::copy(b, x.begin());
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, x.size(), lower.data(), x.size(), x.data(), 1);
}

/// Column by column, so that the factors of the tridiagonal solve stay in the first cache.
inline void vadv(field& utens_stage, const field& u_stage, const field& wcon, const field& u_pos, const field& utens,
                 double dtr_stage) {
    static temporary<> factors;
    const int64_t levels = u_stage.extent(2);
    const int64_t plane = u_stage.extent(1) * levels;
    const int64_t per_thread = 2 * levels + 512; // a page apart, or the threads' prefetchers take each other's lines
    double* const of_all_threads = factors.of_size(omp_get_max_threads() * per_thread);
#pragma omp parallel for schedule(static) firstprivate(dtr_stage)
    for (int64_t first = 0; first < u_stage.size(); first += levels) {
        double* __restrict const c = of_all_threads + omp_get_thread_num() * per_thread;
        double* __restrict const d = c + levels;
        double* __restrict const out = utens_stage.data() + first;
        const double* __restrict const u = u_stage.data() + first;
        const double* __restrict const w = wcon.data() + first;
        const double* __restrict const pos = u_pos.data() + first;
        const double* __restrict const tendency = utens.data() + first;
        double wind = 0;
        double transport = 0;
        double last_c = 0;
        double last_d = 0;
        for (int64_t k = 0; k < levels; ++k) {
            const bool top = k + 1 == levels;
            const double next_wind = top ? 0 : 0.125 * (w[plane + k + 1] + w[k + 1]);
            const double next_transport = top ? 0 : next_wind * (u[k + 1] - u[k]);
            const double known = dtr_stage * pos[k] + tendency[k] + out[k] - transport - next_transport;
            const double scale = 1 / (dtr_stage + wind - next_wind + wind * last_c);
            c[k] = last_c = next_wind * scale;
            d[k] = last_d = (known + wind * last_d) * scale;
            wind = next_wind;
            transport = next_transport;
        }
        double solution = 0;
        for (int64_t k = levels - 1; k >= 0; --k) {
            solution = d[k] - c[k] * solution;
            out[k] = dtr_stage * (solution - pos[k]);
        }
    }
}

/// Solves down the inner columns of `to`, side by side. Each thread of the caller's region takes a band of them.
inline void adi_columns(double* __restrict to, const double* __restrict from, double* __restrict c,
                        double* __restrict d, int64_t n, double across, double along, double diagonal) {
    const int64_t begin = 1 + (n - 2) * omp_get_thread_num() / omp_get_num_threads();
    const int64_t end = 1 + (n - 2) * (omp_get_thread_num() + 1) / omp_get_num_threads();
    for (int64_t j = begin; j < end; ++j) c[j] = 0, d[j] = to[j] = to[(n - 1) * n + j] = 1;
    for (int64_t i = 1; i < n - 1; ++i) {
#pragma omp simd
        for (int64_t at = i * n + begin; at < i * n + end; ++at) {
            const double known = (1 + 2 * across) * from[at] - across * (from[at - 1] + from[at + 1]);
            const double scale = 1 / (along * c[at - n] + diagonal);
            c[at] = -along * scale;
            d[at] = (known - along * d[at - n]) * scale;
        }
    }
    for (int64_t i = n - 2; i > 0; --i) {
#pragma omp simd
        for (int64_t at = i * n + begin; at < i * n + end; ++at) to[at] = c[at] * to[at + n] + d[at];
    }
#pragma omp barrier
}

/// Solves along the inner rows of `to`. A few rows go side by side, because one alone would wait for each division.
inline void adi_rows(double* __restrict to, const double* __restrict from, double* __restrict c, double* __restrict d,
                     int64_t n, double across, double along, double diagonal) {
    constexpr int64_t together = 8;
#pragma omp for schedule(static)
    for (int64_t i = 1; i < n - 1; i += together) {
        const int64_t end = std::min(i + together, n - 1) * n;
        for (int64_t at = i * n; at < end; at += n) c[at] = 0, d[at] = to[at] = to[at + n - 1] = 1;
        for (int64_t j = 1; j < n - 1; ++j) {
            for (int64_t at = i * n + j; at < end; at += n) {
                const double known = (1 + 2 * across) * from[at] - across * (from[at - n] + from[at + n]);
                const double scale = 1 / (along * c[at - 1] + diagonal);
                c[at] = -along * scale;
                d[at] = (known - along * d[at - 1]) * scale;
            }
        }
        for (int64_t j = n - 2; j > 0; --j)
            for (int64_t at = i * n + j; at < end; at += n) to[at] = c[at] * to[at + 1] + d[at];
    }
}

inline void adi(int64_t steps, int64_t n, matrix& u) {
    static temporary<> grids;
    double* const v = grids.of_size(3 * n * n);
    double* const c = v + n * n;
    double* const d = c + n * n;
    const double rate = static_cast<double>(n * n) / static_cast<double>(steps);
#pragma omp parallel
    for (int64_t t = 0; t < steps; ++t) {
        adi_columns(v, u.data(), c, d, n, -rate / 2, -rate, 1 + rate);
        adi_rows(u.data(), v, c, d, n, -rate, -rate / 2, 1 + rate);
    }
}

} // namespace bench::npbench::loops
