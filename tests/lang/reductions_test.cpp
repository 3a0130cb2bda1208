// Every reduction, in each of its spellings.

#include "support.hpp"

using namespace ml::indices;
using namespace support;

namespace {

/// The first largest element, or the first NaN; -1 if there is none.
template <class Function> int first_largest(int count, const Function& at) {
    int best = -1;
    for (int t = 0; t < count; ++t)
        if (best < 0 || at(t) > at(best) || (std::isnan(at(t)) && !std::isnan(at(best)))) best = t;
    return best;
}

template <class Function> double largest(int count, const Function& at) {
    return count == 0 ? -infinity : at(first_largest(count, at));
}

constexpr auto whole_reductions = ml::kernel(
    [](auto x) { return std::tuple{ml::sum(x), ml::min_of(x), ml::max_of(x), ml::argmin(x), ml::argmax(x)}; });

} // namespace

TEST_CASE("reductions along rows, by index") {
    constexpr auto by_row = ml::kernel([](auto x) {
        const auto v = x(i, j);
        return std::tuple{ml::map(i, ml::sum(j, v)),     ml::map(i, ml::prod(j, ml::where(v < 0, -1, 1))),
                          ml::map(i, ml::mean(j, v)),    ml::map(i, ml::min_of(j, v)),
                          ml::map(i, ml::argmax(j, v)),  ml::map(i, ml::any(j, v > 3)),
                          ml::map(i, ml::all(j, v > -4))};
    });
    for (const size_2d size : sizes) {
        INFO(size.rows, " x ", size.cols);
        const int cols = size.cols;
        const matrix x = sample(1, size.rows, cols);
        const auto [sum, prod, mean, min, argmax, any, all] = by_row(x);
        const auto per_row = [&](const auto& reduce) {
            return tabulate(size.rows, [&](int r) { return reduce([&](int c) { return x(r, c); }); });
        };
        CHECK(elements(sum) == per_row([&](auto at) { return total(cols, at); }));
        CHECK(elements(prod) ==
              per_row([&](auto at) { return std::pow(-1, total(cols, [&](int c) { return at(c) < 0; })); }));
        CHECK(elements(mean) == per_row([&](auto at) { return total(cols, at) / cols; }).within(1e-6));
        CHECK(elements(min) == per_row([&](auto at) { return -largest(cols, [&](int c) { return -at(c); }); }));
        CHECK(elements(argmax) == per_row([&](auto at) { return first_largest(cols, at); }));
        CHECK(elements(any) == per_row([&](auto at) { return largest(cols, at) > 3; }));
        CHECK(elements(all) == per_row([&](auto at) { return total(cols, [&](int c) { return at(c) <= -4; }) == 0; }));
    }
}

TEST_CASE("reductions down columns, by axis") {
    constexpr auto by_column = ml::kernel([](auto x) {
        return std::tuple{ml::sum(ml::axis<0>, x), ml::max_of(ml::keep<0>, x), ml::argmin(ml::axis<0>, x),
                          ml::any(ml::axis<0>, x > 3), ml::sum(j, i, x(i, j))};
    });
    for (const size_2d size : sizes) {
        INFO(size.rows, " x ", size.cols);
        const int rows = size.rows;
        const matrix x = sample(1, rows, size.cols);
        const auto [sum, max, argmin, any, everything] = by_column(x);
        const auto per_column = [&](const auto& reduce) {
            return tabulate(size.cols, [&](int c) { return reduce([&](int r) { return x(r, c); }); });
        };
        CHECK(elements(sum) == per_column([&](auto at) { return total(rows, at); }));
        CHECK(max.extent(0) == 1);
        CHECK(elements(max) == per_column([&](auto at) { return largest(rows, at); }));
        CHECK(elements(argmin) ==
              per_column([&](auto at) { return first_largest(rows, [&](int r) { return -at(r); }); }));
        CHECK(elements(any) == per_column([&](auto at) { return largest(rows, at) > 3; }));
        CHECK(everything == total(x.size(), [&](int t) { return x.data()[t]; }));
    }
}

TEST_CASE("reductions over several axes") {
    constexpr auto several = ml::kernel(
        [](auto x) { return std::tuple{ml::sum(ml::axis<0, 2>, x), ml::sum(ml::keep<1>, x), ml::argmax(x)}; });
    for (const int middle : {1, 3, 70}) {
        const auto x = sample(1, 50, middle, 37);
        const auto [outer, inner, position] = several(x);
        CHECK(elements(outer) ==
              tabulate(middle, [&](int b) { return total(50 * 37, [&](int t) { return x(t / 37, b, t % 37); }); }));
        CHECK(inner.extent(1) == 1);
        CHECK(elements(inner) ==
              tabulate(50, 37, [&](int a, int c) { return total(middle, [&](int b) { return x(a, b, c); }); }));
        CHECK(position == first_largest(50 * middle * 37, [&](int t) { return x.data()[t]; }));
    }
}

TEST_CASE("empty reductions give the identity") {
    const floats empty(0);
    CHECK(whole_reductions(empty) == std::tuple{0.0F, infinity, -infinity, int64_t{-1}, int64_t{-1}});
}

TEST_CASE("ties take the first, even at infinity") {
    for (const float value : {2.0F, infinity, -infinity})
        for (const int length : {1, 33, 300000}) {
            floats x(length);
            std::ranges::fill(x, value);
            CHECK(whole_reductions(std::as_const(x)) ==
                  std::tuple{value * static_cast<float>(length), value, value, int64_t{0}, int64_t{0}});
        }
}

