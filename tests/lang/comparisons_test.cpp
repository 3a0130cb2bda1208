// Indices that are compared with a bound along a row, against plain loops.

#include "support.hpp"

using namespace ml::indices;
using namespace support;

TEST_CASE("an index compares by value beside bytes, wherever the bound lies") {
    constexpr auto flags = ml::kernel([](auto y, auto x, auto bound) {
        y(i) = ml::where(i < bound, x(i), 0) + ml::where(i == bound, 16, 0) + ml::where(bound <= i + 2, 32, 0) +
               ml::where(i != bound - 1, 64, 0);
    });
    for (const int count : {0, 1, 17, 64, 65, 700}) {
        const auto x = sample<std::int8_t>(1, count);
        for (const int64_t bound : std::initializer_list<int64_t>{-(int64_t{1} << 32), -1, 0, 1, 2, count / 2, 257,
                                                                  count - 1, count, (int64_t{1} << 32) + 3}) {
            std::vector<std::int8_t> y(count);
            flags(y, x, bound);
            CHECK(elements(y) == tabulate(count, [&](int n) {
                      return (n < bound ? x(n) : 0) + (n == bound ? 16 : 0) + (bound <= n + 2 ? 32 : 0) +
                             (n != bound - 1 ? 64 : 0);
                  }));
        }
    }
}

TEST_CASE("a label picks one term of each row") {
    constexpr auto loss = ml::kernel(
        [](auto x, auto label) { return -ml::mean(i, ml::log(ml::sum(j, ml::where(label(i) == j, x(i, j), 0)))); });
    for (const auto [rows, cols] : sizes) {
        if (rows == 0 || cols == 0) continue;
        auto x = sample<double>(1, rows, cols);
        for (double& element : x) element += 6;
        const auto label = vector_of<int>(tabulate(rows, [&](int r) { return r * 7 % cols; }));
        CHECK(loss(x, label) ==
              doctest::Approx(-total(rows, [&](int r) { return std::log(x(r, label(r))); }) / rows).epsilon(1e-12));
    }
}
