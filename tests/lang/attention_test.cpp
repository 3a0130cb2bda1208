// Attention under masks and over ranges, and products with few rows or with weights in bytes, against plain loops.

#include "lang/support.hpp"

namespace {

using namespace support;
using namespace ml::indices;
using cube = ml::tensor<float, 3>;

constexpr auto masked = ml::kernel([](auto out, auto query, auto keys, auto values, auto at, auto window) {
    auto used = ml::slice(0, at + query.extent(0));
    auto key = keys(used, ml::whole, ml::whole), value = values(used, ml::whole, ml::whole);
    auto dot = ml::sum(l, query(i, n, l) * key(j, n / 2, l));
    auto score = ml::where(j <= at + i && j > at + i - window, dot / 64, -infinity);
    auto e = ml::exp(score - ml::max_of(j, score));
    out(i, n, l) = ml::sum(j, e / ml::sum(j, e) * value(j, n / 2, l));
});

constexpr auto ranged = ml::kernel([](auto out, auto query, auto key, auto value, auto at, auto window) {
    auto seen = j.in(ml::max(0, at + i - window + 1), at + i + 1);
    auto score = ml::sum(l, query(i, n, l) * key(j, n / 2, l)) / 64;
    auto e = ml::exp(score - ml::max_of(seen, score));
    out(i, n, l) = ml::sum(seen, e / ml::sum(seen, e) * value(j, n / 2, l));
});

/// A hidden key has a weight of 0 if it `is_masked`, and is not there at all otherwise.
values attended(const cube& query, const cube& key, const cube& value, int at, int window, bool is_masked) {
    values all;
    for (int row = 0; row < query.extent(0); ++row) {
        for (int head = 0; head < query.extent(1); ++head) {
            const int end = at + (is_masked ? static_cast<int>(query.extent(0)) : row + 1);
            const int begin = is_masked ? 0 : std::max(0, at + row - window + 1);
            std::vector<double> weights;
            for (int other = begin; other < end; ++other) {
                const double dot =
                    total(query.extent(2), [&](int c) { return query(row, head, c) * key(other, head / 2, c); });
                weights.push_back(other <= at + row && other > at + row - window ? std::exp(dot / 64) : 0);
            }
            const double sum = total(end - begin, [&](int other) { return weights[other]; });
            for (int c = 0; c < query.extent(2); ++c)
                all.all.push_back(total(
                    end - begin, [&](int other) { return weights[other] / sum * value(begin + other, head / 2, c); }));
        }
    }
    return all.within(1e-4);
}

TEST_CASE("masked and ranged attention give what loops do, whatever a hidden key holds") {
    struct call {
        int rows, at, window;
    };
    for (const auto [rows, at, window] : {call{1, 70, 1000}, {3, 40, 9}, {130, 0, 1000}, {200, 33, 50}, {60, 0, 0}}) {
        for (const bool has_infinity : {false, true}) {
            const cube query = sample(1, rows, 4, 35), key = sample(2, 300, 2, 35);
            cube value = sample(3, 300, 2, 35), out(rows, 4, 35);
            if (has_infinity) value(at + rows - 1, 1, 2) = value(0, 0, 5) = infinity;
            masked(out, query, key, value, at, window);
            CHECK(elements(out) == attended(query, key, value, at, window, true));
            ranged(out, query, key, value, at, window);
            CHECK(elements(out) == attended(query, key, value, at, window, false));
        }
    }
}

TEST_CASE("the workspace of attention grows no faster than its sequence") {
    const auto bytes = [](const auto& kernel, int tokens) {
        cube out(tokens, 4, 16), key(tokens, 2, 16);
        const cube query(tokens, 4, 16);
        return kernel.on(ml::host{.threads = 2}).cost(out, query, key, key, 0, tokens).workspace_bytes;
    };
    CHECK(bytes(masked, 16384) < 16384 * 4000);
    CHECK(bytes(ranged, 16384) < 16384 * 4000);
}

TEST_CASE("a product over a triangle leaves the other half of a local as it is") {
    constexpr auto lower_sum = ml::kernel([](auto a) {
        auto t = ml::zeros<float>(a.extent(0), a.extent(0));
        t(i, j.in(0, i + 1)) = ml::sum(k, a(i, k) * a(j, k));
        return ml::sum(t);
    });
    for (const int rows : {40, 130}) {
        const matrix a = sample(1, rows, 30);
        CHECK(lower_sum(a) == total(rows, [&](int r) {
                  return total(r + 1, [&](int c) { return total(30, [&](int t) { return a(r, t) * a(c, t); }); });
              }));
    }
}

struct product_size {
    int rows, columns, terms;
};

constexpr product_size product_sizes[] = {{0, 40, 64},   {1, 33, 35},  {1, 1100, 96}, {2, 67, 32},  {3, 4200, 41},
                                          {4, 70, 4200}, {5, 130, 64}, {40, 700, 96}, {700, 3, 64}, {1, 5, 0}};

TEST_CASE("a few rows times a matrix, in either layout and in a half type") {
    constexpr auto update = ml::kernel([](auto y, auto x, auto w) { y = 2 * ml::matmul(x, w) - y; });
    for (const product_size size : product_sizes) {
        const int rows = size.rows, columns = size.columns, terms = size.terms;
        CAPTURE(size.rows);
        CAPTURE(size.columns);
        const matrix x = sample(1, rows, terms), old = sample(3, rows, columns);
        const auto check = [&](const auto& stored) {
            for (const bool is_turned : {false, true}) {
                const auto w =
                    ml::view(stored.data(), {terms, columns}, {is_turned ? 1 : columns, is_turned ? terms : 1});
                matrix y = old;
                update(y, x, w);
                CHECK(elements(y) == tabulate(rows, columns, [&](int r, int c) {
                          return (2 * total(terms, [&](int t) { return x(r, t) * static_cast<float>(w(t, c)); })) -
                                 old(r, c);
                      }));
            }
        };
        check(sample(2, terms * columns));
        const matrix fixed = sample(2, terms, columns);
        matrix y = old;
        update.prepare(y, x, ml::fixed(fixed))();
        CHECK(elements(y) == tabulate(rows, columns, [&](int r, int c) {
                  return (2 * total(terms, [&](int t) { return x(r, t) * fixed(t, c); })) - old(r, c);
              }));
        check(sample<Eigen::bfloat16>(2, terms * columns));
    }
}

TEST_CASE("weights in four bits, with a scale for each block") {
    constexpr auto layer = ml::kernel([](auto y, auto x, auto w, auto scale) {
        y(i, j) = ml::sum(k, x(i, k) * ((((w(j, k / 2) >> (k % 2 * 4)) & 15) - 8) * scale(j, k / 32)));
    });
    for (const product_size size : product_sizes) {
        const int rows = size.rows, columns = size.columns, terms = size.terms;
        CAPTURE(size.rows);
        CAPTURE(size.columns);
        const matrix x = sample(1, rows, terms), scale = sample(2, columns, (terms + 31) / 32);
        ml::tensor<std::uint8_t, 2> w(columns, (terms + 1) / 2);
        for (unsigned n = 0; std::uint8_t& pair : w) pair = static_cast<std::uint8_t>((++n * 2654435761U) >> 24U);
        matrix y(rows, columns);
        layer(y, x, w, scale);
        CHECK(elements(y) == tabulate(rows, columns, [&](int r, int c) {
                  return total(terms, [&](int t) {
                      return x(r, t) * static_cast<float>((t % 2 == 0 ? w(c, t / 2) % 16 : w(c, t / 2) / 16) - 8) *
                             scale(c, t / 32);
                  });
              }));
    }
}

TEST_CASE("eight weights in a word are not stored whole") {
    constexpr auto layer = ml::kernel([](auto y, auto x, auto w, auto scale, auto skip) {
        y(i, j) =
            ml::sum(k, x(i, k) * ((((w(j, (k + skip) / 8) >> ((k + skip) % 8 * 4)) & 15) - 8) * scale(j, k / 128)));
    });
    const int columns = 2000, terms = 300;
    const matrix scale = sample(2, columns, 3);
    ml::tensor<int, 2> w(columns, 38);
    for (unsigned n = 0; int& word : w) word = static_cast<int>(++n * 2654435761U);
    for (const int rows : {2, 3}) {
        const matrix x = sample(1, rows, terms);
        const int skip = rows == 2 ? 0 : 3;
        matrix y(rows, columns);
        layer(y, x, w, scale, skip);
        CHECK(elements(y) == tabulate(rows, columns, [&](int r, int c) {
                  return total(terms, [&](int t) {
                      const unsigned code = (static_cast<unsigned>(w(c, (t + skip) / 8)) >> ((t + skip) % 8 * 4U)) % 16;
                      return x(r, t) * (static_cast<float>(code) - 8) * scale(c, t / 128);
                  });
              }));
        CHECK(layer.on(ml::host{.threads = 1}).cost(y, x, w, scale, skip).workspace_bytes < columns * terms * 4);
    }
}

TEST_CASE("blocks whose length the call gives") {
    constexpr auto layer = ml::kernel([](auto y, auto x, auto w, auto scale, auto length) {
        y(j) = ml::sum(k, x(k) * w(j, k) * scale(j, k / length));
    });
    for (const int length : {1, 20, 32, 500}) {
        const int columns = 9, terms = 100;
        const auto x = sample(1, terms);
        const auto w = sample<std::int8_t>(2, columns, terms);
        const matrix scale = sample(3, columns, (terms + length - 1) / length);
        ml::tensor<float, 1> y(columns);
        layer(y, x, w, scale, length);
        for (int c = 0; c < columns; ++c)
            CHECK(y(c) ==
                  total(terms, [&](int t) { return x(t) * static_cast<float>(w(c, t)) * scale(c, t / length); }));
    }
}

TEST_CASE("a scale of a block's sum keeps that in range") {
    constexpr auto layer = ml::kernel([](auto y, auto x, auto w, auto scale) {
        y(i, j) = ml::sum(k, scale(j, k) * ml::sum(l, x(i, k, l) * w(j, k, l)));
    });
    for (const int length : {0, 32}) {
        for (const float large : {2.0F, 0x1p126F, infinity}) {
            cube x = sample(1, 3, 2, length);
            for (float& element : x) element *= 0x1p-60F;
            const auto w = sample<std::int8_t>(2, 5, 2, length);
            matrix scale = sample(3, 5, 2), y(3, 5);
            scale(4, 1) = large;
            layer(y, x, w, scale);
            CHECK(elements(y) == tabulate(3, 5, [&](int r, int c) {
                      return static_cast<float>(total(2, [&](int b) {
                          return scale(c, b) *
                                 total(length, [&](int t) { return x(r, b, t) * static_cast<float>(w(c, b, t)); });
                      }));
                  }));
        }
    }
}

TEST_CASE("subscripts that go by blocks of any length, from any start") {
    constexpr auto spread = ml::kernel([](auto y, auto x, auto table, auto length, auto start) {
        auto place = i + start;
        y(i) = x(place / length) + table(place / 24, place % 24) + ml::cast<float>(place % 40);
    });
    const floats x = sample(1, 400);
    const matrix table = sample(2, 20, 24);
    for (const int length : {1, 7, 16, 50})
        for (const int start : {0, 5}) {
            floats y(301);
            spread(y, x, table, length, start);
            CHECK(elements(y) == tabulate(301, [&](int n) {
                      const int place = n + start;
                      return x(place / length) + table(place / 24, place % 24) + static_cast<float>(place % 40);
                  }));
        }
}

} // namespace

