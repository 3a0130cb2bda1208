#include "npbench/loops/stencils.hpp"
#include "comparison.hpp"

#include <gallery/jacobi_2d.hpp>

#include <omp.h>

#include <memory>
#include <thread>
#include <vector>

namespace bench {
namespace {

struct grids {
    ml::tensor<double, 2> a, b;
};

std::shared_ptr<grids> random_grids(int side) {
    ml::tensor<double, 2> start(side, side);
    fill_randomly(start);
    return std::make_shared<grids>(grids{start, start});
}

sides jacobi_out_of_cache() {
    static constexpr int steps = 17;
    const auto d = random_grids(4000);
    grids expected = *d;
    gallery::jacobi_2d(steps, d->a, d->b);
    npbench::loops::jacobi_2d(steps, expected.a, expected.b);
    require_close(d->a, expected.a, 1e-12);
    require_close(d->b, expected.b, 1e-12);
    return {timed([d] { gallery::jacobi_2d(steps, d->a, d->b); }),
            timed([d] { npbench::loops::jacobi_2d(steps, d->a, d->b); })};
}

/// The peer goes to and fro between two arrays, which the kernel's author need not think of.
sides jacobi_in_place(int size) {
    static constexpr int sweeps = 100;
    static constexpr auto relax = ml::kernel([](auto a, auto steps) {
        using namespace ml::indices;
        ml::loop(0, steps,
                 [&](auto) { a(i, j) = 0.2 * (a(i, j) + a(i, j - 1) + a(i, j + 1) + a(i + 1, j) + a(i - 1, j)); });
    });
    const auto d = random_grids(size);
    grids expected = *d;
    relax(d->a, sweeps);
    npbench::loops::jacobi_2d((sweeps / 2) + 1, expected.a, expected.b);
    require_close(d->a, expected.a, 1e-12);
    return {timed([d] { relax(d->a, sweeps); }),
            timed([d] { npbench::loops::jacobi_2d((sweeps / 2) + 1, d->a, d->b); })};
}

/// Threads that meet every few microseconds, while as many others compete for the cores.
sides jacobi_on_busy_cores() {
    const auto beside_busy_threads = [](const side& work) -> side {
        return [work](benchmark::State& state) {
            std::vector<std::jthread> busy(static_cast<std::size_t>(omp_get_num_procs()));
            for (std::jthread& thread : busy)
                thread = std::jthread([](const std::stop_token& stop) {
                    while (!stop.stop_requested()) {
                    }
                });
            work(state);
        };
    };
    const sides alone = jacobi_in_place(128);
    return {beside_busy_threads(alone.ours), beside_busy_threads(alone.peer)};
}

} // namespace

void add_stencils(std::vector<comparison>& rows) {
    rows.push_back({"stencil: jacobi_2d, 4000^2, 32 sweeps", "OpenMP loops", 2, 2, jacobi_out_of_cache});
    rows.push_back({"stencil: Jacobi in place, 500^2, 100 sweeps", "OpenMP loops on two arrays", 0, 2,
                    [] { return jacobi_in_place(500); }});
    const int cores = omp_get_num_procs();
    rows.push_back({"stencil: 128^2, 4 threads on each core", "OpenMP loops on two arrays", 1 / 1.5, 4 * cores,
                    [] { return jacobi_in_place(128); }});
    rows.push_back(
        {"stencil: 128^2, all cores busy", "OpenMP loops on two arrays", 1 / 1.5, cores, jacobi_on_busy_cores});
}

} // namespace bench
