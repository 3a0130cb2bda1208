#pragma once

// Two maps side by side in a PPM file: red where the ground is fast, and blue where it is slow.

#include "survey.hpp"

#include <algorithm>
#include <fstream>
#include <stdexcept>
#include <string>

namespace seismic {

inline void write_picture(const std::string& path, const map& left, const map& right) {
    constexpr int zoom = 3, gap = 2, width = (2 * size) + gap;
    std::ofstream file(path, std::ios::binary);
    file << "P6\n" << zoom * width << ' ' << zoom * size << "\n255\n";
    for (int y = 0; y < zoom * size; ++y) {
        for (int x = 0; x < zoom * width; ++x) {
            const int r = y / zoom, c = x / zoom;
            const bool is_gap = c >= size && c < size + gap;
            const float speed = is_gap ? background : c < size ? left(r, c) : right(r, c - size - gap);
            const float excess = std::clamp(10 * ((speed / background) - 1), -1.0F, 1.0F);
            for (const float fading : {std::max(-excess, 0.0F), std::abs(excess), std::max(excess, 0.0F)})
                file.put(static_cast<char>(is_gap ? 0 : static_cast<int>(255 * (1 - fading))));
        }
    }
    if (!file.flush()) throw std::runtime_error(path + " cannot be written");
}

} // namespace seismic
