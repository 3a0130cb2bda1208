#include "lang/support.hpp"

namespace {

using namespace support;
using namespace ml::indices;

TEST_CASE("a branch takes one side, by what its condition was") {
    constexpr auto kernel = ml::kernel([](auto x) { ml::when(x(0) > 0, [&] { x = -x; }, [&] { x += 10; }); });
    with_and_without_passes(kernel, [](auto run) {
        floats x = vector_of({1, 2});
        run(x);
        CHECK(elements(x) == values{-1, -2});
        run(x);
        CHECK(elements(x) == values{9, 8});
    });
}

TEST_CASE("what a condition rules out is not checked") {
    constexpr auto kernel = ml::kernel([](auto y, auto x, auto bias, auto has_bias) {
        ml::loop(0, y.extent(0), [&](auto r) { ml::when(r > 0, [&] { y(r) = x(r - 1); }, [&] { y(r) = -1; }); });
        ml::when(has_bias, [&] { y += bias; });
        ml::when(x(0) > 5, [&] { y(7) = 0; });
    });
    with_and_without_passes(kernel, [](auto run) {
        floats y(3);
        run(y, vector_of({1, 2}), floats(0), false);
        CHECK(elements(y) == values{-1, 1, 2});
        run(y, vector_of({1, 2}), vector_of({1, 1, 1}), true);
        CHECK(elements(y) == values{0, 2, 3});
        CHECK_ERROR(run(y, vector_of({1, 2}), floats(0), true), "must agree with axis 0 of argument 3 (extent 0)");
        CHECK(elements(y) == values{0, 2, 3});
        CHECK_ERROR(run(y, vector_of({6, 2}), floats(0), false),
                    "subscript 7 is outside axis 0 of argument 1 (extent 3)");
    });
}

TEST_CASE("extents and steps made of numbers alone are checked only where they are used") {
    constexpr auto kernel = ml::kernel([](auto y, auto length, auto step, auto always) {
        ml::when(length > 0, [&] { y(0) = ml::sum(ml::zeros<float>(length - 1) + 1); });
        ml::when(step != 0, [&] { y(1) = ml::sum(j.in(0, 9, step), j); });
        ml::when(always, [&] { y(1) += ml::sum(j.in(0, 9, step), j); });
    });
    floats y(2);
    kernel(y, 0, 0, false);
    CHECK_ERROR(kernel(y, 3, 0, true), "the step of a range or slice is 0");
    CHECK(elements(y) == values{0, 0});
    kernel(y, 3, 4, true);
    CHECK(elements(y) == values{2, 24});
}

TEST_CASE("a counter is compared with the very ends of the integers") {
    constexpr auto count = ml::kernel([](auto low, auto high) {
        auto found = ml::let(low.constant(0));
        ml::loop(-2, low.constant(1),
                 [&](auto r) { ml::when(r > low && r < high && low < high, [&] { found += 1; }); });
        return found;
    });
    CHECK(count(INT64_MIN, INT64_MAX) == 3);
    CHECK(count(INT64_MAX, INT64_MIN) == 0);
    CHECK(count(-2, 0) == 1);
}

TEST_CASE("a conditional write leaves the other elements, in each spelling") {
    constexpr auto by_index = ml::kernel([](auto t, auto x) {
        ml::when(x(i) > 0, [&] { t(i) = x(i); });
        return t + 1;
    });
    constexpr auto by_array = ml::kernel([](auto given, auto x) {
        auto t = ml::let(given);
        ml::when(x > 0, [&] { t = x; });
        return t + 1;
    });
    constexpr auto by_point = ml::kernel([](auto t, auto x) {
        ml::parallel(0, x.extent(0), [&](auto r) { ml::when(x(r) > 0, [&] { t(r) = x(r); }); });
        return t + 1;
    });
    const auto test = [](auto run) {
        floats t = vector_of({9, 9});
        CHECK(elements(run(t, vector_of({1, -1}))) == values{2, 10});
        for (const int length : {0, 7, 33, 200001}) {
            const floats x = sample(1, length);
            const floats before = sample(2, length);
            t = before;
            CHECK(elements(run(t, x)) ==
                  tabulate(length, [&](int at) { return (x(at) > 0 ? x(at) : before(at)) + 1; }));
        }
    };
    test(by_index), test(by_array), test(by_point);
}

TEST_CASE("an element-wise condition is taken once, for both sides and all their statements") {
    constexpr auto kernel = ml::kernel([](auto x, auto a) {
        ml::when(
            x(i) > 0,
            [&] {
                x(i) = -x(i);
                ml::when(a(i, j) > 1, [&] { a(i, j) = x(i); });
            },
            [&] { x(i) += 100; });
    });
    with_and_without_passes(kernel, [](auto run) {
        floats x = vector_of({5, -1});
        matrix a = matrix_of(2, 2, {1, 2, 3, 4});
        run(x, a);
        CHECK(elements(x) == values{-5, 99});
        CHECK(elements(a) == values{1, -5, 3, 4});
    });
}

TEST_CASE("a condition guards the gathers and scatters under it") {
    constexpr auto kernel = ml::kernel([](auto y, auto count, auto a, auto row) {
        ml::when(row(i) >= 0, [&] {
            y(i) = ml::sum(j, a(row(i), j));
            ml::combine(
                count(i / 3), [&](auto held, auto next) { return held + next * ml::cast<int>(a(row(i), 0)); }, 10);
            count(row(i)) += 1;
        });
    });
    with_and_without_passes(kernel, [](auto run) {
        floats y = vector_of({9, 9, 9, 9});
        std::vector<int> count(2);
        run(y, count, matrix_of(2, 2, {1, 2, 3, 4}), std::vector<int>{1, -1, 0, 1});
        CHECK(elements(y) == values{7, 9, 3, 7});
        CHECK(elements(count) == values{41, 32});
        CHECK_ERROR(run(y, count, matrix(2, 2), std::vector<int>{1, -1, 2, 1}),
                    "subscript 2 is outside axis 0 of argument 3");
    });
}

constexpr auto dot = ml::kernel([](auto a, auto b, auto scale) { return ml::sum(i, a(i) * b(i) * scale); });
constexpr auto mirror = ml::kernel([](auto y, auto x) {
    y = 0;
    y(i) += x(ml::end - 1 - i);
});

TEST_CASE("an inlined kernel has indices of its own") {
    constexpr auto kernel = ml::kernel([](auto y, auto a, auto b) {
        y(i) = dot(a, b, b(i)) + dot(a, a, 2);
        return dot(y, y, 1);
    });
    floats y(2);
    CHECK(kernel(y, vector_of({1, 2}), vector_of({3, 4})) == (43 * 43) + (54 * 54));
    CHECK(elements(y) == values{43, 54});
}

TEST_CASE("an inlined kernel writes to places, and reads as if its inputs were copied") {
    constexpr auto kernel = ml::kernel([](auto a) {
        ml::loop(0, a.extent(0), [&](auto r) { mirror(a(r, ml::whole), a(r, ml::whole)); });
        mirror(a(ml::whole, 0), a(ml::whole, 1) * 10);
    });
    with_and_without_passes(kernel, [](auto run) {
        matrix a = matrix_of(2, 2, {1, 2, 3, 4});
        run(a);
        CHECK(elements(a) == values{30, 1, 10, 3});
    });
}

} // namespace
