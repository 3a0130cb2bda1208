// Statements run in order and read before they write; values keep what they read; arguments may alias.

#include "support.hpp"

#include <Eigen/Core>

#include <thread>

using namespace ml::indices;
using namespace support;

namespace {
constexpr auto copy = ml::kernel([](auto y, auto x) { y = x; });
constexpr auto split = ml::kernel([](auto y, auto z, auto x) {
    y = x + 1;
    z = x * 2;
});
} // namespace

TEST_CASE("a statement reads before it writes") {
    constexpr auto in_place = ml::kernel([](auto a, auto square, auto v) {
        a = a + ml::transpose(a);
        square = ml::matmul(square, square);
        v(i) += v(ml::end - 1 - i) + v(0);
    });
    for (const int size : {1, 2, 17, 300}) {
        const matrix old = sample(1, size, size);
        const floats old_v = sample(2, size);
        matrix a = old;
        matrix square = old;
        floats v = old_v;
        in_place(a, square, v);
        CHECK(elements(a) == tabulate(size, size, [&](int r, int c) { return old(r, c) + old(c, r); }));
        CHECK(elements(square) == tabulate(size, size, [&](int r, int c) {
                  return total(size, [&](int t) { return old(r, t) * old(t, c); });
              }));
        CHECK(elements(v) == tabulate(size, [&](int t) { return old_v(t) + old_v(size - 1 - t) + old_v(0); }));
    }
}

TEST_CASE("a value keeps what it read, a place is another name, and ml::let copies") {
    constexpr auto snapshots = ml::kernel([](auto x) {
        auto value = x + 1;
        auto indexed = x(i) * 2;
        auto sum = ml::sum(x);
        auto name = x;
        auto tail = x(ml::slice(1, ml::end));
        auto local = ml::let(x);
        x = 5;
        local += x;
        tail = 6;
        return std::tuple{value, ml::map(i, indexed), sum, name, local};
    });
    const auto check = [](const auto& kernel) {
        floats x = vector_of({1, 2});
        const auto [value, indexed, sum, name, local] = kernel(x);
        CHECK(elements(value) == values{2, 3});
        CHECK(elements(indexed) == values{2, 4});
        CHECK(sum == 3);
        CHECK(elements(name) == values{5, 6});
        CHECK(elements(local) == values{6, 7});
    };
    check(snapshots);
    check(snapshots.with(ml::no_passes));
}

TEST_CASE("fusion keeps the order of reads and writes") {
    constexpr auto ordered = ml::kernel([](auto b, auto q, auto aux, auto g, auto t, auto x) {
        b = 2 * q;
        q = 0;
        auto next = ml::let(g + 1);
        aux = 2 * g;
        g = next;
        t = ml::where(x > 0, x, t);
        return t + 1;
    });
    floats b(1);
    floats q = vector_of({1});
    floats aux(1);
    floats g = vector_of({1});
    floats t = vector_of({9, 9});
    CHECK(elements(ordered(b, q, aux, g, t, vector_of({1, -1}))) == values{2, 10});
    CHECK(values{b(0), q(0), aux(0), g(0)} == values{2, 0, 2, 2});
}

TEST_CASE("a local outlives the statement that it is fused into, and a reduction writes only its own row") {
    constexpr auto parts = ml::kernel([](auto y, auto z, auto o, auto x, auto a) {
        auto t = ml::let(2 * x);
        y = t + 1;
        o = 7;
        o(1, j) = ml::sum(i, a(i, j));
        z = t;
    });
    floats y(2);
    floats z(2);
    matrix o(2, 2);
    parts(y, z, o, vector_of({1, 2}), matrix_of(2, 2, {1, 2, 3, 4}));
    CHECK(elements(y) == values{3, 5});
    CHECK(elements(z) == values{2, 4});
    CHECK(elements(o) == values{7, 7, 4, 6});
}

TEST_CASE("a plain loop unrolls, and locals swap") {
    constexpr auto steps = ml::kernel([](auto y, auto a, auto b) {
        auto sum = ml::let(y.constant(0.0));
        for (int r = 0; r < 4; ++r) {
            y(r) = sum;
            sum += r;
        }
        auto old = ml::let(a);
        a = b;
        b = old;
    });
    floats y(4);
    floats a = vector_of({1, 2});
    floats b = vector_of({3, 4});
    steps(y, a, b);
    CHECK(elements(y) == values{0, 0, 1, 3});
    CHECK(elements(a) == values{3, 4});
    CHECK(elements(b) == values{1, 2});
}

TEST_CASE("an argument that is only read behaves as if copied at the call") {
    for (const int length : {2, 33, 300000})
        for (const int offset : {-1, 0, 1}) {
            INFO(length, " moved by ", offset);
            const floats old = sample(1, length + 2);
            floats v = old;
            const auto target = ml::view(v.data() + 1, {length});
            const auto source = ml::view(v.data() + 1 + offset, {length});
            const values moved =
                tabulate(length + 2, [&](int t) { return old(t == 0 || t > length ? t : t + offset); });
            copy(target, source);
            CHECK(elements(v) == moved);

            std::ranges::copy(old, v.begin());
            floats z(length);
            split(target, ml::view(z.data(), {length}), source);
            CHECK(elements(z) == tabulate(length, [&](int t) { return 2 * old(t + 1 + offset); }));
        }
}

TEST_CASE("written arguments may interleave, but not share an element") {
    Eigen::MatrixXf both = Eigen::MatrixXf::Zero(4, 2);
    const Eigen::MatrixXf x = Eigen::MatrixXf::Constant(2, 2, 3);
    split(both.topRows(2), both.bottomRows(2), x);
    const values expected{4, 4, 6, 6, 4, 4, 6, 6};
    CHECK(elements(both.reshaped()) == expected);
    CHECK_ERROR(split(both.topRows(2), both.middleRows(1, 2), x), "argument 1");
    CHECK(elements(both.reshaped()) == expected);

    float one = 0;
    CHECK_ERROR(copy(ml::view(&one, {2}, {0}), vector_of({1, 2})), "argument 1");
    CHECK(one == 0);
}

TEST_CASE("one kernel serves several threads at once") {
    constexpr auto normalise = ml::kernel([](auto x) { x = x(ml::slice(ml::end - 1, -1, -1)) - ml::min_of(x); });
    std::vector<floats> data;
    data.reserve(4);
    for (int t = 0; t < 4; ++t) data.push_back(vector_of(tabulate(5000, [&](int c) { return c * t + 1; })));
    std::vector<std::thread> threads;
    threads.reserve(data.size());
    for (floats& own : data)
        threads.emplace_back([&own, normalise] {
            for (int run = 0; run < 100; ++run) normalise(own);
        });
    for (std::thread& thread : threads) thread.join();
    for (int t = 0; t < 4; ++t) CHECK(elements(data[t]) == tabulate(5000, [&](int c) { return c * t; }));
}
