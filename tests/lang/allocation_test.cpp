// Calls that need no workspace must not reach the heap.

#include "allocations.hpp"
#include "support.hpp"

#include <Eigen/Core>

#include <array>

using namespace ml::indices;
using namespace support;

TEST_CASE("element-wise work allocates nothing, unless an input is overwritten before it is read") {
    constexpr int length = 500000;
    const floats a = sample(1, length);
    floats b = sample(2, length + 1);
    floats c(length);
    const auto assign_sum = [&](float* target) { ml::view(target, {length}) = a + ml::view(b.data(), {length}); };
    CHECK(allocations_of([&] { assign_sum(c.data()); }) == 0);
    CHECK(elements(c) == tabulate(length, [&](int t) { return a(t) + b(t); }));
    CHECK(allocations_of([&] { assign_sum(b.data()); }) == 0);
    CHECK(allocations_of([&] { assign_sum(b.data() + 1); }) > 0);
}

TEST_CASE("a prepared kernel allocates nothing, not even in its first run") {
    constexpr auto solver = ml::kernel([](auto y, auto a, auto w, auto bin) {
        auto product = ml::let(ml::matmul(a, ml::exp(w)));
        ml::loop(0, a.extent(0), [&](auto r) {
            auto head = ml::let(product(r, ml::slice(0, r)));
            head(i) = ml::tanh(head(ml::end - 1 - i));
            y(r) = ml::sum(head);
        });
        y(bin(i, j)) += product(i, j);
    });
    constexpr int size = 400;
    floats y(size), other(size);
    const matrix a = sample(1, size, size), w = sample(2, size, size);
    const ml::tensor<int, 2> bin(size, size);
    CHECK(allocations_of([&] { solver(y, a, w, bin); }) > 0);
    const floats expected = y;
    auto run = solver.prepare(y, a, ml::fixed(w), bin);
    CHECK(allocations_of([&] { run(); }) == 0);
    CHECK(allocations_of([&] { run(other, a, bin); }) == 0);
    CHECK(elements(other) == elements(expected).within(1e-4));
}

TEST_CASE("small static kernels allocate nothing") {
    constexpr auto small = ml::kernel([](auto v, auto a, auto x) {
        v = ml::matmul(a, v);
        auto e = ml::exp(x - ml::max_of(x));
        x = e / ml::sum(e);
        a = ml::matmul(a, ml::transpose(a));
        return ml::sum(v);
    });
    Eigen::Vector3d v(1, 2, 3);
    Eigen::Matrix3d a = 2 * Eigen::Matrix3d::Identity();
    std::array<float, 16> x{};
    double sum = 0;
    CHECK(allocations_of([&] { sum = small(v, a, x); }) == 0);
    CHECK(sum == 12);
    CHECK(elements(x) == tabulate(16, [](int) { return 0.0625; }));
    CHECK(tabulate(3, 3, a) == values{4, 0, 0, 0, 4, 0, 0, 0, 4});
}

TEST_CASE("a reduction of an expression, and a product of transposes, need no temporary") {
    constexpr auto fused = ml::kernel([](auto c, auto a, auto b) {
        c = ml::matmul(ml::transpose(a), ml::transpose(b));
        return ml::sum(c * c + 1);
    });
    const matrix a = sample(1, 1, 1000);
    const matrix b = sample(2, 1000, 1);
    matrix c(1000, 1000);
    // The engine has a little scratch memory; a temporary would take 4 MB.
    CHECK(fused.on(ml::host{.threads = 2}).cost(c, a, b).workspace_bytes < 100'000);
    auto run = fused.prepare(c, a, b);
    CHECK(allocations_of([&] { run(); }) == 0);
    CHECK(elements(c) == tabulate(1000, 1000, [&](int r, int s) { return a(0, r) * b(s, 0); }));
}
