#include "compare.hpp"

#include <gallery/atax.hpp>
#include <gallery/bicg.hpp>
#include <gallery/gemver.hpp>
#include <gallery/gesummv.hpp>
#include <gallery/mvt.hpp>
#include <gallery/plain/vector_products.hpp>

namespace {

constexpr int sizes[] = {1, 5, 19, 601};

} // namespace

TEST_CASE("atax") {
    for (const int n : sizes) CHECK_KERNEL(atax, 1e-14, plain::atax_inputs(n + 2, n), unwritten(n));
}

TEST_CASE("bicg") {
    for (const int n : sizes) CHECK_KERNEL(bicg, 1e-14, plain::bicg_inputs(n + 2, n), unwritten(n + 2), unwritten(n));
}

TEST_CASE("mvt") {
    for (const int n : sizes) CHECK_KERNEL(mvt, 1e-14, plain::mvt_inputs(n));
}

TEST_CASE("gemver") {
    for (const int n : sizes) CHECK_KERNEL(gemver, 1e-14, plain::gemver_inputs(n));
}

TEST_CASE("gesummv") {
    for (const int n : sizes) CHECK_KERNEL(gesummv, 1e-14, plain::gesummv_inputs(n), unwritten(n));
}
