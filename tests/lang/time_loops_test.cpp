// Loops of stencils, whose iterations the host takes in pairs, waves and bands.

#include "lang/support.hpp"

namespace {

using namespace support;
using namespace ml::indices;

TEST_CASE("a time loop of stencils, in waves and bands of every shape") {
    constexpr auto kernel = ml::kernel([](auto a, auto b, auto steps) {
        ml::loop(0, steps, [&](auto t) {
            b(0, j) = t;
            b(i, j) += a(i - 2, j) - a(i + 1, j);
            a(i, j) = b(i, j) ^ b(i - 1, j);
        });
    });
    for (const size_2d size : {size_2d{1, 3}, {5, 1}, {97, 700}, {801, 9001}, {90001, 2}}) {
        for (const int threads : {1, 3}) {
            auto a = sample<std::uint8_t>(1, size.rows, size.cols), b = sample<std::uint8_t>(2, size.rows, size.cols);
            auto plain_a = a, plain_b = b;
            for (int t = 0; t < 7; ++t) {
                for (int c = 0; c < size.cols; ++c) plain_b(0, c) = t;
                for (int r = 2; r + 1 < size.rows; ++r)
                    for (int c = 0; c < size.cols; ++c) plain_b(r, c) += plain_a(r - 2, c) - plain_a(r + 1, c);
                for (int r = 1; r < size.rows; ++r)
                    for (int c = 0; c < size.cols; ++c) plain_a(r, c) = plain_b(r, c) ^ plain_b(r - 1, c);
            }
            kernel.on(ml::host{.threads = threads})(a, b, 7);
            CHECK(std::ranges::equal(a, plain_a));
            CHECK(std::ranges::equal(b, plain_b));
        }
    }
}

TEST_CASE("a time loop whose stencil works in place") {
    constexpr auto kernel = ml::kernel([](auto a, auto steps) {
                                ml::loop(0, steps, [&](auto) { a(i, j) = a(i - 1, j) - a(i + 1, j); });
                            }).on(ml::host{.threads = 3});
    for (const size_2d size : {size_2d{0, 3}, {2, 3}, {5, 1}, {1201, 1700}}) {
        const auto start = sample<std::uint8_t>(1, size.rows, size.cols);
        auto plain = start;
        for (int steps = 0; steps < 11; ++steps) {
            auto a = start;
            kernel(a, steps == 0 ? -3 : steps);
            CHECK(std::ranges::equal(a, plain));
            const auto old = plain;
            for (int r = 1; r + 1 < size.rows; ++r)
                for (int c = 0; c < size.cols; ++c) plain(r, c) = old(r - 1, c) - old(r + 1, c);
        }
    }
}

TEST_CASE("a stencil in place keeps a border that other statements change, however thick its source makes it") {
    constexpr auto kernel = ml::kernel([](auto a, auto source, auto steps) {
                                ml::loop(0, steps, [&](auto t) {
                                    a(0, j) += t;
                                    a(i, j) = a(i - 1, j + 1) - a(i + 1, j - 2) + source(i + 3, j);
                                    a(i, ml::end - 1) += a(i, 0);
                                });
                            }).on(ml::host{.threads = 3});
    for (const size_2d size : {size_2d{1, 2}, {4, 3}, {5, 4}, {9, 40}, {601, 900}}) {
        const auto start = sample<std::uint8_t>(1, size.rows, size.cols);
        for (const int more : {0, 3}) {
            const auto source = sample<std::uint8_t>(2, size.rows + more, size.cols);
            auto plain = start;
            for (int steps = 0; steps < 6; ++steps) {
                auto a = start;
                kernel(a, source, steps);
                CHECK(std::ranges::equal(a, plain));
                for (int c = 0; c < size.cols; ++c) plain(0, c) += steps;
                const auto old = plain;
                for (int r = 1; r + 1 < size.rows && r + 3 < source.extent(0); ++r)
                    for (int c = 2; c + 1 < size.cols; ++c)
                        plain(r, c) = old(r - 1, c + 1) - old(r + 1, c - 2) + source(r + 3, c);
                for (int r = 0; r < size.rows; ++r) plain(r, size.cols - 1) += plain(r, 0);
            }
        }
    }
}

} // namespace
