// The rule of the convolution node: what it makes, and how that fares in scopes and beside NaN.

#include "autodiff/derived_call.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace memlet::testing {
namespace {

using namespace indices;
using support::values;

int convolutions_in(const program& code) {
    return static_cast<int>(std::ranges::count_if(optimised(code).nodes, library::conv::is));
}

TEST_CASE("the derivatives of a convolution are convolutions") {
    constexpr auto loss = kernel(
        [](auto x, auto w, auto stride) { return sum(sin(conv(x, w, {.stride = stride, .pad = 1, .groups = 2}))); });
    using cube = reals<3>;
    CHECK(convolutions_in(program_of<cube, cube, count>(grad<0, 1>(loss))) == 3);
    CHECK(convolutions_in(program_of<cube, cube, count, cube, cube>(jvp<0, 1>(loss))) == 3);
}

TEST_CASE("so are those of a convolution in index notation, whatever is padded, flipped or empty") {
    const auto layers = [](auto x, auto w) {
        auto wide = padded(x, 0);
        auto flipped = map(n.in(0, 3), m, i.in(0, 3), sum(p, k, wide(n, p, 2 * i - k + 1) * w(m, p, k)));
        auto depthwise = map(n, m, i, sum(k, wide(n, m, i + 2 * k - 1) * w(m, 0, k)));
        auto inside = map(n, m, i, sum(p, k, flipped(n, p, i + k) * w(p, m, k)));
        return sum(sin(flipped)) + sum(sin(depthwise)) + sum(sin(inside));
    };
    const auto by_filters = [](auto w, auto x) { return decltype(layers){}(x, w); };
    // The last has no outputs of `inside`.
    for (const auto& [channels, taps] : {std::pair{2, 2}, std::pair{1, 3}, std::pair{3, 4}}) {
        check_derivative(layers, some(1, 2, 2, 5), some(2, 2, channels, taps));
        check_derivative(by_filters, some(2, 2, channels, taps), some(1, 2, 2, 5));
    }
    CHECK(convolutions_in(program_of<reals<3>, reals<3>>(grad<0, 1>(kernel(layers)))) >= 6);
}

TEST_CASE("a convolution and its transpose in loops that overwrite their operands") {
    const auto cycles = [](auto x, auto w, auto steps) {
        auto u = let(x);
        auto v = let(w);
        loop(0, steps, [&](auto /*t*/) {
            u = sin(conv_transpose(conv(u, v, {.stride = 2, .pad = 1}), v, {.stride = 2, .pad = 1}));
            v = v * mean(u);
        });
        loop_while([&] { return sum(u * u) < 50; }, [&] { u = u + conv(u * u, w, {.pad = 1}) + 0.3; });
        return sum(sin(u));
    };
    check_derivative(cycles, some(1, 1, 2, 5), some(2, 2, 2, 3), count(3));
}

TEST_CASE("an infinite weight of a transposed convolution reaches only its own results") {
    const reals<3> x{{{1, 1, 2}, {1, 2}}}, w{{{1, 1, 3}, {HUGE_VAL, 1, 3}}};
    CHECK(run(kernel(
                  [](auto a, auto b) { return std::tuple(conv_transpose(a, b), conv_transpose(a, b, {.stride = 2})); }),
              x, w) == values{HUGE_VAL, HUGE_VAL, 5, 6, HUGE_VAL, 1, HUGE_VAL, 2, 6});
    CHECK(gradient([](auto a, auto b) { return sum(conv(a, b)); }, some(1, 1, 1, 4), w) ==
          values{HUGE_VAL, HUGE_VAL, 4, 3});
}

TEST_CASE("a result of a convolution that is not chosen passes nothing on, even from a NaN") {
    const auto masked = [](auto x, auto w) {
        auto y = conv(x, w, {.stride = 2});
        return sum(where(y == y, y, 0));
    };
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    // The second filter and the last window are NaN.
    const reals<3> x{{{1, 1, 6}, {1, 2, 3, 4, nan, 6}}};
    const reals<3> w{{{2, 1, 2}, {10, 20, nan, 40}}};
    CHECK(both(masked, x, w) == values{10, 20, 10, 20, 0, 0, 4, 6, 0, 0});
}

} // namespace
} // namespace memlet::testing
