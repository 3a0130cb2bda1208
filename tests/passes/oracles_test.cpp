// The sweep relies on the validator and the interpreter, so they are shown to notice what is wrong.

#include "passes/collisions.hpp"
#include "passes/traced.hpp"

#include <doctest/doctest.h>

namespace memlet::testing {
namespace {

using namespace indices;

/// A group, a sum into a tile, and a map that reads it.
graph centring() {
    return graph_of<matrix, matrix>([](auto y, auto x) { y(i, j) = x(i, j) - memlet::sum(j, x(i, j)); });
}

graph product() {
    return graph_of<matrix, matrix, matrix>([](auto c, auto a, auto b) { c += matmul(a, b); });
}

template <class Edit> graph edited(graph g, const Edit& edit) {
    edit(g);
    return g;
}

TEST_CASE("the validator names what is broken") {
    const graph good = centring();
    REQUIRE(violation_in(good) == "");
    REQUIRE(good.nodes.size() == 3);
    const auto violation_after = [&](const auto& edit) { return violation_in(edited(good, edit)); };

    CHECK(violation_after([](graph& g) { std::swap(g.nodes[1], g.nodes[2]); }) ==
          "an array is read before it is written");
    CHECK(violation_after([](graph& g) { g.nodes[0].as_group().members = 3; }) ==
          "a group has the wrong number of members");
    CHECK(violation_after([](graph& g) { g.nodes[1].tiled_axes[0] = 1; }) == "a group tiles a dependent axis");
    CHECK(violation_after([](graph& g) { g.nodes[1].reduced = 0; }) == "independent points may write the same element");
    CHECK(violation_after([](graph& g) { g.nodes[1].combiner = none; }) == "reduced axes have no combiner");
    CHECK(violation_after([](graph& g) { g.nodes[2].write = 99; }) == "a node names a memlet that does not exist");
    CHECK(violation_after([](graph& g) { g.nodes[2].body.back().type = dtype::int32; }) == "a step has the wrong type");
    CHECK(violation_after([](graph& g) { g.nodes[2].body.back().operands[0] = 2; }) ==
          "a step uses one that does not precede it");
    CHECK(violation_after([](graph& g) { g.arrays[0].written = false; }) == "a read-only argument is written");
    CHECK(violation_after([](graph& g) {
              g.nodes[2].body[0].code = g.memlet_at(0, {{g.symbols.variable(1), g.symbols.variable(0)}, 2});
          }) == "a node may read what it has overwritten");
}

TEST_CASE("a run shows whether the points of a map in doubt really meet") {
    const graph doubling = graph_of<vector>([](auto y) { y(i) = 2 * y(i); });
    REQUIRE(doubling.nodes.size() == 1);
    const graph reading_the_first = edited(doubling, [](graph& g) {
        for (instruction& entry : g.nodes[0].body)
            if (entry.kind == instruction_kind::read) entry.code = g.memlet_at(0, {{affine{0}}, 1});
    });
    const graph writing_the_first =
        edited(doubling, [](graph& g) { g.nodes[0].write = g.memlet_at(0, {{affine{0}}, 1}); });
    const std::vector<numbers> one{{{1}, {1}}};
    const std::vector<numbers> two{{{2}, {1, 2}}};
    CHECK(collision_in(doubling, {one, two}) == "");
    CHECK(collision_in(reading_the_first, {one}) == "");
    CHECK(collision_in(reading_the_first, {one, two}) == "a node may read what it has overwritten");
    CHECK(collision_in(writing_the_first, {one}) == "");
    CHECK(collision_in(writing_the_first, {one, two}) == "independent points may write the same element");
}

TEST_CASE("the validator knows what a GEMM must be") {
    const graph good = product();
    REQUIRE(violation_in(good) == "");
    CHECK(violation_in(edited(good, [](graph& g) { g.nodes[0].accumulates = false; })) ==
          "a GEMM hides that it reads C");
    CHECK(violation_in(edited(good, [](graph& g) { g.nodes[0].as_library().inputs[2] = g.nodes[0].input(1); })) ==
          "a GEMM's factor depends on an axis");
}

TEST_CASE("the interpreter computes known results") {
    const numbers m{{2, 2}, {1, 2, 3, 4}};
    CHECK(interpret(centring(), {m, m}).arrays.at(0).elements == std::vector<double>{-2, -1, -4, -3});
    CHECK(interpret(product(), {m, m, m}).arrays.at(0).elements == std::vector<double>{8, 12, 18, 26});
    CHECK(interpret(product(), {m, m, {{1, 2}, {1, 2}}}).refused);
}

TEST_CASE("the interpreter stops at an element that is outside its array, or holds nothing") {
    const numbers m{{3, 1}, {1, 2, 3}};
    const auto violation_with_row = [&](affine row) {
        graph g = centring();
        g.nodes[2].body[1].code = g.memlet_at(g.target_of(g.nodes[1]), {{row}, 1});
        return interpret(g, {m, m}).violation;
    };
    CHECK(violation_with_row({3}) == "an access is out of bounds");
    CHECK(violation_with_row({2}) == "an element is read that holds nothing"); // it belongs to an earlier tile
}

} // namespace
} // namespace memlet::testing
