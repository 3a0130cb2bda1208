#include "cases.hpp"

#include <memlet/npy.hpp>

#include <doctest/doctest.h>

#include <numeric>

// The expected values are NumPy's.
TEST_CASE("the handwritten digits, saved by NumPy, load" * doctest::skip(cases_are_absent())) {
    const auto pixels = memlet::load_npy<float, 2>(cases_folder() / "digits_pixels.npy");
    REQUIRE(pixels.extent(0) == 1797);
    REQUIRE(pixels.extent(1) == 64);
    CHECK(pixels(0, 3) == 13);
    CHECK(pixels(1796, 61) == 12);
    CHECK(std::accumulate(pixels.begin(), pixels.end(), 0.0) == 561718);

    const auto labels = memlet::load_npy<int, 1>(cases_folder() / "digits_labels.npy");
    REQUIRE(labels.size() == 1797);
    CHECK(labels(1796) == 8);
    CHECK(std::accumulate(labels.begin(), labels.end(), 0) == 8070);
}
