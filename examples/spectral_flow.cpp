// Solves the Navier-Stokes equations on a periodic square by the pseudo-spectral method. It first checks itself against
// the Taylor-Green vortex, whose course is known, and then lets two layers of shear roll up.
//
//   spectral_flow [POINTS [PICTURE.ppm]]
//
// The time loop draws the vorticity into the picture as it goes.

#include <memlet/fft.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <fstream>
#include <numbers>
#include <stdexcept>
#include <string>

namespace {

namespace ml = memlet;
using namespace ml::indices;
using field = ml::tensor<double, 2>;

constexpr auto plane = ml::axis<0, 1>;

/// How fast the spectrum of the vorticity changes, in a wind along the first axis.
constexpr auto tendency = ml::kernel([](auto spectrum, auto viscosity, auto wind) {
    auto points = spectrum.extent(0);
    auto kx = ml::where(2 * i <= points, i, i - points);
    auto square = kx * kx + j * j;
    auto slope = [&](auto factor) {
        return ml::irfft(plane, ml::map(i, j, ml::complex(0, factor) * spectrum(i, j)), points);
    };
    auto inverse = 1.0 / ml::max(1, square);
    auto carried = ml::rfft(plane, (wind + slope(j * inverse)) * slope(kx) - slope(kx * inverse) * slope(j));
    // The products alias into the upper third of the frequencies.
    auto is_resolved = 3 * ml::abs(kx) < points && 3 * j < points;
    return ml::map(i, j, ml::where(is_resolved, -carried(i, j), 0) - viscosity * square * spectrum(i, j));
});

/// By Williamson's Runge-Kutta method of third order. `observe` sees the vorticity after every hundredth step, and the
/// last.
constexpr auto advance = ml::kernel([](auto vorticity, auto viscosity, auto wind, auto dt, auto steps, auto observe) {
    auto kept = ml::table(std::array{0.0, -5.0 / 9, -153.0 / 128});
    auto added = ml::table(std::array{1.0 / 3, 15.0 / 16, 8.0 / 15});
    auto spectrum = ml::let(ml::rfft(plane, vorticity));
    auto change = ml::zeros_like(spectrum);
    ml::loop(1, steps + 1, [&](auto step) {
        ml::loop(0, steps.constant(3), [&](auto stage) {
            change = kept(stage) * change + dt * tendency(spectrum, viscosity, wind);
            spectrum += added(stage) * change;
        });
        ml::when(step % 100 == 0 || step == steps, [&] {
            vorticity = ml::irfft(plane, spectrum, vorticity.extent(1));
            observe(vorticity, step * dt);
        });
    });
});

template <class Function> field sampled(int points, const Function& at) {
    field values(points, points);
    for (int r = 0; r < points; ++r)
        for (int c = 0; c < points; ++c)
            values(r, c) = at(2 * std::numbers::pi * r / points, 2 * std::numbers::pi * c / points);
    return values;
}

/// Red where the flow turns one way, and blue where it turns the other.
void write_picture(const std::string& path, ml::array_view<const double, 2, ml::layout::strided> vorticity) {
    std::ofstream file(path, std::ios::binary);
    file << "P6\n" << vorticity.extent(0) << ' ' << vorticity.extent(1) << "\n255\n";
    for (std::int64_t y = 0; y < vorticity.extent(1); ++y) {
        for (std::int64_t x = 0; x < vorticity.extent(0); ++x) {
            const double turn = std::clamp(vorticity(x, y) / 4, -1.0, 1.0);
            for (const double fading : {std::max(-turn, 0.0), std::abs(turn), std::max(turn, 0.0)})
                file.put(static_cast<char>(static_cast<int>(255 * (1 - fading))));
        }
    }
    if (!file.flush()) throw std::runtime_error(path + " cannot be written");
}

void simulate(int points, const std::string& picture) {
    bool draws = false;
    const auto observe = [&](auto vorticity, double time) {
        if (!draws) return;
        write_picture(picture, vorticity);
        std::printf("drew the flow at time %.2f\n", time);
    };

    // The vortex keeps its shape, while the wind carries it and the viscosity wears it down.
    const auto vortex = [](double time) {
        return sampled(32, [=](double x, double y) {
            return std::exp(-0.13 * time) * std::sin(2 * (x - (0.5 * time))) * std::sin(3 * y);
        });
    };
    field found = vortex(0);
    advance(found, 0.01, 0.5, 0.005, 200, observe);
    const field known = vortex(1);
    double error = 0;
    for (std::int64_t at = 0; at < known.size(); ++at)
        error = std::max(error, std::abs(found.data()[at] - known.data()[at]));
    std::printf("the Taylor-Green vortex is off by %.1e\n", error);
    if (!(error < 1e-7)) throw std::runtime_error("that is too much");

    field layers = sampled(points, [](double x, double y) {
        const auto sheet = [y](double height) {
            return 4 / std::pow(std::cosh(4 * (y - (height * std::numbers::pi))), 2);
        };
        return sheet(1.5) - sheet(0.5) + (0.05 * std::cos(x));
    });
    draws = true;
    advance(layers, 0.1 / points, 0.0, 1.0 / points, 10 * points, observe);
    std::printf("The picture is %s.\n", picture.c_str());
}

} // namespace

int main(int argc, char** argv) {
    const std::string count = argc > 1 ? argv[1] : "256";
    if (argc > 3 || count.empty() || count.size() > 4 || count.find_first_not_of("0123456789") != std::string::npos ||
        std::stoi(count) < 16) {
        std::fprintf(stderr, "usage: spectral_flow [POINTS [PICTURE.ppm]], with 16 to 9999 points\n");
        return 2;
    }
    try {
        simulate(std::stoi(count), argc > 2 ? argv[2] : "spectral_flow.ppm");
    } catch (const std::exception& failure) {
        std::fprintf(stderr, "spectral_flow: %s\n", failure.what());
        return 1;
    }
}
