// Sliding windows that share their columns.

#include "passes/checked_run.hpp"

#include <doctest/doctest.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace memlet::testing {
namespace {

using namespace indices;

numbers uneven_image(std::int64_t rows, std::int64_t columns) {
    return {{rows, columns}, tabulated(static_cast<std::size_t>(rows * columns), [](auto at) { return at * at % 17; })};
}

bool splits_a_window(const program& code) {
    return explanation(optimised(code)).find("split_windows") != std::string::npos;
}

TEST_CASE("a window of any size shares its columns, and gives the sums of plain loops") {
    const program code = traced<grid, grid, integer, integer>([](auto y, auto x, auto high, auto wide) {
        auto term = x(i + m.in(0, high), j + n.in(0, wide));
        y(i.in(0, y.extent(0)), j.in(0, y.extent(1))) = sum(m, n, term * term);
    });
    CHECK(splits_a_window(code));
    const numbers x = uneven_image(8, 11);
    for (const int high : {0, 1, 5})
        for (const int wide : {0, 1, 6}) {
            const row expected = tabulated(24, [&](std::size_t at) {
                double total = 0;
                for (std::size_t m = 0; m < static_cast<std::size_t>(high); ++m)
                    for (std::size_t n = 0; n < static_cast<std::size_t>(wide); ++n) {
                        const double term = x.elements[((at / 6 + m) * 11) + (at % 6) + n];
                        total += term * term;
                    }
                return total;
            });
            CHECK(first_left_by(code, {uneven_image(4, 6), x, given(high), given(wide)}) == expected);
        }
    // With no results or no terms, nothing may be read.
    CHECK(first_left_by(code, {uneven_image(4, 0), uneven_image(0, 0), given(5), given(6)}).empty());
    CHECK(first_left_by(code, {uneven_image(1, 2), uneven_image(0, 0), given(5), given(0)}) == row{0, 0});
}

TEST_CASE("so does a clamped maximum that overwrites its input") {
    const program code =
        traced<grid>([](auto x) { x(i, j) = max_of(m.in(-2, 3), n.in(-2, 3), clamped(x)(i + m, j + n) - (j + n)); });
    CHECK(splits_a_window(code));
    CHECK(first_left_by(code, {uneven_image(7, 9)}).size() == 63);
    CHECK(first_left_by(code, {uneven_image(1, 1)}) == row{2});
}

TEST_CASE("a window stays whole if it is small, strides, or has terms that depend on their place in it") {
    CHECK(!splits_a_window(
        traced<grid, grid>([](auto y, auto x) { y(i, j) = sum(m.in(0, 3), n.in(0, 3), x(i + m, j + n)); })));
    CHECK(!splits_a_window(
        traced<grid, grid>([](auto y, auto x) { y(i, j) = sum(m.in(0, 7), n.in(0, 7), x(2 * i + m, 2 * j + n)); })));
    CHECK(!splits_a_window(traced<grid, grid>(
        [](auto y, auto x) { y(i, j) = sum(m.in(0, 7), n.in(0, 7), abs(x(i + m, j + n) - x(i, j))); })));
    CHECK(!splits_a_window(
        traced<grid, grid>([](auto y, auto x) { y(i, j) = max_of(m.in(0, 7), n.in(0, 7), x(i + m, j + n) - m - n); })));
}

} // namespace
} // namespace memlet::testing
