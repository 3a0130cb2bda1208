// Compositing: Porter and Duff's "over" of two premultiplied 8-bit RGBA images, with exact rounding.

#include "trial.hpp"

#include <cstdint>
#include <cstring>

namespace {

using namespace ml::indices;
using Pixels = ml::tensor<std::uint8_t, 2>;

constexpr auto over = ml::kernel(
    [](auto out, auto front, auto back) { out(p, k) = front(p, k) + (back(p, k) * (255 - front(p, 3)) + 127) / 255; });

// Scales the bytes 0 and 2 of a word by `factor` / 255.
std::uint32_t scale_pair(std::uint32_t word, std::uint32_t factor) {
    const std::uint32_t product = (word & 0x00FF00FF) * factor + 0x00800080;
    return (product + (product >> 8 & 0x00FF00FF)) >> 8 & 0x00FF00FF;
}

// Takes a pixel as one little-endian word. Premultiplied channels never carry into each other.
void by_hand(std::uint8_t* __restrict out, const std::uint8_t* front, const std::uint8_t* back, std::int64_t pixels) {
#pragma omp parallel for
    for (std::int64_t at = 0; at < pixels; ++at) {
        std::uint32_t top = 0, bottom = 0;
        std::memcpy(&top, front + 4 * at, 4);
        std::memcpy(&bottom, back + 4 * at, 4);
        const std::uint32_t clear = 255 - (top >> 24);
        top += scale_pair(bottom, clear) | scale_pair(bottom >> 8, clear) << 8;
        std::memcpy(out + 4 * at, &top, 4);
    }
}

Pixels random_layer(int pixels) {
    Pixels layer(pixels, 4);
    bench::fill_between(layer, 0, 256);
    for (int at = 0; at < pixels; ++at)
        for (int colour = 0; colour < 3; ++colour) layer(at, colour) = layer(at, colour) * layer(at, 3) / 255;
    return layer;
}

auto rgba(auto& pixels) { return ml::view<ml::dynamic_extent, 4>(pixels); }

} // namespace

int main() {
    const int pixels = 3840 * 2160;
    const Pixels front = random_layer(pixels), back = random_layer(pixels);
    Pixels out(pixels, 4), expected(pixels, 4);

    const auto ours = [&] { over(rgba(out), rgba(front), rgba(back)); };
    const auto peer = [&] { by_hand(expected.data(), front.data(), back.data(), out.extent(0)); };
    ours();
    peer();
    bench::require_close(out, expected, 0);
    bench::race(ours, peer);
}
