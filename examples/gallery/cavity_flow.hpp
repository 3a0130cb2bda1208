#pragma once

#include "common.hpp"

namespace gallery {

// A quotient is always correctly rounded, which is slow. These kernels can spare the last bit, so they multiply by
// reciprocals.

/// The right side of the pressure equation, on the interior of b.
inline constexpr auto pressure_source = ml::kernel([](auto b, auto rho, auto dt, auto u, auto v, auto dx, auto dy) {
    auto d_dx = [&](auto f) { return (f(i, j + 1) - f(i, j - 1)) * (0.5 / dx); };
    auto d_dy = [&](auto f) { return (f(i + 1, j) - f(i - 1, j)) * (0.5 / dy); };
    b(i, j) = rho * ((d_dx(u) + d_dy(v)) * (1 / dt) - square(d_dx(u)) - 2 * d_dy(u) * d_dx(v) - square(d_dy(v)));
});

/// Jacobi sweeps of the pressure equation: p is level at three walls, and 0 at the lid.
inline constexpr auto relax_pressure = ml::kernel([](auto sweeps, auto p, auto dx, auto dy, auto b) {
    ml::loop(0, sweeps, [&](auto) {
        auto neighbours = (p(i, j + 1) + p(i, j - 1)) * square(dy) + (p(i + 1, j) + p(i - 1, j)) * square(dx);
        p(i, j) = (neighbours - square(dx * dy) * b(i, j)) * (0.5 / (square(dx) + square(dy)));
        p(i, ml::end - 1) = p(i, ml::end - 2);
        p(0, j) = p(1, j);
        p(i, 0) = p(i, 1);
        p(ml::end - 1, j) = 0;
    });
});

/// Incompressible flow in a box with a sliding lid. The velocities u and v and the pressure p are ny x nx.
inline constexpr auto cavity_flow = ml::kernel([](auto nx, auto ny, auto steps, auto sweeps, auto u, auto v, auto dt,
                                                  auto dx, auto dy, auto p, auto rho, auto nu) {
    auto change_in = [&](auto f) {
        auto advection = u(i, j) * (f(i, j) - f(i, j - 1)) * (1 / dx) + v(i, j) * (f(i, j) - f(i - 1, j)) * (1 / dy);
        auto curvature = (f(i, j + 1) - 2 * f(i, j) + f(i, j - 1)) * (1 / square(dx)) +
                         (f(i + 1, j) - 2 * f(i, j) + f(i - 1, j)) * (1 / square(dy));
        return nu * curvature - advection;
    };
    auto set_walls = [](auto f, double lid) {
        f(i, 0) = 0;
        f(i, ml::end - 1) = 0;
        f(0, j) = 0;
        f(ml::end - 1, j) = lid;
    };
    auto b = ml::zeros<double>(ny, nx);
    ml::loop(0, steps, [&](auto) {
        pressure_source(b, rho, dt, u, v, dx, dy);
        relax_pressure(sweeps, p, dx, dy, b);
        // Values, so both see the velocities from before this step.
        auto du = change_in(u) - (p(i, j + 1) - p(i, j - 1)) * (0.5 / (rho * dx));
        auto dv = change_in(v) - (p(i + 1, j) - p(i - 1, j)) * (0.5 / (rho * dy));
        u(i, j) += dt * du;
        v(i, j) += dt * dv;
        set_walls(u, 1);
        set_walls(v, 0);
    });
});

} // namespace gallery
