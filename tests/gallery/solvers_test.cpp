#include "compare.hpp"

#include <gallery/adi.hpp>
#include <gallery/cholesky.hpp>
#include <gallery/plain/solvers.hpp>
#include <gallery/trisolv.hpp>
#include <gallery/vadv.hpp>

TEST_CASE("cholesky") {
    for (const int n : {1, 5, 19, 101}) CHECK_KERNEL(cholesky, 1e-14, plain::cholesky_inputs(n));
}

TEST_CASE("trisolv") {
    for (const int n : {1, 5, 8, 9, 19, 301, 1501}) CHECK_KERNEL(trisolv, 1e-14, plain::trisolv_inputs(n));
}

TEST_CASE("vadv") {
    CHECK_KERNEL(vadv, 1e-14, plain::vadv_inputs(1, 1, 2));
    CHECK_KERNEL(vadv, 1e-14, plain::vadv_inputs(5, 131, 7));
    CHECK_KERNEL(vadv, 1e-14, plain::vadv_inputs(45, 41, 43));
}

TEST_CASE("adi") {
    CHECK_KERNEL(adi, 1e-14, plain::adi_inputs(2, 3));
    CHECK_KERNEL(adi, 1e-12, plain::adi_inputs(3, 7));
    CHECK_KERNEL(adi, 1e-12, plain::adi_inputs(401, 19));
    CHECK_KERNEL(adi, 1e-9, plain::adi_inputs(2, 301));
}
