// Tasklets with several costly functions, which run in stages, and indices that are used as narrow values.

#include "support.hpp"

#include <tuple>

using namespace ml::indices;
using namespace support;

namespace {

constexpr auto wave(auto x) { return ml::log(1 + ml::exp(x * 0.5)) * ml::sin(x) + ml::cos(x) * x; }
double plain_wave(double x) { return (std::log(1 + std::exp(x * 0.5)) * std::sin(x)) + (std::cos(x) * x); }

} // namespace

TEST_CASE("a chain of functions gives equal elements the same bits anywhere in a row, in place too") {
    constexpr auto waves = ml::kernel([](auto x, auto twice) { x(i) = wave(x(i)), twice(i) = 2 * x(i); });
    for (const int count : {0, 1, 15, 16, 17, 255, 256, 257, 600, 70001}) {
        const floats given = sample(1, count);
        floats x = given, twice(count);
        waves(x, twice);
        CHECK(elements(x) == tabulate(count, [&](int n) { return plain_wave(given(n)); }).within(1e-6));
        CHECK(elements(twice) ==
              tabulate(count, [&](int n) { return 2 * x(std::ranges::find(given, given(n)) - given.begin()); }));
    }
}

TEST_CASE("chains of functions are summed along rows and down columns") {
    constexpr auto sums = ml::kernel([](auto x, auto y, auto z) {
        return std::tuple{ml::sum(ml::axis<1>, wave(x)), ml::sum(ml::axis<0>, wave(y)), ml::sum(ml::axis<1>, wave(z)),
                          ml::argmax(ml::axis<1>, wave(z))};
    });
    for (const auto [rows, cols] : sizes) {
        const auto x = sample<double>(1, rows, cols);
        const auto [of_rows, of_columns, again, peaks] = sums(x, x, x);
        const values expected =
            tabulate(rows, [&](int r) { return total(cols, [&](int c) { return plain_wave(x(r, c)); }); }).within(1e-9);
        CHECK(elements(of_rows) == expected);
        CHECK(elements(again) == expected);
        CHECK(elements(of_columns) == tabulate(cols, [&](int c) {
                                          return total(rows, [&](int r) { return plain_wave(x(r, c)); });
                                      }).within(1e-9));
        CHECK(elements(peaks) == tabulate(rows, [&](int r) {
                  int best = cols > 0 ? 0 : -1;
                  for (int c = 1; c < cols; ++c) best = plain_wave(x(r, c)) > plain_wave(x(r, best)) ? c : best;
                  return best;
              }));
    }
}

TEST_CASE("an index converts to a narrow integer or a float as a 64-bit integer does") {
    constexpr auto count_up = ml::kernel([](auto bytes, auto reals, auto first) {
        bytes(i) = ml::cast<std::uint8_t>(3 * i + 250);
        reals(j) = ml::cast<float>(j + first);
    });
    for (const int64_t first : {int64_t{-20}, (int64_t{1} << 30) - 40, (int64_t{1} << 31) - 40, -(int64_t{1} << 40)}) {
        for (const int count : {1, 17, 129}) {
            std::vector<std::uint8_t> bytes(count);
            floats reals(count);
            count_up(bytes, reals, first);
            CHECK(elements(bytes) == tabulate(count, [](int n) { return ((3 * n) + 250) % 256; }));
            CHECK(elements(reals) == tabulate(count, [&](int n) { return static_cast<float>(first + n); }));
        }
    }
}
