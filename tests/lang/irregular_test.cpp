#include "lang/support.hpp"

#include <array>
#include <functional>

namespace {

using namespace support;
using namespace ml::indices;
using ints = std::vector<int>;

ints positions(unsigned seed, int count, int below) {
    ints result(count);
    for (int& position : result) {
        seed = seed * 1664525U + 1013904223U;
        position = static_cast<int>((seed >> 8U) % static_cast<unsigned>(below));
    }
    return result;
}

constexpr auto gather = ml::kernel([](auto y, auto x, auto from) { y(i) = 2 * x(from(i)); });

TEST_CASE("a gather at every length") {
    const floats x = sample(1, 11);
    for (const int length : lengths) {
        const ints from = positions(2, length, 11);
        floats y(length);
        gather(y, x, from);
        CHECK(elements(y) == tabulate(length, [&](int at) { return 2 * x(from[at]); }));
    }
}

TEST_CASE("a subscript from data that is outside its array throws, from any lane, thread or integer type") {
    const floats x = sample(1, 11);
    for (const int length : {1, 19, 400001}) {
        floats y(length);
        for (const int at : {0, length / 2, length - 1}) {
            for (const int bad : {-1, 11, std::numeric_limits<int>::min()}) {
                ints from(length);
                from[at] = bad;
                CHECK_ERROR(
                    gather(y, x, from),
                    ("subscript " + std::to_string(bad) + " is outside axis 0 of argument 2 (extent 11)").c_str());
            }
        }
    }
    floats one(1);
    CHECK_ERROR(gather(one, floats(0), ints{0}), "(extent 0)");
    CHECK_ERROR(gather(one, x, std::vector<std::uint64_t>{(std::uint64_t{1} << 63U) + 2}), "is outside");
    CHECK_ERROR(gather(one, x, std::vector<std::uint8_t>{200}), "subscript 200 is outside");
}

TEST_CASE("a permutation may be applied to itself, or be the output too") {
    constexpr auto square = ml::kernel([](auto order) { order(i.in(0, ml::end)) = order(order(i)); });
    constexpr auto invert = ml::kernel([](auto inverse, auto order) { inverse(order(i)) = i; });
    ints order{1, 2, 3, 0};
    invert(order, order);
    CHECK(order == ints{3, 0, 1, 2});
    square(order);
    CHECK(order == ints{2, 3, 0, 1});
}

TEST_CASE("a sparse product, and bounds that are bad") {
    constexpr auto spmv = ml::kernel([](auto y, auto start, auto col, auto val, auto x) {
        y(i) = ml::sum(p.in(start(i), start(i + 1)), val(p) * x(col(p)));
    });
    with_and_without_passes(spmv, [](auto run) {
        for (const int rows : {0, 1, 9, 30001}) {
            ints start{0};
            for (const int length : positions(1, rows, 20)) start.push_back(start.back() + length);
            const ints col = positions(2, start.back(), 7);
            const floats val = sample(3, start.back()), x = sample(4, 7);
            floats y = sample(5, rows);
            run(y, start, col, val, x);
            CHECK(elements(y) == tabulate(rows, [&](int r) {
                      return total(start[r + 1] - start[r],
                                   [&](int at) { return val(start[r] + at) * x(col[start[r] + at]); });
                  }));
        }
        // Short rows of erratic lengths, among them one that is long, one that ends before it starts, and a bad column.
        ints start{0};
        for (const int length : positions(6, 700, 4))
            start.push_back(start.back() + (start.size() == 40 ? 300 : start.size() == 50 ? -2 : length));
        ints col = positions(7, start.back(), 7);
        const floats val = sample(8, start.back()), x = sample(9, 7);
        floats erratic = sample(10, 700);
        run(erratic, start, col, val, x);
        CHECK(elements(erratic) == tabulate(700, [&](int r) {
                  return total(start[r + 1] - start[r],
                               [&](int at) { return val(start[r] + at) * x(col[start[r] + at]); });
              }));
        col[start[300]] = 7;
        CHECK_ERROR(run(erratic, start, col, val, x), "subscript 7 is outside");

        floats y(1);
        CHECK_ERROR(run(y, ints{0, 3}, ints{0, 0}, floats(2), floats(1)), "subscript 2 is outside axis 0 of argument");
        CHECK_ERROR(run(y, ints{-1, 1}, ints{0, 0}, floats(2), floats(1)),
                    "subscript -1 is outside axis 0 of argument");
        floats three(3);
        CHECK_ERROR(run(three, ints{0, 0}, ints{}, floats(0), floats(1)), "would be written only in part");
    });
}

TEST_CASE("sparse rows of every length, in batches, in a loop and beside other statements") {
    constexpr auto kernel = ml::kernel([](auto y, auto top, auto start, auto col, auto x) {
        const auto entries = p.in(start(i), start(i + 1));
        ml::loop(0, x.constant(2), [&](auto iteration) { y(k, i) += ml::sum(entries, x(k, col(p) + iteration)); });
        top(i) = 2 * ml::max(-9, ml::max_of(entries, x(0, col(p))));
    });
    const auto x = sample(1, 2, 8);
    for (const int usual : {1, 3, 9, 40}) {
        CAPTURE(usual);
        // The rare lengths stand on both sides of each limit, and at the ends of a batch.
        ints counts = positions(2, 1100, usual);
        std::fill_n(counts.begin() + 270, 242, 16);
        const ints rare{15, 16, 17, 17, 0, 128, 129, 129, 300};
        for (const int first : {30, 250, 766, 1091}) std::ranges::copy(rare, counts.begin() + first);
        ints start{0};
        for (const int count : counts) start.push_back(start.back() + count);
        const ints col = positions(3, start.back(), 7);
        const auto before = sample(4, 2, 1100);
        auto y = before;
        floats top(1100);
        kernel(y, top, start, col, x);
        CHECK(elements(y) == tabulate(2, 1100, [&](int b, int r) {
                  return before(b, r) + total(counts[r], [&](int at) {
                             return x(b, col[start[r] + at]) + x(b, col[start[r] + at] + 1);
                         });
              }));
        CHECK(elements(top) == tabulate(1100, [&](int r) {
                  float most = -9;
                  for (int at = start[r]; at < start[r + 1]; ++at) most = std::max(most, x(0, col[at]));
                  return 2 * most;
              }));
    }
}

TEST_CASE("segments of any length, on vectors, with a reduction inside another") {
    constexpr auto kernel = ml::kernel([](auto start, auto x) {
        const auto segment = p.in(start(i), start(i + 1));
        return std::tuple{ml::map(i.in(0, start.extent(0) - 1), ml::sum(segment, x(p))),
                          ml::map(i.in(0, start.extent(0) - 1), ml::argmax(segment, x(p) * 2))};
    });
    const ints start{0, 0, 1, 8, 40, 141};
    const floats x = sample(1, 141);
    const auto [sums, largest] = kernel(start, x);
    CHECK(elements(sums) ==
          tabulate(5, [&](int r) { return total(start[r + 1] - start[r], [&](int at) { return x(start[r] + at); }); }));
    CHECK(elements(largest) == tabulate(5, [&](int r) {
              return r == 0 ? -1 : std::max_element(x.begin() + start[r], x.begin() + start[r + 1]) - x.begin();
          }));
    CHECK_ERROR(kernel(ints{3, 142}, x), "subscript 141 is outside axis 0 of argument 2");
}

TEST_CASE("bounds from data do not wrap, however far apart they are") {
    constexpr auto kernel = ml::kernel([](auto ends, auto x) { return ml::sum(p.in(ends(0), ends(1)), x(p)); });
    CHECK(kernel(std::vector<int64_t>{INT64_MAX, INT64_MIN + 2}, vector_of({1})) == 0);
    CHECK_ERROR(kernel(std::vector<int64_t>{INT64_MIN, INT64_MAX}, vector_of({1})), "is outside axis 0 of argument 2");
}

TEST_CASE("a scan and a write over ranges from data") {
    constexpr auto scan =
        ml::kernel([](auto y, auto ends) { y(j) = ml::scan(j, std::plus<>{}, y(j.in(ends(0), ends(1)))); });
    floats y = vector_of({1, 2, 3, 4});
    scan(y, std::vector<int64_t>{0, INT64_MIN});
    scan(y, std::vector<int64_t>{1, 3});
    CHECK(elements(y) == values{1, 2, 5, 4});
    constexpr auto repeat = ml::kernel([](auto out, auto start, auto x) { out(p.in(start(i), start(i + 1))) = x(i); });
    repeat(y, ints{0, 1, 1, 4}, vector_of({7, 8, 9}));
    CHECK(elements(y) == values{7, 9, 9, 9});
}

TEST_CASE("a scan under a condition is made once") {
    constexpr auto kernel = ml::kernel(
        [](auto y, auto x, auto from) { ml::when(y(i) > 0, [&] { y(i) = ml::scan(i, std::plus<>{}, x(from(i))); }); });
    constexpr int length = 200000;
    const floats before = sample(1, length);
    floats y = before;
    kernel(y, vector_of({1}), ints(length));
    CHECK(elements(y) == tabulate(length, [&](int at) { return before(at) > 0 ? at + 1.0 : before(at); }));
}

TEST_CASE("a histogram, of few points and of many") {
    constexpr auto histogram = ml::kernel([](auto count, auto bin, auto weight) { count(bin(i)) += weight(i); });
    for (const size_2d size : {size_2d{0, 3}, {9, 3}, {100, 1000}, {300007, 5}, {300007, 100003}}) {
        ints bin = positions(1, size.rows, size.cols);
        const floats weight = sample(2, size.rows);
        floats count = sample(3, size.cols), expected = count;
        for (int at = 0; at < size.rows; ++at) expected(bin[at]) += weight(at);
        histogram(count, bin, weight);
        CHECK(elements(count) == elements(expected));
        if (size.rows == 0) continue;
        bin.back() = size.cols;
        CHECK_ERROR(histogram(count, bin, weight), "is outside axis 0 of argument 1");
    }
    const float one = 1;
    const int zero = 0;
    constexpr int many = 20'000'000;
    floats full(1);
    histogram(full, ml::view(&zero, {many}, {0}), ml::view(&one, {many}, {0}));
    CHECK(full(0) == many);
}

TEST_CASE("scatters with other combiners") {
    constexpr auto kernel = ml::kernel([](auto least, auto digits, auto last, auto bin, auto x) {
        ml::combine(least(bin(i)), [](auto a, auto b) { return ml::min(a, b); }, x(i));
        ml::combine(digits(bin(i)), [](auto held, auto next) { return (held * 3 + next) % 1001; }, x(i));
        last(bin(i)) = x(i);
    });
    for (const int length : {7, 200003}) {
        const ints bin = positions(1, length, 13), x = positions(2, length, 1000000);
        ints least(13, 999999), digits(13), last(13);
        auto expected = std::tuple(least, digits, last);
        for (int at = 0; at < length; ++at) {
            auto& [a, b, c] = expected;
            a[bin[at]] = std::min(a[bin[at]], x[at]);
            b[bin[at]] = ((b[bin[at]] * 3) + x[at]) % 1001;
            c[bin[at]] = x[at];
        }
        kernel(least, digits, last, bin, x);
        CHECK(std::tuple(least, digits, last) == expected);
    }
}

TEST_CASE("rows chosen by data, and a subscript that is computed") {
    constexpr auto kernel = ml::kernel([](auto a, auto x) {
        const auto pivot = ml::argmax(i, a(i, 0));
        auto row = ml::let(a(pivot, ml::whole));
        a(pivot, ml::whole) = a(0, ml::whole);
        a(0, ml::whole) = row;
        return ml::map(i, a(ml::cast<int>(x(i) / 2), ml::end - 1 - ml::cast<int>(x(i)) % 2));
    });
    with_and_without_passes(kernel, [](auto run) {
        matrix a = matrix_of(3, 2, {1, 2, 5, 6, 3, 4});
        CHECK(elements(run(a, vector_of({0, 1, 5}))) == values{6, 5, 3});
        CHECK(elements(a) == values{5, 6, 1, 2, 3, 4});
    });
}

TEST_CASE("scans along either axis, backwards, and of narrow integers") {
    constexpr auto kernel = ml::kernel([](auto rows, auto columns, auto a) {
        rows(i, j) = ml::scan(j, std::plus<>{}, a(i, j));
        columns(i, j) =
            ml::scan(i.in(a.extent(0) - 1, -1, -1), [](auto held, auto next) { return next - held; }, a(i, j));
    });
    for (const size_2d size : sizes) {
        const matrix a = sample(1, size.rows, size.cols);
        matrix rows(size.rows, size.cols), columns = rows, along = a, up = a;
        for (int r = 0; r < size.rows; ++r)
            for (int c = 1; c < size.cols; ++c) along(r, c) += along(r, c - 1);
        for (int r = size.rows - 2; r >= 0; --r)
            for (int c = 0; c < size.cols; ++c) up(r, c) -= up(r + 1, c);
        kernel(rows, columns, a);
        CHECK(elements(rows) == elements(along));
        CHECK(elements(columns) == elements(up));
    }
    constexpr auto running = ml::kernel([](auto x) { return ml::map(k, ml::scan(k, std::plus<>{}, x(k))); });
    CHECK(elements(running(ints{2000000000, 2000000000})) == values{2e9, 4e9});
}

} // namespace

TEST_CASE("each item of a batch scatters into its own table") {
    constexpr auto count_pairs =
        ml::kernel([](auto counts, auto level) { counts(n, level(n, i), level(n, i + 1)) += 1; });
    for (const auto [items, length] : {size_2d{1, 2}, {19, 40}, {70, 3001}}) {
        auto level = sample<int>(1, items, length);
        for (int& element : level) element += 4;
        ml::tensor<int, 3> counts(items, 9, 9), wanted(items, 9, 9);
        for (int item = 0; item < items; ++item)
            for (int at = 1; at < length; ++at) ++wanted(item, level(item, at - 1), level(item, at));
        count_pairs(counts, level);
        CHECK(elements(counts) == elements(wanted));
    }
}
