#pragma once

#include "arrays.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <tuple>
#include <utility>

namespace bench::npbench::loops {

inline vector arc_distance(const vector& theta1, const vector& phi1, const vector& theta2, const vector& phi2) {
    vector distance = fresh(theta1.size());
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < distance.size(); ++i) {
        const double north = std::sin((theta2(i) - theta1(i)) / 2);
        const double east = std::sin((phi2(i) - phi1(i)) / 2);
        const double h = north * north + std::cos(theta1(i)) * std::cos(theta2(i)) * east * east;
        distance(i) = 2 * std::atan2(std::sqrt(h), std::sqrt(1 - h));
    }
    return distance;
}

inline matrix go_fast(const matrix& a) {
    double trace = 0;
    for (int64_t i = 0; i < a.extent(0); ++i) trace += std::tanh(a(i, i));
    matrix result = fresh(a.extent(0), a.extent(1));
    double* __restrict const to = result.data();
    const double* __restrict const from = a.data();
#pragma omp parallel for simd schedule(static) firstprivate(trace)
    for (int64_t at = 0; at < a.size(); ++at) to[at] = from[at] + trace;
    return result;
}

/// Without the test for infinities that slows the product of std::complex.
inline complex times(complex a, complex b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// Point by point, so that each stops as soon as it escapes.
inline auto mandelbrot1(double xmin, double xmax, double ymin, double ymax, int64_t xn, int64_t yn, int64_t iterations,
                        double horizon) {
    auto z = fresh<complex>(yn, xn);
    auto escape = fresh<int64_t>(yn, xn);
    const double dx = (xmax - xmin) / static_cast<double>(std::max<int64_t>(xn - 1, 1));
    const double dy = (ymax - ymin) / static_cast<double>(std::max<int64_t>(yn - 1, 1));
#pragma omp parallel for schedule(dynamic)
    for (int64_t i = 0; i < yn; ++i) {
        for (int64_t j = 0; j < xn; ++j) {
            const double c_real = xmin + static_cast<double>(j) * dx;
            const double c_imag = ymin + static_cast<double>(i) * dy;
            double real = 0;
            double imag = 0;
            int64_t taken = 0;
            for (; taken < iterations && real * real + imag * imag < horizon * horizon; ++taken)
                imag = 2 * std::exchange(real, real * real - imag * imag + c_real) * imag + c_imag;
            z(i, j) = {real, imag};
            escape(i, j) = taken == iterations || taken == 0 ? 0 : taken - 1;
        }
    }
    return std::tuple{std::move(z), std::move(escape)};
}

inline complex root_of_unity(int64_t power, int64_t order) {
    return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(order));
}

/// Joins `radix` transforms of `length` into one, for each of `run` interleaved sequences.
inline void stockham_stage(complex* __restrict to, const complex* __restrict from, const complex* butterfly,
                           int64_t radix, int64_t length, int64_t run) {
#pragma omp parallel for schedule(static)
    for (int64_t l = 0; l < length; ++l) {
        const complex* const first = from + l * radix * run;
        for (int64_t k = 1; k < radix; ++k) {
            const complex twiddle = root_of_unity(k * l, length * radix);
            for (int64_t j = 0; j < radix; ++j) {
                const complex factor = times(butterfly[j * radix + k], twiddle);
                complex* const out = to + (j * length + l) * run;
                const complex* const so_far = k == 1 ? first : out; // the factor of part 0 is always 1
#pragma omp simd
                for (int64_t m = 0; m < run; ++m) out[m] = so_far[m] + times(factor, first[k * run + m]);
            }
        }
    }
}

inline void stockham_fft(int64_t size, int64_t radix, int64_t stages, const memlet::tensor<complex, 1>& x,
                         memlet::tensor<complex, 1>& y) {
    static temporary<complex> memory;
    complex* const spare = memory.of_size(size + radix * radix);
    complex* const butterfly = spare + size;
    for (int64_t j = 0; j < radix; ++j)
        for (int64_t k = 0; k < radix; ++k) butterfly[j * radix + k] = root_of_unity(j * k, radix);
    const complex* from = x.data();
    for (int64_t left = stages, length = 1; left > 0; --left, length *= radix) {
        complex* const to = left % 2 == 1 ? y.data() : spare;
        stockham_stage(to, from, butterfly, radix, length, size / (length * radix));
        from = to;
    }
}

} // namespace bench::npbench::loops
