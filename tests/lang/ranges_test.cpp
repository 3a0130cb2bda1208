// Where indices run: inferred ranges, ranges set with .in, and subscripts that are not bare.

#include "support.hpp"

using namespace ml::indices;
using namespace support;

TEST_CASE("ranges with steps in either direction") {
    constexpr auto stepped = ml::kernel([](auto odd, auto chosen, auto x, auto begin, auto end, auto step) {
        odd(i.in(1, ml::end, 2)) = x(i);
        chosen(i) = x(i.in(begin, end, step)) + i;
        return std::tuple{ml::sum(k.in(x.extent(0) - 1, -1, -3), x(k) * k), ml::argmax(k.in(begin, end, step), x(k))};
    });
    for (const int length : lengths)
        for (const int step : {1, 3, -1, -2}) {
            INFO(length, " by ", step);
            const floats x = sample(1, length);
            floats odd(length);
            floats chosen(length);
            const int begin = step > 0 ? 2 : length - 1;
            const int end = step > 0 ? length : 0;
            const auto [sum, position] = stepped(odd, chosen, x, begin, end, step);

            values expected = tabulate(length, [](int) { return 0; });
            int best = -1;
            for (int t = begin; step > 0 ? t < end : t > end; t += step) {
                expected.all[t] = x(t) + static_cast<float>(t);
                if (best < 0 || x(t) > x(best)) best = t;
            }
            CHECK(elements(odd) == tabulate(length, [&](int t) { return t % 2 == 1 ? x(t) : 0; }));
            CHECK(elements(chosen) == expected);
            CHECK(sum ==
                  total(length, [&](int t) { return (length - 1 - t) % 3 == 0 ? x(t) * static_cast<float>(t) : 0; }));
            CHECK(position == best);
        }

    const floats x = sample(1, 4);
    floats y(4);
    floats z(4);
    CHECK_ERROR(stepped(y, z, x, 0, 4, 0), "the step of a range or slice is 0");
    CHECK_ERROR(stepped(y, z, x, 0, 5, 1), "subscript 4 is outside axis 0 of argument");
    CHECK_ERROR(stepped(y, z, x, -1, 4, 1), "subscript -1 is outside axis 0 of argument");
    CHECK(elements(y) == values{0, 0, 0, 0});
}

TEST_CASE("triangular ranges") {
    constexpr auto triangles = ml::kernel([](auto lower, auto product, auto running, auto a, auto x) {
        lower(i, j.in(0, i + 1)) = a(i, j);
        product(i) = ml::sum(j.in(i, x.extent(0)), a(i, j) * x(j));
        running(i) = ml::mean(j.in(0, i + 1), x(j));
        return ml::sum(i, j.in(0, i), a(i, j));
    });
    for (const int size : {0, 1, 2, 17, 400}) {
        INFO(size);
        const matrix a = sample(1, size, size);
        const floats x = sample(2, size);
        matrix lower(size, size);
        floats product(size);
        floats running(size);
        const float below = triangles(lower, product, running, a, x);
        CHECK(elements(lower) == tabulate(size, size, [&](int r, int c) { return c <= r ? a(r, c) : 0; }));
        CHECK(elements(product) ==
              tabulate(size, [&](int r) { return total(size, [&](int c) { return c >= r ? a(r, c) * x(c) : 0; }); }));
        CHECK(elements(running) ==
              tabulate(size, [&](int r) { return total(r + 1, [&](int c) { return x(c); }) / (r + 1); }).within(1e-6));
        CHECK(below == total(size, [&](int r) { return total(r, [&](int c) { return a(r, c); }); }));
    }
}

TEST_CASE("any integer expression is a subscript") {
    constexpr auto gathers = ml::kernel([](auto twice, auto sparse, auto rotated, auto reversed, auto x, auto stride) {
        twice(i) = x(i / 2);
        sparse(i) = x(i * stride);
        rotated(i) = x(ml::mod(i - 3, x.extent(0))) + x(ml::clamp(i + 1, 0, ml::end - 1));
        reversed(i) = x(ml::end - 1 - i);
    });
    for (const int length : lengths) {
        INFO(length);
        const floats x = sample(1, length);
        floats twice(2 * length);
        floats sparse((length + 2) / 3);
        floats rotated(length);
        floats reversed(length);
        gathers(twice, sparse, rotated, reversed, x, 3);
        CHECK(elements(twice) == tabulate(2 * length, [&](int t) { return x(t / 2); }));
        CHECK(elements(sparse) == tabulate(sparse.size(), [&](int t) { return x(3 * t); }));
        CHECK(elements(rotated) == tabulate(length, [&](int t) {
                  return x((t + (3 * length) - 3) % length) + x(std::min(t + 1, length - 1));
              }));
        CHECK(elements(reversed) == tabulate(length, [&](int t) { return x(length - 1 - t); }));

        floats too_long((2 * length) + 1);
        CHECK_ERROR(gathers(too_long, sparse, rotated, reversed, x, 3), "is outside axis 0 of argument 5");
    }
}

