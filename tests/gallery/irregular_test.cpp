#include "compare.hpp"

#include <gallery/azimint_hist.hpp>
#include <gallery/floyd_warshall.hpp>
#include <gallery/plain/irregular.hpp>
#include <gallery/spmv.hpp>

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
