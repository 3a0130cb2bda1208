// What the passes make of common kernels.

#include "passes/traced.hpp"

#include <doctest/doctest.h>

namespace {

namespace ml = memlet;
using namespace ml::indices;
namespace t = ml::testing;
namespace ops = ml::detail::ops;
using ml::detail::dtype;
using ml::detail::graph;
using ml::detail::node_kind;
using ml::detail::storage;
using t::count_of;
using t::graph_of;
using t::matrix;
using t::uses_of;
using t::vector;

void check_is_one_node(const graph& g, node_kind kind) {
    INFO(t::listing(g));
    REQUIRE(g.nodes.size() == 1);
    CHECK(g.nodes[0].kind == kind);
    CHECK(count_of(g, storage::transient) == 0);
}

void check_is_one_group(const graph& g) {
    INFO(t::listing(g));
    CHECK(g.nodes[0].kind == node_kind::group);
    CHECK(g.nodes[0].members() == g.nodes.size() - 1);
    CHECK(count_of(g, storage::transient) == 0);
    CHECK(count_of(g, storage::tile) > 0);
}

TEST_CASE("an element-wise chain is one map, through locals and past dead ones") {
    check_is_one_node(graph_of<vector, vector>([](auto y, auto x) {
                          [[maybe_unused]] auto unused = ml::let(ml::exp(x));
                          auto twice = ml::let(2 * x);
                          y = ml::relu(twice + y) - 1;
                      }),
                      node_kind::map);
}

TEST_CASE("a reduction needs no transient for its terms, nor for adding to its target") {
    check_is_one_node(graph_of<vector>([](auto x) { return ml::sum(x * x); }), node_kind::map);
    const graph g = graph_of<vector, matrix>([](auto y, auto a) { y(i) += ml::sum(j, a(i, j) * 2); });
    check_is_one_node(g, node_kind::map);
    CHECK(g.nodes[0].accumulates);
}

TEST_CASE("softmax is one group that computes exp once") {
    const graph g = graph_of<matrix, matrix>([](auto y, auto x) {
        auto e = ml::exp(x(i, j) - ml::max_of(j, x(i, j)));
        y(i, j) = e / ml::sum(j, e);
    });
    check_is_one_group(g);
    CHECK(uses_of<ops::exp>(g) == 1);
}

TEST_CASE("products with a matrix and with its transpose share one sweep") {
    check_is_one_group(
        graph_of<vector, matrix, vector>([](auto y, auto a, auto x) { y = ml::matmul(ml::matmul(a, x), a); }));
    const graph siblings =
        graph_of<matrix, vector>([](auto a, auto x) { return std::tuple{ml::matmul(x, a), ml::matmul(a, x)}; });
    CHECK(siblings.nodes[0].members() == 2);
}

TEST_CASE("layer norm is one group") {
    const graph g = graph_of<matrix, matrix, vector, vector>([](auto y, auto x, auto gain, auto bias) {
        auto centred = x(i, j) - ml::mean(j, x(i, j));
        y(i, j) = centred / ml::sqrt(ml::mean(j, centred * centred) + 1e-5) * gain(j) + bias(j);
    });
    check_is_one_group(g);
    CHECK(uses_of<ops::sqrt>(g) == 1);
}

TEST_CASE("transposes, alpha and beta fold into one GEMM") {
    const auto whole = [](auto c, auto a, auto b, auto alpha, auto beta) {
        c = alpha * ml::matmul(-ml::transpose(a), ml::transpose(b)) + beta * c;
    };
    const auto indexed = [](auto c, auto a, auto b, auto alpha, auto beta) {
        c(j, i) = beta * c(j, i) - alpha * ml::sum(k, b(j, k) * a(k, i));
    };
    for (const graph& g : {graph_of<matrix, matrix, matrix, t::real_scalar, t::real_scalar>(whole),
                           graph_of<matrix, matrix, matrix, t::real_scalar, t::real_scalar>(indexed)}) {
        check_is_one_node(g, node_kind::library);
        CHECK(g.nodes[0].accumulates);
    }
}

TEST_CASE("a dense layer transforms its product in place") {
    const graph g = graph_of<matrix, matrix, matrix, vector>(
        [](auto y, auto x, auto w, auto bias) { y = ml::relu(ml::matmul(x, w) + bias); });
    CHECK(count_of(g, node_kind::library) == 1);
    CHECK(count_of(g, node_kind::map) == 1);
    CHECK(count_of(g, storage::transient) == 0);
}

TEST_CASE("tiny products and matrix-vector products stay maps") {
    using small = ml::detail::array_parameter<dtype::float32, 1, true, 3, 3>;
    const auto product = [](auto c, auto a, auto b) { c = ml::matmul(a, b); };
    check_is_one_node(graph_of<small, small, small>(product), node_kind::map);
    check_is_one_node(graph_of<vector, matrix, vector>(product), node_kind::map);
}

TEST_CASE("a target that its own statement reads elsewhere keeps its transient") {
    CHECK(count_of(graph_of<matrix>([](auto a) { a = a + ml::transpose(a); }), storage::transient) == 1);
    CHECK(count_of(graph_of<matrix, matrix>([](auto a, auto b) { a = ml::matmul(b, a); }), storage::transient) == 1);
}

TEST_CASE("a chain of products alternates between two slots") {
    const graph g = graph_of<matrix, matrix>(
        [](auto y, auto a) { y = ml::matmul(a, ml::matmul(a, ml::matmul(a, ml::matmul(a, ml::matmul(a, a))))); });
    CHECK(count_of(g, storage::transient) == 4);
    CHECK(std::ranges::max(g.arrays, {}, &ml::detail::array::slot).slot == 1);
}

TEST_CASE("a reduction is computed once, however often and in whichever notation it is used") {
    const graph g = graph_of<vector, vector, matrix>([](auto y, auto z, auto a) {
        auto total = ml::sum(ml::axis<1>, a);
        y = total * total;
        z(i) = total(i) + ml::sum(k, a(i, k));
    });
    CHECK(std::ranges::count_if(g.nodes, &ml::detail::node::is_reduction) == 1);
}

TEST_CASE("the factors of a sum that stay the same along a row are multiplied first") {
    const graph g = graph_of<vector, vector, matrix>(
        [](auto y, auto w, auto a) { y(j) = ml::sum(i, w(i) * -(a(i, j) * w(i + 1))); });
    const ml::detail::node& sum = g.nodes.back();
    CHECK(std::ranges::count_if(sum.body, [&](const ml::detail::instruction& entry) {
              return entry.kind == ml::detail::instruction_kind::apply && entry.axes == sum.all_axes();
          }) == 1);
    CHECK(t::interpret(g, {{{2}, {0, 0}}, {{3}, {2, 3, 5}}, {{2, 2}, {1, 2, 3, 4}}}).arrays.at(0).elements ==
          std::vector<double>{-51, -72});
}

TEST_CASE("the contiguous axis runs innermost") {
    const auto innermost_subscript = [](const graph& g) {
        const ml::detail::node& map = g.nodes.back();
        return g.symbols.bare_variable(g.memlets[map.body[0].code].subscripts[0]) == 1 ? 0 : 1;
    };
    const auto column_sums = [](auto y, auto a) { y(j) = ml::sum(i, a(i, j)); };
    CHECK(innermost_subscript(graph_of<vector, matrix>(column_sums)) == 1);
    CHECK(innermost_subscript(graph_of<vector, t::by_columns>(column_sums)) == 0);
}

TEST_CASE("an input is a hazard only if it is read once a write has begun") {
    const graph in_step = graph_of<vector, vector>([](auto y, auto x) { y = 2 * x; });
    REQUIRE(in_step.hazards.size() == 1);
    CHECK(in_step.hazards[0].safe_in_place);

    const graph transposed = graph_of<matrix, matrix>([](auto y, auto x) { y = ml::transpose(x); });
    REQUIRE(transposed.hazards.size() == 1);
    CHECK(!transposed.hazards[0].safe_in_place);

    CHECK(graph_of<vector, vector>([](auto y, auto x) { y(i) = ml::sum(x); }).hazards.empty());
}

TEST_CASE("a reader with no points stays behind the writer of its transient") {
    using no_columns = ml::detail::array_parameter<dtype::float32, 1, true, -1, 0>;
    const graph g = graph_of<matrix, no_columns, no_columns>([](auto y, auto a, auto b) {
        b += 1;
        auto doubled = a * 2;
        y(i, j) = ml::sum(k, doubled(i, k) * b(j, k));
    });
    CHECK(t::violation_in(g) == "");
}

TEST_CASE("a product with no points reads nothing, not even to prepare an operand") {
    using no_rows = ml::detail::array_parameter<dtype::float32, 1, true, 0, -1>;
    const graph g = graph_of<no_rows, no_rows, matrix>(
        [](auto c, auto a, auto b) { c(i, j) = ml::sum(k, a(i, k) * b(k, j * j + 7) * b(k, j)); });
    const t::outcome run = t::interpret(g, {{{0, 1}, {}}, {{0, 1}, {}}, {{1, 1}, {1}}});
    CHECK(run.violation == "");
    CHECK(!run.refused);
}

TEST_CASE("the position of an extreme among narrow integers has a valid graph") {
    using bytes = ml::detail::array_parameter<dtype::int8, 0, true, -1>;
    const graph g = graph_of<bytes>([](auto x) { return ml::argmin(x); });
    CHECK(t::violation_in(g) == "");
    CHECK(t::interpret(g, {{{4}, {3, -2, 5, -2}}}).arrays.at(1).elements.at(0) == 1);
}

} // namespace
