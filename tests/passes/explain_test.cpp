// What `explain` says of lines, and of the work that the passes left as it was.

#include "passes/traced.hpp"

#include <doctest/doctest.h>

#include <string>
#include <vector>

namespace memlet::testing {
namespace {

using namespace indices;

std::vector<int> lines_of(const graph& g, int first) {
    std::vector<int> lines;
    for (const node& entry : g.nodes)
        if (entry.writes()) lines.push_back(entry.line - first);
    return lines;
}

TEST_CASE("a node has the line where its value was written") {
    const int first = __LINE__;
    const graph g = graph_of<matrix, matrix, matrix>([](auto y, auto x, auto w) {
        auto scores = matmul(x, w);
        auto peak = max_of(keep<1>, scores);
        auto weights = memlet::exp(scores - peak);
        auto total = sum(keep<1>, weights);
        y = weights / total;
    });
    CHECK(lines_of(g, first) == std::vector{2, 3, 4, 5, 6});
}

TEST_CASE("operators take the line of a subscript beside them, and results that of their value") {
    const int first = __LINE__;
    const graph g = graph_of<matrix, vector>([](auto x, auto y) {
        auto slope = x(i, j) / y(j);
        auto sums = memlet::map(i, sum(j, slope));
        auto running = memlet::map(i, scan(i, std::plus<>{}, sums(i)));
        return running;
    });
    CHECK(lines_of(g, first).front() == 3);
    CHECK(lines_of(g, first).back() == 4);

    const int second = __LINE__;
    const graph shared = lowered(traced<vector, vector, vector>([](auto a, auto b, auto x) {
        auto square = x(i) * x(i);
        a(i) = square + 1;
        b(i) = square - 1;
    }));
    CHECK(lines_of(shared, second).front() == 2);
    CHECK(lines_of(shared, second).back() == 4);
}

TEST_CASE("a product that stays a map says why") {
    const graph ragged = graph_of<matrix, matrix, matrix>(
        [](auto c, auto a, auto b) { c(i, j) = sum(k.in(j, i + 1), a(i, k) * b(k, j)); });
    CHECK(explanation(ragged).find("the reduction by + is not a GEMM: the range of one index depends on another") !=
          std::string::npos);
    CHECK(declined(graph_of<matrix, vector>([](auto a, auto x) { return matmul(a, x); }), attempt::lifting,
                   obstacle::no_two_matrices));
    using small = array_parameter<dtype::float32, 1, true, 4, 4>;
    CHECK(declined(graph_of<small>([](auto a) { return matmul(a, a); }), attempt::lifting, obstacle::tiny));
    CHECK(graph_of<matrix>([](auto a) { return sum(axis<1>, a); }).remarks.empty());
}

TEST_CASE("a map that shares no tiles with the one that feeds it says why") {
    const graph reversed = graph_of<vector, vector, vector>([](auto y, auto t, auto x) {
        t = memlet::exp(x);
        y(i) = t(end - 1 - i);
    });
    CHECK(explanation(reversed).find(
              "does not share tiles with the maps before it: it does not go through arg2 row by row") !=
          std::string::npos);

    const graph pulled = graph_of<vector, vector>([](auto y, auto x) {
        auto t = memlet::map(i, memlet::exp(memlet::sin(x(i))));
        y(i) = t(i - 1) + t(i + 1);
    });
    REQUIRE(count_of(pulled, storage::tile) == 1);
    CHECK(!declined(pulled, attempt::grouping, obstacle::misaligned));
}

} // namespace
} // namespace memlet::testing
