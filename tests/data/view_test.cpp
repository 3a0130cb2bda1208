#include <memlet/data/adapt.hpp>
#include <memlet/support/error.hpp>

#include <Eigen/Core>
#include <doctest/doctest.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace ml = memlet;
using ml::array_view;
using ml::layout;

namespace {

constexpr std::int64_t huge = std::int64_t{1} << 40;

using fixed_view = array_view<float, 2, layout::row_major, ml::detail::shape<2, 3>>;
static_assert(fixed_view::static_extent(1) == 3 && array_view<float, 2>::static_extent(1) == -1);
static_assert(std::is_trivially_copy_constructible_v<fixed_view> && std::is_trivially_destructible_v<fixed_view>);

// A conversion may forget facts, and never invents them.
static_assert(std::is_convertible_v<fixed_view, array_view<const float, 2, layout::strided>>);
static_assert(std::is_convertible_v<array_view<float, 1, layout::column_major>, array_view<float, 1>>);
static_assert(!std::is_convertible_v<array_view<float, 2>, fixed_view>);
static_assert(!std::is_convertible_v<array_view<const float, 2>, array_view<float, 2>>);
static_assert(!std::is_convertible_v<array_view<float, 2, layout::strided>, array_view<float, 2>>);
static_assert(!std::is_convertible_v<array_view<float, 2, layout::column_major>, array_view<float, 2>>);
static_assert(!std::is_convertible_v<array_view<float, 2>, array_view<double, 2>>);

static_assert(!std::invocable<fixed_view, int> && std::invocable<fixed_view, int, std::size_t>);

} // namespace

TEST_CASE("a pointer and extents of any integer types make a row-major view") {
    float data[24] = {};
    const int planes = 2;
    const std::size_t rows = 3;
    const Eigen::Index columns = 4;
    const auto v = ml::view(data, {planes, rows, columns});
    static_assert(std::same_as<decltype(v), const array_view<float, 3>>);
    CHECK(v.size() == 24);
    CHECK(v.extent(1) == 3);
    CHECK(v.stride(0) == 12);
    for (int i = 0; i < 2; ++i)
        for (int j = 0; j < 3; ++j)
            for (int k = 0; k < 4; ++k) CHECK(&v(i, j, k) == &data[(((i * 3) + j) * 4) + k]);
}

TEST_CASE("strides may be zero or negative") {
    const int data[] = {0, 1, 2, 3, 4, 5};
    const std::size_t ld = 2;
    CHECK(ml::view(data, {2, 3}, {1, ld})(1, 2) == 5);
    CHECK(ml::view(data + 5, {3}, {-2})(std::size_t{2}) == 1);
    CHECK(ml::view(data, {100, 3}, {0, 1})(99, 2) == 2);
}

TEST_CASE("a converted view sees the same elements") {
    float data[2][3] = {};
    const array_view<const float, 2, layout::strided> general = ml::view(data);
    CHECK(general.extent(0) == 2);
    CHECK(general.stride(1) == 1);
    CHECK(&general(1, 2) == &data[1][2]);

    const array_view<float, 1, layout::column_major> column(data[0], {3}, {1});
    static_assert(std::same_as<decltype(ml::view(column)), array_view<float, 1>>);
    CHECK(&ml::view(column)(2) == &data[0][2]);
}

TEST_CASE("numbers that describe no array are refused") {
    float data[6] = {};
    float* const null = nullptr;
    constexpr auto lowest = std::numeric_limits<std::int64_t>::min();
    CHECK_THROWS_WITH_AS(ml::view(data, {2, -3}), "memlet: the extents (2, -3) include a negative one", ml::error);
    CHECK_THROWS_WITH_AS(ml::view(null, {2}), "memlet: a view with extents (2) was given a null pointer", ml::error);
    CHECK_THROWS_AS(ml::view(data, {std::numeric_limits<std::size_t>::max()}), ml::error);
    CHECK_THROWS_AS(ml::view(data, {huge, huge}), ml::error);
    CHECK_THROWS_AS(ml::view(data, {0, huge, huge}), ml::error);
    CHECK_THROWS_AS(ml::view(data, {std::int64_t{1} << 61}), ml::error);
    CHECK_THROWS_AS(ml::view(data, {huge}, {-huge}), ml::error);
    CHECK_THROWS_AS(ml::view(data, {2}, {lowest}), ml::error);
    CHECK_THROWS_AS(ml::view(data, {2, 2}, {std::int64_t{1} << 60, -(std::int64_t{1} << 60)}), ml::error);
    CHECK_THROWS_AS(fixed_view(data, {3, 2}, {2, 1}), ml::error);
    CHECK_THROWS_AS(fixed_view(data, {2, 3}, {1, 2}), ml::error);
}

TEST_CASE("empty arrays, unit axes and sizes past 32 bits are accepted") {
    float data[3] = {};
    float* const null = nullptr;
    CHECK(ml::view(null, {0, 5}).size() == 0);
    CHECK(&ml::view(data, {1, 3}, {std::numeric_limits<std::int64_t>::min(), 1})(0, 2) == &data[2]);
    CHECK(ml::view(data, {65536, 32769}, {0, 0}).size() == 2147549184);
}
