#pragma once

#include "common.hpp"

#include <numbers>

namespace gallery {

/// Writes the discrete Fourier transform of x to y, by Stockham's algorithm. Both have `size` complex elements, which
/// is radix to the power of stages.
inline constexpr auto stockham_fft = ml::kernel([](auto size, auto radix, auto stages, auto x, auto y) {
    auto root = [](auto power, auto order) { return ml::exp(ml::complex(0.0, -2 * std::numbers::pi * power / order)); };
    auto butterfly = ml::map(j.in(0, radix), k.in(0, radix), root(j * k, radix));
    auto length = ml::let(x.constant(1)); // of the transforms that are done
    y = x;
    ml::loop(0, stages, [&](auto) {
        auto parts = ml::reshape(y, length, radix, size / (length * radix));
        auto twiddled = root(k * l, length * radix) * parts(l, k, m);
        y = ml::reshape(ml::map(j, l, m, ml::sum(k, butterfly(j, k) * twiddled)), size);
        length *= radix;
    });
});

} // namespace gallery
