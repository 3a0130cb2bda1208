// Schedules change the plan and leave the values alone.

#include "support.hpp"

#include <string>

using namespace ml::indices;
using namespace support;

namespace {

constexpr auto blur = ml::kernel([](auto out, auto in) {
    auto row = ml::named<"row">(ml::map(i, j, in(i, j - 1) + in(i, j) + in(i, j + 1)));
    out(i, j) = row(i - 1, j) - 2 * row(i, j) + row(i + 1, j);
});

template <class Kernel> void check_blur(const Kernel& kernel) {
    for (const auto [rows, cols] : sizes) {
        const matrix in = sample(1, rows, cols);
        matrix out(rows, cols);
        kernel(out, in);
        const auto row = [&](int r, int c) { return in(r, c - 1) + in(r, c) + in(r, c + 1); };
        CHECK(elements(out) == tabulate(rows, cols, [&](int r, int c) {
                  const bool is_inside = r > 0 && c > 0 && r + 1 < in.extent(0) && c + 1 < in.extent(1);
                  return is_inside ? row(r - 1, c) - (2 * row(r, c)) + row(r + 1, c) : 0;
              }));
    }
}

} // namespace

TEST_CASE("a tile that is no multiple of the vectors leaves nothing out") {
    constexpr auto twice = ml::kernel([](auto z, auto x) { z(i) = 2 * x(i); }).with(ml::tile<4>(i), ml::unroll<3>);
    for (const int length : {0, 1, 10, 100001}) {
        const floats x = sample(1, length);
        floats z(length);
        twice(z, x);
        CHECK(elements(z) == tabulate(length, [&](int t) { return 2 * x(t); }));
    }
}

TEST_CASE("a temporary can be computed for each tile, stored whole or inlined") {
    constexpr auto tiled =
        blur.with(ml::tile<5, 24>(i, j)).with(ml::without<"fuse_maps">, ml::without<"fuse_reductions">);
    constexpr auto stored = blur.with(ml::inlined<"row">, ml::stored<"row">, ml::vector_width<2>);
    check_blur(tiled);
    check_blur(stored);

    matrix out(500, 400);
    const matrix in(500, 400);
    const std::string plan = tiled.explain(out, in);
    CHECK(plan.find("each 5 by 24") != std::string::npos);
    CHECK(plan.find("with a halo of 2 on i") != std::string::npos);
    CHECK(plan.find("fuse_maps: turned off") != std::string::npos);
    CHECK(tiled.on(ml::host{.threads = 1}).cost(out, in).workspace_bytes == 704); // 7 x 24 floats, in whole lines
    CHECK(stored.cost(out, in).workspace_bytes == 796032);                        // 500 x 398
    CHECK(stored.explain(out, in).find("the schedule stores it") != std::string::npos);
}

TEST_CASE("the loops of a product can be ordered and tiled, its sum too") {
    constexpr auto product = ml::kernel([](auto c, auto a, auto b) {
                                 c(i, j) += ml::sum(k, a(i, k) * b(k, j));
                             }).with(ml::order(j, i, k), ml::tile<8, 3, 20>(i, j, k), ml::unroll<2>);
    for (const int depth : {0, 1, 45}) {
        const matrix a = sample(1, 19, depth), b = sample(2, depth, 7), before = sample(3, 19, 7);
        matrix c = before;
        product(c, a, b);
        CHECK(elements(c) == tabulate(19, 7, [&](int r, int s) {
                  return before(r, s) + total(depth, [&](int t) { return a(r, t) * b(t, s); });
              }));
    }
}
