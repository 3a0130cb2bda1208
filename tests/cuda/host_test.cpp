#include "support.hpp"

using namespace support;

TEST_CASE("a file that nvcc compiles can run a kernel on the host's vectors") {
    constexpr auto square = ml::kernel([](auto y, auto x) { y = x * x + 1; });
    const floats x = sample(1, 37);
    floats y(37);
    square(y, x);
    CHECK(elements(y) == tabulate(37, [&](int n) { return (x(n) * x(n)) + 1; }));
}
