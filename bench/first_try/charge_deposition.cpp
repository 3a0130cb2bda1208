// Plasma physics: the charge density of a particle-in-cell code. Each particle shares its charge among the four
// corners of its cell.

#include "trial.hpp"

#include <algorithm>
#include <cstdint>

namespace {

using namespace ml::indices;
using Vector = std::vector<double>;

// The positions are in cells.
constexpr auto deposit = ml::kernel([](auto density, auto x, auto y, auto charge) {
    auto col = ml::cast<int>(x(p)), row = ml::cast<int>(y(p));
    auto right = x(p) - col, up = y(p) - row;
    density = 0;
    density(row, col) += charge(p) * (1 - up) * (1 - right);
    density(row, col + 1) += charge(p) * (1 - up) * right;
    density(row + 1, col) += charge(p) * up * (1 - right);
    density(row + 1, col + 1) += charge(p) * up * right;
});

void by_hand(ml::tensor<double, 2>& density, const Vector& x, const Vector& y, const Vector& charge) {
    const std::int64_t particles = std::ssize(x), cols = density.extent(1);
    double* grid = density.data();
    std::ranges::fill(density, 0);
#pragma omp parallel for reduction(+ : grid[ : density.size()])
    for (std::int64_t at = 0; at < particles; ++at) {
        const int col = static_cast<int>(x[at]), row = static_cast<int>(y[at]);
        const double right = x[at] - col, up = y[at] - row;
        const double lower = charge[at] * (1 - up), upper = charge[at] * up;
        double* corner = grid + row * cols + col;
        corner[0] += lower * (1 - right);
        corner[1] += lower * right;
        corner[cols] += upper * (1 - right);
        corner[cols + 1] += upper * right;
    }
}

} // namespace

int main() {
    const int particles = 4'000'000, cells = 256;
    Vector x(particles), y(particles), charge(particles);
    ml::tensor<double, 2> density(cells + 1, cells + 1), expected(cells + 1, cells + 1);
    bench::fill_between(x, 0, cells);
    bench::fill_between(y, 0, cells);
    bench::fill_between(charge, 0.5, 1.5);

    const auto ours = [&] { deposit(density, x, y, charge); };
    const auto peer = [&] { by_hand(expected, x, y, charge); };
    ours();
    peer();
    bench::require_close(density, expected, 1e-12);
    bench::race(ours, peer);
}
