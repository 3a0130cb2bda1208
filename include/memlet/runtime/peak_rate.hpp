#pragma once

// The best rate of a piece of work, for the roofline of either back end.

#include <memlet/support/isa.hpp>

#include <cstdint>

namespace memlet::detail::runtime {

/// `timed(trips)` returns nanoseconds. Trips are added until starting the work no longer matters, and the best of a few
/// tries is given in trips a second.
template <class Timed> double peak_rate(const Timed& timed) {
    constexpr std::int64_t long_enough = 500'000, most_trips = std::int64_t{1} << 30;
    constexpr int tries = 16;
    std::int64_t trips = 1;
    std::int64_t best = INT64_MAX;
    for (int done = 0; done < tries; ++done) {
        const std::int64_t time = timed(trips);
        if (time < best) best = time;
        if (best < long_enough && trips < most_trips) trips *= 2, best = INT64_MAX, done = -1;
    }
    return 1e9 * static_cast<double>(trips) / static_cast<double>(best > 0 ? best : 1);
}

} // namespace memlet::detail::runtime
