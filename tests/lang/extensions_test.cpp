// Users' own functions, library nodes and rewrites.

#include "support.hpp"

#include <cmath>
#include <stdexcept>
#include <tuple>
#include <vector>

using namespace ml::indices;
using namespace support;

template <> struct ml::user_function<"digits \"<é>\""> {
    template <class T> static T apply(T hundreds, T tens, T ones) { return (100 * hundreds) + (10 * tens) + ones; }
};

template <> struct ml::user_function<"halved"> {
    template <class T> static T apply(T x) { return x / 2; }
};

namespace {
int runs_of_nodes = 0;
}

/// Adds to its result, which starts at 0.
template <> struct ml::user_node<"running_sums"> {
    static constexpr auto extents(auto x, auto /*scale*/) { return std::tuple(x.extent(0), x.extent(1)); }

    static void run(auto sums, auto x, auto scale) {
        ++runs_of_nodes;
        if (scale == 0) throw std::domain_error("no scale");
        for (int64_t r = 0; r < x.extent(0); ++r)
            for (int64_t c = 0; c < x.extent(1); ++c)
                for (int64_t before = 0; before <= c; ++before) sums(r, c) += x(r, before) * static_cast<float>(scale);
    }
};

template <> struct ml::user_node<"sizes"> {
    using result_type = int;
    static constexpr auto extents(auto /*a*/, auto /*b*/) { return std::tuple(2); }
    static void run(auto sizes, auto a, auto b) { sizes(0) = int(a.size()), sizes(1) = int(b.size()); }
};

template <> struct ml::user_node<"floors"> {
    static constexpr auto extents(auto x) { return std::tuple(x.extent(0)); }
    static void run(auto floors, auto x) {
        for (int64_t at = 0; at < x.size(); ++at) floors(at) = std::floor(x(at));
    }
};

/// The largest of 0 and each row, and how many elements of each column are positive.
template <> struct ml::user_node<"peaks"> {
    using result_type = std::tuple<float, int>;
    static constexpr auto extents(auto x) { return std::tuple(std::tuple(x.extent(0)), std::tuple(1, x.extent(1))); }

    static void run(auto peaks, auto counts, auto x) {
        ++runs_of_nodes;
        for (int64_t r = 0; r < x.extent(0); ++r) {
            for (int64_t c = 0; c < x.extent(1); ++c) {
                peaks(r) = std::max(peaks(r), x(r, c));
                counts(0, c) += x(r, c) > 0 ? 1 : 0;
            }
        }
    }

    static constexpr auto expand(auto x) {
        auto peaks = ml::zeros<float>(x.extent(0));
        ml::loop(0, x.extent(1), [&](auto c) { peaks(i) = ml::max(peaks(i), x(i, c)); });
        return std::tuple(peaks, ml::sum(ml::keep<0>, x > 0));
    }
};

