#pragma once

#include "common.hpp"

#include <tuple>

namespace gallery {

inline constexpr auto accelerations = ml::kernel([](auto pos, auto mass, auto gravity, auto softening) {
    auto offset = pos(j, k) - pos(i, k);
    auto r2 = ml::sum(k, square(offset)) + square(softening);
    auto pull = ml::where(r2 > 0, mass(j, 0) / (r2 * ml::sqrt(r2)), 0);
    return ml::map(i, k, gravity * ml::sum(j, pull * offset));
});

/// The kinetic and the potential energy.
inline constexpr auto energies = ml::kernel([](auto pos, auto vel, auto mass, auto bodies, auto gravity) {
    auto r = ml::sqrt(ml::sum(k, square(pos(j, k) - pos(i, k))));
    auto binding = ml::where(r > 0, mass(i, 0) * mass(j, 0) / r, 0);
    return std::tuple{0.5 * ml::sum(i, k, mass(i, 0) * square(vel(i, k))),
                      -gravity * ml::sum(i, j.in(i + 1, bodies), binding)};
});

/// Leapfrog steps of bodies under gravity, in the frame of their centre of mass. Returns both energies at the start and
/// after each step. mass is bodies x 1; pos and vel are bodies x 3.
inline constexpr auto nbody =
    ml::kernel([](auto mass, auto pos, auto vel, auto bodies, auto steps, auto dt, auto gravity, auto softening) {
        auto kinetic = ml::zeros<double>(steps + 1);
        auto potential = ml::zeros<double>(steps + 1);
        auto record_energies = [&](auto t) {
            auto [of_motion, of_position] = energies(pos, vel, mass, bodies, gravity);
            kinetic(t) = of_motion;
            potential(t) = of_position;
        };
        vel(i, k) -= ml::sum(j, mass(j, 0) * vel(j, k)) / ml::sum(mass);
        auto acc = ml::let(accelerations(pos, mass, gravity, softening));
        record_energies(0);
        ml::loop(0, steps, [&](auto t) {
            vel += acc * dt / 2;
            pos += vel * dt;
            acc = accelerations(pos, mass, gravity, softening);
            vel += acc * dt / 2;
            record_energies(t + 1);
        });
        return std::tuple{kinetic, potential};
    });

} // namespace gallery
