// Arrays of more than 2^31 elements. Pages that are only read take no memory; the last case takes 2 GiB.

#include "guarded_pages.hpp"
#include "lang/support.hpp"

using namespace ml::indices;
using namespace support;

namespace {

constexpr int64_t columns = 1 << 16, rows = (1 << 15) + 3, size = rows * columns;
constexpr int64_t far = size - 5;
static_assert(far > int64_t{1} << 31);

} // namespace

TEST_SUITE_BEGIN("large");

TEST_CASE("reductions, gathers and products reach beyond element 2^31") {
    const ml::testing::guarded_pages memory(size);
    auto* const bytes = memory.begin<std::uint8_t>();
    bytes[1] = 2, bytes[far] = 7, bytes[size - 1] = 3;

    constexpr auto survey = ml::kernel([](auto flat, auto grid, auto places) {
        return std::tuple{ml::sum(flat), ml::argmax(flat), ml::max_of(ml::axis<0>, grid), ml::map(i, flat(places(i)))};
    });
    const auto [sum, place, by_column, picked] =
        survey(ml::view(bytes, {size}), ml::view(bytes, {rows, columns}), std::array<int64_t, 3>{far, 0, 1});
    CHECK(sum == 12);
    CHECK(place == far);
    CHECK(elements(by_column) == tabulate(columns, [](int c) {
              return c == 1 ? 2 : c == columns - 5 ? 7 : c == columns - 1 ? 3 : 0;
          }));
    CHECK(elements(picked) == values{7, 0, 2});

    // The last columns of each row, with a stride that takes offsets past 32 bits.
    const auto edge = ml::view(bytes + columns - 5, {rows, 5}, {columns, 1});
    const auto gram = ml::eval(ml::matmul(ml::transpose(edge), edge));
    const auto last_row = [](int c) { return c == 0 ? 7 : c == 4 ? 3 : 0; };
    CHECK(elements(gram) == tabulate(5, 5, [&](int r, int c) { return last_row(r) * last_row(c); }));
}

TEST_CASE("a map writes every one of more than 2^31 elements") {
    const ml::testing::guarded_pages memory(size);
    auto* const bytes = memory.begin<std::uint8_t>();
    constexpr auto number = ml::kernel([](auto y) { y(i) = ml::cast<std::uint8_t>((i >> 28) + 1); });
    number(ml::view(bytes, {size}));
    int64_t wrong = 0;
    for (int64_t n = 0; n < size; n += 4093) wrong += bytes[n] != (n >> 28) + 1 ? 1 : 0;
    CHECK(wrong == 0);
    CHECK(bytes[size - 1] == 9);
}

TEST_SUITE_END();
