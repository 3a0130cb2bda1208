#include <memlet/data/adapt.hpp>
#include <memlet/data/tensor.hpp>
#include <memlet/support/error.hpp>

#include <Eigen/Core>
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <type_traits>
#include <utility>

namespace ml = memlet;

namespace {

bool is_aligned(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer) % 64 == 0; }

ml::tensor<int, 2> numbered(int rows, int columns) {
    ml::tensor<int, 2> t(rows, columns);
    std::iota(t.begin(), t.end(), 0);
    return t;
}

static_assert(std::is_nothrow_move_constructible_v<ml::tensor<float, 2>>);
static_assert(!std::is_constructible_v<ml::tensor<float, 2>, int> && !std::is_convertible_v<int, ml::tensor<int, 1>>);
static_assert(ml::detail::owns_elements<ml::tensor<float, 2>> && !ml::detail::owns_elements<ml::array_view<float, 2>>);

} // namespace

TEST_CASE_TEMPLATE("a tensor is row-major, aligned and zeroed", T, bool, float, Eigen::half, std::complex<double>) {
    const ml::tensor<T, 3> t(2, std::size_t{3}, std::int64_t{4});
    CHECK(t.size() == 24);
    CHECK(t.extent(1) == 3);
    CHECK(t.stride(0) == 12);
    CHECK(t.stride(2) == 1);
    CHECK(&t(1, 2, 3) - t.data() == 23);
    CHECK(is_aligned(t.data()));
    CHECK(std::count(t.begin(), t.end(), T(0)) == 24);

    static_assert(std::same_as<decltype(ml::view(t)), ml::array_view<const T, 3>>);
    CHECK(&ml::view(t)(1, 0, 2) - t.data() == 14);
}

TEST_CASE("copies are deep and take the source's extents") {
    const auto original = numbered(2, 3);
    auto copy = original;
    copy(1, 1) = -1;
    CHECK(original(1, 1) == 4);

    const auto same_size = numbered(3, 2);
    const int* const memory = copy.data();
    copy = same_size;
    CHECK(copy.data() == memory);
    CHECK(copy.extent(0) == 3);

    const auto larger = numbered(5, 5);
    copy = larger;
    copy = std::as_const(copy);
    CHECK(std::ranges::equal(copy, larger));
}

// NOLINTBEGIN(bugprone-use-after-move): the state after a move is the subject.
TEST_CASE("a move takes the memory and leaves an empty tensor") {
    auto first = numbered(2, 3);
    const int* const memory = first.data();
    auto second = std::move(first);
    CHECK(first.size() == 0);
    CHECK(first.begin() == first.end());

    first = std::move(second);
    CHECK(first.data() == memory);
    CHECK(second.extent(0) == 0);
    CHECK(second.extent(1) == 0);
}

TEST_CASE("a tensor of rank 0 always holds one element") {
    ml::tensor<double, 0> t;
    CHECK(t() == 0);
    CHECK(is_aligned(t.data()));
    t() = 5;
    const auto moved = std::move(t);
    CHECK(moved() == 5);
    CHECK(t.end() - t.begin() == 1);
}
// NOLINTEND(bugprone-use-after-move)

TEST_CASE("extents may come as an array, and may be 0") {
    const std::array<std::int64_t, 2> extents{4, 5};
    CHECK(ml::tensor<int, 2>(extents)(3, 4) == 0);
    CHECK(ml::tensor<int, 2>(ml::detail::uninitialised{}, extents).size() == 20);
    CHECK(ml::tensor<int, 2>(0, 5).extent(1) == 5);
    CHECK(ml::tensor<int, 2>().size() == 0);
}

TEST_CASE("bad extents are refused before anything is allocated") {
    using matrix = ml::tensor<double, 2>;
    CHECK_THROWS_AS(matrix(-1, 2), ml::error);
    CHECK_THROWS_AS(matrix(-1, -1), ml::error);
    CHECK_THROWS_AS(matrix(std::int64_t{1} << 32, std::int64_t{1} << 32), ml::error);
    CHECK_THROWS_AS(matrix(std::int64_t{1} << 30, std::int64_t{1} << 30), ml::error);
}
