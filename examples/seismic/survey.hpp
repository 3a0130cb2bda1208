#pragma once

// The ground, and the ring of sources and receivers on it. Lengths are in cells, and times in steps.

#include <memlet/memlet.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace seismic {

using map = memlet::tensor<float, 2>;

inline constexpr int size = 128, steps = 2000;
inline constexpr float background = 0.1F; // speed
inline constexpr float middle = (size - 1) / 2.0F, radius = 46;

struct Survey {
    memlet::tensor<int, 2> sources, receivers; // rows and columns
    memlet::tensor<float, 1> wavelet;
    map kept; // of its velocity in each step; the edges absorb, so that they do not echo
};

inline float distance_from(float row, float column, int r, int c) {
    return std::hypot(static_cast<float>(r) - row, static_cast<float>(c) - column);
}

inline memlet::tensor<int, 2> ring_of(int count, double first_angle) {
    memlet::tensor<int, 2> places(count, 2);
    for (int n = 0; n < count; ++n) {
        const double angle = first_angle + (2 * std::numbers::pi * n / count);
        places(n, 0) = static_cast<int>(std::lround(middle + (radius * std::sin(angle))));
        places(n, 1) = static_cast<int>(std::lround(middle + (radius * std::cos(angle))));
    }
    return places;
}

inline Survey make_survey() {
    Survey survey{ring_of(8, 0.05), ring_of(64, 0), memlet::tensor<float, 1>(steps), map(size, size)};
    constexpr double period = 180;
    for (int t = 0; t < steps; ++t) {
        const double phase = std::pow(std::numbers::pi * (t - (1.2 * period)) / period, 2);
        survey.wavelet(t) = static_cast<float>((1 - (2 * phase)) * std::exp(-phase)); // Ricker's
    }
    for (int r = 0; r < size; ++r) {
        for (int c = 0; c < size; ++c) {
            const float depth = static_cast<float>(std::max(0, 16 - std::min({r, c, size - 1 - r, size - 1 - c}))) / 16;
            survey.kept(r, c) = 1 - (0.06F * depth * depth);
        }
    }
    return survey;
}

/// A fast body, a slow one, and a small fast one.
inline map hidden_speeds() {
    map speed(size, size);
    for (int r = 0; r < size; ++r) {
        for (int c = 0; c < size; ++c) {
            const auto body = [&](float row, float column, float reach) {
                return 1 / (1 + std::exp((distance_from(row, column, r, c) - reach) / 1.5F));
            };
            speed(r, c) = background * (1 + (0.08F * (body(50, 50, 13) - body(78, 72, 15) + body(46, 84, 6))));
        }
    }
    return speed;
}

inline memlet::tensor<bool, 2> between_the_receivers() {
    memlet::tensor<bool, 2> is_inside(size, size);
    for (int r = 0; r < size; ++r)
        for (int c = 0; c < size; ++c) is_inside(r, c) = distance_from(middle, middle, r, c) < radius - 6;
    return is_inside;
}

} // namespace seismic

MEMLET_STRUCT(seismic::Survey, sources, receivers, wavelet, kept);
