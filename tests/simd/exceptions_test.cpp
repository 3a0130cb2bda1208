// A program that traps invalid, divide-by-zero or overflow must get none that plain loops would not raise.

#include "lanes.hpp"

#include <memlet/memlet.hpp>

#include <cfenv>

namespace simd_test {
namespace {

namespace ml = memlet;
using namespace ml::indices;
using floats = std::vector<float>;

template <class Work> MEMLET_NOINLINE int raised_by(const Work& work) {
    std::feclearexcept(FE_ALL_EXCEPT);
    work();
    return std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
}

template <class Op, class Result, class... T> MEMLET_NOINLINE void apply_at(Result* results, const T*... operands) {
    constexpr int lanes = lanes_for<T...>;
    simd::store(results, simd::apply<Op, Result>(simd::broadcast<lanes>(*operands)...));
}

template <class Op, class Result, class... T> void check_quiet(T... operands) {
    Result results[64];
    if (raised_by([&] { apply_at<Op>(results, &operands...); }) != 0)
        FAIL_CHECK(std::string(Op::about.name), " raises an exception at ",
                   (std::to_string(std::real(operands)) + ...));
}

TEST_CASE_TEMPLATE("functions raise nothing inside their domains", T, float, double) {
    using limits = std::numeric_limits<T>;
    constexpr T infinity = limits::infinity();
    for (const T size : {limits::denorm_min(), T{0.5}, T{1}, T{3000}, T{1e30F}, limits::max()}) {
        check_quiet<ops::log, T>(size);
        check_quiet<ops::exp, T>(-size);
        check_quiet<ops::pow, T>(size, T{0.5});
        check_quiet<ops::pow, T>(T{0.01F}, size);
        check_quiet<ops::pow, T>(T{0}, size);
        check_quiet<ops::abs, T>(std::complex<T>(size / 2, size / 2));
        check_quiet<ops::log2, T>(size), check_quiet<ops::log10, T>(size), check_quiet<ops::log1p, T>(size);
        check_quiet<ops::exp2, T>(-size), check_quiet<ops::expm1, T>(-size), check_quiet<ops::acosh, T>(1 + size);
        check_quiet<ops::hypot, T>(size / 2, size / 2);
        for (const T x : {size, -size, T{0}}) {
            check_quiet<ops::tan, T>(x), check_quiet<ops::atan, T>(x), check_quiet<ops::asinh, T>(x);
            check_quiet<ops::erfc, T>(x), check_quiet<ops::cbrt, T>(x);
            if (size > 1) continue;
            check_quiet<ops::asin, T>(x), check_quiet<ops::acos, T>(x), check_quiet<ops::atanh, T>(x / 2);
            check_quiet<ops::sinh, T>(x), check_quiet<ops::cosh, T>(x);
        }
        for (const T x : {size, -size}) {
            check_quiet<ops::tanh, T>(x), check_quiet<ops::sigmoid, T>(x), check_quiet<ops::erf, T>(x);
            check_quiet<ops::sin, T>(x), check_quiet<ops::cos, T>(x), check_quiet<ops::round, T>(x);
            check_quiet<ops::atan2, T>(x, size), check_quiet<ops::atan2, T>(T{0}, x);
        }
    }
    check_quiet<ops::atan2, T>(T{0}, T{0}), check_quiet<ops::atan2, T>(infinity, -infinity);
    check_quiet<ops::exp, T>(-infinity), check_quiet<ops::log, T>(infinity), check_quiet<ops::tanh, T>(infinity);
    check_quiet<ops::pow, T>(T{1}, infinity), check_quiet<ops::pow, T>(T{0}, T{0});
    check_quiet<ops::isnan, bool>(limits::quiet_NaN()), check_quiet<ops::isinf, bool>(limits::quiet_NaN());
    check_quiet<ops::isfinite, bool>(limits::quiet_NaN());
}

// A scalar build has no such lanes but those that Clang makes by itself, as it does of plain loops.
TEST_CASE("lanes past the end of a row raise nothing" * doctest::skip(detail::host::vector_bytes == 0)) {
    constexpr auto ratios = ml::kernel([](auto y, auto a, auto b) {
        y(i) = a(i) / b(i) + 1 / ml::cast<float>(y.extent(0) - i);
        return ml::sum(1 / b);
    });
    for (const int size : {1, 3, 13, 33}) {
        floats y(static_cast<std::size_t>(size)), a(y.size(), 3), b(2 * y.size(), 2);
        float sum = 0;
        CHECK(raised_by([&] { sum = ratios(y, a, ml::view(b.data(), {size}, {2})); }) == 0);
        CHECK((y.back() == 2.5F && sum == static_cast<float>(size) / 2));
    }
}

TEST_CASE("nor do those of a narrow product") {
    namespace engine = detail::host::engine;
    constexpr float infinity = std::numeric_limits<float>::infinity();
    const float b[] = {2};
    float c[] = {infinity};
    CHECK(raised_by([&] {
              engine::register_tile<engine::ring<float>, 1, 1, lanes_for<float>, true> tile(1);
              tile.add_term([&](int /*row*/) { return c; }, b);
              tile.write([&](int /*row*/) { return c; }, 1, -1, 0);
          }) == 0);
    CHECK(c[0] == -infinity);
}

TEST_CASE("nor does a division, root or logarithm that a condition masks") {
    constexpr auto guarded = ml::kernel([](auto y, auto z, auto a) {
        ml::when(a(i) > 0, [&] {
            auto inverse = 1 / a(i);
            y(i) = inverse + ml::sum(j, ml::sqrt(a(i)) * ml::abs(a(j)));
            z(i) = inverse;
            ml::when(ml::log2(a(i)) > 1, [&] { z(i) /= a(i); });
        });
        ml::when(a != 0, [&] { z += 8 / a; });
    });
    const floats a{4, 0, -1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4};
    floats y(a.size(), 7), z(a.size(), 7);
    CHECK(raised_by([&] { guarded(y, z, a); }) == 0);
    CHECK(floats(y.begin(), y.begin() + 4) == floats{20.25, 7, 7, 11});
    CHECK(floats(z.begin(), z.begin() + 4) == floats{2.0625, 7, -1, 9});
    CHECK((y.back() == 20.25F && z.back() == 2.0625F));
}

} // namespace
} // namespace simd_test
