// The whole gallery, each kernel at two sizes.

#include "export/dace/cases.hpp"

#include <gallery/adi.hpp>
#include <gallery/arc_distance.hpp>
#include <gallery/atax.hpp>
#include <gallery/azimint_hist.hpp>
#include <gallery/bicg.hpp>
#include <gallery/cavity_flow.hpp>
#include <gallery/cholesky.hpp>
#include <gallery/covariance.hpp>
#include <gallery/doitgen.hpp>
#include <gallery/fdtd_2d.hpp>
#include <gallery/fir.hpp>
#include <gallery/floyd_warshall.hpp>
#include <gallery/gemm.hpp>
#include <gallery/gemver.hpp>
#include <gallery/gesummv.hpp>
#include <gallery/go_fast.hpp>
#include <gallery/hdiff.hpp>
#include <gallery/heat_3d.hpp>
#include <gallery/jacobi_2d.hpp>
#include <gallery/k2mm.hpp>
#include <gallery/k3mm.hpp>
#include <gallery/mandelbrot1.hpp>
#include <gallery/mlp.hpp>
#include <gallery/mvt.hpp>
#include <gallery/nbody.hpp>
#include <gallery/plain/cavity_flow.hpp>
#include <gallery/plain/irregular.hpp>
#include <gallery/plain/matrix_products.hpp>
#include <gallery/plain/nbody.hpp>
#include <gallery/plain/networks.hpp>
#include <gallery/plain/pointwise.hpp>
#include <gallery/plain/signals.hpp>
#include <gallery/plain/solvers.hpp>
#include <gallery/plain/stencils.hpp>
#include <gallery/plain/vector_products.hpp>
#include <gallery/softmax.hpp>
#include <gallery/spmv.hpp>
#include <gallery/stockham_fft.hpp>
#include <gallery/syrk.hpp>
#include <gallery/trisolv.hpp>
#include <gallery/vadv.hpp>

#include <doctest/doctest.h>

#define WRITE_CASE(name, first, second)                                                                                \
    memlet::testing::write_case("gallery_" #name, gallery::name, gallery::plain::name##_inputs first,                  \
                                gallery::plain::name##_inputs second)

TEST_CASE("the gallery") {
    WRITE_CASE(adi, (3, 7), (2, 3));
    WRITE_CASE(arc_distance, (19), (1));
    WRITE_CASE(atax, (21, 19), (3, 1));
    WRITE_CASE(azimint_hist, (101, 7), (5, 19));
    WRITE_CASE(bicg, (21, 19), (3, 1));
    WRITE_CASE(cavity_flow, (7, 19, 4, 3), (3, 3, 1, 1));
    WRITE_CASE(cholesky, (19), (1));
    WRITE_CASE(covariance, (19, 25), (1, 7));
    WRITE_CASE(doitgen, (3, 5, 19), (2, 1, 4));
    WRITE_CASE(fdtd_2d, (3, 19, 21), (2, 1, 3));
    WRITE_CASE(fir, (101, 5), (3, 19));
    WRITE_CASE(floyd_warshall, (19), (1));
    WRITE_CASE(gemm, (5, 19, 7), (1, 1, 1));
    WRITE_CASE(gemver, (19), (1));
    WRITE_CASE(gesummv, (19), (1));
    WRITE_CASE(go_fast, (19), (1));
    WRITE_CASE(hdiff, (5, 7, 19), (1, 1, 1));
    WRITE_CASE(heat_3d, (4, 13), (2, 1));
    WRITE_CASE(jacobi_2d, (4, 19), (2, 1));
    WRITE_CASE(k2mm, (5, 7, 9, 19), (2, 3, 1, 4));
    WRITE_CASE(k3mm, (5, 7, 9, 19, 3), (1, 2, 3, 4, 5));
    WRITE_CASE(mandelbrot1, (23, 19, 13), (5, 2, 3));
    WRITE_CASE(mlp, (3, 5, 19, 7, 9), (2, 1, 3, 4, 5));
    WRITE_CASE(mvt, (19), (1));
    WRITE_CASE(nbody, (19, 4, 0.01, 0.1, 1.3), (3, 2, 0.01, 0.1, 1.3));
    WRITE_CASE(softmax, (3, 5, 19), (1, 2, 1));
    WRITE_CASE(spmv, (19, 7, 23), (3, 5, 0));
    WRITE_CASE(stockham_fft, (3, 3), (7, 1));
    WRITE_CASE(syrk, (25, 19), (7, 1));
    WRITE_CASE(trisolv, (19), (1));
    WRITE_CASE(vadv, (5, 11, 7), (1, 1, 2));
}
