#pragma once

#include "arrays.hpp"

#include <cblas.h>

#include <algorithm>
#include <tuple>

namespace bench::npbench::loops {

/// c = alpha a b + beta c, where a has `rows` rows.
inline void multiply(double alpha, int64_t rows, const double* a, const matrix& b, double beta, double* c) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, rows, b.extent(1), b.extent(0), alpha, a, b.extent(0),
                b.data(), b.extent(1), beta, c, b.extent(1));
}

inline void gemv(CBLAS_TRANSPOSE transposed, double alpha, const matrix& a, const double* x, double beta, double* y) {
    cblas_dgemv(CblasRowMajor, transposed, a.extent(0), a.extent(1), alpha, a.data(), a.extent(1), x, 1, beta, y, 1);
}

inline void gemm(double alpha, double beta, matrix& c, const matrix& a, const matrix& b) {
    multiply(alpha, a.extent(0), a.data(), b, beta, c.data());
}

inline void k2mm(double alpha, double beta, const matrix& a, const matrix& b, const matrix& c, matrix& d) {
    static temporary<> product;
    double* const ab = product.of_size(a.extent(0) * b.extent(1));
    multiply(1, a.extent(0), a.data(), b, 0, ab);
    multiply(alpha, a.extent(0), ab, c, beta, d.data());
}

inline matrix k3mm(const matrix& a, const matrix& b, const matrix& c, const matrix& d) {
    static temporary<> products;
    const int64_t rows = a.extent(0);
    double* const ab = products.of_size(rows * (b.extent(1) + c.extent(1)));
    double* const abc = ab + rows * b.extent(1);
    matrix abcd = fresh(rows, d.extent(1));
    multiply(1, rows, a.data(), b, 0, ab);
    multiply(1, rows, ab, c, 0, abc);
    multiply(1, rows, abc, d, 0, abcd.data());
    return abcd;
}

inline vector atax(const matrix& a, const vector& x) {
    static temporary<> product;
    double* const ax = product.of_size(a.extent(0));
    vector y(a.extent(1));
    gemv(CblasNoTrans, 1, a, x.data(), 0, ax);
    gemv(CblasTrans, 1, a, ax, 0, y.data());
    return y;
}

inline std::tuple<vector, vector> bicg(const matrix& a, const vector& p, const vector& r) {
    std::tuple products{vector(a.extent(1)), vector(a.extent(0))};
    gemv(CblasTrans, 1, a, r.data(), 0, std::get<0>(products).data());
    gemv(CblasNoTrans, 1, a, p.data(), 0, std::get<1>(products).data());
    return products;
}

inline void mvt(vector& x1, vector& x2, const vector& y1, const vector& y2, const matrix& a) {
    gemv(CblasNoTrans, 1, a, y1.data(), 1, x1.data());
    gemv(CblasTrans, 1, a, y2.data(), 1, x2.data());
}

inline void gemver(double alpha, double beta, matrix& a, const vector& u1, const vector& v1, const vector& u2,
                   const vector& v2, vector& w, vector& x, const vector& y, const vector& z) {
    const int64_t n = a.extent(0);
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < n; ++i) {
        double* __restrict const row = &a(i, 0);
        const double first = u1(i);
        const double second = u2(i);
#pragma omp simd
        for (int64_t j = 0; j < n; ++j) row[j] += first * v1.data()[j] + second * v2.data()[j];
    }
    gemv(CblasTrans, beta, a, y.data(), 1, x.data());
    cblas_daxpy(n, 1, z.data(), 1, x.data(), 1);
    gemv(CblasNoTrans, alpha, a, x.data(), 1, w.data());
}

inline vector gesummv(double alpha, double beta, const matrix& a, const matrix& b, const vector& x) {
    vector y(a.extent(0));
    gemv(CblasNoTrans, alpha, a, x.data(), 0, y.data());
    gemv(CblasNoTrans, beta, b, x.data(), 1, y.data());
    return y;
}

inline void doitgen(int64_t nr, int64_t nq, int64_t np, field& a, const matrix& c4) {
    static temporary<> product;
    double* const rows = product.of_size(a.size());
    multiply(1, nr * nq, a.data(), c4, 0, rows);
#pragma omp parallel for schedule(static)
    for (int64_t r = 0; r < nr; ++r) std::copy_n(rows + r * nq * np, nq * np, &a(r, 0, 0));
}

inline void syrk(double alpha, double beta, matrix& c, const matrix& a) {
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, a.extent(0), a.extent(1), alpha, a.data(), a.extent(1), beta,
                c.data(), c.extent(1));
}

inline matrix covariance(int64_t features, double samples, matrix& data) {
    static temporary<> sums;
    const int64_t rows = data.extent(0);
    double* __restrict const x = data.data();
    double* __restrict const total = sums.of_size(features);
    std::fill_n(total, features, 0.0);
#pragma omp parallel for schedule(static) reduction(+ : total[ : features])
    for (int64_t k = 0; k < rows; ++k)
        for (int64_t j = 0; j < features; ++j) total[j] += x[k * features + j];
    const double share = 1 / static_cast<double>(rows);
#pragma omp parallel for schedule(static) firstprivate(share)
    for (int64_t k = 0; k < rows; ++k)
        for (int64_t j = 0; j < features; ++j) x[k * features + j] -= total[j] * share;

    matrix result = fresh(features, features);
    double* const cov = result.data();
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, features, rows, 1 / (samples - 1), x, features, 0, cov,
                features);
#pragma omp parallel for schedule(static, 16)
    for (int64_t i = 0; i < features; ++i)
        for (int64_t j = i + 1; j < features; ++j) cov[i * features + j] = cov[j * features + i];
    return result;
}

} // namespace bench::npbench::loops
