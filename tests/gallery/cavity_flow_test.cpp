#include "compare.hpp"

#include <gallery/cavity_flow.hpp>
#include <gallery/plain/cavity_flow.hpp>

TEST_CASE("cavity_flow") {
    CHECK_KERNEL(cavity_flow, 1e-13, plain::cavity_flow_inputs(3, 3, 1, 1));
    CHECK_KERNEL(cavity_flow, 1e-13, plain::cavity_flow_inputs(7, 19, 4, 3, 1.3, 0.07));
    CHECK_KERNEL(cavity_flow, 1e-13, plain::cavity_flow_inputs(251, 231, 2, 3));
}
