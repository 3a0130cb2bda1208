#pragma once

// Bodies under gravity, as plain loops.

#include "arrays.hpp"

#include <cmath>
#include <tuple>

namespace gallery::plain {

inline auto nbody_inputs(int64_t bodies, int64_t steps, double dt, double softening = 0.1, double gravity = 1) {
    const double mean_mass = 20 / static_cast<double>(bodies);
    return std::tuple{uniform{1, mean_mass / 2, mean_mass * 1.5}.array(bodies, 1),
                      uniform{2, 0, 4}.array(bodies, 3),
                      uniform{3, 0, 1}.array(bodies, 3),
                      bodies,
                      steps,
                      dt,
                      gravity,
                      softening};
}

inline double squared_distance(const matrix& pos, int64_t i, int64_t j) {
    double r2 = 0;
    for (int k = 0; k < 3; ++k) r2 += (pos(j, k) - pos(i, k)) * (pos(j, k) - pos(i, k));
    return r2;
}

inline void accelerations(matrix& acc, const matrix& pos, const matrix& mass, double gravity, double softening) {
    for (int64_t i = 0; i < pos.extent(0); ++i) {
        double total[3] = {};
        for (int64_t j = 0; j < pos.extent(0); ++j) {
            const double r2 = squared_distance(pos, i, j) + softening * softening;
            const double pull = r2 > 0 ? mass(j, 0) / (r2 * std::sqrt(r2)) : 0;
            for (int k = 0; k < 3; ++k) total[k] += pull * (pos(j, k) - pos(i, k));
        }
        for (int k = 0; k < 3; ++k) acc(i, k) = gravity * total[k];
    }
}

inline double kinetic_energy(const matrix& vel, const matrix& mass) {
    double total = 0;
    for (int64_t i = 0; i < vel.extent(0); ++i)
        for (int k = 0; k < 3; ++k) total += mass(i, 0) * vel(i, k) * vel(i, k);
    return total / 2;
}

inline double potential_energy(const matrix& pos, const matrix& mass, double gravity) {
    double total = 0;
    for (int64_t i = 0; i < pos.extent(0); ++i)
        for (int64_t j = i + 1; j < pos.extent(0); ++j)
            if (const double r2 = squared_distance(pos, i, j); r2 > 0) total += mass(i, 0) * mass(j, 0) / std::sqrt(r2);
    return -gravity * total;
}

inline void nbody(vector& kinetic, vector& potential, const matrix& mass, matrix& pos, matrix& vel, int64_t bodies,
                  int64_t steps, double dt, double gravity, double softening) {
    const auto advance = [bodies](matrix& x, double time, const matrix& rate) {
        for (int64_t i = 0; i < bodies; ++i)
            for (int k = 0; k < 3; ++k) x(i, k) += time * rate(i, k);
    };
    double total_mass = 0;
    for (const double one : mass) total_mass += one;
    for (int k = 0; k < 3; ++k) {
        double momentum = 0;
        for (int64_t i = 0; i < bodies; ++i) momentum += mass(i, 0) * vel(i, k);
        for (int64_t i = 0; i < bodies; ++i) vel(i, k) -= momentum / total_mass;
    }

    matrix acc(bodies, 3);
    accelerations(acc, pos, mass, gravity, softening);
    for (int64_t t = 0; t <= steps; ++t) {
        if (t > 0) {
            advance(vel, dt / 2, acc);
            advance(pos, dt, vel);
            accelerations(acc, pos, mass, gravity, softening);
            advance(vel, dt / 2, acc);
        }
        kinetic(t) = kinetic_energy(vel, mass);
        potential(t) = potential_energy(pos, mass, gravity);
    }
}

} // namespace gallery::plain
