// Rows that are cut into runs, and triangles and loops that are cut into strips, against plain loops.

#include "support.hpp"

using namespace ml::indices;
using namespace support;

TEST_CASE("periodic and clamped reads go backwards and in steps, from any distance") {
    constexpr auto read = ml::kernel([](auto y, auto x, auto shift) {
        y(i.in(0, y.extent(0))) =
            ml::periodic(x)(i + shift) + 10 * ml::periodic(x)(shift - i) + 100 * ml::clamped(x)(2 * i + shift);
    });
    for (const int64_t extent : {1, 3, 16, 65, 300}) {
        const floats x = sample(1, extent);
        const auto wrapped = [&](int64_t at) { return x(((at % extent) + extent) % extent); };
        for (const int count : lengths) {
            for (const int64_t shift : std::initializer_list<int64_t>{0, 1, -1, -17, 64, -1000, int64_t{1} << 40}) {
                floats y(count);
                read(y, x, shift);
                CHECK(elements(y) == tabulate(count, [&](int at) {
                          return wrapped(at + shift) + (10 * wrapped(shift - at)) +
                                 (100 * x(std::clamp<int64_t>((2 * at) + shift, 0, extent - 1)));
                      }));
            }
        }
    }
}

TEST_CASE("a shifted row throws if it sticks out by one element") {
    constexpr auto cut = ml::kernel([](auto y, auto x, auto shift) { y(i, j) = x(i, j + shift(i)); });
    for (const int cols : lengths) {
        const matrix x = sample(1, 3, cols + 5);
        matrix y(3, cols);
        std::vector<int> shift{5, 0, 2};
        cut(y, x, shift);
        CHECK(elements(y) == tabulate(3, cols, [&](int r, int c) { return x(r, c + shift[r]); }));
        for (const int outside : {-1, 6}) {
            shift[1] = outside;
            if (cols > 0) CHECK_THROWS_AS(cut(y, x, shift), ml::error);
        }
    }
}

TEST_CASE("quotients and remainders of an index reach the points that are left over") {
    constexpr auto stretch = ml::kernel([](auto y, auto x) { y(i, j) = x(i / 2, j / 3) + 10 * (j % 3); });
    for (const auto [rows, cols] : sizes) {
        const matrix x = sample(1, (rows + 1) / 2, (cols + 2) / 3);
        matrix y(rows, cols);
        stretch(y, x);
        CHECK(elements(y) == tabulate(rows, cols, [&](int r, int c) { return x(r / 2, c / 3) + (10 * (c % 3)); }));
    }
}

TEST_CASE("a triangular product reads only its half, and spreads no infinity beyond its terms") {
    constexpr auto lower =
        ml::kernel([](auto y, auto a, auto b) { y(i, j) = ml::sum(k.in(0, i + 1), a(i, k) * b(k, j)); });
    for (const int rows : {0, 1, 17, 95, 96, 97, 200}) {
        for (const bool is_finite : {true, false}) {
            matrix a = sample(1, rows, rows);
            for (int r = 0; r < rows; ++r)
                for (int c = r + 1; c < rows; ++c) a(r, c) = not_a_number;
            matrix b = sample(2, rows, 35);
            if (!is_finite && rows > 0) b(rows - 1, 3) = infinity;
            const values expected = tabulate(
                rows, 35, [&](int r, int c) { return total(r + 1, [&](int t) { return a(r, t) * b(t, c); }); });
            matrix y = sample(3, rows, 35);
            lower(y, a, b);
            CHECK(elements(y) == expected);
            lower(b, a, b);
            CHECK(elements(b) == expected);
        }
    }
}

TEST_CASE("entries of a product are picked and checked, whether they are few or many") {
    constexpr auto pick =
        ml::kernel([](auto y, auto a, auto b, auto row, auto col) { y(p) = ml::matmul(a, b)(row(p), col(p)); });
    for (const int terms : {0, 19}) {
        const matrix a = sample(1, 40, terms);
        const matrix b = sample(2, terms, 31);
        for (const int count : {1, 17, 1000}) {
            std::vector<int> row(count);
            std::vector<int> col(count);
            for (int at = 0; at < count; ++at) row[at] = at * 7 % 40, col[at] = at * 5 % 31;
            floats y = sample(3, count);
            pick(y, a, b, row, col);
            CHECK(elements(y) == tabulate(count, [&](int at) {
                      return total(terms, [&](int t) { return a(row[at], t) * b(t, col[at]); });
                  }));
            row.back() = 40;
            CHECK_THROWS_AS(pick(y, a, b, row, col), ml::error);
        }
    }
}

TEST_CASE("rows are swept in place") {
    constexpr auto sweep = ml::kernel(
        [](auto y) { ml::loop(1, y.extent(1), [&](auto c) { y(i, c) = ml::max(y(i, c - 1) - 1, y(i, c)); }); });
    for (const auto [rows, cols] : sizes) {
        matrix y = sample(1, rows, cols);
        matrix expected = y;
        for (int r = 0; r < rows; ++r)
            for (int c = 1; c < cols; ++c) expected(r, c) = std::max(expected(r, c - 1) - 1, expected(r, c));
        sweep(y);
        CHECK(elements(y) == elements(expected));
    }
}

TEST_CASE("independent items each run their own recurrence") {
    constexpr auto hash = ml::kernel([](auto y, auto w) {
        ml::loop(0, y.extent(0), [&](auto r) {
            auto state = ml::let(y(r));
            ml::loop(0, w.extent(0), [&](auto c) { state = (state * 31) ^ w(c); });
            y(r) = state;
        });
    });
    for (const int count : {0, 5, 15, 16, 17, 70, 1000}) {
        for (const int steps : {0, 1, 40}) {
            auto y = sample<std::uint32_t>(1, count);
            const auto w = sample<std::uint32_t>(2, steps);
            const values expected = tabulate(count, [&](int r) {
                std::uint32_t state = y(r);
                for (const std::uint32_t word : w) state = (state * 31) ^ word;
                return state;
            });
            hash(y, w);
            CHECK(elements(y) == expected);
        }
    }
}

TEST_CASE("the first of equal extremes wins over several axes, and a NaN over them all") {
    constexpr auto peak = ml::kernel([](auto x) { return ml::argmax(x); });
    for (const auto [rows, cols] : sizes) {
        matrix x = sample(1, rows, cols);
        CHECK(peak(x) == (x.size() == 0 ? -1 : std::max_element(x.begin(), x.end()) - x.begin()));
        if (x.size() == 0) continue;
        x(rows - 1, cols - 1) = x(rows / 2, cols / 2) = not_a_number;
        CHECK(peak(x) == (rows / 2 * cols) + (cols / 2));
    }
}

TEST_CASE("the state that a recurrence keeps in its arguments is read and left there") {
    constexpr auto follow = ml::kernel([](auto level, auto peak, auto x) {
        ml::loop(0, x.extent(0), [&](auto t) {
            level(i) = ml::max(level(i) + x(t, i), -9);
            peak(i) = ml::max(peak(i), level(i));
        });
    });
    for (const auto [steps, items] : sizes) {
        const matrix x = sample(1, steps, items);
        floats level = sample(2, items), peak = sample(3, items), levels = level, peaks = peak;
        for (int t = 0; t < steps; ++t)
            for (int at = 0; at < items; ++at)
                levels(at) = std::max(levels(at) + x(t, at), -9.F), peaks(at) = std::max(peaks(at), levels(at));
        follow(level, peak, x);
        CHECK(elements(level) == elements(levels));
        CHECK(elements(peak) == elements(peaks));
    }
}
