#include "compare.hpp"

#include <gallery/cavity_flow.hpp>
#include <gallery/nbody.hpp>
#include <gallery/plain/cavity_flow.hpp>
#include <gallery/plain/nbody.hpp>

TEST_CASE("cavity_flow") {
    CHECK_KERNEL(cavity_flow, 1e-13, plain::cavity_flow_inputs(3, 3, 1, 1));
    CHECK_KERNEL(cavity_flow, 1e-13, plain::cavity_flow_inputs(7, 19, 4, 3, 1.3, 0.07));
    CHECK_KERNEL(cavity_flow, 1e-13, plain::cavity_flow_inputs(251, 231, 2, 3));
}

TEST_CASE("nbody") {
    for (const int bodies : {3, 19, 201})
        CHECK_KERNEL(nbody, 1e-13, plain::nbody_inputs(bodies, 4, 0.01, 0.1, 1.3), unwritten(5), unwritten(5));
}

TEST_CASE("nbody: without softening, bodies in one place do not attract each other") {
    auto inputs = plain::nbody_inputs(7, 1, 0.01, 0);
    auto& pos = std::get<1>(inputs);
    for (int k = 0; k < 3; ++k) pos(4, k) = pos(2, k);
    CHECK_KERNEL(nbody, 1e-11, inputs, unwritten(2), unwritten(2));
}
