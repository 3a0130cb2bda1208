// Every element type and the elementary functions, through kernels that are long enough to use vectors.

#include "support.hpp"

#include <Eigen/Core>

#include <complex>
#include <tuple>

using namespace ml::indices;
using namespace support;

namespace {

template <class T> ml::tensor<std::complex<T>, 1> complex_sample(unsigned seed, int length) {
    const auto parts = sample<T>(seed, length, 2);
    ml::tensor<std::complex<T>, 1> result(length);
    for (int at = 0; at < length; ++at) result(at) = {parts(at, 0), parts(at, 1)};
    return result;
}

/// Real and imaginary parts in turn.
template <class Function> values parts(int64_t count, const Function& value) {
    return tabulate(count, 2, [&](int at, int part) { return part == 0 ? value(at).real() : value(at).imag(); });
}

} // namespace

TEST_CASE_TEMPLATE("erf, sin, cos, pow and atan2 agree with the C library", T, float, double) {
    constexpr auto functions = ml::kernel([](auto y, auto a, auto b) {
        y = ml::erf(a * 0.5) + 2 * ml::sin(b) + 3 * ml::cos(a) + ml::pow(a * 0.25, 3) + ml::atan2(a, b);
    });
    for (const int length : lengths) {
        const auto a = sample<T>(1, length);
        auto b = sample<T>(2, length);
        for (int at = 3; at < length; at += 11) b(at) = T(1e30);
        ml::tensor<T, 1> y(length);
        functions(y, a, b);
        const values expected = tabulate(length, [&](int at) {
            const double first = a(at), second = b(at);
            return std::erf(first / 2) + (2 * std::sin(second)) + (3 * std::cos(first)) + (first * first * first / 64) +
                   std::atan2(first, second);
        });
        CHECK(elements(y) == expected.within(16 * std::numeric_limits<T>::epsilon()));
    }
}

TEST_CASE_TEMPLATE("a Mandelbrot step leaves escaped points alone", T, float, double) {
    constexpr auto step = ml::kernel([](auto z, auto c) { z = ml::where(ml::abs(z) < 4.5, z * z + c, z); });
    for (const int length : lengths) {
        const auto c = complex_sample<T>(1, length);
        auto before = complex_sample<T>(2, length);
        if (length > 2) before(2) = {std::numeric_limits<T>::max() / 2, 1};
        auto z = before;
        step(z, c);
        const auto next = [&](int at) {
            return std::abs(before(at)) < 4.5 ? (before(at) * before(at)) + c(at) : before(at);
        };
        CHECK(parts(length, z) == parts(length, next));
    }
}

TEST_CASE("butterflies read strided complex numbers, and make their twiddles from an index") {
    constexpr auto butterflies = ml::kernel([](auto y, auto x, auto angle) {
        y(i) = x(2 * i) - ml::exp(ml::complex(0, angle * i)) * ml::conj(x(2 * i + 1)) / ml::complex(3, 4);
    });
    for (const int length : lengths) {
        const auto x = complex_sample<double>(1, 2 * length);
        ml::tensor<std::complex<double>, 1> y(length);
        butterflies(y, x, -0.125);
        const auto expected = [&](int at) {
            return x(2 * at) - (std::polar(1.0, -0.125 * at) * std::conj(x((2 * at) + 1)) / std::complex<double>(3, 4));
        };
        CHECK(parts(length, y) == parts(length, expected).within(1e-14));
    }
}

TEST_CASE("complex numbers reduce along rows and across them") {
    using complex = std::complex<float>;
    constexpr auto reductions = ml::kernel(
        [](auto x, auto turns) { return std::tuple{ml::sum(x), ml::map(j, ml::sum(i, x(i, j))), ml::prod(turns)}; });
    for (const auto [rows, cols] : {size_2d{1, 1}, {3, 5}, {9, 33}, {700, 19}}) {
        const auto flat = complex_sample<float>(1, rows * cols);
        ml::tensor<complex, 1> turns(cols);
        complex product = 1;
        for (int at = 0; at < cols; ++at) product *= turns(at) = at % 3 == 0 ? complex{1, 1} : complex{0, -1};
        std::vector<complex> columns(static_cast<std::size_t>(cols));
        complex all = 0;
        for (int at = 0; at < rows * cols; ++at) {
            columns[static_cast<std::size_t>(at % cols)] += flat(at);
            all += flat(at);
        }
        const auto [sum, column_sums, prod] = reductions(ml::view(flat.data(), {rows, cols}), turns);
        CHECK(sum == all);
        CHECK(std::ranges::equal(column_sums, columns));
        CHECK(prod == product);
    }
}

TEST_CASE("one statement mixes every width") {
    constexpr auto mixed = ml::kernel([](auto y, auto flags, auto bytes, auto shorts, auto ints, auto longs,
                                         auto halves, auto brains, auto reals, auto z) {
        y = ml::where(flags, bytes / shorts + ints % shorts + longs / ints, 7) + halves * brains + reals * ml::imag(z);
    });
    for (const int length : lengths) {
        const auto flags = sample<bool>(1, length);
        const auto bytes = sample<std::uint8_t>(2, length);
        const auto shorts = sample<std::int16_t>(3, length);
        const auto ints = sample<std::int32_t>(4, length);
        const auto longs = sample<int64_t>(5, length);
        const auto halves = sample<Eigen::half>(6, length);
        const auto brains = sample<Eigen::bfloat16>(7, length);
        const auto reals = sample<double>(8, length);
        const auto z = complex_sample<float>(9, length);
        ml::tensor<Eigen::half, 1> y(length);
        mixed(y, flags, bytes, shorts, ints, longs, halves, brains, reals, z);
        CHECK(elements(y) == tabulate(length, [&](int at) {
                  const int by_shorts = shorts(at) == 0 ? 0 : (bytes(at) / shorts(at)) + (ints(at) % shorts(at));
                  const int64_t whole = flags(at) ? by_shorts + (ints(at) == 0 ? 0 : longs(at) / ints(at)) : 7;
                  return static_cast<double>(whole) +
                         (static_cast<double>(halves(at)) * static_cast<double>(brains(at))) +
                         (reals(at) * z(at).imag());
              }));
    }
}

TEST_CASE("an index becomes a float or an int on both sides of 2^31") {
    constexpr auto from_indices = ml::kernel([](auto reals, auto ints) {
        reals(i) = 100000001 * i;
        ints(i) = ml::cast<std::int32_t>(-100000001 * i);
    });
    for (const int length : lengths) {
        floats reals(length);
        ml::tensor<std::int32_t, 1> ints(length);
        from_indices(reals, ints);
        CHECK(elements(reals) == tabulate(length, [](int64_t at) { return static_cast<float>(100000001 * at); }));
        CHECK(elements(ints) ==
              tabulate(length, [](int64_t at) { return static_cast<std::int32_t>(-100000001 * at); }));
    }
}
