#include "compare.hpp"

#include <gallery/azimint_hist.hpp>
#include <gallery/fir.hpp>
#include <gallery/floyd_warshall.hpp>
#include <gallery/plain/irregular.hpp>
#include <gallery/plain/signals.hpp>
#include <gallery/spmv.hpp>
#include <gallery/stockham_fft.hpp>

TEST_CASE("spmv") {
    CHECK_KERNEL(spmv, 1e-14, plain::spmv_inputs(3, 5, 0), unwritten(3));
    CHECK_KERNEL(spmv, 1e-14, plain::spmv_inputs(19, 7, 23), unwritten(19));
    CHECK_KERNEL(spmv, 1e-14, plain::spmv_inputs(5, 101, 301), unwritten(5));
    CHECK_KERNEL(spmv, 1e-14, plain::spmv_inputs(40001, 30001, 200001), unwritten(40001));
}

TEST_CASE("azimint_hist") {
    CHECK_KERNEL(azimint_hist, 1e-14, plain::azimint_hist_inputs(5, 19), unwritten(19)); // most rings are empty
    CHECK_KERNEL(azimint_hist, 1e-14, plain::azimint_hist_inputs(101, 7), unwritten(7));
    CHECK_KERNEL(azimint_hist, 1e-13, plain::azimint_hist_inputs(200001, 101), unwritten(101));
}

TEST_CASE("floyd_warshall") {
    for (const int n : {1, 5, 19, 301}) CHECK_KERNEL(floyd_warshall, 0, plain::floyd_warshall_inputs(n));
}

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
