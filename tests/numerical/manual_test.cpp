// The manual's page. It stands here to share the routines that the other tests compile.

#include "numerical/support.hpp"

namespace manual {

using namespace ml::indices;
using namespace support;

#include <numerical_library_1.inc>
#include <numerical_library_3.inc>

TEST_CASE("the page on the numerical library") {
    ml::tensor<double, 2> A(2, 2);
    A(0, 0) = A(1, 1) = 2, A(0, 1) = A(1, 0) = 1;
    // (5 + 1, 4; 4, 5 + 1) w = (10, 10)
    ml::tensor<double, 1> y = vector_of<double>({10.0 / 3, 10.0 / 3});
    CHECK(elements(ridge(A, y, 1.0)) == values{1, 1}.within(1e-14));
    y = vector_of<double>({0, 0});
    wander(y, 4, 2);
    CHECK(y(1) == ml::normal<double>(4, 0, 1) + ml::normal<double>(4, 1, 1));
    {
#include <numerical_library_2.inc>
        CHECK(elements(values) == support::values{1, 3}.within(1e-14));
        CHECK(vectors(0, 0) == doctest::Approx(-vectors(1, 0)));
    }
}

} // namespace manual
