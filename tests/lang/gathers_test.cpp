// Gathers of neighbours, subscripts that are worked out on vectors, and sparse rows of dense ones.

#include "support.hpp"

#include <array>

using namespace ml::indices;
using namespace support;

namespace {

std::vector<int> places_below(int count, int end, int step) {
    std::vector<int> places(static_cast<std::size_t>(count));
    for (int n = 0; int& place : places) place = end - 1 - (n++ * step % end);
    return places;
}

} // namespace

TEST_CASE_TEMPLATE("the fields of gathered rows are read, and those of small matrices written", T, float, double) {
    constexpr auto fields = ml::kernel([](auto y, auto x, auto at) {
        const auto field = [&](int place) { return x(at(i), place); };
        y(i, 0, 0) = field(6) - field(4), y(i, 0, 1) = field(2) * field(0);
        y(i, 1, 0) = field(1) + 10 * field(3), y(i, 1, 1) = field(4);
    });
    const auto x = sample<T>(1, 50, 7);
    for (const int count : lengths) {
        std::vector<int> at = places_below(count, 50, 7);
        ml::tensor<T, 3> y(count, 2, 2);
        fields(y, x, at);
        CHECK(elements(y) == tabulate(count, 4, [&](int n, int entry) {
                  const T* const row = &x(at[n], 0);
                  return std::array{row[6] - row[4], row[2] * row[0], row[1] + (10 * row[3]), row[4]}[entry];
              }));
        if (count == 0) continue;
        at[count / 3] = 50;
        CHECK_ERROR(fields(y, x, at), "50");
    }
}

TEST_CASE("an interpolation reads its four corners, and throws if any is outside") {
    constexpr auto corners = ml::kernel([](auto y, auto x, auto row, auto col) {
        y(i) = x(row(i), col(i)) + 10 * x(row(i), col(i) + 1) + 100 * x(row(i) + 1, col(i)) +
               1000 * x(row(i) + 1, col(i) + 1);
    });
    const matrix x = sample(1, 9, 13);
    for (const int count : lengths) {
        const std::vector<int> row = places_below(count, 8, 3), col = places_below(count, 12, 5);
        floats y(count);
        corners(y, x, row, col);
        CHECK(elements(y) == tabulate(count, [&](int n) {
                  const int r = row[n], c = col[n];
                  return x(r, c) + (10 * x(r, c + 1)) + (100 * x(r + 1, c)) + (1000 * x(r + 1, c + 1));
              }));
        for (const int outside : {12, -1, INT32_MAX, INT32_MIN}) {
            if (count == 0) break;
            std::vector<int> stray = col;
            stray[count / 3] = outside;
            CHECK_THROWS_AS(corners(y, x, row, stray), ml::error);
            stray = row, stray[count / 2] = outside == 12 ? 8 : outside;
            CHECK_THROWS_AS(corners(y, x, stray, col), ml::error);
        }
    }
}

TEST_CASE("subscripts made of an index's bits are checked before anything is written") {
    constexpr auto butterfly = ml::kernel([](auto y, auto x, auto mask) { y(i) = x(i & ~mask) - 2 * x(i | mask); });
    for (const int count : {64, 96}) {
        const floats x = sample(1, count);
        floats y(count);
        butterfly(y, x, 8);
        const values expected = tabulate(count, [&](int n) { return x(n & ~8) - (2 * x(n | 8)); });
        CHECK(elements(y) == expected);
        CHECK_THROWS_AS(butterfly(y, x, count == 64 ? 64 : 32), ml::error);
        CHECK(elements(y) == expected);
    }
}

TEST_CASE_TEMPLATE("a sparse matrix multiplies a dense one of either layout", Dense, Eigen::MatrixXf,
                   Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>) {
    constexpr auto layer = ml::kernel([](auto y, auto start, auto col, auto value, auto x) {
        y(i, j) = ml::relu(ml::sum(p.in(start(i), start(i + 1)), value(p) * x(col(p), j))) - x(i, j);
    });
    for (const auto [rows, cols] : sizes) {
        if (rows == 0) continue;
        std::vector<int> start{0};
        for (int r = 0; r < rows; ++r) start.push_back(start.back() + (r == 4 ? 300 : r * 5 % 7));
        std::vector<int> col = places_below(start.back(), rows, 3);
        const floats value = sample(1, start.back());
        const matrix given = sample(2, rows, cols);
        const Dense x = Dense::NullaryExpr(rows, cols, [&](Eigen::Index r, Eigen::Index c) { return given(r, c); });
        Dense y(rows, cols);
        layer(y, start, col, value, x);
        CHECK(tabulate(rows, cols, [&](int r, int c) { return y(r, c); }) == tabulate(rows, cols, [&](int r, int c) {
                  const auto term = [&](int n) { return value(start[r] + n) * x(col[start[r] + n], c); };
                  return std::max(0.0, total(start[r + 1] - start[r], term)) - x(r, c);
              }));
        if (col.empty() || cols == 0) continue;
        col.back() = rows;
        CHECK_THROWS_AS(layer(y, start, col, value, x), ml::error);
    }
}
