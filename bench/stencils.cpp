#include "comparison.hpp"

#include <gallery/heat_3d.hpp>
#include <gallery/jacobi_2d.hpp>

#include <memory>
#include <vector>

namespace bench {
namespace {

template <std::size_t Rank> struct grids {
    ml::tensor<double, Rank> a, b;
};

template <std::size_t Rank, class Ours, class Peer>
sides compared(ml::tensor<double, Rank>&& start, Ours ours, Peer peer) {
    fill_randomly(start);
    const auto d = std::make_shared<grids<Rank>>(grids<Rank>{start, start});
    grids<Rank> expected = *d;
    ours(*d);
    peer(expected);
    require_close(d->a, expected.a, 1e-12);
    require_close(d->b, expected.b, 1e-12);
    return {timed([=] { ours(*d); }), timed([=] { peer(*d); })};
}

/// The two functions below share out their rows in the caller's parallel region.
void jacobi_sweep(double* __restrict to, const double* __restrict x, int n) {
#pragma omp for schedule(static)
    for (long i = 1; i < n - 1; ++i)
        for (long at = (i * n) + 1; at < (i * n) + n - 1; ++at)
            to[at] = 0.2 * (x[at] + x[at - 1] + x[at + 1] + x[at + n] + x[at - n]);
}

void heat_sweep(double* __restrict to, const double* __restrict x, int n) {
    const long plane = long{n} * n;
#pragma omp for schedule(static)
    for (long i = 1; i < n - 1; ++i)
        for (long j = 1; j < n - 1; ++j)
            for (long at = (i * plane) + (j * n) + 1; at < (i * plane) + (j * n) + n - 1; ++at)
                to[at] = x[at] + 0.125 * ((x[at + plane] - 2 * x[at] + x[at - plane]) +
                                          (x[at + n] - 2 * x[at] + x[at - n]) + (x[at + 1] - 2 * x[at] + x[at - 1]));
}

template <auto Sweep, std::size_t Rank> void there_and_back(grids<Rank>& d, int steps) {
    const auto n = static_cast<int>(d.a.extent(0));
#pragma omp parallel
    for (int step = 1; step < steps; ++step) {
        Sweep(d.b.data(), d.a.data(), n);
        Sweep(d.a.data(), d.b.data(), n);
    }
}

sides jacobi(int size, int steps) {
    return compared(
        ml::tensor<double, 2>(size, size), [=](grids<2>& d) { gallery::jacobi_2d(steps, d.a, d.b); },
        [=](grids<2>& d) { there_and_back<jacobi_sweep>(d, steps); });
}

sides heat(int size, int steps) {
    return compared(
        ml::tensor<double, 3>(size, size, size), [=](grids<3>& d) { gallery::heat_3d(steps, d.a, d.b); },
        [=](grids<3>& d) { there_and_back<heat_sweep>(d, steps); });
}

} // namespace

void add_stencils(std::vector<comparison>& rows) {
    rows.push_back({"stencil: jacobi_2d, 4000^2, 32 sweeps", "OpenMP loops", 2, 2, [] { return jacobi(4000, 17); }});
    rows.push_back({"stencil: jacobi_2d, 350^2, 158 sweeps", "OpenMP loops", 0, 2, [] { return jacobi(350, 80); }});
    rows.push_back({"stencil: heat_3d, 40^3, 98 sweeps", "OpenMP loops", 0, 2, [] { return heat(40, 50); }});
}

} // namespace bench
