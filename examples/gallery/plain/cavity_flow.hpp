#pragma once

// Flow in a box with a sliding lid, as plain loops.

#include "arrays.hpp"

#include <algorithm>
#include <tuple>

namespace gallery::plain {

/// A stirred fluid, and a time step well inside the limits of advection and diffusion.
inline auto cavity_flow_inputs(int64_t ny, int64_t nx, int64_t steps, int64_t sweeps, double rho = 1, double nu = 0.1) {
    const double dx = 2 / static_cast<double>(nx - 1);
    const double dy = 2 / static_cast<double>(ny - 1);
    const double spacing = std::min(dx, dy);
    const double dt = 0.1 * std::min(spacing, spacing * spacing / nu);
    const auto stirred = [&](unsigned seed) { return uniform{seed, -0.1, 0.1}.array(ny, nx); };
    return std::tuple{nx, ny, steps, sweeps, stirred(1), stirred(2), dt, dx, dy, stirred(3), rho, nu};
}

inline void pressure_source(matrix& b, double rho, double dt, const matrix& u, const matrix& v, double dx, double dy) {
    for (int64_t i = 1; i < b.extent(0) - 1; ++i) {
        for (int64_t j = 1; j < b.extent(1) - 1; ++j) {
            const double ux = (u(i, j + 1) - u(i, j - 1)) / (2 * dx);
            const double uy = (u(i + 1, j) - u(i - 1, j)) / (2 * dy);
            const double vx = (v(i, j + 1) - v(i, j - 1)) / (2 * dx);
            const double vy = (v(i + 1, j) - v(i - 1, j)) / (2 * dy);
            b(i, j) = rho * ((ux + vy) / dt - ux * ux - 2 * uy * vx - vy * vy);
        }
    }
}

inline void relax_pressure(matrix& p, const matrix& old, double dx, double dy, const matrix& b) {
    const int64_t ny = p.extent(0);
    const int64_t nx = p.extent(1);
    const double wx = 1 / (dx * dx);
    const double wy = 1 / (dy * dy);
    const double scale = 1 / (2 * (wx + wy));
    for (int64_t i = 1; i < ny - 1; ++i) {
        for (int64_t j = 1; j < nx - 1; ++j)
            p(i, j) = scale * (wx * (old(i, j + 1) + old(i, j - 1)) + wy * (old(i + 1, j) + old(i - 1, j)) - b(i, j));
        p(i, 0) = p(i, 1);
        p(i, nx - 1) = p(i, nx - 2);
    }
    for (int64_t j = 0; j < nx; ++j) p(0, j) = p(1, j), p(ny - 1, j) = 0;
}

inline void cavity_flow(int64_t nx, int64_t ny, int64_t steps, int64_t sweeps, matrix& u, matrix& v, double dt,
                        double dx, double dy, matrix& p, double rho, double nu) {
    matrix b(ny, nx);
    matrix old_p(ny, nx);
    matrix old_u(ny, nx);
    matrix old_v(ny, nx);
    const auto transported = [&](const matrix& f, int64_t i, int64_t j) {
        return f(i, j) - dt / dx * old_u(i, j) * (f(i, j) - f(i, j - 1)) -
               dt / dy * old_v(i, j) * (f(i, j) - f(i - 1, j)) +
               nu * dt / (dx * dx) * (f(i, j + 1) - 2 * f(i, j) + f(i, j - 1)) +
               nu * dt / (dy * dy) * (f(i + 1, j) - 2 * f(i, j) + f(i - 1, j));
    };
    for (int64_t t = 0; t < steps; ++t) {
        pressure_source(b, rho, dt, u, v, dx, dy);
        for (int64_t sweep = 0; sweep < sweeps; ++sweep) {
            old_p = p;
            relax_pressure(p, old_p, dx, dy, b);
        }
        old_u = u;
        old_v = v;
        for (int64_t i = 1; i < ny - 1; ++i) {
            for (int64_t j = 1; j < nx - 1; ++j) {
                u(i, j) = transported(old_u, i, j) - dt / (2 * rho * dx) * (p(i, j + 1) - p(i, j - 1));
                v(i, j) = transported(old_v, i, j) - dt / (2 * rho * dy) * (p(i + 1, j) - p(i - 1, j));
            }
            u(i, 0) = u(i, nx - 1) = v(i, 0) = v(i, nx - 1) = 0;
        }
        for (int64_t j = 0; j < nx; ++j) u(0, j) = v(0, j) = v(ny - 1, j) = 0, u(ny - 1, j) = 1;
    }
}

} // namespace gallery::plain