TEST_CASE("colliding writes are combined") {
    constexpr auto collide = ml::kernel([](auto full, auto pairs, auto neighbours, auto a, auto b) {
        full(i + j) += a(i) * b(j);
        pairs(i / 2) += a(i);
        neighbours(i.in(0, a.extent(0))) += 1;
        neighbours(i.in(0, a.extent(0)) + 1) += 1;
    });
    for (const size_2d size : {size_2d{1, 1}, {5, 3}, {33, 17}, {3, 40}, {200001, 2}, {700, 600}}) {
        INFO(size.rows, " and ", size.cols);
        const floats a = sample(1, size.rows);
        const floats b = sample(2, size.cols);
        floats full = sample(3, size.rows + size.cols - 1);
        floats pairs((size.rows + 1) / 2);
        floats neighbours(size.rows + 1);
        values expected = elements(full);
        for (int r = 0; r < size.rows; ++r)
            for (int c = 0; c < size.cols; ++c) expected.all[r + c] += a(r) * b(c);
        collide(full, pairs, neighbours, a, b);
        CHECK(elements(full) == expected);
        CHECK(elements(pairs) ==
              tabulate(pairs.size(), [&](int t) { return a(2 * t) + (2 * t + 1 < size.rows ? a((2 * t) + 1) : 0); }));
        CHECK(elements(neighbours) == tabulate(size.rows + 1, [&](int t) { return t == 0 || t == size.rows ? 1 : 2; }));
    }
}

TEST_CASE("a window leaves as many outputs as fit") {
    constexpr auto windows = ml::kernel([](auto y, auto x, auto w) {
        y(i) = ml::sum(k, x(i + k) * w(k));
        return ml::map(i.in(0, x.extent(0) / 2), ml::max_of(k.in(0, 2), x(2 * i + k)));
    });
    const floats w = vector_of({1, 10, 100});
    for (const int length : lengths) {
        const floats x = sample(1, length + 2);
        floats y(length);
        const floats pooled = windows(y, x, w);
        CHECK(elements(y) == tabulate(length, [&](int t) { return x(t) + (10 * x(t + 1)) + (100 * x(t + 2)); }));
        CHECK(elements(pooled) == tabulate(x.size() / 2, [&](int t) { return std::max(x(2 * t), x((2 * t) + 1)); }));
    }
}

TEST_CASE("a stencil over a producer covers the interior, and a map keeps its coordinates") {
    constexpr auto stencil = ml::kernel([](auto y, auto z, auto x) {
        auto squares = x * x;
        y(i) = squares(i - 1) + squares(i + 1);
        auto difference = ml::map(i, x(i) - x(i - 1));
        z = difference * 2;
        return std::tuple{ml::sum(difference), difference.extent(0)};
    });
    const floats x = vector_of({1, 2, 3, 4});
    floats y = vector_of({7, 7, 7, 7});
    floats z = y;
    CHECK(stencil(y, z, x) == std::tuple{3.0F, int64_t{4}});
    CHECK(elements(y) == values{7, 10, 20, 7});
    CHECK(elements(z) == values{7, 2, 2, 2});

    floats longer(6);
    CHECK_ERROR(stencil(longer, z, x), "axis 0 of argument 1 (extent 6) would be written only in part");
    CHECK(elements(longer) == values{0, 0, 0, 0, 0, 0});
}

TEST_CASE("indices are values, and can be named") {
    constexpr auto named = ml::kernel([](auto y, auto diagonal) {
        constexpr ml::index<"row"> row;
        y(row, j) = ml::where(row == j, 100, row * y.extent(1) + j);
        diagonal(i) = y(i, i) + ml::sum(i, y(i, 0));
    });
    matrix y(2, 2);
    floats diagonal(2);
    named(y, diagonal);
    CHECK(elements(y) == values{100, 1, 2, 100});
    CHECK(elements(diagonal) == values{202, 202});
}
