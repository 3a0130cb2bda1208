// What `cost` says, against counts made by hand.

#include "support.hpp"

#include <cstdint>
#include <limits>

using namespace ml::indices;
using namespace support;

TEST_CASE("a multiply-add is two flops, and a fused map counts each distinct access once") {
    constexpr auto chain = ml::kernel([](auto y, auto x, auto scale) {
        auto scaled = ml::let(scale * x);
        y += scaled * x;
    });
    floats y(1000);
    const floats x = sample(1, 1000);
    const ml::kernel_cost cost = chain.cost(y, x, 2.0);
    CHECK(cost.flops == 3000);
    CHECK(cost.bytes == 3 * 4000);
    CHECK(cost.workspace_bytes == 0);
    CHECK(elements(y) == tabulate(1000, [](int) { return 0; }));
    CHECK(chain.with(ml::no_passes).cost(y, x, 2.0).workspace_bytes >= 4000);
    CHECK_ERROR(chain.cost(y, floats(3), 2.0), "must agree");
}

TEST_CASE("a product moves each of its matrices once, and a group its common input") {
    constexpr auto product = ml::kernel([](auto a, auto b) { return ml::matmul(a, b); });
    const ml::kernel_cost cost = product.cost(matrix(30, 40), matrix(40, 50));
    CHECK(cost.flops == 2 * 30 * 40 * 50);
    CHECK(cost.bytes == 4 * (30 * 40 + 40 * 50 + 30 * 50));
    CHECK(cost.workspace_bytes == 0);

    constexpr auto normal = ml::kernel([](auto y, auto a, auto x) { y = ml::matmul(ml::matmul(a, x), a); });
    floats y(200);
    const ml::kernel_cost sweep = normal.cost(y, matrix(300, 200), floats(200));
    CHECK(sweep.flops == 4 * 300 * 200);
    CHECK(sweep.bytes == 4 * (300 * 200 + 200 + 200));
}

TEST_CASE("loops, triangles and rows from data are counted point by point") {
    constexpr auto sweeps = ml::kernel([](auto y, auto start, auto x, auto iterations) {
        ml::loop(0, iterations, [&](auto r) {
            y(i) = ml::sum(p.in(start(i), start(i + 1)), x(p) * y(i));
            y(0) = ml::sum(j.in(0, r), k.in(0, j + 1), x(j + k) * y(k));
        });
    });
    floats y(3);
    const auto start = vector_of<int>({0, 2, 2, 7});
    CHECK(sweeps.cost(y, start, floats(20), 4).flops == 2 * (4 * 7 + 0 + 1 + 3 + 6));
    CHECK(sweeps.cost(y, start, floats(20), 0).flops == 0);
}

TEST_CASE("cost needs no memory, and stops at the largest integer") {
    constexpr auto steps = ml::kernel(
        [](auto x, auto iterations) { ml::loop(0, iterations, [&](auto) { x(i) = x(ml::end - 1 - i) + 1; }); });
    float untouched = 0;
    const auto huge = ml::view(&untouched, {std::int64_t{1} << 40});
    CHECK(steps.cost(huge, 3).flops == std::int64_t{3} << 40);
    CHECK(steps.cost(huge, 3).workspace_bytes == std::int64_t{8} << 40); // the two halves of a double buffer
    CHECK(steps.cost(huge, std::int64_t{1} << 40).flops == std::numeric_limits<std::int64_t>::max());
}
