#pragma once

// Products of a matrix and a vector, as plain loops.

#include "arrays.hpp"

#include <algorithm>
#include <tuple>

namespace gallery::plain {

inline double row_times(const matrix& a, int64_t row, const vector& x) {
    double dot = 0;
    for (int64_t j = 0; j < a.extent(1); ++j) dot += a(row, j) * x(j);
    return dot;
}

inline void add_row(vector& y, double factor, const matrix& a, int64_t row) {
    for (int64_t j = 0; j < a.extent(1); ++j) y(j) += factor * a(row, j);
}

inline auto atax_inputs(int64_t m, int64_t n) { return std::tuple{uniform{1}.array(m, n), uniform{2}.array(n)}; }

inline void atax(vector& y, const matrix& a, const vector& x) {
    std::ranges::fill(y, 0.0);
    for (int64_t i = 0; i < a.extent(0); ++i) add_row(y, row_times(a, i, x), a, i);
}

inline auto bicg_inputs(int64_t m, int64_t n) {
    return std::tuple{uniform{1}.array(n, m), uniform{2}.array(m), uniform{3}.array(n)};
}

inline void bicg(vector& s, vector& q, const matrix& a, const vector& p, const vector& r) {
    std::ranges::fill(s, 0.0);
    for (int64_t i = 0; i < a.extent(0); ++i) {
        add_row(s, r(i), a, i);
        q(i) = row_times(a, i, p);
    }
}

inline auto mvt_inputs(int64_t n) {
    return std::tuple{uniform{1}.array(n), uniform{2}.array(n), uniform{3}.array(n), uniform{4}.array(n),
                      uniform{5}.array(n, n)};
}

inline void mvt(vector& x1, vector& x2, const vector& y1, const vector& y2, const matrix& a) {
    for (int64_t i = 0; i < a.extent(0); ++i) {
        x1(i) += row_times(a, i, y1);
        add_row(x2, y2(i), a, i);
    }
}

inline auto gemver_inputs(int64_t n) {
    const auto next = [n](unsigned seed) { return uniform{seed}.array(n); };
    return std::tuple{1.5,     1.2,    uniform{1}.array(n, n), next(2), next(3), next(4), next(5), next(6), next(7),
                      next(8), next(9)};
}

inline void gemver(double alpha, double beta, matrix& a, const vector& u1, const vector& v1, const vector& u2,
                   const vector& v2, vector& w, vector& x, const vector& y, const vector& z) {
    const int64_t n = a.extent(0);
    for (int64_t i = 0; i < n; ++i) {
        for (int64_t j = 0; j < n; ++j) a(i, j) += u1(i) * v1(j) + u2(i) * v2(j);
        add_row(x, beta * y(i), a, i);
    }
    for (int64_t j = 0; j < n; ++j) x(j) += z(j);
    for (int64_t i = 0; i < n; ++i) w(i) += alpha * row_times(a, i, x);
}

inline auto gesummv_inputs(int64_t n) {
    return std::tuple{1.5, 1.2, uniform{1}.array(n, n), uniform{2}.array(n, n), uniform{3}.array(n)};
}

inline void gesummv(vector& y, double alpha, double beta, const matrix& a, const matrix& b, const vector& x) {
    for (int64_t i = 0; i < a.extent(0); ++i) y(i) = alpha * row_times(a, i, x) + beta * row_times(b, i, x);
}

} // namespace gallery::plain
