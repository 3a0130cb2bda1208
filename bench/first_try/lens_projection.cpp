// Photogrammetry: the pixel at which a calibrated camera sees each point of a cloud, with Brown and Conrady's radial
// and tangential distortion.

#include "trial.hpp"

#include <cstdint>

namespace {

using namespace ml::indices;

struct Camera {
    float rotation[3][3], shift[3], focal[2], centre[2], radial[3], tangential[2];
};

constexpr auto project = ml::kernel([](auto pixel, auto point, auto rotation, auto shift, auto focal, auto centre,
                                       auto radial, auto tangential) {
    auto seen = ml::map(p, i, ml::sum(k, rotation(i, k) * point(p, k)) + shift(i));
    auto inverse_depth = 1 / seen(p, 2);
    auto x = seen(p, 0) * inverse_depth, y = seen(p, 1) * inverse_depth;
    auto r2 = x * x + y * y;
    auto gain = 1 + r2 * (radial(0) + r2 * (radial(1) + r2 * radial(2))) + 2 * (tangential(0) * y + tangential(1) * x);
    pixel(p, 0) = focal(0) * (x * gain + tangential(1) * r2) + centre(0);
    pixel(p, 1) = focal(1) * (y * gain + tangential(0) * r2) + centre(1);
});

void by_hand(float* __restrict pixel, const float* point, std::int64_t points, Camera camera) {
#pragma omp parallel for simd firstprivate(camera)
    for (std::int64_t at = 0; at < points; ++at) {
        const auto& [rotation, shift, focal, centre, radial, tangential] = camera;
        const float a = point[3 * at], b = point[3 * at + 1], c = point[3 * at + 2];
        const float inverse_depth = 1 / (rotation[2][0] * a + rotation[2][1] * b + rotation[2][2] * c + shift[2]);
        const float x = (rotation[0][0] * a + rotation[0][1] * b + rotation[0][2] * c + shift[0]) * inverse_depth;
        const float y = (rotation[1][0] * a + rotation[1][1] * b + rotation[1][2] * c + shift[1]) * inverse_depth;
        const float r2 = x * x + y * y;
        const float gain =
            1 + r2 * (radial[0] + r2 * (radial[1] + r2 * radial[2])) + 2 * (tangential[0] * y + tangential[1] * x);
        pixel[2 * at] = focal[0] * (x * gain + tangential[1] * r2) + centre[0];
        pixel[2 * at + 1] = focal[1] * (y * gain + tangential[0] * r2) + centre[1];
    }
}

} // namespace

int main() {
    const int points = 4'000'000;
    const Camera camera{.rotation = {{0.36F, 0.48F, -0.8F}, {-0.8F, 0.6F, 0}, {0.48F, 0.64F, 0.6F}},
                        .shift = {0.1F, -0.2F, 9},
                        .focal = {1400, 1395},
                        .centre = {960, 540},
                        .radial = {-0.28F, 0.07F, -0.004F},
                        .tangential = {2e-4F, -3e-4F}};
    ml::tensor<float, 2> cloud(points, 3), pixels(points, 2), expected(points, 2);
    bench::fill_randomly(cloud);

    const auto ours = [&] {
        project(ml::view<ml::dynamic_extent, 2>(pixels), ml::view<ml::dynamic_extent, 3>(cloud), camera.rotation,
                camera.shift, camera.focal, camera.centre, camera.radial, camera.tangential);
    };
    const auto peer = [&] { by_hand(expected.data(), cloud.data(), cloud.extent(0), camera); };
    ours();
    peer();
    bench::require_close(pixels, expected, 1e-5, 1000);
    bench::race(ours, peer);
}
