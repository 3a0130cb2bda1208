// What the passes do to keep data in caches and registers, and the reasons that they give.

#include "passes/checked_run.hpp"

#include <doctest/doctest.h>

#include <algorithm>

namespace memlet::testing {
namespace {

using namespace indices;

template <int Radius> graph stencil_chain() {
    return graph_of<matrix, matrix>([](auto y, auto x) {
        auto e = map(i, j, sin(x(i, j)));
        auto f = map(i, j, log(e(i - 1, j) + e(i + 1, j)));
        y(i, j) = f(i - Radius, j) + f(i + Radius, j);
    });
}

TEST_CASE("halos add up along a chain, as far as the cap") {
    const graph near = stencil_chain<2>();
    CHECK(count_of(near, storage::transient) == 0);
    CHECK(near.nodes[1].halo_along(0) == halo{0, 6});
    CHECK(near.nodes[2].halo_along(0) == halo{0, 4});
    CHECK(declined(near, attempt::inlining, obstacle::costly));

    const graph far = stencil_chain<8>();
    CHECK(count_of(far, storage::transient) == 1);
    CHECK(declined(far, attempt::tiling, obstacle::wide_halo));
}

TEST_CASE("a producer whose input is overwritten stays ahead of its readers") {
    const graph g = graph_of<matrix>([](auto x) {
        auto e = map(i, j, sin(x(i, j)));
        x(i, j) = e(i - 1, j) + e(i + 1, j);
    });
    CHECK(declined(g, attempt::tiling, obstacle::input_changes));
}

TEST_CASE("element-wise statements with several targets are one loop that reads each input once") {
    const graph g = graph_of<vector, vector, vector>([](auto y, auto z, auto x) {
        auto e = exp(x);
        y = e + x;
        z = e * y;
    });
    REQUIRE((g.nodes.size() == 1 && g.nodes[0].writes_in_tasklet));
    CHECK(std::ranges::count(g.nodes[0].body, instruction_kind::read, &instruction::kind) == 1);
    CHECK(std::ranges::count(g.nodes[0].body, instruction_kind::write, &instruction::kind) == 2);
}

TEST_CASE("an update from a pivot's row and column copies only those") {
    const graph g =
        graph_of<matrix>([](auto a) { loop(0, a.extent(0), [&](auto r) { a(i, j) -= a(i, r) * a(r, j); }); });
    CHECK(std::ranges::all_of(
        g.arrays, [](const array& entry) { return entry.where == storage::argument || entry.rank() == 1; }));
}

TEST_CASE("a batch of recurrences takes its products into tiles, unless they mix the batch") {
    const program apart = traced<grid, grid>(
        [](auto h, auto w) { loop(0, h.constant(3), [&](auto t) { h(n, j) = max_of(k, h(n, k) + w(k, j)) - t; }); });
    const program mixed = traced<grid>([](auto h) { loop(0, h.constant(3), [&](auto t) { h = matmul(h, h) - t; }); });
    const auto is_tiled = [](const program& code) {
        const graph g = optimised(code);
        return count_of(g, node_kind::library) == 1 &&
               std::ranges::any_of(g.nodes, [](const node& entry) { return entry.is_parallel_loop(); });
    };
    CHECK(is_tiled(apart));
    CHECK(!is_tiled(mixed));
    // With such weights, each step only takes away its number.
    const numbers w{{2, 2}, {0, -1000, -1000, 0}};
    for (const std::int64_t rows : {0, 1, 37, 70}) {
        const auto size = static_cast<std::size_t>(2 * rows);
        const numbers h{{rows, 2}, tabulated(size, [](auto at) { return at + 3; })};
        CHECK(first_left_by(apart, {h, w}) == tabulated(size, [](auto at) { return at; }));
    }
}

TEST_CASE("the locals of a column solver shrink to a tile, though they have more columns than it solves") {
    const graph g = graph_of<cube>([](auto x) {
        auto sums = zeros_like(x);
        auto inner = i.in(1, x.extent(0) - 1);
        loop(1, x.extent(2), [&](auto r) { sums(inner, j, r) = sums(i, j, r - 1) * x(i, j, r) + 1; });
        x -= sums;
    });
    const array& local = g.arrays[1];
    CHECK(local.extents[0] != g.arrays[0].extents[0]);
    CHECK(local.extents[1].is_constant());
}

TEST_CASE("a loop ends when its mask is empty, unless the mask depends on the iteration") {
    CHECK(count_of(graph_of<vector, integer>([](auto x, auto iterations) {
                       loop(0, iterations, [&](auto r) { when(x < 9, [&] { x += r; }); });
                   }),
                   node_kind::branch) == 1);
    CHECK(count_of(graph_of<vector, integer>([](auto x, auto iterations) {
                       loop(0, iterations, [&](auto r) { when(x < r, [&] { x += 1; }); });
                   }),
                   node_kind::branch) == 0);
}

TEST_CASE("a schedule sets the order of loops, and inlines what would be stored") {
    program code = traced<matrix, matrix>([](auto y, auto x) {
        auto e = named<"e">(map(i, j, exp(x(i, j)) + log(x(i, j))));
        y(i, j) = e(i, j) + e(i + 1, j);
    });
    decltype(order(j, i))::add_to(code.asked);
    decltype(inlined<"e">)::add_to(code.asked);
    const graph g = optimised(code);
    REQUIRE(g.nodes.size() == 1);
    CHECK(uses_of<ops::exp>(g) == 2);
    CHECK(g.symbols.bare_variable(g.memlets[g.nodes[0].write].subscripts[0]) == 1);
}

TEST_CASE("a value made only of indices can be named and stored") {
    program code = traced<matrix, matrix>([](auto y, auto x) { y(i, j) = x(i, j) * named<"ramp">(0.5 * j); });
    decltype(stored<"ramp">)::add_to(code.asked);
    const graph g = optimised(code);
    CHECK(count_of(g, storage::transient) == 1);
    CHECK(interpret(g, {{{1, 3}, {0, 0, 0}}, {{1, 3}, {4, 4, 4}}}).arrays.at(0).elements ==
          std::vector<double>{0, 2, 4});
}

} // namespace
} // namespace memlet::testing
