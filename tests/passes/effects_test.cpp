// What a callable argument is handed, and which loops around it keep their speed.

#include "passes/checked_run.hpp"

#include <algorithm>
#include <vector>

namespace memlet::testing {
namespace {

using namespace indices;

TEST_CASE("a callable is handed values as they were, and finds the arguments as they are") {
    const program code = traced<reals, any_callable>([](auto x, auto look) {
        auto before = x + 0;
        auto v = let(x(i));
        x = 7;
        loop(0, x.constant(2), [&](auto t) {
            v *= 2;
            look(before, map(i, v), sum(x) + t);
            x(t) = 0;
        });
        x = 9;
    });
    for (const graph& g : {lowered(code), optimised(code)}) {
        std::vector<row> seen;
        for (const std::vector<numbers>& call : interpret(g, {given({1, 2}), given(0)}).observations)
            for (std::size_t n = 1; n < call.size(); ++n) seen.push_back(call[n].elements);
        CHECK(seen == std::vector<row>{{1, 2}, {2, 4}, {14}, {7, 7}, {1, 2}, {4, 8}, {8}, {0, 7}});
    }
}

TEST_CASE("independent iterations stay in order around a call, and the steps between two calls are tiled in time") {
    const graph apart = graph_of<grid, any_callable>(
        [](auto a, auto look) { parallel(0, a.extent(0), [&](auto r) { a(r, j) *= 2, look(r); }); });
    CHECK(std::ranges::none_of(apart.nodes, &node::is_parallel_loop));
    CHECK(declined(apart, attempt::loop_to_map, obstacle::carried_value));

    const graph nested = graph_of<grid, grid, integer, any_callable>([](auto a, auto b, auto steps, auto look) {
        loop(0, steps, [&](auto) {
            loop(0, steps, [&](auto) {
                b(i, j) = a(i - 1, j) + a(i + 1, j + 1);
                a(i, j) = b(i - 1, j - 1) + b(i + 1, j);
            });
            look(a);
        });
    });
    CHECK(std::ranges::any_of(nested.nodes, [](const node& entry) { return entry.has_role(scope_role::time_blocks); }));
    CHECK(nested.nodes.back().has_effects);
    CHECK(nested.nodes.back().depth == 1);
}

TEST_CASE("a device refuses a callable") {
    program code = traced<reals, any_callable>([](auto x, auto look) { look(x); });
    code.asked.target = device_target();
    CHECK(lowered(code).diagnosed.kind == diagnostic_kind::callable_on_device);
}

} // namespace
} // namespace memlet::testing
