#include "autodiff/derived_call.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <utility>

namespace memlet::testing {
namespace {

support::values results_in(const graph& g, const std::vector<numbers>& arguments) {
    REQUIRE(g.diagnosed.kind == diagnostic_kind::none);
    INFO(listing(g));
    REQUIRE(violation_in_form(g) == "");
    const outcome found = interpret(g, arguments);
    REQUIRE(found.violation == "");
    REQUIRE(!found.refused);
    support::values all;
    for (std::size_t n = arguments.size(); n < found.arrays.size(); ++n)
        all.all.insert(all.all.end(), found.arrays[n].elements.begin(), found.arrays[n].elements.end());
    return all;
}

} // namespace

numbers uneven(std::vector<std::int64_t> extents, int seed) {
    std::int64_t size = 1;
    for (const std::int64_t extent : extents) size *= extent;
    numbers made{std::move(extents), std::vector<double>(static_cast<std::size_t>(size))};
    for (int n = 0; double& element : made.elements) element = 0.5 + (0.4 * std::sin((2.4 * ++n) + seed));
    return made;
}

support::values results_of(const program& code, const std::vector<numbers>& arguments) {
    support::values plain = results_in(lowered(code), arguments);
    CHECK(results_in(optimised(code), arguments) == plain.within(1e-12));
    return plain;
}

support::values slopes_of(const program& code, std::vector<numbers> arguments) {
    constexpr double step = 1e-6;
    const graph g = lowered(code);
    support::values all;
    for (double& element : arguments[0].elements) {
        const double given = std::exchange(element, element + step);
        const double ahead = results_in(g, arguments).all.at(0);
        element = given - step;
        all.all.push_back((ahead - results_in(g, arguments).all.at(0)) / (2 * step));
        element = given;
    }
    return all.within(1e-6);
}

void check_modes(const program& value, const program& reverse, const program& forward, std::vector<numbers> arguments) {
    const support::values expected = slopes_of(value, arguments);
    CHECK(results_of(reverse, arguments) == expected);
    arguments.push_back(uneven(arguments[0].extents, 17));
    double along = 0;
    for (std::size_t n = 0; n < expected.all.size(); ++n) along += expected.all[n] * arguments.back().elements[n];
    CHECK(support::values{results_of(forward, arguments).all.at(1)} == support::values{along}.within(1e-5));
}

} // namespace memlet::testing
