// Audio: mel-frequency cepstral coefficients, from the complex spectra of frames.

#include "trial.hpp"

#include <cblas.h>
#include <complex>

namespace {

using namespace ml::indices;

constexpr int frames = 6000, bins = 257, bands = 40, coefficients = 13;

constexpr auto cepstrum = ml::kernel([](auto out, auto spectrum, auto filters, auto cosines) {
    auto re = ml::real(spectrum(i, k));
    auto im = ml::imag(spectrum(i, k));
    auto energy = ml::sum(k, (re * re + im * im) * filters(m, k));
    out(i, j) = ml::sum(m, ml::log(energy + 1e-6) * cosines(j, m));
});

void by_hand(float* __restrict out, const std::complex<float>* spectrum, const float* filters, const float* cosines) {
    constexpr int block = 60;
#pragma omp parallel for
    for (int first = 0; first < frames; first += block) {
        float power[block * bins], energy[block * bands];
        const auto* parts = reinterpret_cast<const float*>(spectrum + first * bins);
#pragma omp simd
        for (int at = 0; at < block * bins; ++at)
            power[at] = parts[2 * at] * parts[2 * at] + parts[2 * at + 1] * parts[2 * at + 1];
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, block, bands, bins, 1, power, bins, filters, bins, 0,
                    energy, bands);
#pragma omp simd
        for (int at = 0; at < block * bands; ++at) energy[at] = logf(energy[at] + 1e-6F);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, block, coefficients, bands, 1, energy, bands, cosines,
                    bands, 0, out + first * coefficients, coefficients);
    }
}

} // namespace

int main() {
    ml::tensor<std::complex<float>, 2> spectrum(frames, bins);
    ml::tensor<float, 2> filters(bands, bins), cosines(coefficients, bands), out(frames, coefficients),
        expected(frames, coefficients);
    std::vector<float> parts(2 * spectrum.size());
    bench::fill_between(parts, -1, 1);
    for (int at = 0; at < frames * bins; ++at) spectrum.data()[at] = {parts[2 * at], parts[2 * at + 1]};
    bench::fill_between(filters, 0, 0.1);
    bench::fill_between(cosines, -0.2, 0.2);

    const auto ours = [&] { cepstrum(out, spectrum, filters, cosines); };
    const auto peer = [&] { by_hand(expected.data(), spectrum.data(), filters.data(), cosines.data()); };
    ours();
    peer();
    bench::require_close(out, expected, 1e-4);
    bench::race(ours, peer);
}
