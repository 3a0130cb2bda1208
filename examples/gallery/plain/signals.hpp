#pragma once

// Fourier transforms and filters, as plain loops.

#include "arrays.hpp"

#include <algorithm>
#include <complex>
#include <numbers>
#include <tuple>

namespace gallery::plain {

using complex_vector = memlet::tensor<complex, 1>;

inline auto stockham_fft_inputs(int64_t radix, int64_t stages) {
    int64_t size = 1;
    for (int64_t stage = 0; stage < stages; ++stage) size *= radix;
    const matrix parts = uniform{1}.array(size, 2);
    complex_vector x(size);
    for (int64_t n = 0; n < size; ++n) x(n) = {parts(n, 0), parts(n, 1)};
    return std::tuple{size, radix, stages, x, unwritten<complex>(size)};
}

inline complex root_of_unity(int64_t power, int64_t order) {
    return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(power) / static_cast<double>(order));
}

inline void stockham_fft(int64_t size, int64_t radix, int64_t stages, const complex_vector& x, complex_vector& y) {
    memlet::tensor<complex, 2> butterfly(radix, radix);
    for (int64_t j = 0; j < radix; ++j)
        for (int64_t k = 0; k < radix; ++k) butterfly(j, k) = root_of_unity(j * k, radix);
    memlet::tensor<complex, 2> twiddled(radix, size / radix);
    std::ranges::copy(x, y.begin());
    for (int64_t stage = 0, length = 1; stage < stages; ++stage, length *= radix) {
        const int64_t run = size / (length * radix);
        for (int64_t l = 0; l < length; ++l) {
            for (int64_t k = 0; k < radix; ++k) {
                const complex twiddle = root_of_unity(k * l, length * radix);
                for (int64_t m = 0; m < run; ++m) twiddled(k, l * run + m) = twiddle * y((l * radix + k) * run + m);
            }
        }
        for (int64_t j = 0; j < radix; ++j) {
            for (int64_t n = 0; n < length * run; ++n) {
                complex total = 0;
                for (int64_t k = 0; k < radix; ++k) total += butterfly(j, k) * twiddled(k, n);
                y(j * length * run + n) = total;
            }
        }
    }
}

inline auto fir_inputs(int64_t samples, int64_t taps) {
    return std::tuple{unwritten(std::max<int64_t>(samples - taps + 1, 0)), uniform{1}.array(samples),
                      uniform{2}.array(taps)};
}

inline void fir(int64_t& count, vector& out, const vector& samples, const vector& taps) {
    count = 0;
    for (int64_t t = taps.size() - 1; t < samples.size(); ++t) {
        double dot = 0;
        for (int64_t k = 0; k < taps.size(); ++k) dot += taps(k) * samples(t - k);
        out(count++) = dot;
    }
}

} // namespace gallery::plain
