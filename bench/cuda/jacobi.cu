// Jacobi's method as one persistent kernel, beside one launch for each sweep.

#include "jacobi_peers.hpp"
#include "memlet_side.hpp"

#include <vector>

namespace bench::gpu {
namespace {

using namespace ml::indices;

constexpr int size = 256;
constexpr int steps = 1000;

constexpr auto jacobi = ml::kernel([](auto a, auto b, auto count) {
    ml::loop(0, count, [&](auto) {
        b(i, j) = 0.25 * (a(i - 1, j) + a(i + 1, j) + a(i, j - 1) + a(i, j + 1));
        a(i, j) = 0.25 * (b(i - 1, j) + b(i + 1, j) + b(i, j - 1) + b(i, j + 1));
    });
});

using host_grid = ml::tensor<float, 2>;

struct grids {
    explicit grids(const host_grid& start) : a(start), b(start) {}

    ml::cuda::tensor<float, 2> a, b;
};

/// Each runs once on its grids.
using way = call (*)(const std::shared_ptr<grids>&);

call persistent(const std::shared_ptr<grids>& data) {
    return started(data, jacobi.on(on_stream()).prepare(data->a, data->b, steps));
}

call without_regions(const std::shared_ptr<grids>& data) {
    return started(data, jacobi.with(ml::without<"find_regions">).on(on_stream()).prepare(data->a, data->b, steps));
}

call plain_cuda(const std::shared_ptr<grids>& data) {
    return started(data, [&all = *data] { jacobi_in_plain_cuda(all.a.data(), all.b.data(), size, steps); });
}

call plain_cuda_in_a_graph(const std::shared_ptr<grids>& data) {
    return started(data, captured([&all = *data] { jacobi_in_plain_cuda(all.a.data(), all.b.data(), size, steps); }));
}

host_grid solved_by_loops(host_grid a) {
    const auto sweep = [](host_grid& to, const host_grid& from) {
        for (int y = 1; y < size - 1; ++y)
            for (int x = 1; x < size - 1; ++x)
                to(y, x) = 0.25F * (from(y - 1, x) + from(y + 1, x) + from(y, x - 1) + from(y, x + 1));
    };
    host_grid b = a;
    for (int step = 0; step < steps; ++step) sweep(b, a), sweep(a, b);
    return a;
}

sides persistent_beside(way peer) {
    host_grid start(size, size);
    fill_randomly(start);
    const host_grid expected = solved_by_loops(start);
    const auto checked = [&](way run) {
        const auto data = std::make_shared<grids>(start);
        const call work = run(data);
        require_close(data->a.to_host(), expected, 1e-4, 0.1);
        return timed(work);
    };
    return {checked(persistent), checked(peer)};
}

} // namespace

void add_jacobi(std::vector<comparison>& rows) {
    const char* const work = "jacobi, 256^2 floats, 1000 steps";
    rows.push_back({work, "memlet, a launch a sweep", 1.5, [] { return persistent_beside(without_regions); }});
    rows.push_back({work, "plain CUDA, a launch a sweep", 1.5, [] { return persistent_beside(plain_cuda); }});
    rows.push_back({work, "the same as one CUDA graph", 0, [] { return persistent_beside(plain_cuda_in_a_graph); }});
}

} // namespace bench::gpu
