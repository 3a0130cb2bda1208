#pragma once

#include "arrays.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace bench::npbench::loops {

/// The steps of `cavity_flow`. Each shares out its rows in the caller's parallel region, and writes all of its output,
/// walls included, so that the caller can swap arrays rather than copy them.
struct cavity {
    int64_t nx, ny;
    double dt, dx, dy, rho, nu;

    void source(double* __restrict b, const double* __restrict u, const double* __restrict v) const {
        const double over_2dx = 1 / (2 * dx);
        const double over_2dy = 1 / (2 * dy);
        const double over_dt = 1 / dt;
#pragma omp for schedule(static)
        for (int64_t i = 1; i < ny - 1; ++i) {
#pragma omp simd
            for (int64_t at = i * nx + 1; at < (i + 1) * nx - 1; ++at) {
                const double ux = (u[at + 1] - u[at - 1]) * over_2dx;
                const double uy = (u[at + nx] - u[at - nx]) * over_2dy;
                const double vx = (v[at + 1] - v[at - 1]) * over_2dx;
                const double vy = (v[at + nx] - v[at - nx]) * over_2dy;
                b[at] = rho * ((ux + vy) * over_dt - ux * ux - 2 * uy * vx - vy * vy);
            }
        }
    }

    void relax(double* __restrict to, const double* __restrict p, const double* __restrict b) const {
        const double wx = 1 / (dx * dx);
        const double wy = 1 / (dy * dy);
        const double scale = 1 / (2 * (wx + wy));
#pragma omp for schedule(static)
        for (int64_t i = 1; i < ny - 1; ++i) {
#pragma omp simd
            for (int64_t at = i * nx + 1; at < (i + 1) * nx - 1; ++at)
                to[at] = scale * (wx * (p[at + 1] + p[at - 1]) + wy * (p[at + nx] + p[at - nx]) - b[at]);
            to[i * nx] = to[i * nx + 1];
            to[(i + 1) * nx - 1] = to[(i + 1) * nx - 2];
            if (i == 1) std::copy_n(to + nx, nx, to);
            if (i == ny - 2) std::fill_n(to + (ny - 1) * nx, nx, 0.0);
        }
    }

    /// One component `f` of the velocity, whose axis has the given stride and spacing.
    void transport(double* __restrict to, const double* f, const double* u, const double* v, const double* p,
                   int64_t stride, double spacing, double lid) const {
        const double carry_x = dt / dx;
        const double carry_y = dt / dy;
        const double spread_x = nu * dt / (dx * dx);
        const double spread_y = nu * dt / (dy * dy);
        const double push = dt / (2 * rho * spacing);
#pragma omp for schedule(static)
        for (int64_t i = 1; i < ny - 1; ++i) {
#pragma omp simd
            for (int64_t at = i * nx + 1; at < (i + 1) * nx - 1; ++at)
                to[at] = f[at] - carry_x * u[at] * (f[at] - f[at - 1]) - carry_y * v[at] * (f[at] - f[at - nx]) +
                         spread_x * (f[at + 1] - 2 * f[at] + f[at - 1]) +
                         spread_y * (f[at + nx] - 2 * f[at] + f[at - nx]) - push * (p[at + stride] - p[at - stride]);
            to[i * nx] = to[(i + 1) * nx - 1] = 0;
            if (i == 1) std::fill_n(to, nx, 0.0);
            if (i == ny - 2) std::fill_n(to + (ny - 1) * nx, nx, lid);
        }
    }
};

