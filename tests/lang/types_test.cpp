// Element types, weak numbers, and the functions on arrays and on plain numbers.

#include "support.hpp"

#include <Eigen/Core>

#include <complex>
#include <type_traits>

using namespace ml::indices;
using namespace support;

namespace {

template <class T, class Result> constexpr bool holds = std::is_same_v<Result, ml::tensor<T, 1>>;

constexpr auto leaky(auto x) { return ml::where(x > 0, x, ml::max(0.25 * x, -0.5)); }

} // namespace

TEST_CASE("literals, scalars, indices and extents take the array's width") {
    constexpr auto weak = ml::kernel([](auto x, auto counts, auto wide, auto scale) {
        return std::tuple{0.1 * x * scale, ml::map(i, x(i) + i + x.extent(0)), counts + 1, counts * scale,
                          x + wide,        ml::let(x.constant(0.1)),           counts + x, x > 1};
    });
    auto [scaled, counted, next, raised, widened, alone, mixed, test] =
        weak(vector_of({1, 2}), vector_of<int>({1, 2147483647}), vector_of<double>({0.1, 0.2}), 0.5F);
    static_assert(holds<float, decltype(scaled)> && holds<float, decltype(counted)> && holds<int, decltype(next)>);
    static_assert(holds<double, decltype(raised)> && holds<double, decltype(widened)>);
    static_assert(std::is_same_v<decltype(alone), double> && holds<float, decltype(mixed)> &&
                  holds<bool, decltype(test)>);
    CHECK(elements(scaled) == values{0.05F, 0.1F});
    CHECK(elements(counted) == values{3, 5});
    CHECK(elements(next) == values{2, -2147483648.0});
    CHECK(elements(raised) == values{0.5, 1073741823.5});
    CHECK(elements(widened) == values{1 + 0.1, 2 + 0.2});
    CHECK(alone == 0.1);
    CHECK(elements(mixed) == values{2, 2147483648.0});
    CHECK(elements(test) == values{0, 1});
}

TEST_CASE("integers wrap, sum in 64 bits, and give 0 when divided by 0") {
    constexpr auto integers = ml::kernel([](auto bytes, auto a, auto b) {
        bytes += 200;
        return std::tuple{
            a / b,         a % b, ml::floor_div(a, b), ml::mod(a, b), (~a & 6) | (b << 4), ml::sum(ml::abs(a / 2)),
            ml::sum(a > 0)};
    });
    auto bytes = vector_of<std::uint8_t>({1, 100});
    const double lowest = -2147483648.0;
    const auto [quotient, remainder, floor, modulus, bits, sum, count] =
        integers(bytes, vector_of<int>({-7, 7, 5, lowest, lowest}), vector_of<int>({2, -2, 0, -1, 1}));
    CHECK(elements(bytes) == values{201, 44});
    CHECK(elements(quotient) == values{-3, -3, 0, lowest, lowest});
    CHECK(elements(remainder) == values{-1, 1, 0, 0, 0});
    CHECK(elements(floor) == values{-4, -4, 0, lowest, lowest});
    CHECK(elements(modulus) == values{1, -1, 0, 0, 0});
    CHECK(elements(bits) == values{38, -32, 2, -10, 22});
    CHECK(sum == 2147483656);
    CHECK(count == 2);
}

TEST_CASE("casts, clamps and NaN") {
    constexpr auto convert = ml::kernel([](auto whole, auto x) {
        whole = ml::cast<std::int16_t>(x);
        return std::tuple{ml::clamp(x, -1, 2), ml::max(0, x), ml::min(x, 0), leaky(x), !(x < 0) && x != 0};
    });
    ml::tensor<std::int16_t, 1> whole(4);
    const auto [clamped, max, min, leaked, test] = convert(whole, vector_of({-1.75, 2.5, 1e9, not_a_number}));
    CHECK(elements(whole) == values{-1, 2, 32767, 0});
    CHECK(elements(clamped) == values{-1, 2, 2, not_a_number});
    CHECK(elements(max) == values{0, 2.5, 1e9, not_a_number});
    CHECK(elements(min) == values{-1.75, 0, 0, not_a_number});
    CHECK(elements(leaked) == values{-0.4375, 2.5, 1e9, not_a_number});
    CHECK(elements(test) == values{0, 1, 1, 1});
}

