// The page on gradients.

#include "docs/support.hpp"

#include <cmath>
#include <concepts>

#include <gradients_1.inc>
#include <gradients_4.inc>

TEST_CASE("gradients") {
    // The errors are 1 and 3.
    matrix X = matrix_of(2, 2, {1, 0, 1, 2});
    floats W = vector_of({1, 2}), Y = vector_of({0, 2}), V = vector_of({0, 1});
#include <gradients_2.inc>
#include <gradients_3.inc>
    CHECK(value == 5);
    CHECK(values{dw(0), dw(1), dw2(1), dx(1, 1), curvature(0), curvature(1)} == values{4, 6, 6, 6, 2, 4});
    // After the step of training they are 0.6 and 1.4.
    CHECK(elements(W) == values{0.6, 1.4}.within(1e-6));
    CHECK(elements(slope) == values{2, 2.8}.within(1e-6));
    CHECK(elements(ml::grad(smooth_total)(V)) == values{0.5, 1 / (1 + std::exp(-1.0))}.within(1e-6));
}