namespace {

float running_sum(const matrix& x, int r, int c) {
    return static_cast<float>(total(c + 1, [&](int before) { return x(r, before); }));
}

TEST_CASE("a user's function converts its operands as arithmetic does") {
    constexpr auto mix = ml::kernel([](auto y, auto x, auto n) {
        y = ml::call<"digits \"<é>\"">(x, n, 0.5) + ml::call<"halved">(n);
        return ml::sum(i, ml::call<"halved">(x(i)));
    });
    for (const int length : lengths) {
        const floats x = sample(1, length);
        const auto n = sample<int>(2, length);
        floats y(length);
        CHECK(mix(y, x, n) == total(length, [&](int at) { return x(at) / 2; }));
        CHECK(elements(y) == tabulate(length, [&](int at) {
                  const int whole = (10 * n(at)) + (n(at) / 2);
                  return (100 * x(at)) + float(whole) + 0.5;
              }));
    }
    floats y(3);
    ml::view(y) = ml::call<"halved">(vector_of({1, 2, 3}));
    CHECK(elements(y) == values{0.5, 1, 1.5});
    CHECK(ml::call<"digits \"<é>\"">(1, 2.5, 3) == 128);
    const auto n = sample<int>(2, 3);
    CHECK(mix.explain(y, vector_of({1, 2, 3}), n).find("digits \"<é>\"(arg2(i)") != std::string::npos);
}

TEST_CASE("a user's node reads before it writes, from any expression and into any place") {
    constexpr auto sweep = ml::kernel([](auto y, auto x, auto scale) {
        ml::transpose(y) = ml::call<"running_sums">(x + 1, 1);
        x = ml::call<"running_sums">(x, scale);
    });
    with_and_without_passes(sweep, [](const auto& kernel) {
        for (const auto [rows, cols] : {size_2d{0, 3}, {1, 1}, {3, 5}, {33, 18}}) {
            const matrix old = sample(1, rows, cols);
            matrix x = old;
            matrix y = sample(2, cols, rows);
            kernel(y, x, 2.0);
            CHECK(elements(y) ==
                  tabulate(cols, rows, [&](int c, int r) { return running_sum(old, r, c) + float(c + 1); }));
            CHECK(elements(x) == tabulate(rows, cols, [&](int r, int c) { return 2 * running_sum(old, r, c); }));
        }
    });
    matrix x(2, 2);
    matrix y(2, 2);
    CHECK_THROWS_AS(sweep(y, x, 0.0), std::domain_error);
}

TEST_CASE("a user's node runs once for each value, in loops and when it is prepared") {
    constexpr auto iterate = ml::kernel([](auto y, auto x) {
        auto sums = ml::call<"running_sums">(x, 1);
        y = sums - 2 * sums;
        ml::loop(0, y.extent(0), [&](auto r) {
            y(ml::slice(r, r + 1), ml::whole) = ml::call<"running_sums">(y(ml::slice(r, r + 1), ml::whole), r + 1);
        });
    });
    const matrix x = matrix_of(2, 3, {1, 2, 3, 1, 0, 0});
    const values expected{-1, -4, -10, -2, -4, -6};
    matrix y = x;
    runs_of_nodes = 0;
    iterate(y, std::as_const(y));
    CHECK(elements(y) == expected);
    CHECK(runs_of_nodes == 3);

    auto prepared = iterate.prepare(y, ml::fixed(x));
    prepared();
    prepared();
    CHECK(elements(y) == expected);
    CHECK(runs_of_nodes == 3 + 1 + 4);
}

TEST_CASE("a user's node runs when an operand is empty, and may have a type of its own") {
    constexpr auto measure = ml::kernel([](auto a, auto b) { return ml::call<"sizes">(a, b); });
    const ml::tensor<int, 1> found = measure(floats(0), matrix(2, 3));
    CHECK(elements(found) == values{0, 6});
}

TEST_CASE("a user's node is given exact quotients, and maps that have no strides") {
    constexpr auto spread = ml::kernel([](auto x, auto width) {
        auto bins = ml::call<"floors">(x / width);
        return ml::call<"floors">(ml::map(i.in(0, 6), bins((i / 2 + 2) % 3)));
    });
    CHECK(elements(spread(std::vector<double>{49, 98, 147}, 49.0)) == values{3, 3, 1, 1, 2, 2});
}

TEST_CASE("a user's node may have several results, and an expansion that gives the same") {
    constexpr auto survey = ml::kernel([](auto y, auto x) {
        auto [peaks, counts] = ml::call<"peaks">(x);
        y(i) = peaks(i) + ml::sum(j, counts(0, j) * x(i, j));
        return counts;
    });
    constexpr auto expanded = survey.with(ml::expansion<"maps">);
    matrix x(2, 3);
    std::ranges::copy(std::array{1, -2, 3, 4, -5, -6}, x.data());
    floats y(2);
    runs_of_nodes = 0;
    CHECK(elements(survey(y, x)) == values{2, 0, 1});
    CHECK(elements(y) == values{8, 6});
    ml::view(y) = 0;
    CHECK(elements(expanded(y, x)) == values{2, 0, 1});
    CHECK(elements(y) == values{8, 6});
    CHECK(runs_of_nodes == 1);

    floats nothing(0);
    CHECK(elements(survey(nothing, matrix(0, 2))) == values{0, 0});
    CHECK(runs_of_nodes == 2);
    CHECK(survey.explain(y, x).find("peaks") != std::string::npos);
    CHECK(survey.json(y, x).find("\"library\"") == std::string::npos);
}

/// Wrong on purpose, so that the results show where it has matched.
struct marks_squares {
    using any = ml::wildcard<float>;
    static constexpr auto name = "marks_squares";
    static constexpr auto match(any x, any offset) { return (x * x) + offset; }
    static constexpr bool check(ml::matched /*x*/, ml::matched offset) {
        return offset.is_invariant && offset.literal != 7.0;
    }
    static constexpr auto apply(any x, any offset) { return ml::call<"halved">(x) - offset; }
};

TEST_CASE("a rewrite matches either order of operands, across statements, where its check holds") {
    constexpr auto body = ml::kernel([](auto y, auto x, auto z, auto offset) {
        auto square = ml::let(x * x);
        y(0, ml::whole) = offset + square;
        y(1, ml::whole) = (x * z) + offset;
        y(2, ml::whole) = (z * z) + x;
        y(3, ml::whole) = (z * z) + 7;
        y(4, ml::whole) = (ml::cast<double>(z) * ml::cast<double>(z)) + offset;
    });
    constexpr auto rewritten = body.with(ml::rewrite<marks_squares>);
    const floats x = vector_of({4});
    const floats z = vector_of({3});
    matrix y(5, 1);
    rewritten(y, x, z, 1.0);
    CHECK(elements(y) == values{1, 13, 13, 16, 10});
    CHECK(rewritten.explain(y, x, z, 1.0).find("marks_squares: matches replaced: 1\n") != std::string::npos);
}

TEST_CASE("the running value of a fold is not invariant") {
    constexpr auto fold = ml::kernel(
        [](auto x) { return ml::reduce(k, [](auto sum, auto next) { return (next * next) + sum; }, 0.F, x(k)); });
    CHECK(fold.with(ml::rewrite<marks_squares>)(vector_of({1, 2, 3})) == 14);
}

} // namespace
