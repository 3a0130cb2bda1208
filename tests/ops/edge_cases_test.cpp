#include <memlet/ops/registry.hpp>

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <limits>

namespace {

namespace ops = memlet::detail::ops;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

} // namespace

TEST_CASE_TEMPLATE("signed integers wrap", T, std::int32_t, std::int64_t) {
    constexpr T lowest = std::numeric_limits<T>::lowest();
    constexpr T highest = std::numeric_limits<T>::max();
    // In constant evaluation, undefined behaviour would not compile.
    static_assert(ops::add::apply<T>(highest, 1) == lowest);
    static_assert(ops::subtract::apply<T>(lowest, 1) == highest);
    static_assert(ops::multiply::apply<T>(highest, 2) == -2);
    static_assert(ops::negate::apply(lowest) == lowest);
    static_assert(ops::abs::apply(lowest) == lowest);
    CHECK(ops::divide::apply<T>(lowest, -1) == lowest);
    CHECK(ops::floor_div::apply<T>(lowest, -1) == lowest);
    CHECK(ops::modulo::apply<T>(lowest, -1) == 0);
    CHECK(ops::mod::apply<T>(lowest, -1) == 0);
    CHECK(ops::mod::apply<T>(lowest, highest) == highest - 1);
}

TEST_CASE_TEMPLATE("an integer divided by 0 is 0", T, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t) {
    for (const T a : {T{0}, T{7}, static_cast<T>(-7)}) {
        CHECK(ops::divide::apply<T>(a, 0) == 0);
        CHECK(ops::modulo::apply<T>(a, 0) == 0);
        CHECK(ops::floor_div::apply<T>(a, 0) == 0);
        CHECK(ops::mod::apply<T>(a, 0) == 0);
    }
}

TEST_CASE("the largest unsigned divisor is not taken for -1") {
    CHECK(ops::divide::apply(7U, 0xffffffffU) == 0);
    CHECK(ops::modulo::apply(7U, 0xffffffffU) == 7);
}

TEST_CASE_TEMPLATE("floor_div and mod are Python's, and / and % are C++'s", T, std::int32_t, std::int64_t, double) {
    // a, b, a // b, a % b in Python; a / b, a % b in C++
    constexpr T rows[][6] = {{7, 2, 3, 1, 3, 1},     {-7, 2, -4, 1, -3, -1}, {7, -2, -4, -1, -3, 1},
                             {-7, -2, 3, -1, 3, -1}, {-6, 3, -2, 0, -2, 0},  {-1, 5, -1, 4, 0, -1}};
    for (const auto& row : rows) {
        CHECK(ops::floor_div::apply(row[0], row[1]) == row[2]);
        CHECK(ops::mod::apply(row[0], row[1]) == row[3]);
        if constexpr (std::integral<T>) {
            CHECK(ops::divide::apply(row[0], row[1]) == row[4]);
            CHECK(ops::modulo::apply(row[0], row[1]) == row[5]);
        }
    }
}

TEST_CASE("floor_div and mod follow Python at the edges of the reals") {
    CHECK(ops::floor_div::apply(1.0, 0.1) == 9);
    CHECK(ops::mod::apply(1.0, 0.1) == 0.09999999999999995);
    CHECK(ops::floor_div::apply(-1.0, infinity) == -1);
    CHECK(ops::mod::apply(-1.0, infinity) == infinity);
    CHECK(std::signbit(ops::mod::apply(6.0, -3.0)));
}

TEST_CASE("a shift count out of range shifts every bit out") {
    for (const int count : {-1, 32, 1000}) {
        CHECK(ops::shift_left::apply(5, count) == 0);
        CHECK(ops::shift_right::apply(5, count) == 0);
        CHECK(ops::shift_right::apply(-5, count) == -1);
    }
    CHECK(ops::shift_left::apply(3, 31) == std::numeric_limits<int>::lowest());
    CHECK(ops::shift_right::apply(-5, 1) == -3);
    CHECK(ops::shift_right::apply(0xffffffffU, 32U) == 0);
}

TEST_CASE("a real truncates to an integer, saturating, with NaN as 0") {
    CHECK(ops::convert<std::int32_t>(-2.9) == -2);
    CHECK(ops::convert<std::int32_t>(0x1p31F) == 2147483647);
    CHECK(ops::convert<std::int32_t>(2147483520.0F) == 2147483520);
    CHECK(ops::convert<std::int8_t>(-infinity) == -128);
    CHECK(ops::convert<std::uint8_t>(-1.0) == 0);
    CHECK(ops::convert<std::uint64_t>(0x1p64) == 18446744073709551615U);
    CHECK(ops::convert<std::int64_t>(not_a_number) == 0);
    CHECK(ops::convert<std::uint8_t>(257) == 1);
    CHECK(ops::convert<bool>(not_a_number));
}

TEST_CASE("NaN passes through min, max and relu") {
    CHECK(std::isnan(ops::min::apply(not_a_number, 1.0)));
    CHECK(std::isnan(ops::min::apply(1.0, not_a_number)));
    CHECK(std::isnan(ops::max::apply(not_a_number, 1.0)));
    CHECK(std::isnan(ops::max::apply(1.0, not_a_number)));
    CHECK(std::isnan(ops::relu::apply(not_a_number)));
}
