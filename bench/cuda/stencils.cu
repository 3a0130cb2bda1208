// Stencils on grids that no cache holds: single sweeps, and a loop of them.

#include "beside_copy.hpp"

#include <vector>

namespace bench::gpu {
namespace {

using namespace ml::indices;

constexpr auto five_points =
    ml::kernel([](auto y, auto x) { y(i, j) = 0.25 * (x(i - 1, j) + x(i + 1, j) + x(i, j - 1) + x(i, j + 1)); });

constexpr auto five_points_by_loops = [](auto& y, const auto& x) {
    for (int r = 1; r + 1 < x.extent(0); ++r)
        for (int c = 1; c + 1 < x.extent(1); ++c)
            y(r, c) = 0.25F * (x(r - 1, c) + x(r + 1, c) + x(r, c - 1) + x(r, c + 1));
};

template <class T, int Side> sides one_sweep() {
    return beside_copy(five_points, five_points_by_loops, {}, random_on_host<T>(Side, Side),
                       random_on_host<T>(Side, Side));
}

sides many_sweeps() {
    constexpr int side = 6000, steps = 4;
    constexpr auto kernel = ml::kernel([](auto a, auto b) {
        ml::loop(0, a.constant(steps), [&](auto) {
            five_points(b, a);
            five_points(a, b);
        });
    });
    const auto loops = [](auto& a, auto& b) {
        for (int step = 0; step < steps; ++step) five_points_by_loops(b, a), five_points_by_loops(a, b);
    };
    return beside_copy(kernel, loops, {.passes = 2 * steps}, random_on_host<float>(side, side),
                       random_on_host<float>(side, side));
}

sides three_points() {
    constexpr int size = 1 << 25;
    constexpr auto kernel = ml::kernel([](auto y, auto x) { y(i) = x(i - 1) - 2 * x(i) + x(i + 1); });
    const auto loops = [](auto& y, const auto& x) {
        for (int at = 1; at + 1 < size; ++at) y(at) = x(at - 1) - 2 * x(at) + x(at + 1);
    };
    return beside_copy(kernel, loops, {}, random_on_host<float>(size), random_on_host<float>(size));
}

sides nine_points() {
    constexpr int side = 6001;
    constexpr auto kernel = ml::kernel([](auto y, auto x) {
        const auto across = [&](auto row) { return x(row, j - 1) + 2 * x(row, j) + x(row, j + 1); };
        y(i, j) = across(i - 1) + 2 * across(i) + across(i + 1);
    });
    const auto loops = [](auto& y, const auto& x) {
        for (int r = 1; r + 1 < side; ++r) {
            for (int c = 1; c + 1 < side; ++c) {
                const auto across = [&](int row) { return x(row, c - 1) + 2 * x(row, c) + x(row, c + 1); };
                y(r, c) = across(r - 1) + 2 * across(r) + across(r + 1);
            }
        }
    };
    return beside_copy(kernel, loops, {}, random_on_host<float>(side, side), random_on_host<float>(side, side));
}

template <class T, int Side> sides seven_points() {
    constexpr auto kernel = ml::kernel([](auto y, auto x) {
        y(i, j, k) = x(i - 1, j, k) + x(i + 1, j, k) + x(i, j - 1, k) + x(i, j + 1, k) + x(i, j, k - 1) +
                     x(i, j, k + 1) - 6 * x(i, j, k);
    });
    const auto loops = [](auto& y, const auto& x) {
        for (int p = 1; p + 1 < Side; ++p)
            for (int r = 1; r + 1 < Side; ++r)
                for (int c = 1; c + 1 < Side; ++c)
                    y(p, r, c) = x(p - 1, r, c) + x(p + 1, r, c) + x(p, r - 1, c) + x(p, r + 1, c) + x(p, r, c - 1) +
                                 x(p, r, c + 1) - 6 * x(p, r, c);
    };
    return beside_copy(kernel, loops, {}, random_on_host<T>(Side, Side, Side), random_on_host<T>(Side, Side, Side));
}

} // namespace

void add_stencils(std::vector<comparison>& rows) {
    add_beside_copy(rows, "stencil of 3 points, 2^25 floats", 0.8, three_points);
    add_beside_copy(rows, "stencil of 5 points, 6000^2 floats", 0.8, one_sweep<float, 6000>);
    add_beside_copy(rows, "stencil of 5 points, 4096^2 doubles", 0.8, one_sweep<double, 4096>);
    add_beside_copy(rows, "stencil of 5 points, 6000^2 floats, in a loop", 0.8, many_sweeps);
    add_beside_copy(rows, "stencil of 9 points, 6001^2 floats", 0.8, nine_points);
    add_beside_copy(rows, "stencil of 7 points, 320^3 floats", 0.8, seven_points<float, 320>);
    add_beside_copy(rows, "stencil of 7 points, 256^3 doubles", 0.8, seven_points<double, 256>);
}

} // namespace bench::gpu
