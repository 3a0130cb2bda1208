#include <memlet/data/adapt.hpp>

#include <doctest/doctest.h>

#include <array>
#include <concepts>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace ml = memlet;
using ml::detail::array_like;
using ml::detail::owns_elements;

namespace {

template <class X, class T, std::int64_t... Extent>
concept viewed_as =
    std::same_as<decltype(ml::view(std::declval<X>())),
                 ml::array_view<T, sizeof...(Extent), ml::layout::row_major, ml::detail::shape<Extent...>>>;

static_assert(viewed_as<std::vector<float>&, float, -1>);
static_assert(viewed_as<const std::vector<long long>&, const long long, -1>);
static_assert(viewed_as<std::array<bool, 3>&, bool, 3>);
static_assert(viewed_as<const double (&)[2][3], const double, 2, 3>);
static_assert(viewed_as<const std::span<int>&, int, -1>, "a const span, like a const pointer, can still write");
static_assert(viewed_as<std::span<const int, 4>, const int, 4>);
static_assert(viewed_as<std::span<const std::array<int, 2>>, const int, -1, 2>);
static_assert(viewed_as<const std::vector<std::array<float[2], 3>>&, const float, -1, 3, 2>);
static_assert(viewed_as<std::array<std::array<const int, 2>, 5>&, const int, 5, 2>);
static_assert(viewed_as<const float&, const float>);

static_assert(array_like<std::vector<int>&&> && array_like<const int (&)[2]>);
static_assert(!array_like<float> && !array_like<float&> && !array_like<float*> && !array_like<void>);
static_assert(!array_like<std::vector<bool>> && !array_like<std::vector<long double>>);
static_assert(!array_like<std::vector<std::vector<int>>> && !array_like<std::list<int>> && !array_like<std::string>);
static_assert(array_like<int[1][1][1][1][1][1][1][1][1][1][1][1]> &&
              !array_like<int[1][1][1][1][1][1][1][1][1][1][1][1][1]>);

static_assert(owns_elements<std::vector<int>> && owns_elements<std::array<int, 2>> && owns_elements<int[2]>);
static_assert(!owns_elements<std::span<int>> && !owns_elements<int>);

constexpr std::array primes{2, 3, 5};
static_assert(ml::view(primes)(2) == 5);

} // namespace

TEST_CASE("sequences are viewed in place") {
    std::vector<int> numbers{1, 2, 3, 4};
    CHECK(ml::view(numbers).size() == 4);
    CHECK(&ml::view(numbers)(3) == &numbers[3]);
    CHECK(&ml::view(std::span(numbers).subspan(1))(2) == &numbers[3]);
}

TEST_CASE("nested arrays add axes") {
    int grid[2][3] = {};
    CHECK(&ml::view(grid)(1, 2) == &grid[1][2]);

    std::vector<std::array<float[2], 3>> points(5);
    const auto v = ml::view(points);
    CHECK(v.extent(0) == 5);
    CHECK(v.size() == 30);
    CHECK(&v(4, 1, 1) == &points[4][1][1]);
}

TEST_CASE("empty sequences give empty views") {
    std::vector<std::array<int, 3>> no_rows;
    std::array<int, 0> nothing{};
    CHECK(ml::view(no_rows).size() == 0);
    CHECK(ml::view(no_rows).extent(1) == 3);
    CHECK(ml::view(nothing).size() == 0);
}

TEST_CASE("a named number is an array of rank 0") {
    double total = 1;
    ml::view(total)() = 2;
    CHECK(total == 2);
    CHECK(ml::view(total).size() == 1);
}
