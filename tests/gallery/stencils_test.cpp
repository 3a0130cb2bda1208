#include "compare.hpp"

#include <gallery/fdtd_2d.hpp>
#include <gallery/hdiff.hpp>
#include <gallery/heat_3d.hpp>
#include <gallery/jacobi_2d.hpp>
#include <gallery/plain/stencils.hpp>

TEST_CASE("jacobi_2d") {
    for (const int n : {1, 3, 19, 301}) CHECK_KERNEL(jacobi_2d, 1e-14, plain::jacobi_2d_inputs(4, n));
}

TEST_CASE("heat_3d") {
    for (const int n : {1, 3, 13, 45}) CHECK_KERNEL(heat_3d, 1e-14, plain::heat_3d_inputs(4, n));
}

TEST_CASE("fdtd_2d") {
    for (const int n : {1, 5, 19, 301}) CHECK_KERNEL(fdtd_2d, 1e-14, plain::fdtd_2d_inputs(3, n, n + 2));
}

TEST_CASE("hdiff") {
    CHECK_KERNEL(hdiff, 1e-14, plain::hdiff_inputs(1, 1, 1));
    CHECK_KERNEL(hdiff, 1e-14, plain::hdiff_inputs(5, 7, 19));
    CHECK_KERNEL(hdiff, 1e-14, plain::hdiff_inputs(45, 41, 43));

    auto [in, out, coeff] = plain::hdiff_inputs(128, 128, 160);
    const auto cost = gallery::hdiff.on(memlet::host{.threads = 2}).cost(in, out, coeff);
    CHECK(cost.workspace_bytes < out.size() * 8 / 10);
}
