#pragma once

// The best rate of a piece of work, for the roofline of either back end.

#include <memlet/support/isa.hpp>

#include <cstdint>

namespace memlet::detail::runtime {

/// `timed(iterations)` returns nanoseconds. Iterations are added until starting the work no longer matters, and the
/// best of a few tries is given in iterations a second.
template <class Timed> double peak_rate(const Timed& timed) {
    constexpr std::int64_t long_enough = 500'000, most_iterations = std::int64_t{1} << 30;
    constexpr int tries = 16;
    std::int64_t iterations = 1;
    std::int64_t best = INT64_MAX;
    for (int done = 0; done < tries; ++done) {
        const std::int64_t time = timed(iterations);
        if (time < best) best = time;
        if (best < long_enough && iterations < most_iterations) iterations *= 2, best = INT64_MAX, done = -1;
    }
    return 1e9 * static_cast<double>(iterations) / static_cast<double>(best > 0 ? best : 1);
}

} // namespace memlet::detail::runtime
