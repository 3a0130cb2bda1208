#include "compare.hpp"

#include <gallery/atax.hpp>
#include <gallery/bicg.hpp>
#include <gallery/covariance.hpp>
#include <gallery/doitgen.hpp>
#include <gallery/gemm.hpp>
#include <gallery/gemver.hpp>
#include <gallery/gesummv.hpp>
#include <gallery/k2mm.hpp>
#include <gallery/k3mm.hpp>
#include <gallery/mvt.hpp>
#include <gallery/plain/matrix_products.hpp>
#include <gallery/plain/vector_products.hpp>
#include <gallery/syrk.hpp>

TEST_CASE("gemm") {
    CHECK_KERNEL(gemm, 1e-14, plain::gemm_inputs(1, 1, 1));
    CHECK_KERNEL(gemm, 1e-14, plain::gemm_inputs(5, 19, 7));
    CHECK_KERNEL(gemm, 1e-14, plain::gemm_inputs(131, 151, 171));
}

TEST_CASE("k2mm") {
    CHECK_KERNEL(k2mm, 1e-14, plain::k2mm_inputs(5, 7, 9, 19));
    CHECK_KERNEL(k2mm, 1e-14, plain::k2mm_inputs(101, 111, 121, 131));
}

TEST_CASE("k3mm") {
    CHECK_KERNEL(k3mm, 1e-14, plain::k3mm_inputs(5, 7, 9, 19, 3), unwritten(5, 19));
    CHECK_KERNEL(k3mm, 1e-14, plain::k3mm_inputs(101, 111, 121, 131, 141), unwritten(101, 131));
}

TEST_CASE("doitgen") {
    CHECK_KERNEL(doitgen, 1e-14, plain::doitgen_inputs(3, 5, 19));
    CHECK_KERNEL(doitgen, 1e-14, plain::doitgen_inputs(21, 23, 67));
}

TEST_CASE("syrk") {
    for (const int n : {1, 19, 151}) CHECK_KERNEL(syrk, 1e-14, plain::syrk_inputs(n + 6, n));
}

TEST_CASE("covariance") {
    for (const int m : {1, 19, 151})
        CHECK_KERNEL(covariance, 1e-14, plain::covariance_inputs(m, m + 6), unwritten(m, m));
}

TEST_CASE("atax") {
    for (const int n : {1, 5, 19, 601}) CHECK_KERNEL(atax, 1e-14, plain::atax_inputs(n + 2, n), unwritten(n));
}

TEST_CASE("bicg") {
    for (const int n : {1, 5, 19, 601})
        CHECK_KERNEL(bicg, 1e-14, plain::bicg_inputs(n + 2, n), unwritten(n + 2), unwritten(n));
}

TEST_CASE("mvt") {
    for (const int n : {1, 5, 19, 601}) CHECK_KERNEL(mvt, 1e-14, plain::mvt_inputs(n));
}

TEST_CASE("gemver") {
    for (const int n : {1, 5, 19, 601}) CHECK_KERNEL(gemver, 1e-14, plain::gemver_inputs(n));
}

TEST_CASE("gesummv") {
    for (const int n : {1, 5, 19, 601}) CHECK_KERNEL(gesummv, 1e-14, plain::gesummv_inputs(n), unwritten(n));
}
