#pragma once

// Factorisation, substitution and implicit schemes, as plain loops.

#include "arrays.hpp"

#include <cmath>
#include <tuple>

namespace gallery::plain {

/// Symmetric, with a diagonal that outweighs the rest of its row.
inline matrix positive_definite(int64_t n) {
    matrix a = uniform{1}.array(n, n);
    for (int64_t i = 0; i < n; ++i) {
        for (int64_t j = 0; j < i; ++j) a(j, i) = a(i, j);
        a(i, i) += static_cast<double>(n + 1);
    }
    return a;
}

inline auto cholesky_inputs(int64_t n) { return std::tuple{positive_definite(n)}; }

inline void cholesky(matrix& a) {
    for (int64_t i = 0; i < a.extent(0); ++i) {
        for (int64_t j = 0; j <= i; ++j) {
            double rest = a(i, j);
            for (int64_t k = 0; k < j; ++k) rest -= a(i, k) * a(j, k);
            a(i, j) = j < i ? rest / a(j, j) : std::sqrt(rest);
        }
    }
}

inline auto trisolv_inputs(int64_t n) { return std::tuple{positive_definite(n), unwritten(n), uniform{2}.array(n)}; }

inline void trisolv(const matrix& lower, vector& x, const vector& b) {
    for (int64_t i = 0; i < x.extent(0); ++i) {
        double rest = b(i);
        for (int64_t j = 0; j < i; ++j) rest -= lower(i, j) * x(j);
        x(i) = rest / lower(i, i);
    }
}

/// The wind is slow enough that the diagonal dominates.
inline auto vadv_inputs(int64_t ni, int64_t nj, int64_t nk) {
    return std::tuple{
        uniform{1}.array(ni, nj, nk), uniform{2}.array(ni, nj, nk), uniform{3, 0, 0.2}.array(ni + 1, nj, nk),
        uniform{4}.array(ni, nj, nk), uniform{5}.array(ni, nj, nk), 0.15};
}

inline void vadv(field& utens_stage, const field& u_stage, const field& wcon, const field& u_pos, const field& utens,
                 double dtr_stage) {
    const int64_t levels = u_stage.extent(2);
    vector c(levels);
    vector d(levels);
    for (int64_t i = 0; i < u_stage.extent(0); ++i) {
        for (int64_t j = 0; j < u_stage.extent(1); ++j) {
            for (int64_t k = 0; k < levels; ++k) {
                double pivot = dtr_stage;
                double known = dtr_stage * u_pos(i, j, k) + utens(i, j, k) + utens_stage(i, j, k);
                double upper = 0;
                if (k + 1 < levels) {
                    upper = 0.125 * (wcon(i + 1, j, k + 1) + wcon(i, j, k + 1));
                    pivot -= upper;
                    known -= upper * (u_stage(i, j, k + 1) - u_stage(i, j, k));
                }
                if (k > 0) {
                    const double lower = -0.125 * (wcon(i + 1, j, k) + wcon(i, j, k));
                    pivot -= lower * (1 + c(k - 1));
                    known -= lower * (u_stage(i, j, k - 1) - u_stage(i, j, k) + d(k - 1));
                }
                c(k) = upper / pivot;
                d(k) = known / pivot;
            }
            double solution = 0;
            for (int64_t k = levels - 1; k >= 0; --k) {
                solution = d(k) - c(k) * solution;
                utens_stage(i, j, k) = dtr_stage * (solution - u_pos(i, j, k));
            }
        }
    }
}

/// The first half step is diagonally dominant only for steps >= n * n. With fewer, as at NPBench's own sizes, u
/// grows by orders of magnitude in every step, so compare results relative to its largest element.
inline auto adi_inputs(int64_t steps, int64_t n) { return std::tuple{steps, n, uniform{1, 0, 2}.array(n, n)}; }

inline void adi(int64_t steps, int64_t n, matrix& u) {
    const double rate = static_cast<double>(n * n) / static_cast<double>(steps);
    matrix v(n, n);
    matrix c(n, n);
    matrix d(n, n);
    for (int64_t t = 0; t < steps; ++t) {
        // Down the columns, all of them side by side.
        for (int64_t j = 1; j < n - 1; ++j) c(0, j) = 0, d(0, j) = v(0, j) = v(n - 1, j) = 1;
        for (int64_t i = 1; i < n - 1; ++i) {
            for (int64_t j = 1; j < n - 1; ++j) {
                const double known = (1 - rate) * u(i, j) + rate / 2 * (u(i, j - 1) + u(i, j + 1));
                const double pivot = 1 + rate - rate * c(i - 1, j);
                c(i, j) = rate / pivot;
                d(i, j) = (known + rate * d(i - 1, j)) / pivot;
            }
        }
        for (int64_t i = n - 2; i > 0; --i)
            for (int64_t j = 1; j < n - 1; ++j) v(i, j) = c(i, j) * v(i + 1, j) + d(i, j);

        // Along each row.
        for (int64_t i = 1; i < n - 1; ++i) {
            c(i, 0) = 0, d(i, 0) = u(i, 0) = u(i, n - 1) = 1;
            for (int64_t j = 1; j < n - 1; ++j) {
                const double known = (1 - 2 * rate) * v(i, j) + rate * (v(i - 1, j) + v(i + 1, j));
                const double pivot = 1 + rate - rate / 2 * c(i, j - 1);
                c(i, j) = rate / 2 / pivot;
                d(i, j) = (known + rate / 2 * d(i, j - 1)) / pivot;
            }
            for (int64_t j = n - 2; j > 0; --j) u(i, j) = c(i, j) * u(i, j + 1) + d(i, j);
        }
    }
}

} // namespace gallery::plain
