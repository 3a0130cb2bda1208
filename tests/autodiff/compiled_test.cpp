// Compiled derivatives, against plain loops.

#include "lang/support.hpp"

#include <memlet/grad.hpp>

#include <cmath>
#include <string>
#include <tuple>

using namespace ml::indices;
using namespace support;

namespace autodiff_test {
struct Line {
    ml::tensor<float, 1> w;
    float offset;
};
} // namespace autodiff_test
MEMLET_STRUCT(autodiff_test::Line, w, offset);

template <> struct ml::user_function<"polar"> {
    static std::tuple<double, double> apply(double radius, double angle) {
        return {radius * std::cos(angle), radius * std::sin(angle)};
    }
    static constexpr auto gradient(auto cotangents, auto results, auto radius, auto /*angle*/) {
        auto [dx, dy] = cotangents;
        auto [x, y] = results;
        return std::tuple((dx * x + dy * y) / radius, dy * x - dx * y);
    }
};

/// Solves `lower x = b`.
template <> struct ml::user_node<"substitute"> {
    static constexpr auto extents(auto /*lower*/, auto b) { return std::tuple(b.extent(0)); }
    static void run(auto x, auto lower, auto b) {
        for (std::int64_t r = 0; r < b.extent(0); ++r)
            x(r) = (b(r) - total(r, [&](int c) { return lower(r, c) * x(c); })) / lower(r, r);
    }
    static constexpr auto gradient(auto dx, auto x, auto lower, auto /*b*/) {
        const auto back = ml::slice(ml::end - 1, -1, -1);
        auto db = ml::call<"substitute">(ml::transpose(lower)(back, back), dx(back))(back);
        return std::tuple(ml::map(i, j, ml::where(j <= i, -db(i) * x(j), 0)), db);
    }
};

namespace {

TEST_CASE("products behind a mask are GEMMs, until they meet an infinity") {
    constexpr auto slope =
        ml::grad(ml::kernel([](auto x) { return ml::sum(i, j, ml::where(j <= i, ml::sum(k, x(i, k) * x(j, k)), 0)); }));
    matrix x = sample(1, 60, 17);
    CHECK(slope.explain(x).find("turned off") == std::string::npos);
    for (const float odd : {1.0F, HUGE_VALF}) {
        x(50, 3) = odd;
        // Each row pairs with every row once, and with itself twice.
        CHECK(elements(slope(x)) == tabulate(60, 17, [&](int r, int c) {
                  return x(r, c) + total(60, [&](int other) { return x(other, c); });
              }));
    }
}

TEST_CASE("a step of training on a struct") {
    static constexpr auto loss = ml::kernel([](auto line, auto x, auto y) {
        auto e = ml::matmul(x, line.w) + line.offset - y;
        return ml::sum(e * e);
    });
    constexpr auto train = ml::kernel([](auto line, auto x, auto y) {
        auto [value, slope] = ml::value_and_grad(loss)(line, x, y);
        line.w -= slope.w / 2;
        return std::tuple(value, slope.offset);
    });
    autodiff_test::Line line{sample(1, 17), 2};
    const floats w = line.w, y = sample(3, 301);
    const matrix x = sample(2, 301, 17);
    const auto error = [&](int r) { return total(17, [&](int c) { return x(r, c) * w(c); }) + 2 - y(r); };
    const auto [value, by_offset] = train(line, x, y);
    CHECK(value == total(301, [&](int r) { return error(r) * error(r); }));
    CHECK(by_offset == 2 * total(301, error));
    CHECK(elements(line.w) ==
          tabulate(17, [&](int c) { return w(c) - total(301, [&](int r) { return error(r) * x(r, c); }); }));
}

TEST_CASE("a long loop takes memory for the root of its steps") {
    constexpr auto decay = ml::kernel([](auto start, auto steps) {
        auto u = ml::let(start);
        ml::loop(0, steps, [&](auto) { u(i) -= 1e-3 * u(i) * u(i + 1); });
        return ml::sum(u);
    });
    constexpr auto slopes = ml::grad(decay).with(ml::tape_budget<4096>);
    constexpr int size = 70, steps = 400;
    ml::tensor<double, 2> u(steps + 1, size);
    for (int n = 0; n < size; ++n) u(0, n) = 1 + std::sin(n);
    for (int t = 0; t < steps; ++t)
        for (int n = 0; n < size; ++n) u(t + 1, n) = u(t, n) - (n + 1 < size ? 1e-3 * u(t, n) * u(t, n + 1) : 0);
    std::vector<double> du(size, 1);
    for (int t = steps - 1; t >= 0; --t)
        for (int n = size - 2; n >= 0; --n) du[n + 1] -= 1e-3 * u(t, n) * du[n], du[n] -= 1e-3 * u(t, n + 1) * du[n];
    ml::tensor<double, 1> start(size);
    for (int n = 0; n < size; ++n) start(n) = u(0, n);
    CHECK(elements(slopes(start, steps)) == elements(du).within(1e-12));
    CHECK(slopes.cost(start, 1000000).workspace_bytes < 4 * 1000 * size * 8);
}

TEST_CASE("a while, whose checkpoints depend on data, is within the compiler's means") {
    constexpr auto roots = ml::kernel([](auto a) {
        auto x = ml::let(a);
        ml::loop_while([&] { return ml::abs(x * x - a) > 1e-13; }, [&] { x = (x + a / x) / 2; });
        return ml::sum(x);
    });
    CHECK(elements(ml::grad(roots).with(ml::tape_budget<64>)(vector_of<double>({4, 16}))) ==
          values{0.25, 0.125}.within(1e-10));
}

TEST_CASE("users' rules serve both modes, and second derivatives") {
    static constexpr auto f = ml::kernel([](auto b, auto lower) {
        auto x = ml::call<"substitute">(lower, b);
        return std::get<1>(ml::call<"polar">(x(0), x(1)));
    });
    constexpr auto all = ml::kernel([](auto b, auto lower, auto v) {
        auto [db, dlower] = ml::grad<0, 1>(f)(b, lower);
        return std::tuple(db, dlower, std::get<1>(ml::jvp(f)(b, lower, v)),
                          std::get<1>(ml::vjp(ml::grad(f))(b, lower, v)));
    });
    ml::tensor<double, 2> lower(2, 2);
    lower(0, 0) = 2, lower(1, 0) = 1, lower(1, 1) = 1;
    // f is x0 sin(x1), with x0 = b0 / 2 = 2 and x1 = b1 - b0 / 2 = 1.
    const auto [db, dlower, tangent, curvature] = all(vector_of<double>({4, 3}), lower, vector_of<double>({0, 1}));
    const double s = std::sin(1), c = std::cos(1);
    CHECK(elements(db) == values{(s / 2) - c, 2 * c}.within(1e-14));
    CHECK(elements(dlower) == values{(2 * c) - s, 0, -4 * c, -2 * c}.within(1e-14));
    CHECK(values{tangent} == values{2 * c}.within(1e-14));
    CHECK(elements(curvature) == values{(c / 2) + s, -2 * s}.within(1e-14));
}

} // namespace
