// A file that calls a kernel which is compiled in another. It must not include the rest of memlet.

#include <build_time_1.inc>

#include <doctest/doctest.h>

TEST_CASE("build time: a kernel behind a function") {
#include <build_time_3.inc>
    image(1, 1) = 6;
    blur(memlet::view(blurred), memlet::view(image));
    CHECK(blurred(1, 2) == 3);
    CHECK(blurred(1, 1) == 0);
}
