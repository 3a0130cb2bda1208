#pragma once

// What all tables do with their times.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace bench {

inline void let_other_threads_stop_spinning() { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }

inline double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

inline std::string duration_text(double seconds) {
    const auto [scale, unit] = seconds < 1e-6   ? std::pair{1e9, "ns"}
                               : seconds < 1e-3 ? std::pair{1e6, "us"}
                                                : std::pair{1e3, "ms"};
    char text[32];
    std::snprintf(text, sizeof(text), "%.4g %s", seconds * scale, unit);
    return text;
}

} // namespace bench
