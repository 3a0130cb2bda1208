#include "lang/support.hpp"

#include <Eigen/Core>

namespace {

using namespace support;
using namespace ml::indices;
using doubles = ml::tensor<double, 1>;

TEST_CASE("a loop takes any step, and reads its bounds once") {
    constexpr auto visit = ml::kernel([](auto begin, auto end, auto step) {
        auto digits = ml::let(begin.constant(0));
        auto stop = ml::let(end);
        ml::loop(begin, stop, step, [&](auto r) {
            digits = digits * 10 + r;
            stop += 1;
        });
        return digits;
    });
    with_and_without_passes(visit, [](auto run) {
        CHECK(run(1, 5, 1) == 1234);
        CHECK(run(1, 8, 3) == 147);
        CHECK(run(9, 2, -2) == 9753);
        CHECK(run(5, 5, 1) == 0);
        CHECK(run(5, 1, 1) == 0);
        CHECK_ERROR(run(0, 3, 0), "the step of a range or slice is 0");
    });
}

TEST_CASE("a value passed from iteration to iteration keeps the loop in order") {
    constexpr auto running = ml::kernel([](auto y) {
        auto s = ml::let(y.constant(0));
        ml::loop(0, 4 + y.constant(0), [&](auto r) {
            y(r) = s;
            s += r;
        });
    });
    floats y(4);
    running(y);
    CHECK(elements(y) == values{0, 0, 1, 3});
}

TEST_CASE("a loop of no iterations touches nothing, even once it has become a sum") {
    constexpr auto add_up = ml::kernel([](auto y, auto c, auto a) {
        ml::loop(0, a.extent(1), [&](auto r) {
            y(0) += a(0, r);
            c(i.in(0, a.extent(0)), j.in(0, a.extent(0))) += a(i, r) * a(j, r);
        });
    });
    floats y(1), none(0);
    matrix c(1, 1), empty(0, 0);
    add_up(none, empty, matrix(40, 0));
    add_up(y, c, matrix_of(1, 2, {3, 4}));
    CHECK(y(0) == 7);
    CHECK(c(0, 0) == 25);
}

TEST_CASE("a value from before a loop is what it was, in every iteration and afterwards") {
    constexpr auto kernel = ml::kernel([](auto x, auto y, auto z, auto iterations) {
        const auto t = 2 * x;
        const auto total = ml::sum(x);
        y = t + 1;
        ml::loop(0, iterations, [&](auto) {
            x += total;
            z = t;
        });
        return t + total;
    });
    with_and_without_passes(kernel, [](auto run) {
        floats x = vector_of({1, 2}), y(2), z(2);
        CHECK(elements(run(x, y, z, 3)) == values{5, 7});
        CHECK(elements(x) == values{10, 11});
        CHECK(elements(y) == values{3, 5});
        CHECK(elements(z) == values{2, 4});
        CHECK(elements(run(x, y, z, 0)) == values{41, 43});
    });
}

TEST_CASE("a subscript that a later iteration would take outside throws before the first") {
    constexpr auto trisolve = ml::kernel([](auto x, auto a, auto b) {
        ml::loop(0, x.extent(0), [&](auto r) { x(r) = (b(r) - ml::sum(j.in(0, r), a(r, j) * x(j))) / a(r, r); });
    });
    floats x(2);
    trisolve(x, matrix_of(2, 2, {2, not_a_number, 3, 4}), vector_of({2, 11}));
    CHECK(elements(x) == values{1, 2});
    CHECK_ERROR(trisolve(x, matrix_of(2, 2, {4, 0, 3, 4}), vector_of({2})),
                "subscript 1 is outside axis 0 of argument 3 (extent 1)");
    CHECK_ERROR(trisolve(x, matrix_of(2, 1, {4, 3}), vector_of({2, 2})), "axis 1 of argument 2 (extent 1)");
    CHECK(elements(x) == values{1, 2});
}

TEST_CASE("extents that differ in a loop or under a condition from data are named, and nothing is written") {
    constexpr auto kernel = ml::kernel([](auto y, auto x, auto z) {
        y = 1;
        ml::loop(0, y.extent(0), [&](auto r) { y(ml::slice(0, r)) += x(ml::slice(r, ml::min(2 * r, 5))); });
        ml::when(y(0) > 0, [&] { y += z; });
    });
    floats y(3);
    CHECK_ERROR(kernel(y, floats(9), floats(4)),
                "axis 0 of argument 1 (extent 3) must agree with axis 0 of argument 3 (extent 4)");
    floats longer(4);
    CHECK_ERROR(
        kernel(longer, floats(9), floats(4)),
        "a slice of axis 0 of argument 1 (extent 3) must agree with a slice of axis 0 of argument 2 (extent 2)");
    CHECK(elements(y) == values{0, 0, 0});
    CHECK(elements(longer) == values{0, 0, 0, 0});
}

TEST_CASE("conjugate gradients") {
    constexpr auto cg = ml::kernel([](auto x, auto a, auto b, auto tolerance) {
        auto r = ml::let(b - ml::matmul(a, x));
        auto d = ml::let(r);
        auto rr = ml::let(ml::sum(r * r));
        ml::loop_while([&] { return rr > tolerance; },
                       [&] {
                           auto ad = ml::matmul(a, d);
                           auto step = rr / ml::sum(d * ad);
                           x += step * d;
                           r -= step * ad;
                           auto next = ml::sum(r * r);
                           d = r + next / rr * d;
                           rr = next;
                       });
    });
    for (const int size : {0, 1, 7, 701}) {
        ml::tensor<double, 2> a(size, size);
        for (int r = 0; r < size; ++r)
            for (int c = 0; c < size; ++c) a(r, c) = (r == c ? 3.0 : 0.0) + (1.0 / (1 + ((r - c) * (r - c))));
        const doubles b = sample<double>(1, size);
        doubles x(size);
        cg(x, a, b, 1e-24);
        CHECK(tabulate(size, [&](int r) { return total(size, [&](int c) { return a(r, c) * x(c); }); }) ==
              elements(b).within(1e-10));
    }
}

TEST_CASE("the condition of a while may have statements of its own, which run once for each test") {
    constexpr auto tests = ml::kernel([](auto limit) {
        auto asked = ml::let(limit.constant(0));
        auto ran = ml::let(limit.constant(0));
        ml::loop_while(
            [&] {
                asked += 1;
                return ran < limit;
            },
            [&] { ran += 1; });
        return std::tuple{asked, ran};
    });
    CHECK(tests(3) == std::tuple<int64_t, int64_t>{4, 3});
    CHECK(tests(0) == std::tuple<int64_t, int64_t>{1, 0});
}

TEST_CASE("a local of a parallel body starts anew for each point") {
    constexpr auto kernel = ml::kernel([](auto y, auto a) {
        ml::parallel(0, y.extent(0), [&](auto r) {
            auto s = ml::let(a.constant(0.0));
            ml::loop(0, a.extent(1), [&](auto c) { s += 2 * a(r, c); });
            y(r) = s;
        });
    });
    with_and_without_passes(kernel, [](auto run) {
        floats y(2);
        run(y, matrix_of(2, 2, {1, 2, 3, 4}));
        CHECK(elements(y) == values{6, 14});
        for (const size_2d size : sizes) {
            const matrix a = sample(1, size.rows, size.cols);
            floats sums = sample(2, size.rows);
            run(sums, a);
            CHECK(elements(sums) ==
                  tabulate(size.rows, [&](int r) { return 2 * total(size.cols, [&](int c) { return a(r, c); }); }));
        }
    });
}

TEST_CASE("writes of a parallel body that collide only together are combined") {
    constexpr auto kernel = ml::kernel([](auto h) {
        ml::parallel(0, h.extent(0) - 1, [&](auto r) {
            h(r) += 1;
            h(r + 1) += 1;
        });
    });
    for (const int size : {2, 5, 1000001}) {
        floats h(size);
        kernel(h);
        CHECK(elements(h) == tabulate(size, [&](int n) { return n == 0 || n == size - 1 ? 1 : 2; }));
    }
}

TEST_CASE("threads share a loop whose iterations have their own locals, sizes and whiles") {
    constexpr auto kernel = ml::kernel([](auto steps, auto sums, auto x) {
        ml::parallel(0, steps.extent(0), [&](auto r) {
            auto number = ml::let(r + 1);
            steps(r) = 0;
            ml::loop_while([&] { return number != 1; },
                           [&] {
                               number = ml::where(number % 2 == 0, number / 2, 3 * number + 1);
                               steps(r) += 1;
                           });
            auto head = ml::let(x(ml::slice(0, steps(r))));
            head = head(ml::slice(ml::end - 1, -1, -1)) * 2;
            sums(r) = ml::sum(k, head(k) * k);
        });
    });
    constexpr int size = 3001;
    const floats x = sample(1, 300);
    std::vector<int> steps(size);
    floats sums(size);
    kernel(steps, sums, x);
    const auto collatz = [](int r) {
        int count = 0;
        for (int64_t number = r + 1; number != 1; ++count) number = number % 2 == 0 ? number / 2 : (3 * number) + 1;
        return count;
    };
    CHECK(elements(steps) == tabulate(size, collatz));
    CHECK(elements(sums) == tabulate(size, [&](int r) {
              const int count = collatz(r);
              return total(count, [&](int at) { return 2.0 * x(count - 1 - at) * at; });
          }));
    CHECK_ERROR(kernel(steps, sums, floats(200)), "is outside axis 0 of argument 3 (extent 200)");
}

TEST_CASE("a recurrence down columns, in either layout") {
    constexpr auto kernel = ml::kernel([](auto y, auto x) {
        auto carried = ml::zeros_like(x);
        ml::loop(1, x.extent(1), [&](auto c) { carried(i, c) = ml::max(carried(i, c - 1), 0) + x(i, c); });
        ml::loop(x.extent(1) - 1, -1, -1, [&](auto c) { y(i, c) = carried(i, c) - y(i, ml::min(c + 1, ml::end - 1)); });
    });
    for (const size_2d size : sizes) {
        const matrix x = sample(1, size.rows, size.cols);
        matrix expected = sample(2, size.rows, size.cols);
        matrix y = expected;
        Eigen::MatrixXf by_columns(size.rows, size.cols), x_by_columns(size.rows, size.cols);
        for (int r = 0; r < size.rows; ++r) {
            std::vector<float> carried(size.cols);
            for (int c = 0; c < size.cols; ++c) by_columns(r, c) = y(r, c), x_by_columns(r, c) = x(r, c);
            for (int c = 1; c < size.cols; ++c) carried[c] = std::max(carried[c - 1], 0.0F) + x(r, c);
            for (int c = size.cols - 1; c >= 0; --c)
                expected(r, c) = carried[c] - expected(r, std::min(c + 1, size.cols - 1));
        }
        kernel(y, x);
        kernel(by_columns, x_by_columns);
        CHECK(elements(y) == elements(expected));
        CHECK(tabulate(size.rows, size.cols, by_columns) == elements(expected));
    }
}

TEST_CASE("an input that a loop overwrites behaves as if copied at the call") {
    constexpr auto kernel =
        ml::kernel([](auto y, auto x, auto iterations) { ml::loop(0, iterations, [&](auto) { y += x; }); });
    floats v = vector_of({1, 2});
    kernel(v, v, 3);
    CHECK(elements(v) == values{4, 8});
}

TEST_CASE("zeros, and an integral constant in the place of a symbol") {
    constexpr auto kernel = ml::kernel([](auto rows, auto cols) {
        auto z = ml::zeros<int>(rows, cols);
        ml::loop(0, cols, [&](auto c) { z(rows - 1, c) = c + 1; });
        return z;
    });
    CHECK(elements(kernel(2, 3)) == values{0, 0, 0, 1, 2, 3});
    CHECK(elements(kernel(2, std::integral_constant<int, 2>{})) == values{0, 0, 1, 2});
    CHECK_ERROR(kernel(-1, 0), "an extent is negative");
}

} // namespace
