#pragma once

#include "common.hpp"

namespace gallery {

/// A FIR filter as hardware runs it: a sample enters a shift register on every trip, and results leave once that is
/// full. out needs room for N - T + 1 results from N samples and T taps; returns how many there were.
inline constexpr auto fir = ml::kernel([](auto out, auto samples, auto taps) {
    auto recent = ml::zeros_like(taps);
    auto results = ml::stream(out);
    auto filling = ml::overlapping_phase(taps.extent(0) - 1);
    ml::pipeline(samples.extent(0), filling, ml::phase(0), [&](auto trip, auto t) {
        recent(k) = recent(k - 1);
        recent(0) = samples(t);
        ml::when(!trip.in_init, [&] { results.push(ml::sum(taps * recent)); });
    });
    return results.size();
});

} // namespace gallery
