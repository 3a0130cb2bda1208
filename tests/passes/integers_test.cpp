// No literal, scalar, padding, index or extent is changed to fit an array's type.

#include "passes/exact_call.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

namespace memlet::testing {
namespace {

namespace ml = memlet;
using namespace ml::indices;
using std::int64_t, std::uint64_t;
using bytes = std::vector<std::uint8_t>;
using ints = std::vector<std::int32_t>;
using words = std::vector<std::uint32_t>;
using longs = std::vector<int64_t>;
using hashes = std::vector<uint64_t>;

constexpr int64_t stamp = 1'700'000'000'000;
constexpr uint64_t huge = 0x9E3779B97F4A7C15;
const exact_outcome misfit = refused(diagnostic_kind::does_not_fit);

TEST_CASE("an operation runs in a type that holds its scalars and literals") {
    const ints x{5, -2};
    CHECK(call([](auto a) { return ml::clamp(a, 0, INT64_MAX); }, x) == gives({5, 0}));
    CHECK(call([](auto a) { return ml::clamp(a, 0, SIZE_MAX); }, x) == gives({5, 0}));
    CHECK(call([](auto a) { return ml::clamp(a, -5, 3); }, words{1, 4'000'000'000}) == gives({1, 3}));
    const auto mixed = [](auto a, auto s) { return std::tuple{a + s, a * s, a / s, ml::where(a > 0, a, s)}; };
    CHECK(call(mixed, x, stamp) == gives({stamp + 5, stamp - 2, 5 * stamp, -2 * stamp, 0, 0, 5, stamp}));
    CHECK(call(mixed, x, 3'000'000'000U) == gives({3e9L + 5, 3e9L - 2, 15e9L, -6e9L, 0, 0, 5, 3e9L}));
    CHECK(call(mixed, x, std::size_t{2}) == gives({7, 0, 10, -4, 2, -1, 5, 2}));
    CHECK(call(mixed, x, huge) == misfit);
    CHECK(call(mixed, words{6}, -2) == misfit);
    CHECK(call([](auto u, auto s) { return std::tuple{u + s, u & ~3}; }, words{7}, -2) == gives({5, 4}));
    CHECK(call([](auto u, auto s) { return u - s; }, words{2}, std::size_t{3}) == gives({-1}));
    CHECK(call([](auto a, auto s) { return s >> a; }, ints{60}, huge) == gives({9}));
}

TEST_CASE("bounds and choices that are stored narrow keep the low bits of their wide values") {
    const auto bounded = [](auto y, auto a, auto low, auto high) {
        y(i) = ml::cast<int>(
            ml::where(i % 2 == 0, ml::max(low, ml::min(a(i), high)) + 1, ml::where(a(i) > high, a(i), low)));
    };
    const auto check = [&]<class T>(const std::vector<T>& x) {
        for (const int64_t low : {-stamp, int64_t{-7}, int64_t{3}, int64_t{3'000'000'000}, stamp}) {
            for (const int64_t high : {-stamp, int64_t{-9}, int64_t{100}, int64_t{3'500'000'000}, stamp}) {
                const exact_outcome found = call(bounded, ints(x.size()), x, low, high);
                for (std::size_t at = 0; at < x.size(); ++at) {
                    const int64_t own = x[at];
                    const int64_t wide = at % 2 == 0 ? std::max(low, std::min(own, high)) + 1 : own > high ? own : low;
                    CHECK(found.values.at(at) == static_cast<std::int32_t>(wide));
                }
            }
        }
    };
    check(ints{INT32_MIN, INT32_MIN, -8, -8, 50, 50, INT32_MAX, INT32_MAX});
    check(words{0, 0, 50, 50, 3'200'000'000, 3'200'000'000, UINT32_MAX, UINT32_MAX});
}

TEST_CASE("an unsigned scalar keeps its value") {
    const auto hash = [](auto s) { return std::tuple{s, s >> 33, s % 1000, s / 3, s ^ (s >> 7), s + 1, s * 3}; };
    constexpr uint64_t third = huge / 3;
    CHECK(call(hash, huge) == gives({huge, huge >> 33, huge % 1000, third, huge ^ (huge >> 7), huge + 1, huge * 3}));
    CHECK(call([](auto s) { return s * 0.5; }, uint64_t{1} << 63) == gives({0x1p62L}));
    CHECK(call([](auto y, auto s) { y(i) = ((s + i) * huge) >> 40; }, hashes(2), huge) ==
          gives({(huge * huge) >> 40, ((huge + 1) * huge) >> 40}));
    // A size is often unsigned, but what is made of it may be negative.
    const auto centred = [](auto y, auto size, auto step) { y(i) = (i - size) * size + step * size; };
    CHECK(call(centred, longs(2), std::size_t{3}, -1) == gives({-12, -9}));
    CHECK(call(centred, longs(2), huge, -1) == misfit);
}

TEST_CASE("an unsigned window that is added to an index never wraps") {
    const ints x{1, 2, 4};
    const auto check = [&](auto body) {
        CHECK(call(body, x, std::size_t{1}) == gives({3, 7, 7}));
        CHECK(call(body, x, std::size_t{INT64_MAX - 3}) == gives({7, 7, 7}));
        for (const std::size_t window : {SIZE_MAX, SIZE_MAX - 1, std::size_t{INT64_MAX}})
            CHECK(call(body, x, window).refusal != diagnostic_kind::none);
    };
    check([](auto a, auto w) { return ml::map(i.in(0, a.extent(0)), ml::sum(j, ml::where(j <= i + w, a(j), 0))); });
    check([](auto a, auto w) {
        return ml::map(i.in(0, a.extent(0)), ml::sum(j, ml::where(j < ml::min(w + i + 1, a.extent(0)), a(j), 0)));
    });
    check([](auto a, auto w) {
        return ml::map(i.in(0, a.extent(0)), ml::sum(j.in(0, ml::min(i + w + 1, a.extent(0))), a(j)));
    });
    check([](auto a, auto w) {
        auto seen = ml::zeros<int>(a.extent(0), a.extent(0));
        ml::when(j <= i + w, [&] { seen(i, j) = a(j); });
        return ml::map(i, ml::sum(j, seen(i, j)));
    });
    const auto by_difference = [](auto a, auto w) {
        return ml::map(i.in(0, a.extent(0)), ml::sum(j, ml::where(j - i <= w, a(j), 0)));
    };
    CHECK(call(by_difference, x, SIZE_MAX) == gives({7, 7, 7}));
}

TEST_CASE("an index or an extent that does not fit is refused") {
    const auto number = [](auto y) { y(i) = i; };
    CHECK(call(number, bytes(256)).values.back() == 255);
    CHECK(call(number, bytes(257)) == misfit);
    CHECK(call([](auto y) { y(i) = i % 256; }, bytes(258)).values.back() == 1);
    CHECK(call([](auto y) { y(i) = ml::cast<std::uint8_t>(i); }, bytes(258)).values.back() == 1);
    CHECK(call([](auto y) { ml::when(i < y.constant(9), [&] { y(i) = i; }); }, bytes(300)).values[8] == 8);
    CHECK(call([](auto y) { y(i) = ml::where(i < 256, i, y(i)); }, bytes(300)).values[255] == 255);
    CHECK(call([](auto y) { y = y.extent(0); }, bytes(300)) == misfit);
    CHECK(call([](auto y) { ml::loop(0, y.extent(0), [&](auto r) { y(r) = r; }); }, bytes(300)) == misfit);

    const auto shifted = [](auto a, auto step) { return ml::map(i, a(i) + i * step); };
    CHECK(call(shifted, ints{1, 1, 1}, 1'000'000'000) == gives({1, 1e9L + 1, 2e9L + 1}));
    CHECK(call(shifted, ints{1, 1, 1, 1}, 1'000'000'000) == misfit);
    const auto chosen = [](auto a, auto s) { return a + ml::where(a > 0, s, 1) * s; };
    CHECK(call(chosen, ints{0, -1}, 100'000) == gives({100'000, 99'999}));
    CHECK(call(chosen, ints{0, 1}, 100'000) == misfit);
}

TEST_CASE("a scalar that would be stored as it is must fit") {
    const auto fill = [](auto y, auto s) { y = s; };
    CHECK(call(fill, bytes(1), 255) == gives({255}));
    CHECK(call(fill, bytes(1), 256) == misfit);
    CHECK(call(fill, words(1), -1) == misfit);
    CHECK(call(fill, longs(1), huge) == misfit);
    CHECK(call([](auto y) { y = -1; }, bytes(1)) == misfit);
    CHECK(call([](auto y, auto s) { y = ml::where(y > 0, y, s); }, bytes(1), -1) == misfit);
    const auto clamp = [](auto y, auto low, auto high) { y = ml::clamp(y, low, high); };
    CHECK(call(clamp, bytes(1), 300, 1000) == misfit);
    CHECK(call(clamp, bytes(1), 300, 255) == gives({255}));
    CHECK(call([](auto y, auto s) { ml::combine(y(i), [](auto a, auto b) { return ml::max(a, b); }, s); }, bytes(1),
               300) == misfit);
    CHECK(call([](auto y, auto s) { y += s; }, ints(1), stamp) == misfit);
    CHECK(call([](auto y, auto s) { y = y + s; }, ints(1), stamp) == misfit);
    CHECK(call([](auto y, auto s) { y = y + s - s; }, ints{4}, stamp) == gives({4}));
    CHECK(call([](auto y, auto s) { y = s % 1000; }, ints(1), huge) == gives({huge % 1000}));
    CHECK(call([](auto y, auto s) { y = ml::min(s, y.extent(0)); }, ints(1), huge) == gives({1}));
    CHECK(call([](auto y, auto s) { ml::stream(y).push(s); }, bytes(1), 256) == misfit);
    CHECK(call([](auto y, auto at, auto s) { y(at(i)) = s; }, bytes(1), ints(2), 256) == misfit);
}

TEST_CASE("comparisons go by value") {
    const auto compare = [](auto a, auto b) { return std::tuple{a<b, a <= b, a> b, a >= b, a == b, a != b}; };
    const auto check = [&](auto a, auto b) {
        const auto expected = [](bool less, bool equal) {
            const auto as_number = [](bool holds) { return holds ? 1.0L : 0.0L; };
            return gives({as_number(less), as_number(less || equal), as_number(!less && !equal), as_number(!less),
                          as_number(equal), as_number(!equal)});
        };
        INFO(a, " and ", b);
        CHECK(call(compare, std::vector{a}, b) == expected(std::cmp_less(a, b), std::cmp_equal(a, b)));
        CHECK(call(compare, std::vector{b}, std::vector{a}) == expected(std::cmp_less(b, a), std::cmp_equal(a, b)));
    };
    for (const int small : {-1, 0, 7}) {
        for (const int64_t wide : {-stamp, int64_t{-1}, (int64_t{1} << 32) + 7}) check(small, wide);
        for (const uint64_t wide : {uint64_t{7}, huge, UINT64_MAX}) check(small, wide);
        check(UINT32_MAX, small), check(UINT64_MAX, small);
    }
    CHECK(call([](auto u) { return ml::map(i, u(i) > i - 1); }, words{0, 0}) == gives({1, 0}));
    const auto branch = [](auto y, auto a, auto b) { ml::when(a < b, [&] { y = 1; }); };
    CHECK(call(branch, ints(1), -1, huge) == gives({1}));
    CHECK(call(branch, ints(1), INT64_MAX, uint64_t{1} << 63) == gives({1}));
    CHECK(call(branch, ints(1), -1, uint64_t{0}) == gives({1}));
}

TEST_CASE("a sum of indices and scalars does not wrap where it is compared") {
    const longs x(40, 1);
    const auto each_spelling = [&](auto body) {
        CHECK(call(body, x, int64_t{0}) == gives({1, 2, 3}));
        CHECK(call(body, x, INT64_MAX - 2) == gives({40, 40, 40}));
        CHECK(call(body, x, INT64_MAX - 1) == misfit);
    };
    each_spelling([](auto a, auto w) { return ml::map(i.in(0, 3), ml::sum(j, ml::where(j <= i + w, a(j), 0))); });
    each_spelling([](auto a, auto w) { return ml::map(i.in(0, 3), ml::sum(j, a(j) * (j <= ml::min(i + w, 99)))); });
    each_spelling([](auto a, auto w) { return ml::map(i.in(0, 3), ml::sum(j.in(0, ml::min(i + w, 39) + 1), a(j))); });
    const auto nearest = [](auto a, auto w) { return ml::map(i.in(0, 2), ml::clamped(a)(i + w)); };
    CHECK(call(nearest, longs{5, 6}, INT64_MAX - 1) == gives({6, 6}));
    CHECK(call(nearest, longs{5, 6}, INT64_MAX) == misfit);
    const auto behind = [](auto a, auto w) { return ml::map(i.in(0, 3), ml::sum(j, ml::where(j - i <= w, a(j), 0))); };
    CHECK(call(behind, x, INT64_MAX) == gives({40, 40, 40}));
    const auto past = [](auto a, auto w) { return ml::sum(j, ml::where(j < w + 1, a(j), 0)); };
    CHECK(call(past, x, int64_t{4}) == gives({5}));
    CHECK(call(past, x, INT64_MAX) == misfit);
    // Elements wrap, before the passes and after them.
    const auto by_row = [](auto a, auto w) { return ml::map(i, ml::sum(j, ml::where(j <= i + w(i), a(j), 0))); };
    CHECK(call(by_row, x, longs{INT64_MAX, INT64_MAX, 3, INT64_MIN}) == gives({40, 0, 6, 0}));
}

TEST_CASE("subscripts and bounds go by value") {
    const ints x{0, 1, 2, 3, 4, 5, 6};
    const auto edges = [](auto a, auto at) {
        return std::tuple{ml::periodic(a)(at), ml::clamped(a)(at), ml::padded(a, -1)(at)};
    };
    CHECK(call(edges, x, huge) == gives({huge % 7, 6, -1}));
    CHECK(call([](auto a, auto at) { return decltype(edges){}(a, at(0)); }, x, hashes{huge}) ==
          gives({huge % 7, 6, -1}));
    CHECK(call([](auto a, auto s) { return std::tuple{a(s % 7), a(s >> 62), a(s & 3)}; }, x, huge) ==
          gives({huge % 7, huge >> 62, huge & 3}));
    CHECK(call([](auto a, auto s) { return a(s); }, x, huge) == misfit);
    CHECK(call([](auto a, auto end) { return ml::sum(k.in(0, end(0)), a(k)); }, ints{}, hashes{huge}) ==
          refused(diagnostic_kind::out_of_bounds));
    CHECK(call([](auto a, auto most) { return ml::sum(k.in(0, ml::min(most, a.extent(0))), a(k)); }, x, SIZE_MAX) ==
          gives({21}));
    CHECK(call([](auto a, auto lag) { return ml::sum(k, a(k) * a(k + lag)); }, x, std::size_t{5}) == gives({6}));
}

TEST_CASE("padding and the running value of a fold keep their values") {
    CHECK(call([](auto a) { return ml::padded(a, -1)(ml::slice(-1, 2)); }, bytes{200}) == gives({-1, 200, -1}));
    CHECK(call([](auto a, auto s) { return ml::padded(a, s)(-1); }, ints{1}, stamp) == gives({stamp}));
    CHECK(call([](auto a) { return ml::padded(a, -1)(-1); }, words{1}) == misfit);
    CHECK(call([](auto y, auto a) { y(i) = ml::padded(a, -1)(i - 1); }, bytes(1), bytes(1)) == misfit);
    const ints large(3, 2'000'000'000);
    CHECK(call([](auto a) { return ml::reduce(k, std::plus<>{}, int64_t{0}, a(k)); }, large) == gives({6e9L}));
    CHECK(call([](auto a, auto s) { return ml::reduce(k, [&](auto r, auto e) { return r + e * s; }, 0, a(k)); },
               ints{1, 2}, stamp) == gives({3 * stamp}));
}

TEST_CASE("a wide scalar leaves the vectors narrow where the result is") {
    using narrow = array_parameter<dtype::int32, 0, true, -1>;
    const graph g = graph_of<narrow, narrow, integer>([](auto y, auto x, auto s) { y = x * s + (x < s); });
    for (const instruction& entry : g.nodes[0].body) CHECK((entry.axes == 0 || size_of(entry.type) <= 4));
}

} // namespace
} // namespace memlet::testing
