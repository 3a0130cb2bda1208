#pragma once

#include "common.hpp"

namespace gallery {

/// Half a step of `adi`: explicit across the rows of `from`, and a tridiagonal solve along each inner row of `to`.
inline constexpr auto adi_sweep = ml::kernel([](auto to, auto from, auto across, auto along, auto diagonal) {
    auto last = to.extent(1) - 1;
    auto row = i.in(1, last);
    auto c = ml::zeros_like(to);
    auto d = ml::zeros_like(to);
    to(row, 0) = 1;
    d(row, 0) = 1;
    ml::loop(1, last, [&](auto col) {
        auto known = (1 + 2 * across) * from(i, col) - across * (from(i - 1, col) + from(i + 1, col));
        auto pivot = along * c(i, col - 1) + diagonal;
        c(row, col) = -along / pivot;
        d(row, col) = (known - along * d(i, col - 1)) / pivot;
    });
    to(row, last) = 1;
    ml::loop(last - 1, 0, -1, [&](auto col) { to(row, col) = c(i, col) * to(i, col + 1) + d(i, col); });
});

/// Diffusion by the alternating direction implicit method. u is size x size.
inline constexpr auto adi = ml::kernel([](auto steps, auto size, auto u) {
    auto rate = 1.0 * size * size / steps;
    auto v = ml::zeros_like(u);
    ml::loop(0, steps, [&](auto) {
        // Both halves have the same diagonal, as in NPBench; PolyBench's first is 1 + 2 * rate.
        adi_sweep(ml::transpose(v), ml::transpose(u), -rate / 2, -rate, 1 + rate);
        adi_sweep(u, v, -rate, -rate / 2, 1 + rate);
    });
});

} // namespace gallery
