#pragma once

// Products of matrices, as plain loops.

#include "arrays.hpp"

#include <algorithm>
#include <tuple>

namespace gallery::plain {

inline auto gemm_inputs(int64_t ni, int64_t nj, int64_t nk) {
    return std::tuple{1.5, 1.2, uniform{1}.array(ni, nj), uniform{2}.array(ni, nk), uniform{3}.array(nk, nj)};
}

/// As in BLAS, c is not read if beta is 0.
inline void gemm(double alpha, double beta, matrix& c, const matrix& a, const matrix& b) {
    for (int64_t i = 0; i < c.extent(0); ++i) {
        for (int64_t j = 0; j < c.extent(1); ++j) c(i, j) = beta == 0 ? 0 : beta * c(i, j);
        for (int64_t k = 0; k < a.extent(1); ++k) {
            const double factor = alpha * a(i, k);
            for (int64_t j = 0; j < c.extent(1); ++j) c(i, j) += factor * b(k, j);
        }
    }
}

inline auto k2mm_inputs(int64_t ni, int64_t nj, int64_t nk, int64_t nl) {
    return std::tuple{1.5,
                      1.2,
                      uniform{1}.array(ni, nk),
                      uniform{2}.array(nk, nj),
                      uniform{3}.array(nj, nl),
                      uniform{4}.array(ni, nl)};
}

inline void k2mm(double alpha, double beta, const matrix& a, const matrix& b, const matrix& c, matrix& d) {
    matrix ab(a.extent(0), b.extent(1));
    gemm(1, 0, ab, a, b);
    gemm(alpha, beta, d, ab, c);
}

inline auto k3mm_inputs(int64_t ni, int64_t nj, int64_t nk, int64_t nl, int64_t nm) {
    return std::tuple{uniform{1}.array(ni, nk), uniform{2}.array(nk, nj), uniform{3}.array(nj, nm),
                      uniform{4}.array(nm, nl)};
}

inline void k3mm(matrix& product, const matrix& a, const matrix& b, const matrix& c, const matrix& d) {
    matrix abc(a.extent(0), c.extent(1));
    k2mm(1, 0, a, b, c, abc);
    gemm(1, 0, product, abc, d);
}

inline auto doitgen_inputs(int64_t nr, int64_t nq, int64_t np) {
    return std::tuple{nr, nq, np, uniform{1}.array(nr, nq, np), uniform{2}.array(np, np)};
}

inline void doitgen(int64_t nr, int64_t nq, int64_t np, field& a, const matrix& c4) {
    vector row(np);
    for (int64_t r = 0; r < nr; ++r) {
        for (int64_t q = 0; q < nq; ++q) {
            std::ranges::fill(row, 0.0);
            for (int64_t k = 0; k < np; ++k) {
                const double factor = a(r, q, k);
                for (int64_t p = 0; p < np; ++p) row(p) += factor * c4(k, p);
            }
            for (int64_t p = 0; p < np; ++p) a(r, q, p) = row(p);
        }
    }
}

inline auto syrk_inputs(int64_t m, int64_t n) {
    return std::tuple{1.5, 1.2, uniform{1}.array(n, n), uniform{2}.array(n, m)};
}

inline void syrk(double alpha, double beta, matrix& c, const matrix& a) {
    for (int64_t i = 0; i < a.extent(0); ++i) {
        for (int64_t j = 0; j <= i; ++j) {
            double dot = 0;
            for (int64_t k = 0; k < a.extent(1); ++k) dot += a(i, k) * a(j, k);
            c(i, j) = alpha * dot + beta * c(i, j);
        }
    }
}

inline auto covariance_inputs(int64_t m, int64_t n) {
    return std::tuple{m, static_cast<double>(n), uniform{1, 0, 4}.array(n, m)};
}

inline void covariance(matrix& cov, int64_t features, double samples, matrix& data) {
    vector mean(features);
    for (int64_t k = 0; k < data.extent(0); ++k)
        for (int64_t j = 0; j < features; ++j) mean(j) += data(k, j);
    for (double& total : mean) total /= static_cast<double>(data.extent(0));
    for (int64_t k = 0; k < data.extent(0); ++k)
        for (int64_t j = 0; j < features; ++j) data(k, j) -= mean(j);

    for (int64_t i = 0; i < features; ++i) {
        for (int64_t j = i; j < features; ++j) cov(i, j) = 0;
        for (int64_t k = 0; k < data.extent(0); ++k) {
            const double factor = data(k, i);
            for (int64_t j = i; j < features; ++j) cov(i, j) += factor * data(k, j);
        }
        for (int64_t j = i; j < features; ++j) cov(j, i) = cov(i, j) = cov(i, j) / (samples - 1);
    }
}

} // namespace gallery::plain
