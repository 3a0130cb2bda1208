// Interleaved channels, sums that share a sweep, and narrow integers, against plain loops.

#include "support.hpp"

#include <array>
#include <tuple>

using namespace ml::indices;
using namespace support;

namespace {

using picture = ml::tensor<std::uint8_t, 3>;

/// Half of them are at the ends of the type's range.
template <class T, class... Extents> ml::tensor<T, sizeof...(Extents)> extremes(unsigned seed, Extents... extents) {
    ml::tensor<T, sizeof...(Extents)> result(extents...);
    for (T& element : result) {
        seed = seed * 1664525U + 1013904223U;
        const T ends[] = {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
        element = seed >> 31U == 0 ? ends[seed >> 30U] : static_cast<T>(seed >> 12U);
    }
    return result;
}

template <class Function> values for_each_channel(const picture& x, const Function& at) {
    const auto cols = static_cast<int>(x.extent(1));
    return tabulate(x.extent(0) * cols, x.extent(2),
                    [&](int pixel, int channel) { return at(pixel / cols, pixel % cols, channel); });
}

/// The greatest of some terms, or NaN if one is.
template <class Function> double greatest(int count, double identity, const Function& term) {
    for (int at = 0; at < count; ++at)
        if (const double next = term(at); std::isnan(next) || next > identity) identity = next;
    return identity;
}

constexpr auto mirror = ml::kernel([](auto y, auto x) { y(i, j, k) = x(i, j, ml::end - 1 - k); });

values mirrored(const picture& x) {
    return for_each_channel(x, [&](int r, int c, int channel) { return x(r, c, x.extent(2) - 1 - channel); });
}

} // namespace

TEST_CASE("channels are reversed, in place too, whether or not their number was guessed") {
    for (const auto [rows, cols] : sizes) {
        for (const int channels : {0, 2, 3, 4}) {
            picture x = extremes<std::uint8_t>(1, rows, cols, channels);
            picture y(rows, cols, channels);
            const values expected = mirrored(x);
            mirror(y, x);
            CHECK(elements(y) == expected);
            mirror(x, x);
            CHECK(elements(x) == expected);
        }
    }
}

TEST_CASE("a prepared kernel follows the number of channels from run to run") {
    picture x(2, 5, 3);
    picture y(2, 5, 3);
    auto run = mirror.prepare(y, x);
    for (const int channels : {3, 4, 3, 1, 3}) {
        x = extremes<std::uint8_t>(channels, 5, 70, channels);
        y = picture(5, 70, channels);
        run();
        CHECK(elements(y) == mirrored(x));
    }
}

TEST_CASE("statements for single channels leave the gaps between points alone") {
    constexpr auto turn = ml::kernel([](auto y, auto x) {
        y(i, 0) = x(i, 1);
        y(i, 1) = x(i, 2) - x(i, 0);
        y(i, 2) = x(i, 0);
    });
    using points = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    using spaced = Eigen::Map<points, 0, Eigen::OuterStride<>>;
    for (const int count : lengths) {
        for (const int from : {3, 4}) {
            for (const int to : {3, 4, 7}) {
                matrix x = sample(1, count, from);
                matrix y = sample(2, count, to);
                const auto turned = [&](const matrix& old) {
                    return tabulate(count, old.extent(1), [&](int r, int c) {
                        return c == 0 ? x(r, 1) : c == 1 ? x(r, 2) - x(r, 0) : c == 2 ? x(r, 0) : old(r, c);
                    });
                };
                const values apart = turned(y);
                const values in_place = turned(x);
                spaced source(x.data(), count, 3, from);
                spaced target(y.data(), count, 3, to);
                turn(target, source);
                CHECK(elements(y) == apart);
                turn(source, source);
                CHECK(elements(x) == in_place);
            }
        }
    }
}

TEST_CASE("each channel has its own sum and maximum") {
    constexpr auto survey = ml::kernel([](auto sums, auto peaks, auto x) {
        sums(k) = ml::sum(i, j, x(i, j, k));
        peaks(k) = ml::max_of(i, j, x(i, j, k));
    });
    for (const size_2d size : sizes) {
        for (const int channels : {3, 4}) {
            const picture x = extremes<std::uint8_t>(1, size.rows, size.cols, channels);
            ml::tensor<int64_t, 1> sums(channels);
            ml::tensor<std::uint8_t, 1> peaks(channels);
            survey(sums, peaks, x);
            for (int channel = 0; channel < channels; ++channel) {
                const auto at = [&](int pixel) { return x.data()[(pixel * channels) + channel]; };
                CHECK(sums(channel) == total(size.rows * size.cols, at));
                CHECK(peaks(channel) == greatest(size.rows * size.cols, 0, at));
            }
        }
    }
}

TEST_CASE("points of a static size are transformed in place") {
    constexpr auto transform = ml::kernel([](auto x, auto w) { x(i, k) = ml::sum(l, w(k, l) * x(i, l)); });
    const matrix w = sample(1, 3, 3);
    for (const int count : lengths) {
        const matrix old = sample(2, count, 3);
        std::vector<std::array<float, 3>> x(count);
        for (int r = 0; r < count; ++r) x[r] = {old(r, 0), old(r, 1), old(r, 2)};
        transform(x, w);
        CHECK(tabulate(count, 3, [&](int r, int c) { return x[r][c]; }) ==
              tabulate(count, 3, [&](int r, int c) { return total(3, [&](int t) { return w(c, t) * old(r, t); }); }));
    }
}

TEST_CASE("reductions along rows keep their own NaNs and identities") {
    constexpr auto survey = ml::kernel([](auto sums, auto peaks, auto x) {
        auto square = x(i, j) * x(i, j);
        sums(i) = ml::sum(j, square);
        peaks(i) = ml::max_of(j, square);
    });
    for (const size_2d size : sizes) {
        matrix x = sample(1, size.rows, size.cols);
        if (x.size() > 0) x(0, 0) = infinity, x(size.rows / 2, size.cols - 1) = not_a_number;
        floats sums = sample(2, size.rows);
        floats peaks = sample(3, size.rows);
        survey(sums, peaks, x);
        const auto squares = [&](int r) { return [&x, r](int c) { return x(r, c) * x(r, c); }; };
        CHECK(elements(sums) == tabulate(size.rows, [&](int r) { return total(size.cols, squares(r)); }));
        CHECK(elements(peaks) ==
              tabulate(size.rows, [&](int r) { return greatest(size.cols, -infinity, squares(r)); }));
    }
}

TEST_CASE("sums of narrow integers do not overflow, across rows or over all") {
    constexpr auto survey = ml::kernel([](auto sums, auto squares, auto x) {
        sums(j) = ml::sum(i, x(i, j));
        squares(j) = ml::sum(i, x(i, j) * x(i, j));
    });
    constexpr auto overall = ml::kernel([](auto x) { return std::tuple{ml::sum(x), ml::sum(x < 0)}; });
    for (const size_2d size : sizes) {
        for (const bool is_flat : {false, true}) {
            auto x = extremes<std::int8_t>(1, size.rows, size.cols);
            if (is_flat) std::ranges::fill(x, std::int8_t{-128});
            ml::tensor<int64_t, 1> sums(size.cols);
            ml::tensor<int64_t, 1> squares(size.cols);
            survey(sums, squares, x);
            CHECK(elements(sums) ==
                  tabulate(size.cols, [&](int c) { return total(size.rows, [&](int r) { return x(r, c); }); }));
            CHECK(elements(squares) == tabulate(size.cols, [&](int c) {
                      return total(size.rows, [&](int r) { return x(r, c) * x(r, c); });
                  }));
            const auto [sum, negatives] = overall(x);
            CHECK(sum == total(x.size(), [&](int at) { return x.data()[at]; }));
            CHECK(negatives == total(x.size(), [&](int at) { return x.data()[at] < 0; }));
        }
    }
}

TEST_CASE_TEMPLATE("a blur of narrow integers rounds as int does", T, std::int8_t, std::uint16_t) {
    constexpr auto blur = ml::kernel([](auto y, auto x) {
        auto row = ml::map(i, j, x(i, j) + 2 * x(i, j + 1) + x(i, j + 2));
        y(i, j) = (row(i, j) + row(i + 1, j) + row(i + 2, j) + 6) / 12;
    });
    for (const auto [rows, cols] : sizes) {
        const auto x = extremes<T>(1, rows + 2, cols + 2);
        ml::tensor<T, 2> y(rows, cols);
        blur(y, x);
        const auto row = [&](int r, int c) { return x(r, c) + (2 * x(r, c + 1)) + x(r, c + 2); };
        CHECK(elements(y) ==
              tabulate(rows, cols, [&](int r, int c) { return (row(r, c) + row(r + 1, c) + row(r + 2, c) + 6) / 12; }));
    }
}

TEST_CASE("shifts, remainders and comparisons of bytes see all the bits of their operands") {
    constexpr auto mix = ml::kernel([](auto y, auto a, auto b, auto limit) {
        y(i) = ml::where(a(i) - b(i) > limit, (a(i) * b(i)) >> 7, (a(i) - b(i)) % 7);
    });
    for (const int count : lengths) {
        for (const int limit : {0, -255, 254, 65536, -65536}) {
            const auto a = extremes<std::uint8_t>(1, count);
            const auto b = extremes<std::uint8_t>(2, count);
            ml::tensor<std::int16_t, 1> y(count);
            mix(y, a, b, limit);
            CHECK(elements(y) == tabulate(count, [&](int at) {
                      return a(at) - b(at) > limit ? (a(at) * b(at)) >> 7 : (a(at) - b(at)) % 7;
                  }));
        }
    }
}
