#pragma once

// Kernels that treat each point by itself, as plain loops.

#include "arrays.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <tuple>

namespace gallery::plain {

inline auto arc_distance_inputs(int64_t n) {
    const auto angles = [n](unsigned seed) { return uniform{seed, 0, 1}.array(n); };
    return std::tuple{angles(1), angles(2), angles(3), angles(4)};
}

inline void arc_distance(vector& distance, const vector& theta1, const vector& phi1, const vector& theta2,
                         const vector& phi2) {
    for (int64_t i = 0; i < distance.size(); ++i) {
        const double north = std::sin((theta2(i) - theta1(i)) / 2);
        const double east = std::sin((phi2(i) - phi1(i)) / 2);
        const double h = north * north + std::cos(theta1(i)) * std::cos(theta2(i)) * east * east;
        distance(i) = 2 * std::atan2(std::sqrt(h), std::sqrt(1 - h));
    }
}

inline auto go_fast_inputs(int64_t n) { return std::tuple{uniform{1, 0, 1}.array(n, n)}; }

inline void go_fast(matrix& out, const matrix& a) {
    double trace = 0;
    for (int64_t i = 0; i < a.extent(0); ++i) trace += std::tanh(a(i, i));
    for (int64_t i = 0; i < a.extent(0); ++i)
        for (int64_t j = 0; j < a.extent(1); ++j) out(i, j) = a(i, j) + trace;
}

inline auto mandelbrot1_inputs(int64_t xn, int64_t yn, int64_t iterations) {
    return std::tuple{-1.75, 0.25, -1.0, 1.0, xn, yn, iterations, 2.0};
}

inline void mandelbrot1(memlet::tensor<complex, 2>& z, memlet::tensor<int64_t, 2>& escape, double xmin, double xmax,
                        double ymin, double ymax, int64_t xn, int64_t yn, int64_t iterations, double horizon) {
    const double dx = (xmax - xmin) / static_cast<double>(std::max<int64_t>(xn - 1, 1));
    const double dy = (ymax - ymin) / static_cast<double>(std::max<int64_t>(yn - 1, 1));
    for (int64_t i = 0; i < yn; ++i) {
        for (int64_t j = 0; j < xn; ++j) {
            const complex c(xmin + static_cast<double>(j) * dx, ymin + static_cast<double>(i) * dy);
            complex point = 0;
            int64_t taken = 0;
            for (; taken < iterations && std::norm(point) < horizon * horizon; ++taken) point = point * point + c;
            z(i, j) = point;
            escape(i, j) = taken == iterations || taken == 0 ? 0 : taken - 1;
        }
    }
}

} // namespace gallery::plain