TEST_CASE("NaN passes through from each lane and from the tail") {
    for (const int length : lengths)
        for (int position = 0; position < length; ++position) {
            floats x = sample(1, length);
            x(position) = not_a_number;
            const auto [sum, min, max, argmin, argmax] = whole_reductions(std::as_const(x));
            CHECK(values{sum, min, max} == values{not_a_number, not_a_number, not_a_number});
            CHECK(argmin == position);
            CHECK(argmax == position);
        }
}

TEST_CASE("ml::reduce folds from first to last") {
    constexpr auto folds = ml::kernel([](auto x) {
        constexpr auto horner = [](auto running, auto value) { return running * 3 + value; };
        constexpr auto either = [](auto a, auto b) { return a ^ b; };
        return std::tuple{ml::map(i, ml::reduce(j, horner, 1, x(i, j))), ml::map(j, ml::reduce(i, either, 0, x(i, j)))};
    });
    for (const size_2d size : sizes) {
        const auto x = sample<std::uint32_t>(1, size.rows, size.cols);
        const auto [hashes, parities] = folds(x);
        CHECK(elements(hashes) == tabulate(size.rows, [&](int r) {
                  std::uint32_t hash = 1;
                  for (int c = 0; c < size.cols; ++c) hash = hash * 3 + x(r, c);
                  return hash;
              }));
        CHECK(elements(parities) == tabulate(size.cols, [&](int c) {
                  std::uint32_t parity = 0;
                  for (int r = 0; r < size.rows; ++r) parity ^= x(r, c);
                  return parity;
              }));
    }
}

TEST_CASE("long sums stay accurate, and repeat bit for bit") {
    constexpr auto means =
        ml::kernel([](auto x) { return std::tuple{ml::mean(ml::axis<0>, x), ml::mean(x(ml::whole, 0))}; });
    const float ones[] = {1, 1};
    const auto [of_columns, of_first] = means(ml::view(&ones[0], {20'000'000, 2}, {0, 1}));
    CHECK(elements(of_columns) == values{1, 1});
    CHECK(of_first == 1);

    floats x(3'000'000);
    for (int t = 0; t < x.size(); ++t) x(t) = 0.1F + (static_cast<float>(t % 1000) * 1e-4F);
    const float sum = std::get<0>(whole_reductions(std::as_const(x)));
    CHECK(values{sum} == values{total(x.size(), [&](int t) { return x(t); })}.within(2e-6));
    for (int run = 0; run < 3; ++run) CHECK(std::get<0>(whole_reductions(std::as_const(x))) == sum);
}

TEST_CASE("reductions down the columns, along the rows and of everything, in one sweep") {
    constexpr auto kernel = ml::kernel([](auto y, auto a, auto x) {
        const auto rows = ml::matmul(a, x);
        y += ml::matmul(rows, a);
        return std::tuple{ml::max_of(ml::axis<0>, a), ml::sum(a), ml::any(a > 3)};
    });
    for (const size_2d size : {size_2d{0, 3}, {3, 0}, {1, 1}, {17, 5}, {131, 33}, {701, 4099}, {200001, 3}}) {
        const matrix a = sample(1, size.rows, size.cols);
        const floats x = sample(2, size.cols), before = sample(3, size.cols);
        floats y = before;
        const values rows =
            tabulate(size.rows, [&](int r) { return total(size.cols, [&](int c) { return a(r, c) * x(c); }); });
        const auto [largest, all, any] = kernel(y, a, x);
        CHECK(elements(y) == tabulate(size.cols, [&](int c) {
                  return before(c) + total(size.rows, [&](int r) { return rows.all[r] * a(r, c); });
              }));
        CHECK(elements(largest) == tabulate(size.cols, [&](int c) {
                  float most = -infinity;
                  for (int r = 0; r < size.rows; ++r) most = std::max(most, a(r, c));
                  return most;
              }));
        CHECK(all == total(a.size(), [&](int at) { return a.data()[at]; }));
        CHECK(any == std::ranges::any_of(a, [](float element) { return element > 3; }));
    }
}

TEST_CASE("a reduction that is broadcast is computed once") {
    // Once for each element would be 4e12 additions, and outlast any time limit.
    floats x(2'000'000);
    for (int t = 0; t < x.size(); ++t) x(t) = static_cast<float>(t % 2);
    ml::kernel([](auto v) { v = v - ml::mean(v); })(x);
    CHECK(elements(x) == tabulate(x.size(), [](int t) { return (t % 2) - 0.5; }));
}

TEST_CASE("a scaled softmax stays finite on a row that is all masked") {
    constexpr auto softmax = ml::kernel([](auto y, auto x, auto scale) {
        auto t = x(i, j) * scale;
        auto e = ml::exp(t - ml::max_of(j, t));
        y(i, j) = e / ml::sum(j, e);
    });
    constexpr auto softmin = ml::kernel([](auto y, auto x, auto scale) {
        auto t = -(x * scale);
        auto e = ml::exp(t - ml::max_of(ml::keep<1>, t));
        y = e / ml::sum(ml::keep<1>, e);
    });
    for (const float mask : {-1e12F, -1e30F, std::numeric_limits<float>::lowest()}) {
        matrix x(3, 40), y(3, 40);
        std::ranges::fill(x, mask);
        const values even = tabulate(3 * 40, [](int) { return 1.0 / 40; }).within(1e-6);
        softmax(y, x, 0.3);
        CHECK(elements(y) == even);
        softmin(y, x, 0.3);
        CHECK(elements(y) == even);
    }
}

TEST_CASE("folds nest") {
    constexpr auto nested = ml::kernel([](auto x) {
        const auto horner = [](auto running, auto term) { return (2 * running) + term; };
        return ml::reduce(i, horner, 0, ml::reduce(j.in(0, x.extent(1)), horner, 0, x(i, j)));
    });
    CHECK(nested(matrix_of(2, 2, {1, 2, 3, 4})) == 18);
}
