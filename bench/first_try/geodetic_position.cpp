// Geodesy: latitude, longitude and height on the WGS 84 ellipsoid from Earth-centred points, by Bowring's formula.

#include "trial.hpp"

namespace {

using namespace ml::indices;

constexpr double major = 6378137, minor = 6356752.314245;
constexpr double first_e2 = 1 - minor * minor / (major * major), second_e2 = major * major / (minor * minor) - 1;

constexpr auto convert = ml::kernel([](auto latitude, auto longitude, auto height, auto x, auto y, auto z) {
    auto axial = ml::hypot(x, y);
    auto reduced = ml::atan2(z * major, axial * minor);
    latitude = ml::atan2(z + second_e2 * minor * ml::pow(ml::sin(reduced), 3),
                         axial - first_e2 * major * ml::pow(ml::cos(reduced), 3));
    longitude = ml::atan2(y, x);
    auto s = ml::sin(latitude);
    height = axial * ml::cos(latitude) + z * s - major * ml::sqrt(1 - first_e2 * s * s);
});

// With one argument for a sine and a cosine, GCC would call the scalar sincos.
inline double cosine(double angle) { return sin(angle + 1.5707963267948966); }

void by_hand(double* __restrict latitude, double* __restrict longitude, double* __restrict height, const double* x,
             const double* y, const double* z, int points) {
#pragma omp parallel for simd
    for (int at = 0; at < points; ++at) {
        const double axial = std::sqrt(x[at] * x[at] + y[at] * y[at]), reduced = atan2(z[at] * major, axial * minor);
        const double up = sin(reduced), out = cosine(reduced);
        const double angle =
                         atan2(z[at] + second_e2 * minor * up * up * up, axial - first_e2 * major * out * out * out),
                     s = sin(angle);
        latitude[at] = angle;
        longitude[at] = atan2(y[at], x[at]);
        height[at] = axial * cosine(angle) + z[at] * s - major * std::sqrt(1 - first_e2 * s * s);
    }
}

} // namespace

int main() {
    const int points = 500000;
    std::vector<double> x(points), y(points), z(points), latitude(points), longitude(points), height(points);
    std::vector<double> expected_latitude(points), expected_longitude(points), expected_height(points);
    bench::fill_between(x, 4.10e6, 4.11e6);
    bench::fill_between(y, 0.60e6, 0.61e6);
    bench::fill_between(z, 4.83e6, 4.84e6);

    const auto ours = [&] { convert(latitude, longitude, height, x, y, z); };
    const auto peer = [&] {
        by_hand(expected_latitude.data(), expected_longitude.data(), expected_height.data(), x.data(), y.data(),
                z.data(), points);
    };
    ours();
    peer();
    bench::require_close(latitude, expected_latitude, 1e-13);
    bench::require_close(longitude, expected_longitude, 1e-13);
    bench::require_close(height, expected_height, 1e-7);
    bench::race(ours, peer);
}
