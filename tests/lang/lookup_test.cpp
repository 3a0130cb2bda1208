// Gathers from tables that may fit in registers, and the best of a fixed number of points.

#include "support.hpp"

using namespace ml::indices;
using namespace support;

TEST_CASE_TEMPLATE("a table of any length gives its entries, and throws for a code outside it", T, float, double) {
    constexpr auto look_up = ml::kernel(
        [](auto y, auto table, auto bytes, auto codes) { y(i) = table(1, bytes(i)) + 1000 * table(0, 7 - codes(i)); });
    constexpr int count = 100;
    for (const int length : {1, 4, 8, 9, 16, 17, 32, 33, 70}) {
        CAPTURE(length);
        ml::tensor<T, 2> table(2, length);
        for (int at = 0; at < length; ++at)
            table(0, at) = static_cast<T>(at + 1), table(1, at) = static_cast<T>(3 * at);
        std::vector<std::int8_t> bytes(count);
        std::vector<int> codes(count);
        std::vector<T> y(count), expected(count);
        for (int at = 0; at < count; ++at) {
            bytes[at] = static_cast<std::int8_t>(at * 5 % length);
            codes[at] = 7 - (at % length);
            expected[at] = table(1, bytes[at]) + (1000 * table(0, 7 - codes[at]));
        }
        look_up(y, table, bytes, codes);
        CHECK(y == expected);
        for (const int outside : {8, 7 - length, INT32_MIN, INT32_MAX}) {
            codes[40] = outside;
            CHECK_THROWS_AS(look_up(y, table, bytes, codes), ml::error);
        }
        codes[40] = 7, bytes[41] = -1;
        CHECK_THROWS_AS(look_up(y, table, bytes, codes), ml::error);
    }
}

TEST_CASE("argmin over a fixed range gives the index of the first least, or of the first NaN") {
    constexpr auto lowest = ml::kernel([](auto y, auto x) { y(i) = ml::argmin(k.in(1, 8, 2), x(k, i)); });
    matrix x = sample(1, 8, 100);
    for (int c = 0; c < 100; c += 3) x(5, c) = x(3, c);
    for (int c = 0; c < 100; c += 7) x(7, c) = NAN;
    std::vector<int> y(100);
    lowest(y, x);
    for (int c = 0; c < 100; ++c) {
        int best = 1;
        for (int r = 3; r < 8; r += 2) best = std::isnan(x(r, c)) || x(r, c) < x(best, c) ? r : best;
        CHECK(y[c] == best);
    }
}
