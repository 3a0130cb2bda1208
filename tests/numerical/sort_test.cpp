#include "numerical/support.hpp"

#include <numeric>

namespace memlet::testing {
namespace {

using support::values;

bool precedes(double a, double b) { return a < b || (!std::isnan(a) && std::isnan(b)); }

TEST_CASE("sorting and selection agree with a stable sort, with NaN last") {
    constexpr auto all = kernel([](auto x, auto wanted) {
        return std::tuple_cat(std::tuple(memlet::sort(x), transpose(argsort(axis<0>, transpose(x)))), top_k(x, wanted));
    });
    for (const auto& [lines, length, wanted] : std::vector<std::array<int, 3>>{{0, 3, 1},
                                                                               {2, 0, 0},
                                                                               {1, 1, 1},
                                                                               {1, 40, 40},
                                                                               {11, 7, 3},
                                                                               {9, 64, 0},
                                                                               {9, 100, 50},
                                                                               {2, 700, 4},
                                                                               {2, 700, 33},
                                                                               {1, 700, 600}}) {
        INFO(lines, " of ", length);
        reals<2> x = noise(1, lines, length);
        for (double& element : x.elements)
            element = element > 0.995 ? -NAN : element < -0.95 ? -HUGE_VAL : std::round(element * 20);
        if (length > 5) x.elements[3] = NAN;
        values sorted, positions, largest, places;
        for (int line = 0; line < lines; ++line) {
            const auto at = [&](int place) { return x.elements.begin()[(line * length) + place]; };
            std::vector<int> up(static_cast<std::size_t>(length));
            std::iota(up.begin(), up.end(), 0);
            std::vector<int> down = up;
            std::ranges::stable_sort(up, precedes, at);
            std::ranges::stable_sort(down, [](double a, double b) { return precedes(b, a); }, at);
            for (const int place : up) sorted.all.push_back(at(place)), positions.all.push_back(place);
            for (int n = 0; n < wanted; ++n)
                largest.all.push_back(at(down.begin()[n])), places.all.push_back(down.begin()[n]);
        }
        const std::vector<numbers> found = arrays_from(all, x, count(wanted));
        CHECK(support::elements(found[0].elements) == sorted);
        CHECK(support::elements(found[1].elements) == positions);
        CHECK(support::elements(found[2].elements) == largest);
        CHECK(support::elements(found[3].elements) == places);
    }
    CHECK(is_refused(all, noise(1, 2, 3), count(4)));
    CHECK(is_refused(all, noise(1, 2, 3), count(-1)));
}

TEST_CASE("searching, by the routine and by its expansion") {
    constexpr auto both_sides = kernel([](auto sorted, auto sought) {
        return std::tuple(searchsorted(sorted, sought), searchsorted(sorted, sought, {.right = true}));
    });
    const auto check = [](auto search) {
        CHECK(run(search, row({-0.0, 2, 2, 5, NAN}), rows(2, {0, 2, 9, NAN})) == values{0, 1, 4, 4, 1, 3, 4, 5});
        CHECK(run(search, row({}), rows(1, {1})) == values{0, 0});
        CHECK(run(search, rows(2, {1, 3, 5, 7}), rows(2, {3, 4})) == values{1, 0, 2, 0});
        CHECK(is_refused(search, rows(2, {1, 3, 5, 7}), rows(1, {3, 4})));
    };
    check(both_sides), check(both_sides.with(memlet::expansion<"maps">));
    CHECK(run(both_sides, integers{{{3}, {1, 2, 3}}}, scalar(2.5)) == values{2, 2});
}

TEST_CASE("a gradient goes back to where each sorted value came from") {
    using namespace indices;
    CHECK(gradient([](auto x) { return sum(i, (i + 1) * memlet::sort(x)(i)) + (10 * sum(std::get<0>(top_k(x, 1)))); },
                   row({5, 9, 1})) == values{2, 13, 1});
}

} // namespace
} // namespace memlet::testing
