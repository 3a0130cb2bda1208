#pragma once

// The sweeps share out their rows in the caller's parallel region, which costs less than a region for each.

#include "arrays.hpp"

#include <algorithm>

namespace bench::npbench::loops {

inline void jacobi_sweep(double* __restrict to, const double* __restrict x, int64_t n) {
#pragma omp for schedule(static)
    for (int64_t i = 1; i < n - 1; ++i)
        for (int64_t at = i * n + 1; at < i * n + n - 1; ++at)
            to[at] = 0.2 * (x[at] + x[at - 1] + x[at + 1] + x[at + n] + x[at - n]);
}

inline void jacobi_2d(int64_t steps, matrix& a, matrix& b) {
#pragma omp parallel
    for (int64_t step = 1; step < steps; ++step) {
        jacobi_sweep(b.data(), a.data(), a.extent(0));
        jacobi_sweep(a.data(), b.data(), a.extent(0));
    }
}

inline void heat_sweep(double* __restrict to, const double* __restrict x, int64_t n) {
    const int64_t plane = n * n;
#pragma omp for schedule(static)
    for (int64_t i = 1; i < n - 1; ++i) {
        for (int64_t j = 1; j < n - 1; ++j) {
            const int64_t row = i * plane + j * n;
#pragma omp simd
            for (int64_t at = row + 1; at < row + n - 1; ++at)
                to[at] = x[at] + 0.125 * ((x[at + plane] - 2 * x[at] + x[at - plane]) +
                                          (x[at + n] - 2 * x[at] + x[at - n]) + (x[at + 1] - 2 * x[at] + x[at - 1]));
        }
    }
}

inline void heat_3d(int64_t steps, field& a, field& b) {
#pragma omp parallel
    for (int64_t step = 1; step < steps; ++step) {
        heat_sweep(b.data(), a.data(), a.extent(0));
        heat_sweep(a.data(), b.data(), a.extent(0));
    }
}

inline void fdtd_step(double* __restrict ex, double* __restrict ey, double* __restrict hz, double source, int64_t nx,
                      int64_t ny) {
#pragma omp for schedule(static)
    for (int64_t i = 0; i < nx; ++i) {
        if (i == 0)
            std::fill_n(ey, ny, source);
        else
            for (int64_t at = i * ny; at < (i + 1) * ny; ++at) ey[at] -= 0.5 * (hz[at] - hz[at - ny]);
        for (int64_t at = i * ny + 1; at < (i + 1) * ny; ++at) ex[at] -= 0.5 * (hz[at] - hz[at - 1]);
    }
#pragma omp for schedule(static)
    for (int64_t i = 0; i < nx - 1; ++i)
        for (int64_t at = i * ny; at < (i + 1) * ny - 1; ++at)
            hz[at] -= 0.7 * (ex[at + 1] - ex[at] + ey[at + ny] - ey[at]);
}

inline void fdtd_2d(int64_t steps, matrix& ex, matrix& ey, matrix& hz, const vector& source) {
#pragma omp parallel
    for (int64_t t = 0; t < steps; ++t)
        fdtd_step(ex.data(), ey.data(), hz.data(), source(t), hz.extent(0), hz.extent(1));
}

/// Stores the Laplacian, and computes each flux where it is used.
inline void hdiff_sweeps(const double* __restrict in, double* __restrict lap, const double* __restrict coeff,
                         double* __restrict out, int64_t ni, int64_t nj, int64_t nk) {
    const int64_t plane = (nj + 4) * nk;
#pragma omp for schedule(static)
    for (int64_t i = 1; i < ni + 3; ++i) {
#pragma omp simd
        for (int64_t at = i * plane + nk; at < (i + 1) * plane - nk; ++at)
            lap[at] = 4 * in[at] - (in[at + plane] + in[at - plane] + in[at + nk] + in[at - nk]);
    }
    const auto flux = [=](int64_t from, int64_t to) {
        const double unlimited = lap[to] - lap[from];
        return unlimited * (in[to] - in[from]) > 0 ? 0 : unlimited;
    };
#pragma omp for schedule(static)
    for (int64_t i = 0; i < ni; ++i) {
#pragma omp simd
        for (int64_t jk = 0; jk < nj * nk; ++jk) {
            const int64_t at = (i + 2) * plane + 2 * nk + jk;
            // All outwards: GCC does not vectorise the loop if the inward fluxes are subtracted.
            const double outflow = flux(at, at + plane) + flux(at, at - plane) + flux(at, at + nk) + flux(at, at - nk);
            out[i * nj * nk + jk] = in[at] - coeff[i * nj * nk + jk] * outflow;
        }
    }
}

inline void hdiff(const field& in, field& out, const field& coeff) {
    static temporary<> laplacian;
    double* const lap = laplacian.of_size(in.size());
#pragma omp parallel
    hdiff_sweeps(in.data(), lap, coeff.data(), out.data(), out.extent(0), out.extent(1), out.extent(2));
}

} // namespace bench::npbench::loops