TEST_CASE("half and bfloat16 are computed in float") {
    constexpr auto narrow = ml::kernel([](auto y, auto x, auto coarse) {
        y = (x * 1000 + coarse) / 1000;
        return ml::sum(x * 0 + 1000);
    });
    for (const int length : lengths) {
        ml::tensor<Eigen::half, 1> x(length);
        ml::tensor<Eigen::half, 1> y(length);
        const ml::tensor<Eigen::bfloat16, 1> coarse(length);
        for (int t = 0; t < length; ++t) x(t) = Eigen::half(static_cast<float>(t));
        CHECK(narrow(y, x, coarse) == static_cast<float>(1000 * length));
        CHECK(tabulate(length, [&](int t) { return static_cast<float>(y(t)); }) ==
              tabulate(length, [](int t) { return t; }));
    }
}

TEST_CASE("complex numbers") {
    using complex = std::complex<float>;
    constexpr auto rotate = ml::kernel([](auto z, auto x, auto factor) {
        z = ml::complex(x, 1) * factor + std::complex(0.0, 2.0);
        return std::tuple{ml::abs(z), ml::sum(z * ml::conj(z)), x * factor};
    });
    ml::tensor<complex, 1> z(2);
    auto [size, energy, beside_reals] = rotate(z, vector_of({-2, 0}), complex(0, 3));
    CHECK(z(0) == complex(-3, -4));
    CHECK(z(1) == complex(-3, 2));
    CHECK(elements(size) == values{5, std::sqrt(13.0)}.within(1e-6));
    CHECK(energy == complex(38, 0));
    CHECK(beside_reals(0).imag() == -6);
}

TEST_CASE("the vector body and the tail agree") {
    constexpr auto functions = ml::kernel([](auto x) {
        return std::tuple{ml::tanh(x), ml::sigmoid(x * 0 - 100),
                          ml::log(x) + ml::pow(x, 1.5) + ml::atan2(x, 2) + ml::erf(x)};
    });
    for (int length = 1; length <= 33; ++length) {
        const auto [tanh, sigmoid, others] = functions(vector_of(tabulate(length, [](int) { return 3; })));
        for (const floats* result : {&tanh, &sigmoid, &others})
            CHECK(std::ranges::count(*result, (*result)(0)) == length);
        const double sum = std::log(3.0) + std::pow(3, 1.5) + std::atan2(3, 2) + std::erf(3);
        CHECK(values{tanh(0), sigmoid(0), others(0)} == values{std::tanh(3.0), 0, sum}.within(1e-6));
    }
}

TEST_CASE("a division by a loop invariant stays finite") {
    constexpr auto divide = ml::kernel([](auto x, auto by) { return x / by(0); });
    const floats tiny = vector_of(tabulate(33, [](int) { return 1e-40; }));
    CHECK(elements(divide(tiny, tiny)) == tabulate(33, [](int) { return 1; }));
}

TEST_CASE("the functions take plain numbers") {
    static_assert(leaky(-1.0) == -0.25 && leaky(-8.0) == -0.5 && leaky(3.0) == 3);
    static_assert(ml::floor_div(-7, 2) == -4 && ml::mod(-7, 2) == 1 && ml::clamp(5, 0, 3) == 3);
    static_assert(ml::relu(-2.0F) == 0 && ml::sqrt(16.0) == 4 && ml::cast<int>(2.5) == 2);
    CHECK(ml::sigmoid(0.0) == 0.5);
    CHECK(ml::exp(1.0) == doctest::Approx(std::exp(1.0)));
    CHECK(std::isnan(ml::max(1.0F, not_a_number)));
    CHECK(ml::conj(ml::complex(1.0, 2.0)) == std::complex(1.0, -2.0));
}

TEST_CASE("a shift count too wide for its operand's type still shifts every bit out") {
    const std::array<std::int32_t, 4> values{1, 1, -8, -8};
    const std::array<std::int64_t, 4> counts{3, std::int64_t{1} << 32, (std::int64_t{1} << 32) + 1,
                                             -(std::int64_t{1} << 32)};
    const auto left = ml::eval(ml::view(values) << counts);
    const auto right = ml::eval(ml::view(values) >> counts);
    CHECK(std::vector(left.begin(), left.end()) == std::vector{8, 0, 0, 0});
    CHECK(std::vector(right.begin(), right.end()) == std::vector{0, 0, -1, -1});
}
