// Kernels whose meaning a careless lowering or pass would change: ranges, edges, folds, scales and sums.

#include "passes/exact_call.hpp"

#include <Eigen/Core>
#include <doctest/doctest.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <vector>

namespace memlet::testing {
namespace {

namespace ml = memlet;
using namespace ml::indices;
using reals = std::vector<double>;
using floats = std::vector<float>;

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

ml::tensor<float, 2> filled(int rows, int columns, float value) {
    ml::tensor<float, 2> result(rows, columns);
    std::ranges::fill(result, value);
    return result;
}

exact_outcome all_of(std::size_t count, exact_number value) { return {std::vector(count, value)}; }

TEST_CASE("only a stencil narrows an axis that has the bare index") {
    const reals ten(10, 1);
    const auto window = [](auto w, auto x, auto at) { return ml::sum(k, w(k) * x(k + at)); };
    CHECK(call(window, reals(4, 1), ten, 6) == gives({4}));
    CHECK(call(window, reals(4, 1), ten, 7) == refused(diagnostic_kind::partly_read));
    CHECK(call(window, reals(4, 1), ten, -1) == refused(diagnostic_kind::partly_read));
    CHECK(call(window, ten, ten, 3) == gives({7}));
    const auto pool = [](auto y, auto x) { y(i) = x(2 * i) + x(2 * i + 1); };
    CHECK(call(pool, reals(5), ten) == all_of(5, 2));
    CHECK(call(pool, ten, ten) == refused(diagnostic_kind::partly_written));
    const auto check_thinned = [&](auto thin) {
        CHECK(call(thin, reals(5), ten) == all_of(5, 1));
        CHECK(call(thin, ten, ten) == refused(diagnostic_kind::partly_written));
    };
    check_thinned([](auto y, auto x) { y(i) = ml::map(i, x(2 * i))(i); });
    check_thinned([](auto y, auto x) { y = 2 - ml::map(i, x(2 * i)); });
    CHECK(call([](auto x) { return ml::sum(ml::map(i, x(2 * i))); }, ten) == gives({5}));
    CHECK(call([](auto w, auto x) { return ml::sum(i, w(i) * ml::map(i, x(2 * i))(i)); }, ten, ten) ==
          refused(diagnostic_kind::partly_read));
    CHECK(call([](auto y, auto x) { y(2 * i) = x(i); }, ten, ten) == refused(diagnostic_kind::partly_read));
    CHECK(call([](auto y, auto x) { y(i + 1) = x(i); }, reals(3), reals{1, 2, 3}) == gives({0, 1, 2}));
    CHECK(call([](auto y, auto x) { y(i + 1) = x(i); }, reals(3), ten) == refused(diagnostic_kind::partly_read));
}

TEST_CASE("an output may have just the extents on which a stencil is defined") {
    const auto check = [](auto difference) {
        const reals x{1, 2, 4, 8};
        CHECK(call(difference, reals(3), x) == gives({1, 2, 4}));
        CHECK(call(difference, reals(4, 9), x) == gives({1, 2, 4, 9}));
        CHECK(call(difference, reals(2), x) == refused(diagnostic_kind::extents_differ));
        CHECK(call(difference, reals(5), x) == refused(diagnostic_kind::extents_differ));
    };
    check([](auto y, auto x) { y(i) = ml::map(i, x(i + 1) - x(i))(i); });
    check([](auto y, auto x) { y = ml::map(i, x(i + 1) - x(i)); });
    check([](auto y, auto x) { y(i) = x(i + 1) - ml::let(x)(i); });
}

TEST_CASE("an empty array is all padding") {
    CHECK(call([](auto y, auto x) { y(i) = ml::padded(x * 2, 5)(i - 1); }, reals(2), reals()) == gives({5, 5}));
    CHECK(call([](auto y, auto x) { y(i) = ml::padded(ml::map(i, x(i + 1) - x(i)), 5)(i); }, reals(2), reals{1}) ==
          gives({5, 5}));
    const auto part = [](auto y, auto x, auto from, auto to) { y(i) = ml::padded(x(ml::slice(from, to)), 5)(i); };
    CHECK(call(part, reals(2), reals{1, 2}, 1, 2) == gives({2, 5}));
    CHECK(call(part, reals(2), reals{1, 2}, 7, 7) == gives({5, 5}));
    const auto rows = [](auto y, auto x) { y(i, j) = ml::padded(x, 5)(i - 1, j); };
    CHECK(call(rows, filled(2, 3, 0), filled(0, 3, 0)) == all_of(6, 5));
    const auto filter = [](auto y, auto x, auto w) {
        y(m, i) = ml::sum(p, k, ml::padded(x, 0)(p, i + k - 1) * w(m, p, k));
    };
    CHECK(call(filter, filled(2, 3, 7), filled(4, 0, 1), ml::tensor<float, 3>(2, 4, 3)) == all_of(6, 0));
    CHECK(call([](auto x) { return ml::clamped(x)(3); }, reals()) == refused(diagnostic_kind::out_of_bounds));
}

TEST_CASE("a reduction in the operation of a fold leaves the term's indices alone") {
    const reals x{1, 2, 3};
    const reals w{10, 20};
    CHECK(call(
              [](auto a, auto b) {
                  return ml::reduce(k, [&](auto r, auto e) { return r + e + ml::sum(k, b(k) * e); }, 0.0, a(k));
              },
              x, w) == gives({186}));
    CHECK(call(
              [](auto a, auto b) {
                  return ml::map(
                      j, ml::reduce(k, [&](auto r, auto e) { return r + ml::sum(j, b(j) * e); }, 0.0, a(k) * b(j)));
              },
              x, w) == gives({1800, 3600}));
    CHECK(call(
              [](auto a, auto b) {
                  const auto inner = [&](auto e) {
                      return ml::reduce(k, [&](auto r, auto f) { return r * 2 + f * e; }, 0.0, b(k));
                  };
                  return ml::reduce(k, [&](auto r, auto e) { return r + inner(e) + a(k); }, 0.0, a(k));
              },
              x, w) == gives({246}));
}

/// Whether the passes leave a loop that runs over both axes of an array, or over all of a vector.
bool copies_all_in_a_loop(const graph& g, int rank) {
    return std::ranges::any_of(g.nodes, [&](const node& entry) {
        return entry.depth > 0 && entry.writes() && !is_small(entry.counts, 8) && entry.counts.size >= rank;
    });
}

TEST_CASE("what outlives a write is saved by itself") {
    const auto element = [](auto x, auto y) {
        ml::loop(1, x.extent(0), [&](auto r) {
            const auto sum = ml::sum(k.in(0, 2), x(r - k)) + x(ml::end - 1);
            x(r) = y(r), y(r) = sum;
        });
    };
    CHECK(call(element, reals{1, 2, 3}, reals{10, 20, 30}) == gives({1, 20, 30, 10, 6, 26}));
    CHECK_FALSE(copies_all_in_a_loop(graph_of<vector, vector>(element), 1));

    const auto of_a_value = [](auto x, auto y) {
        ml::loop(1, x.extent(0), [&](auto r) {
            const auto twice = x * 2;
            x(r) = y(r), y(r) = twice(r - 1) + twice(r);
        });
    };
    CHECK(call(of_a_value, reals{1, 2, 3}, reals{10, 20, 30}) == gives({1, 20, 30, 10, 6, 46}));
    CHECK_FALSE(copies_all_in_a_loop(graph_of<vector, vector>(of_a_value), 1));

    const auto guarded = [](auto x, auto y) {
        ml::loop(0, x.extent(0), [&](auto r) {
            const auto next = x(r + 1) * 2;
            x(r) = 0;
            ml::when(r + 1 < y.extent(0), [&] { y(r) = next; });
        });
    };
    CHECK(call(guarded, reals{1, 2}, reals{7, 7}) == gives({0, 0, 4, 7}));
    CHECK(call(guarded, reals{1, 2}, reals(3)) == refused(diagnostic_kind::out_of_bounds));

    const auto permuted = [](auto x, auto to) {
        ml::loop(0, to.extent(0), [&](auto r) {
            const auto old = +x(to(r));
            x(to(r)) = x(r), x(r) = old;
        });
    };
    CHECK(call(permuted, reals{1, 2, 3}, std::vector{2, 0}) == gives({2, 3, 1}));
    CHECK_FALSE(copies_all_in_a_loop(graph_of<vector, array_parameter<dtype::int32, 0, true, -1>>(permuted), 1));

    const auto check_rows = [](auto rotate) {
        CHECK(call(rotate, std::vector<std::array<double, 2>>{{1, 2}, {3, 4}, {5, 6}}) == gives({3, 4, 5, 6, 4, 8}));
        CHECK_FALSE(copies_all_in_a_loop(graph_of<matrix>(rotate), 2));
    };
    check_rows([](auto a) {
        ml::loop(1, a.extent(0), [&](auto r) {
            const auto row = 2 * a(r - 1, j);
            a(r - 1, j) = a(r, j), a(r, j) = row;
        });
    });
    check_rows([](auto a) {
        ml::loop(1, a.extent(0), [&](auto r) {
            const auto row = 2 * a(r - 1, ml::whole);
            a(r - 1, ml::whole) = a(r, ml::whole), a(r, ml::whole) = row;
        });
    });
}

TEST_CASE("a scale stays where it keeps a sum in range") {
    constexpr float large = 0x1p80F;
    const auto a = filled(3, 3, large);
    const floats v(3, large);
    const floats small(3, 1 / large);
    CHECK(call([](auto x, auto s) { return ml::matmul(x * s, s * x); }, a, 1 / large) == all_of(9, 3));
    CHECK(call([](auto x, auto s) { return ml::map(i, j, ml::sum(k, s * x(i, k) * x(k, j))); }, a, 1 / large) ==
          all_of(9, 3 * large));
    CHECK(call([](auto x, auto s) { return ml::matmul(ml::matmul(x * s, x * s), x); }, a, 1 / large) ==
          all_of(9, 9 * large));
    CHECK(call([](auto x, auto s) { return ml::sum(k, (s * x(k)) * (x(k) * s)); }, v, 1 / large) == gives({3}));
    CHECK(call([](auto x, auto w) { return ml::map(i, ml::sum(j, (w(i) * x(i, j)) * (x(i, j) * w(i)))); }, a, small) ==
          all_of(3, 3));
    CHECK(call([](auto x, auto y, auto s) { return ml::matmul(x, y) * s * s; }, a, filled(3, 3, 1), 1 / large) ==
          all_of(9, 3 / large));
    const auto weighed = [](auto w, auto x) { return ml::map(i, ml::sum(j, w(i) * x(j))); };
    CHECK(call(weighed, small, floats(4, 0x1p127F)) == all_of(3, 0x1p49L));
    const auto twice = [](auto w, auto x) { return ml::map(i, ml::sum(j, w(i) * x(j) * x(j))); };
    CHECK(call(twice, small, v) == all_of(3, 3 * large));
    CHECK(call(twice, v, small) == all_of(3, 3 / large));
}

TEST_CASE("a beta of 0 leaves the old result unread, and nothing else drops a NaN") {
    const auto ones = filled(2, 2, 1);
    const auto lost = filled(2, 2, not_a_number);
    const auto whole = [](auto c, auto a, auto alpha, auto beta) { c = alpha * ml::matmul(a, a) + beta * c; };
    CHECK(call(whole, lost, ones, 3.0, 0.0) == all_of(4, 6));
    CHECK(call(whole, lost, ones, 3.0, 1.0) == all_of(4, not_a_number));
    CHECK(call(whole, ones, lost, 0.0, 1.0) == all_of(4, not_a_number));
    CHECK(call([](auto y, auto a, auto beta) { y(i) = y(i) * beta - ml::sum(k, a(i, k) * a(k, i)) + 1; },
               floats(2, not_a_number), ones, 0) == all_of(2, -1));
    CHECK(call([](auto c, auto a, auto beta) { c = 2 * (ml::matmul(a, a) + beta * c * 3); }, lost, ones, 0.0) ==
          all_of(4, 4));
    CHECK(call([](auto c, auto a, auto beta) { c = a + beta * c; }, lost, ones, 0.0) == all_of(4, not_a_number));
    CHECK(call([](auto a, auto b) { return ml::matmul(a, b) / ml::sqrt(a.extent(1)); }, filled(2, 0, 1),
               filled(0, 2, 1)) == all_of(4, not_a_number));
}

TEST_CASE("a quotient in a loop is correctly rounded") {
    const auto divide = [](auto y, auto x, auto by, auto steps) { ml::loop(0, steps, [&](auto) { y += x / by; }); };
    CHECK(uses_of<ops::multiply>(graph_of<vector, vector, real_scalar, integer>(divide)) == 0);
    CHECK(call([](auto y, auto by, auto on) { ml::when(on, [&] { y /= by, y = ml::floor(y); }); }, reals(100, 49), 49.0,
               true) == all_of(100, 1));
}

TEST_CASE("a scan or a fold that only adds floats goes on counting") {
    floats x(9, 1);
    x[0] = 0x1p24F;
    CHECK(call([](auto a) { return ml::map(k, ml::scan(k, std::plus<>{}, a(k)))(8); }, x) == gives({0x1p24L + 8}));
    CHECK(call([](auto a) { return ml::reduce(k, std::plus<>{}, 2.0F, a(k)) - 2; }, x) == gives({0x1p24L + 8}));
}

TEST_CASE("running sums keep only a strip in double") {
    for (const int size : {0, 1, 1024, 1025, 2500}) {
        const exact_outcome found =
            call([](auto a) { return ml::map(k, ml::scan(k, std::plus<>{}, a(k))); }, floats(size, 3));
        REQUIRE(std::ssize(found.values) == size);
        int at = 0;
        CHECK(std::ranges::all_of(found.values, [&](long double sum) { return sum == 3 * ++at; }));
    }
    const graph g = graph_of<matrix, matrix>([](auto y, auto x) { y(i, j) = ml::scan(i, std::plus<>{}, x(i, j)); });
    CHECK(count_of(g, node_kind::loop) == 1);
    for (const int rows : {1, 4, 5}) {
        constexpr int width = 600;
        const numbers x{{rows, width}, std::vector<double>(std::size_t{width} * rows, 3)};
        int at = 0;
        CHECK(std::ranges::all_of(interpret(g, {x, x}).arrays.at(0).elements, [&](double sum) {
            const int row = at++ / width;
            return sum == 3 * (1 + row);
        }));
    }
}

TEST_CASE("a loop that only adds goes on counting, though it stays a loop") {
    const auto total_of = [](auto body, const floats& x, int rows) {
        const std::vector<interpreted_array> given{interpreted(floats(2)), interpreted(x), interpreted(rows)};
        return arrays_left_by(graph_of<vector, vector, integer>(body), given)[0].elements[1].template as<float>();
    };
    floats x(8, 1);
    x[0] = 0x1p24F, x[1] = 0;
    CHECK(total_of([](auto y, auto a,
                      auto rows) { ml::loop(0, rows, [&](auto r) { ml::when(a(r) > 0, [&] { y(1) += a(r); }); }); },
                   x, 8) == 0x1p24F + 6);
    CHECK(total_of(
              [](auto y, auto a, auto rows) {
                  ml::loop(0, rows, [&](auto r) { ml::when(a(r) > 0, [&] { y(a(r) > 0) += a(r); }); });
              },
              x, 8) == 0x1p24F + 6);
    CHECK(total_of(
              [](auto y, auto a, auto rows) {
                  ml::loop(0, rows, [&](auto r) { ml::loop(0, rows / 8, [&](auto c) { y(1) += a(r + c); }); });
              },
              x, 8) == 0x1p24F + 6);
}

TEST_CASE("padding is not cut to a half type") {
    CHECK(call([](auto x) { return ml::padded(x, 70000)(-1); }, std::vector<Eigen::half>(1)) == gives({70000}));
}

} // namespace
} // namespace memlet::testing
