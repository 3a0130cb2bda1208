#include "compare.hpp"

#include <gallery/arc_distance.hpp>
#include <gallery/go_fast.hpp>
#include <gallery/mandelbrot1.hpp>
#include <gallery/mlp.hpp>
#include <gallery/plain/networks.hpp>
#include <gallery/plain/pointwise.hpp>
#include <gallery/softmax.hpp>

TEST_CASE("softmax") {
    for (const int n : {1, 5, 19, 101})
        CHECK_KERNEL(softmax, 2e-6, plain::softmax_inputs(3, 5, n), unwritten<float>(3, 5, n, n));
}

TEST_CASE("mlp") {
    CHECK_KERNEL(mlp, 2e-6, plain::mlp_inputs(3, 5, 19, 7, 9), unwritten<float>(5, 9));
    CHECK_KERNEL(mlp, 1e-5, plain::mlp_inputs(3, 9, 1001, 301, 201), unwritten<float>(9, 201));
}

TEST_CASE("arc_distance") {
    for (const int n : {1, 19, 20001}) CHECK_KERNEL(arc_distance, 1e-14, plain::arc_distance_inputs(n), unwritten(n));
}

TEST_CASE("go_fast") {
    for (const int n : {1, 19, 501}) CHECK_KERNEL(go_fast, 1e-14, plain::go_fast_inputs(n), unwritten(n, n));
}

TEST_CASE("mandelbrot1") {
    // Few iterations, because each may multiply a rounding error by four.
    for (const int n : {1, 19, 151})
        CHECK_KERNEL(mandelbrot1, 1e-10, plain::mandelbrot1_inputs(n + 4, n, 13), unwritten<plain::complex>(n, n + 4),
                     unwritten<std::int64_t>(n, n + 4));
}
