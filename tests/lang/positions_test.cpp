// argmin and argmax in one sweep, along rows and down columns, against plain loops.

#include "support.hpp"

#include <tuple>

using namespace ml::indices;
using namespace support;

namespace {

template <class Function> int first_least(int64_t count, const Function& term) {
    int best = count > 0 ? 0 : -1;
    for (int at = 1; at < count; ++at)
        if (!std::isnan(static_cast<double>(term(best))) &&
            (std::isnan(static_cast<double>(term(at))) || term(at) < term(best)))
            best = at;
    return best;
}

constexpr auto both_ways = ml::kernel(
    [](auto x) { return std::tuple{ml::argmin(ml::axis<1>, x), ml::argmax(ml::axis<0>, x), ml::sum(ml::axis<0>, x)}; });

template <class T> void check_both_ways(const ml::tensor<T, 2>& x) {
    const auto [in_rows, in_columns, sums] = both_ways(x);
    const int64_t rows = x.extent(0), cols = x.extent(1);
    CHECK(elements(in_rows) ==
          tabulate(rows, [&](int r) { return first_least(cols, [&](int c) { return x(r, c); }); }));
    CHECK(elements(in_columns) ==
          tabulate(cols, [&](int c) { return first_least(rows, [&](int r) { return -x(r, c); }); }));
    CHECK(elements(sums) == tabulate(cols, [&](int c) { return total(rows, [&](int r) { return x(r, c); }); }));
}

} // namespace

TEST_CASE_TEMPLATE("the first extreme wins wherever it lies among the lanes, blocks and threads", T, float,
                   std::int8_t) {
    for (const auto [rows, cols] : sizes) {
        ml::tensor<T, 2> x = sample<T>(1, rows, cols);
        check_both_ways(x);
        for (int n = 0; n < 40 && x.size() > 0; ++n) x(n * 7919 % rows, n * 104729 % cols) = n % 4 < 2 ? 9 : -9;
        check_both_ways(x);
    }
    ml::tensor<T, 2> row(1, 1200001);
    for (const int at : {1200000, 600017, 600016, 262144, 262143, 513, 0}) {
        row(0, at) = -1;
        CHECK(std::get<0>(both_ways(row))(0) == at);
    }
}

TEST_CASE("the first NaN beats every number, and infinities and zeros tie") {
    for (const auto [rows, cols] : sizes) {
        matrix x(rows, cols);
        for (const float filling : {infinity, -infinity, not_a_number}) {
            std::ranges::fill(x, filling);
            check_both_ways(x);
        }
        for (int n = 0; float& element : x) element = ++n % 3 == 0 ? -0.0F : 0.0F;
        check_both_ways(x);
        x = sample(2, rows, cols);
        for (int n = 0; n < 40 && x.size() > 0; ++n)
            x(n * 7919 % rows, n * 104729 % cols) = n % 3 == 0 ? infinity : n % 3 == 1 ? not_a_number : -not_a_number;
        check_both_ways(x);
    }
}

TEST_CASE("the terms of a position are computed in its sweep, and never stored") {
    constexpr auto step = ml::kernel([](auto from, auto best, auto score, auto move) {
        from(j) = ml::argmax(i, score(i) + move(i, j));
        best(j) = ml::max_of(i, score(i) + move(i, j));
    });
    const floats score = sample(1, 700);
    const matrix move = sample(2, 700, 333);
    std::vector<int> from(333);
    floats best(333);
    step(from, best, score, move);
    for (int c = 0; c < 333; ++c) {
        const int r = first_least(700, [&](int at) { return -score(at) - move(at, c); });
        CHECK(from[c] == r);
        CHECK(best(c) == score(r) + move(r, c));
    }
    CHECK(doctest::String(step.explain(from, best, score, move).c_str()) == doctest::Contains("reduce(argmax, i; v1)"));
}