TEST_CASE("a scale of a block's sum does not make real weights underflow") {
    constexpr auto layer = ml::kernel([](auto y, auto x, auto w, auto scale) {
        y(i, j) = ml::sum(k, scale(j, k) * ml::sum(l, x(i, k, l) * w(j, k, l)));
    });
    // The weights of one column are ordinary, all 0, or too small for their scales.
    for (const float small : {1.0F, 0.0F, 0x1p-100F}) {
        for (const int rows : {1, 5}) {
            cube x = sample(1, rows, 2, 32);
            for (float& element : x) element *= 0x1p100F;
            auto w = sample<Eigen::bfloat16>(2, 5, 2, 32);
            for (int n = 0; n < 64; ++n) w(4, n / 32, n % 32) *= Eigen::bfloat16(small);
            matrix scale = sample(3, 5, 2), y(rows, 5);
            for (float& element : scale) element *= 0x1p-80F;
            layer(y, x, w, scale);
            for (int n = 0; n < rows * 5; ++n) {
                const int r = n / 5, c = n % 5;
                CHECK(y(r, c) == total(2, [&](int b) {
                          return scale(c, b) *
                                 total(32, [&](int t) { return x(r, b, t) * static_cast<float>(w(c, b, t)); });
                      }));
            }
        }
    }
}
