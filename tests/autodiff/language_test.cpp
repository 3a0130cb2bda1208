// Derivatives through each part of the language, the forms of their results, and what they store.

#include "autodiff/derived_call.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

template <> struct ml::user_node<"squares"> {
    static constexpr auto extents(auto x) { return std::tuple(x.extent(0)); }
    static constexpr auto expand(auto x) { return x * x; }
};

template <> struct ml::user_node<"opaque"> {
    static constexpr auto extents(auto x) { return std::tuple(x.extent(0)); }
};

template <> struct ml::user_function<"opaque function"> {
    static double apply(double x) { return x; }
};

namespace memlet::testing {
namespace {

using namespace indices;
using support::values;

TEST_CASE("boundary reads") {
    const auto edges = [](auto x, auto v) {
        const auto stencil = [&](auto a) { return a(i - 1, j + 2) * a(i + 1, j) + a(i, j - 1); };
        return sum(i, j, v(i, j) * (stencil(clamped(x)) + sin(stencil(periodic(x))) + stencil(padded(x, 0.5))));
    };
    for (const int size : {1, 2, 5}) check_derivative(edges, some(1, size, 4), some(2, size, 4));
    const auto windows = [](auto x, auto w) {
        auto blurred = map(i, sum(k, w(k) * (clamped(x)(i + k - 2) + periodic(x)(i - k) + padded(x, 0)(i + k))));
        return sum(blurred * blurred) + sum(i, sin(sum(k, w(k) * x(i + k))));
    };
    for (const int taps : {1, 3, 40}) check_derivative(windows, some(1, 40), some(2, taps));
}

TEST_CASE("gathers, scatters, ragged ranges and streams") {
    const auto irregular = [](auto x, auto start, auto col) {
        auto y = zeros_like(x);
        y(col(p)) += x(col(p)) * sin(x(p / 2));
        combine(y(col(p) / 2), [](auto a, auto b) { return max(a, b); }, 2 * x(p / 2));
        auto kept = zeros_like(x);
        auto s = stream(kept);
        when(y(i) > 1, [&] { s.push(y(i) * x(i)); });
        return sum(i, sin(sum(p.in(start(i), start(i + 1)), y(col(p))))) + sum(i, sum(j.in(0, i), kept(j) * x(i)));
    };
    check_derivative(irregular, some(1, 4), integers{{{4}, {0, 2, 2, 6}}}, integers{{{6}, {3, 0, 1, 1, 2, 3}}});
}

TEST_CASE("shapes and einsum") {
    const auto shapes = [](auto a, auto b) {
        auto joined = concat(axis<1>, a, exp(a(whole, slice(0, end, 2))));
        auto flat = reshape(joined, joined.extent(0) * joined.extent(1));
        return sum(sin(flat(slice(1, end))) * flat(slice(0, end - 1))) + sum(einsum<"ij,jk,lk,ii->l">(a, b, a, b));
    };
    check_derivative(shapes, some(1, 3, 3), some(2, 3, 3));
}

constexpr auto relax = [](auto start, auto steps) {
    auto u = let(start);
    loop(0, steps, [&](auto t) {
        u(i) = sin(u(i - 1)) * u(i + 1) + start(i);
        when(t % 3 == 0, [&] { u *= cos(u); });
    });
    return sum(u * u);
};

TEST_CASE("loops give the same with and without checkpoints") {
    check_derivative(relax, some(1, 5), count(7));
    for (const int steps : {0, 1, 9, 16, 50})
        CHECK(run(grad(kernel(relax)).with(tape_budget<1>), some(1, 5), count(steps)) ==
              slopes(relax, some(1, 5), count(steps)));
}

TEST_CASE("whiles") {
    const auto together = [](auto a) {
        auto x = let(a + 1);
        loop_while([&] { return max_of(abs(x * x - a)) > 1e-13; }, [&] { x = (x + a / x) / 2; });
        return sum(x);
    };
    CHECK(gradient(together, row({4, 0.25})) == values{0.25, 1}.within(1e-12));
    const auto each = [](auto a) {
        auto x = let(a(i));
        loop_while([&] { return x < 3; }, [&] { x = x * x + a(i); });
        return sum(i, x);
    };
    check_derivative(each, row({0.5, 1.1, 4}));
}

TEST_CASE("a factorisation that is written as loops") {
    const auto log_determinant = [](auto a) {
        auto low = zeros_like(a);
        loop(0, a.extent(0), [&](auto r) {
            loop(0, r, [&](auto c) { low(r, c) = (a(r, c) - sum(k.in(0, c), low(r, k) * low(c, k))) / low(c, c); });
            low(r, r) = sqrt(a(r, r) + 4 - sum(k.in(0, r), low(r, k) * low(r, k)));
        });
        return sum(i, log(low(i, i)));
    };
    check_derivative(log_determinant, some(1, 4, 4));
    // What it reads is final, so no tape has a third axis.
    for (const array& entry : compacted(lowered(program_of<reals<2>>(grad(kernel(log_determinant))))).arrays)
        CHECK(entry.rank() <= 2);
}

TEST_CASE("the forms of results") {
    constexpr auto cubes = kernel([](auto x, auto scale) { return scale * sum(x * x * x); });
    const auto x = row({1, 2});
    CHECK(run(value_and_grad<1, 0>(cubes), x, scalar(2)) == values{18, 9, 6, 24});
    CHECK(run(jvp<0, 1>(cubes), x, scalar(2), row({1, 0}), scalar(10)) == values{18, 96});
    CHECK(run(jvp(grad(cubes)), x, scalar(2), row({1, 10})) == values{6, 24, 12, 240});
    CHECK(run(vjp(grad(cubes)), x, scalar(2), row({1, 10})) == values{6, 24, 12, 240});
    CHECK(run(grad(grad(grad(kernel([](auto t) { return t * t * t * t; })))), scalar(2)) == values{48});
    constexpr auto two = kernel([](auto v) { return std::tuple(v * v, argmax(v), sum(v)); });
    CHECK(run(kernel([](auto v) { return std::get<1>(vjp(decltype(two){})(v, std::tuple(v, 0, 5))); }), x) ==
          values{7, 13});
    // A number stands for all members of a tuple.
    CHECK(run(kernel([](auto v) { return std::get<1>(vjp(decltype(two){})(v, 3)); }), x) == values{9, 15});
    constexpr auto nested =
        kernel([](auto t) { return std::tuple(std::tuple(std::get<0>(t), std::get<1>(t)), 2 * std::get<1>(t)); });
    CHECK(run(kernel([](auto v) { return std::get<1>(vjp(decltype(nested){})(std::tuple(v, v), std::tuple(3, v))); }),
              x) == values{3, 3, 5, 7});
    CHECK(run(kernel([](auto v) { return std::get<1>(std::get<1>(jvp(decltype(nested){})(std::tuple(v, v), 3))); }),
              x) == values{6, 6});
}

TEST_CASE("an argument that is passed twice, and what is held still") {
    const auto twice = [](auto x) { return grad(kernel([](auto a, auto b) { return sum(a * a * b); }))(x, x); };
    CHECK(run(kernel(twice), row({1, 3})) == values{2, 18});
    CHECK(gradient([](auto x) { return sum(i, x(i) * stop_gradient(x(i) + max_of(x))); }, row({1, 3})) == values{4, 6});
    CHECK(gradient([](auto x) { return sum(stop_gradient(x)); }, row({1, 3})) == values{0, 0});
    // A cotangent of 0 must not hide the second derivative.
    const auto at_minimum = grad(kernel([](auto x) {
        auto e = let(exp(x) - 1);
        return sum(where(x > -1, e * e, 0));
    }));
    CHECK(run(vjp(at_minimum), row({0}), row({1})) == values{0, 2});
}

TEST_CASE("users' code without a rule") {
    CHECK(gradient([](auto x) { return sum(call<"squares">(x)); }, row({1, 3})) == values{2, 6});
    const auto refusal = [](auto body) {
        return lowered(program_of<reals<1>, reals<1>>(grad(kernel(body)))).diagnosed;
    };
    const diagnostic of_node = refusal([](auto x, auto) { return sum(call<"opaque">(x)); });
    CHECK(of_node.kind == diagnostic_kind::no_derivative);
    CHECK(of_node.line == __LINE__ - 2);
    CHECK(refusal([](auto x, auto) { return sum(call<"opaque function">(x)); }).kind == diagnostic_kind::no_derivative);
    CHECK(refusal([](auto x, auto y) {
              return sum(x * call<"opaque">(y) * stop_gradient(call<"opaque function">(x)));
          }).kind == diagnostic_kind::none);
}

TEST_CASE("a sweep over columns that reads its neighbours' inputs") {
    const auto two_shifts = [](auto w) {
        auto s = zeros<double>(w.extent(0) - 2);
        loop(0, w.extent(1), [&](auto t) { s(i) = sin(s(i)) * w(i, t) + w(i + 1, t) * w(i + 2, t); });
        return sum(s * s);
    };
    check_derivative(two_shifts, some(1, 5, 3));
    const auto also_outside = [](auto w) {
        auto s = zeros<double>(w.extent(0), w.extent(1) - 1);
        loop(0, w.extent(2), [&](auto t) { s(i, j) = s(i, j) * w(i, j, t) + w(i, j + 1, t); });
        return sum(i, j, w(i, j + 1, 0) * s(i, j));
    };
    check_derivative(also_outside, some(1, 2, 3, 3));
}

TEST_CASE("the gradients of pooling and upsampling have one writer for each element") {
    const auto resampled = [](auto x) {
        const auto taps = k.in(0, 3);
        const auto peaks = map(i, j, max_of(taps, l.in(0, 2), x((2 * i) + k, (2 * j) + l)));
        const auto means = map(i, j, mean(k.in(0, 2), x(i, (3 * j) + k + 1)));
        const auto edged = map(i.in(0, (x.extent(0) + 1) / 2), j, max_of(taps, padded(x, 0.5)((2 * i) + k - 1, j)));
        const auto larger = map(i.in(0, 2 * x.extent(0)), j.in(0, (3 * x.extent(1)) - 1), x(i / 2, j / 3) * (i - j));
        return sum(sin(peaks)) + sum(sin(means)) + sum(sin(edged)) + sum(sin(larger));
    };
    for (const int size : {1, 2, 6, 7}) check_derivative(resampled, some(1, size, 8 - size));
    const auto pooled = [](auto x) {
        return sum(i, j, max_of(k.in(0, 3), x((2 * i) + k, j / 2) * j.in(0, x.extent(1))));
    };
    const graph g = lowered(program_of<reals<2>>(grad(kernel(pooled))));
    for (const node& entry : g.nodes) CHECK(entry.ordered == 0);
}

TEST_CASE("a linear stencil stores nothing, and its gradient is a stencil") {
    const auto heat = [](auto start, auto steps) {
        auto u = let(start);
        loop(0, steps, [&](auto) { u(i, j) += 0.1 * (u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1)); });
        return sum(u * u);
    };
    check_derivative(heat, some(1, 4, 5), count(3));
    const graph g = compacted(lowered(program_of<reals<2>, count>(grad(kernel(heat)))));
    for (const array& entry : g.arrays) CHECK(entry.rank() <= 2);
    for (const node& entry : g.nodes) CHECK(entry.ordered == 0);
}

} // namespace
} // namespace memlet::testing
