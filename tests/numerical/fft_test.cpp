#include "numerical/support.hpp"

#include <complex>
#include <numbers>

namespace memlet::testing {
namespace {

using support::values;

/// One frequency of one row, by the definition.
std::complex<double> plain_frequency(const numbers& re, const numbers& im, std::int64_t line, std::int64_t frequency) {
    const std::int64_t length = re.extents[1];
    std::complex<double> total;
    for (std::int64_t at = 0; at < length; ++at)
        total += std::complex(re.elements.begin()[(line * length) + at], im.elements.begin()[(line * length) + at]) *
                 std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(at * frequency % length) /
                                     static_cast<double>(length));
    return total;
}

TEST_CASE("transforms of all kinds of length agree with the definition, and their inverses undo them") {
    constexpr auto all = kernel([](auto re, auto im) {
        const auto z = fft(complex(re, im)), half = rfft(re);
        const auto crosswise = transpose(fft(axis<0>, transpose(complex(re, im))));
        return std::tuple(real(z), imag(z), real(half), imag(half),
                          abs(ifft(z) - complex(re, im)) + abs(irfft(half, re.extent(1)) - re) + abs(crosswise - z));
    });
    for (const int length : {1, 2, 3, 4, 5, 6, 7, 16, 30, 61, 67, 134, 256, 343, 1009, 2100}) {
        for (const int lines : {1, length < 300 ? 9 : 2}) {
            INFO(lines, " of ", length);
            const reals<2> re = noise(1, lines, length), im = noise(2, lines, length);
            const numbers nothing{re.extents, std::vector<double>(re.elements.size())};
            const std::vector<numbers> found = arrays_from(all, re, im);
            REQUIRE(found[2].extents[1] == (length / 2) + 1);
            double worst = std::ranges::max(found[4].elements);
            for (std::size_t part = 0; part < 4; part += 2) {
                const std::int64_t width = found[part].extents[1];
                for (std::int64_t at = 0; at < lines * width; at += 1 + (length / 100))
                    worst +=
                        std::abs(std::complex(found[part].elements.begin()[at], found[part + 1].elements.begin()[at]) -
                                 plain_frequency(re, part == 0 ? im : nothing, at / width, at % width));
            }
            CHECK(worst < 1e-10);
        }
    }
}

TEST_CASE("transforms over two axes, of a given length, and of nothing") {
    CHECK(run(kernel([](auto x) {
                  return std::tuple(real(fft(axis<0, 1>, x)), real(rfft(axis<0, 1>, x)),
                                    irfft(axis<0, 1>, rfft(axis<0, 1>, x)));
              }),
              rows(2, {1, 2, 3, 5})) == values{11, -3, -5, 1, 11, -3, -5, 1, 1, 2, 3, 5});
    constexpr auto resized =
        kernel([](auto x, auto length) { return std::tuple(imag(fft(x, length)), real(rfft(x, length))); });
    CHECK(run(resized, row({1, 2, 4}), count(4)) == values{0, -2, 0, 2, 7, -3, 3});
    CHECK(run(resized, row({1, 2, 4}), count(2)) == values{0, 0, 3, -1});
    CHECK(run(resized, row({}), count(0)) == values{0});
    CHECK(is_refused(resized, row({1}), count(-1)));
}

TEST_CASE("gradients of transforms agree with finite differences") {
    for (const int length : {4, 5})
        check_derivative(
            [](auto x) {
                const auto z = fft(axis<0, 1>, complex(x, x * x)), half = rfft(x);
                return sum(sin(imag(ifft(z * z, 7)))) +
                       sum(sin(irfft(half * half + complex(0.0, 1.0) * half, x.extent(1))));
            },
            noise(1, 2, length));
}

} // namespace
} // namespace memlet::testing
