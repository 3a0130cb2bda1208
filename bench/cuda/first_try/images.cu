// Kernels on images, written from the manual and not tuned.

#include "row.hpp"

#include <array>
#include <cstdint>
#include <tuple>
#include <vector>

namespace bench::gpu {
namespace {

using namespace first_try;
using namespace ml::indices;

constexpr auto window_sum(auto product) {
    auto a = ml::map(i, j, product);
    return ml::sum(k, l, a(i + k.in(-1, 2), j + l.in(-1, 2)));
}

/// Harris's measure of corners on the interior, from interleaved bytes.
constexpr auto harris = ml::kernel([](auto response, auto rgb) {
    auto g = ml::map(i, j,
                     (0.299 * ml::cast<float>(rgb(i, j, 0)) + 0.587 * ml::cast<float>(rgb(i, j, 1)) +
                      0.114 * ml::cast<float>(rgb(i, j, 2))) *
                         (1.0 / 255));
    auto dx = g(i - 1, j + 1) - g(i - 1, j - 1) + 2 * (g(i, j + 1) - g(i, j - 1)) + g(i + 1, j + 1) - g(i + 1, j - 1);
    auto dy = g(i + 1, j - 1) - g(i - 1, j - 1) + 2 * (g(i + 1, j) - g(i - 1, j)) + g(i + 1, j + 1) - g(i - 1, j + 1);
    auto xx = window_sum(dx * dx);
    auto yy = window_sum(dy * dy);
    auto xy = window_sum(dx * dy);
    response(i, j) = xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy);
});

sides harris_row(int height, int width) {
    // Products of several hundred cancel.
    return beside_torch("harris", harris, {1e-3}, std::tuple{ml::tensor<float, 2>(height, width)},
                        between<std::uint8_t>(0, 256, height, width, 3));
}

/// A network's input: interleaved bytes are resized bilinearly, normalised, and split into planes.
constexpr auto resize = ml::kernel([](auto out, auto rgb, auto mean, auto deviation) {
    auto source = [](auto at, auto from, auto to) {
        return ml::max((ml::cast<float>(at) + 0.5) * (ml::cast<float>(from) / ml::cast<float>(to)) - 0.5, 0);
    };
    auto y = source(i, rgb.extent(1), out.extent(2));
    auto x = source(j, rgb.extent(2), out.extent(3));
    auto top = ml::cast<int>(y);
    auto left = ml::cast<int>(x);
    auto down = y - top;
    auto right = x - left;
    auto in = ml::clamped(rgb);
    auto upper = (1 - right) * in(n, top, left, k) + right * in(n, top, left + 1, k);
    auto lower = (1 - right) * in(n, top + 1, left, k) + right * in(n, top + 1, left + 1, k);
    out(n, k, i, j) = ((1 - down) * upper + down * lower - mean(k)) / deviation(k);
});

sides resize_row(int images, int height, int width, int new_height, int new_width) {
    // A position beyond 1024 is rounded by 1e-4 of a pixel, and neighbours differ by up to 5.
    return beside_torch("resize", resize, {3e-3}, std::tuple{ml::tensor<float, 4>(images, 3, new_height, new_width)},
                        between<std::uint8_t>(0, 256, images, height, width, 3), between<float>(104, 124, 3),
                        between<float>(57, 59, 3));
}

constexpr auto bilateral = ml::kernel([](auto out, auto in) {
    auto neighbour = ml::clamped(in)(i + k.in(-2, 3), j + l.in(-2, 3));
    auto difference = neighbour - in(i, j);
    auto weight = ml::exp(-0.125 * ml::cast<float>(k * k + l * l) - 12.5 * difference * difference);
    out(i, j) = ml::sum(k, l, weight * neighbour) / ml::sum(k, l, weight);
});

sides bilateral_row(int height, int width) {
    return beside_torch("bilateral", bilateral, {1e-5}, std::tuple{ml::tensor<float, 2>(height, width)},
                        between<float>(0, 1, height, width));
}

/// Sharpens interleaved channels by their difference from a separable binomial blur.
constexpr auto unsharp_mask = ml::kernel([](auto out, auto in) {
    auto tap = ml::table(std::array<float, 7>{1 / 64.F, 6 / 64.F, 15 / 64.F, 20 / 64.F, 15 / 64.F, 6 / 64.F, 1 / 64.F});
    auto across = ml::map(i, j, k, ml::sum(l, tap(l) * ml::clamped(in)(i, j + l - 3, k)));
    auto blurred = ml::sum(l, tap(l) * ml::clamped(across)(i + l - 3, j, k));
    out(i, j, k) = ml::clamp(in(i, j, k) + 0.8 * (in(i, j, k) - blurred), 0, 1);
});

sides unsharp_mask_row(int height, int width) {
    return beside_torch("unsharp_mask", unsharp_mask, {1e-5}, std::tuple{ml::tensor<float, 3>(height, width, 3)},
                        between<float>(0, 1, height, width, 3));
}

} // namespace

void add_first_try_images(std::vector<comparison>& rows) {
    rows.push_back(row("Harris corners, 4000 x 6001 x 3 bytes", [] { return harris_row(4000, 6001); }));
    rows.push_back(row("resize, 32 of 720p to 383 x 681", [] { return resize_row(32, 720, 1280, 383, 681); }));
    rows.push_back(row("bilateral filter, 5 x 5, 3001 x 4000", [] { return bilateral_row(3001, 4000); }));
    rows.push_back(row("unsharp mask, 2667 x 4000 x 3", [] { return unsharp_mask_row(2667, 4000); }));
}

} // namespace bench::gpu
