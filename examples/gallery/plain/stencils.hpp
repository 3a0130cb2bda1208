#pragma once

// Explicit stencils, as plain loops.

#include "arrays.hpp"

#include <tuple>

namespace gallery::plain {

inline auto jacobi_2d_inputs(int64_t steps, int64_t n) {
    return std::tuple{steps, uniform{1}.array(n, n), uniform{2}.array(n, n)};
}

inline void jacobi_2d(int64_t steps, matrix& a, matrix& b) {
    const int64_t last = a.extent(0) - 1;
    const auto sweep = [last](matrix& to, const matrix& x) {
        for (int64_t i = 1; i < last; ++i)
            for (int64_t j = 1; j < last; ++j)
                to(i, j) = 0.2 * (x(i, j) + x(i, j - 1) + x(i, j + 1) + x(i + 1, j) + x(i - 1, j));
    };
    for (int64_t t = 1; t < steps; ++t) {
        sweep(b, a);
        sweep(a, b);
    }
}

inline auto heat_3d_inputs(int64_t steps, int64_t n) {
    return std::tuple{steps, uniform{1}.array(n, n, n), uniform{2}.array(n, n, n)};
}

inline void heat_3d(int64_t steps, field& a, field& b) {
    const int64_t last = a.extent(0) - 1;
    const auto sweep = [last](field& to, const field& x) {
        for (int64_t i = 1; i < last; ++i)
            for (int64_t j = 1; j < last; ++j)
                for (int64_t k = 1; k < last; ++k)
                    to(i, j, k) = 0.25 * x(i, j, k) + 0.125 * (x(i - 1, j, k) + x(i + 1, j, k) + x(i, j - 1, k) +
                                                               x(i, j + 1, k) + x(i, j, k - 1) + x(i, j, k + 1));
    };
    for (int64_t t = 1; t < steps; ++t) {
        sweep(b, a);
        sweep(a, b);
    }
}

inline auto fdtd_2d_inputs(int64_t steps, int64_t nx, int64_t ny) {
    return std::tuple{steps, uniform{1}.array(nx, ny), uniform{2}.array(nx, ny), uniform{3}.array(nx, ny),
                      uniform{4}.array(steps)};
}

inline void fdtd_2d(int64_t steps, matrix& ex, matrix& ey, matrix& hz, const vector& source) {
    const int64_t nx = hz.extent(0);
    const int64_t ny = hz.extent(1);
    for (int64_t t = 0; t < steps; ++t) {
        for (int64_t j = 0; j < ny; ++j) ey(0, j) = source(t);
        for (int64_t i = 1; i < nx; ++i)
            for (int64_t j = 0; j < ny; ++j) ey(i, j) -= 0.5 * (hz(i, j) - hz(i - 1, j));
        for (int64_t i = 0; i < nx; ++i)
            for (int64_t j = 1; j < ny; ++j) ex(i, j) -= 0.5 * (hz(i, j) - hz(i, j - 1));
        for (int64_t i = 0; i < nx - 1; ++i)
            for (int64_t j = 0; j < ny - 1; ++j) hz(i, j) -= 0.7 * (ex(i, j + 1) - ex(i, j) + ey(i + 1, j) - ey(i, j));
    }
}

inline auto hdiff_inputs(int64_t ni, int64_t nj, int64_t nk) {
    return std::tuple{uniform{1}.array(ni + 4, nj + 4, nk), unwritten(ni, nj, nk), uniform{2, 0, 1}.array(ni, nj, nk)};
}

inline void hdiff(const field& in, field& out, const field& coeff) {
    const auto limited = [](double flux, double slope) { return flux * slope > 0 ? 0 : flux; };
    field lap(in.extent(0), in.extent(1), in.extent(2));
    for (int64_t i = 1; i < in.extent(0) - 1; ++i)
        for (int64_t j = 1; j < in.extent(1) - 1; ++j)
            for (int64_t k = 0; k < in.extent(2); ++k)
                lap(i, j, k) =
                    4 * in(i, j, k) - (in(i + 1, j, k) + in(i - 1, j, k) + in(i, j + 1, k) + in(i, j - 1, k));

    for (int64_t i = 2; i < in.extent(0) - 2; ++i) {
        for (int64_t j = 2; j < in.extent(1) - 2; ++j) {
            for (int64_t k = 0; k < in.extent(2); ++k) {
                const auto flux_to = [&](int64_t row, int64_t col) {
                    return limited(lap(row, col, k) - lap(i, j, k), in(row, col, k) - in(i, j, k));
                };
                const double outflow = flux_to(i + 1, j) + flux_to(i - 1, j) + flux_to(i, j + 1) + flux_to(i, j - 1);
                out(i - 2, j - 2, k) = in(i, j, k) - coeff(i - 2, j - 2, k) * outflow;
            }
        }
    }
}

} // namespace gallery::plain
