#include "comparison.hpp"

#include <cmath>
#include <memory>
#include <vector>

namespace bench {
namespace {

/// A BLAS with threads of its own could fight with OpenMP's for the cores.
sides maps_between_products() {
    static constexpr int size = 512;
    static constexpr int trips = 20;
    static constexpr auto steps = ml::kernel([](auto y, auto x, auto w, auto count, auto maps, auto products) {
        ml::loop(0, count, [&](auto) {
            ml::when(maps, [&] { x = ml::tanh(y + x); });
            ml::when(products, [&] { y = ml::matmul(x, w); });
        });
    });
    struct data {
        ml::tensor<float, 2> y{size, size}, x{size, size}, w{size, size};
    };
    const auto d = std::make_shared<data>();
    fill_randomly(d->x);
    for (int at = 0; at < size; ++at) d->w(at, at) = 2;
    auto expected = d->x;
    for (float& element : expected) element = 2 * std::tanh(element);
    steps(d->y, d->x, d->w, 1, true, true);
    require_close(d->y, expected, 1e-5);
    return {timed([d] { steps(d->y, d->x, d->w, trips, true, true); }), timed([d] {
                steps(d->y, d->x, d->w, trips, true, false);
                steps(d->y, d->x, d->w, trips, false, true);
            })};
}

} // namespace

void add_control(std::vector<comparison>& rows) {
    rows.push_back({"control: a map, then a GEMM, 512^2", "the two alone", 0, 2, maps_between_products});
}

} // namespace bench
