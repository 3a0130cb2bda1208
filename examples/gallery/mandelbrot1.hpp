#pragma once

#include "common.hpp"

#include <complex>
#include <cstdint>
#include <tuple>

namespace gallery {

/// Iterates z = z * z + c on a grid of yn x xn points, each until it reaches the horizon. Returns z, and the last
/// iteration that each point took part in, or 0 if it took part in all.
inline constexpr auto mandelbrot1 =
    ml::kernel([](auto xmin, auto xmax, auto ymin, auto ymax, auto xn, auto yn, auto iterations, auto horizon) {
        auto spaced = [](auto index, auto first, auto last, auto count) {
            return first + index * ((last - first) / ml::max(count - 1, 1));
        };
        auto c = ml::map(i.in(0, yn), j.in(0, xn), ml::complex(spaced(j, xmin, xmax, xn), spaced(i, ymin, ymax, yn)));
        auto z = ml::zeros<std::complex<double>>(yn, xn);
        auto escape = ml::zeros<std::int64_t>(yn, xn);
        ml::loop(0, iterations, [&](auto t) {
            ml::when(ml::abs(z) < horizon, [&] {
                escape = t;
                z = z * z + c;
            });
        });
        ml::when(escape == iterations - 1, [&] { escape = 0; });
        return std::tuple{z, escape};
    });

} // namespace gallery
