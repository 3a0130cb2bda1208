// What the passes make of loops and branches, and why they decline.

#include "passes/traced.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace memlet::testing {
namespace {

using namespace indices;
using integers = array_parameter<dtype::int32, 0, true, -1>;

/// The kinds of the nodes in order, each scope with what it holds in brackets.
std::string outline(const graph& g, int begin = 0, int end = none) {
    constexpr const char* names[] = {"", "map", "gemm", "group", "check", "barrier", "loop", "when", "repeat"};
    std::string text;
    for (int n = begin; n < (end == none ? g.nodes.size() : end); n = end_of(g, n)) {
        const node& entry = g.nodes[n];
        text += text.empty() ? "" : " ";
        text += entry.is_parallel_loop() ? "parallel"
                : entry.is_reduction()   ? "reduce"
                                         : names[static_cast<int>(entry.kind)];
        if (entry.is_scope()) text += "(" + outline(g, n + 1, end_of(g, n)) + ")";
    }
    return text;
}

TEST_CASE("independent loops become maps, and loops that only add become reductions and products") {
    CHECK(outline(graph_of<matrix, matrix>([](auto y, auto x) {
              loop(0, y.extent(0), [&](auto r) { loop(0, y.extent(1), [&](auto c) { y(r, c) = 2 * x(r, c); }); });
          })) == "map");
    CHECK(outline(graph_of<vector, vector>(
              [](auto y, auto x) { loop(0, x.extent(0), [&](auto r) { y(0) -= x(r); }); })) == "reduce");
    CHECK(outline(graph_of<matrix, matrix, matrix>([](auto c, auto a, auto b) {
              loop(0, a.extent(1), [&](auto r) { c(i, j) += a(i, r) * b(r, j); });
          })) == "gemm");
}

TEST_CASE("a loop that passes a value on says so") {
    const graph g = graph_of<matrix>([](auto a) { loop(1, a.extent(0), [&](auto r) { a(r, j) = a(r - 1, j + 1); }); });
    CHECK(outline(g) == "loop(map)");
    CHECK(declined(g, attempt::loop_to_map, obstacle::carried_value));
}

TEST_CASE("a loop whose locals would grow too large, or that is a triangle, is shared among threads as it is") {
    CHECK(outline(graph_of<vector, vector>([](auto y, auto x) {
              parallel(0, x.extent(0), [&](auto r) {
                  auto gaps = let(x - x(r));
                  gaps(r) = 1;
                  y(r) = prod(gaps);
              });
          })) == "parallel(map map reduce)");
    CHECK(outline(graph_of<matrix>([](auto a) { loop(0, a.extent(0), [&](auto r) { a(r, j.in(0, r)) *= 2; }); })) ==
          "parallel(map)");
}

TEST_CASE("a sum that grows with the iterations has its old terms taken a block ahead, whichever end they are at") {
    const graph down = graph_of<vector>(
        [](auto x) { loop(0, x.extent(0), [&](auto r) { x(r) = fmod(x(r) + sum(j.in(0, r), j * x(j)), 7); }); });
    const graph up = graph_of<vector>([](auto x) {
        loop(x.extent(0) - 1, -1, -1, [&](auto r) { x(r) = fmod(x(r) + sum(j.in(r + 1, x.extent(0)), j * x(j)), 7); });
    });
    CHECK(outline(down) == "loop(reduce loop(reduce map map))");
    CHECK(outline(up) == outline(down));
    for (const int size : {0, 1, 7, 8, 9, 16, 29}) {
        const numbers ones{{size}, std::vector<double>(size, 1)};
        std::vector<double> forwards = ones.elements;
        std::vector<double> backwards = ones.elements;
        for (int r = 0, back = size - 1; r < size; ++r, --back) {
            for (int t = 0; t < r; ++t) forwards[r] += t * forwards[t];
            for (int t = back + 1; t < size; ++t) backwards[back] += t * backwards[t];
            forwards[r] = std::fmod(forwards[r], 7);
            backwards[back] = std::fmod(backwards[back], 7);
        }
        CHECK(interpret(down, {ones}).arrays.at(0).elements == forwards);
        CHECK(interpret(up, {ones}).arrays.at(0).elements == backwards);
    }
    CHECK(outline(graph_of<vector>([](auto x) {
              loop(1, x.extent(0), [&](auto r) { x(0) = sqrt(sum(j.in(0, r), x(j))); });
          })) == "loop(reduce map)");
}

TEST_CASE("a loop that replaces a whole array alternates between two buffers, and copies only before and after") {
    const graph g = graph_of<vector, integer>(
        [](auto x, auto iterations) { loop(0, iterations, [&](auto r) { x(i) = x(end - 1 - i) - (2 * x(i)) + r; }); });
    CHECK(outline(g) == "map loop(map) map");
    std::vector<double> expected{1, 4, 2};
    for (int iterations = 0; iterations < 5; ++iterations) {
        CHECK(interpret(g, {{{3}, {1, 4, 2}}, {{}, {1.0 * iterations}}}).arrays.at(0).elements == expected);
        const std::vector<double> old = expected;
        for (int n = 0; n < 3; ++n) expected[n] = old[2 - n] - (2 * old[n]) + iterations;
    }
}

TEST_CASE("a loop that updates interiors in place copies only their borders in each iteration") {
    const auto copied_in_loops = [](const graph& g) {
        return std::ranges::count_if(g.nodes, [](const node& entry) {
            return entry.depth > 1 && is_copy(entry) && !entry.has_role(map_role::border);
        });
    };
    const graph g = graph_of<vector, vector, integer>([](auto u, auto v, auto iterations) {
        loop(0, iterations, [&](auto r) {
            u(i) = u(i - 1) - u(i + 1) + v(i);
            v(i) = v(i + 1) - u(i) + r;
            u(0) += 1;
        });
    });
    CHECK(copied_in_loops(g) == 0);
    CHECK(count_of(g, storage::transient) == 2);
    const std::vector<double> start{1, 4, 2, 0, 3};
    std::vector<double> u = start;
    std::vector<double> v = start;
    for (int iterations = 0; iterations < 5; ++iterations) {
        const outcome found = interpret(g, {{{5}, start}, {{5}, start}, {{}, {1.0 * iterations}}});
        CHECK(found.arrays.at(0).elements == u);
        CHECK(found.arrays.at(1).elements == v);
        const std::vector<double> old = u;
        for (int n = 1; n < 4; ++n) u[n] = old[n - 1] - old[n + 1] + v[n];
        for (int n = 0; n < 4; ++n) v[n] = v[n + 1] - u[n] + iterations;
        u[0] += 1;
    }
}

TEST_CASE("scatters into different locals share a loop") {
    const graph g = graph_of<vector, integers, vector>([](auto y, auto bin, auto x) {
        auto count = zeros_like(y);
        auto total = zeros_like(y);
        count(bin(i)) += 1;
        total(bin(i)) += x(i);
        y = total * count;
    });
    // Only with totals in double, as floats have to count their terms.
    CHECK(std::ranges::count_if(g.nodes,
                                [](const node& entry) { return entry.writes_in_tasklet && entry.ordered != 0; }) == 1);
    for (const int size : {5, 20001}) {
        numbers bin{{size}, {}};
        numbers x = bin;
        double count[3] = {};
        double total[3] = {};
        for (int n = 0; n < size; ++n) {
            count[static_cast<int>(bin.elements.emplace_back(n * n % 3))] += 1;
            total[n * n % 3] += x.elements.emplace_back((n % 5) - 2 + (n == 3 ? 1 : 0));
        }
        CHECK(interpret(g, {{{3}, {0, 0, 0}}, bin, x}).arrays.at(0).elements ==
              std::vector<double>{total[0] * count[0], total[1] * count[1], 0});
    }
}

TEST_CASE("a loop that goes through no array gets none that grows with its iterations") {
    const graph g = graph_of<vector, integer>([](auto y, auto iterations) {
        loop(0, iterations, [&](auto r) {
            auto x = let(r * 0.5);
            loop(0, iterations, [&](auto) { x = x * (1 - x); });
            y(0) += x;
        });
    });
    CHECK(std::ranges::all_of(
        g.arrays, [](const array& entry) { return entry.where == storage::argument || entry.rank() == 0; }));
}

TEST_CASE("state fission frees what does not depend on other iterations, unless that would reorder accesses") {
    const graph split = graph_of<vector, vector, vector>([](auto y, auto u, auto v) {
        loop(1, y.extent(0), [&](auto r) {
            y(r) = exp(y(r));
            u(r) = v(r - 1) + y(r);
            v(r) = u(r) * 2;
        });
    });
    CHECK(outline(split) == "map loop(map map)");
    const graph kept = graph_of<vector, vector>([](auto y, auto u) {
        loop(1, y.extent(0), [&](auto r) {
            y(r) = exp(u(r - 1));
            u(r) = y(r) * 2;
        });
    });
    CHECK(outline(kept) == "loop(map map)");
    CHECK(declined(kept, attempt::state_fission, obstacle::reordered_access));
}

template <int Offset> graph two_sweeps() {
    return graph_of<matrix, matrix>([](auto a, auto b) {
        loop(1, a.extent(0) - 1, [&](auto r) { a(r, j) = a(r - 1, j + 1); });
        loop(1, a.extent(0) - 1, [&](auto r) { b(r, j) = b(r - 1, j + 1) + a(r + Offset, j); });
    });
}

TEST_CASE("state fusion joins loops and branches, unless that would reorder accesses") {
    CHECK(count_of(two_sweeps<-1>(), node_kind::loop) == 1);
    CHECK(count_of(two_sweeps<1>(), node_kind::loop) == 2);
    CHECK(declined(two_sweeps<1>(), attempt::state_fusion, obstacle::reordered_access));
    CHECK(outline(graph_of<vector, vector, integer>([](auto y, auto z, auto mode) {
              when(mode > 0, [&] { y *= 2; });
              when(mode > 0, [&] { z += 1; });
          })) == "when(map map)");
}

TEST_CASE("a sequential loop moves inside the parallel axes, with the sweep that follows it") {
    const graph g = graph_of<cube, cube>([](auto y, auto x) {
        loop(1, x.extent(2), [&](auto r) { x(i, j, r) /= 1 - x(i, j, r - 1); });
        loop(x.extent(2) - 2, -1, -1, [&](auto r) { y(i, j, r) = x(i, j, r) * y(i, j, r + 1); });
    });
    CHECK(outline(g) == "parallel(parallel(map loop(map) loop(map) map))");
}

TEST_CASE("what does not change is computed before the loop") {
    const graph whole = graph_of<vector, vector, integer>([](auto y, auto x, auto iterations) {
        loop(0, iterations, [&](auto) { loop(0, iterations, [&](auto) { y = y * sum(y) / sum(x * x); }); });
    });
    CHECK(outline(whole) == "reduce loop(loop(reduce map))");
    const graph part = graph_of<vector, vector>(
        [](auto y, auto x) { loop_while([&] { return sum(y) < 9; }, [&] { y = y * 2 + exp(x); }); });
    CHECK(outline(part) == "map repeat(reduce map when(map))");
    CHECK(part.nodes[0].body.back().is(ops::code<ops::exp>));
}

TEST_CASE("a costly factor that every row shares is computed once") {
    const graph g = graph_of<matrix, matrix, vector>([](auto y, auto x, auto w) { y(i, j) = x(i, j) * exp(w(j)); });
    REQUIRE(outline(g) == "map map");
    CHECK(g.nodes[0].counts.size == 1);
    CHECK(g.nodes[0].body.back().is(ops::code<ops::exp>));
}

TEST_CASE("extents must agree in a loop that only an outer counter ties to data") {
    const graph g = graph_of<vector, vector, integers>([](auto y, auto x, auto iterations) {
        loop(0, iterations(0), [&](auto r) { loop(0, r, [&](auto) { y(i) += x(i); }); });
    });
    CHECK(violation_in(g) == "");
    const numbers three{{1}, {3}};
    CHECK(interpret(g, {{{1}, {1}}, {{1}, {2}}, three}).arrays.at(0).elements == std::vector<double>{7});
    CHECK(interpret(g, {{{2}, {1, 1}}, {{1}, {2}}, three}).refused);
}

TEST_CASE("dead stores go, and live ones stay") {
    CHECK(outline(graph_of<vector, vector>([](auto y, auto x) {
              y = 0;
              y = x * 2;
          })) == "map");
    CHECK(outline(graph_of<vector, vector, integer>([](auto y, auto x, auto mode) {
              y = 0;
              when(mode > 0, [&] { y = x * 2; });
          })) == "map when(map)");
}

TEST_CASE("constants take the place of symbols") {
    const graph g = graph_of<vector, vector>([](auto y, auto x) {
        const auto length = let(x.constant(4));
        loop(0, length - 3, [&](auto r) { y(slice(r, length)) = x(r); });
        when(length > 4, [&] { y = 0; });
    });
    INFO(listing(g));
    REQUIRE(count_of(g, node_kind::map) == 1);
    CHECK(g.nodes.back().depth == 0);
    CHECK(g.nodes.back().counts[0].is(4));
}

TEST_CASE("a scatter gets partial results, and an array that is only copied is built in place") {
    CHECK(outline(graph_of<vector, integers, vector>([](auto h, auto bin, auto w) { h(bin(i)) += w(i); })) ==
          "when(map parallel(map map) reduce) when(map)");
    CHECK(outline(graph_of<vector, vector, vector>([](auto count, auto total, auto x) {
              auto bin = cast<int>(x(i) * 10);
              count(bin) += 1;
              total(bin) += x(i);
          })) == "when(map map parallel(map map loop(map map)) reduce reduce) when(map map map)");
    CHECK(count_of(graph_of<vector, vector>([](auto y, auto x) { y = concat(x, x * 2); }), storage::transient) == 0);
}

} // namespace
} // namespace memlet::testing
