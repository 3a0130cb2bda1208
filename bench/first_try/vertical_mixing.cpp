// Climate: an implicit step of vertical diffusion in each column of the ocean, by the Thomas algorithm.

#include "trial.hpp"

namespace {

using namespace ml::indices;

constexpr int levels = 50, rows = 180, columns = 360, cells = rows * columns;

// `mixing` is given at the faces between levels, and is 0 at the surface and the floor.
constexpr auto mix = ml::kernel([](auto out, auto heat, auto mixing) {
    auto upper = ml::zeros_like(heat);
    auto top = 1 / (1 + mixing(1, i, j));
    upper(0, i, j) = mixing(1, i, j) * top;
    out(0, i, j) = heat(0, i, j) * top;
    ml::loop(1, heat.extent(0), [&](auto z) {
        auto pivot = 1 / (1 + mixing(z + 1, i, j) + mixing(z, i, j) * (1 - upper(z - 1, i, j)));
        upper(z, i, j) = mixing(z + 1, i, j) * pivot;
        out(z, i, j) = (heat(z, i, j) + mixing(z, i, j) * out(z - 1, i, j)) * pivot;
    });
    ml::loop(heat.extent(0) - 2, -1, -1, [&](auto z) { out(z, i, j) += upper(z, i, j) * out(z + 1, i, j); });
});

void by_hand(double* __restrict out, const double* heat, const double* mixing) {
#pragma omp parallel for
    for (int first = 0; first < cells; first += columns) {
        double upper[levels][columns];
#pragma omp simd
        for (int x = 0; x < columns; ++x) {
            const double top = 1 / (1 + mixing[cells + first + x]);
            upper[0][x] = mixing[cells + first + x] * top;
            out[first + x] = heat[first + x] * top;
        }
        for (int z = 1; z < levels; ++z) {
#pragma omp simd
            for (int x = 0; x < columns; ++x) {
                const int at = z * cells + first + x;
                const double pivot = 1 / (1 + mixing[at + cells] + mixing[at] * (1 - upper[z - 1][x]));
                upper[z][x] = mixing[at + cells] * pivot;
                out[at] = (heat[at] + mixing[at] * out[at - cells]) * pivot;
            }
        }
        for (int z = levels - 2; z >= 0; --z) {
#pragma omp simd
            for (int x = 0; x < columns; ++x)
                out[z * cells + first + x] += upper[z][x] * out[(z + 1) * cells + first + x];
        }
    }
}

} // namespace

int main() {
    ml::tensor<double, 3> heat(levels, rows, columns), out = heat, expected = heat, mixing(levels + 1, rows, columns);
    bench::fill_between(heat, 0, 25);
    bench::fill_between(mixing, 0, 2);
    for (int at = 0; at < cells; ++at) mixing.data()[at] = mixing.data()[levels * cells + at] = 0;

    const auto ours = [&] { mix(out, heat, mixing); };
    const auto peer = [&] { by_hand(expected.data(), heat.data(), mixing.data()); };
    ours();
    peer();
    bench::require_close(out, expected, 1e-12);
    bench::race(ours, peer);
}
