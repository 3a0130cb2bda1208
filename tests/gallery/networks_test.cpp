#include "compare.hpp"

#include <gallery/mlp.hpp>
#include <gallery/plain/networks.hpp>
#include <gallery/softmax.hpp>

TEST_CASE("softmax") {
    for (const int n : {1, 5, 19, 101})
        CHECK_KERNEL(softmax, 2e-6, plain::softmax_inputs(3, 5, n), unwritten<float>(3, 5, n, n));
}

TEST_CASE("mlp") {
    CHECK_KERNEL(mlp, 2e-6, plain::mlp_inputs(3, 5, 19, 7, 9), unwritten<float>(5, 9));
    CHECK_KERNEL(mlp, 1e-5, plain::mlp_inputs(3, 9, 1001, 301, 201), unwritten<float>(9, 201));
}
