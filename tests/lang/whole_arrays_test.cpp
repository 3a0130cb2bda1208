// Slices, transposes and broadcasting.

#include "support.hpp"

#include <array>

using namespace ml::indices;
using namespace support;

TEST_CASE("slices with bounds from the call") {
    constexpr auto sliced =
        ml::kernel([](auto x, auto begin, auto end, auto step) { return x(ml::slice(begin, end, step)); });
    const floats x = vector_of({0, 1, 2, 3, 4, 5, 6});
    CHECK(elements(sliced(x, 1, 6, 2)) == values{1, 3, 5});
    CHECK(elements(sliced(x, 6, -1, -3)) == values{6, 3, 0});
    CHECK(elements(sliced(x, 5, 2, 1)) == values{});
    CHECK(elements(sliced(x, 7, 7, 1)) == values{});
    CHECK_ERROR(sliced(x, 0, 8, 1), "subscript 7 is outside axis 0 of argument 1 (extent 7)");
    CHECK_ERROR(sliced(x, 0, 7, 0), "the step of a range or slice is 0");
}

TEST_CASE("slices and transposes of places are places") {
    constexpr auto write = ml::kernel([](auto y, auto z, auto x) {
        ml::transpose(y) = x;
        y(ml::whole, 0) *= x(ml::end - 1, ml::whole) + 1;
        z(ml::slice(1, ml::end), ml::whole)(ml::slice(0, ml::end, 2), ml::whole) = ml::transpose(y)(0, ml::whole);
    });
    for (const size_2d size : sizes) {
        if (size.rows == 0) continue;
        INFO(size.rows, " x ", size.cols);
        const matrix x = sample(1, size.rows, size.cols);
        matrix y(size.cols, size.rows);
        matrix z(size.rows, size.cols);
        write(y, z, x);
        const auto expected = [&](int c, int r) { return x(r, c) * (r == 0 ? x(size.rows - 1, c) + 1 : 1); };
        CHECK(elements(y) == tabulate(size.cols, size.rows, expected));
        CHECK(elements(z) ==
              tabulate(size.rows, size.cols, [&](int r, int c) { return r % 2 == 1 ? expected(c, 0) : 0; }));
    }
}

TEST_CASE("transposes of rank 3, and slices of values") {
    constexpr auto permute = ml::kernel([](auto x) {
        return std::tuple{ml::transpose(x), ml::transpose<1, 2, 0>(x + 1), (x * 2)(1, ml::slice(1, 3), ml::whole)};
    });
    const auto x = sample(1, 2, 3, 19);
    const auto [reversed, rotated, part] = permute(x);
    CHECK(elements(reversed) == tabulate(19, 6, [&](int c, int t) { return x(t % 2, t / 2, c); }));
    CHECK(elements(rotated) == tabulate(3, 38, [&](int b, int t) { return x(t % 2, b, t / 2) + 1; }));
    CHECK(elements(part) == tabulate(2, 19, [&](int b, int c) { return 2 * x(1, b + 1, c); }));
}

TEST_CASE("ml::broadcast repeats extents that are 1 at the call") {
    constexpr auto stretch = ml::kernel([](auto y, auto x) { y += ml::broadcast(x, y.extent(0), y.extent(1)); });
    for (const size_2d size : sizes)
        for (const size_2d from : {size, size_2d{1, size.cols}, {size.rows, 1}, {1, 1}}) {
            INFO(from.rows, " x ", from.cols, " to ", size.rows, " x ", size.cols);
            const matrix x = sample(1, from.rows, from.cols);
            matrix y(size.rows, size.cols);
            stretch(y, x);
            CHECK(elements(y) ==
                  tabulate(size.rows, size.cols, [&](int r, int c) { return x(r % from.rows, c % from.cols); }));
        }
    matrix y(3, 3);
    const matrix x(2, 3);
    CHECK_ERROR(stretch(y, x), "axis 0 of argument 2 (extent 2) must agree with");
}

TEST_CASE("missing leading axes and static extents of 1 broadcast") {
    constexpr auto outer = ml::kernel([](auto column, auto row, auto single) { return column * row + single; });
    const float column[2][1] = {{1}, {2}};
    const matrix result = outer(column, vector_of({1, 10, 100}), std::array{0.5F});
    CHECK(result.extent(0) == 2);
    CHECK(elements(result) == values{1.5, 10.5, 100.5, 2.5, 20.5, 200.5});
}
