#include "numerical/support.hpp"

#include <numbers>

namespace memlet::testing {
namespace {

using namespace indices;

TEST_CASE("Philox4x32-10 gives the first two words of its authors' test vectors") {
    static_assert(random_bits(0) == 0xe169c58d6627e8d5);
    constexpr std::uint32_t ones = 0xffffffff;
    CHECK(random_bits(~std::uint64_t{0}, ones, ones, ones, ones) == 0x41c83b0e408f276d);
    CHECK(random_bits(0x299f31d0a4093822, 0x243f6a88U, 0x85a308d3U, 0x13198a2eU, 0x03707344U) == 0x94fdccebd16cfe09);
}

TEST_CASE("a counter goes by its whole value") {
    CHECK(random_bits(1, std::int64_t{1} << 32) != random_bits(1, 0));
    CHECK(random_bits(1, 0, 0, 0, -1) != random_bits(1, 0, 0, 0, 0xffffffffU));
    CHECK(random_bits(1, std::int8_t{-3}) == random_bits(1, std::int64_t{-3}));
}

TEST_CASE_TEMPLATE("the series of Box and Muller's formula are accurate", T, float, double) {
    long double worst = 0;
    for (int step = 0; step < 4000; ++step) {
        const auto u = static_cast<T>(step % 2 == 0 ? std::exp(-step / 110.0) : step / 4000.0),
                   t = static_cast<T>(std::numbers::pi * ((step * 7 % 4000) - 2000) / 4000);
        const long double exact =
            std::sqrt(-2 * std::log(static_cast<long double>(u))) * std::sin(static_cast<long double>(t));
        if (exact != 0) worst = std::max(worst, std::abs((ops::box_muller::apply(u, t) / exact) - 1));
    }
    CHECK(worst < 4 * std::numeric_limits<T>::epsilon());
}

/// Kolmogorov and Smirnov's statistic, which exceeds 2 in one sample of 1,500.
template <class Sample, class Distribution> double distance_of(const Sample& sample, const Distribution& below) {
    std::vector<double> sorted(sample.begin(), sample.end());
    std::ranges::sort(sorted);
    const auto size = static_cast<double>(sorted.size());
    double worst = 0;
    for (double seen = 0; const double x : sorted) worst = std::max(worst, std::abs(below(x) - (++seen / size)));
    return worst * std::sqrt(size);
}

TEST_CASE_TEMPLATE("vectors on threads give the bits of single numbers, with the right distributions", T, float,
                   double) {
    tensor<T, 2> even(300, 301), bell(300, 301);
    kernel([](auto u, auto z, auto seed) { u(i, j) = uniform<T>(seed, i, j), z(i, j) = normal<T>(seed, i, j); })(
        even, bell, 7);
    CHECK(support::elements(even) == support::tabulate(300, 301, [](int r, int c) { return uniform<T>(7, r, c); }));
    CHECK(support::elements(bell) == support::tabulate(300, 301, [](int r, int c) { return normal<T>(7, r, c); }));
    CHECK(distance_of(even, [](double x) { return x; }) < 2);
    CHECK(distance_of(bell, [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }) < 2);
    const double together = support::total(even.size(), [&](int at) {
        return (even.data()[at] - 0.5) * (std::abs(bell.data()[at]) - std::sqrt(2 / std::numbers::pi));
    });
    CHECK(std::abs(together) < std::sqrt(even.size()));
}

TEST_CASE("a derivative takes a random number for a constant") {
    CHECK(gradient([](auto x) { return sum(i, x(i) * normal<double>(3, i)); }, row({1, 2})) ==
          support::values{normal<double>(3, 0), normal<double>(3, 1)});
}

} // namespace
} // namespace memlet::testing
