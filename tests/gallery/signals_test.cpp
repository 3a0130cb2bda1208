#include "compare.hpp"

#include <gallery/fir.hpp>
#include <gallery/plain/signals.hpp>
#include <gallery/stockham_fft.hpp>

TEST_CASE("stockham_fft") {
    CHECK_KERNEL(stockham_fft, 1e-14, plain::stockham_fft_inputs(7, 1));
    CHECK_KERNEL(stockham_fft, 1e-14, plain::stockham_fft_inputs(3, 3));
    CHECK_KERNEL(stockham_fft, 1e-14, plain::stockham_fft_inputs(2, 15));
}

TEST_CASE("stockham_fft: the plain loops give the Fourier transform") {
    auto [size, radix, stages, x, y] = plain::stockham_fft_inputs(3, 3);
    plain::stockham_fft(size, radix, stages, x, y);
    plain::complex_vector by_definition(size);
    for (int k = 0; k < size; ++k)
        for (int n = 0; n < size; ++n) by_definition(k) += x(n) * plain::root_of_unity(k * n % size, size);
    CHECK(compare::error_in(y, by_definition) <= 1e-14);
}

TEST_CASE("fir") {
    for (const int samples : {0, 3, 5, 101})
        for (const int taps : {1, 5, 19}) CHECK_KERNEL(fir, 1e-14, plain::fir_inputs(samples, taps), std::int64_t{-1});
}