inline void cavity_flow(int64_t nx, int64_t ny, int64_t steps, int64_t sweeps, matrix& u, matrix& v, double dt,
                        double dx, double dy, matrix& p, double rho, double nu) {
    static temporary<> grids;
    const int64_t size = nx * ny;
    double* const b = grids.of_size(4 * size);
#pragma omp parallel
    {
        const cavity box{nx, ny, dt, dx, dy, rho, nu};
        double* us[] = {u.data(), b + size};
        double* vs[] = {v.data(), b + 2 * size};
        double* ps[] = {p.data(), b + 3 * size};
        for (int64_t t = 0; t < steps; ++t) {
            box.source(b, us[0], vs[0]);
            for (int64_t sweep = 0; sweep < sweeps; ++sweep) {
                box.relax(ps[1], ps[0], b);
                std::swap(ps[0], ps[1]);
            }
            box.transport(us[1], us[0], us[0], vs[0], ps[0], 1, dx, 1);
            box.transport(vs[1], vs[0], us[0], vs[0], ps[0], nx, dy, 0);
            std::swap(us[0], us[1]);
            std::swap(vs[0], vs[1]);
        }
#pragma omp single
        for (const auto& [latest, home] : {std::pair{us[0], u.data()}, {vs[0], v.data()}, {ps[0], p.data()}})
            if (latest != home) std::copy_n(latest, size, home);
    }
}

inline void accelerations(double* __restrict acc, const double* __restrict pos, const double* __restrict mass,
                          int64_t bodies, double gravity, double softening) {
#pragma omp parallel for schedule(static)
    for (int64_t i = 0; i < bodies; ++i) {
        double total[3] = {};
        for (int64_t j = 0; j < bodies; ++j) {
            double offset[3];
            for (int k = 0; k < 3; ++k) offset[k] = pos[3 * j + k] - pos[3 * i + k];
            const double r2 =
                offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2] + softening * softening;
            const double pull = r2 > 0 ? mass[j] / (r2 * std::sqrt(r2)) : 0;
            for (int k = 0; k < 3; ++k) total[k] += pull * offset[k];
        }
        for (int k = 0; k < 3; ++k) acc[3 * i + k] = gravity * total[k];
    }
}

/// The kinetic and the potential energy.
inline std::pair<double, double> energies(const double* pos, const double* vel, const double* mass, int64_t bodies,
                                          double gravity) {
    double motion = 0;
    double binding = 0;
#pragma omp parallel for schedule(static, 1) reduction(+ : motion, binding)
    for (int64_t i = 0; i < bodies; ++i) {
        for (int k = 0; k < 3; ++k) motion += mass[i] * vel[3 * i + k] * vel[3 * i + k];
        for (int64_t j = i + 1; j < bodies; ++j) {
            double r2 = 0;
            for (int k = 0; k < 3; ++k) r2 += (pos[3 * j + k] - pos[3 * i + k]) * (pos[3 * j + k] - pos[3 * i + k]);
            if (r2 > 0) binding += mass[i] * mass[j] / std::sqrt(r2);
        }
    }
    return {motion / 2, -gravity * binding};
}

inline std::tuple<vector, vector> nbody(const matrix& mass, matrix& pos, matrix& vel, int64_t bodies, int64_t steps,
                                        double dt, double gravity, double softening) {
    static temporary<> acceleration;
    double* const acc = acceleration.of_size(3 * bodies);
    const auto advance = [bodies](double* __restrict x, double time, const double* __restrict rate) {
        for (int64_t at = 0; at < 3 * bodies; ++at) x[at] += time * rate[at];
    };
    double total_mass = 0;
    for (const double one : mass) total_mass += one;
    for (int k = 0; k < 3; ++k) {
        double momentum = 0;
        for (int64_t i = 0; i < bodies; ++i) momentum += mass(i, 0) * vel(i, k);
        for (int64_t i = 0; i < bodies; ++i) vel(i, k) -= momentum / total_mass;
    }

    vector kinetic = fresh(steps + 1);
    vector potential = fresh(steps + 1);
    accelerations(acc, pos.data(), mass.data(), bodies, gravity, softening);
    for (int64_t t = 0; t <= steps; ++t) {
        if (t > 0) {
            advance(vel.data(), dt / 2, acc);
            advance(pos.data(), dt, vel.data());
            accelerations(acc, pos.data(), mass.data(), bodies, gravity, softening);
            advance(vel.data(), dt / 2, acc);
        }
        std::tie(kinetic(t), potential(t)) = energies(pos.data(), vel.data(), mass.data(), bodies, gravity);
    }
    return {std::move(kinetic), std::move(potential)};
}

} // namespace bench::npbench::loops
