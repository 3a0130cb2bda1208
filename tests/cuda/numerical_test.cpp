#include "support.hpp"

#include <memlet/linalg.hpp>
#include <memlet/random.hpp>
#include <memlet/sort.hpp>

#include <algorithm>
#include <numeric>

using namespace support;
using namespace ml::indices;

TEST_CASE("random numbers have the host's bits") {
    constexpr auto fill =
        ml::kernel([](auto y, auto seed) { y(i, j) = ml::normal<float>(seed, i, j) + ml::uniform<float>(seed, j); });
    matrix y(3, 70);
    fill.on(gpu())(y, 5);
    CHECK(elements(y) ==
          tabulate(3, 70, [](int r, int c) { return ml::normal<float>(5, r, c) + ml::uniform<float>(5, c); }));
}

TEST_CASE("the largest of short lines, and of lines of several tiles") {
    constexpr auto largest = ml::kernel([](auto x, auto count) { return ml::top_k(x, count); });
    for (const size_2d size : {size_2d{0, 3}, {1, 1}, {250, 5}, {2, 2500}}) {
        matrix x = sample(1, size.rows, size.cols);
        if (size.rows > 1) x(1, 2) = not_a_number;
        const int count = std::max(size.cols - 1, 1);
        const auto [found, places] = largest.on(gpu())(x, count);
        values wanted, wanted_places;
        for (int r = 0; r < size.rows; ++r) {
            std::vector<int> order(static_cast<std::size_t>(size.cols));
            std::iota(order.begin(), order.end(), 0);
            std::ranges::stable_sort(order, std::greater<>{},
                                     [&](int c) { return std::isnan(x(r, c)) ? infinity : x(r, c); });
            for (const int c : std::span(order).first(static_cast<std::size_t>(count)))
                wanted.all.push_back(x(r, c)), wanted_places.all.push_back(c);
        }
        CHECK(fetched(found) == wanted);
        CHECK(fetched(places) == wanted_places);
    }
}

TEST_CASE("small systems are solved by maps, and a singular one is named") {
    constexpr auto solve = ml::kernel([](auto a, auto b) { return ml::solve(a, b); });
    ml::tensor<float, 3> a(5, 2, 2);
    matrix b(5, 2);
    for (int n = 0; n < 5; ++n)
        a(n, 0, 1) = 2, a(n, 1, 0) = 4, a(n, 1, 1) = static_cast<float>(n), b(n, 0) = 2, b(n, 1) = 8;
    CHECK(fetched(solve.on(gpu())(a, b)) == tabulate(5, 2, [](int n, int r) { return r == 0 ? 2 - (n / 4.0) : 1; }));
    a(3, 0, 1) = 0;
    CHECK_ERROR((solve.on(gpu())(a, b), gpu().wait()), "matrix 3 of the batch of ml::solve is singular");
}
