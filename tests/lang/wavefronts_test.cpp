// Nests with dependences along both their axes, large enough to run as wavefronts, against plain loops.

#include "support.hpp"

using namespace ml::indices;
using namespace support;

namespace {

/// Both sides of the sizes at which a wavefront starts, and ragged last tiles.
constexpr size_2d grids[] = {{1, 1}, {2, 600}, {9, 128}, {10, 130}, {41, 131}, {300, 9}, {67, 515}, {131, 1100}};

} // namespace

TEST_CASE("each cell of a dynamic program sees those above it and to its left") {
    constexpr auto warp = ml::kernel([](auto cost, auto a, auto b) {
        ml::loop(1, cost.extent(0), [&](auto r) {
            ml::loop(1, cost.extent(1), [&](auto c) {
                cost(r, c) =
                    ml::abs(a(r) - b(c)) + ml::min(cost(r - 1, c - 1), ml::min(cost(r - 1, c), cost(r, c - 1)));
            });
        });
    });
    for (const auto [rows, cols] : grids) {
        const floats a = sample(1, rows), b = sample(2, cols);
        matrix cost = sample(3, rows, cols), wanted = cost;
        for (int r = 1; r < rows; ++r)
            for (int c = 1; c < cols; ++c)
                wanted(r, c) =
                    std::abs(a(r) - b(c)) + std::min({wanted(r - 1, c - 1), wanted(r - 1, c), wanted(r, c - 1)});
        warp(cost, a, b);
        CHECK(elements(cost) == elements(wanted));
    }
}

TEST_CASE("a sweep in place sees new values behind it and old ones ahead, also past its corners") {
    constexpr auto relax = ml::kernel([](auto u, auto sweeps) {
        ml::loop(0, sweeps, [&](auto) {
            ml::loop(1, u.extent(0) - 1, [&](auto r) {
                ml::loop(2, u.extent(1) - 2, [&](auto c) {
                    u(r, c) = ml::sin(u(r - 1, c + 2) + u(r, c - 1)) / 4 + u(r + 1, c - 2) / 4 - u(r, c + 1) / 8;
                });
            });
        });
    });
    for (const auto [rows, cols] : grids) {
        auto u = sample<double>(1, rows, cols), wanted = u;
        for (int sweep = 0; sweep < 2; ++sweep)
            for (int r = 1; r < rows - 1; ++r)
                for (int c = 2; c < cols - 2; ++c)
                    wanted(r, c) = (std::sin(wanted(r - 1, c + 2) + wanted(r, c - 1)) / 4) +
                                   (wanted(r + 1, c - 2) / 4) - (wanted(r, c + 1) / 8);
        relax(u, 2);
        CHECK(elements(u) == elements(wanted).within(1e-12));
    }
}

TEST_CASE("an alignment with gaps fills two tables of integers, through a local") {
    constexpr auto align = ml::kernel([](auto score, auto gap, auto a, auto b) {
        ml::loop(1, score.extent(0), [&](auto r) {
            ml::loop(1, score.extent(1), [&](auto c) {
                auto paired = ml::let(score(r - 1, c - 1) + ml::where(a(r) == b(c), 5, -1));
                gap(r, c) = ml::max(ml::max(gap(r, c - 1), gap(r - 1, c)) - 1, paired - 3);
                score(r, c) = ml::max(paired, gap(r, c));
            });
        });
    });
    for (const auto [rows, cols] : grids) {
        const auto a = sample<int>(1, rows), b = sample<int>(2, cols);
        auto score = sample<int>(3, rows, cols), gap = sample<int>(4, rows, cols);
        auto wanted = score, gaps = gap;
        for (int r = 1; r < rows; ++r) {
            for (int c = 1; c < cols; ++c) {
                const int paired = wanted(r - 1, c - 1) + (a(r) == b(c) ? 5 : -1);
                gaps(r, c) = std::max(std::max(gaps(r, c - 1), gaps(r - 1, c)) - 1, paired - 3);
                wanted(r, c) = std::max(paired, gaps(r, c));
            }
        }
        align(score, gap, a, b);
        CHECK(elements(score) == elements(wanted));
        CHECK(elements(gap) == elements(gaps));
    }
}
