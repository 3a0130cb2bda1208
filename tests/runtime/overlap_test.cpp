#include <memlet/runtime/overlap.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <random>
#include <set>
#include <vector>

using memlet::detail::footprint;
using memlet::detail::overlap;
using memlet::detail::overlap_between;
using memlet::detail::overlap_within;

namespace {

struct axis {
    std::int64_t extent;
    std::int64_t stride;
};

/// The addresses are made up: nothing reads through them.
footprint array_at(std::int64_t offset, std::int64_t element_bytes, const std::vector<axis>& axes) {
    footprint array{};
    array.data = reinterpret_cast<const void*>((std::int64_t{1} << 44) + offset); // NOLINT(performance-no-int-to-ptr)
    array.element_bytes = element_bytes;
    for (const auto& [extent, stride] : axes) {
        array.extents[array.rank] = extent;
        array.strides[array.rank++] = stride;
    }
    return array;
}

std::vector<std::int64_t> element_addresses(const footprint& array) {
    std::vector<std::int64_t> addresses{reinterpret_cast<std::intptr_t>(array.data)};
    for (int k = 0; k < array.rank; ++k) {
        std::vector<std::int64_t> next;
        for (const std::int64_t address : addresses)
            for (std::int64_t i = 0; i < array.extents[k]; ++i)
                next.push_back(address + (i * array.strides[k] * array.element_bytes));
        addresses = next;
    }
    return addresses;
}

overlap brute_force_between(const footprint& a, const footprint& b) {
    const auto in_b = element_addresses(b);
    for (const std::int64_t x : element_addresses(a))
        for (const std::int64_t y : in_b)
            if (x < y + b.element_bytes && y < x + a.element_bytes) return overlap::some;
    return overlap::none;
}

overlap brute_force_within(const footprint& array) {
    const auto addresses = element_addresses(array);
    return std::set(addresses.begin(), addresses.end()).size() == addresses.size() ? overlap::none : overlap::some;
}

footprint random_array(std::mt19937_64& random, std::int64_t longest_stride) {
    const auto between = [&](std::int64_t low, std::int64_t high) {
        return low + static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(high - low + 1));
    };
    std::vector<axis> axes(static_cast<std::size_t>(between(0, 4)));
    const std::int64_t factor = between(1, 3);
    const std::int64_t longest_extent = axes.size() <= 2 ? 14 : 4;
    for (axis& each : axes) {
        each.extent = between(0, 30) == 0 ? 0 : between(1, longest_extent);
        each.stride = factor * between(-longest_stride, longest_stride);
    }
    const std::int64_t offset = between(-8 * longest_stride, 8 * longest_stride);
    return array_at(offset, std::int64_t{1} << between(0, 4), axes);
}

} // namespace

TEST_CASE("overlap agrees with brute force on random arrays") {
    std::mt19937_64 random(20);
    int shared = 0;
    int repeated = 0;
    constexpr int rounds = 20000;
    for (int round = 0; round < rounds; ++round) {
        CAPTURE(round);
        const std::int64_t longest_stride = std::int64_t{3} << (round % 6);
        const footprint a = random_array(random, longest_stride);
        const footprint b = random_array(random, longest_stride);
        const overlap between = brute_force_between(a, b);
        const overlap within = brute_force_within(a);
        REQUIRE(overlap_between(a, b) == between);
        REQUIRE(overlap_between(b, a) == between);
        REQUIRE(overlap_within(a) == within);
        shared += int{between == overlap::some};
        repeated += int{within == overlap::some};
    }
    // The cases must exercise both answers.
    CHECK(std::min(shared, rounds - shared) > rounds / 10);
    CHECK(std::min(repeated, rounds - repeated) > rounds / 10);
}

TEST_CASE("interleaved arrays of any size are told apart") {
    constexpr std::int64_t n = 1'000'003;
    const auto rows = [](std::int64_t first, std::int64_t count) {
        return array_at(8 * first, 8, {{count, 1}, {n, n}});
    };
    CHECK(overlap_between(rows(0, 500), rows(500, n - 500)) == overlap::none);
    CHECK(overlap_between(rows(0, 501), rows(500, n - 500)) == overlap::some);

    const auto every = [](std::int64_t step, std::int64_t first) { return array_at(4 * first, 4, {{n * n, step}}); };
    CHECK(overlap_between(every(2, 0), every(2, 1)) == overlap::none);
    CHECK(overlap_between(every(4, 0), every(6, 1)) == overlap::none);
    CHECK(overlap_between(every(4, 0), every(6, 2)) == overlap::some);
    CHECK(overlap_between(every(-2, n), every(2, 0)) == overlap::none);

    const footprint complex_numbers = array_at(0, 8, {{n * n, 1}});
    CHECK(overlap_between(complex_numbers, every(2, 1)) == overlap::some);

    const footprint diagonal = array_at(0, 8, {{n, n + 1}});
    const footprint above_diagonal = array_at(8 * n * 600, 8, {{600, 1}, {n - 600, n}});
    CHECK(overlap_between(diagonal, above_diagonal) == overlap::none);
    CHECK(overlap_between(diagonal, rows(n / 2, 1)) == overlap::some);
}

TEST_CASE("an array overlaps itself only where two positions meet") {
    constexpr std::int64_t n = 1'000'003;
    CHECK(overlap_within(array_at(0, 4, {{n, -n}, {n, 1}})) == overlap::none);
    CHECK(overlap_within(array_at(0, 4, {{n, n - 1}, {n, 1}})) == overlap::some);
    CHECK(overlap_within(array_at(0, 4, {{n, n + 1}, {n, n}})) == overlap::none);
    CHECK(overlap_within(array_at(0, 4, {{2, 0}})) == overlap::some);
    CHECK(overlap_within(array_at(0, 4, {{2, 0}, {0, 1}})) == overlap::none);
}

TEST_CASE("the stride of a unit axis is ignored, and spans may reach 63 bits") {
    const footprint row = array_at(0, 8, {{1, std::numeric_limits<std::int64_t>::min()}, {3, 1}});
    CHECK(overlap_within(row) == overlap::none);
    CHECK(overlap_between(row, row) == overlap::some);

    constexpr std::int64_t far = (std::int64_t{1} << 61) + 1;
    const footprint wide = array_at(0, 1, {{4, far}});
    CHECK(overlap_between(wide, array_at(6, 1, {{4, far - 2}})) == overlap::some);
    CHECK(overlap_between(wide, array_at(7, 1, {{4, far - 2}})) == overlap::none);
}

TEST_CASE("a hard case ends as unknown instead of running on") {
    std::mt19937_64 random(1);
    const auto scattered = [&] {
        std::vector<axis> axes(8);
        for (axis& each : axes) each = {.extent = 4, .stride = static_cast<std::int64_t>(random() >> 12)};
        return array_at(static_cast<std::int64_t>(random() >> 30), 1, axes);
    };
    const footprint a = scattered();
    const footprint b = scattered();
    CHECK(overlap_between(a, b) == overlap::unknown);
}
