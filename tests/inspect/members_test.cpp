// The members of a compiled kernel that look inside it.

#include "inspect/subjects.hpp"

#include <doctest/doctest.h>

namespace memlet::testing {
namespace {

constexpr auto decay = kernel([](auto x, auto rate, auto steps) {
                           constexpr index<"t"> t;
                           loop(0, steps, [&](auto) { x(t) *= rate; });
                       }).with(argument_names<"x", "rate", "steps">, without<"move_loops_inward">);

TEST_CASE("a kernel explains and draws itself, and runs nothing") {
    std::vector<float> x(100, 1);
    CHECK(contains(decay.explain(x, 0.5, 3), "x(t) = x(t) * rate\n"));
    CHECK(contains(decay.graphviz(x, 0.5, 3), R"(" x[0:100]\n volume 100")"));
    CHECK(x[0] == 1);
}

} // namespace
} // namespace memlet::testing
