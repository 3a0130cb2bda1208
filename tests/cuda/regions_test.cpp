#include "cuda/support.hpp"

using namespace ml::indices;
using namespace support;

namespace {

using doubles = ml::tensor<double, 1>;

void sweep(matrix& to, const matrix& from) {
    for (int r = 1; r + 1 < from.extent(0); ++r)
        for (int c = 1; c + 1 < from.extent(1); ++c)
            to(r, c) = 0.25F * (from(r - 1, c) + from(r + 1, c) + from(r, c - 1) + from(r, c + 1));
}

} // namespace

TEST_CASE("jacobi is one launch, with a barrier between sweeps") {
    constexpr auto jacobi = ml::kernel([](auto a, auto b, auto steps) {
        ml::loop(0, steps, [&](auto) {
            b(i, j) = 0.25 * (a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1));
            a(i, j) = 0.25 * (b(i - 1, j) + b(i + 1, j) + b(i, j - 1) + b(i, j + 1));
        });
    });
    constexpr int steps = 3;
    for (const int side : {3, 11, 47}) {
        const matrix start = sample(1, side, side);
        matrix expected = start;
        matrix other = start;
        for (int step = 0; step < steps; ++step) sweep(other, expected), sweep(expected, other);
        auto a = on_device(start);
        auto b = on_device(start);
        CHECK_COUNTED(launches, 1, jacobi.on(gpu())(a, b, steps));
        CHECK(fetched(a) == elements(expected));
        CHECK(fetched(b) == elements(other));
        auto first = on_device(start), second = on_device(start);
        replay(jacobi.on(gpu()).prepare(first, second, steps));
        CHECK(fetched(first) == elements(expected));
        on_each_device([&](const ml::cuda::executor& where) {
            auto one = on_device(start), two = on_device(start);
            jacobi.on(where)(one, two, steps);
            CHECK(fetched(one) == elements(expected));
        });
        CHECK_COUNTED(grid_barriers, side < 47 ? 0 : 2 * steps, jacobi.on(gpu())(a, b, steps), gpu().wait());
    }
    // Sweeps that take longer than a launch get one each.
    const int side = emulation::is_linked() ? 131 : 1301;
    matrix expected = sample(1, side, side), other = expected;
    auto a = on_device(expected), b = on_device(expected);
    CHECK_COUNTED(launches, 2 * steps, jacobi.on(gpu())(a, b, steps));
    replay(jacobi.on(gpu()).prepare(a, b, steps));
    for (int step = 0; step < 2 * steps; ++step) sweep(other, expected), sweep(expected, other);
    CHECK(fetched(a) == elements(expected));
}

TEST_CASE("conjugate gradients are one launch, and the host never waits") {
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
    for (const int size : {4, 70}) {
        ml::tensor<double, 2> a(size, size);
        for (int r = 0; r < size; ++r)
            for (int c = 0; c < size; ++c) a(r, c) = r == c ? 20 : 1.0 / (1 + std::abs(r - c));
        const doubles solution = sample<double>(1, size);
        const auto b = on_device(vector_of<double>(
            tabulate(size, [&](int r) { return total(size, [&](int c) { return a(r, c) * solution(c); }); })));
        const auto system = on_device(a);
        ml::cuda::tensor<double, 1> x(size);
        CHECK_COUNTED(waits, 0, CHECK_COUNTED(launches, 1, cg.on(gpu())(x, system, b, 1e-16)));
        CHECK(fetched(x) == elements(solution).within(1e-7));
    }
}

TEST_CASE("independent iterations with locals of their own, and branches on data") {
    constexpr auto normalise = ml::kernel([](auto x) {
        ml::parallel(0, x.extent(0), [&](auto r) {
            auto row = ml::let(x(r, ml::whole));
            ml::loop_while([&] { return ml::sum(ml::abs(row)) > 8; }, [&] { row /= 2; });
            ml::when(row(0) > 0, [&] { x(r, ml::whole) = row; }, [&] { x(r, ml::whole) = -row; });
        });
    });
    for (const auto [rows, cols] : {size_2d{1, 600}, {3, 300}, {40, 9}, {1100, 3}}) {
        const matrix start = sample(1, rows, cols);
        matrix x = start;
        normalise.on(gpu())(x);
        const values factors = tabulate(rows, [&](int r) {
            const double length = total(start.extent(1), [&](int c) { return std::abs(start(r, c)); });
            double factor = 1;
            while (length * factor > 8) factor /= 2;
            return start(r, 0) > 0 ? factor : -factor;
        });
        CHECK(elements(x) == tabulate(rows, cols, [&](int r, int c) { return start(r, c) * factors.all[r]; }));
    }
}

TEST_CASE("a loop that data makes too long writes nothing outside its array") {
    constexpr auto fill = ml::kernel([](auto y, auto length) { ml::loop(0, length(0), [&](auto r) { y(r) = 7; }); });
    ml::cuda::tensor<float, 1> all(64);
    const auto length = on_device(vector_of<int>({20}));
    fill.on(gpu())(ml::cuda::view(all.data(), {8}), length);
    CHECK_ERROR(gpu().wait(), "argument 1");
    const floats after = all.to_host();
    CHECK(total(56, [&](int t) { return after(8 + t); }) == 0);
}

TEST_CASE("the host drives a loop that needs cuBLAS, and explain says why") {
    constexpr auto square = ml::kernel(
        [](auto a, auto limit) { ml::loop_while([&] { return a(0, 1) < limit; }, [&] { a = ml::matmul(a, a); }); });
    auto a = on_device(matrix_of(2, 2, {1, 1, 0, 1}));
    CHECK(doctest::String(square.on(gpu()).explain(a, 5.0).c_str()) == doctest::Contains("cuBLAS"));
    CHECK_COUNTED(cublas_calls, 3, square.on(gpu())(a, 5.0));
    CHECK(fetched(a) == values{1, 8, 0, 1});
}
