// Locals with free indices, and loops that each element leaves on its own.

#include "passes/checked_run.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

namespace memlet::testing {
namespace {

using namespace indices;
using std::size_t;

const row xs{3, -1, 4, 0, -5, 9, 2};
const row nines(7, 9.0);

template <class Body> row from_xs(Body body) {
    return first_left_by(traced<reals, reals>(body), {given(nines), given(xs)});
}

template <class Body> diagnostic_kind mistake_in(Body body) {
    return lowered(traced<reals, reals>(body)).diagnosed.kind;
}

TEST_CASE("a local with free indices gives the graph of the terms written out") {
    const auto named = [](auto y, auto x) {
        auto lap = let(3 * x(i));
        for (int d = 1; d < 3; ++d) lap += d * (x(i - d) + x(i + d));
        y(i) = lap;
    };
    CHECK(from_xs(named) == tabulated(7, [](size_t n) {
              return n < 2 || n > 4 ? 9 : (3 * xs[n]) + xs[n - 1] + xs[n + 1] + (2 * (xs[n - 2] + xs[n + 2]));
          }));
    const graph g = graph_of<reals, reals>(named);
    const graph plain = graph_of<reals, reals>(
        [](auto y, auto x) { y(i) = 3 * x(i) + 1 * (x(i - 1) + x(i + 1)) + 2 * (x(i - 2) + x(i + 2)); });
    REQUIRE(g.nodes.size() == 1);
    CHECK(g.nodes[0].body.size() == plain.nodes[0].body.size());
}

TEST_CASE("such a local holds values, may gain and lose indices, and is a place for an inlined kernel") {
    CHECK(from_xs([](auto y, auto x) {
              auto v = let(x(i));
              auto before = v + 1;
              x(i) = 0;
              v *= 2;
              y(i) = v + before;
          }) == tabulated(7, [](size_t n) { return (3 * xs[n]) + 1; }));
    CHECK(from_xs([](auto y, auto x) {
              auto v = let(x(i));
              v *= x(j);
              v = sum(j, v);
              when(y(0) > 0, [&] { v += 1; });
              y(i) = v;
          }) == tabulated(7, [](size_t n) { return (12 * xs[n]) + 1; }));
    CHECK(from_xs([](auto y, auto x) {
              auto v = let(x(i));
              kernel([](auto held, auto all) { held -= sum(i, all(i)); })(v, x);
              combine(v, [](auto a, auto b) { return max(a, b); }, -10);
              y(i) = v;
          }) == tabulated(7, [](size_t n) { return std::fmax(xs[n] - 12, -10); }));
}

TEST_CASE("it keeps its type, and a number that does not fit it is refused") {
    using bytes = array_parameter<dtype::uint8, 0, true, -1>;
    const program code = traced<reals, bytes, integer>([](auto y, auto x, auto other) {
        auto v = let(x(i));
        v += v;
        auto w = let(x(i));
        w = other;
        y(i) = v + w;
    });
    CHECK(first_left_by(code, {given({0, 0}), given({200, 3}), given(255)}) == row{144 + 255, 6 + 255});
    CHECK(first_left_by(code, {given({0, 0}), given({200, 3}), given(256)}).empty());
}

TEST_CASE("under a condition, only the chosen elements of it change, and the others read nothing") {
    CHECK(from_xs([](auto y, auto x) {
              auto v = let(x(i));
              when(v < 0, [&] { v = -v, v += 100; }, [&] { v *= 2; });
              y(i) = v;
          }) == tabulated(7, [](size_t n) { return xs[n] < 0 ? 100 - xs[n] : 2 * xs[n]; }));
    CHECK(from_xs([](auto y, auto x) {
              auto v = let(x(i));
              when(i > x.constant(0), [&] { v += x(i - 1); });
              y(i) = v;
          }) == tabulated(7, [](size_t n) { return xs[n] + (n > 0 ? xs[n - 1] : 0); }));
    CHECK(first_left_by(traced<reals, reals, positions>([](auto y, auto x, auto at) {
                            when(at(i) >= 0, [&] {
                                auto v = let(x(at(i)));
                                loop(0, x.constant(2), [&](auto) { v *= v; });
                                y(i) = v;
                            });
                        }),
                        {given({9, 9, 9}), given(xs), given({6, -1, 0})}) == row{16, 9, 81});
    const program biased = traced<reals, reals, reals>([](auto y, auto x, auto bias) {
        auto v = let(x(i));
        when(bias.extent(0) > 0, [&] { v += bias(i); });
        y(i) = v;
    });
    CHECK(first_left_by(biased, {given(nines), given(xs), given(row{})}) == xs);
    CHECK(first_left_by(biased, {given(nines), given(xs), given(nines)}) ==
          tabulated(7, [](size_t n) { return xs[n] + 9; }));
    CHECK(first_left_by(biased, {given(nines), given(xs), given({1, 2})}).empty());
}

TEST_CASE("a loop carries it, with the interior or the range of its first value") {
    CHECK(from_xs([](auto y, auto x) {
              auto a = let(x(i + 1));
              auto b = let(x(i));
              auto first = a + 0;
              loop(0, x.constant(3), [&](auto t) {
                  auto next = let(a + b + t);
                  b = a, a = next;
              });
              y(i) = a - first;
          }) == tabulated(7, [](size_t n) {
              if (n == 6) return 9.0;
              double a = xs[n + 1];
              double b = xs[n];
              for (int t = 0; t < 3; ++t) b = std::exchange(a, a + b + t);
              return a - xs[n + 1];
          }));
    CHECK(from_xs([](auto y, auto x) {
              auto v = let(x(i.in(2, 4)));
              loop(0, x.constant(2), [&](auto) { v += x(i); });
              y(i) = v;
          }) == row{9, 9, 12, 0, 9, 9, 9});
}

TEST_CASE("one that starts as a number takes its extents from the statements around it") {
    const row a{1, 2, 3, 4, 5, 6};
    const program product = traced<grid, grid, grid>([](auto c, auto a, auto b) {
        auto total = let(i, j, c.constant(0.0));
        loop(0, a.extent(1), [&](auto t) { total += a(i, t) * b(t, j); });
        c(i, j) = total;
    });
    CHECK(first_left_by(product, {{{2, 2}, row(4)}, {{2, 3}, a}, {{3, 2}, a}}) == tabulated(4, [&](size_t n) {
              double total = 0;
              for (size_t t = 0; t < 3; ++t) total += a[(n / 2 * 3) + t] * a[(2 * t) + (n % 2)];
              return total;
          }));
    CHECK(from_xs([](auto y, auto x) {
              auto count = let(i, x.constant(0));
              when(x(i.in(0, 3)) > 0, [&] { count += 1; });
              y(i) = count;
          }) == row{1, 0, 1, 0, 0, 0, 0});
}

TEST_CASE("so does one that starts as a strided read") {
    const program decimate = traced<reals, reals>([](auto y, auto x) {
        auto v = let(x(2 * i));
        loop(1, x.constant(3), [&](auto t) { v += x(2 * i + t); });
        y(i) = v;
    });
    CHECK(first_left_by(decimate, {given(row(3)), given(xs)}) ==
          tabulated(3, [](size_t n) { return xs[2 * n] + xs[(2 * n) + 1] + xs[(2 * n) + 2]; }));
    CHECK(first_left_by(decimate, {given(row(4)), given(xs)}).empty());
}

TEST_CASE("what a local cannot do is a mistake") {
    CHECK(mistake_in([](auto y, auto x) {
              auto total = let(x.constant(0.0));
              total += x(i);
              y(i) = x(i) / total;
          }) == diagnostic_kind::local_without_index);
    CHECK(mistake_in([](auto y, auto x) { y(0) = let(x(i)); }) == diagnostic_kind::index_on_right_only);
    CHECK(mistake_in([](auto y, auto x) {
              auto v = let(x(i));
              reshape(v, 1) = y(0);
          }) == diagnostic_kind::mixed_notations);
    CHECK(mistake_in([](auto y, auto x) {
              auto v = let(x(i) * x(j.in(0, i)));
              loop(0, x.extent(0), [&](auto) { v *= 2; });
              y(i) = sum(j, v);
          }) == diagnostic_kind::irregular_range);
    CHECK(mistake_in([](auto y, auto x) {
              auto v = let(x(k));
              y(0) = reduce(k, [&](auto held, auto term) { return held + sum(k, v * term); }, 0.0, x(k));
          }) == diagnostic_kind::local_in_fold);
    CHECK(mistake_in([](auto y, auto x) {
              when(x(i) > 0, [&] {
                  auto v = let(x(i));
                  loop(0, x.extent(0), [&](auto) { v += 1; });
                  y(i) = v / sum(i, v);
              });
          }) == diagnostic_kind::local_of_chosen);
    CHECK(mistake_in([](auto y, auto x) {
              auto v = let(x(i));
              v = 0;
              loop_while([&] { return v < 3; }, [&] { v += y(i); });
          }) == diagnostic_kind::not_a_single_truth);
}

double doubled_up_to(double value, double limit) {
    while (value > 0 && value < limit) value *= 2;
    return value;
}

TEST_CASE("each element of a while goes on until its own condition fails") {
    const row doubled = tabulated(7, [](size_t n) { return doubled_up_to(xs[n], 20); });
    CHECK(from_xs([](auto y, auto x) {
              y = x;
              loop_while([&] { return y(i) > 0 && y(i) < 20; }, [&] { y(i) *= 2; });
          }) == doubled);
    CHECK(from_xs([](auto y, auto x) {
              y = x;
              loop_while(
                  [&] {
                      auto room = let(20 - y);
                      return y > 0 && room > 0;
                  },
                  [&] { y *= 2; });
          }) == doubled);
    const row some = tabulated(7, [](size_t n) { return xs[n] > 2 ? doubled_up_to(xs[n], 20) : xs[n]; });
    CHECK(from_xs([](auto y, auto x) {
              y = x;
              when(x > 2, [&] { loop_while([&] { return y < 20; }, [&] { y *= 2; }); });
          }) == some);
    CHECK(from_xs([](auto y, auto x) {
              y = x;
              when(x(i) > 2, [&] { loop_while([&] { return y(i) < 20; }, [&] { y(i) *= 2; }); });
          }) == some);
}

TEST_CASE("a while runs tile by tile, with no guard on the ranges of its locals") {
    const graph g = graph_of<grid>([](auto out) {
        auto z = let(0.1 * i.in(0, out.extent(0)) + j.in(0, out.extent(1)));
        auto n = let(i, j, out.constant(0));
        loop_while([&] { return z < 100 && n < 9; }, [&] { z = z * z + i, n += 1; });
        out(i, j) = n;
    });
    const auto repeat = std::ranges::find(g.nodes, node_kind::repeat, &node::kind);
    CHECK(repeat->depth == 2);
    CHECK(g.nodes[0].is_parallel_loop());
    for (const node& entry : g.nodes) CHECK(entry.counts.size <= 2);
}

TEST_CASE("an element that has left a while stays out, whatever its neighbours do") {
    row expected = xs;
    std::vector<bool> is_active(6, true);
    for (int step = 0; step < 50; ++step) {
        const row old = expected;
        for (size_t n = 0; n < 6; ++n) {
            is_active[n] = is_active[n] && old[n] < old[n + 1];
            if (is_active[n]) expected[n] += 2;
        }
    }
    CHECK(from_xs([](auto y, auto x) {
              y = x;
              loop_while([&] { return y(i) < y(i + 1); }, [&] { y(i) += 2; });
          }) == expected);
}

TEST_CASE("a while that gathers runs in tiles, unless it gathers what it writes") {
    constexpr auto climb = [](auto root, auto parent) {
        auto at = let(parent(i));
        loop_while([&] { return parent(at) != at; },
                   [&] { when(parent(at) % 2 == 0, [&] { at = parent(parent(at)); }, [&] { at = parent(at); }); });
        root(i) = at;
    };
    constexpr auto jump = [](auto root, auto parent) {
        loop_while([&] { return parent(parent(i)) != parent(i); }, [&] { parent(i) = parent(parent(i)); });
        root(i) = parent(i);
    };
    row parents = tabulated(300, [](size_t n) { return n < 3 ? n : n - (3 * (1 + (n / 10))); });
    const auto roots = [&](auto body) {
        return first_left_by(traced<reals, positions>(body), {given(row(300)), given(parents)});
    };
    CHECK(roots(climb) == tabulated(300, [](size_t n) { return n % 3; }));
    CHECK(roots(jump) == tabulated(300, [](size_t n) { return n % 3; }));
    CHECK(std::ranges::any_of(optimised(traced<reals, positions>(climb)).nodes, &node::is_parallel_loop));
    CHECK(std::ranges::none_of(optimised(traced<reals, positions>(jump)).nodes, &node::is_parallel_loop));
    parents[200] = 300;
    CHECK(roots(climb).empty());
}

TEST_CASE("a while follows links, counts in a local, and nests") {
    CHECK(first_left_by(traced<reals, positions>([](auto depth, auto parent) {
                            auto at = let(parent(i));
                            auto steps = let(i, depth.constant(0));
                            loop_while([&] { return at >= 0; }, [&] { at = parent(at), steps += 1; });
                            depth(i) = steps;
                        }),
                        {given(row(5)), given({-1, 0, 4, 2, 1})}) == row{0, 1, 3, 4, 2});
    CHECK(from_xs([](auto y, auto x) {
              auto left = let(x(i));
              y = 0;
              loop_while([&] { return left > 0; },
                         [&] {
                             auto inner = let(left);
                             loop_while([&] { return inner > 0; }, [&] { inner -= 2, y(i) += 1; });
                             left -= 1;
                         });
          }) == tabulated(7, [](size_t n) {
              int count = 0;
              for (double left = xs[n]; left > 0; --left)
                  for (double inner = left; inner > 0; inner -= 2) ++count;
              return count;
          }));
}

} // namespace
} // namespace memlet::testing
