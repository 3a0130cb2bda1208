// Astronomy: the Lomb-Scargle periodogram of an unevenly sampled light curve.

#include "trial.hpp"

namespace {

using namespace ml::indices;

constexpr auto periodogram = ml::kernel([](auto power, auto omega, auto time, auto flux) {
    auto c = ml::cos(omega(i) * time(j));
    auto s = ml::sin(omega(i) * time(j));
    auto yc = ml::sum(j, flux(j) * c);
    auto ys = ml::sum(j, flux(j) * s);
    auto cc = ml::sum(j, c * c);
    auto cs = ml::sum(j, c * s);
    auto ss = time.extent(0) - cc;
    power(i) = (ss * yc * yc + cc * ys * ys - 2 * cs * yc * ys) / (2 * (cc * ss - cs * cs));
});

void by_hand(double* __restrict power, const double* omega, const double* time, const double* flux, int frequencies,
             int samples) {
#pragma omp parallel for
    for (int at = 0; at < frequencies; ++at) {
        double yc = 0, ys = 0, cc = 0, cs = 0;
#pragma omp simd reduction(+ : yc, ys, cc, cs)
        for (int t = 0; t < samples; ++t) {
            // With one argument for both, GCC would call the scalar sincos.
            const double phase = omega[at] * time[t], s = sin(phase), c = sin(phase + 1.5707963267948966);
            yc += flux[t] * c;
            ys += flux[t] * s;
            cc += c * c;
            cs += c * s;
        }
        const double ss = samples - cc;
        power[at] = (ss * yc * yc + cc * ys * ys - 2 * cs * yc * ys) / (2 * (cc * ss - cs * cs));
    }
}

} // namespace

int main() {
    const int frequencies = 5000, samples = 800;
    std::vector<double> omega(frequencies), time(samples), flux(samples), power(frequencies), expected(frequencies);
    bench::fill_between(omega, 0.05, 30);
    bench::fill_between(time, 0, 1000);
    bench::fill_between(flux, -1, 1);

    const auto ours = [&] { periodogram(power, omega, time, flux); };
    const auto peer = [&] { by_hand(expected.data(), omega.data(), time.data(), flux.data(), frequencies, samples); };
    ours();
    peer();
    bench::require_close(power, expected, 1e-8);
    bench::race(ours, peer);
}
