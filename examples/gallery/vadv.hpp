#pragma once

#include "common.hpp"

namespace gallery {

/// Implicit vertical advection: a tridiagonal solve down each column, which updates utens_stage. The fields are
/// I x J x K with K at least 2, except that wcon is (I + 1) x J x K.
inline constexpr auto vadv =
    ml::kernel([](auto utens_stage, auto u_stage, auto wcon, auto u_pos, auto utens, auto dtr_stage) {
        auto wind = [&](auto z) { return 0.125 * (wcon(i + 1, j, z) + wcon(i, j, z)); };
        auto transport = [&](auto z) { return wind(z) * (u_stage(i, j, z) - u_stage(i, j, z - 1)); };
        auto forcing = [&](auto z) { return dtr_stage * u_pos(i, j, z) + utens(i, j, z) + utens_stage(i, j, z); };
        auto last = u_stage.extent(2) - 1;
        auto c = ml::zeros_like(u_stage);
        auto d = ml::zeros_like(u_stage);

        c(i, j, 0) = wind(1) / (dtr_stage - wind(1));
        d(i, j, 0) = (forcing(0) - transport(1)) / (dtr_stage - wind(1));
        ml::loop(1, last, [&](auto z) {
            auto scale = 1 / (dtr_stage + wind(z) * (1 + c(i, j, z - 1)) - wind(z + 1));
            c(i, j, z) = wind(z + 1) * scale;
            d(i, j, z) = (forcing(z) - transport(z) - transport(z + 1) + wind(z) * d(i, j, z - 1)) * scale;
        });
        d(i, j, last) = (forcing(last) - transport(last) + wind(last) * d(i, j, last - 1)) /
                        (dtr_stage + wind(last) * (1 + c(i, j, last - 1)));

        ml::loop(last - 1, -1, -1, [&](auto z) { d(i, j, z) -= c(i, j, z) * d(i, j, z + 1); });
        utens_stage = dtr_stage * (d - u_pos);
    });

} // namespace gallery
